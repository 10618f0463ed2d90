/* The inside of a net and of its lanes, shared by the files of this folder. */
#pragma once

#include <rte_mbuf.h>

#include "dpdk_driver/base/queue.h"
#include "dpdk_driver/net/checksum.h"
#include "dpdk_driver/net/igmp.h"
#include "dpdk_driver/net/listeners.h"
#include "dpdk_driver/net/neighbours.h"
#include "dpdk_driver/net/net.h"
#include "dpdk_driver/net/outlet.h"
#include "dpdk_driver/net/tap.h"

/* Room for a burst from every path and mailbox, with several sockets on each group. */
#define RJ_LANE_MOST_DATAGRAMS 1024

/* What one lane sends another. The packet changes owner with it. */
enum rj_letter_kind {
    RJ_LETTER_DATAGRAM,   /* from the receiver's lane: it came to one of your sockets */
    RJ_LETTER_NEIGHBOUR,  /* from the receiver's lane: ARP says this */
    RJ_LETTER_TRANSMIT,   /* to the owner of a TX queue */
    RJ_LETTER_TURN_ROUND, /* to the receiver's lane: treat it as received */
};

struct rj_letter {
    enum rj_letter_kind kind;
    int32_t path;
    struct rte_mbuf *packet; /* NULL for a neighbour */
    union {
        struct rj_datagram datagram;
        struct rj_static_neighbour neighbour;
    };
};

struct rj_lane {
    /* Other lanes read what is on this line. */
    _Alignas(RJ_CACHE_LINE) struct rj_queue *mailboxes[RJ_LANE_COUNT]; /* from each lane, or NULL */

    _Alignas(2 * RJ_CACHE_LINE) struct rj_net *net;
    struct rj_checksummer checksummer;
    int64_t now_ns;
    int64_t tick_ns;
    /* A flow's next hop is good while the flow has this generation, which is never 0. */
    uint64_t generation;
    /* Bits for lanes. A mailbox is looked at only while it may hold something: a lane on the same
     * thread says when it posts, and the names lane's post can wait for the next tick. */
    uint8_t watched_mailboxes;
    uint8_t always_watched;
    uint8_t thread_mates;
    enum rj_lane_id id;
    uint16_t polled_paths; /* bits for paths */
    uint16_t device_paths;
    uint16_t busy_outlets;
    uint16_t ip_id;
    uint16_t ip_id_step; /* keeps the lanes' ids apart */
    int moved;           /* packets, since the last flush */
    int datagram_count;
    struct rj_tap *tap; /* or NULL. Another thread sets it */

    struct rj_journal *journal;
    int64_t quiet_until_ns;
    uint32_t link_epochs[RJ_MAX_PORTS];
    struct rj_outlet outlets[RJ_OUTLET_COUNT];
    struct rj_datagram datagrams[RJ_LANE_MOST_DATAGRAMS + 1];
    struct rte_mbuf *carriers[RJ_LANE_MOST_DATAGRAMS]; /* one reference for each datagram */
    struct rj_neighbours neighbours;
};

/* What the receiver's lane alone keeps for a DPDK port. */
struct rj_station {
    bool has_warned_of_cutting;
    int announcements_left;
    int64_t announcement_ns;
    struct rj_igmp igmp;
    struct rj_reassembly *reassembly;
};

struct rj_net {
    struct rj_path paths[RJ_PATH_COUNT];
    struct rj_lane lanes[RJ_LANE_COUNT];
    struct rj_listeners listeners;
    struct rj_station stations[RJ_MAX_PORTS];
};

/* False if the mailbox is full. */
static inline bool rj_lane_post(struct rj_lane *lane, enum rj_lane_id to,
                                const struct rj_letter *letter)
{
    struct rj_lane *other = &lane->net->lanes[to];
    if (lane->thread_mates & 1U << to) {
        other->watched_mailboxes |= (uint8_t)(1U << lane->id);
    }
    return rj_queue_push(other->mailboxes[lane->id], letter);
}

static inline bool rj_lane_is_tapped(const struct rj_lane *lane)
{
    return rj_unlikely(rj_load_relaxed(&lane->tap) != NULL);
}

__attribute__((cold)) void rj_lane_tap_received(const struct rj_lane *lane,
                                                const struct rj_path *path,
                                                struct rte_mbuf *const *packets, int count);
__attribute__((cold)) void rj_lane_tap_outlet(const struct rj_lane *lane,
                                              const struct rj_outlet *outlet);

/* True at most once a second, so that the network cannot flood the log. */
bool rj_lane_may_warn(struct rj_lane *lane);

static inline void rj_lane_keep(struct rj_lane *lane, struct rte_mbuf *carrier)
{
    lane->carriers[lane->datagram_count++] = carrier;
}

/* Where a datagram is written before it is kept. There is always such a place. One that is built
 * elsewhere and copied has to wait for its own stores, behind those of the port's copy. */
static inline struct rj_datagram *rj_lane_next_datagram(struct rj_lane *lane)
{
    return &lane->datagrams[lane->datagram_count];
}

/* In network order. */
static inline uint16_t rj_lane_next_ip_id(struct rj_lane *lane)
{
    lane->ip_id = (uint16_t)(lane->ip_id + lane->ip_id_step);
    return rte_cpu_to_be_16(lane->ip_id);
}

/* An empty mbuf for the outlet's path, or NULL. */
static inline struct rte_mbuf *rj_outlet_take(struct rj_outlet *outlet)
{
    if (rj_unlikely(outlet->spare_count == 0) && !rj_outlet_restock(outlet)) {
        return NULL;
    }
    struct rte_mbuf *packet = outlet->spares[--outlet->spare_count];
    packet->port = outlet->path->id;
    return packet;
}

/* There must be room. A full burst leaves at once, so the port works while the next is built. */
static inline void rj_outlet_add(struct rj_lane *lane, struct rj_outlet *outlet,
                                 struct rte_mbuf *packet)
{
    outlet->packets[outlet->count++] = packet;
    lane->busy_outlets |= outlet->bit;
    if (outlet->count % RJ_NET_BURST == 0) {
        rj_outlet_drain(lane, outlet);
    }
}

static inline struct rj_packet_note *rj_note_of(struct rte_mbuf *packet)
{
    return rte_mbuf_to_priv(packet);
}
