#include "dpdk_driver/receiver/transport.h"

#include "dpdk_driver/messages/queues.h"

/* Enough for every socket in each interval, on a driver that sleeps between its duty cycles. */
#define MOST_REGISTRATIONS_AT_ONCE 16
#define MOST_REVIEWS_AT_ONCE 64

bool rj_rx_transports_init(struct rj_rx_transports *transports, const struct rj_rx_context *context,
                           const struct rj_limits *limits)
{
    transports->context = context;
    rj_list_init(&transports->registering);
    rj_list_init(&transports->idle);
    transports->by_id = rj_table_create(limits->sockets, 0);
    return transports->by_id != NULL && rj_rx_leg_store_init(&transports->legs, context) &&
           rj_pool_init(&transports->pool, sizeof(struct rj_rx_transport), limits->sockets);
}

void rj_rx_transports_destroy(struct rj_rx_transports *transports)
{
    rj_table_destroy(transports->by_id);
    rj_rx_leg_store_destroy(&transports->legs);
    rj_pool_destroy(&transports->pool);
}

void rj_rx_transport_ask(const struct rj_rx_context *context,
                         const struct rj_rx_transport *transport, const struct rj_address *source,
                         int32_t session_id, int32_t stream_id)
{
    struct rj_status_frame request =
        rj_rx_status_frame(transport->endpoint, session_id, stream_id, RJ_STATUS_FLAG_SEND_SETUP);
    struct rj_udp_route route;
    rj_udp_route_init(context->agent, &route, &transport->socket,
                      rj_address_is_set(&transport->control) ? &transport->control : source);
    if (rj_rx_send(context, &route, &request, request.header.length)) {
        rj_rx_count(context, RJ_SYSTEM_STATUS_MESSAGES_SENT, 1);
    }
}

static bool registers(const struct rj_rx_transport *transport)
{
    return !rj_list_is_empty(&transport->registering_link);
}

void rj_rx_transports_ask(const struct rj_rx_context *context,
                          const struct rj_rx_endpoint *endpoint, int32_t session_id,
                          int32_t stream_id)
{
    RJ_LIST_EACH (transport, &endpoint->transports, struct rj_rx_transport, link) {
        if (registers(transport)) {
            rj_rx_transport_ask(context, transport, &transport->control, session_id, stream_id);
        }
    }
}

/* A request that names no stream only says "send here". */
static void send_registration(struct rj_rx_transports *transports,
                              struct rj_rx_transport *transport)
{
    const struct rj_rx_context *context = transports->context;
    rj_rx_transport_ask(context, transport, &transport->control, 0, 0);
    transport->register_ns = context->now.ns + RJ_REGISTRATION_INTERVAL_NS;
    rj_list_move_to_end(&transports->registering, &transport->registering_link);
}

static void await_review(struct rj_rx_transports *transports, struct rj_rx_transport *transport)
{
    transport->review_ns = transports->context->now.ns + RJ_LEG_REVIEW_INTERVAL_NS;
    transport->flowing_reviews = transport->endpoint->flowing_reviews;
    rj_list_move_to_end(&transports->idle, &transport->idle_link);
}

static void end_idling(struct rj_rx_transports *transports, struct rj_rx_transport *transport)
{
    rj_rx_leg_remove(&transports->legs, transport->idle_leg);
    transport->idle_leg = NULL;
    rj_list_remove(&transport->idle_link);
}

void rj_rx_transport_count_delivering(struct rj_rx_transports *transports,
                                      struct rj_rx_transport *transport, int change)
{
    transport->delivering_count += change;
    if (transport->delivering_count > 0) {
        end_idling(transports, transport);
    } else if (transport->endpoint->plan.is_multi_destination) {
        await_review(transports, transport);
    }
}

void rj_rx_transports_review(struct rj_rx_transports *transports)
{
    for (int done = 0; done < MOST_REVIEWS_AT_ONCE; done++) {
        struct rj_rx_transport *transport =
            RJ_LIST_FIRST(&transports->idle, struct rj_rx_transport, idle_link);
        if (transport == NULL || transports->context->now.ns < transport->review_ns) {
            return;
        }
        if (transport->idle_leg == NULL) {
            transport->idle_leg =
                rj_rx_leg_add(&transports->legs, NULL, rj_rx_transport_leg(transport, 0));
        }
        if (transport->idle_leg != NULL) {
            rj_rx_leg_review_idle(&transports->legs, transport->idle_leg,
                                  transport->endpoint->flowing_reviews !=
                                      transport->flowing_reviews);
        }
        await_review(transports, transport);
    }
}

struct rj_rx_transport *rj_rx_transport_add(struct rj_rx_transports *transports,
                                            struct rj_rx_endpoint *endpoint,
                                            const struct rj_receiver_message *message)
{
    const struct rj_rx_context *context = transports->context;
    struct rj_rx_transport *transport = rj_pool_take(&transports->pool);
    RJ_ASSERT(transport != NULL);
    transport->endpoint = endpoint;
    transport->id = message->transport.id;
    transport->socket = message->transport.socket;
    transport->control = message->transport.control;
    transport->is_named = message->transport.is_named;
    transport->heard_ns = context->now.ns;
    rj_list_init(&transport->registering_link);
    rj_list_init(&transport->idle_link);
    rj_rx_transport_count_delivering(transports, transport, 0);
    rj_list_append(&endpoint->transports, &transport->link);
    rj_table_put(transports->by_id, rj_id_key(transport->id), transport);
    rj_net_attach(context->net, &transport->socket, (uintptr_t)transport, context->now);
    if (message->transport.registers) {
        send_registration(transports, transport);
    }
    return transport;
}

void rj_rx_transport_move_control(struct rj_rx_transports *transports,
                                  struct rj_rx_transport *transport,
                                  const struct rj_address *control)
{
    transport->control = *control;
    send_registration(transports, transport);
}

void rj_rx_transport_remove(struct rj_rx_transports *transports, struct rj_rx_transport *transport)
{
    const struct rj_rx_context *context = transports->context;
    rj_net_detach(context->net, &transport->socket, context->now);
    rj_table_remove(transports->by_id, rj_id_key(transport->id));
    rj_list_remove(&transport->link);
    rj_list_remove(&transport->registering_link);
    end_idling(transports, transport);
    rj_pool_give(&transports->pool, transport);
}

static void report_silence(const struct rj_rx_context *context, struct rj_rx_transport *transport)
{
    int64_t now_ns = context->now.ns;
    int64_t interval = context->config.reresolution_interval_ns;
    if (!transport->is_named || interval == 0 ||
        now_ns - transport->heard_ns <= RJ_PEER_TIMEOUT_NS || now_ns < transport->look_up_ns) {
        return;
    }
    struct rj_conductor_message message = {.kind = RJ_CONDUCTOR_SILENT_PEER,
                                           .endpoint_id = transport->endpoint->id,
                                           .id = transport->id};
    if (rj_tell_conductor(context->queues, &context->statistics, &message)) {
        transport->look_up_ns = rj_after(now_ns, interval);
    }
}

void rj_rx_transports_register(struct rj_rx_transports *transports)
{
    for (int done = 0; done < MOST_REGISTRATIONS_AT_ONCE; done++) {
        struct rj_rx_transport *transport =
            RJ_LIST_FIRST(&transports->registering, struct rj_rx_transport, registering_link);
        if (transport == NULL || transports->context->now.ns < transport->register_ns) {
            return;
        }
        send_registration(transports, transport);
        report_silence(transports->context, transport);
    }
}
