/* What every stream has: a log that must be cleaned, and a place among those with its stream id. */
#pragma once

#include "dpdk_driver/conductor/state.h"

/* Lists for RJ_LIST_EACH, linked by topic_link. They are empty for a stream id that nobody uses. */
const struct rj_list *rj_streams_of(const struct rj_conductor *conductor, int32_t stream_id);
const struct rj_list *rj_interests_of(const struct rj_conductor *conductor, int32_t stream_id);

struct rj_topic *rj_topic_open(struct rj_conductor *conductor, int32_t stream_id);
void rj_topic_close_if_empty(struct rj_conductor *conductor, struct rj_topic *topic);

/* The metadata that follows from a channel's options. The caller adds the ids and the geometry. */
struct rj_log_metadata rj_stream_metadata(const struct rj_conductor *conductor,
                                          const struct rj_channel_options *options);

/* Formats the log in `file` and enters the stream, whose kind, window, channel, source and endpoint
 * are set. Its id is the registration id in `metadata`. */
void rj_stream_open(struct rj_conductor *conductor, struct rj_stream *stream,
                    struct rj_errand *file, struct rj_log_metadata *metadata, int64_t position);

void rj_stream_enter(struct rj_conductor *conductor, struct rj_stream *stream,
                     enum rj_stream_state state);

/* Whether the stream's periodic checks are due. True counts as having made them. */
static inline bool rj_stream_take_tick(const struct rj_conductor *conductor,
                                       struct rj_stream *stream)
{
    if (rj_likely(conductor->now.ns < stream->tick_ns)) {
        return false;
    }
    stream->tick_ns = rj_after(conductor->now.ns, conductor->config.tick_ns);
    return true;
}

#define RJ_CLEAN_LEAST 1024
#define RJ_CLEAN_SLICE (16 * 1024)

/* Zeroes a slice of the log on the way to `position`, and returns whether it did. Slices are small,
 * and grow only when cleaning falls behind. */
static inline bool rj_stream_clean(struct rj_stream *stream, int64_t position)
{
    int64_t backlog = position - stream->clean;
    if (rj_likely(backlog < RJ_CLEAN_LEAST)) {
        return false;
    }
    int64_t slice = rj_min(rj_max(RJ_CLEAN_SLICE, backlog / 4), 16 * RJ_CLEAN_SLICE);
    int64_t end = rj_min(position, stream->clean + slice) & -RJ_CACHE_LINE;
    stream->clean = rj_log_clean(&stream->log, stream->clean, end, slice);
    return true;
}

/* Takes the stream and its readers out of every list. Its log is still there. */
void rj_stream_withdraw(struct rj_conductor *conductor, struct rj_stream *stream);

/* Gives back the log, once the pipeline has let go of it. */
void rj_stream_release(struct rj_conductor *conductor, struct rj_stream *stream);
