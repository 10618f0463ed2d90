#include "dpdk_driver/receiver/session.h"

#include "dpdk_driver/receiver/connection.h"
#include "dpdk_driver/receiver/image.h"
#include "dpdk_driver/receiver/transport.h"

#define REQUEST_INTERVAL_NS (100 * RJ_MILLISECOND)
/* How long a SETUP may still be on its way after the end of its stream. No longer, because Aeron's
 * Archive replays a stream under the same session id. */
#define STRAGGLER_NS RJ_SECOND

/* Endpoint ids are positive, so the negated id is free to stand for "any session". */
static struct rj_key subscription_key(int64_t endpoint_id, bool is_for_any_session,
                                      int32_t session_id, int32_t stream_id)
{
    return is_for_any_session ? rj_stream_key(-endpoint_id, 0, stream_id)
                              : rj_stream_key(endpoint_id, session_id, stream_id);
}

static bool is_wanted(const struct rj_receiver *receiver, int64_t endpoint_id, int32_t session_id,
                      int32_t stream_id)
{
    return rj_table_get(receiver->subscriptions,
                        subscription_key(endpoint_id, true, session_id, stream_id)) != NULL ||
           rj_table_get(receiver->subscriptions,
                        subscription_key(endpoint_id, false, session_id, stream_id)) != NULL;
}

void rj_rx_subscription_change(struct rj_receiver *receiver, struct rj_rx_endpoint *endpoint,
                               const struct rj_receiver_message *message, int change)
{
    struct rj_key key = subscription_key(endpoint->id, message->is_for_any_session,
                                         message->session_id, message->stream_id);
    intptr_t count = (intptr_t)rj_table_get(receiver->subscriptions, key) + change;
    if (count > 0) {
        rj_table_put(receiver->subscriptions, key, (void *)count);
        return;
    }
    rj_table_remove(receiver->subscriptions, key);
    RJ_LIST_EACH (session, &endpoint->sessions, struct rj_rx_session, link) {
        if (!rj_list_is_empty(&session->rest_link) &&
            !is_wanted(receiver, endpoint->id, session->session_id, session->stream_id)) {
            rj_rx_session_forget(receiver, session);
        }
    }
}

void rj_rx_session_forget(struct rj_receiver *receiver, struct rj_rx_session *session)
{
    receiver->recent_session = NULL;
    rj_table_remove(receiver->sessions_by_stream, session->key);
    rj_list_remove(&session->link);
    rj_list_remove(&session->rest_link);
    rj_pool_give(&receiver->session_pool, session);
}

void rj_rx_session_close(struct rj_receiver *receiver, struct rj_rx_session *session, bool blocks)
{
    const struct rj_rx_image *image = session->image;
    int64_t until_ns = image->heard_ns + STRAGGLER_NS;
    if (blocks) {
        rj_list_append(&receiver->blocked, &session->rest_link);
    } else if (image->has_ended && receiver->now.ns < until_ns &&
               is_wanted(receiver, image->endpoint->id, session->session_id, session->stream_id)) {
        session->ended.until_ns = until_ns;
        session->ended.position = image->complete;
        session->ended.initial_term_id = image->plan.log.initial_term_id;
        rj_list_append(&receiver->ended, &session->rest_link);
    }
    rj_rx_image_remove(receiver, session);
    if (rj_list_is_empty(&session->rest_link)) {
        rj_rx_session_forget(receiver, session);
    }
}

void rj_rx_sessions_expire(struct rj_receiver *receiver)
{
    struct rj_rx_session *oldest = RJ_LIST_FIRST(&receiver->ended, struct rj_rx_session, rest_link);
    if (oldest != NULL && receiver->now.ns >= oldest->ended.until_ns) {
        rj_rx_session_forget(receiver, oldest);
    }
}

void rj_rx_session_on_stranger(struct rj_receiver *receiver,
                               const struct rj_rx_transport *transport,
                               const struct rj_datagram *datagram, const struct rj_frame *frame)
{
    if ((frame->flags & RJ_HEARTBEAT_FLAG_END) != 0 ||
        !is_wanted(receiver, transport->endpoint->id, frame->session_id, frame->stream_id)) {
        return;
    }
    /* By transport, so that a path which cannot answer does not keep another from being asked. */
    struct rj_key key = rj_stream_key(transport->id, frame->session_id, frame->stream_id);
    struct rj_random hash = {(uint64_t)key.first * UINT32_MAX + (uint64_t)key.second};
    size_t place = rj_random_next(&hash) % RJ_RECENT_REQUESTS;
    if (rj_key_equal(receiver->requests[place].key, key) &&
        receiver->now.ns - receiver->requests[place].asked_ns < REQUEST_INTERVAL_NS) {
        return;
    }
    receiver->requests[place].key = key;
    receiver->requests[place].asked_ns = receiver->now.ns;
    rj_rx_transport_ask(receiver, transport, &datagram->source, frame->session_id,
                        frame->stream_id);
}

/* A resting session gives way to a new one. */
static bool make_room(struct rj_receiver *receiver)
{
    if (receiver->session_pool.in_use < receiver->session_pool.capacity) {
        return true;
    }
    struct rj_rx_session *oldest = RJ_LIST_FIRST(&receiver->ended, struct rj_rx_session, rest_link);
    if (oldest == NULL) {
        rj_receiver_count_refusal(receiver);
        oldest = RJ_LIST_FIRST(&receiver->blocked, struct rj_rx_session, rest_link);
    }
    if (oldest != NULL) {
        rj_rx_session_forget(receiver, oldest);
    }
    return oldest != NULL;
}

static void begin_session(struct rj_receiver *receiver, struct rj_rx_transport *transport,
                          const struct rj_datagram *datagram, const struct rj_setup_frame *setup)
{
    struct rj_rx_endpoint *endpoint = transport->endpoint;
    if (!make_room(receiver)) {
        return;
    }
    struct rj_conductor_message message = {
        .kind = RJ_CONDUCTOR_NEW_SESSION,
        .endpoint_id = endpoint->id,
        .id = transport->id,
        .source = datagram->source,
        .setup = *setup,
    };
    if (!rj_tell_conductor(receiver->queues, &receiver->statistics, &message)) {
        return;
    }
    struct rj_rx_session *session = rj_pool_take(&receiver->session_pool);
    session->key = rj_stream_key(endpoint->id, setup->session_id, setup->stream_id);
    session->session_id = setup->session_id;
    session->stream_id = setup->stream_id;
    rj_list_init(&session->rest_link);
    rj_list_append(&endpoint->sessions, &session->link);
    rj_table_put(receiver->sessions_by_stream, session->key, session);
    if (rj_address_is_set(&transport->socket.group) && transport->socket.ttl != 0 &&
        transport->socket.ttl < setup->ttl) {
        rj_receiver_count(receiver, RJ_SYSTEM_TTL_ASYMMETRY, 1);
    }
}

/* An image that began here would show subscribers messages that they have had. */
static bool is_straggler(const struct rj_receiver *receiver, const struct rj_rx_session *session,
                         const struct rj_setup_frame *setup)
{
    int64_t terms = rj_term_count(setup->term_id, setup->initial_term_id);
    return receiver->now.ns < session->ended.until_ns &&
           setup->initial_term_id == session->ended.initial_term_id &&
           terms * setup->term_length + setup->term_offset < session->ended.position;
}

void rj_rx_session_on_setup(struct rj_receiver *receiver, struct rj_rx_transport *transport,
                            const struct rj_datagram *datagram, const struct rj_setup_frame *setup)
{
    int64_t endpoint_id = transport->endpoint->id;
    struct rj_rx_session *session =
        rj_rx_session_find(receiver, endpoint_id, setup->session_id, setup->stream_id);
    if (session != NULL && rj_rx_session_has_ended(session) &&
        !is_straggler(receiver, session, setup)) {
        rj_rx_session_forget(receiver, session);
        session = NULL;
    }
    if (session == NULL) {
        if (is_wanted(receiver, endpoint_id, setup->session_id, setup->stream_id)) {
            begin_session(receiver, transport, datagram, setup);
        }
        return;
    }
    /* A sender that counts its terms differently has another stream under the same ids. It must not
     * be answered, or it would send; it gets its own image when this one has ended. */
    struct rj_rx_image *image = session->image;
    if (image != NULL && !image->is_deaf &&
        setup->initial_term_id == image->plan.log.initial_term_id &&
        setup->term_length == image->plan.log.term_length) {
        rj_rx_connection_hear(receiver, image, transport, &datagram->source);
        image->wants_status = true;
    }
}
