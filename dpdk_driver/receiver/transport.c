#include "dpdk_driver/receiver/transport.h"

#include "dpdk_driver/receiver/connection.h"
#include "dpdk_driver/receiver/session.h"

void rj_rx_endpoint_add(struct rj_receiver *receiver, const struct rj_receiver_message *message)
{
    struct rj_rx_endpoint *endpoint = rj_pool_take(&receiver->endpoint_pool);
    endpoint->id = message->endpoint_id;
    endpoint->receiver_id = message->endpoint.receiver_id;
    endpoint->group_tag = message->endpoint.group_tag;
    endpoint->has_group_tag = message->endpoint.has_group_tag;
    endpoint->is_multi_destination = message->endpoint.is_multi_destination;
    endpoint->receive_timestamp_offset = message->endpoint.receive_timestamp_offset;
    endpoint->media_timestamp_offset = message->endpoint.media_timestamp_offset;
    endpoint->stamps = endpoint->receive_timestamp_offset != RJ_TIMESTAMP_OFF ||
                       endpoint->media_timestamp_offset != RJ_TIMESTAMP_OFF;
    rj_list_init(&endpoint->transports);
    rj_list_init(&endpoint->sessions);
    rj_table_put(receiver->endpoints_by_id, rj_id_key(endpoint->id), endpoint);
}

void rj_rx_endpoint_remove(struct rj_receiver *receiver, struct rj_rx_endpoint *endpoint)
{
    RJ_LIST_EACH (session, &endpoint->sessions, struct rj_rx_session, link) {
        rj_rx_session_forget(receiver, session);
    }
    rj_table_remove(receiver->endpoints_by_id, rj_id_key(endpoint->id));
    rj_pool_give(&receiver->endpoint_pool, endpoint);
}

void rj_rx_transport_ask(struct rj_receiver *receiver, const struct rj_rx_transport *transport,
                         const struct rj_address *source, int32_t session_id, int32_t stream_id)
{
    struct rj_status_frame request =
        rj_rx_status_frame(transport->endpoint, session_id, stream_id, RJ_STATUS_FLAG_SEND_SETUP);
    struct rj_udp_route route;
    rj_udp_route_init(receiver->agent, &route, &transport->socket,
                      rj_address_is_set(&transport->control) ? &transport->control : source);
    if (rj_receiver_send(receiver, &route, &request, request.header.length)) {
        rj_receiver_count(receiver, RJ_SYSTEM_STATUS_MESSAGES_SENT, 1);
    }
}

static bool registers(const struct rj_rx_transport *transport)
{
    return !rj_list_is_empty(&transport->registering_link);
}

void rj_rx_endpoint_ask(struct rj_receiver *receiver, const struct rj_rx_endpoint *endpoint,
                        int32_t session_id, int32_t stream_id)
{
    RJ_LIST_EACH (transport, &endpoint->transports, struct rj_rx_transport, link) {
        if (registers(transport)) {
            rj_rx_transport_ask(receiver, transport, &transport->control, session_id, stream_id);
        }
    }
}

/* A request that names no stream only says "send here". */
static void send_registration(struct rj_receiver *receiver, struct rj_rx_transport *transport)
{
    rj_rx_transport_ask(receiver, transport, &transport->control, 0, 0);
    transport->register_ns = receiver->now.ns + RJ_REGISTRATION_INTERVAL_NS;
    rj_list_move_to_end(&receiver->registering, &transport->registering_link);
}

void rj_rx_transport_add(struct rj_receiver *receiver, struct rj_rx_endpoint *endpoint,
                         const struct rj_receiver_message *message)
{
    struct rj_rx_transport *transport = rj_pool_take(&receiver->transport_pool);
    transport->endpoint = endpoint;
    transport->id = message->transport.id;
    transport->socket = message->transport.socket;
    transport->control = message->transport.control;
    transport->is_named = message->transport.is_named;
    transport->heard_ns = receiver->now.ns;
    rj_list_init(&transport->registering_link);
    rj_list_append(&endpoint->transports, &transport->link);
    rj_table_put(receiver->transports_by_id, rj_id_key(transport->id), transport);
    rj_net_attach(receiver->net, &transport->socket, (uintptr_t)transport, receiver->now);
    if (message->transport.registers) {
        send_registration(receiver, transport);
    }
    /* An image must not end before a destination that was added for it has had its say. */
    RJ_LIST_EACH (session, &endpoint->sessions, struct rj_rx_session, link) {
        if (session->image != NULL) {
            rj_rx_connection_add(receiver, session->image, transport);
        }
    }
}

void rj_rx_transport_move_control(struct rj_receiver *receiver, struct rj_rx_transport *transport,
                                  const struct rj_address *control)
{
    transport->control = *control;
    send_registration(receiver, transport);
    RJ_LIST_EACH (session, &transport->endpoint->sessions, struct rj_rx_session, link) {
        struct rj_rx_connection *connection =
            session->image != NULL ? rj_rx_connection_find(session->image, transport) : NULL;
        if (connection != NULL) {
            rj_udp_route_init(receiver->agent, &connection->route, &transport->socket, control);
        }
    }
}

void rj_rx_transport_remove(struct rj_receiver *receiver, struct rj_rx_transport *transport)
{
    RJ_LIST_EACH (session, &transport->endpoint->sessions, struct rj_rx_session, link) {
        struct rj_rx_connection *connection =
            session->image != NULL ? rj_rx_connection_find(session->image, transport) : NULL;
        if (connection != NULL) {
            rj_rx_connection_remove(receiver, session->image, connection);
        }
    }
    rj_net_detach(receiver->net, &transport->socket, receiver->now);
    rj_table_remove(receiver->transports_by_id, rj_id_key(transport->id));
    rj_list_remove(&transport->link);
    rj_list_remove(&transport->registering_link);
    rj_pool_give(&receiver->transport_pool, transport);
}

static void report_silence(struct rj_receiver *receiver, struct rj_rx_transport *transport)
{
    int64_t now_ns = receiver->now.ns;
    int64_t interval = receiver->config.reresolution_interval_ns;
    if (!transport->is_named || interval == 0 ||
        now_ns - transport->heard_ns <= RJ_PEER_TIMEOUT_NS || now_ns < transport->look_up_ns) {
        return;
    }
    struct rj_conductor_message message = {.kind = RJ_CONDUCTOR_SILENT_PEER,
                                           .endpoint_id = transport->endpoint->id,
                                           .id = transport->id};
    if (rj_tell_conductor(receiver->queues, &receiver->statistics, &message)) {
        transport->look_up_ns = rj_after(now_ns, interval);
    }
}

void rj_rx_transports_register(struct rj_receiver *receiver)
{
    struct rj_rx_transport *transport =
        RJ_LIST_FIRST(&receiver->registering, struct rj_rx_transport, registering_link);
    if (transport != NULL && receiver->now.ns >= transport->register_ns) {
        send_registration(receiver, transport);
        report_silence(receiver, transport);
    }
}
