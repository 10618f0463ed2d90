/* A channel URI, read into plain data. Nothing is resolved or looked up here.
 *
 * To add a parameter:
 *   1. Add its key to RJ_URI_KEYS in parameters.h.
 *   2. Add its field here: to rj_channel_options if a setting gives its default, and otherwise
 *      to rj_channel.
 *   3. Read it with one rj_parameter_*() call in publication.c, subscription.c or, for both sides,
 *      channel.c. In the first two, read_network() has those that only UDP reads.
 *   4. If a pipeline needs it, add it to rj_publication_plan, rj_image_plan or rj_endpoint_plan, in
 *      messages/. conductor/resources/ fills those, the first by way of rj_publication_facts.
 *   5. If publishers that share a log must agree on it, add it to check_shared() in
 *      conductor/commands/publication_commands.c.
 *   6. A successor reads the URI again, with its own defaults. If a stream must keep the old one,
 *      save it: see conductor/resume/records.h.
 *   7. Add its row to docs/channels.md, and that of its setting to settings/rows_streams.c. */
#pragma once

#include "dpdk_driver/protocol/channel/traffic_class.h"
#include "shm/fault.h"

#define RJ_NO_TAG (-1)
#define RJ_NO_RESPONSE (-1)
#define RJ_RESPONSE_PROTOTYPE (-2)

enum rj_control_mode {
    RJ_CONTROL_NONE,
    RJ_CONTROL_MANUAL,
    RJ_CONTROL_DYNAMIC,
    RJ_CONTROL_RESPONSE,
};

enum rj_flow_control_strategy {
    RJ_FLOW_CONTROL_MAX,
    RJ_FLOW_CONTROL_MIN,
    RJ_FLOW_CONTROL_TAGGED,
};

struct rj_flow_control_options {
    enum rj_flow_control_strategy strategy;
    int64_t group_tag;
    int32_t group_size; /* the fewest receivers that count as connected */
    int64_t receiver_timeout_ns;
    int32_t retransmit_windows; /* rrwm */
};

enum rj_congestion_kind {
    RJ_CONGESTION_STATIC,
    RJ_CONGESTION_CUBIC,
};

enum rj_group_choice {
    RJ_GROUP_INFER,
    RJ_GROUP_YES,
    RJ_GROUP_NO,
};

struct rj_untethered_timeouts {
    int64_t window_limit_ns;
    int64_t linger_ns; /* in the defaults, 0 means the same as window_limit_ns */
    int64_t resting_ns;
};

/* The parameters that have a default in the settings. */
struct rj_channel_options {
    int32_t term_length;
    int32_t mtu;
    /* In the defaults, an upper bound, or 0 for none. After parsing, the window itself. */
    int32_t publication_window;
    int64_t linger_ns;
    bool spies_simulate_connection;
    bool is_sparse;
    int32_t max_resend;
    struct rj_flow_control_options flow; /* for multicast and MDC */
    uint8_t ttl;

    bool has_group_tag;
    int64_t group_tag;
    enum rj_congestion_kind congestion;
    int32_t receiver_window;
    int64_t nak_delay_ns;
    bool is_reliable;
    enum rj_group_choice group;
    bool rejoin;
    bool is_tethered;
    struct rj_untethered_timeouts untethered;

    int32_t send_buffer;
    int32_t receive_buffer;
};

struct rj_channel_defaults {
    struct rj_channel_options options;
    int32_t ipc_term_length;
    int32_t ipc_mtu;
    int32_t ipc_publication_window;
};

/* Which parameters the URI states, where that matters. */
enum rj_stated {
    RJ_STATED_SESSION_ID = 1 << 0,  /* as a number */
    RJ_STATED_SESSION_TAG = 1 << 1, /* as tag:N */
    RJ_STATED_STREAM_ID = 1 << 2,
    RJ_STATED_TERM_LENGTH = 1 << 3,
    RJ_STATED_MTU = 1 << 4,
    RJ_STATED_POSITION = 1 << 5, /* all three keys */
    RJ_STATED_PUBLICATION_WINDOW = 1 << 6,
    RJ_STATED_SEND_BUFFER = 1 << 7,
    RJ_STATED_RECEIVE_BUFFER = 1 << 8,
    RJ_STATED_RECEIVER_WINDOW = 1 << 9,
    RJ_STATED_RESPONSE_ID = 1 << 10,
    RJ_STATED_FLOW_CONTROL = 1 << 11,
};

struct rj_channel {
    bool is_ipc;
    bool is_spy;
    unsigned stated;
    struct rj_host_port endpoint;
    struct rj_host_port control;
    struct rj_interface_pattern interface;
    struct rj_sources sources;
    struct rj_sources control_sources;
    enum rj_control_mode control_mode;
    int64_t channel_tag; /* or RJ_NO_TAG */
    int64_t entity_tag;
    int32_t session_id;
    int64_t session_tag;
    int32_t stream_id;
    int32_t initial_term_id;
    int32_t term_id;
    int32_t term_offset;
    bool signals_end;
    int64_t response_id; /* or RJ_NO_RESPONSE, or RJ_RESPONSE_PROTOTYPE */
    int32_t send_timestamp_offset;
    int32_t receive_timestamp_offset;
    int32_t media_timestamp_offset;
    struct rj_traffic_class traffic;
    struct rj_channel_options options; /* the defaults, for UDP or IPC, under what the URI states */
};

/* What the URI is for. Parameters of the other side are ignored, unread. */
enum rj_channel_use {
    RJ_USE_PUBLICATION,
    RJ_USE_SUBSCRIPTION,
    RJ_USE_SEND_DESTINATION,
    RJ_USE_RECEIVE_DESTINATION,
};

/* Makes every check that needs only the text and the defaults. The fault points at what is wrong
 * and says what would be right; it does not repeat the URI, which the caller adds.
 *
 * With session-id=tag:N the lengths are the tagged publication's, so the caller replaces them, sets
 * the window, and checks term-offset. */
bool rj_channel_parse(struct rj_channel *channel, struct rj_text uri, enum rj_channel_use use,
                      const struct rj_channel_defaults *defaults, struct rj_fault *fault);

/* True if the URI has an unknown key that is nearly a known one. `warning` then names the first
 * such key and what was probably meant. Its text has nothing else of the URI, so equal slips read
 * alike. */
bool rj_channel_find_near_miss(struct rj_text uri, struct rj_fault *warning);

static inline bool rj_host_is_given(const struct rj_host_port *where)
{
    return where->host[0] != '\0';
}
