#include "dpdk_driver/protocol/batch.h"

#include "shm/sanitizer.h"

static int32_t space_of(int32_t frame_length)
{
    return (int32_t)rj_align(frame_length, RJ_FRAME_ALIGNMENT);
}

/* Frames in a row tend to be alike. After one has been checked, those of its length and type need
 * only be compared with it, and the processor goes on to each without waiting for the last to load.
 * Returns where such a run of data frames ends, at `room` or before. */
static inline int32_t pass_alike(const uint8_t *start, int32_t used, int32_t length, int32_t room)
{
    int32_t space = space_of(length);
    for (; space <= room - used; used += space) {
        const struct rj_frame *frame = (const struct rj_frame *)(start + used);
        if (rj_load_acquire(&frame->length) != length || frame->type != RJ_FRAME_DATA) {
            break;
        }
    }
    return used;
}

enum rj_batch_stop rj_batch_cut(struct rj_batch *batch, const struct rj_log *log, int64_t position,
                                int64_t most)
{
    const uint8_t *start = (const uint8_t *)rj_log_frame(log, position);
    int32_t remainder = rj_log_term_remainder(log, position);
    int32_t room = (int32_t)rj_max(0, rj_min(most, rj_min(log->mtu, remainder)));
    enum rj_batch_stop stop = RJ_BATCH_FULL;
    int32_t used = 0;
    /* The publisher wrote no further than its limit, which was released after the cleaning. */
    RJ_ACQUIRED_FROM_CLIENT(log->terms);
    while (used < remainder) {
        const struct rj_frame *frame = (const struct rj_frame *)(start + used);
        /* Pairs with the publisher's commit. */
        int32_t length = rj_load_acquire(&frame->length);
        if (length <= 0) {
            stop = RJ_BATCH_NO_MORE;
            break;
        }
        uint16_t type = frame->type;
        if (rj_unlikely(length < RJ_FRAME_HEADER || length > remainder - used ||
                        type > RJ_FRAME_DATA || (type == RJ_FRAME_DATA && length > log->mtu))) {
            stop = RJ_BATCH_DAMAGED;
            break;
        }
        if (rj_unlikely(type == RJ_FRAME_PAD) && used + RJ_FRAME_HEADER <= room) {
            *batch = (struct rj_batch){used + RJ_FRAME_HEADER, used + space_of(length)};
            return RJ_BATCH_FULL;
        }
        if (used + space_of(length) > room) {
            break;
        }
        used = pass_alike(start, used + space_of(length), length, room);
    }
    *batch = (struct rj_batch){used, used};
    return stop;
}

/* The fields of a frame that its place in a datagram depends on. */
struct __attribute__((packed)) frame_start {
    struct rj_wire_header header;
    int32_t term_offset;
};

/* The same for a datagram of `room` bytes, whose frames must also say where they belong. */
static inline int32_t check_alike(const uint8_t *payload, int32_t term_offset, int32_t used,
                                  int32_t length, int32_t room)
{
    int32_t space = space_of(length);
    for (; space <= room - used; used += space) {
        const struct frame_start *frame = (const struct frame_start *)(payload + used);
        if (frame->header.length != length || frame->header.type != RJ_FRAME_DATA ||
            frame->term_offset != term_offset + used) {
            break;
        }
    }
    return used;
}

bool rj_batch_check(struct rj_batch *batch, const struct rj_log *log, int32_t term_offset,
                    const uint8_t *payload, int32_t length)
{
    int32_t remainder = log->term_length - term_offset;
    if (length % RJ_FRAME_ALIGNMENT != 0 || length > log->mtu || length > remainder) {
        return false;
    }
    int32_t used = 0;
    while (used < length) {
        const struct frame_start *frame = (const struct frame_start *)(payload + used);
        int32_t frame_length = frame->header.length;
        if (rj_unlikely(frame_length < RJ_FRAME_HEADER || frame_length > remainder - used ||
                        frame->header.type > RJ_FRAME_DATA ||
                        frame->term_offset != term_offset + used)) {
            return false;
        }
        if (frame->header.type == RJ_FRAME_PAD && used + RJ_FRAME_HEADER == length) {
            *batch = (struct rj_batch){length, used + space_of(frame_length)};
            return true;
        }
        used =
            check_alike(payload, term_offset, used + space_of(frame_length), frame_length, length);
    }
    *batch = (struct rj_batch){length, length};
    return used == length;
}

void rj_frame_stamp(struct rj_frame *frame, int32_t length, int32_t offset, int64_t epoch_ns)
{
    if (offset >= RJ_TIMESTAMP_RESERVED && frame->type == RJ_FRAME_DATA &&
        (frame->flags & RJ_FRAME_FLAG_BEGIN) != 0 &&
        offset <= length - RJ_FRAME_HEADER - (int32_t)sizeof(epoch_ns)) {
        memcpy((uint8_t *)(frame + 1) + offset, &epoch_ns, sizeof(epoch_ns));
    }
}

void rj_batch_insert(const struct rj_log *log, int64_t position, const uint8_t *payload,
                     int32_t length, int64_t complete, const struct rj_stamps *stamps)
{
    uint8_t *start = (uint8_t *)rj_log_frame(log, position);
    int32_t skipped = 0;
    while (skipped < length) {
        struct rj_frame *frame = (struct rj_frame *)(start + skipped);
        int32_t frame_length = ((const struct frame_start *)(payload + skipped))->header.length;
        /* Nothing after an absent frame can be in a subscriber's sight, so it may be written over.
         */
        if (position + skipped >= complete && rj_load_relaxed(&frame->length) == 0) {
            memcpy(&frame->version, payload + skipped + sizeof(frame->length),
                   (size_t)(length - skipped) - sizeof(frame->length));
            for (size_t index = 0; stamps != NULL && index < RJ_COUNT_OF(stamps->offsets);
                 index++) {
                rj_frame_stamp(frame, frame_length, stamps->offsets[index],
                               stamps->epoch_ns[index]);
            }
            rj_store_release(&frame->length, frame_length);
            return;
        }
        skipped += space_of(frame_length);
    }
}
