/* The receiver's own state. Only its thread touches any of it.
 *
 * An endpoint has one transport (a socket), or under MDS any number. A session is what the endpoint
 * knows of one stream; when it has an image, a connection ties that to each transport that feeds
 * it. */
#pragma once

#include "dpdk_driver/base/poll_set.h"
#include "dpdk_driver/base/pool.h"
#include "dpdk_driver/base/table.h"
#include "dpdk_driver/messages/conductor_message.h"
#include "dpdk_driver/messages/receiver_message.h"
#include "dpdk_driver/net/net.h"
#include "dpdk_driver/protocol/gaps.h"
#include "dpdk_driver/receiver/receiver.h"

#define RJ_RECENT_REQUESTS 256
#define RJ_RECENT_EDGES 4

struct rj_rx_endpoint {
    int64_t id;
    int64_t receiver_id;
    int64_t group_tag;
    bool has_group_tag;
    bool is_multi_destination;
    bool stamps;
    int32_t receive_timestamp_offset;
    int32_t media_timestamp_offset;
    struct rj_list transports;
    struct rj_list sessions;
};

struct rj_rx_transport {
    struct rj_rx_endpoint *endpoint;
    int64_t heard_ns;
    int64_t id;
    struct rj_socket socket;
    struct rj_address control; /* if unset, each stream is answered at its source */
    bool is_named;
    int64_t register_ns;
    int64_t look_up_ns;
    struct rj_list link;             /* in the endpoint */
    struct rj_list registering_link; /* in the message of register_ns */
};

struct rj_rx_connection {
    struct rj_list link;
    struct rj_rx_transport *transport;
    int64_t active_ns; /* its last frame, or when it was made */
    bool has_had_frame;
    bool has_address;
    bool has_ended;
    struct rj_udp_route route;
};

struct rj_rx_image {
    struct rj_poll_set_entry poll_set;
    int64_t high_water;      /* the furthest position that is known to exist */
    int64_t complete;        /* nothing before this is missing */
    int64_t status_position; /* as last told to the senders */
    int64_t room;            /* as last read from the link */
    int64_t heard_ns;
    int64_t timer_ns; /* no later than the next NAK or status message */
    bool is_deaf;     /* it has ended or been rejected, and takes nothing more */
    bool has_ended;
    bool wants_status;
    bool is_revoked;
    struct rj_list connections;
    struct rj_rx_endpoint *endpoint;
    struct rj_image_plan plan;

    int64_t status_ns;
    int32_t status_window;
    int64_t edges[RJ_RECENT_EDGES]; /* of the last windows advertised, newest first */
    int64_t end_position;           /* the furthest that a sender has ended at, or -1 */
    const char *rejection;
    bool wants_response;
    int32_t response_session_id;
    struct rj_nak_timing nak_timing;
    struct rj_congestion congestion;
    struct rj_gaps gaps;
};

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

static inline bool rj_rx_session_has_ended(const struct rj_rx_session *session)
{
    return session->ended.until_ns != 0;
}

struct rj_receiver {
    struct rj_now now;
    struct rj_net_agent *agent;
    struct rj_pipeline_queues *queues;
    struct rj_statistics statistics;
    struct rj_poll_set poll_set;
    struct rj_rx_session *recent_session; /* most datagrams belong to the same one as the last */
    struct rj_loss_filter *loss;
    struct rj_list registering; /* transports */
    struct rj_list blocked;     /* sessions, oldest first */
    struct rj_list ended;       /* the same */
    struct rj_net *net;
    struct rj_receiver_config config;
    struct rj_random random;

    struct rj_table *endpoints_by_id;
    struct rj_table *transports_by_id;
    struct rj_table *subscriptions; /* each value is a count */
    struct rj_table *sessions_by_stream;
    struct rj_pool endpoint_pool;
    struct rj_pool transport_pool;
    struct rj_pool session_pool;
    struct rj_pool image_pool;
    struct rj_pool connection_pool;

    /* When unknown streams were last asked for a SETUP. A clash only costs one more request. */
    struct {
        struct rj_key key;
        int64_t asked_ns;
    } requests[RJ_RECENT_REQUESTS];
};

static inline void rj_receiver_count(struct rj_receiver *receiver, enum rj_system_counter counter,
                                     int64_t amount)
{
    rj_counter_add(&receiver->statistics.system[counter], amount);
}

static inline void rj_receiver_count_refusal(struct rj_receiver *receiver)
{
    rj_counter_add_shared(&receiver->statistics.driver[RJ_DRIVER_LIMIT_REFUSALS], 1);
    rj_net_warn_of_limit(receiver->agent, "senders", "ramjet.limit.images");
}

/* Sends one control frame, and counts a failure. */
static inline bool rj_receiver_send(struct rj_receiver *receiver, struct rj_udp_route *route,
                                    const void *frame, int32_t length)
{
    bool is_taken = rj_net_send(receiver->agent, route, frame, length);
    if (!is_taken) {
        rj_counter_add_shared(&receiver->statistics.system[RJ_SYSTEM_SHORT_SENDS], 1);
    }
    return is_taken;
}

/* A status message from this endpoint, with no position or window yet. */
static inline struct rj_status_frame rj_rx_status_frame(const struct rj_rx_endpoint *endpoint,
                                                        int32_t session_id, int32_t stream_id,
                                                        int flags)
{
    int32_t length = endpoint->has_group_tag ? (int32_t)sizeof(struct rj_status_frame)
                                             : RJ_STATUS_UNTAGGED_LENGTH;
    return (struct rj_status_frame){
        .header = RJ_WIRE_HEADER(RJ_FRAME_STATUS, flags, length),
        .session_id = session_id,
        .stream_id = stream_id,
        .receiver_id = endpoint->receiver_id,
        .group_tag = endpoint->group_tag,
    };
}
