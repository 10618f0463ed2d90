#include "shm/table.h"

#include <stdlib.h>
#include <string.h>

#include "shm/mapping.h"

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)
#define GROWTH 4
#define LINE_PAIR 128 /* neighbouring cache lines are fetched in pairs */

struct rj_table *rj_table_create(int32_t capacity, uint64_t seed)
{
    int bits = 1;
    while ((INT64_C(1) << bits) < capacity) {
        bits++;
    }
    size_t chains = (size_t)1 << bits;
    size_t chains_size = (size_t)rj_align((int64_t)(chains * sizeof(uint32_t)), LINE_PAIR);
    struct rj_table *table = malloc(sizeof(*table));
    if (table == NULL) {
        return NULL;
    }
    *table = (struct rj_table){
        .chains = aligned_alloc(LINE_PAIR, chains_size),
        .entries = rj_reserve(((size_t)capacity + 1) * sizeof(struct rj_table_entry)),
        .multiplier = (seed + 1) * GOLDEN_RATIO | 1,
        .mask = (uint32_t)(chains - 1),
        .shift = 64 - bits,
        .capacity = capacity,
    };
    if (table->chains == NULL || table->entries == NULL) {
        rj_table_destroy(table);
        return NULL;
    }
    memset(table->chains, 0, chains_size);
    return table;
}

void rj_table_destroy(struct rj_table *table)
{
    if (table != NULL) {
        free(table->chains);
        free(table->entries);
        free(table);
    }
}

bool rj_table_put(struct rj_table *table, struct rj_key key, void *value)
{
    uint32_t *link = rj_table_link(table, key);
    if (*link != 0) {
        table->entries[*link].value = value;
        return true;
    }
    if (table->count == table->capacity) {
        return false;
    }
    uint32_t index = table->first_free != 0 ? table->first_free : (uint32_t)++table->ever_used;
    table->first_free = table->entries[index].next;
    table->entries[index] = (struct rj_table_entry){.key = key, .value = value};
    table->count++;
    *link = index;
    return true;
}

bool rj_table_make_room(struct rj_table **table)
{
    struct rj_table *full = *table;
    if (full->count < full->capacity) {
        return true;
    }
    struct rj_table *larger = full->capacity <= INT32_MAX / GROWTH
                                  ? rj_table_create(full->capacity * GROWTH, full->multiplier)
                                  : NULL;
    if (larger == NULL) {
        return false;
    }
    for (int32_t index = 1; index <= full->count; index++) {
        rj_table_put(larger, full->entries[index].key, full->entries[index].value);
    }
    rj_table_destroy(full);
    *table = larger;
    return true;
}

void rj_table_remove(struct rj_table *table, struct rj_key key)
{
    uint32_t *link = rj_table_link(table, key);
    uint32_t index = *link;
    if (index != 0) {
        *link = table->entries[index].next;
        table->entries[index].next = table->first_free;
        table->first_free = index;
        table->count--;
    }
}
