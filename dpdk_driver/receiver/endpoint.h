/* Receive endpoints, and the streams that are subscribed to on each. */
#pragma once

#include "dpdk_driver/base/pool.h"
#include "dpdk_driver/base/table.h"
#include "dpdk_driver/messages/receiver_message.h"
#include "dpdk_driver/protocol/wire.h"
#include "dpdk_driver/receiver/leg.h"
#include "shm/list.h"

struct rj_rx_endpoint {
    int64_t id;
    struct rj_endpoint_plan plan;
    bool stamps;
    int64_t flowing_reviews; /* of its images, that found a leg to have been heard */
    /* The file of each kind keeps its list. */
    struct rj_list transports;
    struct rj_list images;
    struct rj_list sessions;
};

struct rj_rx_endpoints {
    struct rj_table *by_id;
    struct rj_table *subscriptions; /* each value is a count */
    struct rj_pool pool;
};

/* False if memory is short. Destroy them in any case. */
bool rj_rx_endpoints_init(struct rj_rx_endpoints *endpoints, const struct rj_limits *limits);
void rj_rx_endpoints_destroy(struct rj_rx_endpoints *endpoints);

/* Cannot fail: the conductor keeps within the limit. */
void rj_rx_endpoint_add(struct rj_rx_endpoints *endpoints, int64_t id,
                        const struct rj_endpoint_plan *plan);

/* It has no transport, image or session left. */
void rj_rx_endpoint_remove(struct rj_rx_endpoints *endpoints, struct rj_rx_endpoint *endpoint);

/* NULL if there is none. */
static inline struct rj_rx_endpoint *rj_rx_endpoint_find(const struct rj_rx_endpoints *endpoints,
                                                         int64_t id)
{
    return rj_table_get(endpoints->by_id, rj_id_key(id));
}

/* Adds `change`, 1 or -1, to the subscriptions that want what the message names. Returns how many
 * there are then. */
intptr_t rj_rx_subscription_change(struct rj_rx_endpoints *endpoints,
                                   const struct rj_receiver_message *message, int change);

bool rj_rx_is_subscribed(const struct rj_rx_endpoints *endpoints, int64_t endpoint_id,
                         int32_t session_id, int32_t stream_id);

/* A status message from this endpoint, with no position or window yet. */
struct rj_status_frame rj_rx_status_frame(const struct rj_rx_endpoint *endpoint, int32_t session_id,
                                          int32_t stream_id, int flags);
