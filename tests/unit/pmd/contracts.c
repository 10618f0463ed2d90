/* Paths are under DPDK's drivers/net/, and from 25.11 Intel's are under drivers/net/intel/. A rule
 * with no version holds in 22.11, 24.11 and 25.11. Limits that come from firmware are typical ones.
 */
#include "tests/unit/pmd/contracts.h"

#include <stdlib.h>
#include <string.h>

#define INTEL (HAS_RESET | HAS_ALL_MULTICAST | HAS_LINK_INTERRUPT | FILTERS_VLANS)

/* clang-format off */
const struct contract contracts[] = {
    /* mlx5/mlx5.c, mlx5_dev_ops_isolate: isolated, it has no filters of its own.
     * mlx5/linux/mlx5_os.c: it claims both interrupts. mlx5/linux/mlx5_ethdev_os.c, mlx5_link_update:
     * several ioctls. mlx5/mlx5_txpp.c, mlx5_txpp_read_clock: isolated, there is no clock in 22.11,
     * and from 24.11 only by way of the file resource0. */
    {"mlx5", "mlx5_pci", 0x15b3, 0x101d,
     SHARED_WITH_KERNEL | COSTLY_LINK | HAS_LINK_INTERRUPT | HAS_REMOVAL_INTERRUPT,
     UINT16_MAX, 65536, 1500, 1, 32768, .clock = TIMESTAMPS_WITHOUT_CLOCK,
     .keys = "txqs_min_inline rxq_cqe_comp_en sq_db_nc txq_inline_max"},
    {"mlx5 with its clock", "mlx5_pci", 0x15b3, 0x1021,
     SHARED_WITH_KERNEL | COSTLY_LINK | HAS_LINK_INTERRUPT | HAS_REMOVAL_INTERRUPT,
     UINT16_MAX, 65536, 1500, 1, 32768, .clock = TIMESTAMPS_WITH_CLOCK,
     .keys = "txqs_min_inline rxq_cqe_comp_en sq_db_nc txq_inline_max"},

    /* sfc/sfc_tx.c, sfc_tx_qcheck_conf: the two checksums. sfc/sfc_ethdev.c, sfc_set_mc_addr_list:
     * at most EFX_MAC_MULTICAST_LIST_MAX. sfc/sfc_kvargs.h: its arguments. */
    {"sfc", "net_sfc_efx", 0x1924, 0x0b03,
     TCP_CHECKSUM_WITH_UDP | HAS_ALL_MULTICAST | HAS_LINK_INTERRUPT,
     9202, 9248, 9000, 8, 4096, LIST_REFUSED_IF_LONG, 256, .keys = "perf_profile fw_variant"},

    /* ice/ice_ethdev.c: ice_eth_dev_ops has no list, and no clock before 25.11, where ice_read_clock
     * reads the host's. ice_link_update is an admin command. ice/ice_ethdev.h: ICE_NUM_MACADDR_MAX. */
    {"ice", "net_ice", 0x8086, 0x159b, INTEL | COSTLY_LINK,
     9702, 9728, 9000, 32, 4096, NO_LIST, 0, 63, TIMESTAMPS_WITHOUT_CLOCK, "rx_low_latency"},
    {"ice 25.11", "net_ice", 0x8086, 0x12d2, INTEL | COSTLY_LINK,
     9702, 9728, 9000, 32, 8160, NO_LIST, 0, 63, TIMESTAMPS_WITH_HOSTS_CLOCK, "rx_low_latency"},

    /* i40e/i40e_ethdev.c: i40e_eth_dev_ops has no list. i40e/i40e_ethdev.h: I40E_NUM_MACADDR_MAX. */
    {"i40e", "net_i40e", 0x8086, 0x1572, INTEL, 9702, 9728, 9000, 32, 4096, NO_LIST, 0, 63},

    /* iavf/iavf_ethdev.c: iavf_set_mc_addr_list deletes the old list and then adds the new one, of at
     * most IAVF_NUM_MACADDR_MAX. iavf_parse_devargs refuses ice's arguments, though 0x1889 lies among
     * ice's ids. What an untrusted function gets is up to the kernel's driver of the port. */
    {"iavf", "net_iavf", 0x8086, 0x1889, INTEL | UNTRUSTED_MODES_IGNORED,
     9702, 9728, 9000, 32, 4096, LIST_EMPTIED_FIRST, 64, 63, TIMESTAMPS_WITHOUT_CLOCK},

    /* ixgbe/ixgbe_rxtx.c, ixgbe_dev_tx_queue_setup: tx_rs_thresh, 32, must divide the ring, though
     * the limits say 8. ixgbe/base/ixgbe_vf.c, ixgbe_update_mc_addr_list_vf: the first 30. */
    {"ixgbe", "net_ixgbe", 0x8086, 0x10fb, INTEL | TX_RING_IN_32S,
     15854, 15872, 9000, 8, 4096, LIST_REFUSED_IF_LONG, 4096},
    {"ixgbevf", "net_ixgbe_vf", 0x8086, 0x10ed,
     (INTEL & ~HAS_LINK_INTERRUPT) | TX_RING_IN_32S | UNTRUSTED_MODES_IGNORED,
     9710, 9728, 9000, 8, 4096, LIST_CUT_SILENTLY, 30},

    /* e1000/base/e1000_vf.c, e1000_update_mc_addr_list_vf: the first 30. e1000/igb_ethdev.c,
     * igbvf_allmulticast_enable: it ignores the port's answer. eth_igbvf_link_update: it reads the
     * physical port's link, and not whether that port still serves the function. */
    {"igb", "net_e1000_igb", 0x8086, 0x1521, INTEL,
     16361, 16383, 9000, 8, 4096, LIST_REFUSED_IF_LONG, 4096},
    {"igbvf", "net_e1000_igb_vf", 0x8086, 0x1520,
     (INTEL & ~HAS_LINK_INTERRUPT) | UNTRUSTED_MODES_IGNORED | DEAF_AFTER_LINK_LOSS,
     UINT16_MAX, 16383, 9000, 8, 4096, LIST_CUT_SILENTLY, 30},

    /* e1000/em_rxtx.c, em_rctl_bsize: the buffer's size is rounded down. e1000/em_ethdev.c,
     * eth_em_infos_get: it has one context for TX checksums, though from 24.11 it claims two queues. */
    {"e1000e", "net_e1000_em", 0x8086, 0x10d3, (INTEL & ~HAS_RESET) | POWER_OF_TWO_BUFFERS | ONE_TX_QUEUE,
     UINT16_MAX, 9234, 9000, 8, 4096, LIST_REFUSED_IF_LONG, 4096},

    /* bnxt/bnxt_ethdev.c: bnxt_dev_set_mc_addr_list_op takes all multicast past BNXT_MAX_MC_ADDRS.
     * It has no dev_reset, and recovers by itself: bnxt/bnxt_cpr.c, RTE_ETH_EVENT_ERR_RECOVERING. */
    {"bnxt", "net_bnxt", 0x14e4, 0x16d7,
     HAS_ALL_MULTICAST | HAS_LINK_INTERRUPT | HAS_REMOVAL_INTERRUPT | FILTERS_VLANS | COSTLY_LINK,
     9574, 9600, 9000, 1, 8192, LIST_OR_ALL_IF_LONG, 16, .clock = TIMESTAMPS_WITHOUT_CLOCK},

    /* ena/ena_ethdev.c: ena_rx_queue_setup and ena_tx_queue_setup want powers of two;
     * ena_dev_configure ignores the MTU; ena_start arms a timer on rte_lcore_id(). */
    {"ena", "net_ena", 0x1d0f, 0xec20,
     POWER_OF_TWO_RINGS | MTU_ONLY_BY_SETTING | HAS_RESET | HAS_LINK_INTERRUPT |
     PASSES_ALL_MULTICAST, 9216, 9234, 9001, 1, 8192},

    /* From 24.11. gve/gve_ethdev.c: gve_dev_info_get leaves the CRC out of max_rx_pktlen;
     * gve_dev_configure ignores the MTU; gve_link_update is an admin command. gve/gve_rx.c,
     * gve_rx_queue_setup: powers of two. */
    {"gve", "net_gve", 0x1ae0, 0x0042,
     POWER_OF_TWO_RINGS | MTU_ONLY_BY_SETTING | COSTLY_LINK | PASSES_ALL_MULTICAST,
     1460, 1474, 1460, 1, 2048},

    /* netvsc/hn_ethdev.c: hn_dev_configure opens a channel for each queue of either kind, and
     * netvsc/hn_rxtx.c, hn_process_events, needs the RX queue of each. hn_dev_mc_addr_list tells only
     * the virtual function. drivers/bus/vmbus/vmbus_common.c: the bus has no plug(). */
    {"netvsc", "net_netvsc", 0, 0, ON_VMBUS | SPREADS_OVER_PAIRS | HAS_ALL_MULTICAST | HAS_LINK_INTERRUPT,
     UINT16_MAX, 2048, 1500, 1, 4096, LIST_IGNORED},

    /* mana/mana.c: mana_dev_configure; mana_pci_probe makes a port for each mac=. From 24.11
     * mana_dev_info_get leaves the CRC out of max_rx_pktlen. */
    {"mana", "net_mana", 0x1414, 0x00ba,
     EQUAL_POWER_OF_TWO_QUEUES | SPREADS_OVER_PAIRS | HAS_REMOVAL_INTERRUPT | PASSES_ALL_MULTICAST,
     9000, 9014, 9000, 64, 8192, .keys = "mac"},

    /* virtio/virtio_ethdev.c, virtio_dev_start: as many pairs as the larger count. */
    {"virtio", "net_virtio", 0x1af4, 0x1041,
     SPREADS_OVER_PAIRS | HAS_ALL_MULTICAST | HAS_LINK_INTERRUPT | FILTERS_VLANS,
     9698, 9728, 9000, 1, 32768},

    /* vmxnet3/vmxnet3_ethdev.c: vmxnet3_eth_dev_ops has neither a list nor mac_addr_add. */
    {"vmxnet3", "net_vmxnet3", 0x15ad, 0x07b0, INTEL, 9000, 16384, 9000, 1, 4096},

    /* No real PMD: one that Ramjet has never heard of, with the worst habits of the others. */
    {"unknown", "net_unheard_of", 0x1234, 0x5678,
     TCP_CHECKSUM_WITH_UDP | POWER_OF_TWO_RINGS | SPREADS_OVER_PAIRS | EQUAL_POWER_OF_TWO_QUEUES |
     HAS_ALL_MULTICAST, 9000, 9014, 9000, 1, 4096, LIST_CUT_SILENTLY, 4},
    {0},
};
/* clang-format on */

const struct contract *contract_of(const char *label)
{
    for (const struct contract *contract = contracts; contract->label != NULL; contract++) {
        if (strcmp(contract->label, label) == 0) {
            return contract;
        }
    }
    abort();
}
