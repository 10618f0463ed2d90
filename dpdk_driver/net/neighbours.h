/* One agent's ARP cache.
 *
 * Each agent asks for the next hops that it sends to, and keeps them fresh; the receiver
 * passes on what it hears. Only sending makes an entry, so a flood of ARP can fill nothing. */
#pragma once

#include "dpdk_driver/base/pool.h"
#include "dpdk_driver/base/table.h"
#include "dpdk_driver/net/path.h"
#include "shm/list.h"
#include "shm/neighbour_table.h"

#define RJ_NEIGHBOURS_MOST_HELD 256
#define RJ_NEIGHBOURS_INTEREST_BITS 10

struct rj_net_agent;

struct rj_neighbour {
    struct rj_list link;
    const struct rj_path *path;
    uint32_t address;
    uint8_t mac[RJ_MAC_LENGTH];
    bool is_known;
    uint8_t unanswered; /* requests in a row */
    int32_t held_count;
    int64_t used_ns;
    int64_t due_ns;
};

struct rj_held_packet {
    struct rj_neighbour *neighbour;
    struct rte_mbuf *packet;
};

struct rj_neighbours {
    struct rj_table *table;
    struct rj_pool pool;
    union rj_neighbour_row *rows; /* for tools: one for each object of the pool, or NULL */
    /* The least lately used is first in each. */
    struct rj_list known;
    struct rj_list unknown;
    int64_t due_ns;
    int64_t census_ns;
    int32_t held_count;
    struct rj_held_packet held[RJ_NEIGHBOURS_MOST_HELD];
    /* The entries for each index of a key. The receiver reads it, and passes on only what
     * may be wanted. */
    _Alignas(RJ_CACHE_LINE) uint32_t interest[1 << RJ_NEIGHBOURS_INTEREST_BITS];
};

void rj_neighbours_init(struct rj_neighbours *neighbours, int32_t limit, uint64_t seed);

/* Also safe on one that is all zeros. */
void rj_neighbours_destroy(struct rj_neighbours *neighbours);

/* Finds a next hop, or adds it and asks for it. NULL if every entry is known and in use. */
struct rj_neighbour *rj_neighbours_need(struct rj_net_agent *agent, const struct rj_path *path,
                                        uint32_t address);

/* Packets for a neighbour that is not known yet wait for its answer, within bounds. */
bool rj_neighbours_can_hold(const struct rj_neighbours *neighbours,
                            const struct rj_neighbour *neighbour, int count);
void rj_neighbours_hold(struct rj_neighbours *neighbours, struct rj_neighbour *neighbour,
                        struct rte_mbuf *packet);

/* The one function here that another agent may call. It errs towards true. */
bool rj_neighbours_may_want(const struct rj_neighbours *neighbours, const struct rj_path *path,
                            uint32_t address);

void rj_neighbours_learn(struct rj_net_agent *agent, const struct rj_path *path,
                         const struct rj_static_neighbour *heard);

/* Asks again for all of a port's neighbours: the cable may now lead somewhere else. */
void rj_neighbours_link_up(struct rj_net_agent *agent, const struct rj_path *path);

void rj_neighbours_tick(struct rj_net_agent *agent);
