#include "dpdk_driver/names/name_counter.h"

#include <stdarg.h>
#include <stdio.h>

bool rj_name_counters_have_room(struct rj_counter_store *store, int32_t count,
                                struct rj_fault *fault)
{
    return rj_counter_store_available(store, 0) >= count ||
           rj_fail(fault, RJ_FAULT_GENERIC,
                   "there is no room for the name resolver's %d counters; raise "
                   "aeron.counters.buffer.length",
                   count);
}

struct rj_counter *rj_name_counter_allocate(struct rj_counter_store *store, int32_t type,
                                            const void *key, int32_t key_length)
{
    struct rj_counter_description description = {
        .type = type,
        .key = key,
        .key_length = key_length,
        .owner_id = RJ_COUNTER_NO_OWNER,
    };
    return rj_counter_store_allocate(store, &description);
}

void rj_name_counter_label(const struct rj_counters *counters, const struct rj_counter *counter,
                           const char *format, ...)
{
    char label[RJ_COUNTER_LABEL_SIZE + 1];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(label, sizeof(label), format, arguments);
    va_end(arguments);
    int32_t id = rj_counter_id(counters, counter);
    rj_store_release(&counters->metadata[id].label_length, 0);
    rj_counters_extend_label(counters, id, label);
}
