#include "shm/log.h"

#include <inttypes.h>
#include <string.h>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

#include "shm/sanitizer.h"

static struct rj_log_metadata *metadata_of(void *memory, int64_t length)
{
    return (struct rj_log_metadata *)((uint8_t *)memory + length - RJ_LOG_METADATA_LENGTH);
}

static struct rj_log view_of(void *memory, int64_t length, const struct rj_log_metadata *metadata)
{
    int32_t term_length = rj_load_relaxed(&metadata->term_length);
    return (struct rj_log){
        .terms = memory,
        .metadata = metadata_of(memory, length),
        .term_length = term_length,
        .term_shift = term_length > 0 ? __builtin_ctz((unsigned)term_length) : 0,
        .initial_term_id = metadata->initial_term_id,
        .mtu = rj_load_relaxed(&metadata->mtu),
        .session_id = metadata->default_header.session_id,
        .stream_id = metadata->default_header.stream_id,
    };
}

bool rj_log_attach(struct rj_log *log, void *memory, int64_t length, struct rj_fault *fault)
{
    if (length < rj_log_file_length(RJ_TERM_MIN, RJ_PAGE_MIN) || length % RJ_PAGE_MIN != 0) {
        return rj_fail(fault, RJ_FAULT_GENERIC, "a file of %" PRId64 " bytes cannot be a log",
                       length);
    }
    *log = view_of(memory, length, metadata_of(memory, length));
    if (!rj_term_length_is_valid(log->term_length) ||
        rj_log_file_length(log->term_length, RJ_PAGE_MIN) > length || !rj_mtu_is_valid(log->mtu)) {
        return rj_fail(
            fault, RJ_FAULT_GENERIC,
            "the log's metadata is damaged: term length %d and MTU %d in a file of %" PRId64
            " bytes",
            log->term_length, log->mtu, length);
    }
    return true;
}

void rj_log_format(struct rj_log *log, void *memory, int64_t length,
                   const struct rj_log_metadata *metadata, int64_t start_position)
{
    *log = view_of(memory, length, metadata);
    struct rj_log_metadata *shared = log->metadata;
    *shared = *metadata;
    shared->end_position = INT64_MAX;
    shared->default_header_length = RJ_FRAME_HEADER;
    shared->default_header.flags = RJ_FRAME_FLAGS_WHOLE;
    shared->default_header.type = RJ_FRAME_DATA;
    shared->default_header.term_id = log->initial_term_id;

    /* Rotation expects each partition to hold the id of the term three before its next one. */
    int64_t count = start_position >> log->term_shift;
    int32_t term_id = rj_log_term_id(log, start_position);
    shared->active_term_count = (int32_t)count;
    shared->raw_tails[rj_log_partition(count)] =
        rj_raw_tail(term_id, (uint32_t)rj_log_term_offset(log, start_position));
    shared->raw_tails[rj_log_partition(count + 1)] = rj_raw_tail(rj_term_id_add(term_id, -2), 0);
    shared->raw_tails[rj_log_partition(count + 2)] = rj_raw_tail(rj_term_id_add(term_id, -1), 0);
}

void rj_log_reopen(struct rj_log *log, void *memory, int64_t length,
                   const struct rj_log_metadata *metadata)
{
    *log = view_of(memory, length, metadata);
}

void rj_log_rotate(const struct rj_log *log, int32_t term_count)
{
    int32_t next_count = rj_term_id_add(term_count, 1);
    int32_t next_id = rj_term_id_add(log->initial_term_id, next_count);
    int64_t *next_tail = &log->metadata->raw_tails[rj_log_partition(next_count)];
    int64_t raw_tail = rj_load_acquire(next_tail);
    while (rj_raw_tail_term_id(raw_tail) == rj_term_id_add(next_id, -RJ_LOG_PARTITIONS) &&
           !rj_compare_exchange(next_tail, &raw_tail, rj_raw_tail(next_id, 0))) {
    }
    (void)rj_compare_exchange(&log->metadata->active_term_count, &term_count, next_count);
}

void rj_log_write_padding(const struct rj_log *log, int64_t position, int32_t length)
{
    struct rj_frame *frame = rj_log_frame(log, position);
    frame->version = 0;
    frame->flags = RJ_FRAME_FLAGS_WHOLE;
    frame->type = RJ_FRAME_PAD;
    frame->term_offset = rj_log_term_offset(log, position);
    frame->session_id = log->session_id;
    frame->stream_id = log->stream_id;
    frame->term_id = rj_log_term_id(log, position);
    rj_store_release(&frame->length, length);
}

/* Does not read the old bytes in, nor push anything else out of the cache. */
static void zero_past_the_cache(void *memory, size_t length)
{
#if defined(__SSE2__)
    __m128i *vectors = memory;
    for (size_t index = 0; index < length / sizeof(*vectors); index++) {
        _mm_stream_si128(&vectors[index], _mm_setzero_si128());
    }
    _mm_sfence(); /* a release does not order these stores */
#else
    memset(memory, 0, length);
#endif
}

int64_t rj_log_clean(const struct rj_log *log, int64_t from, int64_t to, int64_t most)
{
    int64_t length =
        rj_min(rj_min(to - from, most), rj_log_term_remainder(log, from)) & -RJ_FRAME_ALIGNMENT;
    if (length <= 0) {
        return from;
    }
    /* Nobody reads these bytes before the release of the limit or window that covers them. */
    if (rj_log_outgrows_cache(log)) {
        zero_past_the_cache(rj_log_frame(log, from), (size_t)length);
    } else {
        memset(rj_log_frame(log, from), 0, (size_t)length);
    }
    RJ_RELEASED_TO_CLIENT(log->terms);
    return from + length;
}

/* The end of the run of empty frames that starts at `from`, looking no further than `to`. */
static int64_t end_of_empty_run(const struct rj_log *log, int64_t from, int64_t to)
{
    while (from < to && rj_load_acquire(&rj_log_frame(log, from)->length) == 0) {
        from += RJ_FRAME_ALIGNMENT;
    }
    return from;
}

bool rj_log_unblock(const struct rj_log *log, int64_t position)
{
    int32_t term_count = (int32_t)(position >> log->term_shift);
    int32_t remainder = rj_log_term_remainder(log, position);
    if (remainder == log->term_length &&
        rj_load_acquire(&log->metadata->active_term_count) == term_count - 1) {
        rj_log_rotate(log, term_count - 1);
        return true;
    }
    int64_t length = rj_load_acquire(&rj_log_frame(log, position)->length);
    if (length <= -RJ_FRAME_HEADER && -length <= remainder) {
        rj_log_write_padding(log, position, (int32_t)-length);
        return true;
    }
    int64_t raw_tail = rj_load_acquire(&log->metadata->raw_tails[rj_log_partition(term_count)]);
    int64_t term_end = position + remainder;
    int64_t tail = term_end - log->term_length + rj_log_tail_offset(log, raw_tail);
    if (length != 0 || rj_raw_tail_term_id(raw_tail) != rj_log_term_id(log, position) ||
        tail <= position) {
        return false;
    }
    /* The second look makes sure that what ended the first is not the payload of a frame that was
     * begun meanwhile. */
    int64_t end = end_of_empty_run(log, position, tail);
    if (end_of_empty_run(log, position, end) != end) {
        return false;
    }
    rj_log_write_padding(log, position, (int32_t)(end - position));
    if (end == term_end) {
        rj_log_rotate(log, term_count);
    }
    return true;
}
