#include "tools/perf/clock.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

#define CALIBRATION_NS (20 * RJ_MILLISECOND)
#define PAIR_ATTEMPTS 32

struct reading {
    int64_t ticks;
    int64_t ns;
};

static bool has_constant_tsc(void)
{
#ifdef __x86_64__
    const unsigned power_management_leaf = 0x80000007;
    const unsigned invariant_tsc = 1U << 8;
    unsigned eax, ebx, ecx, edx;
    return __get_cpuid(power_management_leaf, &eax, &ebx, &ecx, &edx) && (edx & invariant_tsc) != 0;
#else
    return false;
#endif
}

/* Both clocks at one moment. The tightest of several tries is the one that nothing interrupted. */
static struct reading read_both(const struct perf_clock *clock)
{
    struct reading best = {0};
    int64_t tightest = INT64_MAX;
    for (int attempt = 0; attempt < PAIR_ATTEMPTS; attempt++) {
        int64_t before = perf_clock_ticks(clock);
        int64_t ns = perf_monotonic_ns();
        int64_t width = perf_clock_ticks(clock) - before;
        if (width < tightest) {
            tightest = width;
            best = (struct reading){before + width / 2, ns};
        }
    }
    return best;
}

struct perf_clock perf_clock_calibrate(void)
{
    struct perf_clock clock = {.uses_tsc = has_constant_tsc(), .ns_per_tick = 1};
    if (clock.uses_tsc) {
        struct reading first = read_both(&clock);
        perf_sleep(CALIBRATION_NS);
        struct reading last = read_both(&clock);
        clock.ns_per_tick = (double)(last.ns - first.ns) / (double)(last.ticks - first.ticks);
    }
    return clock;
}

void perf_sleep(int64_t ns)
{
    nanosleep(&(struct timespec){ns / RJ_SECOND, ns % RJ_SECOND}, NULL);
}
