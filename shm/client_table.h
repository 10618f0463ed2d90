/* The client table: where libramjet clients tell the driver what Aeron's layout has no place for.
 *
 * A client with a slot says how far it has read the events, so that the driver neither laps it nor
 * needs to pace; and which part of the command ring it has claimed, so that the driver can skip
 * the claim at once if the client dies in it. A client without a slot is treated as a stock one.
 *
 * The first `ring_count` slots each have an event ring, after the table, with the layout of the
 * broadcast buffer. A client that asks for its ring gets there, in order, every event that concerns
 * it, and never reads the buffer that stock clients share. Release 0.1.0 leaves these fields 0.
 *
 * Liveness is an open-file-description lock on one byte of the lock file (see presence.h):
 *
 *   1. The client locks the byte of a slot whose client_id is 0, and takes that slot.
 *   2. It closes or dies, and the kernel drops the lock.
 *   3. The driver's housekeeper finds the byte unlocked, and copies client_id to departed_id.
 *   4. The conductor carries out what the client left in the ring, frees all that it held, and
 *      stores 0 in client_id. */
#pragma once

#include "shm/doorbell.h"

#define RJ_CLIENT_TABLE_MAGIC UINT64_C(0x0100544a4d4152ff)
#define RJ_CLIENT_TABLE_VERSION 1
#define RJ_CLIENT_SLOTS 1024
#define RJ_MOST_EVENT_RINGS 256
#define RJ_EVENT_RING_CAPACITY 16384

#define RJ_FEATURE_RECEIVED_POSITION 0x1u /* in each sender limit; see counters.h */

struct rj_client_slot {
    int64_t client_id;      /* 0: free. Released by the client once the rest is filled in */
    int64_t departed_id;    /* equal to client_id once that client is known to be gone */
    int64_t pid;            /* in the client's own pid namespace; for people only */
    int64_t ring_reader_id; /* equal to client_id if that client reads the slot's event ring */
    uint8_t unused_1[32];

    int64_t event_position; /* events before this have been read; client, release */
    uint8_t unused_2[56];

    int64_t claim_start; /* the span of the command ring that the client last tried to claim */
    int64_t claim_end;
    uint64_t claim_won; /* the ticket of the last claim that it won; see command_ring.c */
    uint8_t unused_3[40];
};
RJ_ASSERT_OFFSET(rj_client_slot, event_position, 64);
RJ_ASSERT_OFFSET(rj_client_slot, claim_start, 128);
RJ_ASSERT_SIZE(rj_client_slot, 192);

struct rj_client_table {
    uint64_t magic;
    int32_t version;
    int32_t slots_used; /* no slot at or past this index has ever been taken */
    /* The most commands that the driver queues for one client. A client that keeps fewer unanswered
     * is never refused for that reason. */
    int32_t held_command_limit;
    int32_t ring_count;
    int32_t resumptions; /* how many drivers have carried on from another in this file */
    int32_t resume_ms;   /* for how long after the last heartbeat one still may; else 0 */
    uint32_t features;   /* each RJ_FEATURE_ that the driver has */
    uint8_t unused[28];
    struct rj_doorbell doorbell;
    struct rj_client_slot slots[RJ_CLIENT_SLOTS];
};
RJ_ASSERT_OFFSET(rj_client_table, doorbell, 64);
RJ_ASSERT_OFFSET(rj_client_table, slots, 128);

/* How many slots a scan must cover. */
static inline int32_t rj_client_table_extent(const struct rj_client_table *client_table)
{
    return (int32_t)rj_max(0, rj_min(rj_load_acquire(&client_table->slots_used), RJ_CLIENT_SLOTS));
}

/* Takes slot `index`, whose byte the caller has locked. False if the driver has not yet cleared it
 * of its last holder: unlock it and try the next. */
bool rj_client_table_take_slot(struct rj_client_table *client_table, int32_t index,
                               int64_t client_id, int64_t pid, int64_t event_position,
                               bool reads_ring);

/* The slot of a client, or -1. */
int32_t rj_client_table_find(const struct rj_client_table *client_table, int64_t client_id);

/* The id of the slot's holder if it is known to be gone, else 0. */
static inline int64_t rj_client_slot_departed(const struct rj_client_slot *slot)
{
    int64_t client_id = rj_load_acquire(&slot->client_id);
    return rj_load_acquire(&slot->departed_id) == client_id ? client_id : 0;
}

static inline bool rj_client_slot_reads_ring(const struct rj_client_slot *slot, int64_t client_id)
{
    return client_id != 0 && rj_load_relaxed(&slot->ring_reader_id) == client_id;
}
