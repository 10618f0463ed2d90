/* Batches, blocks and padding: each takes one update of the tail. */
#include "client/data_path/room.h"

/* Adds a message's frames to *space. False once a batch would be too long. */
RJ_INLINE bool add_space(const struct rj_offer_stream *stream, size_t length, size_t *space)
{
    if (rj_likely(length <= stream->max_payload)) {
        *space += (size_t)space_for_frame(length);
    } else if (length <= stream->max_message) {
        *space += (size_t)space_for_message(stream, length);
    } else {
        return false;
    }
    return *space <= stream->max_message;
}

/* What the frames of a batch share. */
struct pattern {
    struct rj_frame header;
    const uint8_t *term;
};

/* Writes a frame behind the batch's first, whose commit is the release for all of them. Returns
 * where the next goes. */
RJ_INLINE uint8_t *write_frame(uint8_t *to, const struct pattern *pattern, const uint8_t *from,
                               size_t payload, uint8_t flags)
{
    struct rj_frame *frame = (struct rj_frame *)to;
    *frame = pattern->header;
    frame->length = (int32_t)(payload + RJ_FRAME_HEADER);
    frame->flags = flags;
    frame->term_offset = (int32_t)(to - pattern->term);
    copy_payload((uint8_t *)(frame + 1), from, payload);
    return to + space_for_frame(payload);
}

/* The same for a message from byte `done` on. */
static __attribute__((noinline)) uint8_t *write_fragments(uint8_t *to,
                                                          const struct pattern *pattern,
                                                          struct iovec message, size_t done,
                                                          size_t max_payload)
{
    for (size_t payload; done < message.iov_len; done += payload) {
        bool is_last = message.iov_len - done <= max_payload;
        payload = is_last ? message.iov_len - done : max_payload;
        to = write_frame(to, pattern, (const uint8_t *)message.iov_base + done, payload,
                         (done == 0 ? RJ_FRAME_FLAG_BEGIN : 0) | (is_last ? RJ_FRAME_FLAG_END : 0));
    }
    return to;
}

int64_t rj_publication_offer_batch(struct rj_publication *publication, const struct iovec *messages,
                                   size_t count)
{
    struct rj_offer_stream *stream = rj_load_acquire(&publication->live);
    if (rj_unlikely(stream == NULL)) {
        return rj_load_relaxed(&publication->down_result);
    }
    if (rj_unlikely(count == 0)) {
        return rj_log_publisher_position(&stream->log);
    }
    size_t space = 0;
    for (size_t at = 0; at < count; at++) {
        if (!add_space(stream, messages[at].iov_len, &space)) {
            return RJ_OFFER_TOO_LONG;
        }
    }
    struct room room = {0};
    int64_t position = reserve(stream, (int32_t)space, &room);
    if (position < 0) {
        return position;
    }
    const size_t max_payload = stream->max_payload;
    bool is_whole = messages[0].iov_len <= max_payload;
    size_t first_payload = is_whole ? messages[0].iov_len : max_payload;
    /* The first frame claims all of the space, so the driver drops the whole batch if we die. */
    struct rj_frame *first = begin_frame(stream, &room, space - RJ_FRAME_HEADER,
                                         is_whole ? RJ_FRAME_FLAGS_WHOLE : RJ_FRAME_FLAG_BEGIN, 0);
    copy_payload((uint8_t *)(first + 1), messages[0].iov_base, first_payload);
    const struct pattern pattern = {
        {.type = RJ_FRAME_DATA,
         .session_id = stream->log.session_id,
         .stream_id = stream->log.stream_id,
         .term_id = room.term_id},
        room.memory - room.term_offset,
    };
    uint8_t *to = room.memory + space_for_frame(first_payload);
    if (!is_whole) {
        to = write_fragments(to, &pattern, messages[0], max_payload, max_payload);
    }
    for (const struct iovec *message = messages + 1; message < messages + count; message++) {
        to = rj_likely(message->iov_len <= max_payload)
                 ? write_frame(to, &pattern, message->iov_base, message->iov_len,
                               RJ_FRAME_FLAGS_WHOLE)
                 : write_fragments(to, &pattern, *message, 0, max_payload);
    }
    commit_frame(first, first_payload);
    return position;
}

int64_t rj_publication_claim_batch(struct rj_publication *publication, struct rj_claim *claims,
                                   size_t count)
{
    struct rj_offer_stream *stream = rj_load_acquire(&publication->live);
    if (rj_unlikely(stream == NULL)) {
        return rj_load_relaxed(&publication->down_result);
    }
    size_t space = 0;
    for (size_t at = 0; at < count; at++) {
        if (claims[at].length > stream->max_payload ||
            !add_space(stream, claims[at].length, &space)) {
            return RJ_OFFER_TOO_LONG;
        }
    }
    struct room room = {0};
    int64_t position = count > 0 ? reserve(stream, (int32_t)space, &room)
                                 : rj_log_publisher_position(&stream->log);
    for (size_t at = 0; at < count && position >= 0; at++) {
        begin_claim(stream, &room, claims[at].length, &claims[at]);
        pass_frame(&room, claims[at].length);
    }
    return position;
}

int64_t rj_publication_append_padding(struct rj_publication *publication, size_t length)
{
    struct rj_offer_stream *stream = rj_load_acquire(&publication->live);
    if (stream == NULL) {
        return rj_load_relaxed(&publication->down_result);
    }
    if (length > stream->max_message) {
        return RJ_OFFER_TOO_LONG;
    }
    struct room room = {0};
    int32_t space = space_for_frame(length);
    int64_t position = reserve(stream, space, &room);
    if (position >= 0) {
        rj_log_write_padding(&stream->log, position - space, space);
    }
    return position;
}

/* The caller's block need not be aligned. */
static struct rj_frame header_at(const uint8_t *block, int32_t offset)
{
    struct rj_frame header;
    memcpy(&header, block + offset, sizeof(header));
    return header;
}

/* Whether a frame with this header could be offered at `position`, in `room` bytes. */
static bool fits(const struct rj_log *log, const struct rj_frame *header, int64_t position,
                 int32_t room)
{
    return header->length >= RJ_FRAME_HEADER && header->length <= room && header->version == 0 &&
           header->term_id == rj_log_term_id(log, position) &&
           header->term_offset == rj_log_term_offset(log, position) &&
           (header->type == RJ_FRAME_PAD ||
            (header->type == RJ_FRAME_DATA && header->length <= log->mtu));
}

static bool continues_stream(const struct rj_offer_stream *stream, const uint8_t *block,
                             int32_t length)
{
    int64_t position = stream->term_position + stream->term_offset;
    if (length % RJ_FRAME_ALIGNMENT != 0 ||
        length > rj_log_term_remainder(&stream->log, position)) {
        return false;
    }
    for (int32_t offset = 0; offset < length;) {
        struct rj_frame header = header_at(block, offset);
        if (!fits(&stream->log, &header, position + offset, length - offset)) {
            return false;
        }
        offset += (int32_t)rj_align(header.length, RJ_FRAME_ALIGNMENT);
    }
    return length > 0;
}

int64_t rj_publication_offer_block(struct rj_publication *publication, const void *block,
                                   size_t length)
{
    struct rj_offer_stream *stream = rj_load_acquire(&publication->live);
    if (stream == NULL) {
        return rj_load_relaxed(&publication->down_result);
    }
    if (!stream->is_exclusive || length > (size_t)stream->log.term_length ||
        !continues_stream(stream, block, (int32_t)length)) {
        return RJ_OFFER_INVALID;
    }
    struct room room = {0};
    int64_t position = reserve_exclusive(stream, (int32_t)length, &room);
    for (int32_t offset = 0; position >= 0 && offset < (int32_t)length;) {
        struct rj_frame header = header_at(block, offset);
        int32_t left = (int32_t)length - offset;
        /* The block may lie in another log, which others can write to. */
        if (!fits(&stream->log, &header, position - left, left)) {
            rj_log_write_padding(&stream->log, position - left, left);
            return RJ_OFFER_INVALID;
        }
        size_t payload = (size_t)(header.length - RJ_FRAME_HEADER);
        struct rj_frame *frame =
            begin_frame(stream, &room, payload, header.flags, header.reserved_value);
        frame->type = header.type;
        if (header.type == RJ_FRAME_DATA) {
            memcpy(frame + 1, (const uint8_t *)block + offset + RJ_FRAME_HEADER, payload);
        }
        commit_frame(frame, payload);
        pass_frame(&room, payload);
        offset += space_for_frame(payload);
    }
    return position;
}
