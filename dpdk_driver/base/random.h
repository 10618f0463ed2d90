/* Seeded pseudo-random numbers (SplitMix64), so that a run can be replayed. Not for secrets. */
#pragma once

#include <stdint.h>

struct rj_random {
    uint64_t state; /* any seed will do */
};

static inline uint64_t rj_random_next(struct rj_random *random)
{
    random->state += UINT64_C(0x9e3779b97f4a7c15);
    uint64_t value = random->state;
    value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
    return value ^ (value >> 31);
}

/* From 0 up to, but not including, 1. */
static inline double rj_random_fraction(struct rj_random *random)
{
    return (double)(rj_random_next(random) >> 11) * 0x1p-53;
}
