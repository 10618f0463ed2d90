/* The line behind a path, as the sender reckons it: how much is queued for it, and so whose turn it
 * is. A queue beyond the switch cannot be seen, and many PMDs show their own only 32 descriptors at
 * a time, so the backlog is worked out from the bytes sent and the line's rate.
 *
 * The lowest priority in use may send while the backlog is within the queue time. Each priority
 * above it may go one datagram further, so it never waits here for a lower one, and shuts that out
 * for as long as it fills the line. But a priority that is shut out is *owed* a twentieth of the
 * bytes. A `level` is a priority, counted from the lowest.
 *
 * With no rate in the settings, the link's speed is used while two priorities share the line. */
#pragma once

#include "dpdk_driver/base/pacer.h"
#include "dpdk_driver/base/traffic.h"

/* All zeros is a line with no rate that has carried nothing. */
struct rj_line {
    struct rj_pacer pacer;
    unsigned levels;   /* a bit for each that has sent lately; heartbeats keep it set */
    int cycle_packets; /* of all levels but the highest, in this duty cycle */
    int64_t bytes;     /* ever */
    int64_t longest;   /* of its datagrams, in bytes */
    int64_t queue_ns;
    int64_t given_rate; /* bits a second, or 0 */
    int64_t link_rate;  /* the same */
    int64_t review_ns;
    int64_t owed_at[RJ_PRIORITY_LEVELS]; /* a value of `bytes` */
    int64_t sent_ns[RJ_PRIORITY_LEVELS];
};

void rj_line_configure(struct rj_line *line, int64_t rate, int64_t queue_ns);

/* Takes the link's rate, or 0 if that is unknown, and forgets the levels that have gone. Call it
 * once `review_ns` has come. */
void rj_line_review(struct rj_line *line, int64_t link_rate, int64_t now_ns);

static inline void rj_line_begin_cycle(struct rj_line *line)
{
    line->cycle_packets = 0;
}

/* Whether the level's next datagram goes whatever else is waiting. */
bool rj_line_owes(const struct rj_line *line, int level);

bool rj_line_admits(const struct rj_line *line, int level, int64_t now_ns);

/* A datagram has been sent, in Ethernet frames of `bytes` in all. */
void rj_line_charge(struct rj_line *line, int level, int frames, int64_t bytes, int64_t now_ns);
