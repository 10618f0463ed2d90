#include "dpdk_driver/net/line.h"

/* The preamble, the frame check sequence and the gap between frames. */
#define FRAME_OVERHEAD 24
/* The rest is for what is not reckoned, such as status messages, and for a clock that runs fast. It
 * also lets a real queue drain while the reckoned one stays full. */
#define USED_PERCENT 98
#define OWED_SHARE 20
/* A higher priority waits for the sender too, so a duty cycle holds only so much of lower ones. */
#define LOWER_PACKETS_PER_CYCLE 16
#define REVIEW_INTERVAL_NS (100 * RJ_MILLISECOND)
#define LEVEL_TIMEOUT_NS RJ_SECOND

static void choose_rate(struct rj_line *line)
{
    bool is_shared = __builtin_popcount(line->levels) > 1;
    int64_t rate = line->given_rate > 0 ? line->given_rate : is_shared ? line->link_rate : 0;
    rj_pacer_set_rate(&line->pacer, rate / 8 * USED_PERCENT / 100);
}

void rj_line_configure(struct rj_line *line, int64_t rate, int64_t queue_ns)
{
    line->given_rate = rate;
    line->queue_ns = queue_ns;
    choose_rate(line);
}

void rj_line_review(struct rj_line *line, int64_t link_rate, int64_t now_ns)
{
    line->review_ns = now_ns + REVIEW_INTERVAL_NS;
    line->link_rate = link_rate;
    for (int level = 0; level < RJ_PRIORITY_LEVELS; level++) {
        if (now_ns - line->sent_ns[level] > LEVEL_TIMEOUT_NS) {
            line->levels &= ~(1U << level);
        }
    }
    choose_rate(line);
}

static bool has_higher(const struct rj_line *line, int level)
{
    return line->levels >> level > 1;
}

bool rj_line_owes(const struct rj_line *line, int level)
{
    return has_higher(line, level) && line->bytes >= line->owed_at[level];
}

bool rj_line_admits(const struct rj_line *line, int level, int64_t now_ns)
{
    if (has_higher(line, level) && line->cycle_packets >= LOWER_PACKETS_PER_CYCLE) {
        return rj_line_owes(line, level);
    }
    int64_t excess_ns = line->pacer.due_ns - now_ns - line->queue_ns;
    int lower = __builtin_popcount(line->levels & ((1U << level) - 1));
    return excess_ns <= lower * (rj_pacer_time_of(&line->pacer, line->longest) + 1) ||
           rj_line_owes(line, level);
}

void rj_line_charge(struct rj_line *line, int level, int frames, int64_t bytes, int64_t now_ns)
{
    if (rj_unlikely((line->levels >> level & 1) == 0)) {
        line->levels |= 1U << level;
        choose_rate(line);
    }
    bytes += (int64_t)frames * FRAME_OVERHEAD;
    line->owed_at[level] = line->bytes + OWED_SHARE * bytes;
    line->sent_ns[level] = now_ns;
    line->bytes += bytes;
    line->longest = rj_max(line->longest, bytes);
    line->cycle_packets += has_higher(line, level) ? frames : 0;
    rj_pacer_add(&line->pacer, now_ns, bytes);
}
