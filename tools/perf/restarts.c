/* The controller's part of `restarts`: it replaces the drivers in turn under a paced stream. */
#include "tools/perf/rig/signals.h"
#include "tools/perf/tasks.h"

#define ENDLESS_NS (365 * 86400 * RJ_SECOND)
#define LOOK_INTERVAL_NS (10 * RJ_MILLISECOND)
/* A driver starts afresh after a few predecessors that each died within 100 ms of resuming. */
#define LEAST_LIFE_NS (200 * RJ_MILLISECOND)

struct restarts {
    struct perf_session *session;
    struct rj_fault *fault;
    struct perf_histogram pauses;
    struct perf_histogram undisturbed;
};

static bool pass_time(struct restarts *restarts, int64_t duration_ns)
{
    int64_t finish = perf_monotonic_ns() + duration_ns;
    for (int64_t left = duration_ns; left > 0; left = finish - perf_monotonic_ns()) {
        perf_signals_wait(-1, left);
        if (!perf_session_check(restarts->session, restarts->fault)) {
            return false;
        }
    }
    return true;
}

/* The near end answers at the echo of the first message that is due from now on. */
static void set_mark(struct perf_board *board)
{
    board->arrivals.mark = perf_clock_ticks(&board->clock);
    rj_store_release(&board->arrivals.has_mark, true);
}

static bool await_mark(struct restarts *restarts)
{
    struct perf_session *session = restarts->session;
    return perf_session_await(session, &session->board->arrivals.has_mark, false, restarts->fault);
}

/* The longest gap since the last call, counting one that has begun by now. */
static bool take_longest_gap(struct restarts *restarts, int64_t *gap_ns)
{
    struct perf_board *board = restarts->session->board;
    set_mark(board);
    bool is_flowing = await_mark(restarts);
    *gap_ns = board->arrivals.longest_gap_ns;
    return is_flowing;
}

static bool take_over(struct restarts *restarts, enum perf_side side, int64_t *pause_ns)
{
    struct perf_session *session = restarts->session;
    int64_t deadline = perf_monotonic_ns() + session->options->patience_ns;
    bool is_alive = perf_start_successor(&session->children, side, restarts->fault);
    while (is_alive && session->children.predecessors[side] != 0) {
        is_alive = pass_time(restarts, LOOK_INTERVAL_NS) &&
                   (perf_monotonic_ns() < deadline ||
                    perf_fail(restarts->fault, "a driver did not take over within --patience"));
    }
    return is_alive && take_longest_gap(restarts, pause_ns);
}

static bool kill_and_start(struct restarts *restarts, enum perf_side side, int64_t *pause_ns)
{
    struct perf_session *session = restarts->session;
    perf_kill_daemon(&session->children, side);
    set_mark(session->board);
    bool is_flowing =
        perf_start_daemon(&session->children, side, restarts->fault) && await_mark(restarts);
    *pause_ns = session->board->arrivals.since_mark_ns;
    return is_flowing;
}

static bool replace(struct restarts *restarts, enum perf_side side)
{
    const struct perf_options *options = restarts->session->options;
    int64_t gap_ns = 0;
    int64_t pause_ns = 0;
    bool is_flowing = pass_time(restarts, rj_max(options->warm_up_ns, LEAST_LIFE_NS)) &&
                      take_longest_gap(restarts, &gap_ns) &&
                      pass_time(restarts, options->duration_ns) &&
                      take_longest_gap(restarts, &gap_ns) &&
                      (options->kills ? kill_and_start : take_over)(restarts, side, &pause_ns);
    perf_histogram_record(&restarts->undisturbed, gap_ns);
    perf_histogram_record(&restarts->pauses, pause_ns);
    return is_flowing;
}

bool perf_restarts(struct perf_session *session, struct perf_order order, struct rj_fault *fault)
{
    static struct restarts restarts;
    restarts = (struct restarts){session, fault};
    const struct perf_options *options = session->options;
    struct perf_board *board = session->board;
    order.duration_ns = ENDLESS_NS;
    order.warm_up_ns = 0;
    perf_session_start(session, &order);
    for (int64_t round = 0; round < options->rounds; round++) {
        for (enum perf_side side = 0; side < PERF_SIDES; side++) {
            if (session->children.daemons[side] != 0 && !replace(&restarts, side)) {
                return false;
            }
        }
    }
    rj_store_relaxed(&board->ends_run, true);
    if (!perf_session_await(session, &board->has_order, false, fault)) {
        return false;
    }
    board->outcome.times = restarts.pauses;
    board->outcome.series[board->outcome.series_count++] =
        (struct perf_series){"undisturbed_gap", restarts.undisturbed};
    return true;
}
