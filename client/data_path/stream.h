/* What offers and claims work on. They take no lock: its owner publishes a stream with a release,
 * and keeps its memory for as long as an offer may be at work there. */
#pragma once

#include "include/ramjet.h"
#include "shm/counters.h"
#include "shm/doorbell.h"
#include "shm/log.h"

struct rj_offer_stream {
    struct rj_log log;
    const struct rj_counter *limit;
    size_t max_payload; /* of one frame */
    size_t max_message;
    bool is_exclusive;
    uint32_t ticket; /* the last that was rung. Any publisher writes it */

    /* Where an exclusive publisher is. Only it writes these. */
    int32_t term_id;
    int32_t term_offset;
    int64_t term_position;
    uint8_t *term;
    int64_t *raw_tail;

    struct rj_doorbell *doorbell;

    /* Where the last flush's padding starts and ends, and how far a flush has found the receivers.
     * The client's lock guards these. */
    int64_t flush_start;
    int64_t flush_end;
    int64_t flush_received;
};

/* The application's handle. */
struct rj_publication {
    struct rj_offer_stream *live; /* NULL while offers return `down_result` */
    int64_t down_result;
};

/* Set `log`, `limit`, `doorbell` and `is_exclusive` first. False if the log's tail is not at a
 * frame. */
bool rj_offer_stream_start(struct rj_offer_stream *stream);
