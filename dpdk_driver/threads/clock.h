/* The driver's clock: one read of the processor's cycle counter and a multiplication give both the
 * monotonic time and the wall clock. Where that counter is not steady, the system's clock is read.
 */
#pragma once

#include <time.h>

#include "dpdk_driver/base/now.h"

#define RJ_CLOCK_FRACTION_BITS 32

/* Every agent reads it in every duty cycle, so it has cache lines of its own. */
struct rj_clock {
    _Alignas(2 * RJ_CACHE_LINE) int64_t ns_per_tick; /* in fixed point; 0 for the system's clock */
    uint64_t base_ticks;
    int64_t base_ns;
    int64_t epoch_offset_ns; /* written by rj_clock_follow_wall() alone */
};

static inline int64_t rj_system_ns(clockid_t which)
{
    struct timespec time;
    clock_gettime(which, &time);
    return time.tv_sec * RJ_SECOND + time.tv_nsec;
}

static inline int64_t rj_system_epoch_ms(void)
{
    return rj_system_ns(CLOCK_REALTIME) / RJ_MILLISECOND;
}

static inline struct timespec rj_timespec(int64_t ns)
{
    return (struct timespec){.tv_sec = ns / RJ_SECOND, .tv_nsec = ns % RJ_SECOND};
}

static inline uint64_t rj_clock_ticks(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
    return 0;
#endif
}

/* Starts measuring the counter's rate. The longer before rj_clock_calibrate(), the better. */
void rj_clock_init(struct rj_clock *clock);

/* Call it once, before other threads read the clock. It may wait a few milliseconds. */
void rj_clock_calibrate(struct rj_clock *clock);

/* Takes up steps and slews of the wall clock. One thread, every few milliseconds. It makes no
 * system call where the kernel serves its clocks through the vDSO. */
void rj_clock_follow_wall(struct rj_clock *clock);

static inline struct rj_now rj_clock_read(const struct rj_clock *clock)
{
    int64_t ns;
    if (rj_likely(clock->ns_per_tick != 0)) {
        int64_t ticks = (int64_t)(rj_clock_ticks() - clock->base_ticks);
        ns = clock->base_ns +
             (int64_t)((__int128)ticks * clock->ns_per_tick >> RJ_CLOCK_FRACTION_BITS);
    } else {
        ns = rj_system_ns(CLOCK_MONOTONIC);
    }
    return (struct rj_now){ns, ns + rj_load_relaxed(&clock->epoch_offset_ns)};
}
