#include "dpdk_driver/conductor/resources/images.h"

#include <inttypes.h>
#include <stdlib.h>

#include "dpdk_driver/conductor/services/needs.h"

/* An ended stream says so to its senders this many times before it goes. */
#define FINAL_STATUS_MESSAGES 5

/* For an image that the receiver still has. */
static struct rj_receiver_message message_about(const struct rj_driver_image *image,
                                                enum rj_receiver_message_kind kind)
{
    return (struct rj_receiver_message){
        .kind = kind,
        .endpoint_id = image->endpoint->facts.id,
        .session_id = image->stream.log.session_id,
        .stream_id = image->stream.log.stream_id,
    };
}

static int64_t received_position(const struct rj_driver_image *image)
{
    return rj_counter_get(image->receiver.position);
}

static int64_t join_position(const struct rj_driver_image *image)
{
    const struct rj_stream *stream = &image->stream;
    return rj_subscribers_sound_position(
        stream, rj_min(received_position(image), rj_subscribers_span(stream).slowest));
}

static void link(struct rj_services *services, struct rj_driver_image *image,
                 struct rj_driver_subscription *subscription)
{
    if (image->endpoint == NULL || subscription->endpoint != image->endpoint ||
        !rj_subscription_wants(subscription, image->stream.log.session_id)) {
        return;
    }
    const struct rj_subscriber *subscriber = rj_subscribers_add(
        services, &image->stream, subscription, join_position(image), received_position(image));
    if (subscriber != NULL) {
        rj_subscriber_announce(services, subscriber);
    }
}

static void link_all(struct rj_images *images, struct rj_driver_image *image)
{
    image->stream.has_missed_subscriber = false;
    RJ_EACH_SUBSCRIPTION (subscription, images->subscriptions, image->stream.log.stream_id) {
        link(images->streams->services, image, subscription);
    }
}

void rj_images_link(struct rj_images *images, struct rj_driver_subscription *subscription)
{
    RJ_EACH_IMAGE (image, images, subscription->facts.stream_id) {
        link(images->streams->services, image, subscription);
    }
}

/* One that lingers has no endpoint. */
static const struct rj_channel_options *options_of(const struct rj_services *services,
                                                   const struct rj_driver_image *image)
{
    return image->endpoint != NULL ? &rj_endpoint_uri(image->endpoint)->options
                                   : &services->config.channel.options;
}

static struct rj_log_metadata metadata_of(const struct rj_task *task,
                                          const struct rj_driver_image *image,
                                          const struct rj_subscription_facts *wish)
{
    const struct rj_setup_frame *setup = &task->message.setup;
    struct rj_log_metadata metadata =
        rj_stream_metadata(task->services, options_of(task->services, image));
    metadata.type = RJ_LOG_IMAGE;
    metadata.registration_id = task->message.image_id;
    metadata.initial_term_id = setup->initial_term_id;
    metadata.mtu = setup->mtu;
    metadata.term_length = setup->term_length;
    metadata.default_header.session_id = setup->session_id;
    metadata.default_header.stream_id = setup->stream_id;
    metadata.receiver_window = image->stream.window;
    metadata.is_group = image->facts.is_group;
    metadata.is_response = wish->is_response;
    metadata.rejoin = wish->rejoin;
    metadata.is_reliable = wish->is_reliable;
    metadata.is_sparse = wish->is_sparse;
    metadata.is_tethered = wish->is_tethered;
    return metadata;
}

static void create_counters(struct rj_services *services, struct rj_driver_image *image)
{
    const struct rj_stream *stream = &image->stream;
    struct rj_receiver_counters *counters = &image->receiver;
    counters->high_water = rj_stream_counter(services, stream, RJ_COUNTER_TYPE_RECEIVER_HIGH_WATER,
                                             "rcv-hwm", true, stream->consumed);
    counters->position = rj_stream_counter(services, stream, RJ_COUNTER_TYPE_RECEIVER_POSITION,
                                           "rcv-pos", true, stream->consumed);
    counters->naks =
        rj_stream_counter(services, stream, RJ_COUNTER_TYPE_NAKS_SENT, "rcv-naks-sent", true, 0);
    if (options_of(services, image)->congestion == RJ_CONGESTION_CUBIC) {
        counters->rtt = rj_stream_counter(services, stream, RJ_COUNTER_TYPE_IMAGE_INDICATOR,
                                          "rcv-cc-cubic-rtt", false, 0);
        counters->window = rj_stream_counter(services, stream, RJ_COUNTER_TYPE_IMAGE_INDICATOR,
                                             "rcv-cc-cubic-wnd", false, 0);
    }
}

/* A window is the user's to set, so it is never shrunk to fit. This is advice, and no error. */
static void weigh_window(struct rj_images *images, struct rj_driver_image *image,
                         const struct rj_socket *socket)
{
    image->path = socket->path;
    image->window_packets = image->stream.window / image->stream.log.mtu;
    int64_t packets = images->window_packets[socket->path] += image->window_packets;
    if (socket->path != RJ_PATH_KERNEL && packets > socket->receive_packets &&
        !images->has_warned_of_ring[socket->path]) {
        images->has_warned_of_ring[socket->path] = true;
        rj_journal_write(
            images->streams->services->journal, RJ_SEVERITY_WARNING,
            "the receiver windows on port %d add up to %" PRId64
            " packets and its RX ring holds %d, so bursts "
            "may be dropped and sent again; raise ramjet.port.%d.rx.ring, or lower rcv-wnd",
            socket->path, packets, socket->receive_packets, socket->path);
    }
}

static struct rj_receiver_message addition_of(struct rj_driver_image *image)
{
    const struct rj_stream *stream = &image->stream;
    const struct rj_channel_options *options = &rj_endpoint_uri(image->endpoint)->options;
    image->link.room = rj_backing_room(&stream->backing);
    struct rj_receiver_message message = message_about(image, RJ_RECEIVE_ADD_IMAGE);
    message.image = (struct rj_image_plan){
        .log = stream->log,
        .position = image->shown_consumed,
        .transport_id = image->facts.transport_id,
        .source = image->facts.source,
        .window = stream->window,
        .congestion = options->congestion,
        .nak_delay_ns = options->nak_delay_ns,
        .is_reliable = image->facts.is_reliable,
        .is_group = image->facts.is_group,
        .link = &image->link,
        .counters = image->receiver,
    };
    return message;
}

struct rj_driver_image *rj_images_enter(struct rj_images *images, struct rj_task *task,
                                        const struct rj_driver_subscription *subscription,
                                        int32_t window)
{
    struct rj_services *services = task->services;
    const struct rj_subscription_facts *wish = &subscription->facts;
    const struct rj_transport *transport =
        rj_transports_find(images->subscriptions->endpoints, task->message.id);
    const struct rj_socket *socket = transport != NULL ? rj_socket_of(&transport->socket) : NULL;
    uint8_t flags = task->message.setup.header.flags;
    bool looks_like_group =
        (flags & RJ_SETUP_FLAG_GROUP) != 0 || (socket != NULL && rj_address_is_set(&socket->group));

    struct rj_driver_image *image = rj_reserve_allocate_lines(&services->reserve, sizeof(*image));
    struct rj_stream *stream = &image->stream;
    image->facts = (struct rj_image_facts){
        .source = task->message.source,
        .transport_id = task->message.id,
        .is_reliable = wish->is_reliable,
        .is_group = wish->group == RJ_GROUP_INFER ? looks_like_group : wish->group == RJ_GROUP_YES,
        .wants_response = (flags & RJ_SETUP_FLAG_SEND_RESPONSE) != 0,
    };
    image->endpoint = subscription->endpoint;
    if (image->endpoint != NULL) {
        image->endpoint->users++;
    }
    stream->is_image = true;
    stream->window = window;
    stream->facts.owner_id = subscription->registration.client_id;
    stream->facts.channel = rj_reserve_copy_text(&services->reserve, rj_text_of(wish->channel));
    stream->facts.source = rj_address_format(&task->message.source);
    rj_backing_open(&stream->backing, rj_take_log(task), window);
    struct rj_log_metadata metadata = metadata_of(task, image, wish);
    metadata.active_transport_count = socket != NULL;
    rj_streams_add(images->streams, stream, &metadata);
    images->count++;
    create_counters(services, image);
    if (socket != NULL) {
        weigh_window(images, image, socket);
    }
    image->link.consumed = image->shown_consumed = stream->consumed;
    return image;
}

void rj_images_add(struct rj_images *images, struct rj_task *task,
                   const struct rj_driver_subscription *subscription, int32_t window)
{
    struct rj_driver_image *image = rj_images_enter(images, task, subscription, window);
    /* Subscribers first, so that all of them start at the very beginning. */
    link_all(images, image);
    struct rj_receiver_message message = addition_of(image);
    rj_tell_receiver(task->services, &message);
}

void rj_images_reject(struct rj_images *images, struct rj_driver_image *image,
                      struct rj_text reason)
{
    struct rj_services *services = images->streams->services;
    if (image->facts.rejection == NULL && image->endpoint != NULL) {
        struct rj_receiver_message message = message_about(image, RJ_RECEIVE_REJECT_IMAGE);
        image->facts.rejection = rj_reserve_copy_text(&services->reserve, reason);
        message.reason = image->facts.rejection;
        rj_state_touch(&services->state, &image->stream.saved);
        rj_tell_receiver(services, &message);
    }
}

void rj_images_set_response(struct rj_images *images, const struct rj_driver_image *image,
                            bool is_wanted, int32_t session_id)
{
    if (image->endpoint != NULL) {
        struct rj_receiver_message message = message_about(image, RJ_RECEIVE_SET_RESPONSE);
        message.response.is_wanted = is_wanted;
        message.response.session_id = session_id;
        rj_tell_receiver(images->streams->services, &message);
    }
}

static bool update(const struct rj_services *services, struct rj_driver_image *image)
{
    struct rj_stream *stream = &image->stream;
    int64_t term_length = stream->log.term_length;
    int64_t slowest = rj_subscribers_span(stream).slowest;
    if (slowest > stream->consumed) {
        slowest = rj_min(slowest, received_position(image));
        stream->consumed = rj_max(stream->consumed,
                                  rj_min(slowest, stream->clean + RJ_LOG_PARTITIONS * term_length));
    }
    /* A term is kept behind the subscribers, for one that was told to let go and has not yet. */
    bool has_cleaned = rj_stream_clean(services, stream, stream->consumed - term_length);
    /* The receiver takes half a term past this, a padding frame may reach a term further, and
     * subscribers then look at the frame after it. All of that must be clean. */
    int64_t shown = rj_min(stream->consumed,
                           stream->clean + term_length + term_length / 2 - RJ_FRAME_ALIGNMENT);
    shown = rj_min(shown, stream->backing.limit);
    if (shown <= image->shown_consumed) {
        return has_cleaned;
    }
    image->shown_consumed = shown;
    rj_store_release(&image->link.consumed, shown);
    return true;
}

void rj_images_resume(struct rj_images *images, struct rj_driver_image *image, int64_t high_water)
{
    struct rj_services *services = images->streams->services;
    update(services, image);
    struct rj_receiver_message message = addition_of(image);
    message.image.is_resumed = true;
    message.image.complete = received_position(image);
    message.image.high_water = high_water;
    rj_tell_receiver(services, &message);
    if (image->facts.rejection != NULL) {
        message = message_about(image, RJ_RECEIVE_REJECT_IMAGE);
        message.reason = image->facts.rejection;
        rj_tell_receiver(services, &message);
    }
}

/* Subscribers set the pace, but a sender that does not wait for them may be further on. */
static bool extend_log(struct rj_services *services, struct rj_driver_image *image)
{
    struct rj_stream *stream = &image->stream;
    int64_t heard = rj_max(received_position(image), rj_load_relaxed(&image->link.wanted));
    int64_t front = rj_max(stream->consumed, rj_max(heard, stream->window) - stream->window);
    if (!rj_stream_extend(services, stream, front)) {
        return false;
    }
    rj_store_release(&image->link.room, rj_backing_room(&stream->backing));
    return true;
}

static void report_loss(struct rj_images *images, struct rj_driver_image *image, int64_t gaps)
{
    const struct rj_stream *stream = &image->stream;
    int64_t bytes = rj_load_relaxed(&image->link.lost_bytes);
    int64_t epoch_ms = rj_epoch_ms(images->streams->services->now);
    if (image->loss != NULL) {
        rj_loss_record_observe(image->loss, gaps - image->reported_gaps,
                               bytes - image->reported_bytes, epoch_ms);
    } else {
        struct rj_loss_entry entry = {
            .record = {gaps, bytes, epoch_ms, epoch_ms, stream->log.session_id,
                       stream->log.stream_id},
            .channel = rj_text_of(stream->facts.channel),
            .source = rj_text_of(stream->facts.source.text),
        };
        image->loss = rj_loss_report_add(&images->loss_report, &entry);
    }
    image->reported_gaps = gaps;
    image->reported_bytes = bytes;
}

static bool may_rejoin(const struct rj_stream *stream)
{
    RJ_LIST_EACH (subscriber, &stream->subscribers, struct rj_subscriber, link) {
        if (!subscriber->subscription->facts.rejoin) {
            return false;
        }
    }
    return true;
}

/* From here on a SETUP can make a new image of the same session. */
static void take_from_receiver(struct rj_images *images, struct rj_driver_image *image)
{
    struct rj_receiver_message message = message_about(image, RJ_RECEIVE_REMOVE_IMAGE);
    message.blocks_session = image->ending == RJ_IMAGE_TIMED_OUT && !may_rejoin(&image->stream);
    rj_tell_receiver(images->streams->services, &message);
    RJ_LIST_EACH (subscriber, &image->stream.subscribers, struct rj_subscriber, link) {
        if (message.blocks_session) {
            rj_subscriptions_block(images->subscriptions, subscriber->subscription,
                                   message.session_id);
        }
    }
    images->window_packets[image->path] -= image->window_packets;
    rj_receive_endpoints_leave(images->subscriptions->endpoints, image->endpoint);
    image->endpoint = NULL;
}

static void tick_active(struct rj_services *services, struct rj_driver_image *image)
{
    struct rj_stream *stream = &image->stream;
    int64_t front = rj_max(rj_min(rj_subscribers_span(stream).fastest, received_position(image)),
                           stream->consumed);
    const struct rj_subscriber *rested;
    while ((rested = rj_subscribers_rejoin(services, stream, join_position(image))) != NULL) {
        rj_subscriber_announce(services, rested);
    }
    rj_subscribers_check_untethered(services, stream, rj_subscribers_lagging(stream, front));
}

static void tick_draining(struct rj_images *images, struct rj_driver_image *image)
{
    struct rj_services *services = images->streams->services;
    struct rj_stream *stream = &image->stream;
    rj_subscribers_check_untethered(services, stream, received_position(image) - 1);
    bool has_said_so = (services->now.ns - stream->state_ns) / FINAL_STATUS_MESSAGES >=
                       services->config.status_interval_ns;
    if (image->ending == RJ_IMAGE_REVOKED ||
        (has_said_so && rj_subscribers_span(stream).slowest >= received_position(image))) {
        take_from_receiver(images, image);
        rj_stream_enter(services, stream, RJ_STREAM_LINGERING);
        rj_subscribers_dismiss(services, stream);
    }
}

int rj_images_visit(struct rj_images *images, struct rj_driver_image *image)
{
    struct rj_services *services = images->streams->services;
    struct rj_stream *stream = &image->stream;
    int work = update(services, image);
    if (rj_unlikely(services->now.ns >= stream->backing.due_ns)) {
        work += extend_log(services, image);
    }
    /* Both pair with the receiver's releases. */
    int64_t gaps = rj_load_acquire(&image->link.gap_count);
    if (rj_unlikely(gaps != image->reported_gaps)) {
        report_loss(images, image, gaps);
    }
    enum rj_image_ending ending = (enum rj_image_ending)rj_load_acquire(&image->link.ending);
    if (rj_unlikely(ending != image->ending && stream->state == RJ_STREAM_ACTIVE)) {
        image->ending = ending;
        rj_stream_enter(services, stream, RJ_STREAM_DRAINING);
    }
    if (!rj_stream_take_tick(services, stream)) {
        return work;
    }
    if (stream->has_missed_subscriber) {
        link_all(images, image);
    }
    bool has_lingered = stream->state == RJ_STREAM_LINGERING &&
                        services->now.ns - stream->state_ns >= services->config.image_liveness_ns;
    if (has_lingered || !rj_stream_has_subscribers(stream)) {
        rj_images_remove(images, image);
        return RJ_POLL_SET_REMOVED;
    }
    if (stream->state == RJ_STREAM_ACTIVE) {
        tick_active(services, image);
    } else if (stream->state == RJ_STREAM_DRAINING) {
        tick_draining(images, image);
    }
    return work;
}

void rj_images_unlink(struct rj_images *images, struct rj_subscriber *subscriber)
{
    struct rj_driver_image *image = rj_as_image(subscriber->stream);
    rj_subscriber_remove(images->streams->services, subscriber);
    if (!rj_stream_has_subscribers(&image->stream)) {
        rj_images_remove(images, image);
    }
}

static void release(struct rj_services *services, struct rj_retiree *retiree)
{
    struct rj_driver_image *image = RJ_CONTAINER(retiree, struct rj_driver_image, stream.retiree);
    const struct rj_receiver_counters *receiver = &image->receiver;
    struct rj_counter *const counters[] = {receiver->high_water, receiver->position, receiver->naks,
                                           receiver->rtt, receiver->window};
    for (size_t index = 0; index < RJ_COUNT_OF(counters); index++) {
        rj_free_counter(services, counters[index]);
    }
    rj_stream_release(services, &image->stream);
    free(image->facts.rejection);
    free(image);
}

void rj_images_remove(struct rj_images *images, struct rj_driver_image *image)
{
    if (image->endpoint != NULL) {
        take_from_receiver(images, image);
    }
    struct rj_subscriber *subscriber;
    while ((subscriber = rj_subscribers_first(&image->stream)) != NULL) {
        rj_subscriber_remove(images->streams->services, subscriber);
    }
    images->count--;
    rj_streams_remove(images->streams, &image->stream, release);
}
