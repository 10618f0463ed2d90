/* The producing side of the command ring.
 *
 * Tickets. A client that dies just after it has moved the tail has had no chance to say that it
 * won, and its intent alone proves nothing: it may have lost to a slow client that still lives. So
 * a client with a slot moves the tail and the ticket beside it in one 16-byte exchange. The ticket
 * names the claim's start and the slot. Whoever replaces a ticket first copies it to its slot, so
 * each won claim is always on record in one of the two places. Stock clients exchange the tail
 * alone. */
#include "shm/command_ring.h"

#include <string.h>

__extension__ typedef unsigned __int128 double_word __attribute__((may_alias));

void rj_command_ring_init(struct rj_command_ring *ring, void *memory, int64_t length)
{
    ring->data = memory;
    ring->capacity = length - (int64_t)sizeof(struct rj_command_trailer);
    ring->trailer = (struct rj_command_trailer *)(ring->data + ring->capacity);
}

/* Positions may be junk, so their difference is taken without overflow. */
static int64_t distance(int64_t from, int64_t to)
{
    return (int64_t)((uint64_t)to - (uint64_t)from);
}

int64_t rj_command_ring_used(const struct rj_command_ring *ring)
{
    int64_t head = rj_load_acquire(&ring->trailer->head);
    int64_t tail = rj_load_acquire(&ring->trailer->tail);
    return rj_max(0, rj_min(distance(head, tail), ring->capacity));
}

/* Tickets grow with the position, and none is 0. */
static uint64_t ticket_for(int64_t start, int32_t slot)
{
    return ((uint64_t)start / RJ_RECORD_ALIGNMENT + 1) * RJ_CLIENT_SLOTS + (uint64_t)slot;
}

static void record_ticket(struct rj_client_table *client_table, uint64_t ticket)
{
    uint64_t *won = &client_table->slots[ticket % RJ_CLIENT_SLOTS].claim_won;
    uint64_t known = rj_load_acquire(won);
    while (known < ticket && !rj_compare_exchange(won, &known, ticket)) {
    }
}

static bool move_tail(const struct rj_command_writer *writer, int64_t tail, int64_t end)
{
    struct rj_command_trailer *trailer = writer->ring->trailer;
    if (writer->client_table == NULL) {
        return rj_compare_exchange(&trailer->tail, &tail, end);
    }
    struct rj_client_slot *slot = &writer->client_table->slots[writer->slot];
    uint64_t previous = rj_load_acquire(&trailer->tail_ticket);
    record_ticket(writer->client_table, previous);
    rj_store_release(&slot->claim_start, tail);
    rj_store_release(&slot->claim_end, end);
    double_word expected = (double_word)previous << 64 | (uint64_t)tail;
    double_word wanted = (double_word)ticket_for(tail, writer->slot) << 64 | (uint64_t)end;
    return __sync_bool_compare_and_swap((double_word *)&trailer->tail, expected, wanted);
}

static bool has_room(const struct rj_command_ring *ring, int64_t tail, int64_t needed)
{
    struct rj_command_trailer *trailer = ring->trailer;
    /* Both acquires pair, the first by way of another producer, with the release of the head that
     * follows the consumer's zeroing. */
    int64_t used_at_most = distance(rj_load_acquire(&trailer->cached_head), tail);
    if (used_at_most >= 0 && used_at_most <= ring->capacity - needed) {
        return true;
    }
    int64_t head = rj_load_acquire(&trailer->head);
    if (distance(head, tail) > ring->capacity - needed) {
        return false;
    }
    rj_store_release(&trailer->cached_head, head);
    return true;
}

static void *mark_claimed(struct rj_record *record, int32_t type, int64_t length)
{
    rj_store_release(&record->length, (int32_t)-length);
    rj_fence_release();
    rj_store_relaxed(&record->type, type);
    rj_fence_release();
    return record + 1;
}

void *rj_command_ring_claim(const struct rj_command_writer *writer, int32_t type, int32_t length,
                            int64_t headroom)
{
    const struct rj_command_ring *ring = writer->ring;
    int64_t space = rj_record_space(length);
    int64_t tail;
    int64_t padding;
    do {
        tail = rj_load_acquire(&ring->trailer->tail);
        int64_t before_end = ring->capacity - (tail & (ring->capacity - 1));
        padding = space > before_end ? before_end : 0;
        if (tail < 0 || tail > INT64_MAX / 2 || tail % RJ_RECORD_ALIGNMENT != 0 ||
            !has_room(ring, tail, padding + space + headroom)) {
            return NULL;
        }
    } while (!move_tail(writer, tail, tail + padding + space));

    if (padding != 0) {
        rj_command_ring_commit(
            mark_claimed(rj_command_ring_at(ring, tail), RJ_RECORD_PADDING, padding));
    }
    void *message =
        mark_claimed(rj_command_ring_at(ring, tail + padding), type, RJ_RECORD_HEADER + length);
    /* The consumer left it zeroed, but a client that writes junk may have been here since. */
    return memset(message, 0, (size_t)length);
}

void rj_command_ring_commit(void *message)
{
    struct rj_record *record = (struct rj_record *)message - 1;
    int32_t claimed = rj_load_relaxed(&record->length);
    /* Anything else means that the driver gave up on this claim, and the space is no longer ours.
     */
    if (claimed < 0 && claimed != INT32_MIN) {
        rj_store_release(&record->length, -claimed);
    }
}

int64_t rj_command_ring_claim_of(const struct rj_command_ring *ring,
                                 const struct rj_client_table *client_table, int32_t slot,
                                 int64_t position)
{
    const struct rj_client_slot *holder = &client_table->slots[slot];
    int64_t start = rj_load_acquire(&holder->claim_start);
    int64_t end = rj_load_acquire(&holder->claim_end);
    if (position < start || position >= end || distance(position, end) > ring->capacity) {
        return position;
    }
    /* In this order: a ticket leaves the trailer only after it has reached its slot. */
    uint64_t ticket = ticket_for(start, slot);
    bool won = rj_load_acquire(&ring->trailer->tail_ticket) == ticket ||
               rj_load_acquire(&holder->claim_won) == ticket;
    return won ? end : position;
}
