/* The time at which all the bytes so far will have gone, at a steady rate.
 *
 * DPDK's rte_meter and rte_sched each read the TSC, and the core is handed its time. Also, a meter
 * judges a packet that exists and rte_sched queues and drops them, whereas data that must wait here
 * stays in its log, and so holds its publisher back. */
#pragma once

#include "shm/atomic.h"

#define RJ_PACER_FRACTION_BITS 24
/* In bytes a second. The time of a datagram fits 64 bits at the least, and is within 0.01% at the
 * most. */
#define RJ_PACER_LEAST_RATE 1024
#define RJ_PACER_MOST_RATE (INT64_C(1) << 40)

/* All zeros has no rate: bytes take no time. */
struct rj_pacer {
    int64_t due_ns;
    uint64_t fraction;  /* of a nanosecond, past `due_ns` */
    uint64_t byte_time; /* in such fractions */
};

/* `rate` is in bytes a second, or 0 for none. */
static inline void rj_pacer_set_rate(struct rj_pacer *pacer, int64_t rate)
{
    pacer->byte_time =
        rate > 0 ? ((uint64_t)RJ_SECOND << RJ_PACER_FRACTION_BITS) / (uint64_t)rate : 0;
}

static inline int64_t rj_pacer_time_of(const struct rj_pacer *pacer, int64_t bytes)
{
    return (int64_t)((uint64_t)bytes * pacer->byte_time >> RJ_PACER_FRACTION_BITS);
}

/* Adds a datagram, which starts when the last has ended but no earlier than `earliest_ns`. */
static inline void rj_pacer_add(struct rj_pacer *pacer, int64_t earliest_ns, int64_t bytes)
{
    uint64_t time = pacer->fraction + (uint64_t)bytes * pacer->byte_time;
    pacer->due_ns = rj_max(pacer->due_ns, earliest_ns) + (int64_t)(time >> RJ_PACER_FRACTION_BITS);
    pacer->fraction = time & ((UINT64_C(1) << RJ_PACER_FRACTION_BITS) - 1);
}
