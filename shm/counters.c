#include "shm/counters.h"

#include <string.h>

int32_t rj_counters_next(const struct rj_counters *counters, int32_t id)
{
    while (++id < counters->capacity) {
        /* Pairs with the release in rj_counter_store_allocate(). */
        int32_t state = rj_load_acquire(&counters->metadata[id].state);
        if (state == RJ_COUNTER_ALLOCATED) {
            return id;
        }
        if (state == RJ_COUNTER_UNUSED) {
            break;
        }
    }
    return RJ_NO_COUNTER;
}

int32_t rj_counters_find(const struct rj_counters *counters, int32_t type, int64_t registration_id)
{
    int32_t id = rj_counters_next(counters, RJ_NO_COUNTER);
    while (id != RJ_NO_COUNTER &&
           (rj_load_relaxed(&counters->metadata[id].type) != type ||
            rj_load_acquire(&counters->values[id].registration_id) != registration_id)) {
        id = rj_counters_next(counters, id);
    }
    return id;
}

static size_t label_length(const struct rj_counter_metadata *metadata)
{
    return (size_t)rj_max(0,
                          rj_min(rj_load_acquire(&metadata->label_length), RJ_COUNTER_LABEL_SIZE));
}

void rj_counters_label(const struct rj_counters *counters, int32_t id,
                       char label[RJ_COUNTER_LABEL_SIZE + 1])
{
    size_t length = label_length(&counters->metadata[id]);
    memcpy(label, counters->metadata[id].label, length);
    label[length] = '\0';
}

void rj_counters_extend_label(const struct rj_counters *counters, int32_t id, const char *text)
{
    struct rj_counter_metadata *metadata = &counters->metadata[id];
    size_t used = label_length(metadata);
    size_t added = strnlen(text, RJ_COUNTER_LABEL_SIZE - used);
    memcpy(metadata->label + used, text, added);
    rj_store_release(&metadata->label_length, (int32_t)(used + added));
}
