/* The time, as the core is told it once in each duty cycle. */
#pragma once

#include "shm/atomic.h"

/* Later than any deadline. */
#define RJ_NEVER INT64_MAX

struct rj_now {
    int64_t ns;       /* monotonic and above zero; every timer runs on this */
    int64_t epoch_ns; /* the wall clock, which may step; for heartbeats and timestamps only */
};

static inline int64_t rj_epoch_ms(struct rj_now now)
{
    return now.epoch_ns / RJ_MILLISECOND;
}
