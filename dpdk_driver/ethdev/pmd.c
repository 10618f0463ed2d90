/* Read from drivers/net of DPDK 22.11, 24.11 and 25.11. tests/unit/pmd/contracts.c cites the rules
 * that lie behind each row, and docs/nics.md tells users. */
#include "dpdk_driver/ethdev/pmd.h"

#include <string.h>

#include "shm/atomic.h"

/* clang-format off */

static const uint16_t any_device[][2] = {{0x0001, 0xffff}, {0}};
static const uint16_t connectx_4_and_later[][2] = {{0x1013, 0x10ff}, {0xa2d2, 0xa2ff}, {0}};
static const uint16_t intel_800_series[][2] = {
    {0x0dbd, 0x0dbd}, {0x0dcd, 0x0dcd}, {0x1248, 0x124f}, {0x1261, 0x1267}, {0x12d1, 0x12de},
    {0x151d, 0x151d}, {0x1591, 0x159b}, {0x1888, 0x1888}, {0x188a, 0x189a}, {0x579c, 0x579f}, {0}};

static const struct rj_pmd pmds[] = {
    /* txq_inline_max keeps its default of 290 bytes, which shrinks to fit a long TX ring. A value
     * that is given makes such a ring fail instead. */
    {"mlx5_pci", RJ_PMD_ISOLATED | RJ_PMD_POWER_OF_TWO_RINGS, RJ_PMD_FILTER_NONE,
     .link = RJ_PMD_LINK_INTERRUPT,
     .latency_arguments = "txqs_min_inline=0,rxq_cqe_comp_en=0,sq_db_nc=0",
     .vendor = 0x15b3, .devices = connectx_4_and_later,
     .clock_advice = "It needs DPDK 24.11 or later, the NIC's real-time clock, and the right to "
                     "write the file resource0 in the NIC's folder under /sys/bus/pci/devices"},
    {"mlx5_auxiliary", RJ_PMD_ISOLATED | RJ_PMD_POWER_OF_TWO_RINGS, RJ_PMD_FILTER_NONE,
     .link = RJ_PMD_LINK_INTERRUPT},
    {"net_mlx4", RJ_PMD_ISOLATED | RJ_PMD_POWER_OF_TWO_RINGS, RJ_PMD_FILTER_NONE},
    {"net_sfc_efx", RJ_PMD_CHECKSUMS_GO_TOGETHER | RJ_PMD_POWER_OF_TWO_RINGS, RJ_PMD_FILTER_LIST, 256,
     .latency_arguments = "perf_profile=low-latency", .vendor = 0x1924, .devices = any_device},

    {"net_ice", RJ_PMD_FALSE_CLOCK, RJ_PMD_FILTER_EACH, 63, RJ_PMD_LINK_INTERRUPT,
     .latency_arguments = "rx_low_latency=1", .vendor = 0x8086, .devices = intel_800_series},
    {"net_i40e", 0, RJ_PMD_FILTER_EACH, 63},
    {"net_iavf", RJ_PMD_NEEDS_TRUST, RJ_PMD_FILTER_EACH, 63},
    {"net_ixgbe", RJ_PMD_POWER_OF_TWO_RINGS, RJ_PMD_FILTER_LIST, RJ_PMD_ANY_GROUPS},
    {"net_ixgbe_vf", RJ_PMD_POWER_OF_TWO_RINGS | RJ_PMD_NEEDS_TRUST, RJ_PMD_FILTER_LIST, 30},
    {"net_e1000_igb", 0, RJ_PMD_FILTER_LIST, RJ_PMD_ANY_GROUPS},
    {"net_e1000_igb_vf", RJ_PMD_NEEDS_TRUST | RJ_PMD_RESET_WHEN_LINK_RETURNS, RJ_PMD_FILTER_LIST, 30},
    {"net_e1000_em", RJ_PMD_ONE_TX_QUEUE | RJ_PMD_POWER_OF_TWO_BUFFERS, RJ_PMD_FILTER_LIST,
     RJ_PMD_ANY_GROUPS},
    {"net_bnxt", 0, RJ_PMD_FILTER_LIST, RJ_PMD_ANY_GROUPS, RJ_PMD_LINK_INTERRUPT},

    {"net_ena", RJ_PMD_POWER_OF_TWO_RINGS | RJ_PMD_SETS_MTU_APART | RJ_PMD_TIMERS, RJ_PMD_FILTER_NONE},
    {"net_gve", RJ_PMD_POWER_OF_TWO_RINGS | RJ_PMD_SETS_MTU_APART, RJ_PMD_FILTER_NONE,
     .link = RJ_PMD_LINK_FIXED},
    {"net_netvsc", RJ_PMD_PAIRED_QUEUES, RJ_PMD_FILTER_ALL, .link = RJ_PMD_LINK_INTERRUPT},
    {"net_mana", RJ_PMD_PAIRED_QUEUES, RJ_PMD_FILTER_NONE, .link = RJ_PMD_LINK_FIXED},
    {"net_virtio", RJ_PMD_PAIRED_QUEUES, RJ_PMD_FILTER_ALL},
    {"net_virtio_user", RJ_PMD_PAIRED_QUEUES, RJ_PMD_FILTER_ALL},
    {"net_vmxnet3", 0, RJ_PMD_FILTER_ALL},

    {"net_af_xdp", RJ_PMD_PAIRED_QUEUES, RJ_PMD_FILTER_NONE},
    {"net_af_packet", RJ_PMD_ANY_MTU, RJ_PMD_FILTER_NONE},
    {"net_memif", RJ_PMD_ANY_MTU, RJ_PMD_FILTER_NONE},
    {"net_bonding", 0, RJ_PMD_FILTER_NONE}, /* each member has a filter of its own */
};

static const struct rj_pmd unknown = {
    NULL, RJ_PMD_CHECKSUMS_GO_TOGETHER | RJ_PMD_POWER_OF_TWO_RINGS | RJ_PMD_PAIRED_QUEUES,
    RJ_PMD_FILTER_ALL};

/* clang-format on */

const struct rj_pmd *rj_pmd_named(const char *name)
{
    for (size_t index = 0; index < RJ_COUNT_OF(pmds); index++) {
        if (strcmp(pmds[index].name, name) == 0) {
            return &pmds[index];
        }
    }
    return &unknown;
}

const struct rj_pmd *rj_pmd_of_pci_id(uint16_t vendor, uint16_t device)
{
    for (const struct rj_pmd *pmd = pmds; pmd < pmds + RJ_COUNT_OF(pmds); pmd++) {
        for (int at = 0; pmd->devices != NULL && pmd->devices[at][0] != 0; at++) {
            if (pmd->vendor == vendor && device >= pmd->devices[at][0] &&
                device <= pmd->devices[at][1]) {
                return pmd;
            }
        }
    }
    return &unknown;
}
