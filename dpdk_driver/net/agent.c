#include "dpdk_driver/net/agent.h"

#define SHORTEST_SILENCE_NS RJ_SECOND
#define LONGEST_SILENCE_NS (60 * RJ_SECOND)

void rj_net_show_tap(const struct rj_net_agent *agent, int32_t path, bool is_sent,
                     struct rte_mbuf *const *packets, int count)
{
    struct rj_tap *tap = rj_load_acquire(&agent->tap); /* pairs with rj_net_set_tap() */
    if (tap != NULL && count > 0) {
        tap->show(tap, &(struct rj_tap_burst){agent->id, path, is_sent, count, packets});
    }
}

void rj_net_follow_trunks(struct rj_net_agent *agent)
{
    const struct rj_trunks_edition *latest = rj_load_acquire(&agent->trunks->latest);
    if (rj_likely(latest == agent->edition)) {
        return;
    }
    if (agent->id == RJ_NET_RECEIVER) {
        agent->has_new_edition = true;
        agent->grown_ports |= rj_trunks_grown_ports(latest, agent->edition);
    }
    rj_store_release(&agent->edition, latest); /* pairs with rj_net_has_settled() */
}

bool rj_net_may_warn(struct rj_net_agent *agent, enum rj_net_warning kind)
{
    int64_t overdue_ns = agent->now_ns - agent->silences[kind].until_ns;
    if (overdue_ns < 0) {
        return false;
    }
    int64_t doubled_ns = overdue_ns < LONGEST_SILENCE_NS ? 2 * agent->silences[kind].length_ns : 0;
    int64_t length_ns = rj_min(rj_max(doubled_ns, SHORTEST_SILENCE_NS), LONGEST_SILENCE_NS);
    agent->silences[kind].length_ns = length_ns;
    agent->silences[kind].until_ns = agent->now_ns + length_ns;
    return true;
}
