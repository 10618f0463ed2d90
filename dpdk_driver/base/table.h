/* A map of bounded size from two 64-bit words to a pointer, on rte_hash. One thread only.
 * Creating one needs EAL; after that it never allocates. */
#pragma once

#include "shm/fault.h"

struct rj_table;

struct rj_key {
    int64_t first;
    int64_t second;
};

static inline struct rj_key rj_id_key(int64_t id)
{
    return (struct rj_key){id, 0};
}

/* A stream's key within one endpoint. */
static inline struct rj_key rj_stream_key(int64_t endpoint_id, int32_t session_id,
                                          int32_t stream_id)
{
    return (struct rj_key){endpoint_id,
                           (int64_t)((uint64_t)(uint32_t)session_id << 32 | (uint32_t)stream_id)};
}

static inline bool rj_key_equal(struct rj_key a, struct rj_key b)
{
    return a.first == b.first && a.second == b.second;
}

/* NULL if DPDK's memory is used up. It holds at least `capacity` entries, whatever their keys. */
struct rj_table *rj_table_create(int32_t capacity, struct rj_fault *fault);

/* NULL is ignored. */
void rj_table_destroy(struct rj_table *table);

/* NULL if absent. */
void *rj_table_get(const struct rj_table *table, struct rj_key key);

/* Adds or replaces. False if the table is full. */
bool rj_table_put(struct rj_table *table, struct rj_key key, void *value);

void rj_table_remove(struct rj_table *table, struct rj_key key);

int32_t rj_table_count(const struct rj_table *table);
