/* What an agent does after a duty cycle in which there was no work. */
#pragma once

#include "dpdk_driver/settings/settings.h"

struct rj_idle {
    enum rj_idle_kind kind; /* never AUTOMATIC */
    struct rj_idle_steps steps;
    int descriptor; /* a sleep ends early when this is readable; or -1 */
    int64_t idle_cycles;
    int64_t sleep_ns;
};

void rj_idle_wait(struct rj_idle *idle);

static inline void rj_idle_after(struct rj_idle *idle, int work)
{
    if (work > 0) {
        idle->idle_cycles = 0;
    } else if (idle->kind != RJ_IDLE_NOTHING) {
        rj_idle_wait(idle);
    }
}
