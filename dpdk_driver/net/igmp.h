/* A host's side of IGMP on each VLAN of one port: version 3 (RFC 3376), or 2 or 1 while such a
 * querier is heard on that VLAN. The receiver owns it.
 *
 * While any socket takes a group from any source, the group is reported as "exclude none".
 * Otherwise it is reported as "include" the sources of all its sockets. The older versions cannot
 * name sources, so there the switch sends all of them and only the listeners filter. */
#pragma once

#include "dpdk_driver/base/random.h"
#include "dpdk_driver/net/agent.h"

struct rj_igmp {
    const struct rj_path *path;
    struct rj_igmp_membership *memberships; /* by VLAN, group and source */
    int32_t count;
    int32_t capacity;
    int64_t due_ns;
    struct rj_random random;
    struct rj_igmp_querier { /* of the VLANs that have heard an older one */
        uint16_t vlan;
        int64_t version_1_until_ns;
        int64_t until_ns;
    } older_queriers[RJ_MAX_INTERFACES];
};

/* False if memory is short. */
bool rj_igmp_init(struct rj_igmp *igmp, const struct rj_path *path, int32_t socket_limit,
                  uint64_t seed);
void rj_igmp_destroy(struct rj_igmp *igmp);

/* Counted for each source of a group. The first join and the last leave are reported at once. */
void rj_igmp_join(struct rj_igmp *igmp, struct rj_net_agent *agent, uint16_t vlan, uint32_t group,
                  const struct rj_sources *sources);
void rj_igmp_leave(struct rj_igmp *igmp, struct rj_net_agent *agent, uint16_t vlan, uint32_t group,
                   const struct rj_sources *sources);

/* Whether some socket takes what `source` sends to the group. */
bool rj_igmp_is_member(const struct rj_igmp *igmp, uint16_t vlan, uint32_t group, uint32_t source);

void rj_igmp_input(struct rj_igmp *igmp, struct rj_net_agent *agent, uint16_t vlan,
                   const uint8_t *bytes, size_t length);

/* Reports every join again. */
void rj_igmp_link_up(struct rj_igmp *igmp, int64_t now_ns);

void rj_igmp_tick(struct rj_igmp *igmp, struct rj_net_agent *agent);
