/* Messages one way, as fast as they go. */
#include "tools/perf/measure/near.h"

/* As many messages as fill --burst packets. On the floor each has a packet to itself. */
static int64_t burst_of(const struct perf_end *end, uint32_t length)
{
    int64_t per_packet = PERF_MTU / rj_align(PERF_FRAME_HEADER + length, PERF_FRAME_HEADER);
    return end->options->burst * (end->options->driver == PERF_FLOOR ? 1 : rj_max(per_packet, 1));
}

static int64_t send_batches(struct perf_end *end, uint32_t length, int64_t burst)
{
    size_t count = (size_t)end->options->batch;
    uint8_t *rooms[PERF_MAX_BATCH];
    int64_t sent = 0;
    while (sent < burst &&
           end->backend->claim_batch(end->host, end->source.publication, length, count, rooms)) {
        for (size_t at = 0; at < count; at++) {
            perf_message_write(rooms[at], &end->pattern, end->source.sequence++, PERF_DATA, length,
                               0);
        }
        end->backend->commit_batch(end->host, count);
        sent += end->options->batch;
    }
    return sent;
}

static inline int64_t send_burst(struct perf_end *end, uint32_t length, int64_t burst)
{
    if (end->options->batch > 1) {
        return send_batches(end, length, burst);
    }
    int64_t sent = 0;
    while (sent < burst && perf_try_send(end, &end->source, PERF_DATA, length, 0)) {
        sent++;
    }
    return sent;
}

/* The clock stops when the far end says that it has checked the last message. */
void perf_measure_throughput(struct perf_near *near, const struct perf_order *order,
                             int64_t duration_ns)
{
    struct perf_end *end = near->end;
    int64_t burst = burst_of(end, order->length);
    int64_t now = perf_now(end);
    int64_t finish = now + perf_ticks(end, duration_ns);
    do {
        int64_t sent = send_burst(end, order->length, burst);
        if (sent > 0) {
            near->messages += sent;
            perf_expect(end, now, "room to send: the far end has stopped");
        }
        perf_pause(end, perf_work(end) + (int)sent);
        now = perf_now(end);
    } while (perf_continues(near, now, finish));
    perf_fetch_tally(near);
}

/* One thread offers a burst to an IPC stream and then polls it. The driver runs between bursts,
 * outside both timings. */
void perf_measure_client(struct perf_near *near, const struct perf_order *order,
                         int64_t duration_ns)
{
    struct perf_end *end = near->end;
    int64_t burst = burst_of(end, order->length);
    int64_t offering = 0;
    int64_t polling = 0;
    int64_t finish = perf_now(end) + perf_ticks(end, duration_ns);
    do {
        int64_t start = perf_now(end);
        int64_t sent = send_burst(end, order->length, burst);
        int64_t middle = perf_now(end);
        while (end->backend->poll(&end->sinks[0], PERF_POLL_LIMIT) > 0) {
        }
        if (sent > 0) {
            polling += perf_now(end) - middle;
            offering += middle - start;
            near->messages += sent;
            perf_expect(end, start, "room to send");
        }
        perf_pause(end, perf_drive(end) + (int)sent);
    } while (perf_continues(near, perf_now(end), finish));
    while (perf_work(end) > 0 && perf_pause(end, 1)) { /* a poll stops at the end of a term */
    }
    double ns_each = end->clock.ns_per_tick / (double)rj_max(near->messages, 1);
    perf_add_figure(near, "offer_ns", (double)offering * ns_each);
    perf_add_figure(near, "poll_ns", (double)polling * ns_each);
}
