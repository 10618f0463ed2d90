/* Which streams an endpoint wants, and how a wanted one comes to have an image. */
#pragma once

#include "dpdk_driver/receiver/state.h"

/* Adds `change`, 1 or -1, to the subscriptions that want what the message names. */
void rj_rx_subscription_change(struct rj_receiver *receiver, struct rj_rx_endpoint *endpoint,
                               const struct rj_receiver_message *message, int change);

static inline struct rj_rx_session *rj_rx_session_find(struct rj_receiver *receiver,
                                                       int64_t endpoint_id, int32_t session_id,
                                                       int32_t stream_id)
{
    struct rj_key key = rj_stream_key(endpoint_id, session_id, stream_id);
    if (rj_unlikely(receiver->recent_session == NULL ||
                    !rj_key_equal(receiver->recent_session->key, key))) {
        receiver->recent_session = rj_table_get(receiver->sessions_by_stream, key);
    }
    return receiver->recent_session;
}

/* Data or a heartbeat of a stream that has no session, or one that has ended: if it is wanted, ask
 * for its SETUP. */
void rj_rx_session_on_stranger(struct rj_receiver *receiver,
                               const struct rj_rx_transport *transport,
                               const struct rj_datagram *datagram, const struct rj_frame *frame);

void rj_rx_session_on_setup(struct rj_receiver *receiver, struct rj_rx_transport *transport,
                            const struct rj_datagram *datagram, const struct rj_setup_frame *setup);

/* For a session without an image: the next SETUP starts afresh. */
void rj_rx_session_forget(struct rj_receiver *receiver, struct rj_rx_session *session);

/* Removes a session's image. A blocked session is then ignored for as long as it is wanted. One
 * that has just ended is remembered for a moment, while it is wanted, and any other is forgotten.
 */
void rj_rx_session_close(struct rj_receiver *receiver, struct rj_rx_session *session, bool blocks);

/* Forgets at most one ended session whose time is up. */
void rj_rx_sessions_expire(struct rj_receiver *receiver);
