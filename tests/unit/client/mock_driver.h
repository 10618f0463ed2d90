/* A small driver in plain memory, with the platform on which clients reach it. Every channel acts
 * like aeron:ipc, and one that contains "bad" is refused. */
#pragma once

#include "client/link/platform.h"
#include "shm/cnc.h"
#include "shm/command_reader.h"
#include "shm/commands.h"
#include "shm/counter_store.h"
#include "shm/events.h"
#include "shm/log.h"

#define MOCK_RING 4096
#define MOCK_TERM RJ_TERM_MIN
#define MOCK_MTU 1408
#define MOCK_PID 4242
#define MOCK_HELD_LIMIT 512

enum mock_kind {
    MOCK_PUBLICATION,
    MOCK_SUBSCRIPTION,
    MOCK_DESTINATION,
    MOCK_COUNTER,
    MOCK_IMAGE,
};

struct mock_item {
    enum mock_kind kind;
    int64_t id;
    int64_t client_id;
    int64_t parent_id; /* of a destination; the subscription of an image */
    int32_t stream_id;
    struct rj_counter *counter; /* limit, position, status or the counter itself */
    struct rj_log log;
    int64_t cleaned;
    char text[96];
};

struct mock {
    struct rj_client_platform platform;
    int64_t now_ns; /* fake, unless has_real_clock */
    bool has_real_clock;

    bool is_stock;
    bool is_alive;        /* holds its lock */
    bool is_stopped;      /* does nothing at all */
    bool is_deaf;         /* beats, but leaves the ring alone */
    int cnc_error;        /* what mapping cnc.dat fails with */
    int log_error;        /* the same for logs */
    int64_t map_ns;       /* how long a mapping takes */
    bool holds_mappings;  /* the mapping of a log waits while this is set, for up to 20 s */
    int held_mappings;    /* how many are waiting */
    int32_t refused_type; /* every such command is refused */

    struct rj_mapping file;
    struct rj_cnc cnc;
    struct rj_command_reader reader;
    struct rj_counter_store store;
    int64_t event_tail;
    struct rj_counter *heartbeats[64];
    int heartbeat_count;

    struct mock_item *items;
    int item_count;
    void *slot_locks[RJ_CLIENT_SLOTS + 1];
    void **allocations; /* kept to the end, as old clients may still use them */
    int allocation_count;

    int command_counts[RJ_COMMAND_LAST + 1];
    int32_t history[4096]; /* the stream id of each of the first commands */
    int history_count;
    int64_t longest_silence_ms; /* of the first client, as seen after each slow mapping */
    int mapped;
    int retired;
};

struct mock *mock_new(void);
void mock_free(struct mock *mock);

/* A fresh run in the same directory. */
void mock_start(struct mock *mock);

/* One duty cycle; fits a client's idle hook. */
int mock_work(void *context);

void mock_emit(struct mock *mock, struct rj_event event);
void mock_time_out(struct mock *mock, int64_t client_id);

/* Takes the ring's free space as other clients' adds would, or all of it. */
void mock_fill_ring(struct mock *mock, bool leaves_headroom);

int mock_count(struct mock *mock, enum mock_kind kind);
struct mock_item *mock_first(struct mock *mock, enum mock_kind kind);
