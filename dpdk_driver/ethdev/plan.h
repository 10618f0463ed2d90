/* A port's configuration, as pure functions of the settings, the PMD's row and the device's limits.
 * They need no EAL, so `ramjet doctor` sizes memory as the driver does. */
#pragma once

#include "dpdk_driver/ethdev/device_string.h"
#include "dpdk_driver/port/packet_pool.h"

/* An empty queue costs every poll some time. */
#define RJ_DEVICE_MOST_RX_QUEUES 8

struct rte_eth_dev_info;

struct rj_device_plan {
    uint16_t mtu;
    uint16_t receive_ring;
    uint16_t transmit_ring;
    uint16_t receive_queues;  /* all of which are read */
    uint16_t transmit_queues; /* that agents use */
    uint32_t frame_size;      /* of a buffer, and of a memif's or af_packet's slots */
    enum rj_pool_memory memory;
    int ring_holders; /* devices that keep mbufs in their rings */
    int xdp_sockets;  /* for each queue */

    /* Filled in by rj_device_choose(). */
    uint16_t idle_transmit_queues; /* set up only to pair with RX queues */
    uint64_t receive_offloads;
    uint64_t transmit_offloads;
};

/* What the settings ask for, before the device has had its say. */
struct rj_device_plan rj_device_plan(const struct rj_device_config *config,
                                     const struct rj_device_string *string);

/* Fits a plan to a device, whose row has `quirks`. False if it cannot have the MTU. */
bool rj_device_choose(struct rj_device_plan *plan, const struct rj_device_config *config,
                      unsigned quirks, const struct rte_eth_dev_info *limits,
                      struct rj_fault *fault);

struct rj_pool_shape rj_device_pool_shape(const struct rj_device_plan *plan,
                                          const struct rj_device_config *config);

/* How much of DPDK's heap to set aside for the port. 0 if its device string is unsound. */
size_t rj_device_heap_bytes(const struct rj_device_config *config);
