/* The inside of a net and of its agents, shared by the files of this folder. */
#pragma once

#include <rte_mbuf.h>

#include "dpdk_driver/base/queue.h"
#include "dpdk_driver/net/checksum.h"
#include "dpdk_driver/net/igmp.h"
#include "dpdk_driver/net/listeners.h"
#include "dpdk_driver/net/neighbours.h"
#include "dpdk_driver/net/net.h"
#include "dpdk_driver/net/tap.h"
#include "dpdk_driver/net/tx_queue.h"

/* Room for a burst from every path and inbox, with several sockets on each group. */
#define RJ_NET_MOST_DATAGRAMS 1024

/* What one agent sends another. The packet changes owner with it. */
enum rj_net_message_kind {
    RJ_NET_MESSAGE_DATAGRAM,   /* from the receiver: it came to one of your sockets */
    RJ_NET_MESSAGE_NEIGHBOUR,  /* from the receiver: ARP says this */
    RJ_NET_MESSAGE_TRANSMIT,   /* to the owner of a TX queue */
    RJ_NET_MESSAGE_TURN_ROUND, /* to the receiver: treat it as received */
};

struct rj_net_message {
    enum rj_net_message_kind kind;
    int32_t path;
    struct rte_mbuf *packet; /* NULL for a neighbour */
    union {
        struct rj_datagram datagram;
        struct rj_static_neighbour neighbour;
    };
};

struct rj_net_agent {
    /* Other agents read what is on this line. */
    _Alignas(
        RJ_CACHE_LINE) struct rj_queue *inboxes[RJ_NET_AGENT_COUNT]; /* from each agent, or NULL */

    _Alignas(2 * RJ_CACHE_LINE) struct rj_net *net;
    struct rj_checksummer checksummer;
    int64_t now_ns;
    int64_t tick_ns;
    /* A route's next hop is good while the route has this generation, which is never 0. */
    uint64_t generation;
    /* Bits for agents. An inbox is looked at only while it may hold something: an agent on the same
     * thread says when it posts, and the name resolver's post can wait for the next tick. */
    uint8_t watched_inboxes;
    uint8_t always_watched;
    uint8_t thread_mates;
    enum rj_net_agent_id id;
    uint16_t polled_paths; /* bits for paths */
    uint16_t device_paths;
    uint16_t busy_tx_queues;
    uint16_t ip_id;
    uint16_t ip_id_step; /* keeps the agents' ids apart */
    int moved;           /* packets, since the last flush */
    int datagram_count;
    struct rj_tap *tap; /* or NULL. Another thread sets it */

    struct rj_journal *journal;
    int64_t quiet_until_ns;
    uint32_t link_epochs[RJ_MAX_PORTS];
    struct rj_tx_queue tx_queues[RJ_TX_QUEUE_COUNT];
    struct rj_datagram datagrams[RJ_NET_MOST_DATAGRAMS + 1];
    struct rte_mbuf *carriers[RJ_NET_MOST_DATAGRAMS]; /* one reference for each datagram */
    struct rj_neighbours neighbours;
};

/* What the receiver alone keeps for a DPDK port. */
struct rj_port_state {
    bool has_warned_of_cutting;
    int announcements_left;
    int64_t announcement_ns;
    struct rj_igmp igmp;
    struct rj_reassembly *reassembly;
};

struct rj_net {
    struct rj_path paths[RJ_PATH_COUNT];
    struct rj_net_agent agents[RJ_NET_AGENT_COUNT];
    struct rj_listeners listeners;
    struct rj_port_state port_states[RJ_MAX_PORTS];
};

/* False if the inbox is full. */
static inline bool rj_net_post(struct rj_net_agent *agent, enum rj_net_agent_id to,
                               const struct rj_net_message *message)
{
    struct rj_net_agent *other = &agent->net->agents[to];
    if (agent->thread_mates & 1U << to) {
        other->watched_inboxes |= (uint8_t)(1U << agent->id);
    }
    return rj_queue_push(other->inboxes[agent->id], message);
}

static inline bool rj_net_is_tapped(const struct rj_net_agent *agent)
{
    return rj_unlikely(rj_load_relaxed(&agent->tap) != NULL);
}

__attribute__((cold)) void rj_net_tap_received(const struct rj_net_agent *agent,
                                               const struct rj_path *path,
                                               struct rte_mbuf *const *packets, int count);
__attribute__((cold)) void rj_net_tap_tx_queue(const struct rj_net_agent *agent,
                                               const struct rj_tx_queue *tx_queue);

/* True at most once a second, so that the network cannot flood the log. */
bool rj_net_may_warn(struct rj_net_agent *agent);

static inline void rj_net_keep(struct rj_net_agent *agent, struct rte_mbuf *carrier)
{
    agent->carriers[agent->datagram_count++] = carrier;
}

/* Where a datagram is written before it is kept. There is always such a place. One that is built
 * elsewhere and copied has to wait for its own stores, behind those of the port's copy. */
static inline struct rj_datagram *rj_net_next_datagram(struct rj_net_agent *agent)
{
    return &agent->datagrams[agent->datagram_count];
}

/* In network order. */
static inline uint16_t rj_net_next_ip_id(struct rj_net_agent *agent)
{
    agent->ip_id = (uint16_t)(agent->ip_id + agent->ip_id_step);
    return rte_cpu_to_be_16(agent->ip_id);
}

/* An empty mbuf for the TX queue's path, or NULL. */
static inline struct rte_mbuf *rj_tx_queue_take(struct rj_tx_queue *tx_queue)
{
    if (rj_unlikely(tx_queue->spare_count == 0) && !rj_tx_queue_restock(tx_queue)) {
        return NULL;
    }
    struct rte_mbuf *packet = tx_queue->spares[--tx_queue->spare_count];
    packet->port = tx_queue->path->id;
    return packet;
}

/* There must be room. A full burst leaves at once, so the port works while the next is built. */
static inline void rj_tx_queue_add(struct rj_net_agent *agent, struct rj_tx_queue *tx_queue,
                                   struct rte_mbuf *packet)
{
    tx_queue->packets[tx_queue->count++] = packet;
    agent->busy_tx_queues |= tx_queue->bit;
    if (tx_queue->count % RJ_NET_BURST == 0) {
        rj_tx_queue_drain(agent, tx_queue);
    }
}

static inline struct rj_packet_note *rj_note_of(struct rte_mbuf *packet)
{
    return rte_mbuf_to_priv(packet);
}
