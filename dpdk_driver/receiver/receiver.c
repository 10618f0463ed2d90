#include "dpdk_driver/receiver/receiver.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/messages/queues.h"
#include "dpdk_driver/messages/sender_message.h"
#include "dpdk_driver/protocol/intake.h"
#include "dpdk_driver/receiver/insert.h"
#include "dpdk_driver/receiver/session.h"

struct rj_receiver {
    struct rj_rx_context context;
    struct rj_rx_images images;
    struct rj_rx_transports transports;
    struct rj_rx_endpoints endpoints;
    struct rj_rx_sessions sessions;
};

struct rj_receiver *rj_receiver_create(const struct rj_receiver_parts *parts)
{
    const struct rj_limits *limits = &parts->limits;
    struct rj_receiver *receiver = rj_allocate_lines(sizeof(*receiver));
    if (receiver == NULL) {
        return NULL;
    }
    receiver->context = (struct rj_rx_context){
        .agent = rj_net_agent_of(parts->net, RJ_NET_RECEIVER),
        .queues = parts->queues,
        .statistics = parts->statistics,
        .measures = parts->measures,
        .loss = rj_loss_filter_create(&parts->loss),
        .net = parts->net,
        .config = parts->config,
        .random = {parts->seed},
    };
    if ((receiver->context.loss == NULL && rj_loss_is_on(&parts->loss)) ||
        !rj_rx_endpoints_init(&receiver->endpoints, limits) ||
        !rj_rx_transports_init(&receiver->transports, &receiver->context, limits) ||
        !rj_rx_images_init(&receiver->images, &receiver->context, &receiver->transports, limits) ||
        !rj_rx_sessions_init(&receiver->sessions, &receiver->endpoints, &receiver->images,
                             limits)) {
        rj_receiver_destroy(receiver);
        return NULL;
    }
    return receiver;
}

void rj_receiver_destroy(struct rj_receiver *receiver)
{
    if (receiver != NULL) {
        rj_rx_sessions_destroy(&receiver->sessions);
        rj_rx_images_destroy(&receiver->images);
        rj_rx_transports_destroy(&receiver->transports);
        rj_rx_endpoints_destroy(&receiver->endpoints);
        free(receiver->context.loss);
        free(receiver);
    }
}

int32_t rj_receiver_resource_count(const struct rj_receiver *receiver)
{
    return receiver->endpoints.pool.in_use + rj_table_count(receiver->endpoints.subscriptions) +
           receiver->transports.pool.in_use + receiver->transports.legs.pool.in_use +
           receiver->sessions.pool.in_use + receiver->images.pool.in_use +
           receiver->images.connections.pool.in_use;
}

static void carry_out_for_session(struct rj_receiver *receiver, struct rj_rx_endpoint *endpoint,
                                  const struct rj_receiver_message *message)
{
    struct rj_rx_session *session = rj_rx_session_find(&receiver->sessions, message->endpoint_id,
                                                       message->session_id, message->stream_id);
    if (message->kind == RJ_RECEIVE_REFUSE_SESSION) {
        /* The endpoint may have gone, and its sessions with it. */
        if (session != NULL) {
            rj_rx_session_forget(&receiver->sessions, session);
        }
        return;
    }
    if (message->kind == RJ_RECEIVE_BLOCK_SESSION) {
        if (session == NULL) {
            rj_rx_session_restore(&receiver->sessions, endpoint, message, true);
        }
        return;
    }
    if (message->kind == RJ_RECEIVE_ADD_IMAGE && message->image.is_resumed) {
        session = rj_rx_session_restore(&receiver->sessions, endpoint, message, false);
    }
    RJ_ASSERT(session != NULL &&
              (session->image == NULL) == (message->kind == RJ_RECEIVE_ADD_IMAGE));
    if (message->kind == RJ_RECEIVE_ADD_IMAGE) {
        session->image = rj_rx_image_add(
            &receiver->images, endpoint,
            rj_rx_transport_find(&receiver->transports, message->image.transport_id),
            &message->image);
        if (message->image.is_resumed) {
            rj_rx_insert_resume(&receiver->images, session->image);
        }
    } else if (message->kind == RJ_RECEIVE_REJECT_IMAGE) {
        rj_rx_image_reject(&receiver->context, session->image, message->reason);
    } else if (message->kind == RJ_RECEIVE_SET_RESPONSE) {
        rj_rx_image_set_response(session->image, message->response.is_wanted,
                                 message->response.session_id);
    } else {
        rj_rx_session_close(&receiver->sessions, session, message->blocks_session);
    }
}

static void carry_out_for_transport(struct rj_receiver *receiver,
                                    const struct rj_receiver_message *message)
{
    struct rj_rx_transport *transport =
        rj_rx_transport_find(&receiver->transports, message->transport.id);
    RJ_ASSERT(transport != NULL);
    if (message->kind == RJ_RECEIVE_MOVE_CONTROL) {
        rj_rx_transport_move_control(&receiver->transports, transport, &message->transport.control);
        rj_rx_images_follow(transport);
    } else {
        rj_rx_images_drop(transport);
        rj_rx_transport_remove(&receiver->transports, transport);
    }
}

static void carry_out(struct rj_receiver *receiver, const struct rj_receiver_message *message)
{
    const struct rj_rx_context *context = &receiver->context;
    struct rj_rx_endpoint *endpoint =
        rj_rx_endpoint_find(&receiver->endpoints, message->endpoint_id);
    const struct rj_socket *socket = &message->transport.socket;
    switch (message->kind) {
    case RJ_RECEIVE_ATTACH_SOCKET:
        rj_net_attach(context->net, socket, rj_send_tag(message->endpoint_id, socket->path),
                      context->now);
        break;
    case RJ_RECEIVE_DETACH_SOCKET:
        rj_net_detach(context->net, socket, context->now);
        break;
    case RJ_RECEIVE_ADD_ENDPOINT:
        rj_rx_endpoint_add(&receiver->endpoints, message->endpoint_id, &message->endpoint);
        break;
    case RJ_RECEIVE_REMOVE_ENDPOINT:
        rj_rx_sessions_clear(&receiver->sessions, endpoint);
        rj_rx_endpoint_remove(&receiver->endpoints, endpoint);
        break;
    case RJ_RECEIVE_ADD_TRANSPORT:
        rj_rx_images_expect(rj_rx_transport_add(&receiver->transports, endpoint, message));
        break;
    case RJ_RECEIVE_MOVE_CONTROL:
    case RJ_RECEIVE_REMOVE_TRANSPORT:
        carry_out_for_transport(receiver, message);
        break;
    case RJ_RECEIVE_ADD_SUBSCRIPTION:
        rj_rx_subscription_change(&receiver->endpoints, message, 1);
        break;
    case RJ_RECEIVE_REMOVE_SUBSCRIPTION:
        if (rj_rx_subscription_change(&receiver->endpoints, message, -1) == 0) {
            rj_rx_sessions_prune(&receiver->sessions, endpoint);
        }
        break;
    case RJ_RECEIVE_ASK_FOR_SETUP:
        rj_rx_transports_ask(context, endpoint, message->session_id, message->stream_id);
        break;
    default:
        carry_out_for_session(receiver, endpoint, message);
        break;
    }
}

static void take_datagram(struct rj_receiver *receiver, const struct rj_datagram *datagram)
{
    struct rj_rx_transport *transport = (struct rj_rx_transport *)(uintptr_t)datagram->tag;
    int64_t endpoint_id = transport->endpoint->id;
    union rj_wire_frame frame;
    if (!rj_intake(&frame, datagram, receiver->context.loss, &receiver->context.statistics)) {
        return;
    }
    rj_rx_count(&receiver->context, RJ_SYSTEM_BYTES_RECEIVED, datagram->length);
    if (rj_likely(frame.header.type <= RJ_FRAME_DATA)) {
        struct rj_rx_session *session = rj_rx_session_find(
            &receiver->sessions, endpoint_id, frame.data.session_id, frame.data.stream_id);
        if (rj_likely(session != NULL && session->image != NULL && !session->image->is_deaf)) {
            rj_rx_insert(&receiver->images, session->image, transport, datagram, &frame.data);
        } else if (session == NULL || rj_rx_session_has_ended(session)) {
            rj_rx_session_on_unknown(&receiver->sessions, transport, datagram, &frame.data);
        }
    } else if (frame.header.type == RJ_FRAME_SETUP) {
        rj_rx_session_on_setup(&receiver->sessions, transport, datagram, &frame.setup);
    } else if (frame.header.type == RJ_FRAME_RTT) {
        struct rj_rx_session *session = rj_rx_session_find(
            &receiver->sessions, endpoint_id, frame.rtt.session_id, frame.rtt.stream_id);
        if (session != NULL && session->image != NULL && !session->image->is_deaf) {
            rj_rx_image_on_rtt(&receiver->context, session->image, frame.rtt);
        }
    }
}

static __attribute__((noinline)) int take_messages(struct rj_receiver *receiver)
{
    int work = 0;
    struct rj_receiver_message message;
    for (; work < RJ_MESSAGES_PER_CYCLE &&
           rj_pipeline_take_message(receiver->context.queues, &message);
         work++) {
        carry_out(receiver, &message);
        /* A farewell must be on its way before the conductor closes the socket that it leaves by.
         */
        if (message.kind == RJ_RECEIVE_REMOVE_IMAGE) {
            rj_net_flush(receiver->context.agent, receiver->context.now);
        }
        rj_pipeline_message_done(receiver->context.queues);
    }
    return work;
}

int rj_receiver_work(struct rj_receiver *receiver, struct rj_now now)
{
    receiver->context.now = now;
    int work = rj_pipeline_has_messages(receiver->context.queues) ? take_messages(receiver) : 0;

    const struct rj_datagram *datagrams;
    int count = rj_net_receive(receiver->context.agent, now, &datagrams);
    for (int index = 0; index < count; index++) {
        take_datagram(receiver, &datagrams[index]);
    }
    /* Timers, and what a packet calls for, such as a NAK, wait one cycle, so that its data is read
     * first. */
    if (count > 0 ? rj_poll_set_is_hastened(&receiver->images.poll_set)
                  : rj_poll_set_is_due(&receiver->images.poll_set, now.ns)) {
        work += rj_rx_images_work(&receiver->images);
        rj_rx_transports_register(&receiver->transports);
        if (rj_unlikely(!rj_list_is_empty(&receiver->transports.idle))) {
            rj_rx_transports_review(&receiver->transports);
        }
        rj_rx_sessions_expire(&receiver->sessions);
    }
    if (count > 0) {
        rj_poll_set_hasten(&receiver->images.poll_set);
        work += count;
    }
    return work + rj_net_flush(receiver->context.agent, now);
}

void rj_receiver_catch_up(struct rj_receiver *receiver, struct rj_now now)
{
    receiver->context.now = now;
    while (take_messages(receiver) > 0) {
    }
}
