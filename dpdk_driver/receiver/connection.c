#include "dpdk_driver/receiver/connection.h"

static void set_address(struct rj_receiver *receiver, struct rj_rx_connection *connection,
                        const struct rj_address *address)
{
    rj_udp_route_init(receiver->agent, &connection->route, &connection->transport->socket, address);
    connection->has_address = true;
}

struct rj_rx_connection *rj_rx_connection_add(struct rj_receiver *receiver,
                                              struct rj_rx_image *image,
                                              struct rj_rx_transport *transport)
{
    struct rj_rx_connection *connection = rj_pool_take(&receiver->connection_pool);
    if (connection == NULL) {
        rj_receiver_count_refusal(receiver);
        return NULL;
    }
    connection->transport = transport;
    connection->active_ns = receiver->now.ns;
    if (rj_address_is_set(&transport->control)) {
        set_address(receiver, connection, &transport->control);
    }
    rj_list_append(&image->connections, &connection->link);
    return connection;
}

void rj_rx_connection_remove(struct rj_receiver *receiver, struct rj_rx_image *image,
                             struct rj_rx_connection *connection)
{
    rj_list_remove(&connection->link);
    rj_pool_give(&receiver->connection_pool, connection);
    rj_rx_connections_show(receiver, image);
    /* It may have been all that the end of the stream was waiting for. */
    image->timer_ns = 0;
}

struct rj_rx_connection *rj_rx_connection_wake(struct rj_receiver *receiver,
                                               struct rj_rx_image *image,
                                               struct rj_rx_transport *transport,
                                               const struct rj_address *source)
{
    struct rj_rx_connection *connection = rj_rx_connection_find(image, transport);
    if (connection == NULL) {
        connection = rj_rx_connection_add(receiver, image, transport);
    }
    if (connection == NULL) {
        return NULL;
    }
    if (!rj_address_is_set(&transport->control)) {
        set_address(receiver, connection, source);
    }
    connection->has_had_frame = true;
    connection->active_ns = receiver->now.ns;
    rj_rx_connections_show(receiver, image);
    /* Its sender may be waiting to hear of a receiver. */
    image->wants_status = true;
    rj_poll_set_heat(&receiver->poll_set, &image->poll_set, receiver->now.ns);
    return connection;
}

int rj_rx_connections_send(struct rj_receiver *receiver, struct rj_rx_image *image,
                           const void *frame, int32_t length)
{
    /* A lone sender is never given up on while the image lives, nor is one that must hear of a
     * rejection. */
    bool is_to_all = !image->endpoint->is_multi_destination || image->is_deaf;
    int sent = 0;
    RJ_LIST_EACH (connection, &image->connections, struct rj_rx_connection, link) {
        if (connection->has_address &&
            (is_to_all || receiver->now.ns - connection->active_ns <= RJ_PEER_TIMEOUT_NS)) {
            sent += rj_receiver_send(receiver, &connection->route, frame, length);
        }
    }
    return sent;
}

static bool is_alive(const struct rj_receiver *receiver, const struct rj_rx_connection *connection)
{
    return receiver->now.ns - connection->active_ns <= receiver->config.image_liveness_ns;
}

void rj_rx_connections_show(const struct rj_receiver *receiver, const struct rj_rx_image *image)
{
    int32_t count = 0;
    RJ_LIST_EACH (connection, &image->connections, struct rj_rx_connection, link) {
        count += connection->has_had_frame && is_alive(receiver, connection);
    }
    int32_t *shown = &image->plan.log.metadata->active_transport_count;
    if (rj_load_relaxed(shown) != count) {
        rj_store_release(shown, count);
    }
}

bool rj_rx_connections_have_ended(const struct rj_receiver *receiver,
                                  const struct rj_rx_image *image)
{
    bool has_any_ended = false;
    RJ_LIST_EACH (connection, &image->connections, struct rj_rx_connection, link) {
        if (!connection->has_ended && is_alive(receiver, connection)) {
            return false;
        }
        has_any_ended |= connection->has_ended;
    }
    return has_any_ended;
}
