#include "dpdk_driver/ethdev/plan.h"

#include <rte_ethdev.h>
#include <rte_version.h>

#include "dpdk_driver/ethdev/pmd.h"
#include "dpdk_driver/port/port.h"

#define FRAME_OVERHEAD (RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN + RTE_ETHER_CRC_LEN)
#define AF_PACKET_HEADER 96
#define AF_XDP_HELD 4096 /* a socket's fill and completion rings, whatever is asked */
/* For threads' caches, the agents' queues, fragments, and packets that wait for ARP. */
#define SPARE_MBUFS 4096
/* For descriptors, and for what a device adds to the plan: a longer ring, or a second RX queue. */
#define HEAP_MARGIN (8 << 20)
#define LEAST_RING 64 /* Intel's PMDs free 32 descriptors at a time, and need more than that */
#define MOST_RING 32768
#define MOST_DEFAULT_RING 16384
/* The receiver's and the sender's. The name resolver sends too little to be worth another poll. */
#define MOST_QUEUE_PAIRS 2

/* By default there is room for two full windows, or for as much of them as the user's pool allows.
 */
static uint16_t receive_ring_of(const struct rj_device_config *config, int64_t least)
{
    if (config->receive_ring > 0) {
        return (uint16_t)rj_min(config->receive_ring, MOST_RING);
    }
    int64_t most = config->mbufs > 0 ? config->mbufs / 4 : MOST_DEFAULT_RING;
    int64_t ring = least;
    while (ring < 2 * (int64_t)config->window_packets &&
           2 * ring <= rj_min(most, MOST_DEFAULT_RING)) {
        ring *= 2;
    }
    return (uint16_t)ring;
}

static void add_leaf(struct rj_device_plan *plan, const struct rj_device_string *leaf)
{
    if (leaf->kind == RJ_DEVICE_AF_PACKET) {
        uint32_t least = rte_align32pow2((uint32_t)plan->mtu + FRAME_OVERHEAD + AF_PACKET_HEADER);
        plan->frame_size = (uint32_t)rj_max(rj_device_string_number(leaf, "framesz", least), 2048);
    } else if (leaf->kind != RJ_DEVICE_MEMIF) {
        plan->ring_holders++;
    }
    plan->xdp_sockets += leaf->kind == RJ_DEVICE_AF_XDP;
    if (rj_device_string_is_nic(leaf) || leaf->kind == RJ_DEVICE_OTHER ||
        rj_device_string_get(leaf, "zero-copy") != NULL) {
        plan->memory = RJ_POOL_FOR_DMA;
    }
}

struct rj_device_plan rj_device_plan(const struct rj_device_config *config,
                                     const struct rj_device_string *string)
{
    bool is_software = string->kind == RJ_DEVICE_MEMIF || string->kind == RJ_DEVICE_AF_PACKET;
    struct rj_device_plan plan = {
        .mtu = (uint16_t)(config->mtu > 0 ? rj_min(config->mtu, UINT16_MAX) : RTE_ETHER_MTU),
        .receive_ring = receive_ring_of(config, is_software ? 1024 : 2048),
        .transmit_ring =
            (uint16_t)(config->transmit_ring > 0 ? rj_min(config->transmit_ring, MOST_RING) : 512),
        .receive_queues = 1,
        .transmit_queues = (uint16_t)(config->transmit_queues > 0
                                          ? rj_min(config->transmit_queues, RJ_PORT_MOST_QUEUES)
                                          : RJ_PORT_MOST_QUEUES),
        .memory = RJ_POOL_FOR_COPY,
    };
    /* Some NICs fill buffers in steps of 1 KiB, and some pad the frame. */
    plan.frame_size = (uint32_t)rj_max(rj_align(plan.mtu + FRAME_OVERHEAD + 256, 1024), 2048);
    for (int index = 0; index < rj_device_string_leaf_count(string); index++) {
        struct rj_device_string leaf;
        rj_device_string_leaf(string, index, &leaf);
        add_leaf(&plan, &leaf);
    }
    if (is_software || plan.xdp_sockets > 0) {
        plan.receive_ring = (uint16_t)rte_align32pow2(plan.receive_ring);
        plan.transmit_queues = 1; /* another would bring an RX queue to poll, for little gain */
    }
    return plan;
}

struct rj_pool_shape rj_device_pool_shape(const struct rj_device_plan *plan,
                                          const struct rj_device_config *config)
{
    int rings =
        plan->receive_queues * plan->receive_ring + plan->transmit_queues * plan->transmit_ring;
    int held = plan->ring_holders * rings + plan->xdp_sockets * plan->receive_queues * AF_XDP_HELD;
    return (struct rj_pool_shape){
        .count = (uint32_t)(config->mbufs > 0 ? config->mbufs : held + SPARE_MBUFS - 1),
        .buffer_size = (uint32_t)rj_min(plan->frame_size + RTE_PKTMBUF_HEADROOM, UINT16_MAX),
        .memory = plan->memory,
    };
}

size_t rj_device_heap_bytes(const struct rj_device_config *config)
{
    struct rj_device_string string;
    if (!rj_device_string_parse(&string, config->device, &(struct rj_fault){0})) {
        return 0;
    }
    struct rj_device_plan plan = rj_device_plan(config, &string);
    return rj_packet_pool_bytes(rj_device_pool_shape(&plan, config)) +
           (plan.memory == RJ_POOL_FOR_DMA ? HEAP_MARGIN : HEAP_MARGIN / 2);
}

static int64_t most_mtu(const struct rj_device_plan *plan, unsigned quirks,
                        const struct rte_eth_dev_info *limits)
{
    if (quirks & RJ_PMD_ANY_MTU) {
        return plan->frame_size - RTE_ETHER_HDR_LEN - RTE_VLAN_HLEN;
    }
    /* PMDs differ in what max_rx_pktlen counts, so it serves only where there is no max_mtu. */
    int64_t most = limits->max_mtu != UINT16_MAX && limits->max_mtu < limits->max_rx_pktlen
                       ? limits->max_mtu
                       : (int64_t)limits->max_rx_pktlen - RTE_ETHER_HDR_LEN - RTE_ETHER_CRC_LEN;
#if RTE_VERSION >= RTE_VERSION_NUM(23, 11, 0, 0)
    most = rj_min(most, (int64_t)limits->max_rx_bufsize - FRAME_OVERHEAD); /* in one mbuf */
#endif
    return most;
}

static uint16_t fit_ring(uint16_t wanted, const struct rte_eth_desc_lim *limits, unsigned quirks)
{
    int64_t step = rj_max(limits->nb_align, 1);
    int64_t ring = (rj_max(wanted, LEAST_RING) + step - 1) / step * step;
    ring = rj_min(ring, limits->nb_max != 0 ? limits->nb_max : MOST_RING);
    if (quirks & RJ_PMD_POWER_OF_TWO_RINGS) {
        ring = rte_align32prevpow2((uint32_t)ring);
    }
    return (uint16_t)rj_max(ring, limits->nb_min);
}

static void choose_queues(struct rj_device_plan *plan, unsigned quirks,
                          const struct rte_eth_dev_info *limits)
{
    int64_t most = quirks & RJ_PMD_ONE_TX_QUEUE ? 1 : limits->max_tx_queues;
    plan->transmit_queues = (uint16_t)rj_min(plan->transmit_queues, most);
    if (quirks & RJ_PMD_PAIRED_QUEUES) {
        most = rj_min(limits->max_rx_queues, MOST_QUEUE_PAIRS);
        plan->transmit_queues = (uint16_t)rj_min(plan->transmit_queues, most);
        plan->receive_queues = (uint16_t)rj_max(plan->receive_queues, plan->transmit_queues);
        plan->idle_transmit_queues = plan->receive_queues - plan->transmit_queues;
    }
    plan->receive_ring = fit_ring(plan->receive_ring, &limits->rx_desc_lim, quirks);
    plan->transmit_ring = fit_ring(plan->transmit_ring, &limits->tx_desc_lim, quirks);
}

static void choose_offloads(struct rj_device_plan *plan, const struct rj_device_config *config,
                            unsigned quirks, const struct rte_eth_dev_info *limits)
{
    uint64_t receive = 0;
    uint64_t transmit = 0;
    if (!config->disables_checksum_offload) {
        receive = RTE_ETH_RX_OFFLOAD_IPV4_CKSUM | RTE_ETH_RX_OFFLOAD_UDP_CKSUM;
        transmit = RTE_ETH_TX_OFFLOAD_IPV4_CKSUM | RTE_ETH_TX_OFFLOAD_UDP_CKSUM;
        if (quirks & RJ_PMD_CHECKSUMS_GO_TOGETHER) {
            receive |= RTE_ETH_RX_OFFLOAD_TCP_CKSUM;
            transmit |= RTE_ETH_TX_OFFLOAD_TCP_CKSUM;
        }
    }
    if (rj_device_is_tagged(config) && !(quirks & RJ_PMD_ISOLATED)) {
        receive |= RTE_ETH_RX_OFFLOAD_VLAN_FILTER;
    }
    if (config->wants_timestamps && !(quirks & RJ_PMD_FALSE_CLOCK)) {
        receive |= RTE_ETH_RX_OFFLOAD_TIMESTAMP;
    }
    plan->receive_offloads = receive & limits->rx_offload_capa;
    plan->transmit_offloads = transmit & limits->tx_offload_capa;
}

bool rj_device_choose(struct rj_device_plan *plan, const struct rj_device_config *config,
                      unsigned quirks, const struct rte_eth_dev_info *limits,
                      struct rj_fault *fault)
{
    int64_t most = most_mtu(plan, quirks, limits);
    if (plan->mtu > most || plan->mtu < limits->min_mtu) {
        return rj_fail(fault, RJ_FAULT_GENERIC,
                       "%s cannot have an MTU of %u: set ramjet.port.%d.mtu between %u and %lld",
                       limits->driver_name, plan->mtu, config->number, limits->min_mtu,
                       (long long)most);
    }
    if (quirks & RJ_PMD_POWER_OF_TWO_BUFFERS) {
        plan->frame_size = rte_align32pow2(plan->frame_size);
    }
    choose_queues(plan, quirks, limits);
    choose_offloads(plan, config, quirks, limits);
    return true;
}
