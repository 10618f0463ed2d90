#include "dpdk_driver/conductor/local_stream.h"

#include <inttypes.h>
#include <stdlib.h>

#include "dpdk_driver/conductor/endpoints.h"
#include "dpdk_driver/conductor/labels.h"
#include "dpdk_driver/conductor/readers.h"
#include "dpdk_driver/conductor/report.h"
#include "dpdk_driver/conductor/responses.h"
#include "dpdk_driver/conductor/stream.h"

/* Reading the tail takes its cache line from the publishers, so it is done seldom. */
#define SAMPLE_INTERVAL_NS (200 * RJ_MICROSECOND)
#define IPC_LIMIT_STEPS_PER_WINDOW 8
/* Three times the longest that a stock client sleeps between looks at its events. */
#define SPARING_NS (50 * RJ_MILLISECOND)
/* However short its linger, it stays until the sender has had time to show its end. */
#define LEAST_LINGER_NS (2 * RJ_HEARTBEAT_INTERVAL_NS)

/* A position from shared memory: it never goes back, nor past what the log can hold. */
static int64_t advance(const struct rj_stream *stream, int64_t known, int64_t claimed)
{
    bool is_possible =
        claimed <= stream->clean + RJ_LOG_PARTITIONS * (int64_t)stream->log.term_length;
    return claimed > known && is_possible ? claimed & -(int64_t)RJ_FRAME_ALIGNMENT : known;
}

static void set_limit(struct rj_local_stream *local, int64_t limit)
{
    local->limit = limit;
    rj_counter_set(local->limit_counter, limit);
}

static bool move_limit(struct rj_local_stream *local, bool is_connected, int64_t least_step)
{
    const struct rj_stream *stream = &local->stream;
    if (!is_connected) {
        bool is_open = local->limit > stream->consumed;
        if (is_open) {
            set_limit(local, stream->consumed);
        }
        return is_open;
    }
    /* A publisher that is below the limit may fill the rest of its term, and readers then look at
     * the start of the next. All of that must be clean. */
    int64_t clean_limit = stream->clean + 2 * (int64_t)stream->log.term_length - RJ_FRAME_ALIGNMENT;
    int64_t limit = rj_min(stream->consumed + stream->window, clean_limit);
    if (rj_unlikely(limit > stream->backing.limit)) {
        limit = stream->backing.limit;
        least_step = 1;
    }
    if (stream->state != RJ_STREAM_ACTIVE || limit < local->limit + least_step) {
        return false;
    }
    set_limit(local, limit);
    return true;
}

static void set_connected(struct rj_local_stream *local, bool is_connected)
{
    if (rj_unlikely(is_connected != local->is_connected)) {
        local->is_connected = is_connected;
        rj_store_release(&local->stream.log.metadata->is_connected, is_connected);
    }
}

void rj_local_stream_spare(const struct rj_conductor *conductor, struct rj_local_stream *local)
{
    struct rj_spared *spared = &local->spared[local->spared[0].until_ns != 0];
    if (spared->until_ns == 0) {
        spared->position = local->stream.consumed;
    }
    spared->until_ns = conductor->now.ns + SPARING_NS;
}

static int64_t spared_position(const struct rj_conductor *conductor, struct rj_local_stream *local)
{
    struct rj_spared *spared = local->spared;
    if (rj_likely(spared[0].until_ns == 0)) {
        return INT64_MAX;
    }
    int64_t position = spared[0].position;
    if (rj_outbox_is_behind(&conductor->outbox)) {
        spared[0].until_ns = conductor->now.ns + SPARING_NS; /* the news may not be out yet */
    } else if (conductor->now.ns >= spared[0].until_ns) {
        spared[0] = spared[1];
        spared[1].until_ns = 0;
    }
    return position;
}

bool rj_local_stream_update(struct rj_conductor *conductor, struct rj_local_stream *local)
{
    struct rj_stream *stream = &local->stream;
    struct rj_reader_span readers = rj_readers_span(stream);
    bool has_readers = rj_stream_has_readers(stream);
    local->has_had_readers |= has_readers;
    bool is_connected = has_readers;
    int64_t kept = 0;
    int64_t least_step = stream->window / IPC_LIMIT_STEPS_PER_WINDOW;
    if (stream->kind == RJ_STREAM_IPC) {
        local->furthest = advance(stream, local->furthest, readers.fastest);
    } else {
        local->furthest = advance(stream, local->furthest, rj_counter_get(local->sender.position));
        bool spies_stand_in = has_readers && local->spies_simulate_connection;
        if (rj_unlikely(spies_stand_in)) {
            rj_store_release(&local->link.spy_position,
                             advance(stream, local->furthest, readers.fastest));
        }
        if (rj_unlikely(local->awaits_requester) && rj_load_acquire(&local->link.has_receivers)) {
            rj_response_stop_inviting(conductor, local);
        }
        is_connected = spies_stand_in || rj_load_acquire(&local->link.is_connected);
        kept = stream->log.term_length; /* for repairs */
        least_step = 1;
    }
    int64_t consumed = advance(stream, stream->consumed, rj_min(local->furthest, readers.slowest));
    bool has_moved = consumed > stream->consumed;
    stream->consumed = consumed;
    has_moved |=
        rj_stream_clean(stream, rj_min(consumed - kept, spared_position(conductor, local)));

    /* The limit first: a publisher that sees itself connected must have room to offer. */
    is_connected &= !local->is_revoked;
    has_moved |= move_limit(local, is_connected, least_step);
    set_connected(local, is_connected);
    return has_moved;
}

void rj_local_stream_note_read(struct rj_local_stream *local, int64_t position)
{
    local->furthest = advance(&local->stream, local->furthest, position);
}

static void message(struct rj_conductor *conductor, const struct rj_local_stream *local,
                    enum rj_sender_message_kind kind)
{
    const struct rj_stream *stream = &local->stream;
    if (stream->kind == RJ_STREAM_SENT) {
        rj_tell_sender(conductor, &(struct rj_sender_message){
                                      .kind = kind,
                                      .endpoint_id = stream->endpoint->id,
                                      .stream = {stream->log.session_id, stream->log.stream_id,
                                                 local->end_position, local->is_revoked},
                                  });
    }
}

static void end(struct rj_conductor *conductor, struct rj_local_stream *local)
{
    struct rj_stream *stream = &local->stream;
    local->end_position = advance(stream, local->furthest, rj_log_publisher_position(&stream->log));
    set_limit(local, local->end_position);
    rj_counter_set(local->position_counter, local->end_position);
    rj_store_release(&stream->log.metadata->end_position, local->end_position);
    message(conductor, local, RJ_SEND_END_PUBLICATION);
}

void rj_local_stream_dismiss_readers(struct rj_conductor *conductor, struct rj_local_stream *local)
{
    rj_readers_dismiss_all(conductor, &local->stream);
    /* Spies go now, since the stream itself stays for seconds. IPC readers go with the stream. */
    if (local->stream.kind == RJ_STREAM_SENT) {
        rj_readers_remove_all(conductor, &local->stream);
    }
}

void rj_local_stream_leave(struct rj_conductor *conductor, struct rj_local_stream *local)
{
    if (--local->publishers == 0 && local->stream.state == RJ_STREAM_ACTIVE) {
        rj_stream_enter(conductor, &local->stream, RJ_STREAM_DRAINING);
        end(conductor, local);
    }
}

void rj_local_stream_revoke(struct rj_conductor *conductor, struct rj_local_stream *local)
{
    if (local->is_revoked) {
        return;
    }
    local->is_revoked = true;
    rj_store_release(&local->stream.log.metadata->is_revoked, 1);
    end(conductor, local);
    set_connected(local, false);
    rj_conductor_count(conductor, RJ_SYSTEM_PUBLICATIONS_REVOKED);
    rj_stream_enter(conductor, &local->stream, RJ_STREAM_LINGERING);
}

static bool unblock(struct rj_conductor *conductor, const struct rj_log *log, int64_t position)
{
    bool has_mended = rj_log_unblock(log, position);
    if (has_mended) {
        rj_conductor_count(conductor, RJ_SYSTEM_UNBLOCKED_PUBLICATIONS);
    }
    return has_mended;
}

/* A publisher that dies between its claim and its commit stops all who share the log. */
static void check_blocked(struct rj_conductor *conductor, struct rj_local_stream *local)
{
    const struct rj_log *log = &local->stream.log;
    int64_t claimed = rj_log_publisher_position(log);
    int64_t tail = advance(&local->stream, local->furthest, claimed);
    bool is_first_claim = tail > local->furthest && local->stuck_tail <= local->furthest;
    bool is_suspect =
        claimed > local->furthest ||
        rj_load_acquire(&log->metadata->active_term_count) != local->furthest >> log->term_shift;
    if (!is_suspect || is_first_claim || local->furthest != local->stuck_position) {
        local->stuck_position = local->furthest;
        local->stuck_ns = conductor->now.ns;
        local->stuck_tail = tail;
    }
    bool has_timed_out = conductor->now.ns - local->stuck_ns > conductor->config.unblock_ns;
    if (has_timed_out) {
        local->overdue_tail = local->stuck_tail;
    }
    if (has_timed_out || local->furthest < local->overdue_tail) {
        unblock(conductor, log, local->furthest);
    }
}

static void tick_active(struct rj_conductor *conductor, struct rj_local_stream *local)
{
    struct rj_stream *stream = &local->stream;
    if (rj_load_acquire(&local->link.is_damaged)) {
        rj_fault_set(&conductor->fault, RJ_FAULT_PUBLICATION_REVOKED, 0,
                     "the frame at position %" PRId64
                     " of session %d is junk; a client is writing over the log",
                     local->furthest, stream->log.session_id);
        rj_report_fault(conductor, &conductor->fault, "sending", rj_text_of(stream->channel));
        rj_local_stream_revoke(conductor, local);
        rj_local_stream_dismiss_readers(conductor, local);
        return;
    }
    if (local->shunned_until_ns != 0 && conductor->now.ns >= local->shunned_until_ns) {
        local->shunned_until_ns = 0;
        rj_readers_remove_all(conductor, stream);
        rj_readers_link_stream(conductor, stream);
    }
    rj_readers_check_untethered(conductor, stream, local->furthest);
    if (!local->is_exclusive) {
        check_blocked(conductor, local);
    }
}

/* Whether whoever is at `position` has more to come. No publisher is left, so a claim that is in
 * its way is padded over at once. An empty place that cannot be mended means that the tail was
 * junk. */
static bool has_more(struct rj_conductor *conductor, const struct rj_local_stream *local,
                     int64_t position)
{
    const struct rj_log *log = &local->stream.log;
    return position < local->end_position &&
           (unblock(conductor, log, position) ||
            rj_load_acquire(&rj_log_frame(log, position)->length) > 0);
}

/* A group that is below its minimum size lets nothing through, and may never grow again. */
static bool has_audience(const struct rj_conductor *conductor, struct rj_local_stream *local)
{
    if (rj_load_acquire(&local->link.is_connected)) {
        local->connected_ns = conductor->now.ns;
    }
    int64_t since_ns = rj_max(local->connected_ns, local->stream.state_ns);
    return rj_load_acquire(&local->link.has_receivers) &&
           conductor->now.ns - since_ns <= conductor->config.image_liveness_ns;
}

static void tick_draining(struct rj_conductor *conductor, struct rj_local_stream *local)
{
    struct rj_stream *stream = &local->stream;
    rj_readers_hurry_untethered(conductor, stream, local->end_position);
    bool is_sending = has_audience(conductor, local) && has_more(conductor, local, local->furthest);
    bool is_being_read =
        rj_stream_has_readers(stream) &&
        has_more(conductor, local,
                 advance(stream, stream->consumed, rj_readers_span(stream).slowest));
    if ((!is_sending && !is_being_read) || rj_load_acquire(&local->link.is_damaged)) {
        rj_stream_enter(conductor, stream, RJ_STREAM_LINGERING);
        rj_local_stream_dismiss_readers(conductor, local);
    }
}

static bool is_unwanted(const struct rj_local_stream *local)
{
    return !local->is_group && rj_load_acquire(&local->link.has_receiver_ended) &&
           !rj_load_acquire(&local->link.has_receivers);
}

static bool has_lingered(const struct rj_conductor *conductor, const struct rj_local_stream *local)
{
    if (local->stream.kind == RJ_STREAM_IPC) {
        return true;
    }
    int64_t least_ns = local->signals_end ? LEAST_LINGER_NS : 0;
    return is_unwanted(local) ||
           conductor->now.ns - local->stream.state_ns >= rj_max(local->linger_ns, least_ns);
}

/* A closed publication waits for ticks only to give local subscribers time to map its log, and a
 * publisher time to finish its last message. Otherwise its session and its port are freed as soon
 * as it has lingered, which is when remote subscribers see its end. */
static bool is_ready_to_move_on(const struct rj_local_stream *local)
{
    return rj_unlikely(local->publishers == 0) && local->stream.kind == RJ_STREAM_SENT &&
           !local->has_had_readers && local->furthest >= local->end_position;
}

bool rj_local_stream_is_about_to_go(const struct rj_conductor *conductor,
                                    const struct rj_local_stream *local)
{
    const struct rj_stream *stream = &local->stream;
    bool has_drained =
        stream->state == RJ_STREAM_LINGERING ||
        (stream->state == RJ_STREAM_DRAINING &&
         rj_min(local->furthest, rj_readers_span(stream).slowest) >= local->end_position);
    return local->publishers == 0 && has_drained && conductor->config.tick_ns <= RJ_SECOND &&
           (stream->kind == RJ_STREAM_IPC || local->linger_ns <= LEAST_LINGER_NS ||
            is_unwanted(local));
}

int rj_local_stream_visit(struct rj_conductor *conductor, struct rj_local_stream *local)
{
    struct rj_stream *stream = &local->stream;
    int work = rj_local_stream_update(conductor, local);
    if (rj_unlikely(conductor->now.ns >= local->sample_ns)) {
        local->sample_ns = conductor->now.ns + SAMPLE_INTERVAL_NS;
        rj_counter_set(local->position_counter, rj_log_publisher_position(&stream->log));
    }
    if (rj_unlikely(conductor->now.ns >= stream->backing.due_ns)) {
        work += rj_backing_work(conductor, stream,
                                rj_min(rj_log_publisher_position(&stream->log), local->limit));
    }
    if (!rj_stream_take_tick(conductor, stream) && !is_ready_to_move_on(local)) {
        return work;
    }
    if (stream->state == RJ_STREAM_ACTIVE) {
        tick_active(conductor, local);
    } else if (stream->state == RJ_STREAM_DRAINING) {
        tick_draining(conductor, local);
    } else if (local->publishers == 0 && has_lingered(conductor, local)) {
        rj_local_stream_remove(conductor, local);
        return RJ_POLL_SET_REMOVED;
    }
    return work;
}

static void release(struct rj_conductor *conductor, void *thing)
{
    struct rj_local_stream *local = thing;
    struct rj_counter *const counters[] = {
        local->position_counter, local->limit_counter,        local->sender.position,
        local->sender.limit,     local->sender.back_pressure, local->sender.naks,
        local->sender.receivers,
    };
    for (size_t index = 0; index < RJ_COUNT_OF(counters); index++) {
        rj_free_counter(conductor, counters[index]);
    }
    rj_stream_release(conductor, &local->stream);
    free(local);
}

void rj_local_stream_remove(struct rj_conductor *conductor, struct rj_local_stream *local)
{
    rj_stream_withdraw(conductor, &local->stream);
    rj_response_end(conductor, local);
    message(conductor, local, RJ_SEND_REMOVE_PUBLICATION);
    rj_endpoint_leave(conductor, local->stream.endpoint);
    conductor->census.local_streams--;
    rj_retire(conductor, release, local);
}
