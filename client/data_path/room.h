/* What every kind of offer is made of: reserving room in a term, and filling it frame by frame.
 * Only this folder includes it. */
#pragma once

#include <string.h>

#include "client/data_path/stream.h"
#include "shm/invariant.h"

/* Room in a term that is this publisher's to fill. */
struct room {
    uint8_t *memory;
    int32_t term_id;
    int32_t term_offset;
};

/* The result of an offer that has met the limit. */
static inline int64_t why_no_room(const struct rj_offer_stream *stream, int64_t position,
                                  int32_t space)
{
    if (position + space >= rj_log_max_position(&stream->log)) {
        return RJ_OFFER_MAX_POSITION;
    }
    return rj_load_acquire(&stream->log.metadata->is_connected) == 1 ? RJ_OFFER_BACK_PRESSURED
                                                                     : RJ_OFFER_NOT_CONNECTED;
}

/* Both pad the rest of a term, and are false if no term can follow it. The second moves an
 * exclusive publisher on to the next. */
bool rj_room_finish_term(const struct rj_log *log, int64_t term_position, int32_t offset);
bool rj_room_rotate(struct rj_offer_stream *stream) __attribute__((cold));

RJ_INLINE int32_t space_for_frame(size_t payload)
{
    return (int32_t)rj_align((int64_t)payload + RJ_FRAME_HEADER, RJ_FRAME_ALIGNMENT);
}

static inline int32_t space_for_message(const struct rj_offer_stream *stream, size_t length)
{
    if (length <= stream->max_payload) {
        return space_for_frame(length);
    }
    size_t rest = length % stream->max_payload;
    return (int32_t)(length / stream->max_payload) * space_for_frame(stream->max_payload) +
           (rest > 0 ? space_for_frame(rest) : 0);
}

/* Before the frame is written, so that the sender is on its way meanwhile. */
RJ_INLINE void ring_if_quiet(struct rj_offer_stream *stream)
{
    uint32_t ticket = rj_load_relaxed(&stream->limit->ticket);
    if (rj_unlikely(ticket != rj_load_relaxed(&stream->ticket))) {
        rj_doorbell_ring(stream->doorbell, ticket);
        rj_store_relaxed(&stream->ticket, ticket);
    }
}

/* The term must have the space. Returns the position after it. */
RJ_INLINE int64_t take_room(struct rj_offer_stream *stream, int32_t space, struct room *room)
{
    ring_if_quiet(stream);
    int32_t end = stream->term_offset + space;
    RJ_ASSERT_DATA_PATH(end <= stream->log.term_length);
    int64_t position = stream->term_position + end;
    *room = (struct room){stream->term + stream->term_offset, stream->term_id, stream->term_offset};
    stream->term_offset = end;
    if (rj_log_outgrows_cache(&stream->log)) {
        rj_log_fetch_ahead(room->memory, space);
    }
    rj_store_release(stream->raw_tail, rj_raw_tail(room->term_id, (uint32_t)end));
    return position;
}

/* Both return the position after the room, or why there is none. The acquire of the limit pairs
 * with the driver's release, which follows its cleaning of the terms up to there. */
RJ_INLINE int64_t reserve_exclusive(struct rj_offer_stream *stream, int32_t space,
                                    struct room *room)
{
    for (;;) {
        int64_t position = stream->term_position + stream->term_offset;
        if (rj_unlikely(position >= rj_counter_get(stream->limit))) {
            return why_no_room(stream, position, space);
        }
        if (rj_likely(stream->term_offset + space <= stream->log.term_length)) {
            return take_room(stream, space, room);
        }
        if (!rj_room_rotate(stream)) {
            return RJ_OFFER_MAX_POSITION;
        }
    }
}

RJ_INLINE int64_t reserve_shared(struct rj_offer_stream *stream, int32_t space, struct room *room)
{
    const struct rj_log *log = &stream->log;
    /* The second round is for the publisher that has just rotated the log. */
    for (int round = 0; round < 2; round++) {
        int64_t limit = rj_counter_get(stream->limit);
        int32_t term_count = rj_load_acquire(&log->metadata->active_term_count);
        int64_t *tail = &log->metadata->raw_tails[rj_log_partition(term_count)];
        int64_t raw_tail = rj_load_acquire(tail);
        int32_t term_id = rj_raw_tail_term_id(raw_tail);
        if (rj_unlikely(rj_term_count(term_id, log->initial_term_id) != term_count)) {
            continue;
        }
        int64_t position = rj_log_position(log, term_id, rj_log_tail_offset(log, raw_tail));
        if (rj_unlikely(position >= limit || position >= rj_log_max_position(log))) {
            return why_no_room(stream, position, space);
        }
        raw_tail = rj_fetch_add(tail, space);
        ring_if_quiet(stream);
        term_id = rj_raw_tail_term_id(raw_tail);
        /* Rounding keeps a frame inside the log, and aligned, even if the tail holds junk. */
        int32_t offset = rj_log_tail_offset(log, raw_tail) & -RJ_FRAME_ALIGNMENT;
        position = rj_log_position(log, term_id, offset);
        if (rj_likely(offset + space <= log->term_length)) {
            *room = (struct room){(uint8_t *)rj_log_frame(log, position), term_id, offset};
            return position >= 0 ? position + space : RJ_OFFER_MAX_POSITION;
        }
        if (!rj_room_finish_term(log, position - offset, offset)) {
            return RJ_OFFER_MAX_POSITION;
        }
        rj_log_rotate(log, rj_term_count(term_id, log->initial_term_id));
    }
    return RJ_OFFER_TRY_AGAIN;
}

RJ_INLINE int64_t reserve(struct rj_offer_stream *stream, int32_t space, struct room *room)
{
    return stream->is_exclusive ? reserve_exclusive(stream, space, room)
                                : reserve_shared(stream, space, room);
}

/* The negative length comes first, so that the driver can pad over the frame if we die in it. */
RJ_INLINE struct rj_frame *begin_frame(const struct rj_offer_stream *stream,
                                       const struct room *room, size_t payload, uint8_t flags,
                                       int64_t reserved_value)
{
    struct rj_frame *frame = (struct rj_frame *)room->memory;
    int32_t session_id = stream->log.session_id;
    int32_t stream_id = stream->log.stream_id;
    rj_store_relaxed(&frame->length, -(int32_t)(payload + RJ_FRAME_HEADER));
    rj_fence_release();
    frame->version = 0;
    frame->flags = flags;
    frame->type = RJ_FRAME_DATA;
    frame->term_offset = room->term_offset;
    frame->session_id = session_id;
    frame->stream_id = stream_id;
    frame->term_id = room->term_id;
    frame->reserved_value = reserved_value;
    return frame;
}

/* Pairs with the acquire of the length by subscribers and by the sender. */
RJ_INLINE void commit_frame(struct rj_frame *frame, size_t payload)
{
    rj_store_release(&frame->length, (int32_t)(payload + RJ_FRAME_HEADER));
}

/* Short messages are the common case, and a call to memcpy() would cost more than their copy. */
RJ_INLINE bool is_short(size_t length)
{
    return length >= 16 && length <= 64;
}

RJ_INLINE void copy_payload(uint8_t *to, const uint8_t *from, size_t length)
{
    if (is_short(length) && length <= 32) {
        memcpy(to, from, 16);
        memcpy(to + length - 16, from + length - 16, 16);
    } else if (is_short(length)) {
        memcpy(to, from, 32);
        memcpy(to + length - 32, from + length - 32, 32);
    } else if (length > 0) {
        memcpy(to, from, length);
    }
}

RJ_INLINE void begin_claim(const struct rj_offer_stream *stream, const struct room *room,
                           size_t length, struct rj_claim *claim)
{
    struct rj_frame *frame = begin_frame(stream, room, length, RJ_FRAME_FLAGS_WHOLE, 0);
    *claim = (struct rj_claim){.data = frame + 1, .length = length};
}

/* Moves on past a frame. */
RJ_INLINE void pass_frame(struct room *room, size_t payload)
{
    room->memory += space_for_frame(payload);
    room->term_offset += space_for_frame(payload);
}
