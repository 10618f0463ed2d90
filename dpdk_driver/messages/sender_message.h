/* The conductor's messages to the sender. The conductor keeps within the limits that the sender's
 * pools are sized by, and adds nothing to an endpoint that is not there. */
#pragma once

#include "dpdk_driver/base/socket.h"
#include "dpdk_driver/protocol/channel/channel.h"
#include "shm/counters.h"
#include "shm/log.h"

/* Where an endpoint's frames go. */
enum rj_cast {
    RJ_CAST_FIXED,    /* to destinations that the conductor adds: unicast, multicast, manual MDC */
    RJ_CAST_DYNAMIC,  /* also to whoever sends it a status message */
    RJ_CAST_RESPONSE, /* for each publication, to whoever asked it for a SETUP */
};

/* What the conductor and the sender tell each other of one publication, at any time. */
struct rj_publication_link {
    /* The sender writes. */
    _Alignas(2 * RJ_CACHE_LINE) bool has_receivers;
    bool is_connected;       /* and as many as flow control asks for */
    bool has_receiver_ended; /* a receiver has said that it is leaving */
    bool is_damaged;         /* the frame at the sender's position is junk */
    int64_t end_shown_ns;    /* when a heartbeat first told of the end; or 0 */
    /* The conductor writes: while spies stand in for receivers, the fastest spy's position. */
    _Alignas(2 * RJ_CACHE_LINE) int64_t spy_position;
};

struct rj_sender_counters {
    struct rj_counter *position;
    struct rj_counter *limit;
    struct rj_counter *back_pressure;
    struct rj_counter *naks;
    struct rj_counter *receivers; /* NULL under max flow control */
};

struct rj_publication_plan {
    int64_t id;
    struct rj_log log;
    int64_t position; /* where its stream starts */
    int64_t sent;     /* these two are further on if a predecessor has sent some of it */
    int64_t limit;
    struct rj_flow_control_options flow;
    struct rj_traffic_class traffic;
    int32_t max_resend;
    bool is_group;
    bool signals_end;
    bool wants_response;
    bool is_resumed;
    struct rj_publication_link *link;
    struct rj_sender_counters counters;
    struct rj_counter *publisher_limit; /* the sender writes only its ticket */
};

enum rj_sender_message_kind {
    RJ_SEND_ADD_ENDPOINT,
    RJ_SEND_ADD_SOCKET,
    RJ_SEND_REMOVE_ENDPOINT, /* with its destinations; it has no publication left */
    RJ_SEND_SET_DESTINATION, /* adds it, or gives it a new address */
    RJ_SEND_REMOVE_DESTINATION,
    RJ_SEND_ADD_PUBLICATION,
    RJ_SEND_END_PUBLICATION,
    RJ_SEND_REMOVE_PUBLICATION,
    RJ_SEND_SET_CLASS,
    RJ_SEND_SET_LINES, /* for no endpoint */
};

struct rj_sender_message {
    enum rj_sender_message_kind kind;
    int64_t endpoint_id;
    union {
        struct {
            enum rj_cast cast;
            int32_t timestamp_offset;
            uint8_t ttl;
            struct rj_counter *destination_count; /* or NULL */
        } endpoint;
        struct rj_socket socket; /* one for each path that the endpoint's destinations use */
        struct {
            int64_t id;
            int64_t reported_id;       /* what a publication error calls it: its id, or -1 */
            struct rj_address address; /* unset while its name does not resolve */
            int32_t path;
            bool is_named; /* say when it falls silent, so that the name is looked up again */
        } destination;
        struct rj_publication_plan publication;
        struct {
            int32_t session_id;
            int32_t stream_id;
            int64_t end_position;
            bool is_revoked;
            struct rj_traffic_class traffic;
        } stream;
        struct rj_lines_config lines;
    };
};

/* The tag of a send endpoint's socket, which comes back on each datagram. */
static inline uint64_t rj_send_tag(int64_t endpoint_id, int32_t path)
{
    return (uint64_t)endpoint_id * RJ_PATH_COUNT + (uint64_t)path;
}
