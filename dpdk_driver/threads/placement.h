/* Which threads a threading mode has, and on which cores they and the helper threads run. */
#pragma once

#include <sched.h>

#include "dpdk_driver/threads/duty.h"

struct rj_thread_plan {
    const char *name; /* NULL for the application's own thread */
    const char *cpu_setting;
    unsigned agents;              /* a set of RJ_AGENT_BIT */
    int32_t cpu;                  /* or RJ_NO_CPU */
    struct rj_idle_settings idle; /* never AUTOMATIC */
};

struct rj_placement {
    int32_t thread_count;
    struct rj_thread_plan threads[RJ_AGENT_COUNT];
    bool has_pinned_thread;
    cpu_set_t spare_cpus;  /* the caller's, less the pinned ones if that leaves any */
    cpu_set_t helper_cpus; /* ramjet.housekeeping.cpus, else the spare ones */
};

/* Empty for RJ_NO_CPU. */
static inline cpu_set_t rj_one_cpu(int32_t cpu)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    if (cpu != RJ_NO_CPU) {
        CPU_SET((size_t)cpu, &cpus);
    }
    return cpus;
}

/* `allowed` is the caller's affinity. */
void rj_placement_plan(struct rj_placement *placement, const struct rj_thread_settings *settings,
                       const cpu_set_t *allowed);

/* Whether the host lets this process use the cores. It tries each on the calling thread, and leaves
 * the affinity as it was. */
bool rj_placement_check(const struct rj_placement *placement, struct rj_fault *fault);
