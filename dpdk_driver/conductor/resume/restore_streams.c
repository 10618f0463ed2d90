#include "dpdk_driver/conductor/resume/restore_streams.h"

#include "dpdk_driver/conductor/resources/responses.h"
#include "dpdk_driver/conductor/services/needs.h"

static int64_t span_of(int32_t term_length)
{
    return RJ_LOG_PARTITIONS * (int64_t)term_length;
}

static bool is_between(int64_t position, int64_t low, int64_t high)
{
    return position >= low && position <= high && position % RJ_FRAME_ALIGNMENT == 0;
}

/* A position that clients can write to, or `low` if it is junk. */
static int64_t sound(const struct rj_stream *stream, int64_t position, int64_t low)
{
    return is_between(position, low, stream->clean + span_of(stream->log.term_length)) ? position
                                                                                       : low;
}

static enum rj_step check_stream(struct rj_restorer *restorer, struct rj_log_file *file)
{
    const struct rj_stream_record *body = &restorer->record.body.stream;
    RJ_EXPECT(restorer, rj_term_length_is_valid(body->term_length) && rj_mtu_is_valid(body->mtu) &&
                            body->window > 0 && body->window <= body->term_length / 2 &&
                            body->state <= RJ_STREAM_LINGERING && body->id >= 0 &&
                            rj_streams_find(&restorer->resources->streams, body->id) == NULL);
    int64_t most = ((int64_t)body->term_length << 31) - 1;
    RJ_EXPECT(restorer, is_between(body->start, 0, most) && is_between(body->clean, 0, most) &&
                            body->clean >= body->start &&
                            is_between(body->consumed, body->clean,
                                       body->clean + span_of(body->term_length)) &&
                            body->backed_length >= 0 && body->backed_length <= most &&
                            rj_record_log_file(&restorer->record, file));
    restorer->restoration.file = file;
    restorer->restoration.backed_length = body->backed_length;
    restorer->task.command.client_id = body->owner_id;
    restorer->task.command.correlation_id = body->id;
    restorer->task.command.stream_id = body->stream_id;
    return RJ_STEP_DONE;
}

static void set_progress(struct rj_restorer *restorer, struct rj_stream *stream)
{
    const struct rj_stream_record *body = &restorer->record.body.stream;
    int64_t noted = rj_load_acquire(rj_log_clean_note(&stream->log));
    stream->clean =
        is_between(noted, body->clean, rj_log_max_position(&stream->log)) ? noted : body->clean;
    stream->consumed = rj_max(body->consumed, stream->clean);
    rj_stream_enter(restorer->services, stream, (enum rj_stream_state)body->state);
}

/* The defaults that shaped its log may have changed, and its session was chosen for it. */
static enum rj_step read_uri(struct rj_restorer *restorer, struct rj_channel *uri)
{
    const struct rj_publication_record *body = &restorer->record.body.publication;
    const struct rj_stream_record *stream = &body->stream;
    struct rj_channel_defaults defaults = restorer->services->config.channel;
    defaults.options.term_length = defaults.ipc_term_length = stream->term_length;
    defaults.options.mtu = defaults.ipc_mtu = stream->mtu;
    defaults.options.publication_window = defaults.ipc_publication_window = 0;
    RJ_REQUIRE(rj_step_of(rj_channel_parse(uri, restorer->task.command.text, RJ_USE_PUBLICATION,
                                           &defaults, restorer->task.fault)));
    uri->stated |= RJ_STATED_SESSION_ID | RJ_STATED_POSITION;
    uri->session_id = stream->session_id;
    uri->initial_term_id = stream->initial_term_id;
    uri->term_id = rj_term_id_add(stream->initial_term_id, stream->start / stream->term_length);
    uri->term_offset = (int32_t)(stream->start % stream->term_length);
    uri->options.term_length = stream->term_length;
    uri->options.mtu = stream->mtu;
    uri->options.publication_window = stream->window;
    uri->options.is_sparse = stream->is_sparse;
    uri->options.spies_simulate_connection = body->spies_simulate_connection;
    return RJ_STEP_DONE;
}

enum rj_step rj_restore_publication(struct rj_restorer *restorer)
{
    const struct rj_publication_record *body = &restorer->record.body.publication;
    struct rj_publications *publications = &restorer->resources->publications;
    struct rj_task *task = &restorer->task;
    struct rj_endpoint *endpoint =
        rj_endpoints_find(&publications->endpoints->all, body->stream.endpoint_id);
    struct rj_log_file file;
    struct rj_channel uri;
    RJ_REQUIRE(check_stream(restorer, &file));
    RJ_REQUIRE(read_uri(restorer, &uri));
    bool is_active = body->stream.state == RJ_STREAM_ACTIVE;
    RJ_EXPECT(restorer, uri.is_ipc == (endpoint == NULL) &&
                            is_active == (body->end_position == INT64_MAX) &&
                            body->end_position >= 0 && !(is_active && body->is_revoked) &&
                            (endpoint == NULL ||
                             rj_publications_session_holder(publications, endpoint, uri.session_id,
                                                            body->stream.stream_id) == NULL));
    task->command.type =
        body->is_exclusive ? RJ_COMMAND_ADD_EXCLUSIVE_PUBLICATION : RJ_COMMAND_ADD_PUBLICATION;
    RJ_REQUIRE(rj_publications_need_log(
        publications, task, &uri,
        endpoint != NULL ? rj_endpoint_first_socket(endpoint)->path : RJ_PATH_KERNEL, false));
    struct rj_driver_publication *publication =
        rj_publications_add(publications, task, &uri, endpoint);
    set_progress(restorer, &publication->stream);
    publication->facts.start_term_id = body->start_term_id;
    publication->facts.start_term_offset = body->start_term_offset;
    publication->end_position = body->end_position;
    publication->is_revoked = body->is_revoked;
    publication->is_wanted = body->is_wanted;
    publication->has_had_subscribers = body->has_had_subscribers;
    if (body->is_rejected) {
        publication->rejected_until_ns =
            rj_after(restorer->services->now.ns, restorer->services->config.image_liveness_ns);
    }
    return RJ_STEP_DONE;
}

enum rj_step rj_start_publication(struct rj_restorer *restorer)
{
    const struct rj_publication_record *body = &restorer->record.body.publication;
    struct rj_driver_publication *publication =
        rj_publications_find(&restorer->resources->publications, body->stream.id);
    struct rj_stream *stream = &publication->stream;
    struct rj_log_metadata *metadata = stream->log.metadata;
    publication->furthest = sound(stream, body->furthest, stream->consumed);
    publication->limit = rj_counter_get(publication->limit_counter);
    if (publication->limit < 0 ||
        publication->limit > stream->clean + span_of(stream->log.term_length)) {
        publication->limit = stream->consumed;
        rj_counter_set(publication->limit_counter, publication->limit);
    }
    publication->is_connected = rj_load_acquire(&metadata->is_connected) != 0;
    /* The predecessor may have begun to end it, and not committed that. */
    rj_store_release(&metadata->is_revoked, publication->is_revoked);
    rj_store_release(&metadata->end_position, publication->end_position);
    if (publication->endpoint != NULL) {
        const struct rj_sender_counters *sender = &publication->sender;
        publication->furthest =
            sound(stream, rj_counter_get(sender->position), publication->furthest);
        rj_counter_set(sender->position, publication->furthest);
        int64_t limit = rj_min(rj_counter_get(sender->limit), publication->furthest + INT32_MAX);
        rj_publications_give_to_sender(restorer->services, publication,
                                       rj_max(limit, stream->backing.start), true);
    }
    if (stream->state != RJ_STREAM_ACTIVE) {
        rj_publication_tell_sender(restorer->services, publication, RJ_SEND_END_PUBLICATION);
    } else if (publication->publishers == 0) {
        rj_publication_drain(restorer->services, publication);
    }
    return RJ_STEP_DONE;
}

enum rj_step rj_restore_invitation(struct rj_restorer *restorer)
{
    const struct rj_publication_record *body = &restorer->record.body.publication;
    rj_responses_resume(restorer->resources,
                        rj_publications_find(&restorer->resources->publications, body->stream.id),
                        body->awaits_requester);
    return RJ_STEP_DONE;
}

static bool has_twin(const struct rj_images *images, const struct rj_stream_record *body)
{
    RJ_EACH_IMAGE (image, images, body->stream_id) {
        if (image->endpoint != NULL && image->endpoint->facts.id == body->endpoint_id &&
            image->stream.log.session_id == body->session_id) {
            return true;
        }
    }
    return false;
}

/* It is made as from a SETUP, for a subscription that stands in for the one that it was made for.
 */
enum rj_step rj_restore_image(struct rj_restorer *restorer)
{
    const struct rj_image_record *body = &restorer->record.body.image;
    const struct rj_stream_record *was = &body->stream;
    struct rj_resources *resources = restorer->resources;
    struct rj_task *task = &restorer->task;
    char channel[RJ_CHANNEL_MAX + 1] = "";
    struct rj_driver_subscription wish = {
        .registration.client_id = was->owner_id,
        .facts = {.channel = memcpy(channel, restorer->record.texts[0].bytes,
                                    (size_t)restorer->record.texts[0].length),
                  .is_reliable = body->is_reliable,
                  .group = body->is_group ? RJ_GROUP_YES : RJ_GROUP_NO},
        .endpoint = rj_endpoints_find(&resources->receive_endpoints.all, was->endpoint_id),
    };
    const struct rj_transport *transport =
        rj_transports_find(&resources->receive_endpoints, body->transport_id);
    bool has_transport = transport != NULL && transport->socket.endpoint == wish.endpoint;
    struct rj_log_file file;
    RJ_REQUIRE(check_stream(restorer, &file));
    RJ_EXPECT(restorer,
              (wish.endpoint == NULL) == (was->state == RJ_STREAM_LINGERING) &&
                  body->ending <= RJ_IMAGE_TIMED_OUT && was->mtu <= was->window &&
                  (body->ending == RJ_IMAGE_FLOWING) == (was->state == RJ_STREAM_ACTIVE) &&
                  rj_is_sound_address(&body->source) && !has_twin(&resources->images, was));
    RJ_REQUIRE(rj_need_room(task, resources->images.count, restorer->services->limits.images,
                            "images", "ramjet.limit.images"));
    struct rj_log_wish log = {
        was->id,
        true,
        was->term_length,
        was->is_sparse,
        was->start,
        .path = has_transport ? rj_socket_of(&transport->socket)->path : RJ_PATH_KERNEL};
    RJ_REQUIRE(rj_need_log(task, &log));
    task->message.id = has_transport ? body->transport_id : 0;
    task->message.image_id = was->id;
    task->message.source = body->source;
    task->message.setup = (struct rj_setup_frame){
        .header.flags = body->wants_response ? RJ_SETUP_FLAG_SEND_RESPONSE : 0,
        .session_id = was->session_id,
        .stream_id = was->stream_id,
        .initial_term_id = was->initial_term_id,
        .term_length = was->term_length,
        .mtu = was->mtu,
    };
    struct rj_driver_image *image = rj_images_enter(&resources->images, task, &wish, was->window);
    set_progress(restorer, &image->stream);
    image->ending = (enum rj_image_ending)body->ending;
    image->link.ending = body->ending;
    if (body->is_rejected) {
        image->facts.rejection =
            rj_reserve_copy_text(&restorer->services->reserve, restorer->record.texts[2]);
    }
    return RJ_STEP_DONE;
}

/* The receiver moves its counter after it has written a datagram, so there may be more. */
static int64_t end_of_frames(const struct rj_stream *stream, int64_t position)
{
    const struct rj_log *log = &stream->log;
    for (;;) {
        int32_t length = rj_load_acquire(&rj_log_frame(log, position)->length);
        int64_t next = position + rj_align(length, RJ_FRAME_ALIGNMENT);
        if (length < RJ_FRAME_HEADER || length > rj_log_term_remainder(log, position) ||
            next >= stream->clean + span_of(log->term_length)) {
            return position;
        }
        position = next;
    }
}

/* A datagram past the first gap may be half written, and look whole. So all of that is zeroed, and
 * asked for again. No subscriber can see it yet. */
static void drop_what_follows(const struct rj_stream *stream, int64_t complete, int64_t high_water)
{
    int64_t room = rj_max(rj_backing_room(&stream->backing), high_water);
    int64_t end = rj_min(rj_min(high_water + stream->log.mtu, room),
                         stream->clean + span_of(stream->log.term_length));
    while (end - complete >= RJ_FRAME_ALIGNMENT) {
        complete = rj_log_clean(&stream->log, complete, end, INT64_MAX);
    }
}

enum rj_step rj_start_image(struct rj_restorer *restorer)
{
    struct rj_driver_image *image = rj_as_image(
        rj_streams_find(&restorer->resources->streams, restorer->record.body.stream.id));
    struct rj_stream *stream = &image->stream;
    const struct rj_log_metadata *metadata = stream->log.metadata;
    if (image->endpoint == NULL) {
        return RJ_STEP_DONE;
    }
    int64_t complete = end_of_frames(
        stream, sound(stream, rj_counter_get(image->receiver.position), stream->consumed));
    int64_t high_water = sound(stream, rj_counter_get(image->receiver.high_water), complete);
    rj_counter_set(image->receiver.position, complete);
    drop_what_follows(stream, complete, high_water);
    /* Its sender may have been told that it is over, and be gone. */
    if (image->ending == RJ_IMAGE_FLOWING && rj_load_acquire(&metadata->end_position) <= complete) {
        image->link.ending = metadata->is_revoked ? RJ_IMAGE_REVOKED : RJ_IMAGE_COMPLETE;
    }
    rj_images_resume(&restorer->resources->images, image, high_water);
    return RJ_STEP_DONE;
}

enum rj_step rj_restore_subscriber(struct rj_restorer *restorer)
{
    const struct rj_subscriber_record *body = &restorer->record.body.subscriber;
    struct rj_driver_subscription *subscription =
        rj_restored(restorer, RJ_SAVED_SUBSCRIPTION, body->subscription);
    struct rj_stream *stream = rj_streams_find(&restorer->resources->streams, body->stream_id);
    RJ_EXPECT(restorer,
              subscription != NULL && stream != NULL &&
                  stream->is_image == (subscription->endpoint != NULL) && body->state >= 0 &&
                  body->state <= RJ_SUBSCRIBER_REJECTED &&
                  restorer->record.counters.count == (body->state != RJ_SUBSCRIBER_CLOSED));
    RJ_LIST_EACH (other, &stream->subscribers, struct rj_subscriber, link) {
        RJ_EXPECT(restorer, other->subscription != subscription);
    }
    RJ_LIST_EACH (other, &stream->resting_subscribers, struct rj_subscriber, link) {
        RJ_EXPECT(restorer, other->subscription != subscription);
    }
    rj_subscribers_restore(restorer->services, stream, subscription, rj_restored_counter(restorer),
                           (enum rj_subscriber_state)body->state);
    return RJ_STEP_DONE;
}
