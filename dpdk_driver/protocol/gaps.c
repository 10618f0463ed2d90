#include "dpdk_driver/protocol/gaps.h"

#include <math.h>
#include <string.h>

/* Retries slow down to this, so that a dead sender is not flooded. */
#define SLOWEST_RETRY_NS (4 * RJ_MILLISECOND)
#define MOST_DOUBLINGS 12

void rj_gaps_add(struct rj_gaps *gaps, int64_t start, int64_t end, int64_t now_ns, int64_t nak_ns)
{
    if (gaps->count == RJ_MAX_GAPS) {
        gaps->gaps[RJ_MAX_GAPS - 1].end = end;
    } else {
        gaps->gaps[gaps->count++] =
            (struct rj_gap){.start = start, .end = end, .opened_ns = now_ns, .nak_ns = nak_ns};
    }
}

static void shift_tail(struct rj_gaps *gaps, int32_t from, int32_t to)
{
    memmove(&gaps->gaps[to], &gaps->gaps[from],
            sizeof(struct rj_gap) * (size_t)(gaps->count - from));
    gaps->count += to - from;
}

struct rj_gap_filling rj_gaps_fill(struct rj_gaps *gaps, int64_t start, int64_t end,
                                   int64_t quiet_until_ns)
{
    struct rj_gap_filling filling = {.opened_ns = RJ_NEVER};
    int32_t index = 0;
    while (index < gaps->count && gaps->gaps[index].start < end) {
        struct rj_gap *gap = &gaps->gaps[index];
        bool fills_front = start <= gap->start;
        bool fills_back = end >= gap->end;
        filling.bytes += rj_max(rj_min(end, gap->end) - rj_max(start, gap->start), 0);
        if (gap->end <= start) {
            index++;
        } else if (fills_front && fills_back) {
            filling.opened_ns = rj_min(filling.opened_ns, gap->opened_ns);
            shift_tail(gaps, index + 1, index);
        } else if (fills_back) {
            gap->end = start;
            index++;
        } else if (fills_front) {
            gap->start = end;
            gap->nak_ns = quiet_until_ns;
            gap->naks = 1;
            break;
        } else {
            if (gaps->count < RJ_MAX_GAPS) {
                shift_tail(gaps, index, index + 1);
                gap[0].end = start;
                gap[1].start = end;
                gap[1].nak_ns = quiet_until_ns;
            }
            break;
        }
    }
    return filling;
}

/* Truncated exponential timers: most members of a group wait nearly the whole time, so the repair
 * that the few early ones ask for reaches the others before they ask too. */
static int64_t group_backoff(const struct rj_nak_timing *timing, struct rj_random *random)
{
    double lambda = log((double)rj_max(timing->group_size, 1)) + 1;
    double fraction = log1p(rj_random_fraction(random) * expm1(lambda)) / lambda;
    return (int64_t)(fraction * (double)rj_min(timing->delay_ns, INT64_MAX / 2));
}

int64_t rj_nak_delay(const struct rj_nak_timing *timing, int32_t naks, struct rj_random *random)
{
    if (timing->is_group) {
        return group_backoff(timing, random);
    }
    if (naks == 0) {
        return timing->delay_ns;
    }
    if (timing->retry_ns >= SLOWEST_RETRY_NS) {
        return timing->retry_ns;
    }
    return rj_min(timing->retry_ns << rj_min(naks - 1, MOST_DOUBLINGS), SLOWEST_RETRY_NS);
}
