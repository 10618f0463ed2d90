#include "client/index.h"

#include <stdlib.h>

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)
#define GROWTH 4

/* A bucket is zero until it is first used. */
static struct rj_list *ready(struct rj_list *bucket)
{
    if (bucket->previous == NULL) {
        rj_list_init(bucket);
    }
    return bucket;
}

static struct rj_list *bucket_of(const struct rj_client_index *index, int64_t key)
{
    return ready(&index->buckets[((uint64_t)key * GOLDEN_RATIO >> 32) & (index->bucket_count - 1)]);
}

void rj_client_index_init(struct rj_client_index *index)
{
    *index = (struct rj_client_index){index->first_buckets, RJ_CLIENT_INDEX_FIRST_BUCKETS};
}

void rj_client_index_free(struct rj_client_index *index)
{
    if (index->buckets != index->first_buckets) {
        free(index->buckets);
    }
}

static void grow(struct rj_client_index *index)
{
    struct rj_list *old = index->buckets;
    size_t old_count = index->bucket_count;
    struct rj_list *buckets = calloc(old_count * GROWTH, sizeof(*buckets));
    if (buckets == NULL) {
        return;
    }
    index->buckets = buckets;
    index->bucket_count = old_count * GROWTH;
    for (size_t at = 0; at < old_count; at++) {
        struct rj_list *bucket = ready(&old[at]);
        RJ_LIST_EACH (entry, bucket, struct rj_client_entry, link) {
            rj_list_append(bucket_of(index, entry->key), &entry->link);
        }
    }
    if (old != index->first_buckets) {
        free(old);
    }
}

void rj_client_index_insert(struct rj_client_index *index, struct rj_client_entry *entry,
                            int64_t key)
{
    entry->key = key;
    rj_list_append(bucket_of(index, key), &entry->link);
    if (++index->count > index->bucket_count) {
        grow(index);
    }
}

void rj_client_index_remove(struct rj_client_index *index, struct rj_client_entry *entry)
{
    if (entry->link.next != NULL) {
        rj_list_remove(&entry->link);
        entry->link = (struct rj_list){NULL, NULL};
        index->count--;
    }
}

struct rj_client_entry *rj_client_index_find(const struct rj_client_index *index, int64_t key,
                                             const struct rj_client_entry *after)
{
    const struct rj_list *bucket = bucket_of(index, key);
    struct rj_list *link = after != NULL ? after->link.next : bucket->next;
    for (; link != bucket; link = link->next) {
        struct rj_client_entry *entry = RJ_CONTAINER(link, struct rj_client_entry, link);
        if (entry->key == key) {
            return entry;
        }
    }
    return NULL;
}
