#include "shm/counter_store.h"

#include "shm/invariant.h"

void rj_counter_store_init(struct rj_counter_store *store, const struct rj_counters *counters,
                           struct rj_counter_rest *rests, int64_t rest_ns)
{
    *store = (struct rj_counter_store){.counters = *counters, .rests = rests, .rest_ns = rest_ns};
    rj_list_init(&store->resting);
    rj_list_init(&store->ready);
}

/* It will be the next to be allocated, or the last. */
static void end_rest(struct rj_counter_store *store, struct rj_counter_rest *rest, bool is_next)
{
    rest->until_ns = 0;
    rj_list_move_to_end(is_next ? store->ready.next : &store->ready, &rest->link);
    store->resting_count--;
    store->ready_count++;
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
    RJ_LIST_EACH (rest, &store->resting, struct rj_counter_rest, link) {
        if (rest->until_ns > now_ns) {
            break;
        }
        end_rest(store, rest, false);
    }
    return store->ready_count + never_used_count(store);
}

static void copy_at_most(void *to, const void *from, int64_t length, int64_t most)
{
    if (length > 0) {
        memcpy(to, from, (size_t)rj_min(length, most));
    }
}

static int32_t take_id(struct rj_counter_store *store)
{
    struct rj_counter_rest *rest = RJ_LIST_FIRST(&store->ready, struct rj_counter_rest, link);
    if (rest == NULL) {
        return never_used_count(store) > 0 ? store->never_used++ : RJ_NO_COUNTER;
    }
    rj_list_remove(&rest->link);
    store->ready_count--;
    return (int32_t)(rest - store->rests);
}

static int32_t take_address_id(struct rj_counter_store *store,
                               const struct rj_counter_description *description)
{
    int32_t *id = &store->recent_addresses[rj_text_hash(description->label) % RJ_RECENT_ADDRESSES];
    const struct rj_counter_metadata *metadata = &store->counters.metadata[*id];
    if (store->rests[*id].until_ns != 0 && metadata->type == description->type &&
        memcmp(metadata->key.bytes, description->key,
               (size_t)rj_min(description->key_length, RJ_COUNTER_KEY_SIZE)) == 0) {
        end_rest(store, &store->rests[*id], true);
    }
    int32_t taken = take_id(store);
    *id = taken != RJ_NO_COUNTER ? taken : *id;
    return taken;
}

static int32_t take_kept(struct rj_counter_store *store, int32_t type)
{
    struct rj_kept_counters *kept = store->kept;
    for (int32_t index = 0; index < kept->count; index++) {
        int32_t id = kept->ids[index];
        if (id != RJ_NO_COUNTER && store->counters.metadata[id].type == type) {
            kept->ids[index] = RJ_NO_COUNTER;
            return id;
        }
    }
    if (store->ready_count + never_used_count(store) > 0) {
        return RJ_NO_COUNTER;
    }
    store->is_short = true;
    return store->counters.capacity - 1;
}

struct rj_counter *rj_counter_store_allocate(struct rj_counter_store *store,
                                             const struct rj_counter_description *description)
{
    int32_t kept = store->kept != NULL ? take_kept(store, description->type) : RJ_NO_COUNTER;
    if (kept != RJ_NO_COUNTER) {
        return &store->counters.values[kept];
    }
    int32_t id = description->type == RJ_COUNTER_TYPE_LOCAL_ADDRESS
                     ? take_address_id(store, description)
                     : take_id(store);
    if (id == RJ_NO_COUNTER) {
        return NULL;
    }
    struct rj_counter *counter = &store->counters.values[id];
    rj_store_relaxed(&counter->value, description->value);
    rj_store_relaxed(&counter->registration_id, description->registration_id);
    rj_store_relaxed(&counter->owner_id, description->owner_id);
    rj_store_relaxed(&counter->reference_id, description->reference_id);
    rj_store_relaxed(&counter->retransmitted_bytes, 0);
    counter->receiver = (struct rj_shared_address){0};
    rj_store_relaxed(&counter->ticket, 0);
    rj_store_relaxed(&counter->received_position, 0);
    rj_store_relaxed(&counter->missed_position, 0);
    rj_store_relaxed(&counter->widest_window, 0);

    struct rj_counter_metadata *metadata = &store->counters.metadata[id];
    rj_store_relaxed(&metadata->type, description->type);
    metadata->reuse_epoch_ms = INT64_MAX;
    uint8_t key[RJ_COUNTER_KEY_SIZE] = {0};
    copy_at_most(key, description->key, description->key_length, sizeof(key));
    memcpy(metadata->key.bytes, key, sizeof(key));
    copy_at_most(metadata->label, description->label.bytes, description->label.length,
                 RJ_COUNTER_LABEL_SIZE);
    rj_store_release(&metadata->label_length,
                     (int32_t)rj_min(description->label.length, RJ_COUNTER_LABEL_SIZE));
    rj_store_release(&metadata->state, RJ_COUNTER_ALLOCATED);
    return counter;
}

static void begin_rest(struct rj_counter_store *store, int32_t id, int64_t now_ns)
{
    RJ_ASSERT(store->rests[id].until_ns == 0);
    store->rests[id].until_ns = rj_after(now_ns, store->rest_ns);
    rj_list_append(&store->resting, &store->rests[id].link);
    store->resting_count++;
}

void rj_counter_store_free(struct rj_counter_store *store, struct rj_counter *counter,
                           int64_t now_ns, int64_t epoch_ms)
{
    if (counter == NULL) {
        return;
    }
    int32_t id = rj_counter_id(&store->counters, counter);
    struct rj_counter_metadata *metadata = &store->counters.metadata[id];
    rj_store_release(&metadata->state, RJ_COUNTER_RECLAIMED);
    /* Whoever sees a later write to the key, and then checks the state, must find it freed. */
    rj_fence_release();
    if (metadata->type != RJ_COUNTER_TYPE_LOCAL_ADDRESS) {
        memset(&metadata->key, 0, sizeof(metadata->key));
    }
    metadata->reuse_epoch_ms = epoch_ms + store->rest_ns / RJ_MILLISECOND;
    begin_rest(store, id, now_ns);
}

void rj_counter_store_reserve(struct rj_counter_store *store, int32_t first)
{
    for (; store->never_used < first; store->never_used++) {
        rj_store_release(&store->counters.metadata[store->never_used].state, RJ_COUNTER_RECLAIMED);
    }
}

void rj_counter_store_resume(struct rj_counter_store *store, int64_t now_ns)
{
    for (; never_used_count(store) > 0; store->never_used++) {
        int32_t state = rj_load_relaxed(&store->counters.metadata[store->never_used].state);
        if (state == RJ_COUNTER_UNUSED) {
            break;
        }
        if (state != RJ_COUNTER_ALLOCATED) {
            begin_rest(store, store->never_used, now_ns);
        }
    }
}
