#include "dpdk_driver/receiver/session.h"

#include "dpdk_driver/messages/queues.h"

/* Beside those with an image, some are being set up and some rest. */
#define SESSIONS_PER_IMAGE 2
#define REQUEST_INTERVAL_NS (100 * RJ_MILLISECOND)
/* How long a SETUP may still be on its way after the end of its stream. No longer, because Aeron's
 * Archive replays a stream under the same session id. */
#define STRAGGLER_NS RJ_SECOND

bool rj_rx_sessions_init(struct rj_rx_sessions *sessions, const struct rj_rx_endpoints *endpoints,
                         struct rj_rx_images *images, const struct rj_limits *limits)
{
    int32_t capacity = SESSIONS_PER_IMAGE * limits->images;
    sessions->context = images->context;
    sessions->endpoints = endpoints;
    sessions->images = images;
    rj_list_init(&sessions->blocked);
    rj_list_init(&sessions->ended);
    sessions->by_stream = rj_table_create(capacity, rj_random_next(&images->context->random));
    return sessions->by_stream != NULL &&
           rj_pool_init(&sessions->pool, sizeof(struct rj_rx_session), capacity);
}

void rj_rx_sessions_destroy(struct rj_rx_sessions *sessions)
{
    rj_table_destroy(sessions->by_stream);
    rj_pool_destroy(&sessions->pool);
}

void rj_rx_sessions_prune(struct rj_rx_sessions *sessions, struct rj_rx_endpoint *endpoint)
{
    RJ_LIST_EACH (session, &endpoint->sessions, struct rj_rx_session, link) {
        if (!rj_list_is_empty(&session->rest_link) &&
            !rj_rx_is_subscribed(sessions->endpoints, endpoint->id, session->session_id,
                                 session->stream_id)) {
            rj_rx_session_forget(sessions, session);
        }
    }
}

void rj_rx_sessions_clear(struct rj_rx_sessions *sessions, struct rj_rx_endpoint *endpoint)
{
    RJ_LIST_EACH (session, &endpoint->sessions, struct rj_rx_session, link) {
        rj_rx_session_forget(sessions, session);
    }
}

void rj_rx_session_forget(struct rj_rx_sessions *sessions, struct rj_rx_session *session)
{
    RJ_ASSERT(session->image == NULL);
    sessions->recent = NULL;
    rj_table_remove(sessions->by_stream, session->key);
    rj_list_remove(&session->link);
    rj_list_remove(&session->rest_link);
    rj_pool_give(&sessions->pool, session);
}

void rj_rx_session_close(struct rj_rx_sessions *sessions, struct rj_rx_session *session,
                         bool blocks)
{
    const struct rj_rx_context *context = sessions->context;
    struct rj_rx_image *image = session->image;
    int64_t until_ns = image->heard_ns + STRAGGLER_NS;
    if (blocks) {
        rj_list_append(&sessions->blocked, &session->rest_link);
    } else if (image->has_ended && context->now.ns < until_ns &&
               rj_rx_is_subscribed(sessions->endpoints, image->endpoint->id, session->session_id,
                                   session->stream_id)) {
        session->ended.until_ns = until_ns;
        session->ended.position = image->complete;
        session->ended.initial_term_id = image->plan.log.initial_term_id;
        rj_list_append(&sessions->ended, &session->rest_link);
    }
    rj_rx_image_remove(sessions->images, image);
    session->image = NULL;
    if (rj_list_is_empty(&session->rest_link)) {
        rj_rx_session_forget(sessions, session);
    }
}

void rj_rx_sessions_expire(struct rj_rx_sessions *sessions)
{
    const struct rj_rx_context *context = sessions->context;
    struct rj_rx_session *oldest = RJ_LIST_FIRST(&sessions->ended, struct rj_rx_session, rest_link);
    if (oldest != NULL && context->now.ns >= oldest->ended.until_ns) {
        rj_rx_session_forget(sessions, oldest);
    }
}

void rj_rx_session_on_unknown(struct rj_rx_sessions *sessions,
                              const struct rj_rx_transport *transport,
                              const struct rj_datagram *datagram, const struct rj_frame *frame)
{
    const struct rj_rx_context *context = sessions->context;
    if ((frame->flags & RJ_HEARTBEAT_FLAG_END) != 0 ||
        !rj_rx_is_subscribed(sessions->endpoints, transport->endpoint->id, frame->session_id,
                             frame->stream_id)) {
        return;
    }
    /* By transport, so that a path which cannot answer does not keep another from being asked. */
    struct rj_key key = rj_stream_key(transport->id, frame->session_id, frame->stream_id);
    struct rj_random hash = {(uint64_t)key.first * UINT32_MAX + (uint64_t)key.second};
    size_t place = rj_random_next(&hash) % RJ_RECENT_REQUESTS;
    if (rj_key_equal(sessions->requests[place].key, key) &&
        context->now.ns - sessions->requests[place].asked_ns < REQUEST_INTERVAL_NS) {
        return;
    }
    sessions->requests[place].key = key;
    sessions->requests[place].asked_ns = context->now.ns;
    rj_rx_transport_ask(context, transport, &datagram->source, frame->session_id, frame->stream_id);
}

/* A resting session gives way to a new one. */
static bool make_room(struct rj_rx_sessions *sessions)
{
    const struct rj_rx_context *context = sessions->context;
    if (sessions->pool.in_use < sessions->pool.capacity) {
        return true;
    }
    struct rj_rx_session *oldest = RJ_LIST_FIRST(&sessions->ended, struct rj_rx_session, rest_link);
    if (oldest == NULL) {
        rj_rx_count_refusal(context);
        oldest = RJ_LIST_FIRST(&sessions->blocked, struct rj_rx_session, rest_link);
    }
    if (oldest != NULL) {
        rj_rx_session_forget(sessions, oldest);
    }
    return oldest != NULL;
}

static struct rj_rx_session *add_session(struct rj_rx_sessions *sessions,
                                         struct rj_rx_endpoint *endpoint, int32_t session_id,
                                         int32_t stream_id)
{
    struct rj_rx_session *session = rj_pool_take(&sessions->pool);
    session->key = rj_stream_key(endpoint->id, session_id, stream_id);
    session->session_id = session_id;
    session->stream_id = stream_id;
    rj_list_init(&session->rest_link);
    rj_list_append(&endpoint->sessions, &session->link);
    rj_table_put(sessions->by_stream, session->key, session);
    return session;
}

struct rj_rx_session *rj_rx_session_restore(struct rj_rx_sessions *sessions,
                                            struct rj_rx_endpoint *endpoint,
                                            const struct rj_receiver_message *message,
                                            bool is_blocked)
{
    if (!make_room(sessions)) {
        return NULL;
    }
    struct rj_rx_session *session =
        add_session(sessions, endpoint, message->session_id, message->stream_id);
    if (is_blocked) {
        rj_list_append(&sessions->blocked, &session->rest_link);
    }
    return session;
}

static void begin_session(struct rj_rx_sessions *sessions, struct rj_rx_transport *transport,
                          const struct rj_datagram *datagram, const struct rj_setup_frame *setup)
{
    const struct rj_rx_context *context = sessions->context;
    struct rj_rx_endpoint *endpoint = transport->endpoint;
    if (!make_room(sessions)) {
        return;
    }
    struct rj_conductor_message message = {
        .kind = RJ_CONDUCTOR_NEW_SESSION,
        .endpoint_id = endpoint->id,
        .id = transport->id,
        .source = datagram->source,
        .setup = *setup,
    };
    if (!rj_tell_conductor(context->queues, &context->statistics, &message)) {
        return;
    }
    add_session(sessions, endpoint, setup->session_id, setup->stream_id);
    if (rj_address_is_set(&transport->socket.group) && transport->socket.ttl != 0 &&
        transport->socket.ttl < setup->ttl) {
        rj_rx_count(context, RJ_SYSTEM_TTL_ASYMMETRY, 1);
    }
}

/* An image that began here would show subscribers messages that they have had. */
static bool is_straggler(const struct rj_rx_context *context, const struct rj_rx_session *session,
                         const struct rj_setup_frame *setup)
{
    int64_t terms = rj_term_count(setup->term_id, setup->initial_term_id);
    return context->now.ns < session->ended.until_ns &&
           setup->initial_term_id == session->ended.initial_term_id &&
           terms * setup->term_length + setup->term_offset < session->ended.position;
}

void rj_rx_session_on_setup(struct rj_rx_sessions *sessions, struct rj_rx_transport *transport,
                            const struct rj_datagram *datagram, const struct rj_setup_frame *setup)
{
    const struct rj_rx_context *context = sessions->context;
    int64_t endpoint_id = transport->endpoint->id;
    struct rj_rx_session *session =
        rj_rx_session_find(sessions, endpoint_id, setup->session_id, setup->stream_id);
    if (session != NULL && rj_rx_session_has_ended(session) &&
        !is_straggler(context, session, setup)) {
        rj_rx_session_forget(sessions, session);
        session = NULL;
    }
    if (session == NULL) {
        if (rj_rx_is_subscribed(sessions->endpoints, endpoint_id, setup->session_id,
                                setup->stream_id)) {
            begin_session(sessions, transport, datagram, setup);
        }
    } else if (session->image != NULL) {
        rj_rx_image_on_setup(sessions->images, session->image, transport, &datagram->source, setup);
    }
}
