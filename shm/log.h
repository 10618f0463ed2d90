/* A log: three terms that a stream passes through in turn, and a page of metadata at the very end.
 *
 * A position counts the bytes of a stream. Position p lies in term (p / term length), which is
 * kept in partition (term mod 3). Term ids are term numbers plus a random initial id, and wrap at
 * 32 bits. Everything ahead of the writers is zero, and only a positive length shows a frame. */
#pragma once

#include "shm/fault.h"

#define RJ_LOG_PARTITIONS 3
#define RJ_LOG_METADATA_LENGTH 4096
#define RJ_TERM_MIN (64 * 1024)
#define RJ_TERM_MAX (1024 * 1024 * 1024)
#define RJ_PAGE_MIN 4096
#define RJ_PAGE_MAX (1024 * 1024 * 1024)
#define RJ_MTU_MIN 64
#define RJ_MTU_MAX 65504
#define RJ_MESSAGE_MAX (16 * 1024 * 1024)

#define RJ_FRAME_ALIGNMENT 32
#define RJ_FRAME_HEADER 32
#define RJ_FRAME_PAD 0x00
#define RJ_FRAME_DATA 0x01
#define RJ_FRAME_FLAG_BEGIN 0x80
#define RJ_FRAME_FLAG_END 0x40
#define RJ_FRAME_FLAGS_WHOLE (RJ_FRAME_FLAG_BEGIN | RJ_FRAME_FLAG_END)

/* The header of a data or padding frame, the same in a log and on the wire. */
struct rj_frame {
    int32_t length; /* with this header. 0: empty. Negative: being written. Released last */
    uint8_t version;
    uint8_t flags;
    uint16_t type;
    int32_t term_offset;
    int32_t session_id;
    int32_t stream_id;
    int32_t term_id;
    int64_t reserved_value;
};
RJ_ASSERT_SIZE(rj_frame, RJ_FRAME_HEADER);

enum rj_log_type {
    RJ_LOG_CONCURRENT = 0,
    RJ_LOG_EXCLUSIVE = 1,
    RJ_LOG_IMAGE = 2,
};

struct rj_log_metadata {
    int64_t raw_tails[RJ_LOG_PARTITIONS]; /* term id, then offset; publishers write */
    int32_t active_term_count;
    uint8_t unused_1[100];
    int64_t end_position; /* INT64_MAX until the stream ends */
    int32_t is_connected;
    int32_t active_transport_count;
    uint8_t unused_2[112];
    int64_t registration_id;
    int32_t initial_term_id;
    int32_t default_header_length;
    int32_t mtu;
    int32_t term_length;
    int32_t page_size;
    /* Of the rest, clients act only on the default header and is_revoked. */
    int32_t publication_window;
    int32_t receiver_window;
    int32_t send_buffer[3]; /* as configured, the system's default, its maximum */
    int32_t receive_buffer[3];
    int32_t max_resend;
    struct rj_frame default_header;
    uint8_t unused_3[96];
    int64_t entity_tag;
    int64_t response_correlation_id;
    int64_t linger_ns;
    int64_t untethered_window_limit_ns;
    int64_t untethered_resting_ns;
    uint8_t is_group;
    uint8_t is_response;
    uint8_t rejoin;
    uint8_t is_reliable;
    uint8_t is_sparse;
    uint8_t signals_end;
    uint8_t spies_simulate_connection;
    uint8_t is_tethered;
    uint8_t is_revoked;
    uint8_t type;
    uint8_t unused_4[2];
    int64_t untethered_linger_ns __attribute__((packed));
};

/* Ramjet's own, in the same page and well clear of Aeron's fields. */
#define RJ_LOG_CLEAN_OFFSET 2048
RJ_ASSERT_OFFSET(rj_log_metadata, end_position, 128);
RJ_ASSERT_OFFSET(rj_log_metadata, registration_id, 256);
RJ_ASSERT_OFFSET(rj_log_metadata, page_size, 280);
RJ_ASSERT_OFFSET(rj_log_metadata, default_header, 320);
RJ_ASSERT_OFFSET(rj_log_metadata, entity_tag, 448);
RJ_ASSERT_OFFSET(rj_log_metadata, is_revoked, 496);
RJ_ASSERT_OFFSET(rj_log_metadata, untethered_linger_ns, 500);

/* One process's view of a log. The numbers are private copies, checked once. */
struct rj_log {
    uint8_t *terms;
    struct rj_log_metadata *metadata;
    int32_t term_length;
    int32_t term_shift; /* log2 of the term length */
    int32_t initial_term_id;
    int32_t mtu;
    int32_t session_id;
    int32_t stream_id;
};

static inline bool rj_term_length_is_valid(int64_t length)
{
    return rj_is_power_of_two(length) && length >= RJ_TERM_MIN && length <= RJ_TERM_MAX;
}

static inline bool rj_mtu_is_valid(int64_t mtu)
{
    return mtu >= RJ_MTU_MIN && mtu <= RJ_MTU_MAX && mtu % RJ_FRAME_ALIGNMENT == 0;
}

static inline int32_t rj_max_message_length(int32_t term_length)
{
    return (int32_t)rj_min(term_length / 8, RJ_MESSAGE_MAX);
}

static inline int64_t rj_log_file_length(int64_t term_length, int64_t page_size)
{
    return rj_align(RJ_LOG_PARTITIONS * term_length + RJ_LOG_METADATA_LENGTH, page_size);
}

/* Term ids wrap, so both are worked out in unsigned arithmetic. */
static inline int32_t rj_term_id_add(int32_t term_id, int64_t terms)
{
    return (int32_t)((uint32_t)term_id + (uint32_t)terms);
}

static inline int32_t rj_term_count(int32_t term_id, int32_t initial_term_id)
{
    return (int32_t)((uint32_t)term_id - (uint32_t)initial_term_id);
}

/* Negative for a term before the initial one. */
static inline int64_t rj_log_position(const struct rj_log *log, int32_t term_id,
                                      int32_t term_offset)
{
    return (int64_t)rj_term_count(term_id, log->initial_term_id) * log->term_length + term_offset;
}

static inline int32_t rj_log_term_id(const struct rj_log *log, int64_t position)
{
    return rj_term_id_add(log->initial_term_id, position >> log->term_shift);
}

static inline int32_t rj_log_term_offset(const struct rj_log *log, int64_t position)
{
    return (int32_t)(position & (log->term_length - 1));
}

/* From `position` to the end of its term: 1 to a whole term. */
static inline int32_t rj_log_term_remainder(const struct rj_log *log, int64_t position)
{
    return log->term_length - rj_log_term_offset(log, position);
}

/* The position that no stream can pass. */
static inline int64_t rj_log_max_position(const struct rj_log *log)
{
    return (int64_t)log->term_length << 31;
}

/* Inside the log for any term count, junk included. */
static inline uint32_t rj_log_partition(int64_t term_count)
{
    return (uint32_t)term_count % RJ_LOG_PARTITIONS;
}

static inline struct rj_frame *rj_log_frame(const struct rj_log *log, int64_t position)
{
    size_t partition = rj_log_partition(position >> log->term_shift);
    return (struct rj_frame *)(log->terms + (partition << log->term_shift) +
                               rj_log_term_offset(log, position));
}

static inline int64_t rj_raw_tail(int32_t term_id, uint32_t offset)
{
    return (int64_t)((uint64_t)(uint32_t)term_id << 32 | offset);
}

static inline int32_t rj_raw_tail_term_id(int64_t raw_tail)
{
    return (int32_t)(raw_tail >> 32);
}

/* Publishers that find a term full push its raw offset past the end; this is cut to the term. */
static inline int32_t rj_log_tail_offset(const struct rj_log *log, int64_t raw_tail)
{
    return (int32_t)rj_min((uint32_t)raw_tail, log->term_length);
}

/* How far publishers have claimed. Frames before it may still be unwritten. */
static inline int64_t rj_log_publisher_position(const struct rj_log *log)
{
    /* Both pair with the publishers' releases, or their exchanges. */
    int32_t term_count = rj_load_acquire(&log->metadata->active_term_count);
    int64_t raw_tail = rj_load_acquire(&log->metadata->raw_tails[rj_log_partition(term_count)]);
    return rj_log_position(log, rj_raw_tail_term_id(raw_tail), rj_log_tail_offset(log, raw_tail));
}

/* A client's way in: checks the metadata of a mapped file and fills in `log`. */
bool rj_log_attach(struct rj_log *log, void *memory, int64_t length, struct rj_fault *fault);

/* The driver's way in: `metadata` has all but the tails, the end position and the constant parts of
 * the default header, which are added as it is copied into zeroed `memory`. */
void rj_log_format(struct rj_log *log, void *memory, int64_t length,
                   const struct rj_log_metadata *metadata, int64_t start_position);

/* The same for a log that has been formatted. Nothing of it is read or written. */
void rj_log_reopen(struct rj_log *log, void *memory, int64_t length,
                   const struct rj_log_metadata *metadata);

/* Where the driver notes how far it has zeroed the log, for its successor. */
static inline int64_t *rj_log_clean_note(const struct rj_log *log)
{
    return (int64_t *)((uint8_t *)log->metadata + RJ_LOG_CLEAN_OFFSET);
}

/* Moves publishers on from term `term_count`. Any number may try at once. */
void rj_log_rotate(const struct rj_log *log, int32_t term_count);

/* Whether a log is so long that what is cleaned has left the cache before it is written again. What
 * helps such a log slows a shorter one. */
static inline bool rj_log_outgrows_cache(const struct rj_log *log)
{
    return log->term_length >= 8 << 20;
}

/* For the only writer of such a log, with each `length` bytes that it writes at `frame`: has the
 * cache fetch as many a little further on. That never faults. */
static inline void rj_log_fetch_ahead(const void *frame, int32_t length)
{
    const char *ahead = (const char *)frame + 4096;
    for (int32_t offset = 0; offset < length; offset += RJ_CACHE_LINE) {
#if defined(__x86_64__)
        __asm__ volatile("prefetchw (%0)" : : "r"(ahead + offset)); /* the builtin needs -mprfchw */
#else
        __builtin_prefetch(ahead + offset, 1);
#endif
    }
}

/* Has the cache fetch what follows the frame at `position`. Whoever reads that frame looks at the
 * next one before it passes the message on. */
static inline void rj_log_fetch_following(const struct rj_log *log, int64_t position,
                                          int32_t length)
{
    const char *frame = (const char *)rj_log_frame(log, position);
    for (int32_t offset = RJ_CACHE_LINE; offset <= length; offset += RJ_CACHE_LINE) {
        __builtin_prefetch(frame + offset);
    }
}

/* Writes and commits a padding frame of `length` bytes, header included. */
void rj_log_write_padding(const struct rj_log *log, int64_t position, int32_t length);

/* Zeroes from `from` towards `to`, at most `most` bytes and within one term. Returns how far it
 * got. `from` is aligned as frames are, and so is that. */
int64_t rj_log_clean(const struct rj_log *log, int64_t from, int64_t to, int64_t most);

/* Pads over what a dead publisher left at `position`, or finishes its rotation. False if there was
 * nothing to mend. */
bool rj_log_unblock(const struct rj_log *log, int64_t position);
