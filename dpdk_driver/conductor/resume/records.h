/* The layouts of the records in resume.dat, which are a stored format.
 *
 * A record has a body, the ids of its counters, and three texts. A later release may add fields to
 * the end of a body, if 0 means what the release before it did. Any other change needs a new
 * RJ_STATE_VERSION and a migration.
 *
 * A record has what the channel's URI does not say. The URI is read again by the successor, so new
 * defaults apply to old streams, apart from those that a log's metadata holds. */
#pragma once

#include "dpdk_driver/conductor/resources/udp_channel.h"
#include "dpdk_driver/conductor/services/saved.h"

struct rj_client_record {
    int64_t id;
    uint8_t is_stock;
    uint8_t is_closing;
    uint8_t unused[6];
};
RJ_ASSERT_SIZE(rj_client_record, 16);

/* Also the whole body of a client's counter. Records name clients and subscriptions by order. */
struct rj_registration_record {
    int64_t id;
    int64_t client;
};

struct rj_socket_record {
    int32_t path;
    struct rj_address local;
    struct rj_address source;
};

/* Text: its channel. Also for a further socket of a send endpoint, and for a transport. */
struct rj_endpoint_record {
    int64_t id;
    int64_t transport_id;
    int64_t creator_client_id;
    int64_t creator_id;
    int64_t receiver_id;
    struct rj_addresses addresses;
    struct rj_socket_record socket; /* all zeros for a receive endpoint */
    uint8_t unused[8];
};
RJ_ASSERT_SIZE(rj_endpoint_record, 152);

/* Text: its host, as written. */
struct rj_destination_record {
    int64_t id;
    int64_t client_id;
    int64_t endpoint_id;
    struct rj_address address;
    struct rj_address named_address;
    int32_t named_port;
    int32_t path;
};
RJ_ASSERT_SIZE(rj_destination_record, 72);

/* Texts: its channel, and the form that it spies on. */
struct rj_subscription_record {
    struct rj_registration_record registration;
    int64_t parent;      /* or 0 */
    int64_t endpoint_id; /* or 0 */
    int64_t channel_tag;
    int64_t request_id;
    int32_t stream_id;
    int32_t session_id;
    uint8_t is_spy;
    uint8_t has_session;
    uint8_t is_response;
    uint8_t is_tethered;
    uint8_t rejoin;
    uint8_t is_reliable;
    uint8_t is_sparse;
    uint8_t group;
};
RJ_ASSERT_SIZE(rj_subscription_record, 64);

/* Texts: its channel, and the path of its log. Its positions are as of its last change; the log
 * and the counters have later ones. */
struct rj_stream_record {
    int64_t id;
    int64_t owner_id;
    int64_t endpoint_id; /* or 0 */
    int64_t start;
    int64_t backed_length;
    int64_t clean;
    int64_t consumed;
    int32_t session_id;
    int32_t stream_id;
    int32_t initial_term_id;
    int32_t term_length;
    int32_t mtu;
    int32_t window;
    int32_t page_size;
    uint8_t state;
    uint8_t is_sparse;
    uint8_t has_holes;
    uint8_t unused[9];
};
RJ_ASSERT_SIZE(rj_stream_record, 96);

struct rj_publication_record {
    struct rj_stream_record stream;
    int64_t furthest;
    int64_t end_position;
    int32_t start_term_id;
    int32_t start_term_offset;
    uint8_t is_exclusive;
    uint8_t is_revoked;
    uint8_t is_rejected;
    uint8_t is_wanted;
    uint8_t awaits_requester;
    uint8_t spies_simulate_connection;
    uint8_t has_had_subscribers;
    uint8_t unused;
};
RJ_ASSERT_SIZE(rj_publication_record, 128);

/* The third text is the reason for its rejection. */
struct rj_image_record {
    struct rj_stream_record stream;
    int64_t transport_id;
    struct rj_address source;
    uint8_t is_reliable;
    uint8_t is_group;
    uint8_t wants_response;
    uint8_t is_rejected;
    uint8_t ending;
    uint8_t unused[7];
};
RJ_ASSERT_SIZE(rj_image_record, 136);

struct rj_publisher_record {
    struct rj_registration_record registration;
    int64_t publication_id;
};
RJ_ASSERT_SIZE(rj_publisher_record, 24);

/* Also for a blocked session. */
struct rj_subscriber_record {
    int64_t subscription;
    int64_t stream_id;
    int32_t state;
    int32_t session_id;
};
RJ_ASSERT_SIZE(rj_subscriber_record, 24);

/* For a buffer, and for an event that waits, whose text is its message. */
struct rj_events_record {
    int64_t client_id; /* whom the buffer has overtaken, or whom the event is for */
    int64_t latest;
    int64_t tail;
    int32_t slot;
    int32_t type;
};
RJ_ASSERT_SIZE(rj_events_record, 32);

/* Texts: its text, and its key. */
struct rj_command_record {
    int64_t client_id;
    int64_t correlation_id;
    int64_t target_id;
    int64_t argument;
    int32_t type;
    int32_t stream_id;
    int32_t counter_type;
    int32_t handling;
};
RJ_ASSERT_SIZE(rj_command_record, 48);

struct rj_saved_record {
    int32_t kind;
    int32_t body_size;
    union {
        struct rj_image_record image;
        struct rj_endpoint_record endpoint;
        struct rj_client_record client;
        struct rj_registration_record registration;
        struct rj_destination_record destination;
        struct rj_subscription_record subscription;
        struct rj_stream_record stream;
        struct rj_publication_record publication;
        struct rj_publisher_record publisher;
        struct rj_subscriber_record subscriber;
        struct rj_events_record events;
        struct rj_command_record command;
    } body;
    struct rj_kept_counters counters;
    struct rj_text texts[3];
};

void rj_record_encode(struct rj_saved_record *record, struct rj_codec *codec);

/* False if it is cut short. Its texts point into `stored`. No field is checked. */
bool rj_record_decode(struct rj_saved_record *record, const struct rj_state_record *stored);

/* The log that a stream's record names. False if its path is too long. */
bool rj_record_log_file(const struct rj_saved_record *record, struct rj_log_file *file);
