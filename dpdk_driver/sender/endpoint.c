#include "dpdk_driver/sender/endpoint.h"

bool rj_tx_endpoints_init(struct rj_tx_endpoints *endpoints,
                          struct rj_tx_destinations *destinations, const struct rj_limits *limits)
{
    endpoints->destinations = destinations;
    endpoints->by_id = rj_table_create(limits->sockets, 0);
    return endpoints->by_id != NULL &&
           rj_pool_init(&endpoints->pool, sizeof(struct rj_tx_endpoint), limits->sockets);
}

void rj_tx_endpoints_destroy(struct rj_tx_endpoints *endpoints)
{
    rj_table_destroy(endpoints->by_id);
    rj_pool_destroy(&endpoints->pool);
}

void rj_tx_endpoint_add(struct rj_tx_endpoints *endpoints, const struct rj_sender_message *message)
{
    struct rj_tx_endpoint *endpoint = rj_pool_take(&endpoints->pool);
    RJ_ASSERT(endpoint != NULL);
    endpoint->id = message->endpoint_id;
    endpoint->cast = message->endpoint.cast;
    endpoint->timestamp_offset = message->endpoint.timestamp_offset;
    endpoint->ttl = message->endpoint.ttl;
    rj_tx_group_init(&endpoint->group, endpoint->id, message->endpoint.destination_count);
    rj_list_init(&endpoint->publications);
    rj_table_put(endpoints->by_id, rj_id_key(endpoint->id), endpoint);
}

void rj_tx_endpoint_remove(struct rj_tx_endpoints *endpoints, struct rj_tx_endpoint *endpoint)
{
    RJ_ASSERT(rj_list_is_empty(&endpoint->publications));
    RJ_LIST_EACH (destination, &endpoint->group.destinations, struct rj_tx_destination, link) {
        rj_tx_destination_remove(endpoints->destinations, destination);
    }
    rj_table_remove(endpoints->by_id, rj_id_key(endpoint->id));
    rj_pool_give(&endpoints->pool, endpoint);
}
