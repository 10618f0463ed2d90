#include "shm/command_reader.h"

#include <stdlib.h>
#include <string.h>

#include "shm/commands.h"
#include "shm/sanitizer.h"

/* Aeron's C client refuses a longer channel than would make this. */
#define LONGEST_OVERRUN (2 * (RJ_CHANNEL_MAX + 1))

static int64_t bytes_before_end(const struct rj_command_ring *ring, int64_t position)
{
    return ring->capacity - (position & (ring->capacity - 1));
}

static bool length_fits(const struct rj_command_ring *ring, int64_t position, int64_t length,
                        int64_t tail)
{
    int64_t space = rj_align(length, RJ_RECORD_ALIGNMENT);
    return length >= RJ_RECORD_HEADER && space <= bytes_before_end(ring, position) &&
           space <= tail - position;
}

int64_t rj_command_reader_tail(struct rj_command_reader *reader)
{
    struct rj_command_trailer *trailer = reader->ring.trailer;
    int64_t tail = rj_load_acquire(&trailer->tail);
    int64_t shown = reader->head - reader->kept;
    if (rj_likely(tail >= reader->head && tail <= shown + reader->ring.capacity &&
                  tail % RJ_RECORD_ALIGNMENT == 0)) {
        if (rj_unlikely(rj_load_relaxed(&trailer->head) != shown ||
                        (uint64_t)rj_load_relaxed(&trailer->cached_head) > (uint64_t)shown)) {
            rj_store_release(&trailer->head, shown);
            rj_store_release(&trailer->cached_head, shown);
        }
        return tail;
    }
    memset(reader->ring.data, 0, (size_t)reader->ring.capacity);
    rj_store_release(&trailer->head, shown);
    rj_store_release(&trailer->cached_head, shown);
    rj_store_release(&trailer->tail, reader->head);
    return reader->head;
}

RJ_SPECULATIVE_READ static int64_t read_overrun_id(const struct rj_command_ring *ring)
{
    typedef int64_t unaligned_id __attribute__((aligned(1)));
    return *(const volatile unaligned_id *)(ring->data + RJ_RECORD_HEADER - 1);
}

/* The bytes at the start are then the client's id without its lowest byte, where a record has its
 * length and its type, and then the command's id. Ids are small, so that makes no type. */
bool rj_command_reader_is_overrun(const struct rj_command_reader *reader)
{
    const struct rj_command_ring *ring = &reader->ring;
    int64_t correlation_id = read_overrun_id(ring);
    /* Pairs with the last fence in a claim: if those bytes were a new record's, its type shows. */
    rj_fence_acquire();
    const struct rj_record *record = rj_command_ring_at(ring, 0);
    uint32_t length = (uint32_t)rj_load_relaxed(&record->length);
    int32_t type = rj_load_relaxed(&record->type);
    uint64_t header = length | (uint64_t)(type & 0xffffff) << 32;
    return rj_command_name(type) == NULL && type != RJ_RECORD_PADDING && correlation_id > 0 &&
           correlation_id < rj_load_relaxed(&ring->trailer->next_id) &&
           header <= (uint64_t)correlation_id >> 8;
}

/* An overrun damages only a prefix of the ring, so a record whose header is right is whole. Text or
 * ids that only look like a header fail these checks, as does a length that was partly written
 * over. */
static bool is_whole(const struct rj_command_ring *ring, int64_t position, int64_t tail)
{
    const struct rj_record *record = rj_command_ring_at(ring, position);
    int64_t length = rj_load_acquire(&record->length);
    int32_t type = rj_load_relaxed(&record->type);
    if (type == RJ_RECORD_PADDING) {
        return llabs(length) == bytes_before_end(ring, position) &&
               llabs(length) <= tail - position;
    }
    if (rj_command_name(type) == NULL || !length_fits(ring, position, llabs(length), tail)) {
        return false;
    }
    /* Aeron's C client claims more for a rejection than it needs. */
    int64_t slack = type == RJ_COMMAND_REJECT_IMAGE ? RJ_RECORD_ALIGNMENT : 0;
    struct rj_command command;
    int64_t next_id = rj_load_relaxed(&ring->trailer->next_id);
    return length < 0 ||
           (rj_command_decode(&command, type, record + 1, (int32_t)length - RJ_RECORD_HEADER) &&
            rj_align(length, RJ_RECORD_ALIGNMENT) <=
                rj_record_space((int32_t)rj_command_length(&command)) + slack &&
            command.client_id >= 0 && command.client_id < next_id &&
            command.correlation_id >= RJ_NULL_ID && command.correlation_id < next_id);
}

int64_t rj_command_reader_next_whole(const struct rj_command_reader *reader, int64_t limit)
{
    int64_t position = reader->head;
    while (position < limit && !is_whole(&reader->ring, position, limit)) {
        position += RJ_RECORD_ALIGNMENT;
    }
    return position;
}

static bool is_destroyed(struct rj_command_reader *reader)
{
    if (rj_likely((reader->head & (reader->ring.capacity - 1)) >= LONGEST_OVERRUN) ||
        !rj_command_reader_is_overrun(reader)) {
        return false;
    }
    int64_t tail = rj_command_reader_tail(reader);
    return tail > reader->head && !is_whole(&reader->ring, reader->head, tail);
}

enum rj_command_peek rj_command_reader_peek(struct rj_command_reader *reader,
                                            struct rj_command_view *view)
{
    const struct rj_command_ring *ring = &reader->ring;
    struct rj_record *record = rj_command_ring_at(ring, reader->head);
    if (is_destroyed(reader)) {
        return RJ_PEEK_OVERRUN;
    }
    /* Pairs with the release in rj_command_ring_commit(). */
    int32_t length = rj_load_acquire(&record->length);
    if (length <= 0) {
        return RJ_PEEK_NOTHING;
    }
    view->type = record->type;
    bool is_padding = view->type == RJ_RECORD_PADDING;
    if (!length_fits(ring, reader->head, length, rj_command_reader_tail(reader)) ||
        (!is_padding && length - RJ_RECORD_HEADER > rj_command_ring_max_message(ring))) {
        view->length = length;
        return RJ_PEEK_JUNK;
    }
    view->length = length - RJ_RECORD_HEADER;
    view->message = record + 1;
    view->end = reader->head + rj_align(length, RJ_RECORD_ALIGNMENT);
    return is_padding ? RJ_PEEK_PADDING : RJ_PEEK_COMMAND;
}

void rj_command_reader_advance(struct rj_command_reader *reader, int64_t end)
{
    const struct rj_command_ring *ring = &reader->ring;
    reader->head -= reader->kept;
    reader->kept = 0;
    while (reader->head < end) {
        int64_t span = rj_min(end - reader->head, bytes_before_end(ring, reader->head));
        memset(rj_command_ring_at(ring, reader->head), 0, (size_t)span);
        reader->head += span;
    }
    rj_store_release(&ring->trailer->head, reader->head);
}

static bool looks_like_record(const struct rj_command_ring *ring, int64_t position, int64_t tail)
{
    const struct rj_record *record = rj_command_ring_at(ring, position);
    int64_t length = rj_load_acquire(&record->length);
    int32_t type = rj_load_relaxed(&record->type);
    if (length < 0) {
        return type >= RJ_RECORD_PADDING && type <= RJ_COMMAND_LAST &&
               length_fits(ring, position, -length, tail);
    }
    if (type == RJ_RECORD_PADDING) {
        return length_fits(ring, position, length, tail);
    }
    return type > 0 && type <= RJ_COMMAND_LAST && length_fits(ring, position, length, tail) &&
           length >= RJ_RECORD_HEADER + (int64_t)sizeof(struct rj_command_header);
}

int64_t rj_command_reader_next_record(const struct rj_command_reader *reader, int64_t limit)
{
    const struct rj_command_ring *ring = &reader->ring;
    int64_t claimed = -(int64_t)rj_load_acquire(&rj_command_ring_at(ring, reader->head)->length);
    if (length_fits(ring, reader->head, claimed, limit)) {
        return reader->head + rj_align(claimed, RJ_RECORD_ALIGNMENT);
    }
    int64_t position = reader->head + RJ_RECORD_ALIGNMENT;
    while (position < limit && !looks_like_record(ring, position, limit)) {
        position += RJ_RECORD_ALIGNMENT;
    }
    return rj_min(position, limit);
}

bool rj_command_reader_scrub(struct rj_command_reader *reader)
{
    int32_t *word = &rj_command_ring_at(&reader->ring, reader->head)->length;
    int32_t length = rj_load_acquire(word);
    /* An exchange, since a producer may claim this very place at any moment. */
    return length != 0 && rj_command_reader_tail(reader) == reader->head &&
           rj_compare_exchange(word, &length, 0);
}
