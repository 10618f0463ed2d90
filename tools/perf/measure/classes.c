/* Classes of traffic: round trips on a priority stream, quiet and then beside a flood; and the
 * evenness of a stream with a max-rate. Both ends' parts are here. */
#include <inttypes.h>

#include "tools/perf/measure/near.h"

#define DEFAULT_RATE 1000 /* round trips a second */
#define SETTLING_NS (50 * RJ_MILLISECOND)
#define WINDOW_NS (100 * RJ_MILLISECOND)
#define BINS 1000 /* in a window, which moves on by one at a time */

enum request {
    ADD_STREAMS,
    TELL_FEWEST,
    TELL_MOST,
};

enum stream {
    BULK,
    LIMITED,
    STREAMS,
};

/* The far end's count of the limited stream's messages in each window. */
static struct {
    int64_t start; /* in ticks */
    int64_t bin;
    int32_t bins[BINS];
    int64_t total;
    int64_t fewest;
    int64_t most; /* 0 until a whole window has passed */
} pace;

static struct perf_source sources[STREAMS]; /* the near end's; a process is one end */

static void on_paced(struct perf_sink *sink, const struct perf_header *header)
{
    const struct perf_end *end = sink->context;
    if (header->value == 0) {
        memset(&pace, 0, sizeof(pace));
        pace.start = perf_now(end);
        pace.fewest = INT64_MAX;
    }
    int64_t bin = perf_ns_since(end, pace.start) / (WINDOW_NS / BINS);
    while (pace.bin < bin) {
        if (++pace.bin >= BINS) {
            pace.fewest = rj_min(pace.fewest, pace.total);
            pace.most = rj_max(pace.most, pace.total);
        }
        pace.total -= pace.bins[pace.bin % BINS];
        pace.bins[pace.bin % BINS] = 0;
    }
    pace.bins[pace.bin % BINS]++;
    pace.total++;
}

int64_t perf_serve_classes(struct perf_end *end, int64_t request)
{
    for (int stream = 0; request == ADD_STREAMS && stream < STREAMS; stream++) {
        char channel[PERF_CHANNEL_SIZE];
        struct perf_sink *sink = &end->sinks[end->sink_count];
        perf_channel(end, channel, "endpoint", PERF_FAR, PERF_PORT_BULK + stream, "");
        sink->subscription = perf_add_subscription(end, channel, PERF_STREAM_SPARE);
        sink->on_message = on_paced;
        end->sink_count += sink->subscription != NULL;
    }
    return request == TELL_FEWEST ? pace.fewest : pace.most;
}

static int64_t ask(struct perf_near *near, enum request request)
{
    near->readies_due += perf_tell(near, PERF_CLASSES, request);
    while (near->readies_due > 0 && perf_turn(near->end)) {
    }
    return near->ready_value;
}

static void add_streams(struct perf_near *near)
{
    struct perf_end *end = near->end;
    ask(near, ADD_STREAMS);
    for (int stream = 0; stream < STREAMS; stream++) {
        char limit[64] = "";
        if (stream == LIMITED && !end->options->is_plain) {
            snprintf(limit, sizeof(limit), "|max-rate=%" PRId64, end->options->max_rate);
        }
        char channel[PERF_CHANNEL_SIZE];
        perf_channel(end, channel, "endpoint", PERF_FAR, PERF_PORT_BULK + stream, limit);
        sources[stream].publication =
            perf_add_publication(end, channel, PERF_STREAM_SPARE, end->options->term_length);
        perf_expect(end, perf_now(end), "the far end to connect");
        while (!end->is_halted && !end->backend->has_receiver(sources[stream].publication)) {
            perf_turn(end);
        }
    }
}

/* Keeps a stream's log full. `first` is the sequence number that gets the value 0. */
static void flood(struct perf_near *near, enum stream stream, uint64_t first)
{
    struct perf_source *source = &sources[stream];
    for (int64_t count = 0;
         count < near->end->options->burst &&
         perf_try_send(near->end, source, stream == BULK ? PERF_DATA : PERF_PACED,
                       PERF_MAX_UNFRAGMENTED, (int64_t)(source->sequence - first));
         count++) {
        near->other_messages++;
    }
}

static void flood_bulk(struct perf_near *near)
{
    flood(near, BULK, 0);
}

static void keep_flooding(struct perf_near *near, enum stream stream, int64_t duration_ns)
{
    struct perf_end *end = near->end;
    uint64_t first = sources[stream].sequence;
    int64_t finish = perf_now(end) + perf_ticks(end, duration_ns);
    end->awaited = NULL;
    while (perf_continues(near, perf_now(end), finish) && perf_turn(end)) {
        flood(near, stream, first);
    }
}

/* What the far end has checked of the two streams. */
struct reading {
    int64_t messages;
    int64_t ticks;
};

static struct reading take_reading(struct perf_near *near)
{
    perf_fetch_tally(near);
    return (struct reading){near->far_tally[PERF_INTACT] - (int64_t)near->end->source.sequence,
                            perf_now(near->end)};
}

static double bits_per_second(const struct perf_end *end, struct reading from, struct reading to)
{
    return (double)(to.messages - from.messages) * PERF_MAX_UNFRAGMENTED * 8 * RJ_SECOND /
           (double)rj_max(perf_clock_to_ns(&end->clock, to.ticks - from.ticks), 1);
}

/* Ends when all has arrived, or nothing has for as long as any answer may take. */
static void drain(struct perf_near *near)
{
    struct perf_end *end = near->end;
    struct reading last = take_reading(near);
    while (last.messages < near->other_messages && !end->is_halted &&
           perf_ns_since(end, last.ticks) < end->options->patience_ns) {
        int64_t until = perf_now(end) + perf_ticks(end, RJ_MILLISECOND);
        while (perf_now(end) < until && perf_turn(end)) {
        }
        struct reading next = take_reading(near);
        last = next.messages > last.messages ? next : last;
    }
}

static void measure_priority(struct perf_near *near, struct perf_order order, int64_t duration_ns)
{
    order.rate = order.rate > 0 ? order.rate : DEFAULT_RATE;
    struct perf_histogram *quiet = near->times = perf_add_series(near, "quiet");
    perf_measure_round_trips(near, &order, duration_ns);

    keep_flooding(near, BULK, SETTLING_NS);
    struct reading start = take_reading(near);
    keep_flooding(near, BULK, duration_ns);
    struct reading middle = take_reading(near);

    struct perf_histogram *loaded = near->times = &near->outcome->times;
    near->sideline = flood_bulk;
    perf_measure_round_trips(near, &order, duration_ns);
    near->sideline = NULL;
    struct reading finish = take_reading(near);
    drain(near);

    perf_add_figure(near, "p99_ratio",
                    (double)perf_histogram_percentile(loaded, 99) /
                        (double)rj_max(perf_histogram_percentile(quiet, 99), 1));
    perf_add_figure(near, "bulk_alone_bits_per_second", bits_per_second(near->end, start, middle));
    perf_add_figure(near, "bulk_bits_per_second", bits_per_second(near->end, middle, finish));
}

static void measure_limit(struct perf_near *near, int64_t duration_ns)
{
    double percent_each =
        100.0 * PERF_MTU * RJ_SECOND / WINDOW_NS / (double)near->end->options->max_rate;
    keep_flooding(near, LIMITED, duration_ns);
    int64_t fewest = ask(near, TELL_FEWEST);
    int64_t most = ask(near, TELL_MOST);
    drain(near);
    if (most > 0 && fewest <= most) {
        perf_add_figure(near, "limited_least_percent", (double)fewest * percent_each);
        perf_add_figure(near, "limited_most_percent", (double)most * percent_each);
    }
}

void perf_measure_classes(struct perf_near *near, const struct perf_order *order,
                          int64_t duration_ns)
{
    if (sources[BULK].publication == NULL) {
        add_streams(near);
    }
    if (near->end->is_halted) {
        return;
    }
    measure_priority(near, *order, duration_ns);
    if (!near->end->options->is_plain) {
        measure_limit(near, duration_ns);
    }
}
