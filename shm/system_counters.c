#include "shm/system_counters.h"

#include "shm/cnc.h"
#include "shm/counter_store.h"
#include "version.h"

#define LABEL(name, label) label,
#define CONTROL_PROTOCOL_VERSION RJ_SEMVER(1, 0, 0)

static struct rj_counter *allocate_set(struct rj_counter_store *store, int32_t type,
                                       const char *const *labels, int32_t count)
{
    struct rj_counter *first = &store->counters.values[store->never_used];
    for (int32_t index = 0; index < count; index++) {
        rj_counter_store_allocate(store, &(struct rj_counter_description){
                                             .type = type,
                                             .key = &index,
                                             .key_length = sizeof(index),
                                             .label = rj_text_of(labels[index]),
                                             .registration_id = index,
                                             .owner_id = RJ_COUNTER_NO_OWNER,
                                         });
    }
    return first;
}

struct rj_statistics rj_statistics_allocate(struct rj_counter_store *store)
{
    static const char *const system_labels[] = {RJ_SYSTEM_COUNTERS(LABEL)};
    static const char *const driver_labels[] = {RJ_DRIVER_COUNTERS(LABEL)};
    static const char release[] = ": version=" RJ_AERON_VERSION_TEXT " commit=ramjet-" RJ_RELEASE;
    const struct rj_counters *counters = &store->counters;
    struct rj_statistics statistics;
    statistics.system =
        allocate_set(store, RJ_COUNTER_TYPE_SYSTEM, system_labels, RJ_SYSTEM_COUNTER_COUNT);
    statistics.driver =
        allocate_set(store, RJ_COUNTER_TYPE_DRIVER, driver_labels, RJ_DRIVER_COUNTER_COUNT);

    rj_counters_extend_label(counters, RJ_SYSTEM_ERRORS, release);
    rj_counters_extend_label(counters, RJ_SYSTEM_AERON_VERSION, release);
    rj_counter_set(&statistics.system[RJ_SYSTEM_AERON_VERSION], RJ_AERON_VERSION);
    rj_counter_set(&statistics.system[RJ_SYSTEM_CONTROL_PROTOCOL_VERSION],
                   CONTROL_PROTOCOL_VERSION);

    struct rj_counter *version = &statistics.driver[RJ_DRIVER_VERSION];
    rj_counters_extend_label(counters, rj_counter_id(counters, version), ": " RJ_RELEASE);
    rj_counter_set(version, RJ_SEMVER(RJ_RELEASE_MAJOR, RJ_RELEASE_MINOR, RJ_RELEASE_PATCH));
    return statistics;
}
