#include "dpdk_driver/threads/idle.h"

#include <poll.h>
#include <sched.h>

#include <rte_pause.h>

#include "dpdk_driver/threads/clock.h"

static void sleep_for(const struct rj_idle *idle, int64_t ns)
{
    struct pollfd readable = {.fd = idle->descriptor, .events = POLLIN};
    struct timespec duration = rj_timespec(ns);
    ppoll(&readable, 1, &duration, NULL);
}

static void back_off(struct rj_idle *idle)
{
    const struct rj_idle_steps *steps = &idle->steps;
    int64_t past_spins = idle->idle_cycles++ - steps->spins;
    if (past_spins < 0) {
        rte_pause();
    } else if (past_spins < steps->yields) {
        sched_yield();
    } else {
        int64_t wanted_ns = past_spins == steps->yields ? rj_max(steps->shortest_sleep_ns, 1)
                                                        : rj_after(idle->sleep_ns, idle->sleep_ns);
        idle->sleep_ns = rj_min(wanted_ns, steps->longest_sleep_ns);
        sleep_for(idle, idle->sleep_ns);
    }
}

void rj_idle_wait(struct rj_idle *idle)
{
    switch (idle->kind) {
    case RJ_IDLE_SPIN:
        rte_pause();
        break;
    case RJ_IDLE_YIELD:
        sched_yield();
        break;
    case RJ_IDLE_SLEEP:
        sleep_for(idle, idle->steps.shortest_sleep_ns);
        break;
    case RJ_IDLE_BACK_OFF:
        back_off(idle);
        break;
    case RJ_IDLE_AUTOMATIC:
    case RJ_IDLE_NOTHING:
        break;
    }
}
