/* A port moves bursts of mbufs. A DPDK device carries Ethernet frames; the kernel side path carries
 * bare UDP payloads, each with a struct rj_packet_note. The simulator supplies ports of its own. */
#pragma once

#include "dpdk_driver/base/socket.h"

struct rte_mbuf;
struct rte_mempool;
struct rj_port;

/* A port with fewer has the first ones. Those of the receiver and the sender are their agents' ids.
 */
enum {
    RJ_PORT_PRIORITY_QUEUE = RJ_NET_SENDER + 1, /* the sender's, for priorities above 0 */
    RJ_PORT_NAMES_QUEUE,
    RJ_PORT_MOST_QUEUES,
};

/* In the private area of every mbuf of a port's pool. */
struct rj_packet_note {
    /* The kernel side path only: the socket, and where the datagram came from or goes to. */
    int32_t socket_index;
    uint32_t socket_generation;
    struct rj_address peer;
    int32_t dscp; /* of one that the kernel is to send */
    /* When it was received, if the port `has_timestamps`; 0 if unknown. */
    int64_t epoch_ns;
};

struct rj_port_operations {
    /* One thread only. The caller owns what it gets. */
    uint16_t (*receive)(struct rj_port *port, struct rte_mbuf **packets, uint16_t most);
    /* One thread for each queue. The port owns the packets that it takes, which are the first ones.
     */
    uint16_t (*transmit)(struct rj_port *port, uint16_t queue, struct rte_mbuf **packets,
                         uint16_t count);
};

/* Fixed once the port is open, apart from link_epoch. */
struct rj_port {
    const struct rj_port_operations *operations;
    struct rte_mempool *pool; /* for what is sent; one mbuf holds a whole packet */
    uint16_t transmit_queues; /* 1 to RJ_PORT_MOST_QUEUES */
    uint16_t receive_ring;    /* packets that it holds before it drops */
    uint16_t mtu;             /* the longest IP packet */
    uint8_t mac[6];
    int numa_node;               /* or -1 */
    bool offloads_ipv4_checksum; /* on transmit. On receive, each mbuf's flags tell */
    bool offloads_udp_checksum;
    bool has_timestamps;
    /* Odd while the link is up. One is added at each change, with a release. */
    uint32_t link_epoch;
};
