/* The consuming side of the command ring. It trusts nothing in the ring: the head is private, and
 * every length is read once and checked. */
#pragma once

#include "shm/command_ring.h"

struct rj_command_reader {
    struct rj_command_ring ring;
    int64_t head;
    int64_t kept; /* so many bytes before the head have been read, and are not yet handed back */
};

enum rj_command_peek {
    RJ_PEEK_NOTHING, /* the ring is empty, or its oldest claim is not committed yet */
    RJ_PEEK_COMMAND,
    RJ_PEEK_PADDING,
    RJ_PEEK_JUNK, /* a length that no producer writes */
    /* Aeron's C client goes on after a failed claim, and writes its command from one byte before
     * the ring. That has destroyed the oldest record. */
    RJ_PEEK_OVERRUN,
};

struct rj_command_view {
    int32_t type;
    int32_t length;      /* of the message; for junk, the length word as found */
    const void *message; /* still in shared memory: copy it before checking it */
    int64_t end;         /* the position after the record */
};

/* Cheap enough for every duty cycle: it reads one word, and not the contended tail. */
static inline bool rj_command_reader_has_work(const struct rj_command_reader *reader)
{
    return rj_load_relaxed(&rj_command_ring_at(&reader->ring, reader->head)->length) > 0;
}

/* Looks at the oldest record and leaves it in place. */
enum rj_command_peek rj_command_reader_peek(struct rj_command_reader *reader,
                                            struct rj_command_view *view);

/* Moves the head on, and leaves what it has passed in the ring. */
static inline void rj_command_reader_pass(struct rj_command_reader *reader, int64_t end)
{
    reader->kept += end - reader->head;
    reader->head = end;
}

/* Moves the head on, zeroes the ring up to there and hands that space back to the producers. */
void rj_command_reader_advance(struct rj_command_reader *reader, int64_t end);

/* The tail. If a client has overwritten the tail or the head with nonsense, it is put right. */
int64_t rj_command_reader_tail(struct rj_command_reader *reader);

/* Where to go on from, when the oldest record is junk or was abandoned by an unknown producer: the
 * end of a sound claim, else the next thing that looks like a record, else `limit`, a past tail. */
int64_t rj_command_reader_next_record(const struct rj_command_reader *reader, int64_t limit);

/* Where to go on from after an overrun: the first command that is whole, else `limit`, a past tail.
 */
int64_t rj_command_reader_next_whole(const struct rj_command_reader *reader, int64_t limit);

/* Whether the start of the ring holds such a command. */
bool rj_command_reader_is_overrun(const struct rj_command_reader *reader);

/* Clears a length that was written at the head although nothing is claimed. Returns whether there
 * was one. */
bool rj_command_reader_scrub(struct rj_command_reader *reader);
