/* What the two ends do for the checks of `qualify` that plain round trips cannot make.
 *
 * The far end publishes on further streams: to many UDP ports, or to many groups. In each *round*
 * the near end asks it for one message on every stream that has a receiver, and waits for them all.
 * The streams stay until the session ends, so a reset must bring them all back. */
#include <inttypes.h>

#include "include/ramjet.h"
#include "tools/perf/driver_view.h"
#include "tools/perf/measure/near.h"
#include "tools/perf/qualify/port.h"

#define FLOWS 64
#define GROUPS 80 /* more than the filter of an Intel port or virtual function holds */
#define MOST_STREAMS (FLOWS + GROUPS + 1)
#define TERM_LENGTH 65536
#define LENGTH (PERF_MIN_LENGTH + sizeof(int64_t)) /* with room for the driver's timestamp */
#define JOIN_INTERVAL_NS (10 * RJ_MILLISECOND)
#define CLOCK_TOLERANCE_NS (10 * RJ_MILLISECOND)
#define ROUND PERF_PROBE_NONE /* as a request */

static struct {
    int count;
    int64_t sent; /* by the far end, on all of them */
    struct perf_source sources[MOST_STREAMS];
    struct perf_sink sinks[MOST_STREAMS];
    int64_t received;
    bool is_heard[MOST_STREAMS]; /* in this check */
    int heard;
    /* For a session with timestamps, which has one stream. */
    bool is_stamped;
    int64_t round_epoch_ns;
    int64_t worst_error_ns;
    bool has_device_stamp;
} streams; /* a process is one end */

static int count_of(int64_t probe)
{
    return probe == PERF_PROBE_FLOWS    ? FLOWS
           : probe == PERF_PROBE_GROUPS ? GROUPS
                                        : probe == PERF_PROBE_TIMESTAMPS;
}

/* Aeron takes the address after a group's for its status messages, so both ends join as many. */
static const char *channel_of(const struct perf_end *end, char channel[PERF_CHANNEL_SIZE],
                              int64_t probe, int index)
{
    if (probe == PERF_PROBE_GROUPS) {
        snprintf(channel, PERF_CHANNEL_SIZE,
                 "aeron:udp?endpoint=239.198.18.%d:%" PRId64 "|interface=%s", 2 * index + 1,
                 end->options->udp_port + PERF_PORT_POOL, end->site->hosts[end->site->side]);
        return channel;
    }
    bool stamps = probe == PERF_PROBE_TIMESTAMPS && end->site->side == PERF_NEAR;
    return perf_channel(end, channel, "endpoint", PERF_NEAR, PERF_PORT_SPARE + index,
                        stamps ? "|media-rcv-ts-offset=reserved|channel-rcv-ts-offset=32" : "");
}

int64_t perf_serve_probe(struct perf_end *end, int64_t request)
{
    if (!end->options->is_qualifying) {
        return 0;
    }
    if (request == PERF_PROBE_CHECKSUMS) {
        return perf_port_counter(end, RJ_PORT_BAD_CHECKSUMS);
    }
    char channel[PERF_CHANNEL_SIZE];
    for (int index = 0; index < count_of(request) && streams.count < MOST_STREAMS; index++) {
        streams.sources[streams.count++].publication = perf_add_publication(
            end, channel_of(end, channel, request, index), PERF_STREAM_SPARE, TERM_LENGTH);
    }
    for (int index = 0; request == ROUND && index < streams.count; index++) {
        streams.sent += perf_try_send(end, &streams.sources[index], PERF_DATA, LENGTH, 0);
    }
    return streams.sent;
}

static int64_t epoch_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * RJ_SECOND + now.tv_nsec;
}

/* A packet arrived after its round began, and before now. A stamp that is not the device's is the
 * same as the driver's. */
static void check_stamp(void *context, const struct rj_fragment *fragment)
{
    (void)context;
    int64_t stamp = fragment->reserved_value;
    int64_t error = rj_max(streams.round_epoch_ns - stamp, stamp - epoch_ns());
    streams.worst_error_ns = rj_max(streams.worst_error_ns, error);
    streams.has_device_stamp |=
        fragment->length == LENGTH &&
        memcmp(&stamp, (const uint8_t *)fragment->data + PERF_MIN_LENGTH, sizeof(stamp)) != 0;
}

static bool turn(struct perf_end *end)
{
    int work = perf_work(end);
    for (int index = 0; index < streams.count; index++) {
        struct perf_sink *sink = &streams.sinks[index];
        int count = streams.is_stamped ? rj_subscription_poll(sink->subscription, check_stamp, NULL,
                                                              PERF_POLL_LIMIT)
                                       : end->backend->poll(sink, PERF_POLL_LIMIT);
        streams.heard += count > 0 && !streams.is_heard[index];
        streams.is_heard[index] |= count > 0;
        streams.received += count;
        work += count;
    }
    return perf_pause(end, work);
}

static int64_t ask(struct perf_near *near, enum perf_probe request)
{
    near->readies_due++;
    perf_tell(near, PERF_PROBE, request);
    while (near->readies_due > 0 && turn(near->end)) {
    }
    return near->ready_value;
}

static bool run_round(struct perf_near *near)
{
    streams.round_epoch_ns = epoch_ns();
    streams.sent = ask(near, ROUND);
    perf_expect(near->end, perf_now(near->end), "a message on a stream that had been arriving");
    while (streams.received < streams.sent && turn(near->end)) {
    }
    return !near->end->is_halted;
}

static void run_rounds(struct perf_near *near, int64_t duration_ns)
{
    int64_t start = perf_now(near->end);
    while (run_round(near) && perf_ns_since(near->end, start) < duration_ns) {
    }
}

static void ignore(struct perf_sink *sink, const struct perf_header *header)
{
    (void)sink;
    (void)header;
}

/* Groups are joined one by one, while those before them are busy. */
static void subscribe(struct perf_near *near, enum perf_probe probe)
{
    struct perf_end *end = near->end;
    char channel[PERF_CHANNEL_SIZE];
    ask(near, probe);
    for (int index = 0; index < count_of(probe); index++) {
        void *subscription =
            perf_add_subscription(end, channel_of(end, channel, probe, index), PERF_STREAM_SPARE);
        if (subscription == NULL) {
            return;
        }
        streams.sinks[streams.count++] = (struct perf_sink){
            .checker.pattern = &end->pattern, .subscription = subscription, .on_message = ignore};
        if (probe == PERF_PROBE_GROUPS) {
            run_rounds(near, JOIN_INTERVAL_NS);
        }
    }
}

/* Every stream must bring a new message, and all that it has brought must be intact. */
static void hear_all(struct perf_near *near, const struct perf_order *order)
{
    struct perf_end *end = near->end;
    memset(streams.is_heard, 0, sizeof(streams.is_heard));
    streams.heard = 0;
    int64_t start = perf_now(end);
    while (run_round(near) && streams.heard < streams.count) {
        if (perf_ns_since(end, start) > end->options->patience_ns) {
            perf_fail_run(near, "nothing arrives on %d of the streams",
                          streams.count - streams.heard);
            return;
        }
    }
    run_rounds(near, order->duration_ns);
    for (int index = 0; index < streams.count; index++) {
        const int64_t *tally = streams.sinks[index].checker.tally;
        if (tally[PERF_LOST] + tally[PERF_DISORDERED] + tally[PERF_DAMAGED] > 0) {
            perf_fail_run(near, "messages were lost, out of order or damaged");
        }
    }
}

/* Aeron repairs what a join interrupts, so only the NAKs show it. */
static void probe_streams(struct perf_near *near, const struct perf_order *order)
{
    struct perf_driver_view view;
    if (!perf_driver_view_open(&view, near->end->site->directory, near->end->fault)) {
        near->end->is_halted = true;
        return;
    }
    int64_t naks = -perf_system_counter(&view, RJ_SYSTEM_NAKS_SENT);
    subscribe(near, order->probe);
    hear_all(near, order);
    naks += perf_system_counter(&view, RJ_SYSTEM_NAKS_SENT);
    if (naks > 0) {
        perf_fail_run(near, "packets were lost, and %" PRId64 " NAKs asked for them", naks);
    }
    rj_mapping_close(&view.mapping);
}

static void probe_checksums(struct perf_near *near, const struct perf_order *order)
{
    perf_measure_round_trips(near, order, order->duration_ns);
    int64_t there = ask(near, PERF_PROBE_CHECKSUMS);
    int64_t here = perf_port_counter(near->end, RJ_PORT_BAD_CHECKSUMS);
    if (here + there > 0) {
        perf_fail_run(near,
                      "%" PRId64 " packets came with a bad checksum, and %" PRId64
                      " reached the far end with one",
                      here, there);
    }
}

/* A bond keeps its link, since its members take turns. */
static void probe_reset(struct perf_near *near, const struct perf_order *order)
{
    struct perf_end *end = near->end;
    bool is_bond = strcmp(end->board->ends[PERF_NEAR].port.pmd, "net_bonding") == 0;
    enum rj_port_counter sign = is_bond ? RJ_PORT_DEVICE_RESETS : RJ_PORT_LINK_CHANGES;
    int64_t before = perf_port_counter(end, sign);
    int64_t start = perf_now(end);
    perf_reset_port(end);
    while (run_round(near) && perf_port_counter(end, sign) == before) {
        if (perf_ns_since(end, start) > end->options->patience_ns) {
            perf_fail_run(near, "the device was not reset");
            return;
        }
    }
    run_round(near); /* which began after the reset did */
    perf_add_figure(near, "outage_ns", (double)perf_ns_since(end, start));
    hear_all(near, order);
}

static void probe_timestamps(struct perf_near *near, const struct perf_order *order)
{
    streams.is_stamped = true;
    subscribe(near, order->probe);
    hear_all(near, order);
    if (streams.worst_error_ns > CLOCK_TOLERANCE_NS) {
        perf_fail_run(near, "a timestamp was wrong by %" PRId64 " ms",
                      streams.worst_error_ns / RJ_MILLISECOND);
    } else if (near->end->board->ends[PERF_NEAR].port.has_clock && !streams.has_device_stamp) {
        perf_fail_run(near, "the device has a clock, but stamped no packet");
    }
}

void perf_run_probe(struct perf_near *near, const struct perf_order *order)
{
    static void (*const probes[])(struct perf_near *, const struct perf_order *) = {
        [PERF_PROBE_CHECKSUMS] = probe_checksums,   [PERF_PROBE_FLOWS] = probe_streams,
        [PERF_PROBE_GROUPS] = probe_streams,        [PERF_PROBE_RESET] = probe_reset,
        [PERF_PROBE_TIMESTAMPS] = probe_timestamps,
    };
    probes[order->probe](near, order);
}
