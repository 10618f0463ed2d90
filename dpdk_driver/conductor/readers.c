#include "dpdk_driver/conductor/readers.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/conductor/labels.h"
#include "dpdk_driver/conductor/local_stream.h"
#include "dpdk_driver/conductor/report.h"

static bool spies_on(const struct rj_interest *interest, const struct rj_stream *stream)
{
    const struct rj_endpoint *endpoint = stream->endpoint;
    bool has_same_tag = interest->channel_tag != RJ_NO_TAG &&
                        interest->channel_tag == endpoint->channel.channel_tag;
    bool has_same_identity = interest->spied_identity != NULL && endpoint->identity != NULL &&
                             strcmp(interest->spied_identity, endpoint->identity) == 0;
    return has_same_tag ||
           (has_same_identity && rj_interest_wants_session(interest, stream->log.session_id));
}

static bool matches(const struct rj_interest *interest, const struct rj_stream *stream)
{
    if (interest->kind != stream->kind) {
        return false;
    }
    if (stream->kind == RJ_STREAM_SENT) {
        return spies_on(interest, stream);
    }
    return interest->endpoint == stream->endpoint &&
           rj_interest_wants_session(interest, stream->log.session_id);
}

/* How far there is something to read, or for a spy how far has been sent. */
static int64_t front_of(const struct rj_stream *stream)
{
    const struct rj_remote_stream *remote = rj_as_remote(stream);
    if (remote != NULL) {
        return rj_counter_get(remote->receiver.position);
    }
    const struct rj_local_stream *local = rj_as_local(stream);
    return stream->kind == RJ_STREAM_SENT ? rj_counter_get(local->sender.position)
                                          : local->furthest;
}

static int64_t join_position(const struct rj_stream *stream)
{
    int64_t position = front_of(stream);
    if (stream->kind == RJ_STREAM_IPC && rj_stream_has_readers(stream)) {
        position = rj_readers_span(stream).slowest;
    } else if (stream->kind == RJ_STREAM_RECEIVED) {
        position = rj_min(position, rj_readers_span(stream).slowest);
    }
    /* Where another client's counter is junk, the last position that made sense is used. */
    bool is_sound = position >= stream->consumed && position % RJ_FRAME_ALIGNMENT == 0 &&
                    position - stream->consumed <= 2 * (int64_t)stream->log.term_length;
    return is_sound ? position : stream->consumed;
}

static bool takes_readers(const struct rj_stream *stream)
{
    const struct rj_local_stream *local = rj_as_local(stream);
    if (stream->state == RJ_STREAM_LINGERING || (local != NULL && local->shunned_until_ns != 0)) {
        return false;
    }
    if (stream->state == RJ_STREAM_ACTIVE) {
        return true;
    }
    int64_t end = local != NULL ? local->end_position : front_of(stream);
    return rj_stream_has_readers(stream) && join_position(stream) < end;
}

static bool is_linked(const struct rj_interest *interest, const struct rj_stream *stream)
{
    RJ_LIST_EACH (reader, &interest->readers, struct rj_reader, interest_link) {
        if (reader->stream == stream) {
            return true;
        }
    }
    return false;
}

static void set_state(struct rj_conductor *conductor, struct rj_reader *reader,
                      enum rj_reader_state state)
{
    struct rj_stream *stream = reader->stream;
    bool holds_back = state == RJ_READER_ACTIVE || state == RJ_READER_LINGERING;
    reader->state = state;
    reader->since_ns = conductor->now.ns;
    if (state != RJ_READER_LINGERING) {
        rj_list_move_to_end(holds_back ? &stream->readers : &stream->resting_readers,
                            &reader->link);
    }
}

static void activate(struct rj_conductor *conductor, struct rj_reader *reader)
{
    struct rj_stream *stream = reader->stream;
    set_state(conductor, reader, RJ_READER_ACTIVE);
    if (stream->kind != RJ_STREAM_RECEIVED) {
        /* Publishers must find themselves connected by the time that the subscriber hears of them.
         */
        rj_local_stream_update(conductor, rj_as_local(stream));
    }
    rj_emit(conductor, &(struct rj_event){
                           .type = RJ_EVENT_AVAILABLE_IMAGE,
                           .id = stream->id,
                           .other_id = reader->interest->subscriber->id,
                           .session_id = stream->log.session_id,
                           .stream_id = stream->log.stream_id,
                           .counter_id = rj_id_of_counter(conductor, reader->position),
                           .text = rj_text_of(stream->file->job.log.file.path),
                           .source = rj_text_of(stream->source.text),
                       });
}

static void link_if_due(struct rj_conductor *conductor, struct rj_interest *interest,
                        struct rj_stream *stream)
{
    if (!matches(interest, stream) || !takes_readers(stream) || is_linked(interest, stream)) {
        return;
    }
    struct rj_counter *position =
        rj_reader_counter(conductor, stream, interest, join_position(stream));
    if (position == NULL) {
        rj_fault_set(&conductor->fault, RJ_FAULT_GENERIC, 0,
                     "all counters are in use; raise aeron.counters.buffer.length");
        rj_report_fault(conductor, &conductor->fault, "giving a subscriber an image",
                        rj_text_of(interest->channel));
        return;
    }
    struct rj_reader *reader = RJ_NEW(struct rj_reader);
    reader->position = position;
    reader->interest = interest;
    reader->stream = stream;
    rj_list_init(&reader->link);
    rj_list_append(&interest->readers, &reader->interest_link);
    activate(conductor, reader);
}

void rj_readers_link_stream(struct rj_conductor *conductor, struct rj_stream *stream)
{
    RJ_LIST_EACH (interest, &stream->topic->interests, struct rj_interest, topic_link) {
        link_if_due(conductor, interest, stream);
    }
}

void rj_readers_link_interest(struct rj_conductor *conductor, struct rj_interest *interest)
{
    RJ_LIST_EACH (stream, &interest->topic->streams, struct rj_stream, topic_link) {
        link_if_due(conductor, interest, stream);
    }
}

void rj_reader_dismiss(struct rj_conductor *conductor, struct rj_reader *reader)
{
    if (reader->state != RJ_READER_ACTIVE) {
        return;
    }
    set_state(conductor, reader, RJ_READER_LINGERING);
    rj_emit(conductor, &(struct rj_event){
                           .type = RJ_EVENT_UNAVAILABLE_IMAGE,
                           .id = reader->stream->id,
                           .other_id = reader->interest->subscriber->id,
                           .stream_id = reader->stream->log.stream_id,
                           .text = rj_text_of(reader->interest->channel),
                       });
}

void rj_readers_dismiss_all(struct rj_conductor *conductor, struct rj_stream *stream)
{
    RJ_LIST_EACH (reader, &stream->readers, struct rj_reader, link) {
        rj_reader_dismiss(conductor, reader);
    }
}

void rj_readers_shun_all(struct rj_conductor *conductor, struct rj_stream *stream)
{
    struct rj_local_stream *local = rj_as_local(stream);
    rj_readers_dismiss_all(conductor, stream);
    rj_local_stream_update(conductor, local);
    if (rj_stream_has_readers(stream)) {
        rj_local_stream_spare(conductor, local);
    }
    RJ_LIST_EACH (reader, &stream->resting_readers, struct rj_reader, link) {
        if (reader->state != RJ_READER_SHUNNED) {
            rj_reader_remove(conductor, reader);
        }
    }
    RJ_LIST_EACH (reader, &stream->readers, struct rj_reader, link) {
        set_state(conductor, reader, RJ_READER_SHUNNED);
    }
    rj_local_stream_update(conductor, local);
}

void rj_reader_remove(struct rj_conductor *conductor, struct rj_reader *reader)
{
    struct rj_stream *stream = reader->stream;
    if (reader->state == RJ_READER_SHUNNED) {
        rj_local_stream_note_read(rj_as_local(stream), rj_counter_get(reader->position));
    }
    if (stream->kind == RJ_STREAM_IPC) {
        /* The next reader starts where this one stopped. */
        rj_local_stream_update(conductor, rj_as_local(stream));
    }
    if (stream->kind != RJ_STREAM_RECEIVED && reader->state == RJ_READER_LINGERING) {
        rj_local_stream_spare(conductor, rj_as_local(stream));
    }
    rj_retire_counter(conductor, reader->position);
    rj_list_remove(&reader->link);
    rj_list_remove(&reader->interest_link);
    free(reader);
    if (stream->kind != RJ_STREAM_RECEIVED) {
        rj_local_stream_update(conductor, rj_as_local(stream));
    }
}

void rj_readers_remove_all(struct rj_conductor *conductor, struct rj_stream *stream)
{
    RJ_LIST_EACH (reader, &stream->readers, struct rj_reader, link) {
        rj_reader_remove(conductor, reader);
    }
    RJ_LIST_EACH (reader, &stream->resting_readers, struct rj_reader, link) {
        rj_reader_remove(conductor, reader);
    }
}

static void check_holding_reader(struct rj_conductor *conductor, struct rj_reader *reader,
                                 int64_t lagging_position)
{
    const struct rj_untethered_timeouts *timeouts = &reader->stream->untethered;
    int64_t waited_ns = conductor->now.ns - reader->since_ns;
    if (reader->state == RJ_READER_LINGERING) {
        if (waited_ns < timeouts->linger_ns) {
            return;
        }
        set_state(conductor, reader,
                  reader->interest->rejoin ? RJ_READER_RESTING : RJ_READER_CLOSED);
        if (reader->state == RJ_READER_CLOSED) {
            rj_retire_counter(conductor, reader->position);
            reader->position = NULL;
        }
    } else if (reader->interest->is_tethered ||
               rj_counter_get(reader->position) > lagging_position) {
        reader->since_ns = conductor->now.ns;
    } else if (waited_ns >= timeouts->window_limit_ns) {
        rj_reader_dismiss(conductor, reader);
    }
}

/* A reader at `lagging` or before it holds the stream back. */
static void check_holding_readers(struct rj_conductor *conductor, struct rj_stream *stream,
                                  int64_t lagging)
{
    RJ_LIST_EACH (reader, &stream->readers, struct rj_reader, link) {
        check_holding_reader(conductor, reader, lagging);
    }
}

void rj_readers_hurry_untethered(struct rj_conductor *conductor, struct rj_stream *stream,
                                 int64_t position)
{
    check_holding_readers(conductor, stream, position - 1);
}

void rj_readers_check_untethered(struct rj_conductor *conductor, struct rj_stream *stream,
                                 int64_t front)
{
    RJ_LIST_EACH (reader, &stream->resting_readers, struct rj_reader, link) {
        if (reader->state == RJ_READER_RESTING &&
            conductor->now.ns - reader->since_ns >= stream->untethered.resting_ns) {
            rj_counter_set(reader->position, join_position(stream));
            activate(conductor, reader);
        }
    }
    check_holding_readers(conductor, stream, front - stream->window + stream->window / 4);
}
