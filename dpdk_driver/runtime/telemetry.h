/* Ramjet's commands in DPDK's telemetry, which EAL serves if it was started with it.
 *
 * DPDK keeps one table of commands for the process, so the drivers in it share one list. */
#pragma once

#include "dpdk_driver/core/core.h"
#include "shm/list.h"

/* It must not move while it is listed, and all that it points to outlives that. */
struct rj_telemetry {
    const char *directory;
    const struct rj_settings *settings;
    const struct rj_core_counters *counters;
    struct rj_list link;
};

void rj_telemetry_add(struct rj_telemetry *driver);

/* Waits for any command that is reading it. Harmless on a zeroed one. */
void rj_telemetry_remove(struct rj_telemetry *driver);
