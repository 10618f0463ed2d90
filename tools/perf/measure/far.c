/* The far end: it checks what arrives, echoes what asks for it, and reports its tally. */
#include "tools/perf/measure/end.h"

#define REST_NS (200 * RJ_MICROSECOND)

static struct {
    int copies; /* the subscriptions of the busy stream; a watched idle stream comes after them */
    int tallies_asked;
    int64_t heard;                                           /* messages, at the last upkeep */
    int64_t request;                                         /* of a PERF_PROBE or a PERF_CLASSES */
    int64_t (*serve)(struct perf_end *end, int64_t request); /* NULL with no request */
    bool is_resting;
    bool has_quit;
} far;

/* It runs inside a poll, so only the driver, or a partner, works while it waits. */
static void answer(struct perf_end *end, enum perf_message_kind kind, uint32_t length,
                   int64_t value)
{
    while (!perf_try_send(end, &end->source, kind, length, value) &&
           perf_pause(end, end->partner != NULL ? perf_work(end->partner) : perf_drive(end))) {
    }
}

static void send_tally(struct perf_end *end)
{
    for (int item = 0; item < PERF_TALLY_COUNT; item++) {
        int64_t total = item == PERF_PAGE_FAULTS ? perf_page_faults() : 0;
        for (int index = 0; index < rj_max(far.copies + 1, end->sink_count); index++) {
            total += end->sinks[index].checker.tally[item];
        }
        answer(end, PERF_TALLY, PERF_MIN_LENGTH, total);
    }
}

/* Polls one idle stream beside the busy one, or with a number out of range, none. */
static void watch(struct perf_end *end, int64_t stream)
{
    bool exists = stream >= 0 && stream < end->options->idle_streams;
    end->sinks[far.copies].subscription = exists ? end->idle_streams[stream] : NULL;
    end->sinks[far.copies].checker.expected = 0;
    end->sink_count = far.copies + exists;
    answer(end, PERF_READY, PERF_MIN_LENGTH, 0);
}

static void on_message(struct perf_sink *sink, const struct perf_header *header)
{
    struct perf_end *end = sink->context;
    if (header->kind == PERF_ASK_TALLY) {
        far.is_resting = false;
        if (++far.tallies_asked % far.copies == 0) {
            send_tally(end);
        }
    } else if (sink < &end->sinks[far.copies - 1]) {
        return; /* of several copies, the one that is sent last speaks for all */
    } else if (header->kind == PERF_ECHO) {
        answer(end, PERF_ECHO, header->length, header->value);
    } else if (header->kind == PERF_WATCH) {
        watch(end, header->value);
    } else if (header->kind == PERF_PROBE || header->kind == PERF_CLASSES) {
        /* It may need a command, which cannot be made inside a poll. */
        far.serve = header->kind == PERF_PROBE ? perf_serve_probe : perf_serve_classes;
        far.request = header->value;
    } else if (header->kind == PERF_QUIT) {
        far.has_quit = true;
        end->board->farewell = header->value;
    } else {
        far.is_resting = header->kind == PERF_REST;
    }
}

/* A near end on another host may vanish without a word. */
static void notice_departure(struct perf_end *end)
{
    far.has_quit = far.has_quit || !end->backend->has_sender(end->sinks[0].subscription);
}

/* The near end of `qualify` never pauses, and the link may be losing all that it sends. */
static void notice_silence(struct perf_end *end)
{
    if (far.heard != end->sinks[0].checker.tally[PERF_INTACT] || end->awaited == NULL) {
        far.heard = end->sinks[0].checker.tally[PERF_INTACT];
        perf_expect(end, perf_now(end), "the near end's next message");
    }
}

static void return_cache_trips(struct perf_end *end)
{
    perf_return_cache_trips(end->board);
}

static void begin(struct perf_end *end)
{
    far.copies = end->sink_count;
    far.is_resting = true;
    end->awaited = NULL;
    end->on_upkeep = end->options->is_far                   ? notice_silence
                     : end->options->task == PERF_TASK_ECHO ? notice_departure
                                                            : return_cache_trips;
    answer(end, PERF_READY, PERF_MIN_LENGTH, 0);
    perf_announce(&end->board->ends[PERF_FAR].is_connected, true);
}

bool perf_prepare_far(struct perf_end *end)
{
    return perf_add_streams(end, on_message) && perf_add_idle_streams(end);
}

bool perf_connect_far(struct perf_end *end)
{
    if (perf_await_streams(end) && perf_await_idle_streams(end)) {
        begin(end);
    }
    return !end->is_halted;
}

int perf_turn_far(struct perf_end *end)
{
    int work = perf_work(end);
    if (rj_unlikely(far.serve != NULL)) {
        int64_t value = far.serve(end, far.request);
        far.serve = NULL;
        end->awaited = NULL;
        answer(end, PERF_READY, PERF_MIN_LENGTH, value);
    }
    return work;
}

void perf_run_far(struct perf_end *end)
{
    if (!perf_add_streams(end, on_message) || !perf_await_streams(end) ||
        !perf_add_idle_streams(end) || !perf_await_idle_streams(end)) {
        return;
    }
    begin(end);
    while (!far.has_quit && !end->is_halted) {
        int work = perf_turn_far(end);
        if (rj_unlikely(far.is_resting) && work == 0) {
            perf_sleep(REST_NS);
            perf_upkeep(end);
        }
        perf_pause(end, work);
    }
}
