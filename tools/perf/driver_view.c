#include "tools/perf/driver_view.h"

#include <limits.h>
#include <stdio.h>

bool perf_driver_view_open(struct perf_driver_view *view, const char *directory,
                           struct rj_fault *fault)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/" RJ_CNC_FILE, directory);
    if (!rj_mapping_open(&view->mapping, path, RJ_MAP_READ_ONLY, fault)) {
        return false;
    }
    if (rj_cnc_attach(&view->cnc, view->mapping.memory, view->mapping.length, fault) !=
        RJ_CNC_READY) {
        rj_mapping_close(&view->mapping);
        return false;
    }
    return true;
}

const struct rj_counter *perf_ramjet_counter(const struct perf_driver_view *view,
                                             enum rj_driver_counter key)
{
    const struct rj_counters *counters = &view->cnc.counters;
    int32_t id = RJ_NO_COUNTER;
    while ((id = rj_counters_next(counters, id)) != RJ_NO_COUNTER) {
        const struct rj_counter_metadata *metadata = &counters->metadata[id];
        if (metadata->type == RJ_COUNTER_TYPE_DRIVER && metadata->key.index == (int32_t)key) {
            return &counters->values[id];
        }
    }
    return NULL;
}
