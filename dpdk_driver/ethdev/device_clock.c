#include "dpdk_driver/ethdev/device_clock.h"

#define SCALE 0x1p32

void rj_device_clock_read(struct rj_device_clock *clock, uint64_t ticks, int64_t monotonic_ns,
                          int64_t epoch_ns)
{
    const struct rj_clock_line *last = &clock->lines[clock->current];
    struct rj_clock_line *next = &clock->lines[!clock->current];
    int64_t elapsed_ticks = (int64_t)(ticks - last->ticks); /* negative after a device's reset */
    int64_t rate = 0;
    if (clock->monotonic_ns != 0 && elapsed_ticks > 0) {
        rate =
            (int64_t)((double)(monotonic_ns - clock->monotonic_ns) / (double)elapsed_ticks * SCALE);
    }
    rj_store_relaxed(&next->ticks, ticks);
    rj_store_relaxed(&next->epoch_ns, epoch_ns);
    rj_store_relaxed(&next->ns_per_tick, rate);
    clock->monotonic_ns = monotonic_ns;
    rj_store_release(&clock->current, (uint32_t)!clock->current);
}

int64_t rj_device_clock_convert(const struct rj_device_clock *clock, uint64_t ticks)
{
    const struct rj_clock_line *line = &clock->lines[rj_load_acquire(&clock->current)];
    int64_t rate = rj_load_relaxed(&line->ns_per_tick);
    if (rate == 0) {
        return 0;
    }
    int64_t elapsed_ticks = (int64_t)(ticks - rj_load_relaxed(&line->ticks));
    return rj_load_relaxed(&line->epoch_ns) +
           (int64_t)((double)elapsed_ticks * (double)rate / SCALE);
}
