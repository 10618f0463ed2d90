/* A map of bounded size from two 64-bit words to a pointer. One thread only. Only its creation and
 * rj_table_make_room() allocate.
 *
 * It is not rte_hash, which scatters keys over the whole table and takes its slots in rotation.
 * With tables sized for the limits and nearly empty, that made each new id a cache miss, and a
 * fifth of the cost of a command. Here consecutive ids share cache lines, and a freed entry is used
 * next. */
#pragma once

#include "shm/atomic.h"

struct rj_key {
    int64_t first;
    int64_t second;
};

/* Entries are numbered from 1; 0 ends a chain. */
struct rj_table_entry {
    struct rj_key key;
    void *value;
    uint32_t next;
};

struct rj_table {
    uint32_t *chains;
    struct rj_table_entry *entries;
    uint64_t multiplier;
    uint32_t mask;
    int shift; /* leaves as many of a word's top bits as the mask has */
    uint32_t first_free;
    int32_t ever_used;
    int32_t count;
    int32_t capacity;
};

static inline struct rj_key rj_id_key(int64_t id)
{
    return (struct rj_key){id, 0};
}

static inline bool rj_key_equal(struct rj_key a, struct rj_key b)
{
    return a.first == b.first && a.second == b.second;
}

/* What the network chooses belongs in the second word of a key, and then `seed` must be random, so
 * that nobody can pick keys that collide. Otherwise it may be 0. NULL without memory. */
struct rj_table *rj_table_create(int32_t capacity, uint64_t seed);

/* NULL is ignored. */
void rj_table_destroy(struct rj_table *table);

/* The link that leads to the key's entry, or the 0 that ends its chain. */
static inline uint32_t *rj_table_link(const struct rj_table *table, struct rj_key key)
{
    uint64_t first = (uint64_t)key.first;
    uint64_t hash = first + (first >> 16) + (first >> 32) +
                    ((uint64_t)key.second * table->multiplier >> table->shift);
    uint32_t *link = &table->chains[hash & table->mask];
    while (*link != 0 && !rj_key_equal(table->entries[*link].key, key)) {
        link = &table->entries[*link].next;
    }
    return link;
}

/* NULL if absent. */
static inline void *rj_table_get(const struct rj_table *table, struct rj_key key)
{
    return table->entries[*rj_table_link(table, key)].value;
}

/* Adds or replaces. False if the table is full. */
bool rj_table_put(struct rj_table *table, struct rj_key key, void *value);

/* Replaces a full table by a larger one. False, with the table as it was, without memory. */
bool rj_table_make_room(struct rj_table **table);

void rj_table_remove(struct rj_table *table, struct rj_key key);

static inline int32_t rj_table_count(const struct rj_table *table)
{
    return table->count;
}
