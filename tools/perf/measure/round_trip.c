/* Round trips: one at a time, or on a fixed schedule. */
#include <inttypes.h>

#include "tools/perf/driver_view.h"
#include "tools/perf/measure/near.h"

#define CATCH_UP_BURST 256
#define LEAST_GRACE_NS (20 * RJ_MILLISECOND)
#define QUIET_NS (2 * RJ_MILLISECOND)
#define SILENCE_NS (25 * RJ_MILLISECOND)
#define IDLE_SAMPLES 100

static inline bool turn(struct perf_near *near)
{
    if (near->sideline != NULL) {
        near->sideline(near);
    }
    return perf_turn(near->end);
}

static inline void await_echoes(struct perf_near *near)
{
    while (near->echoes_due > 0 && turn(near)) {
    }
}

/* The time runs from `now`, so any wait for room counts. */
static inline void ping(struct perf_near *near, struct perf_source *source, uint32_t length,
                        int64_t now)
{
    struct perf_end *end = near->end;
    while (!perf_try_send(end, source, PERF_ECHO, length, now) && turn(near)) {
    }
    perf_expect(end, now, "an echo: a message was lost, or the far end has stopped");
    near->echoes_due++;
    near->messages++;
    await_echoes(near);
}

static void run_closed_loop(struct perf_near *near, uint32_t length, int64_t duration_ns)
{
    struct perf_end *end = near->end;
    int64_t now = perf_now(end);
    int64_t finish = now + perf_ticks(end, duration_ns);
    do {
        ping(near, &end->source, length, now);
        now = perf_now(end);
    } while (perf_continues(near, now, finish));
}

/* Each message carries the time at which it was due, however late it leaves. So a stall counts
 * against every message that should have gone during it. */
static void run_open_loop(struct perf_near *near, const struct perf_order *order,
                          int64_t duration_ns)
{
    struct perf_end *end = near->end;
    double interval = (double)perf_ticks(end, RJ_SECOND) / (double)order->rate;
    int64_t total = rj_max((int64_t)((double)order->rate * (double)duration_ns / RJ_SECOND), 1);
    int64_t start = perf_now(end);
    int64_t finish =
        start + perf_ticks(end, duration_ns + rj_max(duration_ns / 100, LEAST_GRACE_NS));
    int64_t sent = 0;
    int64_t due = start;
    int64_t now = start;
    for (; sent < total && perf_continues(near, now, finish); now = perf_now(end)) {
        int64_t last = rj_min(sent + CATCH_UP_BURST, total);
        while (due <= now && sent < last &&
               perf_try_send(end, &end->source, PERF_ECHO, order->length, due)) {
            due = start + (int64_t)((double)++sent * interval);
            near->echoes_due++;
            near->messages++;
            perf_expect(end, now, "echoes: a message was lost, or the far end has stopped");
        }
        turn(near);
    }
    await_echoes(near);
    if (sent < total && now >= finish) {
        perf_fail_run(near, "missed its rate: %" PRId64 " of %" PRId64 " messages left in time",
                      sent, total);
    }
    /* The last message has an interval too. */
    while (perf_continues(near, perf_now(end), rj_min(due, finish)) && turn(near)) {
    }
}

void perf_measure_round_trips(struct perf_near *near, const struct perf_order *order,
                              int64_t duration_ns)
{
    if (order->rate > 0) {
        run_open_loop(near, order, duration_ns);
    } else {
        run_closed_loop(near, order->length, duration_ns);
    }
}

static void keep_quiet(struct perf_end *end, int64_t duration_ns)
{
    int64_t finish = perf_now(end) + perf_ticks(end, duration_ns);
    while (perf_now(end) < finish && perf_turn(end)) {
    }
}

/* The far driver drops some packets. Each is the last of the stream at the time, since the next
 * waits for its echo. Only round trips that needed a retransmission are recorded. */
void perf_measure_recovery(struct perf_near *near, const struct perf_order *order,
                           int64_t duration_ns)
{
    struct perf_end *end = near->end;
    struct perf_driver_view view;
    if (!perf_driver_view_open(&view, end->site->directory, end->fault)) {
        end->is_halted = true;
        return;
    }
    struct perf_histogram *recoveries = &near->outcome->times;
    near->times = NULL;
    int64_t finish = perf_now(end) + perf_ticks(end, duration_ns);
    while (perf_continues(near, perf_now(end), finish)) {
        int64_t repairs = perf_system_counter(&view, RJ_SYSTEM_RETRANSMITS_SENT);
        ping(near, &end->source, order->length, perf_now(end));
        keep_quiet(end, QUIET_NS);
        if (perf_system_counter(&view, RJ_SYSTEM_RETRANSMITS_SENT) > repairs) {
            perf_histogram_record(recoveries, near->latest_ns);
        }
    }
    if (recoveries->count == 0) {
        perf_fail_run(near, "no packet was lost and repaired: give a longer --duration");
    }
    rj_mapping_close(&view.mapping);
}

/* One round trip on each of these idle streams. Its echo takes the busy one. */
static void ping_idle_streams(struct perf_near *near, uint32_t length, int64_t first, int64_t last)
{
    struct perf_end *end = near->end;
    for (int64_t stream = first; stream < last && perf_tell(near, PERF_WATCH, stream); stream++) {
        near->readies_due++;
        while (near->readies_due > 0 && perf_turn(end)) {
        }
        keep_quiet(end, QUIET_NS);
        struct perf_source source = {end->idle_streams[stream], 0};
        ping(near, &source, length, perf_now(end));
        near->other_messages++;
    }
}

/* The first message ever on a stream, and then its first after a silence. */
void perf_measure_idle_streams(struct perf_near *near, const struct perf_order *order)
{
    struct perf_end *end = near->end;
    int64_t first = near->idle_streams_used;
    uint32_t length = (uint32_t)rj_min(order->length, PERF_MAX_UNFRAGMENTED);
    near->idle_streams_used = rj_min(first + IDLE_SAMPLES, end->options->idle_streams);
    near->times = perf_add_series(near, "idle_first_message");
    ping_idle_streams(near, length, first, near->idle_streams_used);
    keep_quiet(end, SILENCE_NS);
    near->times = perf_add_series(near, "idle_next_message");
    ping_idle_streams(near, length, first, near->idle_streams_used);
    perf_tell(near, PERF_WATCH, -1);
    near->readies_due++;
    perf_add_figure(near, "idle_streams_setup_ns", (double)end->board->idle_streams_ns);
}
