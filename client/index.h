/* A hash index whose entries are embedded in its items. Keys may repeat, and equal keys are found
 * oldest first. Inserting cannot fail: without memory to grow, it only gets slower. */
#pragma once

#include <stdint.h>

#include "shm/list.h"

#define RJ_CLIENT_INDEX_FIRST_BUCKETS 16

struct rj_client_entry {
    struct rj_list link; /* all NULL while in no index */
    int64_t key;
};

/* Must not move once initialised. */
struct rj_client_index {
    struct rj_list *buckets;
    size_t bucket_count;
    size_t count;
    struct rj_list first_buckets[RJ_CLIENT_INDEX_FIRST_BUCKETS];
};

void rj_client_index_init(struct rj_client_index *index);
void rj_client_index_free(struct rj_client_index *index);
void rj_client_index_insert(struct rj_client_index *index, struct rj_client_entry *entry,
                            int64_t key);

/* Harmless on an entry that is in no index. */
void rj_client_index_remove(struct rj_client_index *index, struct rj_client_entry *entry);

/* The entry with this key that follows `after`, or the first if that is NULL; else NULL. */
struct rj_client_entry *rj_client_index_find(const struct rj_client_index *index, int64_t key,
                                             const struct rj_client_entry *after);
