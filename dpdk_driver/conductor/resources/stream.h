/* What publications and images have in common: a log that subscribers read and the conductor
 * cleans, an id that clients know, and a life cycle. Only the owners of those two kinds change one.
 */
#pragma once

#include "dpdk_driver/base/multimap.h"
#include "dpdk_driver/base/poll_set.h"
#include "dpdk_driver/conductor/resources/backing.h"
#include "shm/table.h"

enum rj_stream_state {
    RJ_STREAM_ACTIVE,
    RJ_STREAM_DRAINING,  /* nothing more will be written */
    RJ_STREAM_LINGERING, /* subscribers have been told that it is gone */
};

struct rj_stream_facts {
    int64_t id;
    int64_t owner_id; /* the client that its counters name */
    char *channel;
    struct rj_address_text source;
    struct rj_untethered_timeouts untethered;
};

/* What each visit reads comes first. */
struct rj_stream {
    struct rj_poll_set_entry entry;
    bool is_image;
    enum rj_stream_state state;
    struct rj_list subscribers; /* those that hold it back */
    int64_t consumed;           /* every subscriber, and the sender, has passed this */
    int64_t clean;              /* zeroed up to here */
    int64_t tick_ns;
    struct rj_log log;
    int32_t window;
    struct rj_backing backing;

    struct rj_stream_facts facts;
    int64_t state_ns; /* when it entered its state */
    struct rj_list resting_subscribers;
    bool has_missed_subscriber; /* for want of memory or a counter; its owner tries again each tick
                                 */
    struct rj_list stream_id_link;
    struct rj_saved saved;
    struct rj_retiree retiree;
};

struct rj_streams {
    struct rj_poll_set poll_set;
    struct rj_services *services;
    struct rj_table *index;
};

static inline struct rj_key rj_streams_key(bool is_image, int32_t stream_id)
{
    return (struct rj_key){stream_id, 1 + is_image};
}

/* Runs over the streams of one kind that have a stream id, oldest first. `type` has a `stream`. */
#define RJ_EACH_STREAM(item, streams, is_image, stream_id, type)                         \
    RJ_MULTIMAP_EACH (item, (streams)->index, rj_streams_key(is_image, stream_id), type, \
                      stream.stream_id_link)

/* False if memory is short. Destroy it either way, once it is empty. */
bool rj_streams_init(struct rj_streams *streams, struct rj_services *services);
void rj_streams_destroy(struct rj_streams *streams);

/* NULL if there is none. */
struct rj_stream *rj_streams_find(const struct rj_streams *streams, int64_t id);

/* The metadata that follows from a channel's options. The caller adds the ids and the geometry. */
struct rj_log_metadata rj_stream_metadata(const struct rj_services *services,
                                          const struct rj_channel_options *options);

/* Formats the log, unless it is a predecessor's, and enters the stream. Its kind, window, backing,
 * owner, channel and source are set; its id is the registration id in `metadata`. */
void rj_streams_add(struct rj_streams *streams, struct rj_stream *stream,
                    struct rj_log_metadata *metadata);

/* It has no subscriber left. `release` is called when nobody can be using the log, and must call
 * rj_stream_release(). */
void rj_streams_remove(struct rj_streams *streams, struct rj_stream *stream,
                       void (*release)(struct rj_services *services, struct rj_retiree *retiree));
void rj_stream_release(struct rj_services *services, struct rj_stream *stream);

void rj_stream_enter(struct rj_services *services, struct rj_stream *stream,
                     enum rj_stream_state state);

/* One that its owner is named in, unless `is_owned` is false. */
struct rj_counter *rj_stream_counter(struct rj_services *services, const struct rj_stream *stream,
                                     int32_t type, const char *name, bool is_owned, int64_t value);

/* rj_backing_work(), for a stream that is active. */
bool rj_stream_extend(struct rj_services *services, struct rj_stream *stream, int64_t front);

/* Whether the stream's periodic checks are due. True counts as having made them. */
static inline bool rj_stream_take_tick(const struct rj_services *services, struct rj_stream *stream)
{
    if (rj_likely(services->now.ns < stream->tick_ns)) {
        return false;
    }
    stream->tick_ns = rj_after(services->now.ns, services->config.tick_ns);
    return true;
}

#define RJ_CLEAN_LEAST 1024
#define RJ_CLEAN_SLICE (16 * 1024)

/* Zeroes a slice of the log on the way to `position`, and returns whether it did. Slices are small,
 * and grow only when cleaning falls behind. It waits for a commit, since a successor would bring
 * back a subscriber whose removal has not had one. */
static inline bool rj_stream_clean(const struct rj_services *services, struct rj_stream *stream,
                                   int64_t position)
{
    int64_t backlog = position - stream->clean;
    if (rj_likely(backlog < RJ_CLEAN_LEAST) || services->state.has_changed) {
        return false;
    }
    RJ_ASSERT_DATA_PATH(position <= stream->consumed);
    int64_t slice = rj_min(rj_max(RJ_CLEAN_SLICE, backlog / 4), 16 * RJ_CLEAN_SLICE);
    int64_t end = rj_min(position, stream->clean + slice) & -RJ_CACHE_LINE;
    stream->clean = rj_log_clean(&stream->log, stream->clean, end, slice);
    rj_store_release(rj_log_clean_note(&stream->log), stream->clean);
    return true;
}
