/* The command ring: many clients write, one driver reads.
 *
 * Positions only grow; a position's index is its remainder by the capacity. A producer claims
 * space by moving the tail, marks it with a negative length, fills it, and commits by making the
 * length positive. The consumer zeroes what it has read before it moves the head. Records never
 * wrap: the space before the end becomes padding. */
#pragma once

#include "shm/client_table.h"
#include "shm/record.h"

#define RJ_HEARTBEAT_SHUT_DOWN (-1)

struct rj_command_trailer {
    uint8_t unused_1[128];
    _Alignas(16) int64_t tail;
    uint64_t tail_ticket; /* Ramjet's, in Aeron's padding; see command_ring.c */
    uint8_t unused_2[112];
    int64_t cached_head;
    uint8_t unused_3[120];
    int64_t head;
    uint8_t unused_4[120];
    int64_t next_id;
    uint8_t unused_5[120];
    int64_t heartbeat_epoch_ms; /* the driver's, or RJ_HEARTBEAT_SHUT_DOWN */
    uint8_t unused_6[120];
};
RJ_ASSERT_OFFSET(rj_command_trailer, tail, 128);
RJ_ASSERT_OFFSET(rj_command_trailer, cached_head, 256);
RJ_ASSERT_OFFSET(rj_command_trailer, head, 384);
RJ_ASSERT_OFFSET(rj_command_trailer, next_id, 512);
RJ_ASSERT_OFFSET(rj_command_trailer, heartbeat_epoch_ms, 640);
RJ_ASSERT_SIZE(rj_command_trailer, 768);

struct rj_command_ring {
    uint8_t *data;
    int64_t capacity;
    struct rj_command_trailer *trailer;
};

/* `memory` is aligned to 16; `length` is a power of two plus the trailer. */
void rj_command_ring_init(struct rj_command_ring *ring, void *memory, int64_t length);

static inline struct rj_record *rj_command_ring_at(const struct rj_command_ring *ring,
                                                   int64_t position)
{
    return (struct rj_record *)(ring->data + (position & (ring->capacity - 1)));
}

static inline int32_t rj_command_ring_max_message(const struct rj_command_ring *ring)
{
    return (int32_t)(ring->capacity / 8);
}

/* Client ids, correlation ids and image ids all come from this one sequence. */
static inline int64_t rj_command_ring_next_id(const struct rj_command_ring *ring)
{
    return rj_fetch_add(&ring->trailer->next_id, 1);
}

/* Bytes claimed and not yet consumed, from 0 to the capacity. */
int64_t rj_command_ring_used(const struct rj_command_ring *ring);

/* One client's way into the ring. One thread at a time may hold a claim through a slot. */
struct rj_command_writer {
    const struct rj_command_ring *ring;
    struct rj_client_table *client_table; /* NULL for a client without a slot */
    int32_t slot;
};

/* Claims room for a message of `length` bytes, at most rj_command_ring_max_message(), and returns
 * its zeroed, 8-aligned memory. Returns NULL, having changed nothing, unless `headroom` bytes would
 * still be free afterwards. Every claim must be committed. */
void *rj_command_ring_claim(const struct rj_command_writer *writer, int32_t type, int32_t length,
                            int64_t headroom);

void rj_command_ring_commit(void *message);

/* The end of the claim that covers `position`, if the holder of `slot` provably won it; else
 * `position`. Meaningful only once that holder is gone. */
int64_t rj_command_ring_claim_of(const struct rj_command_ring *ring,
                                 const struct rj_client_table *client_table, int32_t slot,
                                 int64_t position);
