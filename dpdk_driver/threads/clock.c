#include "dpdk_driver/threads/clock.h"
#include "dpdk_driver/port/thread.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SHORTEST_CALIBRATION_NS (5 * RJ_MILLISECOND)
#define SAMPLES 5
/* Each change of the offset costs every agent a cache miss, so a smaller error is left alone. */
#define WALL_TOLERANCE_NS 200

/* The kernel offers the counter as a clock source only while it ticks evenly on every core. */
static bool counter_is_steady(void)
{
    char sources[256] = "";
    FILE *file = fopen("/sys/devices/system/clocksource/clocksource0/available_clocksource", "re");
    if (file == NULL) {
        return false;
    }
    bool is_read = fgets(sources, sizeof(sources), file) != NULL;
    fclose(file);
    return is_read && rj_clock_ticks() != 0 &&
           (strstr(sources, "tsc ") != NULL || strstr(sources, "arch_sys_counter") != NULL);
}

/* Both clocks at one instant: of a few tries, the one that was least disturbed. */
static void sample_counter(uint64_t *ticks, int64_t *ns)
{
    uint64_t narrowest = UINT64_MAX;
    for (int attempt = 0; attempt < SAMPLES; attempt++) {
        uint64_t before = rj_clock_ticks();
        int64_t system_ns = rj_system_ns(CLOCK_MONOTONIC);
        uint64_t width = rj_clock_ticks() - before;
        if (width <= narrowest) {
            narrowest = width;
            *ticks = before + width / 2;
            *ns = system_ns;
        }
    }
}

void rj_clock_init(struct rj_clock *clock)
{
    *clock = (struct rj_clock){0};
    sample_counter(&clock->base_ticks, &clock->base_ns);
    rj_clock_follow_wall(clock);
}

void rj_clock_calibrate(struct rj_clock *clock)
{
    if (!counter_is_steady()) {
        return;
    }
    int64_t left_ns;
    while ((left_ns = clock->base_ns + SHORTEST_CALIBRATION_NS - rj_system_ns(CLOCK_MONOTONIC)) >
           0) {
        rj_sleep(left_ns);
    }
    uint64_t ticks = 0;
    int64_t ns = 0;
    sample_counter(&ticks, &ns);
    if (ticks > clock->base_ticks) {
        clock->ns_per_tick = (int64_t)(((__int128)(ns - clock->base_ns) << RJ_CLOCK_FRACTION_BITS) /
                                       (ticks - clock->base_ticks));
    }
    rj_clock_follow_wall(clock);
}

void rj_clock_follow_wall(struct rj_clock *clock)
{
    for (int attempt = 0; attempt < SAMPLES; attempt++) {
        struct rj_now before = rj_clock_read(clock);
        int64_t wall_ns = rj_system_ns(CLOCK_REALTIME);
        struct rj_now after = rj_clock_read(clock);
        int64_t doubt_ns = (after.ns - before.ns) / 2;
        int64_t error_ns = wall_ns - (before.epoch_ns + doubt_ns);
        if (llabs(error_ns) <= doubt_ns + WALL_TOLERANCE_NS) {
            return;
        }
        /* A disturbed sample still brings the offset nearer, and the next one refines it. */
        rj_store_relaxed(&clock->epoch_offset_ns, before.epoch_ns - before.ns + error_ns);
    }
}
