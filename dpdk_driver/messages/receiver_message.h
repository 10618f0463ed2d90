/* The conductor's messages to the receiver. The conductor keeps within the limits that the
 * receiver's pools are sized by, and adds nothing to an endpoint that is not there. */
#pragma once

#include "dpdk_driver/base/socket.h"
#include "dpdk_driver/protocol/channel/channel.h"
#include "shm/counters.h"
#include "shm/log.h"

enum rj_image_ending {
    RJ_IMAGE_FLOWING,
    RJ_IMAGE_COMPLETE, /* every sender has ended, and every byte is in the log */
    RJ_IMAGE_REVOKED,
    RJ_IMAGE_TIMED_OUT,
};

/* What the conductor and the receiver tell each other of one image, at any time. */
struct rj_image_link {
    /* The receiver writes. */
    _Alignas(2 * RJ_CACHE_LINE)
        int32_t ending; /* an enum rj_image_ending; once set, nothing more is inserted */
    int64_t lost_bytes;
    int64_t gap_count; /* released after lost_bytes */
    int64_t wanted;    /* the end of the last packet that was dropped for being past `room` */
    /* The conductor releases this: subscribers have read up to here, and the log is clean for a
     * term and a half beyond. */
    _Alignas(2 * RJ_CACHE_LINE) int64_t consumed;
    int64_t room; /* released too: the log has pages for frames that end here or before */
};

struct rj_receiver_counters {
    struct rj_counter *high_water;
    struct rj_counter *position;
    struct rj_counter *naks;
    struct rj_counter *rtt; /* these two are NULL unless congestion control is cubic */
    struct rj_counter *window;
};

struct rj_endpoint_plan {
    int64_t receiver_id;
    int64_t group_tag;
    bool has_group_tag;
    bool is_multi_destination;
    int32_t receive_timestamp_offset;
    int32_t media_timestamp_offset;
};

struct rj_image_plan {
    struct rj_log log;
    int64_t position;
    /* For one that a predecessor made. It needs no SETUP, and `position` is what was consumed. */
    bool is_resumed;
    int64_t complete;
    int64_t high_water;
    int64_t transport_id; /* on which its SETUP came; it may be gone by now */
    struct rj_address source;
    int32_t window;
    enum rj_congestion_kind congestion;
    int64_t nak_delay_ns;
    bool is_reliable;
    bool is_group;
    struct rj_image_link *link;
    struct rj_receiver_counters counters;
};

enum rj_receiver_message_kind {
    RJ_RECEIVE_ATTACH_SOCKET, /* a send endpoint's, since the receiver reads every port */
    RJ_RECEIVE_DETACH_SOCKET,
    RJ_RECEIVE_ADD_ENDPOINT,
    RJ_RECEIVE_REMOVE_ENDPOINT, /* it has no transport, subscription or image left */
    RJ_RECEIVE_ADD_TRANSPORT,
    RJ_RECEIVE_MOVE_CONTROL,
    RJ_RECEIVE_REMOVE_TRANSPORT,
    /* The rest name a stream. */
    RJ_RECEIVE_ADD_SUBSCRIPTION, /* counted: once for each subscription */
    RJ_RECEIVE_REMOVE_SUBSCRIPTION,
    RJ_RECEIVE_ASK_FOR_SETUP,
    /* One of these two answers each RJ_CONDUCTOR_NEW_SESSION. */
    RJ_RECEIVE_ADD_IMAGE,
    RJ_RECEIVE_REFUSE_SESSION,
    RJ_RECEIVE_REJECT_IMAGE,
    RJ_RECEIVE_SET_RESPONSE,
    RJ_RECEIVE_REMOVE_IMAGE,
    RJ_RECEIVE_BLOCK_SESSION, /* one that a predecessor had blocked */
};

struct rj_receiver_message {
    enum rj_receiver_message_kind kind;
    int64_t endpoint_id;
    int32_t session_id;
    int32_t stream_id;
    union {
        struct rj_endpoint_plan endpoint;
        /* Also for attaching and detaching, where only the socket counts. */
        struct {
            int64_t id;
            struct rj_socket socket;
            /* Where its control frames go; if unset, to the source of each stream. */
            struct rj_address control;
            bool registers; /* `control` is a dynamic MDC or response publisher */
            bool is_named;  /* say when it falls silent, so that the name is looked up again */
        } transport;
        bool is_for_any_session; /* a subscription */
        struct rj_image_plan image;
        const char *reason; /* of a rejection; it lasts until the image is removed */
        struct {
            bool is_wanted;
            int32_t session_id;
        } response;
        bool blocks_session; /* on removal: make no new image while the stream is subscribed */
    };
};
