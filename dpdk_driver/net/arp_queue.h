/* One agent's packets that wait, in order, for the MAC of their next hop. */
#pragma once

#include "dpdk_driver/net/agent.h"

#define RJ_ARP_QUEUE_MOST_PACKETS 256

struct rj_arp_queue {
    int32_t count;
    struct rj_waiting_packet {
        struct rte_mbuf *packet; /* its `port` is its path */
        uint32_t next_hop;
        int64_t deadline_ns;
    } packets[RJ_ARP_QUEUE_MOST_PACKETS];
};

/* Whether the `count` packets of one datagram may wait. A next hop `is_new` if it has no entry in
 * the ARP table yet. */
bool rj_arp_queue_has_room(const struct rj_arp_queue *queue, uint32_t next_hop, bool is_new,
                           int count);

/* There must be room. */
void rj_arp_queue_add(struct rj_net_agent *agent, uint32_t next_hop, struct rte_mbuf *packet);

/* Sends the packets whose next hop has answered, and drops those that have waited too long. */
void rj_arp_queue_release(struct rj_net_agent *agent);
