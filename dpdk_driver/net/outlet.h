/* One lane's packets on their way out by one path, in order, and its spare mbufs for that path.
 *
 * An outlet has a TX queue of the port, or else posts its packets to the lane that has one. Each
 * lane has one more, for what turns round inside the driver. An mbuf's `port` holds its path. */
#pragma once

#include "dpdk_driver/net/path.h"

#define RJ_NET_BURST 32
#define RJ_OUTLET_MOST_PACKETS 512
#define RJ_OUTLET_LOCAL RJ_PATH_COUNT
#define RJ_OUTLET_COUNT (RJ_PATH_COUNT + 1)

/* A port that takes nothing for this long stops holding up its senders: what it refuses is then
 * dropped, until it takes something again. */
#define RJ_OUTLET_STALL_NS (100 * RJ_MILLISECOND)

struct rj_lane;

struct rj_outlet {
    const struct rj_path *path; /* NULL for RJ_OUTLET_LOCAL */
    uint16_t count;
    uint16_t capacity;
    uint16_t spare_count;
    uint16_t spare_batch;
    uint16_t queue;
    uint16_t refused; /* how many were left over, while `is_behind` */
    uint16_t bit;     /* in rj_lane.busy_outlets */
    bool is_posted;   /* to `owner`, rather than transmitted on `queue` */
    bool is_behind;   /* some packets were left over last time */
    bool is_stalled;  /* see RJ_OUTLET_STALL_NS */
    enum rj_lane_id owner;
    int64_t uncounted_datagrams;
    int64_t progress_ns;
    struct rte_mbuf *spares[RJ_NET_BURST];
    struct rte_mbuf *packets[RJ_OUTLET_MOST_PACKETS];
};

/* `index` is a path that exists, or RJ_OUTLET_LOCAL. */
void rj_outlet_init(struct rj_lane *lane, int index, bool agents_share_thread);
void rj_outlet_destroy(struct rj_outlet *outlet);

/* Fetches spares. False, and counted, if the pool is empty. */
bool rj_outlet_restock(struct rj_outlet *outlet);

/* Fills `packets` with empty mbufs, or takes none. */
bool rj_outlet_take_many(struct rj_outlet *outlet, struct rte_mbuf **packets, int count);

/* Passes on as many packets as are accepted now. */
void rj_outlet_drain(struct rj_lane *lane, struct rj_outlet *outlet);

/* The outlet's part of rj_lane_flush(). */
void rj_outlet_flush(struct rj_lane *lane, struct rj_outlet *outlet);

/* Takes over a packet that cannot be refused. With no room it is dropped and counted. */
void rj_outlet_add_or_drop(struct rj_lane *lane, struct rj_outlet *outlet, struct rte_mbuf *packet);

static inline bool rj_outlet_has_room(const struct rj_outlet *outlet, int count)
{
    return outlet->count + count <= outlet->capacity;
}
