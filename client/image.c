/* Opening, describing and rejecting images. Polls are in poll.c. */
#include "client/image.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client/attachment.h"
#include "client/error.h"
#include "client/notice.h"
#include "client/request.h"

static struct rj_image *new_image(const struct rj_log *log, struct rj_text source)
{
    int64_t size = rj_align((int64_t)sizeof(struct rj_image) + source.length + 1, RJ_CACHE_LINE);
    struct rj_image *image = aligned_alloc(RJ_CACHE_LINE, (size_t)size);
    uint8_t *message = malloc((size_t)rj_max_message_length(log->term_length));
    if (image == NULL || message == NULL) {
        free(image);
        free(message);
        return NULL;
    }
    memset(image, 0, (size_t)size);
    memcpy(image->source, source.bytes, (size_t)source.length);
    image->log = *log;
    image->message = message;
    image->next_fragment_position = -1;
    image->references = 1;
    return image;
}

struct rj_image *rj_image_open(struct rj_client *client, const struct rj_event *event,
                               struct rj_error *error)
{
    struct rj_counter *counter = rj_attachment_counter(client->attachment, event->counter_id);
    int64_t position = counter != NULL ? rj_counter_get(counter) : -1;
    if (position < 0 || position > INT64_MAX / 2 || position % RJ_FRAME_ALIGNMENT != 0) {
        rj_error_set(error, RJ_ERROR_DAMAGED, "the driver gave it counter %d and position %" PRId64,
                     event->counter_id, position);
        return NULL;
    }
    struct rj_client_log *mapped = rj_client_log_open(client, event->id, event->text, error);
    if (mapped == NULL) {
        return NULL;
    }
    struct rj_image *image = new_image(&mapped->log, event->source);
    if (image == NULL) {
        rj_client_log_release(client, mapped);
        rj_error_no_memory(error);
        return NULL;
    }
    mapped->readers++;
    image->mapped = mapped;
    image->client = client;
    image->id = event->id;
    image->log.session_id = event->session_id;
    image->log.stream_id = event->stream_id;
    image->position_counter = counter;
    image->position = position;
    image->join_position = position;
    rj_list_append(&client->images, &image->link);
    return image;
}

void rj_image_drop(struct rj_image *image)
{
    if (--image->references == 0) {
        rj_list_remove(&image->link);
        image->mapped->readers--;
        rj_client_log_release(image->client, image->mapped);
        free(image->message);
        free(image);
    }
}

void rj_image_retain(struct rj_image *image)
{
    rj_client_lock(image->client);
    image->references++;
    rj_client_unlock(image->client);
}

void rj_image_release(struct rj_image *image)
{
    if (image != NULL) {
        struct rj_client *client = image->client;
        rj_client_lock(client);
        rj_image_drop(image);
        rj_client_unlock(client);
    }
}

void rj_images_report_damage(struct rj_client *client)
{
    static const char *const explanations[] = {
        [RJ_IMAGE_BAD_FRAME] =
            "a frame has an impossible length, and the image cannot get past it. "
            "Reject the image, or close the subscription",
        [RJ_IMAGE_OVERWRITTEN] =
            "the log has been overwritten there, and the image cannot go on. An untethered "
            "subscriber was lapped and should poll more often; any other should reject the image",
        [RJ_IMAGE_LONG_MESSAGE] = "a message longer than the term length allows was skipped",
    };
    /* Pairs with the release in mark_damaged(). */
    (void)__atomic_exchange_n(&client->watch.has_damage, false, __ATOMIC_ACQ_REL);
    RJ_LIST_EACH (image, &client->images, struct rj_image, link) {
        enum rj_image_damage damage = rj_load_relaxed(&image->damage);
        if (damage == image->reported_damage) {
            continue;
        }
        image->reported_damage = damage;
        struct rj_error error;
        rj_error_set(&error, RJ_ERROR_DAMAGED,
                     "stream %d, session %d from %.100s, near position %" PRId64 ": %s",
                     image->log.stream_id, image->log.session_id, image->source,
                     rj_image_position(image), explanations[damage]);
        struct rj_client_notice notice = rj_client_notice_of(RJ_NOTICE_ERROR, &error);
        notice.image = image;
        rj_client_post(client, NULL, notice);
    }
}

int64_t rj_image_id(const struct rj_image *image)
{
    return image->id;
}

int32_t rj_image_session_id(const struct rj_image *image)
{
    return image->log.session_id;
}

int32_t rj_image_initial_term_id(const struct rj_image *image)
{
    return image->log.initial_term_id;
}

int32_t rj_image_term_length(const struct rj_image *image)
{
    return image->log.term_length;
}

const char *rj_image_source(const struct rj_image *image)
{
    return image->source;
}

int64_t rj_image_join_position(const struct rj_image *image)
{
    return image->join_position;
}

int64_t rj_image_position(const struct rj_image *image)
{
    return rj_load_relaxed(&image->position);
}

int64_t rj_image_end_position(const struct rj_image *image)
{
    return rj_load_acquire(&image->log.metadata->end_position);
}

bool rj_image_is_end_of_stream(const struct rj_image *image)
{
    return rj_image_position(image) >= rj_image_end_position(image);
}

bool rj_image_is_revoked(const struct rj_image *image)
{
    return rj_load_acquire(&image->log.metadata->is_revoked) == 1;
}

bool rj_image_is_closed(const struct rj_image *image)
{
    return rj_load_acquire(&image->is_closed);
}

int32_t rj_image_transport_count(const struct rj_image *image)
{
    return rj_image_is_closed(image)
               ? 0
               : rj_load_acquire(&image->log.metadata->active_transport_count);
}

struct rj_request *rj_image_reject_async(struct rj_image *image, const char *reason,
                                         struct rj_error *error)
{
    struct rj_client *client = image->client;
    size_t length = reason != NULL ? strlen(reason) : 0;
    if (length > RJ_REJECT_REASON_MAX) {
        rj_error_too_long(error, "reason", length, RJ_REJECT_REASON_MAX);
        return NULL;
    }
    struct rj_command command = {
        .type = RJ_COMMAND_REJECT_IMAGE,
        .target_id = image->id,
        .argument = rj_image_position(image),
        .stream_id = image->log.stream_id,
        .text = {reason, (int32_t)length},
    };
    struct rj_request *request = NULL;
    rj_client_lock(client);
    /* To a later driver, the id means something else. */
    if (client->state == RJ_CLIENT_ATTACHED && image->mapped->attachment != client->attachment) {
        rj_error_set(error, RJ_ERROR_INVALID_ARGUMENT,
                     "the image ended with an earlier driver, so there is nothing to reject");
    } else {
        request = rj_request_send(client, RJ_REQUEST_TELL, &command, RJ_REQUEST_ASYNC, error);
    }
    rj_client_unlock(client);
    return request;
}

bool rj_image_reject(struct rj_image *image, const char *reason, int64_t timeout_ns,
                     struct rj_error *error)
{
    return rj_request_finish(rj_image_reject_async(image, reason, error), timeout_ns, NULL, error);
}
