/* Subscribers: each is one subscription's position in one stream. Here they are announced and
 * dismissed, and untethered ones are set aside. The stream's owner decides who is linked, and
 * where. */
#pragma once

#include "dpdk_driver/conductor/resources/stream.h"
#include "dpdk_driver/conductor/resources/subscriptions.h"

enum rj_subscriber_state {
    RJ_SUBSCRIBER_ACTIVE,
    RJ_SUBSCRIBER_LINGERING, /* told to let go; it still holds the stream back */
    RJ_SUBSCRIBER_RESTING,
    RJ_SUBSCRIBER_CLOSED,   /* it will not rejoin, and has no counter */
    RJ_SUBSCRIBER_REJECTED, /* of a rejected IPC publication; its counter shows where it stopped */
};

struct rj_subscriber {
    struct rj_list link; /* in the stream */
    struct rj_counter *position;
    struct rj_list subscription_link;
    struct rj_driver_subscription *subscription;
    struct rj_stream *stream;
    enum rj_subscriber_state state;
    struct rj_saved saved;
    int64_t since_ns; /* in this state; while active, since it last kept up */
};

struct rj_subscriber_span {
    int64_t slowest; /* INT64_MAX if there is no subscriber */
    int64_t fastest; /* -1 if there is none */
};

/* Of those that hold the stream back. The positions are the clients' own, and may be anything. */
static inline struct rj_subscriber_span rj_subscribers_span(const struct rj_stream *stream)
{
    struct rj_subscriber_span span = {INT64_MAX, -1};
    RJ_LIST_EACH (subscriber, &stream->subscribers, struct rj_subscriber, link) {
        int64_t position = rj_counter_get(subscriber->position);
        span.slowest = rj_min(span.slowest, position);
        span.fastest = rj_max(span.fastest, position);
    }
    return span;
}

static inline bool rj_stream_has_subscribers(const struct rj_stream *stream)
{
    return !rj_list_is_empty(&stream->subscribers);
}

/* Any one of the stream's, or NULL. */
struct rj_subscriber *rj_subscribers_first(const struct rj_stream *stream);

/* `position` if a subscriber can start there; else, as another client's counter is junk, the last
 * position that made sense. */
int64_t rj_subscribers_sound_position(const struct rj_stream *stream, int64_t position);

/* An active one that is yet to be announced. NULL if the two are linked already, if the stream has
 * ended at `end` and that leaves nothing to read, or with an error if there is no counter or
 * memory. */
struct rj_subscriber *rj_subscribers_add(struct rj_services *services, struct rj_stream *stream,
                                         struct rj_driver_subscription *subscription,
                                         int64_t position, int64_t end);

/* For a successor. `position` is NULL if it is closed. It takes its memory from the reserve. */
void rj_subscribers_restore(struct rj_services *services, struct rj_stream *stream,
                            struct rj_driver_subscription *subscription,
                            struct rj_counter *position, enum rj_subscriber_state state);

/* With no event. */
void rj_subscriber_remove(struct rj_services *services, struct rj_subscriber *subscriber);

void rj_subscriber_announce(struct rj_services *services, const struct rj_subscriber *subscriber);

/* Tell their clients that the image is gone, unless they know. */
void rj_subscriber_dismiss(struct rj_services *services, struct rj_subscriber *subscriber);
void rj_subscribers_dismiss(struct rj_services *services, struct rj_stream *stream);

/* Those that hold the stream back no longer do, but keep their counters. */
void rj_subscribers_reject(struct rj_services *services, struct rj_stream *stream);

/* On each tick: sets aside untethered subscribers that stay at or before `lagging`. */
void rj_subscribers_check_untethered(struct rj_services *services, struct rj_stream *stream,
                                     int64_t lagging);

/* The position at which one lags, in an active stream whose front is at `front`. */
static inline int64_t rj_subscribers_lagging(const struct rj_stream *stream, int64_t front)
{
    return front - stream->window + stream->window / 4;
}

/* Makes one that has rested active again at `position`, yet to be announced. NULL if none has. */
struct rj_subscriber *rj_subscribers_rejoin(struct rj_services *services, struct rj_stream *stream,
                                            int64_t position);
