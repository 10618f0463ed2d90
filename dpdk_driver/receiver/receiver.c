#include "dpdk_driver/receiver/receiver.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/messages/sender_message.h"
#include "dpdk_driver/protocol/intake.h"
#include "dpdk_driver/receiver/image.h"
#include "dpdk_driver/receiver/insert.h"
#include "dpdk_driver/receiver/session.h"
#include "dpdk_driver/receiver/transport.h"

/* Beside those with an image, some are being set up and some rest. */
#define SESSIONS_PER_IMAGE 2
#define CONNECTIONS_PER_IMAGE 4

struct rj_receiver *rj_receiver_create(const struct rj_receiver_parts *parts)
{
    const struct rj_limits *limits = &parts->limits;
    struct rj_receiver *receiver = rj_allocate_lines(sizeof(*receiver));
    receiver->config = parts->config;
    receiver->net = parts->net;
    receiver->agent = rj_net_agent_of(parts->net, RJ_NET_RECEIVER);
    receiver->queues = parts->queues;
    receiver->statistics = parts->statistics;
    receiver->loss = rj_loss_filter_create(&parts->loss);
    receiver->random.state = parts->seed;
    rj_poll_set_init(&receiver->poll_set);
    rj_list_init(&receiver->registering);
    rj_list_init(&receiver->blocked);
    rj_list_init(&receiver->ended);
    rj_pool_init(&receiver->endpoint_pool, sizeof(struct rj_rx_endpoint), limits->sockets);
    rj_pool_init(&receiver->transport_pool, sizeof(struct rj_rx_transport), limits->sockets);
    rj_pool_init(&receiver->session_pool, sizeof(struct rj_rx_session),
                 SESSIONS_PER_IMAGE * limits->images);
    rj_pool_init(&receiver->image_pool, sizeof(struct rj_rx_image), limits->images);
    rj_pool_init(&receiver->connection_pool, sizeof(struct rj_rx_connection),
                 CONNECTIONS_PER_IMAGE * limits->images + limits->sockets);
    receiver->endpoints_by_id = rj_table_create(limits->sockets, 0);
    receiver->transports_by_id = rj_table_create(limits->sockets, 0);
    receiver->subscriptions = rj_table_create(limits->registrations, 0);
    receiver->sessions_by_stream =
        rj_table_create(SESSIONS_PER_IMAGE * limits->images, rj_random_next(&receiver->random));
    return receiver;
}

void rj_receiver_destroy(struct rj_receiver *receiver)
{
    if (receiver == NULL) {
        return;
    }
    rj_table_destroy(receiver->endpoints_by_id);
    rj_table_destroy(receiver->transports_by_id);
    rj_table_destroy(receiver->subscriptions);
    rj_table_destroy(receiver->sessions_by_stream);
    rj_pool_destroy(&receiver->endpoint_pool);
    rj_pool_destroy(&receiver->transport_pool);
    rj_pool_destroy(&receiver->session_pool);
    rj_pool_destroy(&receiver->image_pool);
    rj_pool_destroy(&receiver->connection_pool);
    free(receiver->loss);
    free(receiver);
}

int32_t rj_receiver_holdings(const struct rj_receiver *receiver)
{
    return receiver->endpoint_pool.in_use + receiver->transport_pool.in_use +
           receiver->session_pool.in_use + receiver->image_pool.in_use +
           receiver->connection_pool.in_use + rj_table_count(receiver->subscriptions);
}

static void obey_for_session(struct rj_receiver *receiver, struct rj_rx_endpoint *endpoint,
                             const struct rj_receiver_message *message)
{
    struct rj_rx_session *session =
        rj_rx_session_find(receiver, message->endpoint_id, message->session_id, message->stream_id);
    if (session == NULL) {
        /* A refusal, after the endpoint has gone and its sessions with it. */
        return;
    }
    if (message->kind == RJ_RECEIVE_ADD_IMAGE) {
        rj_rx_image_add(receiver, endpoint, session, &message->image);
    } else if (message->kind == RJ_RECEIVE_REJECT_IMAGE) {
        rj_rx_image_reject(receiver, session->image, message->reason);
    } else if (message->kind == RJ_RECEIVE_SET_RESPONSE) {
        rj_rx_image_set_response(receiver, session->image, message->response.is_wanted,
                                 message->response.session_id);
    } else if (message->kind == RJ_RECEIVE_REFUSE_SESSION) {
        rj_rx_session_forget(receiver, session);
    } else {
        rj_rx_session_close(receiver, session, message->blocks_session);
    }
}

static struct rj_rx_transport *transport_of(const struct rj_receiver *receiver,
                                            const struct rj_receiver_message *message)
{
    return rj_table_get(receiver->transports_by_id, rj_id_key(message->transport.id));
}

static void obey(struct rj_receiver *receiver, const struct rj_receiver_message *message)
{
    struct rj_rx_endpoint *endpoint =
        rj_table_get(receiver->endpoints_by_id, rj_id_key(message->endpoint_id));
    const struct rj_socket *socket = &message->transport.socket;
    switch (message->kind) {
    case RJ_RECEIVE_ATTACH_SOCKET:
        rj_net_attach(receiver->net, socket, rj_send_tag(message->endpoint_id, socket->path),
                      receiver->now);
        break;
    case RJ_RECEIVE_DETACH_SOCKET:
        rj_net_detach(receiver->net, socket, receiver->now);
        break;
    case RJ_RECEIVE_ADD_ENDPOINT:
        rj_rx_endpoint_add(receiver, message);
        break;
    case RJ_RECEIVE_REMOVE_ENDPOINT:
        rj_rx_endpoint_remove(receiver, endpoint);
        break;
    case RJ_RECEIVE_ADD_TRANSPORT:
        rj_rx_transport_add(receiver, endpoint, message);
        break;
    case RJ_RECEIVE_MOVE_CONTROL:
        rj_rx_transport_move_control(receiver, transport_of(receiver, message),
                                     &message->transport.control);
        break;
    case RJ_RECEIVE_REMOVE_TRANSPORT:
        rj_rx_transport_remove(receiver, transport_of(receiver, message));
        break;
    case RJ_RECEIVE_ADD_SUBSCRIPTION:
    case RJ_RECEIVE_REMOVE_SUBSCRIPTION:
        rj_rx_subscription_change(receiver, endpoint, message,
                                  message->kind == RJ_RECEIVE_ADD_SUBSCRIPTION ? 1 : -1);
        break;
    case RJ_RECEIVE_ASK_FOR_SETUP:
        rj_rx_endpoint_ask(receiver, endpoint, message->session_id, message->stream_id);
        break;
    default:
        obey_for_session(receiver, endpoint, message);
        break;
    }
}

static void take_datagram(struct rj_receiver *receiver, const struct rj_datagram *datagram)
{
    struct rj_rx_transport *transport = (struct rj_rx_transport *)(uintptr_t)datagram->tag;
    int64_t endpoint_id = transport->endpoint->id;
    union rj_wire_frame frame;
    if (!rj_intake(&frame, datagram, receiver->loss, &receiver->statistics)) {
        return;
    }
    transport->heard_ns = receiver->now.ns;
    rj_receiver_count(receiver, RJ_SYSTEM_BYTES_RECEIVED, datagram->length);
    if (rj_likely(frame.header.type <= RJ_FRAME_DATA)) {
        struct rj_rx_session *session =
            rj_rx_session_find(receiver, endpoint_id, frame.data.session_id, frame.data.stream_id);
        if (rj_likely(session != NULL && session->image != NULL && !session->image->is_deaf)) {
            rj_rx_insert(receiver, session->image, transport, datagram, &frame.data);
        } else if (session == NULL || rj_rx_session_has_ended(session)) {
            rj_rx_session_on_stranger(receiver, transport, datagram, &frame.data);
        }
    } else if (frame.header.type == RJ_FRAME_SETUP) {
        rj_rx_session_on_setup(receiver, transport, datagram, &frame.setup);
    } else if (frame.header.type == RJ_FRAME_RTT) {
        struct rj_rx_session *session =
            rj_rx_session_find(receiver, endpoint_id, frame.rtt.session_id, frame.rtt.stream_id);
        if (session != NULL && session->image != NULL && !session->image->is_deaf) {
            rj_rx_image_on_rtt(receiver, session->image, frame.rtt);
        }
    }
}

static __attribute__((noinline)) int take_messages(struct rj_receiver *receiver)
{
    int work = 0;
    struct rj_receiver_message message;
    for (; work < RJ_MESSAGES_PER_CYCLE && rj_pipeline_take_message(receiver->queues, &message);
         work++) {
        obey(receiver, &message);
        /* A farewell must be on its way before the conductor closes the socket that it leaves by.
         */
        if (message.kind == RJ_RECEIVE_REMOVE_IMAGE) {
            rj_net_flush(receiver->agent, receiver->now);
        }
        rj_pipeline_message_done(receiver->queues);
    }
    return work;
}

int rj_receiver_work(struct rj_receiver *receiver, struct rj_now now)
{
    receiver->now = now;
    int work = rj_pipeline_has_messages(receiver->queues) ? take_messages(receiver) : 0;

    const struct rj_datagram *datagrams;
    int count = rj_net_receive(receiver->agent, now, &datagrams);
    for (int index = 0; index < count; index++) {
        take_datagram(receiver, &datagrams[index]);
    }
    /* Timers, and what a packet calls for, such as a NAK, wait one cycle, so that its data is read
     * first. */
    if (count > 0 ? rj_poll_set_is_hastened(&receiver->poll_set)
                  : rj_poll_set_is_due(&receiver->poll_set, now.ns)) {
        work += rj_rx_images_work(receiver);
        rj_rx_transports_register(receiver);
        rj_rx_sessions_expire(receiver);
    }
    if (count > 0) {
        rj_poll_set_hasten(&receiver->poll_set);
        work += count;
    }
    return work + rj_net_flush(receiver->agent, now);
}
