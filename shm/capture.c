#include "shm/capture.h"

#include <string.h>

#define ALIGNMENT 8

static uint64_t span_of(const struct rj_capture_record *record)
{
    return (uint64_t)rj_align((int64_t)sizeof(*record) + record->length, ALIGNMENT);
}

static size_t offset_of(uint64_t position)
{
    return position & (RJ_CAPTURE_CAPACITY - ALIGNMENT);
}

void rj_capture_write(struct rj_capture_ring *ring, const struct rj_capture_record *record,
                      const void *packet)
{
    uint64_t start = (uint64_t)rj_load_relaxed(&ring->written);
    uint64_t end = start + span_of(record);
    /* Pairs with the release in rj_capture_consume(). */
    if (end - (uint64_t)rj_load_acquire(&ring->read) > RJ_CAPTURE_CAPACITY) {
        rj_fetch_add(&ring->drops, 1);
        return;
    }
    uint8_t *place = &ring->bytes[offset_of(start)];
    memcpy(place, record, sizeof(*record));
    memcpy(place + sizeof(*record), packet, record->length);
    rj_store_release(&ring->written, (int64_t)end);
}

const uint8_t *rj_capture_peek(const struct rj_capture_ring *ring, int64_t end,
                               struct rj_capture_record *record)
{
    uint64_t start = (uint64_t)rj_load_relaxed(&ring->read);
    uint64_t waiting = (uint64_t)end - start;
    if (waiting == 0 || waiting > RJ_CAPTURE_CAPACITY) {
        return NULL;
    }
    const uint8_t *place = &ring->bytes[offset_of(start)];
    memcpy(record, place, sizeof(*record));
    return place + sizeof(*record);
}

void rj_capture_consume(struct rj_capture_ring *ring, const struct rj_capture_record *record)
{
    uint64_t start = (uint64_t)rj_load_relaxed(&ring->read);
    rj_store_release(&ring->read, (int64_t)(start + span_of(record)));
}
