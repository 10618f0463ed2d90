/* Turns the ticks of a device's free-running clock into epoch time, from pairs of readings. One
 * thread adds readings while another converts. */
#pragma once

#include "shm/atomic.h"

struct rj_clock_line {
    uint64_t ticks;
    int64_t epoch_ns;
    int64_t ns_per_tick; /* times 2^32; 0 until it is known */
};

/* Starts as all zeros. */
struct rj_device_clock {
    uint32_t current; /* the line to use. The other one is written, a reading's interval later */
    struct rj_clock_line lines[2];
    int64_t monotonic_ns; /* of the last reading */
};

/* The rate comes from the monotonic clock, so that a step of the wall clock does not bend it. */
void rj_device_clock_read(struct rj_device_clock *clock, uint64_t ticks, int64_t monotonic_ns,
                          int64_t epoch_ns);

/* 0 until there have been two readings. */
int64_t rj_device_clock_convert(const struct rj_device_clock *clock, uint64_t ticks);
