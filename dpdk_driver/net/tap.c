#include "dpdk_driver/net/tap.h"

#include "dpdk_driver/net/frame.h"
#include "dpdk_driver/net/lane.h"

void rj_net_set_tap(struct rj_net *net, struct rj_tap *tap)
{
    for (int id = 0; id < RJ_LANE_COUNT; id++) {
        rj_store_release(&net->lanes[id].tap, tap);
    }
}

static void show(const struct rj_lane *lane, int32_t path, bool is_sent,
                 struct rte_mbuf *const *packets, int count)
{
    struct rj_tap *tap = rj_load_acquire(&lane->tap); /* pairs with rj_net_set_tap() */
    if (tap != NULL && count > 0) {
        tap->show(tap, &(struct rj_tap_burst){lane->id, path, is_sent, count, packets});
    }
}

void rj_lane_tap_received(const struct rj_lane *lane, const struct rj_path *path,
                          struct rte_mbuf *const *packets, int count)
{
    show(lane, path->id, false, packets, count);
}

/* A port owns what it takes, so packets are shown when they are first offered. */
void rj_lane_tap_outlet(const struct rj_lane *lane, const struct rj_outlet *outlet)
{
    int first = outlet->is_behind ? outlet->refused : 0;
    if (outlet->path == NULL) {
        for (int index = first; index < outlet->count; index++) {
            struct rte_mbuf *const *packet = &outlet->packets[index];
            /* One for a group is a copy, whose original leaves by the port. */
            if (!rj_ipv4_is_multicast(rj_frame_headers(*packet)->ip.dst_addr)) {
                show(lane, (*packet)->port, true, packet, 1);
            }
        }
    } else if (!outlet->is_posted) { /* else the queue's owner will show them */
        show(lane, outlet->path->id, true, &outlet->packets[first], outlet->count - first);
    }
}
