/* Between a log and a datagram: cutting a run of whole frames from one, and putting it in another.
 */
#pragma once

#include "dpdk_driver/protocol/channel/channel.h"
#include "dpdk_driver/protocol/wire.h"

/* Of a padding frame only the header travels, so a batch can cover more of the stream than its
 * length. */
struct rj_batch {
    int32_t length; /* on the wire */
    int32_t span;   /* in the stream */
};

enum rj_batch_stop {
    RJ_BATCH_NO_MORE, /* the next frame is not committed */
    RJ_BATCH_FULL,    /* there may be more, which does not fit or must go in another datagram */
    RJ_BATCH_DAMAGED, /* the next frame has a length or type that no publisher writes */
};

/* The committed frames from `position` on that fit in `most` bytes, the MTU and the term. */
enum rj_batch_stop rj_batch_cut(struct rj_batch *batch, const struct rj_log *log, int64_t position,
                                int64_t most);

/* Checks every frame of a received data datagram, whose first is at the valid `term_offset`.
 * False unless it is a batch that rj_batch_cut() could have made. */
bool rj_batch_check(struct rj_batch *batch, const struct rj_log *log, int32_t term_offset,
                    const uint8_t *payload, int32_t length);

/* Times to write into the first message of a batch. An offset may be RJ_TIMESTAMP_OFF. */
struct rj_stamps {
    int32_t offsets[2];
    int64_t epoch_ns[2];
};

/* Copies a checked batch that starts at `position` into the log, from the first of its frames that
 * is at or past `complete` and not there already. The first length is released last, so that a
 * subscriber sees all of it or none. `stamps` may be NULL. */
void rj_batch_insert(const struct rj_log *log, int64_t position, const uint8_t *payload,
                     int32_t length, int64_t complete, const struct rj_stamps *stamps);

/* Writes a time into a frame of `length` bytes, if that begins a message and has room for it. */
void rj_frame_stamp(struct rj_frame *frame, int32_t length, int32_t offset, int64_t epoch_ns);
