/* NVIDIA's NICs stay with the kernel, and DPDK gets only what a flow rule claims: here, IPv4 to the
 * port's addresses and UDP to its groups. No rule can pick ARP or IGMP by the address asked about,
 * and the kernel needs its own, so those go to the kernel and we read copies from a socket. */
#pragma once

#include "dpdk_driver/base/queue.h"
#include "dpdk_driver/ethdev/device_config.h"
#include "dpdk_driver/ethdev/ethdev.h"
#include "dpdk_driver/port/thread.h"

struct rte_flow;
struct rte_mempool;

/* Each time the device is attached, before it is configured. It opens ethdev->netdev. False if the
 * interface is out of reach, or has another MTU. `port` is for messages. */
bool rj_isolation_begin(struct rj_ethdev *ethdev, int32_t port, int mtu, struct rj_fault *fault);

/* Takes from the kernel what is sent to an address in its VLAN. The rule
 * lasts until rte_flow_destroy() or rte_flow_flush(). NULL if the device refuses. */
struct rte_flow *rj_isolation_claim(uint16_t id, struct rj_vlan_address wanted,
                                    struct rj_fault *fault);

/* A thread that sleeps until ARP or IGMP comes, and queues it as mbufs. It does nothing else, since
 * a neighbour will not wait for a flow rule or a reset. */
struct rj_copier {
    const struct rj_netdev *netdev;
    struct rte_mempool *pool;
    struct rj_queue *copies;
    int stop;
    struct rj_thread thread;
};

bool rj_copier_start(struct rj_copier *copier, const struct rj_netdev *netdev,
                     struct rte_mempool *pool, struct rj_queue *copies, struct rj_fault *fault);

/* Harmless if it is not running. */
void rj_copier_stop(struct rj_copier *copier);
