/* The ranges of a stream that a receiver lacks, and when to ask for each again.
 *
 * Every missing byte below the high-water mark lies in a gap. When there are too many to tell apart
 * a gap also covers bytes that did arrive; they are asked for again, which does no harm. */
#pragma once

#include "dpdk_driver/base/now.h"
#include "dpdk_driver/base/random.h"

#define RJ_MAX_GAPS 32

struct rj_gap {
    int64_t start;
    int64_t end;
    int64_t opened_ns;
    int64_t nak_ns; /* when to ask */
    int32_t naks;   /* sent since it last shrank */
};

/* In order of position. */
struct rj_gaps {
    int32_t count;
    struct rj_gap gaps[RJ_MAX_GAPS];
};

struct rj_nak_timing {
    bool is_group;
    int64_t delay_ns; /* before the first NAK; for a group, the longest random back-off */
    int64_t retry_ns;
    int32_t group_size;
};

/* `start` is at or past the end of every gap. */
void rj_gaps_add(struct rj_gaps *gaps, int64_t start, int64_t end, int64_t now_ns, int64_t nak_ns);

struct rj_gap_filling {
    int64_t bytes;     /* of gaps that the range covered */
    int64_t opened_ns; /* of the oldest gap that it closed, or RJ_NEVER */
};

/* A range has arrived. A gap whose front it fills is being repaired, so is not asked for again
 * before `quiet_until_ns`. */
struct rj_gap_filling rj_gaps_fill(struct rj_gaps *gaps, int64_t start, int64_t end,
                                   int64_t quiet_until_ns);

/* How long to wait before a gap's next NAK, after `naks` have been sent. */
int64_t rj_nak_delay(const struct rj_nak_timing *timing, int32_t naks, struct rj_random *random);
