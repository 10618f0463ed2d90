/* Offers and claims of one message. */
#include "client/data_path/room.h"

#define APART static __attribute__((noinline))

/* Whether take_room() is all that a message needs. That way makes no call, and so saves no
 * registers: it takes half the instructions of the general one. */
RJ_INLINE bool is_straightforward(const struct rj_offer_stream *stream, size_t length)
{
    return stream != NULL && stream->is_exclusive && length <= stream->max_payload &&
           stream->term_offset + space_for_frame(length) <= stream->log.term_length &&
           stream->term_position + stream->term_offset < rj_counter_get(stream->limit);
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

/* The reserved value of each fragment: the supplier's, or without one `value`. */
struct stamp {
    int64_t value;
    rj_reserved_value_supplier *supplier;
    void *context;
};

static int64_t offer_parts(struct rj_offer_stream *stream, const struct iovec *part, size_t length,
                           const struct stamp *stamp)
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
        struct rj_frame *frame = begin_frame(stream, &room, payload, flags, stamp->value);
        gather((uint8_t *)(frame + 1), payload, &part, &used);
        if (stamp->supplier != NULL) {
            frame->reserved_value = stamp->supplier(stamp->context, frame + 1, payload);
        }
        commit_frame(frame, payload);
        pass_frame(&room, payload);
        flags = 0;
    } while (length > 0);
    return position;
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
        return offer_parts(stream, &(struct iovec){(void *)message, length}, length,
                           &(struct stamp){0});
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

static int64_t offer_vector(struct rj_publication *publication, const struct iovec *parts,
                            size_t count, const struct stamp *stamp)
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
    return offer_parts(stream, parts, length, stamp);
}

int64_t rj_publication_offer_vector(struct rj_publication *publication, const struct iovec *parts,
                                    size_t count, int64_t reserved_value)
{
    return offer_vector(publication, parts, count, &(struct stamp){.value = reserved_value});
}

int64_t rj_publication_offer_supplied(struct rj_publication *publication, const struct iovec *parts,
                                      size_t count, rj_reserved_value_supplier *supplier,
                                      void *context)
{
    return offer_vector(publication, parts, count, &(struct stamp){0, supplier, context});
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

/* The first goes last, so that readers find them all at once. */
void rj_claim_commit_batch(const struct rj_claim *claims, size_t count)
{
    while (count > 0) {
        end_claim(&claims[--count], RJ_FRAME_DATA);
    }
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
