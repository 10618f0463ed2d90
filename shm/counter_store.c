#include "shm/counter_store.h"

#define MOST_RESTING_ADDRESSES 256

void rj_counter_store_init(struct rj_counter_store *store, const struct rj_counters *counters,
                           struct rj_counter_rest *rests, int64_t rest_ns)
{
    *store = (struct rj_counter_store){.counters = *counters, .rests = rests, .rest_ns = rest_ns};
}

static void push(struct rj_counter_store *store, struct rj_counter_queue *queue, int32_t id)
{
    if (queue->count++ == 0) {
        queue->first = id;
    } else {
        store->rests[queue->last].next = id;
    }
    queue->last = id;
}

static int32_t pop(struct rj_counter_store *store, struct rj_counter_queue *queue)
{
    int32_t id = queue->first;
    queue->first = store->rests[id].next;
    queue->count--;
    return id;
}

static void end_rests(struct rj_counter_store *store, struct rj_counter_queue *queue,
                      int64_t now_ns)
{
    while (queue->count > 0 && store->rests[queue->first].until_ns <= now_ns) {
        push(store, &store->ready, pop(store, queue));
    }
}

static int32_t usable_capacity(const struct rj_counter_store *store)
{
    return store->pages != NULL ? rj_load_acquire(&store->pages->allocated)
                                : store->counters.capacity;
}

/* The highest id is not used: Java 1.44 never looks at it, and others look one past the last. */
static int32_t never_used_count(const struct rj_counter_store *store)
{
    return usable_capacity(store) - 1 - store->never_used;
}

enum rj_counter_growth rj_counter_store_expect(struct rj_counter_store *store, int32_t count)
{
    if (usable_capacity(store) == store->counters.capacity) {
        return RJ_COUNTERS_COMPLETE;
    }
    rj_store_relaxed(&store->pages->wanted, store->never_used + count);
    return rj_load_relaxed(&store->pages->is_starved) ? RJ_COUNTERS_STARVED : RJ_COUNTERS_GROWING;
}

int32_t rj_counter_store_available(struct rj_counter_store *store, int64_t now_ns)
{
    end_rests(store, &store->resting, now_ns);
    end_rests(store, &store->addresses, now_ns);
    return store->ready.count + never_used_count(store);
}

static void copy_at_most(void *to, const void *from, int64_t length, int64_t most)
{
    if (length > 0) {
        memcpy(to, from, (size_t)rj_min(length, most));
    }
}

struct rj_counter *rj_counter_store_allocate(struct rj_counter_store *store,
                                             const struct rj_counter_description *description)
{
    if (store->ready.count == 0 && never_used_count(store) <= 0) {
        return NULL;
    }
    int32_t id = store->ready.count > 0 ? pop(store, &store->ready) : store->never_used++;
    struct rj_counter *counter = &store->counters.values[id];
    rj_store_relaxed(&counter->value, description->value);
    rj_store_relaxed(&counter->registration_id, description->registration_id);
    rj_store_relaxed(&counter->owner_id, description->owner_id);
    rj_store_relaxed(&counter->reference_id, description->reference_id);
    rj_store_relaxed(&counter->retransmitted_bytes, 0);
    counter->receiver = (struct rj_shared_address){0};

    struct rj_counter_metadata *metadata = &store->counters.metadata[id];
    rj_store_relaxed(&metadata->type, description->type);
    metadata->reuse_epoch_ms = INT64_MAX;
    copy_at_most(metadata->key.bytes, description->key, description->key_length,
                 RJ_COUNTER_KEY_SIZE);
    copy_at_most(metadata->label, description->label.bytes, description->label.length,
                 RJ_COUNTER_LABEL_SIZE);
    rj_store_release(&metadata->label_length,
                     (int32_t)rj_min(description->label.length, RJ_COUNTER_LABEL_SIZE));
    rj_store_release(&metadata->state, RJ_COUNTER_ALLOCATED);
    return counter;
}

static void reclaim(struct rj_counter_store *store, struct rj_counter_queue *queue,
                    struct rj_counter *counter, int64_t now_ns, int64_t epoch_ms)
{
    if (counter == NULL) {
        return;
    }
    int32_t id = rj_counter_id(&store->counters, counter);
    struct rj_counter_metadata *metadata = &store->counters.metadata[id];
    rj_store_release(&metadata->state, RJ_COUNTER_RECLAIMED);
    memset(&metadata->key, 0, sizeof(metadata->key));
    metadata->reuse_epoch_ms = epoch_ms + store->rest_ns / RJ_MILLISECOND;
    store->rests[id].until_ns = rj_after(now_ns, store->rest_ns);
    push(store, queue, id);
}

void rj_counter_store_free(struct rj_counter_store *store, struct rj_counter *counter,
                           int64_t now_ns, int64_t epoch_ms)
{
    reclaim(store, &store->resting, counter, now_ns, epoch_ms);
}

void rj_counter_store_free_address(struct rj_counter_store *store, struct rj_counter *counter,
                                   int64_t now_ns, int64_t epoch_ms)
{
    reclaim(store, &store->addresses, counter, now_ns, epoch_ms);
    if (store->addresses.count > MOST_RESTING_ADDRESSES) {
        push(store, &store->ready, pop(store, &store->addresses));
    }
}
