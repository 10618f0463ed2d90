#include "dpdk_driver/conductor/resources/publication.h"

#include <inttypes.h>

#include "dpdk_driver/protocol/wire.h"

/* Reading the tail takes its cache line from the publishers, so it is done seldom. */
#define SAMPLE_INTERVAL_NS (200 * RJ_MICROSECOND)
#define IPC_LIMIT_STEPS_PER_WINDOW 8
/* Three times the longest that a stock client sleeps between looks at its events. */
#define SPARING_NS (50 * RJ_MILLISECOND)
/* However short its linger, it stays until the sender has had time to show its end. */
#define LEAST_LINGER_NS (2 * RJ_HEARTBEAT_INTERVAL_NS)
/* For the heartbeat that shows it to reach every destination. */
#define END_CAST_NS (RJ_HEARTBEAT_INTERVAL_NS / 2)

static bool is_ipc(const struct rj_driver_publication *publication)
{
    return publication->endpoint == NULL;
}

/* A position from shared memory: it never goes back, nor past what the log can hold. */
static int64_t advance(const struct rj_stream *stream, int64_t known, int64_t claimed)
{
    bool is_possible =
        claimed <= stream->clean + RJ_LOG_PARTITIONS * (int64_t)stream->log.term_length;
    return claimed > known && is_possible ? claimed & -(int64_t)RJ_FRAME_ALIGNMENT : known;
}

static void set_limit(struct rj_driver_publication *publication, int64_t limit)
{
    publication->limit = limit;
    rj_counter_set(publication->limit_counter, limit);
}

static bool move_limit(struct rj_driver_publication *publication, bool is_connected,
                       int64_t least_step)
{
    const struct rj_stream *stream = &publication->stream;
    if (!is_connected) {
        bool is_open = publication->limit > stream->consumed;
        if (is_open) {
            set_limit(publication, stream->consumed);
        }
        return is_open;
    }
    /* A publisher that is below the limit may fill the rest of its term, and subscribers then look
     * at the start of the next. All of that must be clean. */
    int64_t clean_limit = stream->clean + 2 * (int64_t)stream->log.term_length - RJ_FRAME_ALIGNMENT;
    int64_t limit = rj_min(stream->consumed + stream->window, clean_limit);
    if (rj_unlikely(limit > stream->backing.limit)) {
        limit = stream->backing.limit;
        least_step = 1;
    }
    if (stream->state != RJ_STREAM_ACTIVE || limit < publication->limit + least_step) {
        return false;
    }
    set_limit(publication, limit);
    return true;
}

static void set_connected(struct rj_driver_publication *publication, bool is_connected)
{
    if (rj_unlikely(is_connected != publication->is_connected)) {
        publication->is_connected = is_connected;
        rj_store_release(&publication->stream.log.metadata->is_connected, is_connected);
    }
}

/* For a subscriber that is removed before it can have heard so: what it may still be reading is
 * left uncleaned for a moment. */
static void spare(const struct rj_services *services, struct rj_driver_publication *publication)
{
    struct rj_spared *spared = &publication->spared[publication->spared[0].until_ns != 0];
    if (spared->until_ns == 0) {
        spared->position = publication->stream.consumed;
    }
    spared->until_ns = services->now.ns + SPARING_NS;
    spared->events = services->events.shared.backlog.given;
}

static int64_t spared_position(const struct rj_services *services,
                               struct rj_driver_publication *publication)
{
    struct rj_spared *spared = publication->spared;
    if (rj_likely(spared[0].until_ns == 0)) {
        return INT64_MAX;
    }
    int64_t position = spared[0].position;
    if (services->events.shared.backlog.passed < spared[0].events) {
        spared[0].until_ns = services->now.ns + SPARING_NS; /* the news may not be out yet */
    } else if (services->now.ns >= spared[0].until_ns) {
        spared[0] = spared[1];
        spared[1].until_ns = 0;
    }
    return position;
}

/* Follows the subscribers and the sender: cleans, then moves the limit and the connected flag.
 * Returns whether anything moved. */
static bool update(const struct rj_services *services, struct rj_driver_publication *publication)
{
    struct rj_stream *stream = &publication->stream;
    struct rj_subscriber_span span = rj_subscribers_span(stream);
    bool is_connected = rj_stream_has_subscribers(stream);
    int64_t kept = 0;
    int64_t least_step = stream->window / IPC_LIMIT_STEPS_PER_WINDOW;
    if (is_ipc(publication)) {
        publication->furthest = advance(stream, publication->furthest, span.fastest);
    } else {
        publication->furthest =
            advance(stream, publication->furthest, rj_counter_get(publication->sender.position));
        bool spies_stand_in = is_connected && publication->facts.spies_simulate_connection;
        if (rj_unlikely(spies_stand_in)) {
            rj_store_release(&publication->link.spy_position,
                             advance(stream, publication->furthest, span.fastest));
        }
        is_connected = spies_stand_in || rj_load_acquire(&publication->link.is_connected);
        kept = stream->log.term_length; /* for repairs */
        least_step = 1;
    }
    int64_t consumed =
        advance(stream, stream->consumed, rj_min(publication->furthest, span.slowest));
    bool has_moved = consumed > stream->consumed;
    stream->consumed = consumed;
    has_moved |= rj_stream_clean(services, stream,
                                 rj_min(consumed - kept, spared_position(services, publication)));
    /* The limit first: a publisher that sees itself connected must have room to offer. */
    publication->is_wanted |= is_connected;
    is_connected &= !publication->is_revoked && !rj_backing_is_idle(&stream->backing);
    has_moved |= move_limit(publication, is_connected, least_step);
    set_connected(publication, is_connected);
    return has_moved;
}

bool rj_publication_matches(const struct rj_driver_publication *publication,
                            const struct rj_driver_subscription *subscription)
{
    const struct rj_subscription_facts *wish = &subscription->facts;
    bool wants_session = rj_subscription_wants(subscription, publication->stream.log.session_id);
    if (is_ipc(publication) || wish->kind != RJ_SUBSCRIPTION_SPY) {
        return is_ipc(publication) && wish->kind == RJ_SUBSCRIPTION_IPC && wants_session;
    }
    const struct rj_udp_channel *channel = &publication->endpoint->facts.channel;
    bool has_same_tag =
        wish->channel_tag != RJ_NO_TAG && wish->channel_tag == channel->uri.channel_tag;
    return has_same_tag || (wants_session && wish->spied_form != NULL && !channel->is_unique &&
                            strcmp(wish->spied_form, channel->canonical_form) == 0);
}

bool rj_publication_prepare_for(struct rj_driver_publication *publication,
                                const struct rj_channel *uri)
{
    bool may_match =
        publication->stream.state == RJ_STREAM_ACTIVE &&
        (is_ipc(publication) ? uri->is_ipc
                             : uri->is_spy && publication->facts.spies_simulate_connection);
    publication->is_wanted |= may_match;
    return !may_match || !rj_backing_is_idle(&publication->stream.backing);
}

/* A spy starts at what has been sent, and an IPC subscriber beside the slowest. */
static int64_t join_position(const struct rj_driver_publication *publication)
{
    const struct rj_stream *stream = &publication->stream;
    int64_t position = !is_ipc(publication) ? rj_counter_get(publication->sender.position)
                       : rj_stream_has_subscribers(stream) ? rj_subscribers_span(stream).slowest
                                                           : publication->furthest;
    return rj_subscribers_sound_position(stream, position);
}

/* Publishers must find themselves connected by the time that the subscriber hears of them. */
static void announce(struct rj_services *services, struct rj_driver_publication *publication,
                     const struct rj_subscriber *subscriber)
{
    publication->has_had_subscribers = true;
    update(services, publication);
    rj_subscriber_announce(services, subscriber);
}

void rj_publication_link(struct rj_services *services, struct rj_driver_publication *publication,
                         struct rj_driver_subscription *subscription)
{
    if (publication->rejected_until_ns != 0 || !rj_publication_matches(publication, subscription)) {
        return;
    }
    const struct rj_subscriber *subscriber =
        rj_subscribers_add(services, &publication->stream, subscription, join_position(publication),
                           publication->end_position);
    if (subscriber != NULL) {
        announce(services, publication, subscriber);
    }
}

void rj_publication_link_all(struct rj_services *services,
                             struct rj_driver_publication *publication,
                             const struct rj_subscriptions *subscriptions)
{
    RJ_EACH_SUBSCRIPTION (subscription, subscriptions, publication->stream.log.stream_id) {
        rj_publication_link(services, publication, subscription);
    }
}

void rj_publication_unlink(struct rj_services *services, struct rj_subscriber *subscriber)
{
    struct rj_driver_publication *publication = rj_as_publication(subscriber->stream);
    if (services->is_leaving) {
        rj_subscriber_remove(services, subscriber);
        return;
    }
    /* The next IPC subscriber starts where this one stopped. */
    if (subscriber->state == RJ_SUBSCRIBER_REJECTED) {
        publication->furthest = advance(&publication->stream, publication->furthest,
                                        rj_counter_get(subscriber->position));
    }
    if (is_ipc(publication)) {
        update(services, publication);
    }
    if (subscriber->state == RJ_SUBSCRIBER_LINGERING) {
        spare(services, publication);
    }
    rj_subscriber_remove(services, subscriber);
    update(services, publication);
}

void rj_publication_unlink_all(struct rj_services *services,
                               struct rj_driver_publication *publication)
{
    struct rj_subscriber *subscriber;
    while ((subscriber = rj_subscribers_first(&publication->stream)) != NULL) {
        rj_publication_unlink(services, subscriber);
    }
}

void rj_publication_dismiss_subscribers(struct rj_services *services,
                                        struct rj_driver_publication *publication)
{
    rj_subscribers_dismiss(services, &publication->stream);
    /* Spies go now, since the publication stays for seconds. IPC subscribers go with it. */
    if (!is_ipc(publication)) {
        rj_publication_unlink_all(services, publication);
    }
}

void rj_publication_reject(struct rj_services *services, struct rj_driver_publication *publication)
{
    struct rj_stream *stream = &publication->stream;
    rj_state_touch(&services->state, &stream->saved);
    publication->rejected_until_ns = rj_after(services->now.ns, services->config.image_liveness_ns);
    rj_subscribers_dismiss(services, stream);
    update(services, publication);
    if (rj_stream_has_subscribers(stream)) {
        spare(services, publication);
    }
    rj_subscribers_reject(services, stream);
    update(services, publication);
}

void rj_publication_tell_sender(struct rj_services *services,
                                const struct rj_driver_publication *publication,
                                enum rj_sender_message_kind kind)
{
    const struct rj_log *log = &publication->stream.log;
    if (!is_ipc(publication)) {
        struct rj_sender_message message = {
            .kind = kind,
            .endpoint_id = publication->endpoint->facts.id,
            .stream = {log->session_id, log->stream_id, publication->end_position,
                       publication->is_revoked},
        };
        rj_tell_sender(services, &message);
    }
}

static void end(struct rj_services *services, struct rj_driver_publication *publication)
{
    struct rj_stream *stream = &publication->stream;
    publication->end_position =
        advance(stream, publication->furthest, rj_log_publisher_position(&stream->log));
    set_limit(publication, publication->end_position);
    rj_counter_set(publication->position_counter, publication->end_position);
    rj_store_release(&stream->log.metadata->end_position, publication->end_position);
    rj_publication_tell_sender(services, publication, RJ_SEND_END_PUBLICATION);
}

void rj_publication_drain(struct rj_services *services, struct rj_driver_publication *publication)
{
    if (publication->stream.state == RJ_STREAM_ACTIVE && !services->is_leaving) {
        rj_stream_enter(services, &publication->stream, RJ_STREAM_DRAINING);
        end(services, publication);
    }
}

void rj_publication_leave(struct rj_services *services, struct rj_driver_publication *publication)
{
    RJ_ASSERT(publication->publishers > 0);
    if (--publication->publishers == 0) {
        rj_publication_drain(services, publication);
    }
}

void rj_publication_cut_short(struct rj_services *services,
                              struct rj_driver_publication *publication)
{
    if (publication->is_revoked) {
        return;
    }
    publication->is_revoked = true;
    rj_store_release(&publication->stream.log.metadata->is_revoked, 1);
    end(services, publication);
    set_connected(publication, false);
    rj_count(services, RJ_SYSTEM_PUBLICATIONS_REVOKED);
    rj_stream_enter(services, &publication->stream, RJ_STREAM_LINGERING);
}

static bool unblock(struct rj_services *services, const struct rj_log *log, int64_t position)
{
    bool has_mended = rj_log_unblock(log, position);
    if (has_mended) {
        rj_count(services, RJ_SYSTEM_UNBLOCKED_PUBLICATIONS);
    }
    return has_mended;
}

/* A publisher that dies between its claim and its commit stops all who share the log. */
static void check_blocked(struct rj_services *services, struct rj_driver_publication *publication)
{
    struct rj_blockage *blockage = &publication->blockage;
    const struct rj_log *log = &publication->stream.log;
    int64_t furthest = publication->furthest;
    int64_t claimed = rj_log_publisher_position(log);
    int64_t tail = advance(&publication->stream, furthest, claimed);
    bool is_first_claim = tail > furthest && blockage->tail <= furthest;
    bool is_suspect = claimed > furthest || rj_load_acquire(&log->metadata->active_term_count) !=
                                                furthest >> log->term_shift;
    if (!is_suspect || is_first_claim || furthest != blockage->position) {
        blockage->position = furthest;
        blockage->since_ns = services->now.ns;
        blockage->tail = tail;
    }
    bool has_timed_out = services->now.ns - blockage->since_ns > services->config.unblock_ns;
    if (has_timed_out) {
        blockage->overdue_tail = blockage->tail;
    }
    if (has_timed_out || furthest < blockage->overdue_tail) {
        unblock(services, log, furthest);
    }
}

static void tick_active(struct rj_services *services, struct rj_driver_publication *publication,
                        const struct rj_subscriptions *subscriptions)
{
    struct rj_stream *stream = &publication->stream;
    if (rj_load_acquire(&publication->link.is_damaged)) {
        struct rj_fault fault;
        rj_fault_set(&fault, RJ_FAULT_PUBLICATION_REVOKED, 0,
                     "the frame at position %" PRId64
                     " of session %d is junk; a client is writing over the log",
                     publication->furthest, stream->log.session_id);
        rj_errors_report(&services->errors, &fault, "sending", stream->facts.channel);
        rj_publication_cut_short(services, publication);
        rj_publication_dismiss_subscribers(services, publication);
        return;
    }
    if (publication->rejected_until_ns != 0 && services->now.ns >= publication->rejected_until_ns) {
        publication->rejected_until_ns = 0;
        rj_state_touch(&services->state, &stream->saved);
        rj_publication_unlink_all(services, publication);
        stream->has_missed_subscriber = true;
    }
    if (stream->has_missed_subscriber) {
        stream->has_missed_subscriber = false;
        rj_publication_link_all(services, publication, subscriptions);
    }
    const struct rj_subscriber *rested;
    while ((rested = rj_subscribers_rejoin(services, stream, join_position(publication))) != NULL) {
        announce(services, publication, rested);
    }
    rj_subscribers_check_untethered(services, stream,
                                    rj_subscribers_lagging(stream, publication->furthest));
    if (!publication->facts.is_exclusive) {
        check_blocked(services, publication);
    }
}

/* Whether whoever is at `position` has more to come. No publisher is left, so a claim that is in
 * its way is padded over at once. An empty place that cannot be mended means that the tail was
 * junk. */
static bool has_more(struct rj_services *services, const struct rj_driver_publication *publication,
                     int64_t position)
{
    const struct rj_log *log = &publication->stream.log;
    return position < publication->end_position &&
           (unblock(services, log, position) ||
            rj_load_acquire(&rj_log_frame(log, position)->length) > 0);
}

/* A group that is below its minimum size lets nothing through, and may never grow again. */
static bool has_audience(const struct rj_services *services,
                         struct rj_driver_publication *publication)
{
    if (rj_load_acquire(&publication->link.is_connected)) {
        publication->connected_ns = services->now.ns;
    }
    int64_t since_ns = rj_max(publication->connected_ns, publication->stream.state_ns);
    return rj_load_acquire(&publication->link.has_receivers) &&
           services->now.ns - since_ns <= services->config.image_liveness_ns;
}

static void tick_draining(struct rj_services *services, struct rj_driver_publication *publication)
{
    struct rj_stream *stream = &publication->stream;
    rj_subscribers_check_untethered(services, stream, publication->end_position - 1);
    bool is_sending = has_audience(services, publication) &&
                      has_more(services, publication, publication->furthest);
    bool is_being_read =
        rj_stream_has_subscribers(stream) &&
        has_more(services, publication,
                 advance(stream, stream->consumed, rj_subscribers_span(stream).slowest));
    if ((!is_sending && !is_being_read) || rj_load_acquire(&publication->link.is_damaged)) {
        rj_stream_enter(services, stream, RJ_STREAM_LINGERING);
        rj_publication_dismiss_subscribers(services, publication);
    }
}

static bool needs_no_linger(const struct rj_driver_publication *publication)
{
    return is_ipc(publication) || (!publication->facts.is_group &&
                                   rj_load_acquire(&publication->link.has_receiver_ended) &&
                                   !rj_load_acquire(&publication->link.has_receivers));
}

/* A sender that was held up needs longer than the least linger. */
static bool is_showing_end(const struct rj_services *services,
                           const struct rj_driver_publication *publication)
{
    int64_t shown_ns = rj_load_relaxed(&publication->link.end_shown_ns);
    return publication->facts.signals_end &&
           (publication->is_revoked || publication->furthest >= publication->end_position) &&
           rj_load_acquire(&publication->link.has_receivers) &&
           (shown_ns == 0 || services->now.ns - shown_ns < END_CAST_NS) &&
           services->now.ns - publication->stream.state_ns <= services->config.image_liveness_ns;
}

static bool has_lingered(const struct rj_services *services,
                         const struct rj_driver_publication *publication)
{
    int64_t linger_ns =
        rj_max(publication->facts.linger_ns, publication->facts.signals_end ? LEAST_LINGER_NS : 0);
    return needs_no_linger(publication) ||
           (services->now.ns - publication->stream.state_ns >= linger_ns &&
            !is_showing_end(services, publication));
}

bool rj_publication_is_about_to_go(const struct rj_services *services,
                                   const struct rj_driver_publication *publication)
{
    const struct rj_stream *stream = &publication->stream;
    bool has_drained = stream->state == RJ_STREAM_LINGERING ||
                       rj_min(publication->furthest, rj_subscribers_span(stream).slowest) >=
                           publication->end_position;
    return publication->publishers == 0 && has_drained && services->config.tick_ns <= RJ_SECOND &&
           (publication->facts.linger_ns <= LEAST_LINGER_NS || needs_no_linger(publication));
}

/* A closed publication waits for ticks only to give local subscribers time to map its log, and a
 * publisher time to finish its last message. Otherwise its session and its port are freed as soon
 * as it has lingered, which is when remote subscribers see its end. */
static bool needs_no_tick(const struct rj_driver_publication *publication)
{
    return rj_unlikely(publication->publishers == 0) && !is_ipc(publication) &&
           !publication->has_had_subscribers && publication->furthest >= publication->end_position;
}

int rj_publication_visit(struct rj_services *services, struct rj_driver_publication *publication,
                         const struct rj_subscriptions *subscriptions)
{
    struct rj_stream *stream = &publication->stream;
    int work = update(services, publication);
    if (rj_unlikely(services->now.ns >= publication->sample_ns)) {
        publication->sample_ns = services->now.ns + SAMPLE_INTERVAL_NS;
        rj_counter_set(publication->position_counter, rj_log_publisher_position(&stream->log));
    }
    if (rj_unlikely(services->now.ns >= stream->backing.due_ns)) {
        int64_t front = rj_min(rj_log_publisher_position(&stream->log), publication->limit);
        work += rj_stream_extend(services, stream, publication->is_wanted ? front : -1);
    }
    if (!rj_stream_take_tick(services, stream) && !needs_no_tick(publication)) {
        return work;
    }
    if (stream->state == RJ_STREAM_ACTIVE) {
        tick_active(services, publication, subscriptions);
    } else if (stream->state == RJ_STREAM_DRAINING) {
        tick_draining(services, publication);
    } else if (publication->publishers == 0 && has_lingered(services, publication)) {
        return RJ_POLL_SET_REMOVED;
    }
    return work;
}
