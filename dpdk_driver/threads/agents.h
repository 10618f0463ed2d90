/* The threads that run the receiver, the sender and the conductor. */
#pragma once

#include "dpdk_driver/port/thread.h"
#include "dpdk_driver/threads/idle.h"
#include "dpdk_driver/threads/placement.h"

struct rj_runner {
    _Alignas(2 * RJ_CACHE_LINE) struct rj_duty duty;
    struct rj_idle idle;
    bool is_stopping;
    bool is_running;
    bool warms_heap;
    bool has_streams;
    struct rj_thread thread;
};

struct rj_agents {
    struct rj_runner runners[RJ_AGENT_COUNT]; /* as in the placement */
    int32_t count;
};

struct rj_agents_parts {
    const struct rj_placement *placement;
    const struct rj_thread_settings *settings;
    const struct rj_core *core;
    const struct rj_clock *clock;
    struct rj_statistics statistics;
    struct rj_duty_timer conductor_timer;
    int receive_descriptor; /* readable while a datagram waits in the kernel; or -1 */
    bool has_streams;       /* from a predecessor */
};

/* Starts every runner but the application's own, and returns once they run. Stop the agents after a
 * failure too. */
bool rj_agents_start(struct rj_agents *agents, const struct rj_agents_parts *parts,
                     struct rj_fault *fault);

/* Harmless on zeroed agents. */
void rj_agents_stop(struct rj_agents *agents);

/* The start of the latest duty cycle of the runner that is furthest behind. Any thread may ask. */
int64_t rj_agents_last_cycle_ns(const struct rj_agents *agents);
