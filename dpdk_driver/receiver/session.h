/* Sessions: what an endpoint knows of each stream that it wants, from the first SETUP until a while
 * after the image has gone. */
#pragma once

#include "dpdk_driver/receiver/image.h"

#define RJ_RECENT_REQUESTS 256

struct rj_rx_session {
    struct rj_key key;
    struct rj_rx_image *image; /* NULL while the conductor makes one, and while it rests */
    int32_t session_id;
    int32_t stream_id;
    struct rj_list link;      /* in the endpoint */
    struct rj_list rest_link; /* among the blocked or the ended, or on no list */

    /* Set while a stream that has ended is remembered. */
    struct {
        int64_t until_ns;
        int64_t position;
        int32_t initial_term_id;
    } ended;
};

struct rj_rx_sessions {
    struct rj_rx_session *recent; /* most datagrams belong to the same one as the last */
    struct rj_table *by_stream;
    const struct rj_rx_context *context;
    const struct rj_rx_endpoints *endpoints;
    struct rj_rx_images *images;
    struct rj_list blocked; /* oldest first */
    struct rj_list ended;   /* the same */
    struct rj_pool pool;

    /* When unknown streams were last asked for a SETUP. A clash only costs one more request. */
    struct {
        struct rj_key key;
        int64_t asked_ns;
    } requests[RJ_RECENT_REQUESTS];
};

/* False if memory is short. Destroy them in any case. */
bool rj_rx_sessions_init(struct rj_rx_sessions *sessions, const struct rj_rx_endpoints *endpoints,
                         struct rj_rx_images *images, const struct rj_limits *limits);
void rj_rx_sessions_destroy(struct rj_rx_sessions *sessions);

/* A subscription has gone: forgets the endpoint's resting sessions that nobody wants. */
void rj_rx_sessions_prune(struct rj_rx_sessions *sessions, struct rj_rx_endpoint *endpoint);

/* Forgets all of an endpoint that has no image left. */
void rj_rx_sessions_clear(struct rj_rx_sessions *sessions, struct rj_rx_endpoint *endpoint);

static inline bool rj_rx_session_has_ended(const struct rj_rx_session *session)
{
    return session->ended.until_ns != 0;
}

/* NULL if there is none. */
static inline struct rj_rx_session *rj_rx_session_find(struct rj_rx_sessions *sessions,
                                                       int64_t endpoint_id, int32_t session_id,
                                                       int32_t stream_id)
{
    struct rj_key key = rj_stream_key(endpoint_id, session_id, stream_id);
    if (rj_unlikely(sessions->recent == NULL || !rj_key_equal(sessions->recent->key, key))) {
        sessions->recent = rj_table_get(sessions->by_stream, key);
    }
    return sessions->recent;
}

/* Data or a heartbeat of a stream that has no session, or one that has ended: if it is wanted, ask
 * for its SETUP. */
void rj_rx_session_on_unknown(struct rj_rx_sessions *sessions,
                              const struct rj_rx_transport *transport,
                              const struct rj_datagram *datagram, const struct rj_frame *frame);

void rj_rx_session_on_setup(struct rj_rx_sessions *sessions, struct rj_rx_transport *transport,
                            const struct rj_datagram *datagram, const struct rj_setup_frame *setup);

/* Makes the session that a message names, as a predecessor had it. Images come first, so there is
 * room for theirs. NULL if there is none for one that is blocked. */
struct rj_rx_session *rj_rx_session_restore(struct rj_rx_sessions *sessions,
                                            struct rj_rx_endpoint *endpoint,
                                            const struct rj_receiver_message *message,
                                            bool is_blocked);

/* For a session without an image: the next SETUP starts afresh. */
void rj_rx_session_forget(struct rj_rx_sessions *sessions, struct rj_rx_session *session);

/* Removes a session's image. A blocked session is then ignored for as long as it is wanted. One
 * that has just ended is remembered for a moment, while it is wanted, and any other is forgotten.
 */
void rj_rx_session_close(struct rj_rx_sessions *sessions, struct rj_rx_session *session,
                         bool blocks);

/* Forgets at most one ended session whose time is up. */
void rj_rx_sessions_expire(struct rj_rx_sessions *sessions);
