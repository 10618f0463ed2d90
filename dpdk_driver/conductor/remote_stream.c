#include "dpdk_driver/conductor/remote_stream.h"

#include <stdlib.h>

#include "dpdk_driver/conductor/endpoints.h"
#include "dpdk_driver/conductor/labels.h"
#include "dpdk_driver/conductor/readers.h"
#include "dpdk_driver/conductor/stream.h"

/* An ended stream says so to its senders this many times before it goes. */
#define FINAL_STATUS_MESSAGES 5

static bool update(struct rj_remote_stream *remote)
{
    struct rj_stream *stream = &remote->stream;
    int64_t term_length = stream->log.term_length;
    int64_t slowest = rj_readers_span(stream).slowest;
    if (slowest > stream->consumed) {
        slowest = rj_min(slowest, rj_counter_get(remote->receiver.position));
        stream->consumed = rj_max(stream->consumed,
                                  rj_min(slowest, stream->clean + RJ_LOG_PARTITIONS * term_length));
    }
    /* A term is kept behind the readers, for one that was told to let go and has not yet. */
    bool has_cleaned = rj_stream_clean(stream, stream->consumed - term_length);
    /* The receiver takes half a term past this, a padding frame may reach a term further, and
     * subscribers then look at the frame after it. All of that must be clean. */
    int64_t shown = rj_min(stream->consumed,
                           stream->clean + term_length + term_length / 2 - RJ_FRAME_ALIGNMENT);
    shown = rj_min(shown, stream->backing.limit);
    if (shown <= remote->shown_consumed) {
        return has_cleaned;
    }
    remote->shown_consumed = shown;
    rj_store_release(&remote->link.consumed, shown);
    return true;
}

/* Subscribers set the pace, but a sender that does not wait for them may be further on. */
static bool extend_log(struct rj_conductor *conductor, struct rj_remote_stream *remote)
{
    struct rj_stream *stream = &remote->stream;
    int64_t heard =
        rj_max(rj_counter_get(remote->receiver.position), rj_load_relaxed(&remote->link.wanted));
    int64_t front = rj_max(stream->consumed, rj_max(heard, stream->window) - stream->window);
    if (!rj_backing_work(conductor, stream, front)) {
        return false;
    }
    rj_store_release(&remote->link.room, rj_backing_room(&stream->backing));
    return true;
}

static void report_loss(struct rj_conductor *conductor, struct rj_remote_stream *remote,
                        int64_t gaps)
{
    const struct rj_stream *stream = &remote->stream;
    int64_t bytes = rj_load_relaxed(&remote->link.lost_bytes);
    int64_t epoch_ms = rj_epoch_ms(conductor->now);
    if (remote->loss != NULL) {
        rj_loss_record_observe(remote->loss, gaps - remote->reported_gaps,
                               bytes - remote->reported_bytes, epoch_ms);
    } else {
        struct rj_loss_entry entry = {
            .record = {gaps, bytes, epoch_ms, epoch_ms, stream->log.session_id,
                       stream->log.stream_id},
            .channel = rj_text_of(stream->channel),
            .source = rj_text_of(stream->source.text),
        };
        remote->loss = rj_loss_report_add(&conductor->loss_report, &entry);
    }
    remote->reported_gaps = gaps;
    remote->reported_bytes = bytes;
}

static bool may_rejoin(const struct rj_stream *stream)
{
    RJ_LIST_EACH (reader, &stream->readers, struct rj_reader, link) {
        if (!reader->interest->rejoin) {
            return false;
        }
    }
    return true;
}

/* From here on a SETUP can make a new image of the same session. */
static void take_from_receiver(struct rj_conductor *conductor, struct rj_remote_stream *remote)
{
    struct rj_stream *stream = &remote->stream;
    struct rj_receiver_message message = rj_remote_stream_message(remote, RJ_RECEIVE_REMOVE_IMAGE);
    message.blocks_session = remote->ending == RJ_IMAGE_TIMED_OUT && !may_rejoin(stream);
    rj_tell_receiver(conductor, &message);
    conductor->window_packets[remote->path] -= remote->window_packets;
    rj_endpoint_leave(conductor, stream->endpoint);
    stream->endpoint = NULL;
}

static bool has_drained(const struct rj_conductor *conductor, const struct rj_remote_stream *remote)
{
    const struct rj_stream *stream = &remote->stream;
    return remote->ending == RJ_IMAGE_REVOKED ||
           (rj_readers_span(stream).slowest >= rj_counter_get(remote->receiver.position) &&
            (conductor->now.ns - stream->state_ns) / FINAL_STATUS_MESSAGES >=
                conductor->config.status_interval_ns);
}

static void tick_draining(struct rj_conductor *conductor, struct rj_remote_stream *remote)
{
    struct rj_stream *stream = &remote->stream;
    rj_readers_hurry_untethered(conductor, stream, rj_counter_get(remote->receiver.position));
    if (has_drained(conductor, remote)) {
        take_from_receiver(conductor, remote);
        rj_stream_enter(conductor, stream, RJ_STREAM_LINGERING);
        rj_readers_dismiss_all(conductor, stream);
    }
}

int rj_remote_stream_visit(struct rj_conductor *conductor, struct rj_remote_stream *remote)
{
    struct rj_stream *stream = &remote->stream;
    int work = update(remote);
    if (rj_unlikely(conductor->now.ns >= stream->backing.due_ns)) {
        work += extend_log(conductor, remote);
    }
    /* Both pair with the receiver's releases. */
    int64_t gaps = rj_load_acquire(&remote->link.gap_count);
    if (rj_unlikely(gaps != remote->reported_gaps)) {
        report_loss(conductor, remote, gaps);
    }
    enum rj_image_ending ending = (enum rj_image_ending)rj_load_acquire(&remote->link.ending);
    if (rj_unlikely(ending != remote->ending && stream->state == RJ_STREAM_ACTIVE)) {
        remote->ending = ending;
        rj_stream_enter(conductor, stream, RJ_STREAM_DRAINING);
    }
    if (!rj_stream_take_tick(conductor, stream)) {
        return work;
    }
    bool has_lingered = stream->state == RJ_STREAM_LINGERING &&
                        conductor->now.ns - stream->state_ns >= conductor->config.image_liveness_ns;
    if (has_lingered || !rj_stream_has_readers(stream)) {
        rj_remote_stream_remove(conductor, remote);
        return RJ_POLL_SET_REMOVED;
    }
    if (stream->state == RJ_STREAM_ACTIVE) {
        int64_t front =
            rj_min(rj_readers_span(stream).fastest, rj_counter_get(remote->receiver.position));
        rj_readers_check_untethered(conductor, stream, rj_max(front, stream->consumed));
    } else if (stream->state == RJ_STREAM_DRAINING) {
        tick_draining(conductor, remote);
    }
    return work;
}

void rj_remote_stream_check_wanted(struct rj_conductor *conductor, struct rj_remote_stream *remote)
{
    if (!rj_stream_has_readers(&remote->stream)) {
        rj_remote_stream_remove(conductor, remote);
    }
}

static void release(struct rj_conductor *conductor, void *thing)
{
    struct rj_remote_stream *remote = thing;
    const struct rj_receiver_counters *receiver = &remote->receiver;
    struct rj_counter *const counters[] = {receiver->high_water, receiver->position, receiver->naks,
                                           receiver->rtt, receiver->window};
    for (size_t index = 0; index < RJ_COUNT_OF(counters); index++) {
        rj_free_counter(conductor, counters[index]);
    }
    rj_stream_release(conductor, &remote->stream);
    free(remote->rejection);
    free(remote);
}

void rj_remote_stream_remove(struct rj_conductor *conductor, struct rj_remote_stream *remote)
{
    if (remote->stream.endpoint != NULL) {
        take_from_receiver(conductor, remote);
    }
    rj_stream_withdraw(conductor, &remote->stream);
    conductor->census.remote_streams--;
    rj_retire(conductor, release, remote);
}
