/* What one agent's thread holds of the net: its inboxes, its TX queues and the datagrams of its
 * duty cycle. The other files of this folder build on it; nothing outside the folder sees it. */
#pragma once

#include <rte_mbuf.h>

#include "dpdk_driver/base/journal.h"
#include "dpdk_driver/base/now.h"
#include "dpdk_driver/base/queue.h"
#include "dpdk_driver/net/checksum.h"
#include "dpdk_driver/net/line.h"
#include "dpdk_driver/net/listeners.h"
#include "dpdk_driver/net/tap.h"
#include "dpdk_driver/net/trunks.h"
#include "shm/invariant.h"

#define RJ_NET_BURST 32
/* Room for a whole burst to a group that 256 sockets listen to. */
#define RJ_NET_MOST_DATAGRAMS (256 * RJ_NET_BURST)
#define RJ_TX_QUEUE_MOST_PACKETS 512
/* An agent has a TX queue for each path, and this one for what turns round inside the driver. */
#define RJ_TX_QUEUE_LOCAL RJ_PATH_COUNT
/* The sender has a second for each path whose port has a queue for priority streams. */
#define RJ_TX_QUEUE_PRIORITY(path) (RJ_TX_QUEUE_LOCAL + 1 + (path))
#define RJ_TX_QUEUE_COUNT RJ_TX_QUEUE_PRIORITY(RJ_PATH_COUNT)

/* What one agent sends another. The packet changes owner with it. */
enum rj_net_message_kind {
    RJ_NET_MESSAGE_DATAGRAM,   /* from the receiver: it came to one of your sockets */
    RJ_NET_MESSAGE_TRANSMIT,   /* to the owner of a port's queue */
    RJ_NET_MESSAGE_TURN_ROUND, /* to the receiver: treat it as received */
};

struct rj_net_message {
    enum rj_net_message_kind kind;
    int32_t path;
    struct rte_mbuf *packet;
    struct rj_datagram datagram;
};

/* See tx_queue.h. */
struct rj_tx_queue {
    const struct rj_path *path; /* NULL for RJ_TX_QUEUE_LOCAL */
    uint16_t count;
    uint16_t capacity;
    uint16_t plain_capacity; /* the same, but 0 while `is_classed` */
    uint16_t spare_count;
    uint16_t spare_batch;
    uint16_t queue;   /* the port's */
    uint16_t refused; /* how many were left over, while `is_behind` */
    uint32_t bit;     /* in rj_net_agent.busy_tx_queues */
    union {
        struct {
            bool is_behind;  /* some packets were left over last time */
            bool is_classed; /* datagrams have a class just now */
        };
        uint16_t is_either; /* so that plain streams make one test */
    };
    bool is_handed_over; /* to `owner`, rather than transmitted on `queue` */
    bool is_stalled;     /* the port has stopped taking any */
    enum rj_net_agent_id owner;
    int64_t uncounted_datagrams;
    int64_t progress_ns;
    struct rte_mbuf *spares[RJ_NET_BURST];
    struct rte_mbuf *packets[RJ_TX_QUEUE_MOST_PACKETS];
};

/* Each kind is rationed alone, so that a flood of one hides no other. */
enum rj_net_warning {
    RJ_NET_WARNING_LIMIT,
    RJ_NET_WARNING_NO_ROUTE,
    RJ_NET_WARNING_NO_ARP_ANSWER,
    RJ_NET_WARNING_ARP_TABLE_FULL,
    RJ_NET_WARNING_ARP_RATE,
    RJ_NET_WARNING_ADDRESS_CONFLICT,
    RJ_NET_WARNING_CUT_SHORT,
    RJ_NET_WARNING_KERNEL_SEND,
    RJ_NET_WARNING_NO_VLAN,
    RJ_NET_WARNING_COUNT,
};

struct rj_net_agent {
    /* Other agents read what is on this line. */
    _Alignas(RJ_CACHE_LINE) struct rj_queue *inboxes[RJ_NET_AGENT_COUNT]; /* by sender; or NULL */

    /* The net's, which every agent shares. */
    _Alignas(2 * RJ_CACHE_LINE) const struct rj_path *paths;
    struct rj_listeners *listeners;
    struct rj_neighbours *neighbours;
    struct rj_net_agent *agents;
    const struct rj_trunks_edition *edition; /* the one of `trunks` that this agent reads */

    struct rj_checksummer checksummer;
    int64_t now_ns;
    int64_t tick_ns;
    /* The ARP table's, as last seen. A route's next hop is good while the route has the same. */
    uint64_t generation;
    /* Bits for agents. An inbox is looked at only while it may hold something: an agent on the same
     * thread says when it sends one, and the name resolver's messages can wait for the next tick.
     */
    uint8_t watched_inboxes;
    uint8_t always_watched;
    uint8_t same_thread;
    enum rj_net_agent_id id;
    uint16_t polled_paths; /* bits for paths */
    uint16_t open_paths;
    uint32_t busy_tx_queues;
    uint16_t ip_id;
    uint16_t ip_id_step; /* keeps the agents' ids apart */
    int moved;           /* packets, since the last flush */
    int datagram_count;
    struct rj_tap *tap; /* or NULL. Another thread sets it */

    struct rj_input *input; /* the receiver's; NULL on the others */
    struct rj_arp_queue *arp_queue;
    const struct rj_trunks *trunks;
    /* What a move to a new edition leaves for the receiver's next tick. */
    bool has_new_edition;
    uint16_t grown_ports;
    struct rj_journal *journal;
    int64_t kernel_send_errors; /* as last warned of */
    struct {
        int64_t until_ns;
        int64_t length_ns;
    } silences[RJ_NET_WARNING_COUNT];
    const struct rj_traffic_class *traffic; /* of what is sent now; or NULL */
    struct rj_line lines[RJ_PATH_COUNT];    /* only the sender's are used */
    struct rj_tx_queue tx_queues[RJ_TX_QUEUE_COUNT];
    struct rj_datagram datagrams[RJ_NET_MOST_DATAGRAMS + 1];
    struct rte_mbuf *datagram_mbufs[RJ_NET_MOST_DATAGRAMS]; /* one reference for each datagram */
};

/* False if the inbox is full. */
static inline bool rj_net_hand_over(struct rj_net_agent *agent, enum rj_net_agent_id to,
                                    const struct rj_net_message *message)
{
    struct rj_net_agent *other = &agent->agents[to];
    RJ_ASSERT_DATA_PATH(other->inboxes[agent->id] != NULL);
    if (agent->same_thread & 1U << to) {
        other->watched_inboxes |= (uint8_t)(1U << agent->id);
    }
    return rj_queue_push(other->inboxes[agent->id], message);
}

static inline bool rj_net_is_tapped(const struct rj_net_agent *agent)
{
    return rj_unlikely(rj_load_relaxed(&agent->tap) != NULL);
}

__attribute__((cold)) void rj_net_show_tap(const struct rj_net_agent *agent, int32_t path,
                                           bool is_sent, struct rte_mbuf *const *packets,
                                           int count);

/* Moves the agent to the latest edition of the interfaces. */
void rj_net_follow_trunks(struct rj_net_agent *agent);

/* Whether to write a warning of this kind to the agent's journal now. While the cause lasts, the
 * silence between two doubles from a second to a minute, so the network cannot flood the log. */
bool rj_net_may_warn(struct rj_net_agent *agent, enum rj_net_warning kind);

/* Where a datagram is written before it is kept. There is always such a place. One that is built
 * elsewhere and copied has to wait for its own stores, behind those of the port's copy. */
static inline struct rj_datagram *rj_net_next_datagram(struct rj_net_agent *agent)
{
    return &agent->datagrams[agent->datagram_count];
}

static inline void rj_net_keep_datagram(struct rj_net_agent *agent, struct rte_mbuf *packet)
{
    RJ_ASSERT_DATA_PATH(agent->datagram_count < RJ_NET_MOST_DATAGRAMS);
    agent->datagram_mbufs[agent->datagram_count++] = packet;
}

/* In network order. */
static inline uint16_t rj_net_next_ip_id(struct rj_net_agent *agent)
{
    agent->ip_id = (uint16_t)(agent->ip_id + agent->ip_id_step);
    return rte_cpu_to_be_16(agent->ip_id);
}

static inline struct rj_packet_note *rj_note_of(struct rte_mbuf *packet)
{
    return rte_mbuf_to_priv(packet);
}
