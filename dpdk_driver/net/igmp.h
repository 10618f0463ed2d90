/* A host's side of IGMP on one port: version 3 (RFC 3376), or 2 or 1 while such a querier is heard.
 * Joins are for any source. The receiver owns it. */
#pragma once

#include "dpdk_driver/base/random.h"
#include "dpdk_driver/net/agent.h"

struct rj_igmp_group {
    uint32_t address;
    int32_t sockets;      /* 0 while the leave is being reported */
    int32_t reports_left; /* of the join or the leave; with none, a report answers a query */
    int64_t due_ns;
};

struct rj_igmp {
    const struct rj_path *path;
    struct rj_igmp_group *groups;
    int32_t count;
    int32_t capacity;
    int64_t due_ns;
    int64_t version_1_until_ns;
    int64_t version_2_until_ns;
    struct rj_random random;
};

/* False if memory is short. */
bool rj_igmp_init(struct rj_igmp *igmp, const struct rj_path *path, int32_t socket_limit,
                  uint64_t seed);
void rj_igmp_destroy(struct rj_igmp *igmp);

/* Counted for each group. The first join and the last leave are reported at once. */
void rj_igmp_join(struct rj_igmp *igmp, struct rj_net_agent *agent, uint32_t group);
void rj_igmp_leave(struct rj_igmp *igmp, struct rj_net_agent *agent, uint32_t group);

bool rj_igmp_is_member(const struct rj_igmp *igmp, uint32_t group);

void rj_igmp_input(struct rj_igmp *igmp, struct rj_net_agent *agent, const uint8_t *bytes,
                   size_t length);

/* Reports every join again. */
void rj_igmp_link_up(struct rj_igmp *igmp, int64_t now_ns);

void rj_igmp_tick(struct rj_igmp *igmp, struct rj_net_agent *agent);
