/* The driver's allocator of counters. One thread at a time: start-up, then the conductor.
 *
 * A freed counter rests before it is used again, because a client may go on writing to it until
 * it has read the event that ended it, or be in the middle of reading it. Only a local address
 * counter can come back sooner, and only to show the very same address: clients never write to
 * those, and a destination that is added and removed at speed would otherwise use up the store. */
#pragma once

#include "shm/codec.h"
#include "shm/counters.h"
#include "shm/list.h"

#define RJ_RECENT_ADDRESSES 4096

struct rj_counter_rest {
    struct rj_list link;
    int64_t until_ns; /* 0 unless it is resting */
};

/* Between a store in a sparse file, and the thread that allocates that file's pages. */
struct rj_counter_pages {
    int32_t wanted;    /* by the store: ids below this */
    int32_t allocated; /* ids below this have pages */
    bool is_starved;   /* the last try for more failed */
};

#define RJ_MOST_KEPT_COUNTERS 12

/* The counters that a predecessor had made for something that is now being made again. */
struct rj_kept_counters {
    int32_t count;
    int32_t ids[RJ_MOST_KEPT_COUNTERS];
};

struct rj_counter_store {
    /* While it is set, an allocation takes the first of these that has its type, as it is. If it
     * needs a new one and there is none, it sets `is_short` and gives one that nobody reads. */
    struct rj_kept_counters *kept;
    bool is_short;
    struct rj_counter_pages *pages; /* NULL if every counter has them */
    struct rj_counters counters;
    struct rj_counter_rest *rests; /* by counter id */
    int64_t rest_ns;
    int32_t never_used;     /* the lowest such id */
    struct rj_list resting; /* oldest first */
    struct rj_list ready;
    int32_t resting_count;
    int32_t ready_count;
    int32_t recent_addresses[RJ_RECENT_ADDRESSES]; /* counter ids, by the hash of the label */
};

struct rj_counter_description {
    int32_t type;
    const void *key;
    int32_t key_length;   /* cut to RJ_COUNTER_KEY_SIZE */
    struct rj_text label; /* cut to RJ_COUNTER_LABEL_SIZE */
    int64_t registration_id;
    int64_t owner_id;
    int64_t reference_id;
    int64_t value;
};

/* `rests` has one zeroed element for each counter, and outlives the store, which must not move. */
void rj_counter_store_init(struct rj_counter_store *store, const struct rj_counters *counters,
                           struct rj_counter_rest *rests, int64_t rest_ns);

/* Ends the rests that are over, and returns how many counters of any kind can be allocated now. */
int32_t rj_counter_store_available(struct rj_counter_store *store, int64_t now_ns);

enum rj_counter_growth {
    RJ_COUNTERS_COMPLETE, /* all have pages */
    RJ_COUNTERS_GROWING,
    RJ_COUNTERS_STARVED,
};

/* Asks for the pages of `count` more counters, and says whether any more can be expected. */
enum rj_counter_growth rj_counter_store_expect(struct rj_counter_store *store, int32_t count);

/* NULL if none is available. */
struct rj_counter *rj_counter_store_allocate(struct rj_counter_store *store,
                                             const struct rj_counter_description *description);

/* NULL is ignored. */
void rj_counter_store_free(struct rj_counter_store *store, struct rj_counter *counter,
                           int64_t now_ns, int64_t epoch_ms);

/* Sets aside the unused ids below `first`, for a successor that starts with more counters. */
void rj_counter_store_reserve(struct rj_counter_store *store, int32_t first);

/* Takes in what a predecessor left from there on. Its free counters rest anew. */
void rj_counter_store_resume(struct rj_counter_store *store, int64_t now_ns);
