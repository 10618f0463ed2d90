/* The publishing side of the data path: reserve room in a term, then fill it frame by frame. */
#include "client/data_path/offer.h"

#include <string.h>

#include "shm/invariant.h"

#define APART static __attribute__((noinline))
#define COLD static __attribute__((noinline, cold))

/* Room in a term that is this publisher's to fill. */
struct room {
    uint8_t *memory;
    int32_t term_id;
    int32_t term_offset;
};

/* Points an exclusive publisher at a term. */
static void enter_term(struct rj_offer_stream *stream, int32_t term_id, int32_t term_offset)
{
    const struct rj_log *log = &stream->log;
    stream->term_id = term_id;
    stream->term_offset = term_offset;
    stream->term_position = rj_log_position(log, term_id, 0);
    stream->term = (uint8_t *)rj_log_frame(log, stream->term_position);
    stream->raw_tail =
        &log->metadata->raw_tails[rj_log_partition(stream->term_position >> log->term_shift)];
}

bool rj_offer_stream_start(struct rj_offer_stream *stream)
{
    const struct rj_log *log = &stream->log;
    stream->max_message = (size_t)rj_max_message_length(log->term_length);
    stream->max_payload = (size_t)rj_min(log->mtu - RJ_FRAME_HEADER, (int64_t)stream->max_message);
    int32_t term_count = rj_load_acquire(&log->metadata->active_term_count);
    int64_t raw_tail = rj_load_acquire(&log->metadata->raw_tails[rj_log_partition(term_count)]);
    enter_term(stream, rj_raw_tail_term_id(raw_tail), rj_log_tail_offset(log, raw_tail));
    return stream->term_offset % RJ_FRAME_ALIGNMENT == 0;
}

RJ_INLINE int32_t space_for_frame(size_t payload)
{
    return (int32_t)rj_align((int64_t)payload + RJ_FRAME_HEADER, RJ_FRAME_ALIGNMENT);
}

static int32_t space_for_message(const struct rj_offer_stream *stream, size_t length)
{
    if (length <= stream->max_payload) {
        return space_for_frame(length);
    }
    size_t rest = length % stream->max_payload;
    return (int32_t)(length / stream->max_payload) * space_for_frame(stream->max_payload) +
           (rest > 0 ? space_for_frame(rest) : 0);
}

static __attribute__((noinline)) int64_t why_held_back(const struct rj_offer_stream *stream,
                                                       int64_t position, int32_t space)
{
    if (position + space >= rj_log_max_position(&stream->log)) {
        return RJ_OFFER_MAX_POSITION;
    }
    return rj_load_acquire(&stream->log.metadata->is_connected) == 1 ? RJ_OFFER_BACK_PRESSURED
                                                                     : RJ_OFFER_NOT_CONNECTED;
}

/* Pads the rest of a term. False if no term can follow it. */
static bool finish_term(const struct rj_log *log, int64_t term_position, int32_t offset)
{
    if (offset < log->term_length) {
        rj_log_write_padding(log, term_position + offset, log->term_length - offset);
    }
    return term_position + log->term_length < rj_log_max_position(log);
}

COLD bool rotate_exclusive(struct rj_offer_stream *stream)
{
    const struct rj_log *log = &stream->log;
    int32_t offset = stream->term_offset;
    stream->term_offset = log->term_length;
    rj_store_release(stream->raw_tail, rj_raw_tail(stream->term_id, (uint32_t)log->term_length));
    if (!finish_term(log, stream->term_position, offset)) {
        return false;
    }
    enter_term(stream, rj_term_id_add(stream->term_id, 1), 0);
    rj_store_release(stream->raw_tail, rj_raw_tail(stream->term_id, 0));
    rj_store_release(&log->metadata->active_term_count,
                     rj_term_count(stream->term_id, log->initial_term_id));
    return true;
}

/* The term must have the space. Returns the position after it. */
RJ_INLINE int64_t take_room(struct rj_offer_stream *stream, int32_t space, struct room *room)
{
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

/* Whether take_room() is all that a message needs. That way makes no call, and so saves no
 * registers: it takes half the instructions of the general one. */
RJ_INLINE bool is_straightforward(const struct rj_offer_stream *stream, size_t length)
{
    return stream != NULL && stream->is_exclusive && length <= stream->max_payload &&
           stream->term_offset + space_for_frame(length) <= stream->log.term_length &&
           stream->term_position + stream->term_offset < rj_counter_get(stream->limit);
}

/* Both return the position after the room, or why there is none. The acquire of the limit pairs
 * with the driver's release, which follows its cleaning of the terms up to there. */
RJ_INLINE int64_t reserve_exclusive(struct rj_offer_stream *stream, int32_t space,
                                    struct room *room)
{
    for (;;) {
        int64_t position = stream->term_position + stream->term_offset;
        if (rj_unlikely(position >= rj_counter_get(stream->limit))) {
            return why_held_back(stream, position, space);
        }
        if (rj_likely(stream->term_offset + space <= stream->log.term_length)) {
            return take_room(stream, space, room);
        }
        if (!rotate_exclusive(stream)) {
            return RJ_OFFER_MAX_POSITION;
        }
    }
}

RJ_INLINE int64_t reserve_shared(const struct rj_offer_stream *stream, int32_t space,
                                 struct room *room)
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
            return why_held_back(stream, position, space);
        }
        raw_tail = rj_fetch_add(tail, space);
        term_id = rj_raw_tail_term_id(raw_tail);
        /* Rounding keeps a frame inside the log, and aligned, even if the tail holds junk. */
        int32_t offset = rj_log_tail_offset(log, raw_tail) & -RJ_FRAME_ALIGNMENT;
        position = rj_log_position(log, term_id, offset);
        if (rj_likely(offset + space <= log->term_length)) {
            *room = (struct room){(uint8_t *)rj_log_frame(log, position), term_id, offset};
            return position >= 0 ? position + space : RJ_OFFER_MAX_POSITION;
        }
        if (!finish_term(log, position - offset, offset)) {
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

/* Copies `length` bytes from the parts, moving *part and *used on. */
static void gather(uint8_t *to, size_t length, const struct iovec **part, size_t *used)
{
    while (length > 0) {
        size_t left = (*part)->iov_len - *used;
        size_t count = left < length ? left : length;
        if (count > 0) {
            memcpy(to, (const uint8_t *)(*part)->iov_base + *used, count);
        }
        to += count;
        length -= count;
        *used += count;
        if (count == left) {
            (*part)++;
            *used = 0;
        }
    }
}

static int64_t offer_parts(struct rj_offer_stream *stream, const struct iovec *part, size_t length,
                           int64_t reserved_value)
{
    if (length > stream->max_message) {
        return RJ_OFFER_TOO_LONG;
    }
    struct room room = {0};
    int64_t position = reserve(stream, space_for_message(stream, length), &room);
    if (position < 0) {
        return position;
    }
    size_t used = 0;
    uint8_t flags = RJ_FRAME_FLAG_BEGIN;
    do {
        size_t payload = length < stream->max_payload ? length : stream->max_payload;
        length -= payload;
        flags |= length == 0 ? RJ_FRAME_FLAG_END : 0;
        struct rj_frame *frame = begin_frame(stream, &room, payload, flags, reserved_value);
        gather((uint8_t *)(frame + 1), payload, &part, &used);
        commit_frame(frame, payload);
        room.memory += space_for_frame(payload);
        room.term_offset += space_for_frame(payload);
        flags = 0;
    } while (length > 0);
    return position;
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

RJ_INLINE void write_whole(const struct rj_offer_stream *stream, const struct room *room,
                           const void *message, size_t length)
{
    struct rj_frame *frame = begin_frame(stream, room, length, RJ_FRAME_FLAGS_WHOLE, 0);
    copy_payload((uint8_t *)(frame + 1), message, length);
    commit_frame(frame, length);
}

APART int64_t offer_generally(struct rj_publication *publication, const void *message,
                              size_t length)
{
    struct rj_offer_stream *stream = rj_load_acquire(&publication->live);
    if (rj_unlikely(stream == NULL)) {
        return rj_load_relaxed(&publication->down_result);
    }
    if (rj_unlikely(length > stream->max_payload)) {
        return offer_parts(stream, &(struct iovec){(void *)message, length}, length, 0);
    }
    struct room room = {0};
    int64_t position = reserve(stream, space_for_frame(length), &room);
    if (rj_likely(position >= 0)) {
        write_whole(stream, &room, message, length);
    }
    return position;
}

int64_t rj_publication_offer(struct rj_publication *publication, const void *message, size_t length)
{
    struct rj_offer_stream *stream = rj_load_acquire(&publication->live);
    if (!is_short(length) || !is_straightforward(stream, length)) {
        return offer_generally(publication, message, length);
    }
    struct room room;
    int64_t position = take_room(stream, space_for_frame(length), &room);
    write_whole(stream, &room, message, length);
    return position;
}

int64_t rj_publication_offer_vector(struct rj_publication *publication, const struct iovec *parts,
                                    size_t count, int64_t reserved_value)
{
    struct rj_offer_stream *stream = rj_load_acquire(&publication->live);
    if (rj_unlikely(stream == NULL)) {
        return rj_load_relaxed(&publication->down_result);
    }
    size_t length = 0;
    for (size_t at = 0; at < count; at++) {
        if (__builtin_add_overflow(length, parts[at].iov_len, &length)) {
            return RJ_OFFER_TOO_LONG;
        }
    }
    return offer_parts(stream, parts, length, reserved_value);
}

RJ_INLINE void begin_claim(const struct rj_offer_stream *stream, const struct room *room,
                           size_t length, struct rj_claim *claim)
{
    struct rj_frame *frame = begin_frame(stream, room, length, RJ_FRAME_FLAGS_WHOLE, 0);
    *claim = (struct rj_claim){.data = frame + 1, .length = length};
}

APART int64_t claim_generally(struct rj_publication *publication, size_t length,
                              struct rj_claim *claim)
{
    struct rj_offer_stream *stream = rj_load_acquire(&publication->live);
    if (rj_unlikely(stream == NULL)) {
        return rj_load_relaxed(&publication->down_result);
    }
    if (rj_unlikely(length > stream->max_payload)) {
        return RJ_OFFER_TOO_LONG;
    }
    struct room room = {0};
    int64_t position = reserve(stream, space_for_frame(length), &room);
    if (rj_likely(position >= 0)) {
        begin_claim(stream, &room, length, claim);
    }
    return position;
}

int64_t rj_publication_claim(struct rj_publication *publication, size_t length,
                             struct rj_claim *claim)
{
    struct rj_offer_stream *stream = rj_load_acquire(&publication->live);
    if (!is_straightforward(stream, length)) {
        return claim_generally(publication, length, claim);
    }
    struct room room;
    int64_t position = take_room(stream, space_for_frame(length), &room);
    begin_claim(stream, &room, length, claim);
    return position;
}

/* The length comes from the frame, which the caller cannot have changed by accident. If it is no
 * longer negative, the driver has given the claim up and padded over it. */
static void end_claim(const struct rj_claim *claim, uint16_t type)
{
    struct rj_frame *frame = (struct rj_frame *)claim->data - 1;
    int32_t length = rj_load_relaxed(&frame->length);
    if (rj_likely(length < 0 && length != INT32_MIN)) {
        if (type != RJ_FRAME_DATA) {
            frame->type = type;
        }
        frame->reserved_value = claim->reserved_value;
        rj_store_release(&frame->length, -length);
    }
}

void rj_claim_commit(const struct rj_claim *claim)
{
    end_claim(claim, RJ_FRAME_DATA);
}

void rj_claim_abort(const struct rj_claim *claim)
{
    end_claim(claim, RJ_FRAME_PAD);
}

bool rj_publication_is_connected(const struct rj_publication *publication)
{
    const struct rj_offer_stream *stream = rj_load_acquire(&publication->live);
    return stream != NULL && rj_load_acquire(&stream->log.metadata->is_connected) == 1;
}

int64_t rj_publication_position(const struct rj_publication *publication)
{
    const struct rj_offer_stream *stream = rj_load_acquire(&publication->live);
    return stream != NULL ? rj_log_publisher_position(&stream->log)
                          : rj_load_relaxed(&publication->down_result);
}

int64_t rj_publication_limit(const struct rj_publication *publication)
{
    const struct rj_offer_stream *stream = rj_load_acquire(&publication->live);
    return stream != NULL ? rj_counter_get(stream->limit)
                          : rj_load_relaxed(&publication->down_result);
}
