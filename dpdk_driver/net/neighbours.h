/* The driver's ARP table, and every ARP request that it sends.
 *
 * The receiver owns it: it alone adds, asks, refreshes and forgets. Any agent looks up without a
 * lock, and asks the receiver for what is missing. Only sending makes an entry, so a flood of ARP
 * can fill nothing. Each agent may cause `limit` entries, so none can push out another's.
 *
 * A port broadcasts at most its `arp_rate` of requests a second, after a burst of a quarter of
 * that. The entries of all its VLANs take turns, and half of the burst is kept for first requests.
 *
 * The index is not an rj_table, which only one thread may use. */
#pragma once

#include "dpdk_driver/net/agent.h"
#include "shm/neighbour_table.h"

/* A new neighbour that has not answered in this time has failed. */
#define RJ_ARP_TIMEOUT_NS (1270 * RJ_MILLISECOND)

/* The part that agents read in every duty cycle. */
struct rj_neighbours {
    /* Never 0. It rises when a MAC is learnt, changes or fails, and once a second, so that the
     * look-ups which follow show what is in use. */
    uint64_t generation;
    bool has_requests;
};

/* `rows` is where tools see the table: `limit` for each agent. It may be NULL. Returns NULL if
 * memory is short. */
struct rj_neighbours *rj_neighbours_create(int32_t limit, union rj_neighbour_row *rows,
                                           uint64_t seed);

/* NULL is ignored. */
void rj_neighbours_destroy(struct rj_neighbours *neighbours);

/* On any agent: a next hop's entry, which it marks as in use. RJ_NEIGHBOUR_UNUSED means that there
 * is none, or that the receiver was moving entries at that moment. */
union rj_neighbour_row rj_neighbours_look_up(const struct rj_net_agent *agent, struct rj_link link,
                                             uint32_t address);

static inline bool rj_neighbour_has_mac(union rj_neighbour_row row)
{
    return row.state >= RJ_NEIGHBOUR_SILENT;
}

/* On any agent: asks for an entry. That may be refused or lost, so ask with each datagram. */
void rj_neighbours_request(const struct rj_net_agent *agent, struct rj_link link, uint32_t address);

/* The rest are for the receiver. */

/* Call it when `has_requests` is set. */
void rj_neighbours_serve_requests(struct rj_net_agent *agent);

void rj_neighbours_learn(struct rj_net_agent *agent, const struct rj_interface *interface,
                         const struct rj_static_neighbour *heard);

/* Raises the generation, so that each route is checked against the interfaces. */
void rj_neighbours_outdate_routes(struct rj_net_agent *agent);

/* Announces each of the port's addresses, three times. */
void rj_neighbours_announce(struct rj_net_agent *agent, const struct rj_path *path);

/* Announces the port's addresses, and asks again for its neighbours: the cable may now lead
 * somewhere else. */
void rj_neighbours_link_up(struct rj_net_agent *agent, const struct rj_path *path);

/* Every millisecond. The work of one call does not grow with the table. */
void rj_neighbours_tick(struct rj_net_agent *agent, const struct rj_path *path);
