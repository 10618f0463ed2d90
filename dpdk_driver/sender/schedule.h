/* The order of publications that have a class of traffic: a poll set for each priority, the highest
 * visited first, and within it the longest unserved first. Whether a visit may send is up to the
 * publication's own rate, and to the line (net/line.h).
 *
 * Plain publications stay in their own poll set, where they pay for none of this, until there is a
 * priority or a line rate for them to give way to, or a full port to share. */
#pragma once

#include "dpdk_driver/sender/publication.h"

#define RJ_TX_MOST_SERVED 32

struct rj_tx_schedule {
    struct rj_tx_publications *publications;
    unsigned levels;       /* a bit for each that has a publication */
    int32_t classed_count; /* publications that are not plain */
    int32_t ranked_count;  /* those whose priority is not 0 */
    bool has_line_rate;
    bool has_plain; /* the plain publications are here too */
    int32_t counts[RJ_PRIORITY_LEVELS];
    struct rj_poll_set poll_sets[RJ_PRIORITY_LEVELS];
    int served_count; /* in the pass over one level */
    struct rj_tx_publication *served[RJ_TX_MOST_SERVED];
};

void rj_tx_schedule_init(struct rj_tx_schedule *schedule, struct rj_tx_publications *publications);

/* Gives a publication its class, just after it is added or at any later time. */
void rj_tx_schedule_set_class(struct rj_tx_schedule *schedule,
                              struct rj_tx_publication *publication,
                              const struct rj_traffic_class *traffic);

/* Just before a publication is removed. */
void rj_tx_schedule_forget(struct rj_tx_schedule *schedule, struct rj_tx_publication *publication);

void rj_tx_schedule_set_lines(struct rj_tx_schedule *schedule, const struct rj_lines_config *lines);

static inline bool rj_tx_schedule_is_empty(const struct rj_tx_schedule *schedule)
{
    return schedule->levels == 0;
}

/* Gives its publications their turns, and transmits what they send. Returns the work done. */
int rj_tx_schedule_work(struct rj_tx_schedule *schedule);
