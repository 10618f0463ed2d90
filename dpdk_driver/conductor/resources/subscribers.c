#include "dpdk_driver/conductor/resources/subscribers.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/conductor/services/labels.h"

struct rj_subscriber *rj_subscribers_first(const struct rj_stream *stream)
{
    const struct rj_list *list =
        rj_stream_has_subscribers(stream) ? &stream->subscribers : &stream->resting_subscribers;
    return RJ_LIST_FIRST(list, struct rj_subscriber, link);
}

int64_t rj_subscribers_sound_position(const struct rj_stream *stream, int64_t position)
{
    bool is_sound = position >= stream->consumed && position % RJ_FRAME_ALIGNMENT == 0 &&
                    position - stream->consumed <= 2 * (int64_t)stream->log.term_length;
    return is_sound ? position : stream->consumed;
}

static void set_state(struct rj_services *services, struct rj_subscriber *subscriber,
                      enum rj_subscriber_state state)
{
    struct rj_stream *stream = subscriber->stream;
    rj_state_touch(&services->state, &subscriber->saved);
    rj_state_touch(&services->state, &stream->saved);
    subscriber->state = state;
    subscriber->since_ns = services->now.ns;
    if (state != RJ_SUBSCRIBER_LINGERING) {
        rj_list_move_to_end(state == RJ_SUBSCRIBER_ACTIVE ? &stream->subscribers
                                                          : &stream->resting_subscribers,
                            &subscriber->link);
    }
}

static bool is_in(const struct rj_list *subscribers,
                  const struct rj_driver_subscription *subscription)
{
    RJ_LIST_EACH (subscriber, subscribers, struct rj_subscriber, link) {
        if (subscriber->subscription == subscription) {
            return true;
        }
    }
    return false;
}

static bool takes(const struct rj_stream *stream, const struct rj_driver_subscription *subscription,
                  int64_t position, int64_t end)
{
    bool has_more =
        stream->state == RJ_STREAM_ACTIVE || (stream->state == RJ_STREAM_DRAINING &&
                                              rj_stream_has_subscribers(stream) && position < end);
    return has_more && (rj_list_is_empty(&subscription->subscribers) ||
                        !(is_in(&stream->subscribers, subscription) ||
                          is_in(&stream->resting_subscribers, subscription)));
}

static void enter(struct rj_services *services, struct rj_subscriber *subscriber,
                  struct rj_stream *stream, struct rj_driver_subscription *subscription)
{
    subscriber->subscription = subscription;
    subscriber->stream = stream;
    rj_list_init(&subscriber->link);
    rj_list_append(&subscription->subscribers, &subscriber->subscription_link);
    rj_state_enter(&services->state, &subscriber->saved, RJ_SAVED_SUBSCRIBER);
    set_state(services, subscriber, RJ_SUBSCRIBER_ACTIVE);
}

void rj_subscribers_restore(struct rj_services *services, struct rj_stream *stream,
                            struct rj_driver_subscription *subscription,
                            struct rj_counter *position, enum rj_subscriber_state state)
{
    struct rj_subscriber *subscriber = rj_reserve_allocate(&services->reserve, sizeof(*subscriber));
    subscriber->position = position;
    enter(services, subscriber, stream, subscription);
    set_state(services, subscriber, state);
}

struct rj_subscriber *rj_subscribers_add(struct rj_services *services, struct rj_stream *stream,
                                         struct rj_driver_subscription *subscription,
                                         int64_t position, int64_t end)
{
    if (!takes(stream, subscription, position, end)) {
        return NULL;
    }
    struct rj_counter_description description = {
        .type = RJ_COUNTER_TYPE_SUBSCRIBER_POSITION,
        .registration_id = subscription->registration.id,
        .owner_id = subscription->registration.client_id,
        .reference_id = stream->facts.id,
        .value = position,
    };
    struct rj_fault fault;
    struct rj_subscriber *subscriber = RJ_NEW(struct rj_subscriber);
    if (subscriber == NULL) {
        rj_fail_memory(&fault);
    } else if ((subscriber->position =
                    rj_stream_counter_create(services->counters, description, &stream->log,
                                             "sub-pos", subscription->facts.channel)) == NULL) {
        rj_fault_set(&fault, RJ_FAULT_GENERIC, 0,
                     "all counters are in use; raise aeron.counters.buffer.length");
    } else {
        enter(services, subscriber, stream, subscription);
        return subscriber;
    }
    rj_errors_report(&services->errors, &fault, "giving a subscriber an image",
                     subscription->facts.channel);
    stream->has_missed_subscriber = true;
    free(subscriber);
    return NULL;
}

void rj_subscriber_remove(struct rj_services *services, struct rj_subscriber *subscriber)
{
    rj_retire_counter(services, subscriber->position);
    rj_state_forget(&services->state, &subscriber->saved);
    rj_state_touch(&services->state, &subscriber->stream->saved);
    rj_list_remove(&subscriber->link);
    rj_list_remove(&subscriber->subscription_link);
    free(subscriber);
}

void rj_subscriber_announce(struct rj_services *services, const struct rj_subscriber *subscriber)
{
    const struct rj_stream *stream = subscriber->stream;
    struct rj_event event = {
        .type = RJ_EVENT_AVAILABLE_IMAGE,
        .id = stream->facts.id,
        .other_id = subscriber->subscription->registration.id,
        .session_id = stream->log.session_id,
        .stream_id = stream->log.stream_id,
        .counter_id = rj_id_of_counter(services, subscriber->position),
        .text = rj_text_of(stream->backing.file->job.log.file.path),
        .source = rj_text_of(stream->facts.source.text),
    };
    rj_emit(services, subscriber->subscription->registration.client_id, &event);
}

void rj_subscriber_dismiss(struct rj_services *services, struct rj_subscriber *subscriber)
{
    if (subscriber->state != RJ_SUBSCRIBER_ACTIVE) {
        return;
    }
    set_state(services, subscriber, RJ_SUBSCRIBER_LINGERING);
    struct rj_event event = {
        .type = RJ_EVENT_UNAVAILABLE_IMAGE,
        .id = subscriber->stream->facts.id,
        .other_id = subscriber->subscription->registration.id,
        .stream_id = subscriber->stream->log.stream_id,
        .text = rj_text_of(subscriber->subscription->facts.channel),
    };
    rj_emit(services, subscriber->subscription->registration.client_id, &event);
}

void rj_subscribers_dismiss(struct rj_services *services, struct rj_stream *stream)
{
    RJ_LIST_EACH (subscriber, &stream->subscribers, struct rj_subscriber, link) {
        rj_subscriber_dismiss(services, subscriber);
    }
}

void rj_subscribers_reject(struct rj_services *services, struct rj_stream *stream)
{
    RJ_LIST_EACH (subscriber, &stream->resting_subscribers, struct rj_subscriber, link) {
        if (subscriber->state != RJ_SUBSCRIBER_REJECTED) {
            rj_subscriber_remove(services, subscriber);
        }
    }
    RJ_LIST_EACH (subscriber, &stream->subscribers, struct rj_subscriber, link) {
        set_state(services, subscriber, RJ_SUBSCRIBER_REJECTED);
    }
}

static void end_linger(struct rj_services *services, struct rj_subscriber *subscriber)
{
    bool rejoins = subscriber->subscription->facts.rejoin;
    set_state(services, subscriber, rejoins ? RJ_SUBSCRIBER_RESTING : RJ_SUBSCRIBER_CLOSED);
    if (!rejoins) {
        rj_retire_counter(services, subscriber->position);
        subscriber->position = NULL;
    }
}

void rj_subscribers_check_untethered(struct rj_services *services, struct rj_stream *stream,
                                     int64_t lagging)
{
    const struct rj_untethered_timeouts *timeouts = &stream->facts.untethered;
    RJ_LIST_EACH (subscriber, &stream->subscribers, struct rj_subscriber, link) {
        int64_t waited_ns = services->now.ns - subscriber->since_ns;
        if (subscriber->state == RJ_SUBSCRIBER_LINGERING) {
            if (waited_ns >= timeouts->linger_ns) {
                end_linger(services, subscriber);
            }
        } else if (subscriber->subscription->facts.is_tethered ||
                   rj_counter_get(subscriber->position) > lagging) {
            subscriber->since_ns = services->now.ns;
        } else if (waited_ns >= timeouts->window_limit_ns) {
            rj_subscriber_dismiss(services, subscriber);
        }
    }
}

struct rj_subscriber *rj_subscribers_rejoin(struct rj_services *services, struct rj_stream *stream,
                                            int64_t position)
{
    RJ_LIST_EACH (subscriber, &stream->resting_subscribers, struct rj_subscriber, link) {
        if (subscriber->state == RJ_SUBSCRIBER_RESTING &&
            services->now.ns - subscriber->since_ns >= stream->facts.untethered.resting_ns) {
            rj_counter_set(subscriber->position, position);
            set_state(services, subscriber, RJ_SUBSCRIBER_ACTIVE);
            return subscriber;
        }
    }
    return NULL;
}
