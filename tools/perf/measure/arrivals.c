/* The near end's part of `restarts`: round trips at a fixed rate, and the gaps between echoes. */
#include "tools/perf/measure/near.h"

struct watch {
    int64_t echoes;
    int64_t last; /* in ticks, as is the gap */
    int64_t longest_gap;
};

static void note_arrivals(struct perf_near *near)
{
    struct watch *watch = near->sideline_context;
    struct perf_end *end = near->end;
    if (near->messages - near->echoes_due == watch->echoes) {
        return;
    }
    int64_t now = perf_now(end);
    watch->echoes = near->messages - near->echoes_due;
    watch->longest_gap = rj_max(watch->longest_gap, now - watch->last);
    watch->last = now;
    struct perf_arrivals *arrivals = &end->board->arrivals;
    if (rj_load_acquire(&arrivals->has_mark) && near->latest_due >= arrivals->mark) {
        arrivals->since_mark_ns = perf_clock_to_ns(&end->clock, now - arrivals->mark);
        arrivals->longest_gap_ns = perf_clock_to_ns(&end->clock, watch->longest_gap);
        watch->longest_gap = 0;
        perf_announce(&arrivals->has_mark, false);
    }
}

void perf_measure_arrivals(struct perf_near *near, const struct perf_order *order,
                           int64_t duration_ns)
{
    struct watch watch = {.last = perf_now(near->end)};
    near->times = perf_add_series(near, "round_trip");
    near->sideline = note_arrivals;
    near->sideline_context = &watch;
    perf_measure_round_trips(near, order, duration_ns);
    near->sideline = NULL;
    near->sideline_context = NULL;
}
