/* A device's data path: the operations of its struct rj_port, and all that they read. */
#pragma once

#include "dpdk_driver/base/queue.h"
#include "dpdk_driver/ethdev/device_clock.h"
#include "dpdk_driver/port/guard.h"
#include "dpdk_driver/port/port.h"

struct rj_bursts {
    /* Read in every burst. `id` changes only while the guard is shut, and the rest not at all. */
    struct rj_port port;
    uint16_t id;
    uint16_t receive_queues;
    bool needs_preparing; /* rte_eth_tx_prepare() */
    size_t timestamp_offset;
    uint64_t timestamp_flag;
    struct rj_queue *kernel_copies; /* ARP and IGMP for an isolated device, as mbufs; or NULL */
    struct rj_device_clock clock;
    struct rj_port_guard guard;

    _Alignas(RJ_CACHE_LINE) uint16_t next_queue;       /* the receiver's */
    _Alignas(RJ_CACHE_LINE) bool is_first_queue_taken; /* LACP only */
    int64_t unsent;                                    /* for want of a link */
    int64_t refused;                                   /* by rte_eth_tx_prepare() */
};

/* Sets port.operations to the simplest that serve the other fields. */
void rj_bursts_choose_operations(struct rj_bursts *bursts, bool is_lacp);

/* For one thread at a time. With no link, packets are lost as on a cut cable. */
void rj_bursts_set_link(struct rj_bursts *bursts, bool is_up);

/* LACP's frames leave only with a burst, so there must be one every 100 ms. Any thread may call. */
void rj_bursts_send_lacp(struct rj_bursts *bursts);
