/* Counters: positions, limits, states and statistics, each a value and a description.
 *
 * Only the driver allocates and frees them (counter_store.h). A scan goes up from id 0 and stops at
 * the first record that is UNUSED. */
#pragma once

#include "shm/address.h"

#define RJ_COUNTER_KEY_SIZE 112
#define RJ_COUNTER_LABEL_SIZE 380
#define RJ_NO_COUNTER (-1)
#define RJ_COUNTER_NO_OWNER (-1)

enum rj_counter_state {
    RJ_COUNTER_RECLAIMED = -1,
    RJ_COUNTER_UNUSED = 0,
    RJ_COUNTER_ALLOCATED = 1,
};

/* With the key of each. */
enum rj_counter_type {
    RJ_COUNTER_TYPE_SYSTEM = 0,                /* its own id, as an int32 */
    RJ_COUNTER_TYPE_PUBLISHER_LIMIT = 1,       /* stream */
    RJ_COUNTER_TYPE_SENDER_POSITION = 2,       /* stream */
    RJ_COUNTER_TYPE_RECEIVER_HIGH_WATER = 3,   /* stream */
    RJ_COUNTER_TYPE_SUBSCRIBER_POSITION = 4,   /* stream */
    RJ_COUNTER_TYPE_RECEIVER_POSITION = 5,     /* stream */
    RJ_COUNTER_TYPE_SEND_CHANNEL = 6,          /* channel */
    RJ_COUNTER_TYPE_RECEIVE_CHANNEL = 7,       /* channel */
    RJ_COUNTER_TYPE_SENDER_LIMIT = 9,          /* stream */
    RJ_COUNTER_TYPE_IMAGE_INDICATOR = 10,      /* stream */
    RJ_COUNTER_TYPE_CLIENT_HEARTBEAT = 11,     /* the client id, as an int64 */
    RJ_COUNTER_TYPE_PUBLISHER_POSITION = 12,   /* stream */
    RJ_COUNTER_TYPE_SENDER_BACK_PRESSURE = 13, /* stream */
    RJ_COUNTER_TYPE_LOCAL_ADDRESS = 14,        /* address */
    RJ_COUNTER_TYPE_RESOLVER_NEIGHBOURS = 15,
    RJ_COUNTER_TYPE_RESOLVER_CACHE = 16,
    RJ_COUNTER_TYPE_FLOW_CONTROL_RECEIVERS = 17, /* stream */
    RJ_COUNTER_TYPE_DESTINATIONS = 18,           /* channel */
    RJ_COUNTER_TYPE_NAKS_RECEIVED = 19,          /* stream */
    RJ_COUNTER_TYPE_NAKS_SENT = 20,              /* stream */
    RJ_COUNTER_TYPE_RESOLVER_BOOTSTRAP = 21,     /* its index, as an int32 */

    /* Ramjet's own, in a range that Aeron leaves free. */
    RJ_COUNTER_TYPE_DRIVER = 900,          /* an enum rj_driver_counter, as an int32 */
    RJ_COUNTER_TYPE_PORT = 901,            /* port */
    RJ_COUNTER_TYPE_CLIENT_COMMANDS = 902, /* the client id, as an int64 */
    RJ_COUNTER_TYPE_CLIENT_QUEUE = 903,    /* likewise */
};

/* The values of channel and local address counters. */
enum rj_endpoint_status {
    RJ_ENDPOINT_ERRORED = -1,
    RJ_ENDPOINT_INITIALISING = 0,
    RJ_ENDPOINT_ACTIVE = 1,
    RJ_ENDPOINT_CLOSING = 2,
};

struct __attribute__((packed, aligned(4))) rj_stream_counter_key {
    int64_t registration_id;
    int32_t session_id;
    int32_t stream_id;
    int32_t channel_length;
    char channel[92];
};

struct rj_channel_counter_key {
    int32_t channel_length;
    char channel[108];
};

struct rj_address_counter_key {
    int32_t status_counter_id;
    int32_t address_length;
    char address[104];
};

struct rj_port_counter_key {
    int32_t path;      /* the port's number in the settings, or RJ_PATH_KERNEL */
    int32_t statistic; /* an enum rj_port_counter */
};

struct rj_counter {
    int64_t value;
    int64_t registration_id;
    int64_t owner_id;
    int64_t reference_id;
    /* Ramjet's own, where Aeron has padding. The sender writes them, for tools. */
    int64_t retransmitted_bytes;       /* in a count of NAKs received: what they drew */
    struct rj_shared_address receiver; /* in a sender limit: whose window sets it, if anyone's */
    uint32_t ticket;                   /* in a publisher limit; see doorbell.h */
    union {
        /* In a sender position: its class as URI parameters, or empty. The conductor writes it. */
        char traffic_class[64];
        /* In a sender limit, for a client's flush: see struct rj_flow_control. */
        struct {
            int64_t received_position;
            int64_t missed_position;
            int32_t widest_window;
        };
    };
};
RJ_ASSERT_OFFSET(rj_counter, received_position, 64);
RJ_ASSERT_SIZE(rj_counter, 128);

struct rj_counter_metadata {
    int32_t state;
    int32_t type;
    int64_t reuse_epoch_ms;
    union {
        uint8_t bytes[RJ_COUNTER_KEY_SIZE];
        int32_t index;
        int64_t client_id;
        struct rj_stream_counter_key stream;
        struct rj_channel_counter_key channel;
        struct rj_address_counter_key address;
        struct rj_port_counter_key port;
    } key;
    int32_t label_length;
    char label[RJ_COUNTER_LABEL_SIZE];
};
RJ_ASSERT_OFFSET(rj_counter_metadata, key, 16);
RJ_ASSERT_OFFSET(rj_counter_metadata, label_length, 128);
RJ_ASSERT_SIZE(rj_counter_metadata, 512);

struct rj_counters {
    struct rj_counter_metadata *metadata;
    struct rj_counter *values;
    int32_t capacity;
};

/* Pairs with rj_counter_set(), or its like in a stock client or driver. */
static inline int64_t rj_counter_get(const struct rj_counter *counter)
{
    return rj_load_acquire(&counter->value);
}

static inline void rj_counter_set(struct rj_counter *counter, int64_t value)
{
    rj_store_release(&counter->value, value);
}

/* For a counter with one writer. */
static inline void rj_counter_add(struct rj_counter *counter, int64_t amount)
{
    rj_counter_set(counter,
                   (int64_t)((uint64_t)rj_load_relaxed(&counter->value) + (uint64_t)amount));
}

/* For a counter that several threads raise. */
static inline void rj_counter_add_shared(struct rj_counter *counter, int64_t amount)
{
    rj_fetch_add(&counter->value, amount);
}

/* For a counter with one writer, which holds the largest value seen. */
static inline void rj_counter_raise_to(struct rj_counter *counter, int64_t value)
{
    if (value > rj_load_relaxed(&counter->value)) {
        rj_counter_set(counter, value);
    }
}

static inline int32_t rj_counter_id(const struct rj_counters *counters,
                                    const struct rj_counter *counter)
{
    return counter != NULL ? (int32_t)(counter - counters->values) : RJ_NO_COUNTER;
}

/* The first allocated counter after `id`, or RJ_NO_COUNTER. Start a scan from RJ_NO_COUNTER. */
int32_t rj_counters_next(const struct rj_counters *counters, int32_t id);

/* The allocated counter with this type and registration id, or RJ_NO_COUNTER. */
int32_t rj_counters_find(const struct rj_counters *counters, int32_t type, int64_t registration_id);

/* Copies the label, with a terminator. */
void rj_counters_label(const struct rj_counters *counters, int32_t id,
                       char label[RJ_COUNTER_LABEL_SIZE + 1]);

/* Adds to the label as much of `text` as fits. One writer at a time. */
void rj_counters_extend_label(const struct rj_counters *counters, int32_t id, const char *text);
