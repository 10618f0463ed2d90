/* A read-only look at the cnc.dat of a running driver, Ramjet or stock. */
#pragma once

#include "shm/cnc.h"
#include "shm/mapping.h"
#include "shm/system_counters.h"

struct perf_driver_view {
    struct rj_mapping mapping;
    struct rj_cnc cnc;
};

/* False until the driver is ready. Release with rj_mapping_close(&view->mapping). */
bool perf_driver_view_open(struct perf_driver_view *view, const char *directory,
                           struct rj_fault *fault);

static inline int64_t perf_system_counter(const struct perf_driver_view *view,
                                          enum rj_system_counter id)
{
    return rj_counter_get(&view->cnc.counters.values[id]);
}

/* NULL under a stock driver. */
const struct rj_counter *perf_ramjet_counter(const struct perf_driver_view *view,
                                             enum rj_driver_counter key);
