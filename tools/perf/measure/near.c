/* The near end: it takes orders from the board, runs them and accounts for every message. */
#include "tools/perf/measure/near.h"

#include <inttypes.h>
#include <stdarg.h>

#define IDLE_NS (200 * RJ_MICROSECOND)
#define FAREWELL_NS (50 * RJ_MILLISECOND)

static struct perf_near the_near; /* a process is one end */

static void on_message(struct perf_sink *sink, const struct perf_header *header)
{
    struct perf_near *near = &the_near;
    if (rj_likely(header->kind == PERF_ECHO)) {
        near->latest_ns = perf_ns_since(sink->context, header->value);
        near->latest_due = header->value;
        near->echoes_due--;
        if (near->times != NULL) {
            perf_histogram_record(near->times, near->latest_ns);
        }
    } else if (header->kind == PERF_READY) {
        near->readies_due--;
        near->ready_value = header->value;
    } else if (header->kind == PERF_TALLY && near->tally_items < PERF_TALLY_COUNT) {
        near->far_tally[near->tally_items++] = header->value;
    }
}

bool perf_tell(struct perf_near *near, enum perf_message_kind kind, int64_t value)
{
    struct perf_end *end = near->end;
    perf_expect(end, perf_now(end), "the far end to answer");
    while (!perf_try_send(end, &end->source, kind, PERF_MIN_LENGTH, value) && perf_turn(end)) {
    }
    return !end->is_halted;
}

bool perf_fetch_tally(struct perf_near *near)
{
    if (near->end->options->task == PERF_TASK_CLIENT) {
        return true; /* there is no far end */
    }
    near->tally_items = 0;
    perf_tell(near, PERF_ASK_TALLY, 0);
    while (near->tally_items < PERF_TALLY_COUNT && perf_turn(near->end)) {
    }
    return !near->end->is_halted;
}

struct perf_histogram *perf_add_series(struct perf_near *near, const char *name)
{
    struct perf_series *series = &near->outcome->series[near->outcome->series_count++];
    snprintf(series->name, sizeof(series->name), "%s", name);
    return &series->times;
}

void perf_add_figure(struct perf_near *near, const char *name, double value)
{
    struct perf_figure *figure = &near->outcome->figures[near->outcome->figure_count++];
    snprintf(figure->name, sizeof(figure->name), "%s", name);
    figure->value = value;
}

void perf_fail_run(struct perf_near *near, const char *format, ...)
{
    if (near->outcome->failure[0] == '\0') {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(near->outcome->failure, sizeof(near->outcome->failure), format, arguments);
        va_end(arguments);
    }
}

static void publish_progress(struct perf_near *near)
{
    rj_store_relaxed(&near->outcome->messages, near->messages);
    rj_store_relaxed(&near->outcome->elapsed_ns, perf_ns_since(near->end, near->started));
}

/* Clearing it also faults it in. */
static void clear_outcome(struct perf_near *near)
{
    memset(near->outcome, 0, sizeof(*near->outcome));
    near->messages = 0;
    near->started = perf_now(near->end);
}

static void serve_aside(struct perf_near *near)
{
    struct perf_end *end = near->end;
    struct perf_aside *aside = &end->board->aside;
    if (aside->kind == PERF_ASIDE_CLEAR) {
        clear_outcome(near);
        return;
    }
    struct perf_command command = {aside->kind == PERF_ASIDE_ADD_DESTINATION
                                       ? PERF_ADD_SEND_DESTINATION
                                       : PERF_REMOVE_SEND_DESTINATION,
                                   aside->channel, .handle = end->source.publication};
    int64_t start = perf_now(end);
    if (end->backend->request(end->host, &command, &aside->fault)) {
        perf_await_reply(end, &command, &aside->fault);
    }
    aside->elapsed_ns = perf_ns_since(end, start);
}

static void on_upkeep(struct perf_end *end)
{
    if (rj_load_relaxed(&end->board->has_order) && the_near.started != 0) {
        publish_progress(&the_near);
    }
    if (rj_load_acquire(&end->board->has_aside)) {
        end->on_upkeep = NULL; /* its wait has upkeeps of its own */
        serve_aside(&the_near);
        end->on_upkeep = on_upkeep;
        perf_announce(&end->board->has_aside, false);
    }
}

static void account(struct perf_near *near)
{
    const struct perf_end *end = near->end;
    const int64_t *own = end->sinks[0].checker.tally;
    int64_t *tally = near->outcome->tally;
    for (int item = 0; item < PERF_PAGE_FAULTS; item++) {
        tally[item] = own[item] + near->far_tally[item];
    }
    int64_t due = (int64_t)end->source.sequence * rj_max(end->options->destinations, 1) +
                  near->other_messages;
    int64_t arrived =
        end->options->task == PERF_TASK_CLIENT ? own[PERF_INTACT] : near->far_tally[PERF_INTACT];
    tally[PERF_LOST] = rj_max(tally[PERF_LOST], due - arrived - tally[PERF_DAMAGED]);
    if (tally[PERF_LOST] + tally[PERF_DISORDERED] + tally[PERF_DAMAGED] > 0) {
        near->outcome->failure[0] = '\0'; /* this outranks any other reason */
        perf_fail_run(near,
                      "%" PRId64 " messages were lost, %" PRId64 " out of order and %" PRId64
                      " damaged",
                      tally[PERF_LOST], tally[PERF_DISORDERED], tally[PERF_DAMAGED]);
    }
}

static int64_t all_page_faults(struct perf_near *near)
{
    int64_t own = perf_page_faults();
    perf_fetch_tally(near);
    return own + near->far_tally[PERF_PAGE_FAULTS];
}

static void carry_out(struct perf_near *near, const struct perf_order *order)
{
    perf_measure *measure = order->task == PERF_TASK_THROUGHPUT ? perf_measure_throughput
                            : order->task == PERF_TASK_RESTARTS ? perf_measure_arrivals
                            : order->task == PERF_TASK_RECOVERY ? perf_measure_recovery
                            : order->task == PERF_TASK_CLIENT   ? perf_measure_client
                            : order->task == PERF_TASK_CLASSES  ? perf_measure_classes
                                                                : perf_measure_round_trips;
    near->times = &near->outcome->times;
    clear_outcome(near);
    perf_fetch_tally(near); /* which wakes the far end */
    if (order->warm_up_ns > 0) {
        measure(near, order, order->warm_up_ns);
    }
    int64_t cache_trip_ns = perf_time_cache_trip(near->end);
    int64_t page_faults = all_page_faults(near);
    clear_outcome(near);
    if (order->task == PERF_TASK_COMMANDS) {
        perf_measure_commands(near, order);
    } else if (order->probe != PERF_PROBE_NONE) {
        perf_run_probe(near, order);
    } else {
        measure(near, order, order->duration_ns);
    }
    publish_progress(near);
    near->started = 0;
    near->outcome->tally[PERF_PAGE_FAULTS] = all_page_faults(near) - page_faults;
    if (cache_trip_ns > 0) {
        perf_add_figure(near, "cache_trip_ns",
                        (double)rj_max(cache_trip_ns, perf_time_cache_trip(near->end)));
    }
    if ((order->task == PERF_TASK_LATENCY || order->task == PERF_TASK_RESTARTS) &&
        near->end->options->idle_streams > 0) {
        perf_measure_idle_streams(near, order);
        perf_fetch_tally(near);
    }
    account(near);
}

static bool connect_ends(struct perf_near *near)
{
    struct perf_end *end = near->end;
    near->readies_due = end->options->task != PERF_TASK_CLIENT;
    if ((end->partner != NULL && !perf_prepare_far(end->partner)) ||
        !perf_add_streams(end, on_message) || !perf_await_streams(end)) {
        return false;
    }
    int64_t start = perf_now(end);
    if (!perf_add_idle_streams(end) || !perf_await_idle_streams(end) ||
        (end->partner != NULL && !perf_connect_far(end->partner))) {
        return false;
    }
    end->far = end->partner;
    perf_expect(end, perf_now(end),
                end->options->is_qualifying
                    ? "the far end's first message"
                    : "the far end to be ready; both need the same --destinations, "
                      "--paths and --idle-streams");
    while (near->readies_due > 0 && perf_turn(end)) {
    }
    end->board->idle_streams_ns = perf_ns_since(end, start);
    return !end->is_halted;
}

/* Tells a far end on another host that it is free again. */
static void take_leave(struct perf_end *end)
{
    int64_t finish = perf_now(end) + perf_ticks(end, FAREWELL_NS);
    bool is_sent = false;
    while (perf_now(end) < finish) {
        is_sent = is_sent || perf_try_send(end, &end->source, PERF_QUIT, PERF_MIN_LENGTH,
                                           end->board->farewell);
        perf_work(end);
    }
}

void perf_run_near(struct perf_end *end)
{
    struct perf_near *near = &the_near;
    struct perf_board *board = end->board;
    near->end = end;
    near->outcome = &board->outcome;
    if (!connect_ends(near)) {
        return;
    }
    end->on_upkeep = on_upkeep;
    perf_inspect_port(end);
    perf_announce(&board->ends[PERF_NEAR].is_connected, true);
    while (!end->is_halted) {
        end->awaited = NULL;
        if (rj_load_acquire(&board->has_order)) {
            carry_out(near, &board->order);
            if (!end->is_halted &&
                (end->options->task == PERF_TASK_CLIENT || perf_tell(near, PERF_REST, 0))) {
                perf_announce(&board->has_order, false);
            }
        } else if (perf_work(end) == 0) {
            perf_sleep(IDLE_NS);
        }
        perf_upkeep(end);
    }
    if (!perf_runs_side(end->options, PERF_FAR) && end->options->link != PERF_IPC) {
        take_leave(end);
    }
}
