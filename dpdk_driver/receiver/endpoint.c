#include "dpdk_driver/receiver/endpoint.h"

bool rj_rx_endpoints_init(struct rj_rx_endpoints *endpoints, const struct rj_limits *limits)
{
    endpoints->by_id = rj_table_create(limits->sockets, 0);
    endpoints->subscriptions = rj_table_create(limits->registrations, 0);
    return endpoints->by_id != NULL && endpoints->subscriptions != NULL &&
           rj_pool_init(&endpoints->pool, sizeof(struct rj_rx_endpoint), limits->sockets);
}

void rj_rx_endpoints_destroy(struct rj_rx_endpoints *endpoints)
{
    rj_table_destroy(endpoints->by_id);
    rj_table_destroy(endpoints->subscriptions);
    rj_pool_destroy(&endpoints->pool);
}

void rj_rx_endpoint_add(struct rj_rx_endpoints *endpoints, int64_t id,
                        const struct rj_endpoint_plan *plan)
{
    struct rj_rx_endpoint *endpoint = rj_pool_take(&endpoints->pool);
    RJ_ASSERT(endpoint != NULL && id > 0);
    endpoint->id = id;
    endpoint->plan = *plan;
    endpoint->stamps = plan->receive_timestamp_offset != RJ_TIMESTAMP_OFF ||
                       plan->media_timestamp_offset != RJ_TIMESTAMP_OFF;
    rj_list_init(&endpoint->transports);
    rj_list_init(&endpoint->images);
    rj_list_init(&endpoint->sessions);
    rj_table_put(endpoints->by_id, rj_id_key(id), endpoint);
}

void rj_rx_endpoint_remove(struct rj_rx_endpoints *endpoints, struct rj_rx_endpoint *endpoint)
{
    RJ_ASSERT(rj_list_is_empty(&endpoint->transports) && rj_list_is_empty(&endpoint->images) &&
              rj_list_is_empty(&endpoint->sessions));
    rj_table_remove(endpoints->by_id, rj_id_key(endpoint->id));
    rj_pool_give(&endpoints->pool, endpoint);
}

/* Endpoint ids are positive, so the negated id is free to stand for "any session". */
static struct rj_key any_session_key(int64_t endpoint_id, int32_t stream_id)
{
    return rj_stream_key(-endpoint_id, 0, stream_id);
}

intptr_t rj_rx_subscription_change(struct rj_rx_endpoints *endpoints,
                                   const struct rj_receiver_message *message, int change)
{
    struct rj_key key =
        message->is_for_any_session
            ? any_session_key(message->endpoint_id, message->stream_id)
            : rj_stream_key(message->endpoint_id, message->session_id, message->stream_id);
    intptr_t count = (intptr_t)rj_table_get(endpoints->subscriptions, key) + change;
    RJ_ASSERT(count >= 0);
    if (count > 0) {
        rj_table_put(endpoints->subscriptions, key, (void *)count);
    } else {
        rj_table_remove(endpoints->subscriptions, key);
    }
    return count;
}

bool rj_rx_is_subscribed(const struct rj_rx_endpoints *endpoints, int64_t endpoint_id,
                         int32_t session_id, int32_t stream_id)
{
    return rj_table_get(endpoints->subscriptions, any_session_key(endpoint_id, stream_id)) !=
               NULL ||
           rj_table_get(endpoints->subscriptions,
                        rj_stream_key(endpoint_id, session_id, stream_id)) != NULL;
}

struct rj_status_frame rj_rx_status_frame(const struct rj_rx_endpoint *endpoint, int32_t session_id,
                                          int32_t stream_id, int flags)
{
    int32_t length = endpoint->plan.has_group_tag ? (int32_t)sizeof(struct rj_status_frame)
                                                  : RJ_STATUS_UNTAGGED_LENGTH;
    return (struct rj_status_frame){
        .header = RJ_WIRE_HEADER(RJ_FRAME_STATUS, flags, length),
        .session_id = session_id,
        .stream_id = stream_id,
        .receiver_id = endpoint->plan.receiver_id,
        .group_tag = endpoint->plan.group_tag,
    };
}
