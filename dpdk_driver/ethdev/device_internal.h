/* What the device_*.c files share. */
#pragma once

#include "dpdk_driver/base/queue.h"
#include "dpdk_driver/ethdev/device_clock.h"
#include "dpdk_driver/ethdev/device_string.h"
#include "dpdk_driver/ethdev/netdev.h"
#include "dpdk_driver/port/guard.h"
#include "dpdk_driver/port/packet_pool.h"

#define RJ_NO_ETHDEV UINT16_MAX

struct rte_flow;

/* One port of DPDK's: a whole device, a bond, or a bond's member. */
struct rj_ethdev {
    uint16_t id; /* or RJ_NO_ETHDEV */
    enum rj_device_kind kind;
    bool is_borrowed; /* a virtual device that somebody else made, and that outlives us */
    struct rj_netdev netdev;
};

struct rj_group {
    uint32_t address;
    int32_t users;
    struct rte_flow *rule; /* if the device is isolated */
};

/* The sizes that follow from a config, before the device has had its say. */
struct rj_device_plan {
    uint16_t mtu;
    uint16_t receive_ring;
    uint16_t transmit_ring;
    uint16_t transmit_queues;
    uint32_t frame_size; /* of a memif's or af_packet's slots */
    struct rj_pool_shape pool;
};

/* What was negotiated at first, and so holds after a reset too. */
struct rj_device_choice {
    uint32_t mtu;
    uint64_t receive_offloads;
    uint64_t transmit_offloads;
};

struct rj_device {
    /* Read in every burst. */
    struct rj_port port;
    uint16_t id;
    bool needs_preparing; /* rte_eth_tx_prepare() */
    bool is_lacp;
    size_t timestamp_offset;
    uint64_t timestamp_flag;
    struct rj_queue *kernel_copies; /* ARP and IGMP for an isolated device, as mbufs */
    struct rj_device_clock clock;
    struct rj_port_guard guard;
    _Alignas(RJ_CACHE_LINE) bool is_first_queue_taken; /* LACP only */
    int64_t unsent;
    int64_t refused;

    /* Slow control. */
    _Alignas(RJ_CACHE_LINE) struct rj_device_config config;
    struct rj_device_plan plan;
    struct rj_device_choice chosen;
    struct rj_journal *journal;
    const char *driver_name;
    struct rj_ethdev ethdev;
    struct rj_ethdev members[RJ_DEVICE_MOST_MEMBERS];
    int member_count;
    struct rj_memif_link *memif;
    unsigned timer_lcore; /* whose timers the driver uses; UINT_MAX if it has none */

    bool is_isolated;
    bool takes_all_multicast;
    struct rj_group *groups;
    int32_t group_count;

    bool wants_reset;
    bool is_removed;
    bool is_broken; /* stopped by a reset that has yet to succeed */
    int64_t resets;
    uint32_t members_up; /* a bit for each */
    bool members_have_changed;
    uint32_t link_speed;
    uint32_t reported_epoch;
    int64_t next_link_ns;
    int64_t next_statistics_ns;
    int64_t next_reset_ns;
    int64_t statistics[8]; /* DPDK's, as last read */
};

/* device.c */
/* LACP's frames leave only with a burst, so there must be one every 100 ms. */
void rj_device_send_lacp(struct rj_device *device);

/* device_probe.c: finding or making the ethdev, and giving it back. */
struct rj_device_plan rj_device_plan(const struct rj_device_config *config,
                                     const struct rj_device_string *string);
bool rj_device_attach(struct rj_device *device, struct rj_device_string *string,
                      struct rj_fault *fault);
void rj_device_detach(struct rj_device *device);

/* device_setup.c: from an attached or stopped ethdev to a running one. */
bool rj_device_configure(struct rj_device *device, struct rj_fault *fault);
bool rj_device_start(struct rj_device *device, struct rj_fault *fault);
void rj_device_stop(struct rj_device *device);

/* device_tend.c */
void rj_device_set_link(struct rj_device *device, bool is_up);
void rj_device_watch_link(struct rj_device *device);  /* after each start */
void rj_device_forget_link(struct rj_device *device); /* before each stop; it counts as down */

/* device_filter.c: after each start. */
void rj_device_restore_filter(struct rj_device *device);

/* device_isolation.c: a device that the kernel goes on using. */
bool rj_device_isolate(struct rj_device *device, unsigned interface_index, struct rj_fault *fault);
/* Takes from the kernel what is sent to `address`. NULL, with a fault, if the device refuses. */
struct rte_flow *rj_device_claim(struct rj_device *device, uint32_t address,
                                 struct rj_fault *fault);
void rj_device_copy_from_kernel(struct rj_device *device);
