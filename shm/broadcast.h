/* The event broadcast: the driver writes, and every client reads every event.
 *
 * The buffer itself has no back pressure. A reader copies a record, then checks that the writer
 * has not come round to it meanwhile. */
#pragma once

#include "shm/record.h"

struct rj_broadcast_trailer {
    int64_t tail_intent; /* the writer may be anywhere before this */
    int64_t tail;        /* the end of the last whole record */
    int64_t latest;      /* the start of the last whole record */
    uint8_t unused[104];
};
RJ_ASSERT_SIZE(rj_broadcast_trailer, 128);

struct rj_broadcast {
    uint8_t *data;
    int64_t capacity;
    struct rj_broadcast_trailer *trailer;
};

/* `length` is a power of two plus the trailer. */
void rj_broadcast_init(struct rj_broadcast *broadcast, void *memory, int64_t length);

static inline int32_t rj_broadcast_max_message(const struct rj_broadcast *broadcast)
{
    return (int32_t)(broadcast->capacity / 8);
}

/* Where a new reader starts, to see only what comes after now. */
static inline int64_t rj_broadcast_tail(const struct rj_broadcast *broadcast)
{
    /* Pairs with the last release in rj_broadcast_publish(). */
    return rj_load_acquire(&broadcast->trailer->tail);
}

/* The tail after a message of `length` is written at `tail`. A reader at position p is lapped once
 * that reaches p + capacity. */
int64_t rj_broadcast_tail_after(const struct rj_broadcast *broadcast, int64_t tail, int32_t length);

/* Puts one event at `tail`, the writer's private copy, and returns the new tail. Readers see it
 * once it is published. */
int64_t rj_broadcast_stage(const struct rj_broadcast *broadcast, int64_t tail, int32_t type,
                           const void *message, int32_t length);

/* Shows readers all up to `tail`. The last event starts at `latest`. */
static inline void rj_broadcast_publish(const struct rj_broadcast *broadcast, int64_t latest,
                                        int64_t tail)
{
    rj_store_release(&broadcast->trailer->latest, latest);
    rj_store_release(&broadcast->trailer->tail, tail);
}

/* Both. */
static inline int64_t rj_broadcast_write(const struct rj_broadcast *broadcast, int64_t tail,
                                         int32_t type, const void *message, int32_t length)
{
    int64_t end = rj_broadcast_stage(broadcast, tail, type, message, length);
    rj_broadcast_publish(broadcast, end - rj_record_space(length), end);
    return end;
}

enum rj_broadcast_result {
    RJ_BROADCAST_EMPTY,
    RJ_BROADCAST_EVENT,
    RJ_BROADCAST_LAPPED, /* events were lost, or the buffer holds junk; the cursor has not moved */
};

/* Copies the event at *cursor into `buffer`, cut to `size`, and moves the cursor past it. `header`
 * receives its type and the number of bytes copied. */
enum rj_broadcast_result rj_broadcast_read(const struct rj_broadcast *broadcast, int64_t *cursor,
                                           struct rj_record *header, void *buffer, int32_t size);
