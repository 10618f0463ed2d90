#include "dpdk_driver/base/table.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/base/random.h"

struct rj_table *rj_table_create(int32_t capacity, uint64_t seed)
{
    int bits = 1;
    while ((INT64_C(1) << bits) < capacity) {
        bits++;
    }
    size_t chains = (size_t)1 << bits;
    struct rj_table *table = RJ_NEW(struct rj_table);
    table->chains = rj_allocate_lines(chains * sizeof(uint32_t));
    table->entries = rj_allocate_reserve(((size_t)capacity + 1) * sizeof(struct rj_table_entry));
    table->multiplier = rj_random_next(&(struct rj_random){seed}) | 1;
    table->mask = (uint32_t)(chains - 1);
    table->shift = 64 - bits;
    table->capacity = capacity;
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
