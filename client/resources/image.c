#include "client/resources/image.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client/link/error.h"
#include "shm/invariant.h"

struct image {
    _Alignas(RJ_CACHE_LINE) struct rj_image handle;
    struct rj_images *images;
    struct rj_list node;
    struct rj_client_log *log;
    struct rj_resource *response; /* a reference, or NULL */
    int32_t references;
    enum rj_image_damage reported_damage;
    int64_t join_position;
    char source[];
};

static struct image *inside(const struct rj_image *handle)
{
    return (struct image *)handle;
}

struct rj_image *rj_image_open(struct rj_images *images, const struct rj_event *event,
                               struct rj_resource *response, struct rj_error *error)
{
    struct rj_counter *counter =
        rj_connection_counter(images->logs->link->connection, event->counter_id);
    int64_t position = counter != NULL ? rj_counter_get(counter) : -1;
    if (position < 0 || position > INT64_MAX / 2 || position % RJ_FRAME_ALIGNMENT != 0) {
        rj_error_set(error, RJ_ERROR_DAMAGED, "the driver gave it counter %d and position %" PRId64,
                     event->counter_id, position);
        return NULL;
    }
    struct rj_client_log *log = rj_client_log_open(images->logs, event->id, event->text, error);
    if (log == NULL) {
        return NULL;
    }
    size_t size = sizeof(struct image) + (size_t)rj_align(event->source.length + 1, RJ_CACHE_LINE);
    struct image *image = aligned_alloc(RJ_CACHE_LINE, size);
    uint8_t *message = malloc((size_t)rj_max_message_length(log->log.term_length));
    if (image == NULL || message == NULL) {
        free(image);
        free(message);
        rj_client_log_release(images->logs, log);
        rj_error_no_memory(error);
        return NULL;
    }
    *image =
        (struct image){.handle = {position, log->log, counter, .has_damage = &images->has_damage,
                                  .message = message, .next_fragment_position = -1},
                       .images = images,
                       .log = log,
                       .response = response != NULL ? rj_resource_retain(response) : NULL,
                       .references = 1,
                       .join_position = position};
    image->handle.log.session_id = event->session_id;
    image->handle.log.stream_id = event->stream_id;
    *(char *)mempcpy(image->source, event->source.bytes, (size_t)event->source.length) = '\0';
    log->file->readers++;
    rj_list_append(&images->list, &image->node);
    return &image->handle;
}

size_t rj_image_event_length(const struct rj_event *event)
{
    return (size_t)event->text.length + (size_t)event->source.length;
}

struct rj_event rj_image_event_copy(const struct rj_event *event, char *texts)
{
    struct rj_event copy = *event;
    copy.text.bytes = memcpy(texts, event->text.bytes, (size_t)event->text.length);
    copy.source.bytes =
        memcpy(texts + event->text.length, event->source.bytes, (size_t)event->source.length);
    return copy;
}

struct rj_image *rj_image_hold(struct rj_image *image)
{
    RJ_ASSERT(inside(image)->references > 0);
    inside(image)->references++;
    return image;
}

static void free_image(struct image *image)
{
    rj_list_remove(&image->node);
    image->log->file->readers--;
    rj_client_log_release(image->images->logs, image->log);
    rj_resource_release(image->response);
    free(image->handle.message);
    free(image);
}

void rj_image_drop(struct rj_image *image)
{
    if (--inside(image)->references == 0) {
        free_image(inside(image));
    }
}

void rj_images_free(struct rj_images *images)
{
    RJ_LIST_EACH (image, &images->list, struct image, node) {
        free_image(image);
    }
}

const struct rj_client_log *rj_image_log(const struct rj_image *image)
{
    return inside(image)->log;
}

struct rj_link *rj_image_link(const struct rj_image *image)
{
    return inside(image)->images->logs->link;
}

void rj_image_retain(struct rj_image *image)
{
    rj_link_lock(rj_image_link(image));
    rj_image_hold(image);
    rj_link_unlock(rj_image_link(image));
}

void rj_image_release(struct rj_image *image)
{
    if (image != NULL) {
        struct rj_link *link = rj_image_link(image);
        rj_link_lock(link);
        rj_image_drop(image);
        rj_link_unlock(link);
    }
}

struct rj_image *rj_images_next_damaged(struct rj_images *images, struct rj_image *after,
                                        struct rj_error *error)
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
    struct rj_list *node = after != NULL ? &inside(after)->node : &images->list;
    while ((node = node->next) != &images->list) {
        struct image *image = RJ_CONTAINER(node, struct image, node);
        enum rj_image_damage damage = rj_load_relaxed(&image->handle.damage);
        if (damage != image->reported_damage) {
            image->reported_damage = damage;
            rj_error_set(error, RJ_ERROR_DAMAGED,
                         "stream %d, session %d from %.100s, near position %" PRId64 ": %s",
                         image->handle.log.stream_id, image->handle.log.session_id, image->source,
                         rj_image_position(&image->handle), explanations[damage]);
            return &image->handle;
        }
    }
    return NULL;
}

int64_t rj_image_id(const struct rj_image *image)
{
    return inside(image)->log->image_id;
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

int32_t rj_image_mtu(const struct rj_image *image)
{
    return image->log.mtu;
}

struct rj_publication *rj_image_response_publication(const struct rj_image *image)
{
    struct rj_resource *response = inside(image)->response;
    return response != NULL ? rj_resource_handle(response) : NULL;
}

int64_t rj_image_respond(const struct rj_image *image, const void *message, size_t length)
{
    struct rj_publication *publication = rj_image_response_publication(image);
    return publication != NULL ? rj_publication_offer(publication, message, length)
                               : RJ_OFFER_CLOSED;
}

const char *rj_image_source(const struct rj_image *image)
{
    return inside(image)->source;
}

int64_t rj_image_join_position(const struct rj_image *image)
{
    return inside(image)->join_position;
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
