/* What the steps that restore records share. A step is a task's (services/task.h): it may wait for
 * a socket or a log, and is then run again. It checks every field before it relies on it. */
#pragma once

#include "dpdk_driver/conductor/commands/scheduler.h"
#include "dpdk_driver/conductor/resume/records.h"

struct rj_restorer {
    struct rj_services *services;
    struct rj_resources *resources;
    struct rj_scheduler *scheduler;
    struct rj_table *by_order; /* clients and subscriptions, under their old order and their kind */

    /* For the record in hand. */
    int64_t order;
    struct rj_saved_record record;
    struct rj_restoration restoration;
    struct rj_task task;
};

typedef enum rj_step rj_restore_step(struct rj_restorer *restorer);

/* Returns from the calling step unless the record is as a driver writes it. */
#define RJ_EXPECT(restorer, condition)   \
    RJ_REQUIRE(rj_step_of((condition) || \
                          rj_fail_damaged((restorer)->task.fault, "a record makes no sense")))

static inline bool rj_is_sound_address(const struct rj_address *address)
{
    return address->family == RJ_FAMILY_NONE || address->family == RJ_FAMILY_IPV4 ||
           address->family == RJ_FAMILY_IPV6;
}

/* NULL if there is none. */
static inline void *rj_restored(const struct rj_restorer *restorer, enum rj_saved_kind kind,
                                int64_t order)
{
    return rj_table_get(restorer->by_order, (struct rj_key){order, kind});
}

/* Takes the record's one counter. NULL if it has none. */
static inline struct rj_counter *rj_restored_counter(struct rj_restorer *restorer)
{
    struct rj_kept_counters *kept = &restorer->record.counters;
    if (kept->count == 0) {
        return NULL;
    }
    int32_t id = kept->ids[0];
    kept->ids[0] = RJ_NO_COUNTER;
    return &restorer->services->counters->counters.values[id];
}
