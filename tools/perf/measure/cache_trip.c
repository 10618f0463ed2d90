/* How long a cache line takes from one end's CPU to the other's and back. A memif round trip is
 * about four of these, and in a guest it changes whenever the host moves a virtual CPU. */
#include "tools/perf/measure/end.h"

#define BATCHES 8
#define TRIPS_IN_A_BATCH 32
#define SPINS_BETWEEN_UPKEEPS 1000000

/* The near end makes the rally odd, and the far end makes it even again. */
void perf_return_cache_trips(struct perf_board *board)
{
    while (rj_load_acquire(&board->rally.is_on) && !rj_load_acquire(&board->is_closing)) {
        int64_t strokes = rj_load_acquire(&board->rally.strokes);
        if (strokes % 2 != 0) {
            rj_store_release(&board->rally.strokes, strokes + 1);
        }
    }
}

static void make_trip(struct perf_end *end)
{
    int64_t *rally = &end->board->rally.strokes;
    int64_t strokes = rj_load_relaxed(rally) | 1;
    rj_store_release(rally, strokes);
    for (int spins = 1; rj_load_acquire(rally) == strokes && !end->is_halted; spins++) {
        if (spins == SPINS_BETWEEN_UPKEEPS) {
            spins = 0;
            perf_upkeep(end);
        }
    }
}

static bool has_far_cpu(const struct perf_options *options)
{
    return perf_runs_side(options, PERF_FAR) && options->is_deployed == options->is_crossed &&
           !perf_shares_cpu(options, PERF_NEAR) && !perf_shares_cpu(options, PERF_FAR);
}

int64_t perf_time_cache_trip(struct perf_end *end)
{
    if (!has_far_cpu(end->options) || end->is_halted) {
        return 0;
    }
    int64_t least_ns = INT64_MAX;
    perf_expect(end, perf_now(end), "the far end to answer");
    rj_store_release(&end->board->rally.is_on, true);
    for (int batch = 0; batch < BATCHES; batch++) {
        int64_t start = perf_now(end);
        for (int trip = 0; trip < TRIPS_IN_A_BATCH; trip++) {
            make_trip(end);
        }
        least_ns = rj_min(least_ns, perf_ns_since(end, start));
    }
    rj_store_release(&end->board->rally.is_on, false);
    return least_ns / TRIPS_IN_A_BATCH;
}
