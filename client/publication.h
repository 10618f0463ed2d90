/* The inside of a publication. */
#pragma once

#include "client/holding.h"
#include "client/logs.h"
#include "shm/counters.h"

/* One stream behind the handle. Reconnecting puts another in its place, but an offer may still be
 * at work in this one, so it lasts as long as the handle. */
struct rj_publication_stream {
    struct rj_log log;
    const struct rj_counter *limit;
    size_t max_payload; /* of one frame */
    size_t max_message;
    bool is_exclusive;

    /* Where an exclusive publisher is. Only it writes these. */
    int32_t term_id;
    int32_t term_offset;
    int64_t term_position;
    uint8_t *term;
    int64_t *raw_tail;

    int32_t generation;
    struct rj_client_log *mapped;
    struct rj_publication_stream *earlier;
};

struct rj_publication {
    struct rj_holding holding;
    struct rj_publication_stream *live;   /* NULL while offers return `down_result`; released */
    struct rj_publication_stream *latest; /* released */
    int64_t down_result;
    int64_t rejection_count;
    struct rj_error *rejection;
};

/* Points an exclusive publisher at a term. */
static inline void rj_publication_enter_term(struct rj_publication_stream *stream, int32_t term_id,
                                             int32_t term_offset)
{
    const struct rj_log *log = &stream->log;
    stream->term_id = term_id;
    stream->term_offset = term_offset;
    stream->term_position = rj_log_position(log, term_id, 0);
    stream->term = (uint8_t *)rj_log_frame(log, stream->term_position);
    stream->raw_tail =
        &log->metadata->raw_tails[rj_log_partition(stream->term_position >> log->term_shift)];
}

void rj_publication_on_error(struct rj_client *client, const struct rj_event *event);
