/* What the conductor holds. Only its thread touches any of it.
 *
 *   account ── holds ──▶ registration: a publisher's handle, a subscriber, or a counter
 *   subscriber ── has ──▶ interest (its channel, and each IPC or spy destination)
 *   interest ◀── reader ──▶ stream (a log: local, written by publishers, or remote, by the
 * receiver) stream, interest ──▶ endpoint ──▶ sockets, and send destinations */
#pragma once

#include "dpdk_driver/base/poll_set.h"
#include "dpdk_driver/base/random.h"
#include "dpdk_driver/base/table.h"
#include "dpdk_driver/conductor/backing.h"
#include "dpdk_driver/conductor/conductor.h"
#include "dpdk_driver/conductor/errands.h"
#include "dpdk_driver/conductor/outbox.h"
#include "dpdk_driver/conductor/post.h"
#include "dpdk_driver/conductor/ring_watch.h"
#include "shm/commands.h"
#include "shm/counter_store.h"

/* The second word of a key in the index; the first is the id. */
enum rj_index {
    RJ_INDEX_ACCOUNT,
    RJ_INDEX_LINE, /* by client id */
    RJ_INDEX_REGISTRATION,
    RJ_INDEX_STREAM,
    RJ_INDEX_TOPIC, /* by stream id */
    RJ_INDEX_ENDPOINT,
    RJ_INDEX_TARGET,
};

/* A client, from its first successful add. */
struct rj_account {
    struct rj_list link;
    int64_t id;
    bool is_stock; /* it has no slot in the client table */
    struct rj_counter *heartbeat;
    struct rj_counter *commands;
    int64_t last_heartbeat;
    int64_t heartbeat_changed_ns;
    struct rj_list registrations;
};

enum rj_registration_kind {
    RJ_REGISTRATION_PUBLISHER,
    RJ_REGISTRATION_SUBSCRIBER,
    RJ_REGISTRATION_COUNTER,
};

struct rj_registration {
    struct rj_list link; /* in the account */
    enum rj_registration_kind kind;
    int64_t id;
    int64_t client_id;
    struct rj_local_stream *stream; /* a publisher's */
    struct rj_list interests;       /* a subscriber's; the first is for its own channel */
    struct rj_counter *counter;
};

/* Everything that has one stream id. */
struct rj_topic {
    int32_t stream_id;
    struct rj_list streams;
    struct rj_list interests;
};

/* A channel's addresses, once its names are resolved. Those that it does not give are unset. */
struct rj_addresses {
    struct rj_address endpoint;
    struct rj_address control;
    struct rj_address interface;
};

struct rj_endpoint {
    struct rj_list link;
    int64_t id;
    bool is_sending;
    bool is_multicast;
    int32_t users; /* streams and interests */
    char *uri;     /* of the command that made it */
    struct rj_command_header creator;
    char *identity; /* NULL if only a tag can share it */
    struct rj_channel channel;
    struct rj_addresses addresses;
    struct rj_counter *status;
    struct rj_counter *destination_count;
    struct rj_list sockets;
    struct rj_list targets;
};

/* A send endpoint has one for each path that it uses. A receive endpoint has one or, under MDS, one
 * for each destination. */
struct rj_endpoint_socket {
    struct rj_list link;
    int64_t id;
    struct rj_socket socket;
    struct rj_counter *address_counter;
    struct rj_counter *status; /* the endpoint's, if that has gone and left it to this socket */
    /* The receiving side only. */
    char *uri;
    char *identity;
    struct rj_host_port control_name;
    struct rj_address control;
    bool is_resolving;
};

/* A send destination that is not learnt from the network. */
struct rj_target {
    struct rj_list link;
    int64_t id;
    int64_t client_id; /* that added it by command; else 0 */
    struct rj_endpoint *endpoint;
    struct rj_address address; /* unset while its name does not resolve */
    bool is_resolving;
    struct rj_host_port name;
};

enum rj_stream_kind {
    RJ_STREAM_IPC,
    RJ_STREAM_SENT,
    RJ_STREAM_RECEIVED,
};

enum rj_stream_state {
    RJ_STREAM_ACTIVE,
    RJ_STREAM_DRAINING,  /* nothing more will be written */
    RJ_STREAM_LINGERING, /* readers have been told that it is gone */
};

struct rj_stream {
    struct rj_poll_set_entry poll_set;
    enum rj_stream_kind kind;
    enum rj_stream_state state;
    struct rj_list readers; /* those that hold it back */
    int64_t consumed;       /* every reader, and the sender, has passed this */
    int64_t clean;          /* zeroed up to here */
    int64_t tick_ns;
    struct rj_log log;
    int32_t window;
    struct rj_backing backing;

    int64_t id;
    int64_t state_ns; /* when it entered its state */
    struct rj_list resting_readers;
    struct rj_untethered_timeouts untethered;
    struct rj_endpoint *endpoint; /* NULL for IPC, and for a remote stream once it lingers */
    struct rj_topic *topic;
    struct rj_list topic_link;
    char *channel;
    struct rj_address_text source;
    struct rj_errand *file; /* the finished job that made the log */
};

/* A log is not cleaned past this position for now. */
struct rj_spared {
    int64_t position;
    int64_t until_ns; /* 0 if unused */
};

struct rj_local_stream {
    struct rj_publication_link link; /* with the sender */
    struct rj_stream stream;
    int64_t limit;
    int64_t
        furthest; /* IPC: the furthest that any reader has come. Otherwise the sender's position */
    int64_t sample_ns;
    struct rj_spared spared[2]; /* the oldest, and all that came since, so that cleaning moves on */
    bool is_connected;
    bool spies_simulate_connection;
    bool awaits_requester; /* a response stream that has had no receiver yet */
    struct rj_counter *limit_counter;
    struct rj_counter *position_counter;
    struct rj_sender_counters sender;

    int32_t publishers;
    bool is_exclusive;
    bool is_group;
    bool is_response;
    bool is_revoked;
    bool signals_end;
    bool has_had_readers;
    int32_t start_term_id;
    int32_t start_term_offset;
    int64_t end_position;
    int64_t entity_tag;
    int64_t response_id;
    int64_t linger_ns;
    int64_t shunned_until_ns; /* IPC: no reader is linked while a rejection lasts; else 0 */
    int64_t stuck_position;
    int64_t stuck_ns;
    int64_t stuck_tail;   /* the publishers' position at that time */
    int64_t overdue_tail; /* any claim before this has outlasted the unblock timeout */
    int64_t connected_ns; /* the last tick of draining at which it had enough receivers */
};

struct rj_remote_stream {
    struct rj_image_link link; /* with the receiver */
    struct rj_stream stream;
    int64_t shown_consumed;
    int32_t path; /* and how many packets its window may put in that port's RX ring */
    int32_t window_packets;
    struct rj_receiver_counters receiver;
    enum rj_image_ending ending;
    bool wants_response;
    char *rejection;
    struct rj_loss_record *loss;
    int64_t reported_gaps;
    int64_t reported_bytes;
};

struct rj_interest {
    struct rj_list link; /* in the subscriber */
    struct rj_list topic_link;
    struct rj_list readers;
    struct rj_registration *subscriber;
    struct rj_topic *topic;
    enum rj_stream_kind kind; /* of the streams that it reads: a spy reads those that are sent */
    struct rj_endpoint *endpoint; /* RJ_STREAM_RECEIVED only */
    char *channel;
    char *spied_identity;
    int64_t channel_tag;
    bool has_session;
    int32_t session_id;
    bool is_response;   /* it wants nothing until it is given a session */
    int64_t request_id; /* the stream whose answer gave it that session */
    bool is_tethered;
    bool rejoin;
    bool is_reliable;
    bool is_sparse;
    enum rj_group_choice group;
};

enum rj_reader_state {
    RJ_READER_ACTIVE,
    RJ_READER_LINGERING, /* untethered, and told to let go; it still holds the stream back */
    RJ_READER_RESTING,
    RJ_READER_CLOSED,  /* it will not rejoin, and has no counter */
    RJ_READER_SHUNNED, /* of a rejected IPC stream; its counter shows where it really stopped */
};

struct rj_reader {
    struct rj_list link; /* in the stream */
    struct rj_counter *position;
    struct rj_list interest_link;
    struct rj_interest *interest;
    struct rj_stream *stream;
    enum rj_reader_state state;
    int64_t since_ns; /* in this state; while active, since it last kept up */
};

/* Commands that could not finish at once; see tasks.h. */
struct rj_waiting {
    struct rj_list lines;
    struct rj_list own_tasks; /* the driver's: making images, and looking names up again */
    int32_t line_count;
    int32_t abandoned_count; /* of lines */
    int32_t held_count;
    int64_t retry_ns;
};

struct rj_census {
    int32_t accounts;
    int32_t registrations; /* with IPC and spy destinations */
    int32_t local_streams;
    int32_t remote_streams;
    int32_t endpoints[2]; /* by is_sending */
    int32_t targets;
    int64_t log_bytes;
};

struct rj_conductor {
    struct rj_now now;
    int64_t rounds_ns; /* when they were last made */
    int64_t chores_ns;
    struct rj_poll_set streams;
    struct rj_ring_watch ring;
    struct rj_outbox outbox;
    struct rj_post post;
    struct rj_errands errands;
    struct rj_waiting waiting;
    struct rj_list closing_accounts;
    struct rj_statistics statistics;

    struct rj_table *index;
    struct rj_list accounts;
    struct rj_list endpoints;
    struct rj_list nothing; /* always empty */
    struct rj_census census;
    int64_t accounts_ns;
    int64_t next_serial; /* for things that clients never see; above 0 */
    int64_t next_receiver_id;
    int32_t next_session_id;
    /* Kernel sockets being opened, or waiting to be closed. Another is not opened meanwhile, or it
     * might be refused a port that is about to be free, or to be shared. */
    int32_t kernel_sockets_in_flux;
    int32_t port_sockets_in_flux; /* likewise, unicast ones being opened on DPDK ports */
    bool is_terminating;
    bool has_warned_of_ring[RJ_MAX_PORTS];
    int64_t window_packets[RJ_PATH_COUNT]; /* what the images on each port may have in flight */
    struct rj_random random;

    struct rj_conductor_config config;
    struct rj_limits limits;
    struct rj_system_buffers system_buffers;
    struct rj_cnc cnc;
    struct rj_counter_store *counters;
    struct rj_loss_report loss_report;
    struct rj_journal *journal;
    struct rj_fault fault;  /* of the step that has just failed */
    int64_t errors_paid_ns; /* when the allowance of new errors will be whole again */
    struct rj_error_writer errors;
};

static inline void *rj_index_get(const struct rj_conductor *conductor, enum rj_index index,
                                 int64_t id)
{
    return rj_table_get(conductor->index, (struct rj_key){id, index});
}

/* The index is sized by the limits, so there is always room. */
static inline void rj_index_put(struct rj_conductor *conductor, enum rj_index index, int64_t id,
                                void *value)
{
    rj_table_put(conductor->index, (struct rj_key){id, index}, value);
}

static inline void rj_index_remove(struct rj_conductor *conductor, enum rj_index index, int64_t id)
{
    rj_table_remove(conductor->index, (struct rj_key){id, index});
}

static inline struct rj_local_stream *rj_as_local(const struct rj_stream *stream)
{
    return stream != NULL && stream->kind != RJ_STREAM_RECEIVED
               ? RJ_CONTAINER(stream, struct rj_local_stream, stream)
               : NULL;
}

static inline struct rj_remote_stream *rj_as_remote(const struct rj_stream *stream)
{
    return stream != NULL && stream->kind == RJ_STREAM_RECEIVED
               ? RJ_CONTAINER(stream, struct rj_remote_stream, stream)
               : NULL;
}

static inline void rj_conductor_count(struct rj_conductor *conductor,
                                      enum rj_system_counter counter)
{
    rj_counter_add(&conductor->statistics.system[counter], 1);
}
