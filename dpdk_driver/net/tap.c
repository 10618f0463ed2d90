#include "dpdk_driver/net/tap.h"

#include "dpdk_driver/net/agent.h"
#include "dpdk_driver/net/packet.h"

void rj_net_set_tap(struct rj_net *net, struct rj_tap *tap)
{
    for (int id = 0; id < RJ_NET_AGENT_COUNT; id++) {
        rj_store_release(&net->agents[id].tap, tap);
    }
}

static void show(const struct rj_net_agent *agent, int32_t path, bool is_sent,
                 struct rte_mbuf *const *packets, int count)
{
    struct rj_tap *tap = rj_load_acquire(&agent->tap); /* pairs with rj_net_set_tap() */
    if (tap != NULL && count > 0) {
        tap->show(tap, &(struct rj_tap_burst){agent->id, path, is_sent, count, packets});
    }
}

void rj_net_tap_received(const struct rj_net_agent *agent, const struct rj_path *path,
                         struct rte_mbuf *const *packets, int count)
{
    show(agent, path->id, false, packets, count);
}

/* A port owns what it takes, so packets are shown when they are first offered. */
void rj_net_tap_tx_queue(const struct rj_net_agent *agent, const struct rj_tx_queue *tx_queue)
{
    int first = tx_queue->is_behind ? tx_queue->refused : 0;
    if (tx_queue->path == NULL) {
        for (int index = first; index < tx_queue->count; index++) {
            struct rte_mbuf *const *packet = &tx_queue->packets[index];
            /* One for a group is a copy, whose original leaves by the port. */
            if (!rj_ipv4_is_multicast(rj_packet_headers(*packet)->ip.dst_addr)) {
                show(agent, (*packet)->port, true, packet, 1);
            }
        }
    } else if (!tx_queue->is_posted) { /* else the queue's owner will show them */
        show(agent, tx_queue->path->id, true, &tx_queue->packets[first], tx_queue->count - first);
    }
}
