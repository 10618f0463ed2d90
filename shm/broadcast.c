#include "shm/broadcast.h"

#include <string.h>

void rj_broadcast_init(struct rj_broadcast *broadcast, void *memory, int64_t length)
{
    broadcast->data = memory;
    broadcast->capacity = length - (int64_t)sizeof(struct rj_broadcast_trailer);
    broadcast->trailer = (struct rj_broadcast_trailer *)(broadcast->data + broadcast->capacity);
}

static struct rj_record *record_at(const struct rj_broadcast *broadcast, int64_t position)
{
    return (struct rj_record *)(broadcast->data + (position & (broadcast->capacity - 1)));
}

static int64_t bytes_before_end(const struct rj_broadcast *broadcast, int64_t position)
{
    return broadcast->capacity - (position & (broadcast->capacity - 1));
}

int64_t rj_broadcast_tail_after(const struct rj_broadcast *broadcast, int64_t tail, int32_t length)
{
    int64_t space = rj_record_space(length);
    int64_t before_end = bytes_before_end(broadcast, tail);
    return tail + space + (space > before_end ? before_end : 0);
}

int64_t rj_broadcast_stage(const struct rj_broadcast *broadcast, int64_t tail, int32_t type,
                           const void *message, int32_t length)
{
    int64_t end = rj_broadcast_tail_after(broadcast, tail, length);
    int64_t start = end - rj_record_space(length);
    rj_store_release(&broadcast->trailer->tail_intent, end);
    rj_fence_release();
    if (start != tail) {
        *record_at(broadcast, tail) =
            (struct rj_record){(int32_t)(start - tail), RJ_RECORD_PADDING};
    }
    struct rj_record *record = record_at(broadcast, start);
    *record = (struct rj_record){RJ_RECORD_HEADER + length, type};
    memcpy(record + 1, message, (size_t)length);
    return end;
}

static struct rj_record read_header(const struct rj_broadcast *broadcast, int64_t position)
{
    const struct rj_record *record = record_at(broadcast, position);
    return (struct rj_record){rj_load_relaxed(&record->length), rj_load_relaxed(&record->type)};
}

enum rj_broadcast_result rj_broadcast_read(const struct rj_broadcast *broadcast, int64_t *cursor,
                                           struct rj_record *header, void *buffer, int32_t size)
{
    int64_t start = *cursor;
    if (rj_broadcast_tail(broadcast) <= start) {
        return RJ_BROADCAST_EMPTY;
    }
    if (start % RJ_RECORD_ALIGNMENT != 0 || start > INT64_MAX / 2) {
        return RJ_BROADCAST_LAPPED;
    }
    struct rj_record found = read_header(broadcast, start);
    if (found.type == RJ_RECORD_PADDING) {
        start += bytes_before_end(broadcast, start);
        found = read_header(broadcast, start);
    }
    if (found.length < RJ_RECORD_HEADER || found.length > bytes_before_end(broadcast, start)) {
        return RJ_BROADCAST_LAPPED;
    }
    header->type = found.type;
    header->length = (int32_t)rj_min(found.length - RJ_RECORD_HEADER, size);
    memcpy(buffer, record_at(broadcast, start) + 1, (size_t)header->length);
    /* Pairs with the fence in rj_broadcast_stage(): if any byte copied was new, so is the intent.
     */
    rj_fence_acquire();
    if (*cursor + broadcast->capacity <= rj_load_acquire(&broadcast->trailer->tail_intent)) {
        return RJ_BROADCAST_LAPPED;
    }
    *cursor = start + rj_align(found.length, RJ_RECORD_ALIGNMENT);
    return RJ_BROADCAST_EVENT;
}
