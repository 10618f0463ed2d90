#include "dpdk_driver/receiver/connection.h"

#define FURTHER_PER_IMAGE 4
#define PRESUMED_SOURCE UINT64_MAX /* of no family */

bool rj_rx_connection_store_init(struct rj_rx_connection_store *store,
                                 struct rj_rx_transports *transports,
                                 const struct rj_limits *limits)
{
    store->context = transports->context;
    store->transports = transports;
    store->most_further = FURTHER_PER_IMAGE * limits->images + limits->sockets;
    return rj_pool_init(&store->pool, sizeof(struct rj_rx_connection),
                        store->most_further + limits->images);
}

void rj_rx_connection_store_destroy(struct rj_rx_connection_store *store)
{
    rj_pool_destroy(&store->pool);
}

void rj_rx_connections_init(struct rj_rx_connections *connections,
                            struct rj_rx_connection_store *store, const struct rj_log *log,
                            int64_t image_id)
{
    rj_list_init(&connections->list);
    connections->store = store;
    connections->shown_count = &log->metadata->active_transport_count;
    connections->image_id = image_id;
    rj_list_init(&connections->legs.list);
}

static void set_address(const struct rj_rx_context *context, struct rj_rx_connection *connection,
                        const struct rj_address *address)
{
    rj_udp_route_init(context->agent, &connection->route, &connection->transport->socket, address);
    connection->has_address = true;
}

static struct rj_rx_connection *add(struct rj_rx_connections *connections,
                                    struct rj_rx_transport *transport)
{
    const struct rj_rx_context *context = connections->store->context;
    struct rj_rx_connection *connection = rj_pool_take(&connections->store->pool);
    RJ_ASSERT(connection != NULL);
    connection->transport = transport;
    connection->active_ns = context->now.ns;
    if (rj_address_is_set(&transport->control)) {
        set_address(context, connection, &transport->control);
    }
    rj_list_append(&connections->list, &connection->link);
    return connection;
}

static void release(struct rj_rx_connections *connections, struct rj_rx_connection *connection)
{
    struct rj_rx_transports *transports = connections->store->transports;
    if (connection->source != 0) {
        rj_rx_leg_remove(&transports->legs, connection->leg);
        rj_rx_transport_count_delivering(transports, connection->transport, -1);
    }
    rj_list_remove(&connection->link);
    rj_pool_give(&connections->store->pool, connection);
}

void rj_rx_connections_clear(struct rj_rx_connections *connections)
{
    RJ_LIST_EACH (connection, &connections->list, struct rj_rx_connection, link) {
        release(connections, connection);
    }
    rj_rx_connections_review(connections);
}

void rj_rx_connections_expect(struct rj_rx_connections *connections,
                              struct rj_rx_transport *transport)
{
    /* These number images times transports, so they leave room for the ones that deliver. */
    if (connections->store->pool.in_use < connections->store->most_further / 2) {
        add(connections, transport);
    }
}

void rj_rx_connections_resume(struct rj_rx_connections *connections,
                              const struct rj_rx_endpoint *endpoint)
{
    RJ_LIST_EACH (transport, &endpoint->transports, struct rj_rx_transport, link) {
        struct rj_rx_connection *connection = rj_rx_connection_find(connections, transport);
        if (connection != NULL) {
            connection->source = PRESUMED_SOURCE;
        } else {
            rj_rx_connections_expect(connections, transport);
        }
    }
}

void rj_rx_connections_follow(struct rj_rx_connections *connections,
                              const struct rj_rx_transport *transport)
{
    struct rj_rx_connection *connection = rj_rx_connection_find(connections, transport);
    if (connection != NULL) {
        set_address(connections->store->context, connection, &transport->control);
    }
}

void rj_rx_connections_drop(struct rj_rx_connections *connections,
                            const struct rj_rx_transport *transport)
{
    struct rj_rx_connection *connection = rj_rx_connection_find(connections, transport);
    if (connection != NULL) {
        release(connections, connection);
        rj_rx_connections_review(connections);
    }
}

static void set_source(struct rj_rx_connections *connections, struct rj_rx_connection *connection,
                       const struct rj_address *source)
{
    struct rj_rx_transports *transports = connections->store->transports;
    struct rj_rx_transport *transport = connection->transport;
    if (connection->source == 0) {
        rj_rx_transport_count_delivering(transports, transport, 1);
        if (transport->endpoint->plan.is_multi_destination) {
            connection->leg = rj_rx_leg_add(&transports->legs, &connections->legs,
                                            rj_rx_transport_leg(transport, connections->image_id));
        }
    }
    connection->source = rj_rx_source_of(source);
    if (connection->leg != NULL) {
        connection->leg->measure.leg.source = rj_address_share(*source);
    }
}

struct rj_rx_connection *rj_rx_connection_wake(struct rj_rx_connections *connections,
                                               struct rj_rx_transport *transport,
                                               const struct rj_address *source, bool *is_new)
{
    const struct rj_rx_connection_store *store = connections->store;
    const struct rj_rx_context *context = store->context;
    struct rj_rx_connection *connection = rj_rx_connection_find(connections, transport);
    *is_new = false;
    if (connection == NULL) {
        if (!rj_list_is_empty(&connections->list) && store->pool.in_use >= store->most_further) {
            rj_rx_count_refusal(context);
            return NULL;
        }
        connection = add(connections, transport);
    }
    *is_new = connection->source == 0 || connection->source == PRESUMED_SOURCE ||
              context->now.ns - connection->active_ns >
                  rj_min(RJ_PEER_TIMEOUT_NS, context->config.image_liveness_ns / 2);
    if (!rj_address_is_set(&transport->control)) {
        if (!*is_new) {
            return connection;
        }
        set_address(context, connection, source);
    }
    set_source(connections, connection, source);
    connection->active_ns = context->now.ns;
    if (*is_new) {
        rj_rx_connections_review(connections);
    }
    return connection;
}

int rj_rx_connections_send(struct rj_rx_connections *connections, bool is_to_all, const void *frame,
                           int32_t length)
{
    const struct rj_rx_context *context = connections->store->context;
    int sent = 0;
    RJ_LIST_EACH (connection, &connections->list, struct rj_rx_connection, link) {
        if (connection->has_address &&
            (is_to_all || context->now.ns - connection->active_ns <= RJ_PEER_TIMEOUT_NS)) {
            sent += rj_rx_send(context, &connection->route, frame, length);
        }
    }
    return sent;
}

static bool is_alive(const struct rj_rx_connections *connections,
                     const struct rj_rx_connection *connection)
{
    const struct rj_rx_context *context = connections->store->context;
    return context->now.ns - connection->active_ns <= context->config.image_liveness_ns;
}

void rj_rx_connections_review(struct rj_rx_connections *connections)
{
    int32_t count = 0;
    RJ_LIST_EACH (connection, &connections->list, struct rj_rx_connection, link) {
        if (is_alive(connections, connection)) {
            count += connection->source != 0;
        } else if (connection->source == 0) {
            release(connections, connection);
        }
    }
    if (rj_load_relaxed(connections->shown_count) != count) {
        rj_store_release(connections->shown_count, count);
    }
}

bool rj_rx_connections_have_ended(const struct rj_rx_connections *connections)
{
    bool has_any_ended = false;
    RJ_LIST_EACH (connection, &connections->list, struct rj_rx_connection, link) {
        if (!connection->has_ended && is_alive(connections, connection)) {
            return false;
        }
        has_any_ended |= connection->has_ended;
    }
    return has_any_ended;
}
