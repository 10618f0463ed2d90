/* Readers: which subscribers read which streams, from where, and what becomes of slow ones. */
#pragma once

#include "dpdk_driver/conductor/state.h"

struct rj_reader_span {
    int64_t slowest; /* INT64_MAX if there is no reader */
    int64_t fastest; /* -1 if there is none */
};

/* The positions are the clients' own, and may be anything. */
static inline struct rj_reader_span rj_readers_span(const struct rj_stream *stream)
{
    struct rj_reader_span span = {INT64_MAX, -1};
    RJ_LIST_EACH (reader, &stream->readers, struct rj_reader, link) {
        int64_t position = rj_counter_get(reader->position);
        span.slowest = rj_min(span.slowest, position);
        span.fastest = rj_max(span.fastest, position);
    }
    return span;
}

static inline bool rj_stream_has_readers(const struct rj_stream *stream)
{
    return !rj_list_is_empty(&stream->readers);
}

/* Whether an interest would take this session, leaving aside where it comes from. */
static inline bool rj_interest_wants_session(const struct rj_interest *interest, int32_t session_id)
{
    return interest->has_session ? interest->session_id == session_id : !interest->is_response;
}

/* Each makes every link that is missing, and announces it. */
void rj_readers_link_stream(struct rj_conductor *conductor, struct rj_stream *stream);
void rj_readers_link_interest(struct rj_conductor *conductor, struct rj_interest *interest);

/* Tells its subscriber that the image is gone, unless it knows. */
void rj_reader_dismiss(struct rj_conductor *conductor, struct rj_reader *reader);
void rj_readers_dismiss_all(struct rj_conductor *conductor, struct rj_stream *stream);

/* For an IPC stream: its readers are told to go, and hold nothing back. They may read on until they
 * hear, so they keep their counters until they are removed. */
void rj_readers_shun_all(struct rj_conductor *conductor, struct rj_stream *stream);

void rj_reader_remove(struct rj_conductor *conductor, struct rj_reader *reader);
void rj_readers_remove_all(struct rj_conductor *conductor, struct rj_stream *stream);

/* On each tick of an active stream: sets aside untethered readers that lag `front`, and brings them
 * back. */
void rj_readers_check_untethered(struct rj_conductor *conductor, struct rj_stream *stream,
                                 int64_t front);

/* On each tick of a draining stream: sets aside untethered readers that stay short of `position`.
 */
void rj_readers_hurry_untethered(struct rj_conductor *conductor, struct rj_stream *stream,
                                 int64_t position);
