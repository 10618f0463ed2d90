/* Time for measuring: the TSC where its rate is constant, else the monotonic clock. */
#pragma once

#include <time.h>

#include "shm/atomic.h"

struct perf_clock {
    bool uses_tsc;
    double ns_per_tick;
};

static inline int64_t perf_monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * RJ_SECOND + now.tv_nsec;
}

/* Takes 20 ms. */
struct perf_clock perf_clock_calibrate(void);

/* The reading is taken after every earlier instruction has finished. */
static inline int64_t perf_clock_ticks(const struct perf_clock *clock)
{
#ifdef __x86_64__
    if (rj_likely(clock->uses_tsc)) {
        unsigned cpu;
        return (int64_t)__builtin_ia32_rdtscp(&cpu);
    }
#endif
    (void)clock;
    return perf_monotonic_ns();
}

static inline int64_t perf_clock_to_ns(const struct perf_clock *clock, int64_t ticks)
{
    return (int64_t)((double)ticks * clock->ns_per_tick);
}

static inline int64_t perf_clock_to_ticks(const struct perf_clock *clock, int64_t ns)
{
    return (int64_t)((double)ns / clock->ns_per_tick);
}

void perf_sleep(int64_t ns);
