#include "client/resources/subscription.h"

#include <stdio.h>
#include <stdlib.h>

#include "client/link/error.h"
#include "client/resources/uri.h"
#include "shm/invariant.h"

#define GRACE_NS (50 * RJ_MILLISECOND)
#define REOPEN_INTERVAL_NS (100 * RJ_MILLISECOND)

/* Each of its lists holds a reference to each of its images. */
struct subscription {
    struct rj_resource resource;
    struct rj_subscriptions *subscriptions;
    struct rj_list replaced_lists; /* oldest first */
    struct rj_list untidy_node;    /* with a reference, while there are any */
    int64_t version;
    int image_count;
    struct rj_response_plan response_plan;
    struct rj_subscription handle;
};

static struct subscription *inside(const struct rj_subscription *handle)
{
    return RJ_CONTAINER(handle, struct subscription, handle);
}

struct rj_resource *rj_subscription_resource(struct rj_subscription *handle)
{
    return handle != NULL ? &inside(handle)->resource : NULL;
}

struct rj_response_plan *rj_subscription_response_plan(struct rj_resource *resource)
{
    return &((struct subscription *)resource)->response_plan;
}

bool rj_subscription_has_frames(const struct rj_resource *resource)
{
    const struct rj_image_list *list = ((const struct subscription *)resource)->handle.list;
    for (int at = 0; list != NULL && at < list->count; at++) {
        const struct rj_image *image = list->images[at];
        enum rj_image_damage damage = rj_load_relaxed(&image->damage);
        if (!image->is_closed && (damage == RJ_IMAGE_SOUND || damage == RJ_IMAGE_LONG_MESSAGE) &&
            rj_load_relaxed(&rj_log_frame(&image->log, rj_image_position(image))->length) > 0) {
            return true;
        }
    }
    return false;
}

static void free_list(struct rj_image_list *list)
{
    for (int at = 0; at < list->count; at++) {
        rj_image_drop(list->images[at]);
    }
    rj_list_remove(&list->node);
    free(list);
}

static void tidy(struct subscription *subscription, int64_t now_ns)
{
    /* Both pair with releases in poll_subscription(). Once it is closed, no new poll can begin. */
    int64_t seen_version = rj_load_acquire(&subscription->handle.seen_version);
    bool is_outside = !rj_load_acquire(&subscription->handle.is_polling);
    RJ_LIST_EACH (list, &subscription->replaced_lists, struct rj_image_list, node) {
        bool is_settled =
            subscription->resource.is_closed || now_ns - GRACE_NS >= list->replaced_ns;
        if (list->version >= seen_version && !(is_outside && is_settled)) {
            return;
        }
        free_list(list);
    }
    if (is_outside || !subscription->resource.is_closed) {
        rj_list_remove(&subscription->untidy_node);
        rj_resource_release(&subscription->resource);
    }
}

void rj_subscriptions_tend(struct rj_subscriptions *subscriptions, int64_t now_ns)
{
    RJ_LIST_EACH (subscription, &subscriptions->untidy, struct subscription, untidy_node) {
        tidy(subscription, now_ns);
    }
    /* Pairs with the release in mark_damaged(). */
    if (__atomic_exchange_n(&subscriptions->images.has_damage, false, __ATOMIC_ACQ_REL)) {
        struct rj_error error;
        struct rj_image *image = NULL;
        while ((image = rj_images_next_damaged(&subscriptions->images, image, &error)) != NULL) {
            rj_notices_add(subscriptions->notices, NULL,
                           RJ_NOTICE(RJ_NOTICE_ERROR, .error = &error, .image = image));
        }
    }
}

static void mark_untidy(struct subscription *subscription)
{
    if (rj_list_is_empty(&subscription->untidy_node)) {
        rj_resource_retain(&subscription->resource);
        rj_list_append(&subscription->subscriptions->untidy, &subscription->untidy_node);
    }
}

static void publish(struct subscription *subscription, struct rj_image_list *list)
{
    struct rj_image_list *old = subscription->handle.list;
    rj_store_release(&subscription->handle.list, list);
    if (old != NULL) {
        old->replaced_ns = rj_link_coarse_now(subscription->resource.all->link);
        rj_list_append(&subscription->replaced_lists, &old->node);
        mark_untidy(subscription);
    }
}

/* Publishes the open images, and `added` unless it is NULL. */
static bool rebuild(struct subscription *subscription, struct rj_image *added)
{
    const struct rj_image_list *old = subscription->handle.list;
    size_t count = (size_t)subscription->image_count + (added != NULL);
    if (count == 0) {
        publish(subscription, NULL);
        return true;
    }
    struct rj_image_list *list = malloc(sizeof(*list) + count * sizeof(struct rj_image *));
    if (list == NULL) {
        return false;
    }
    *list = (struct rj_image_list){.version = ++subscription->version};
    for (int at = 0; old != NULL && at < old->count; at++) {
        if (!old->images[at]->is_closed) {
            list->images[list->count++] = rj_image_hold(old->images[at]);
        }
    }
    if (added != NULL) {
        list->images[list->count++] = rj_image_hold(added);
    }
    RJ_ASSERT((size_t)list->count == count);
    publish(subscription, list);
    rj_store_release(&subscription->image_count, list->count);
    return true;
}

static void announce(struct subscription *subscription, enum rj_client_notice_kind kind,
                     struct rj_image *image)
{
    if (!subscription->resource.is_closed) {
        rj_notices_add(subscription->subscriptions->notices, &subscription->resource,
                       RJ_NOTICE(kind, .image = image));
    }
}

static void end_image(struct subscription *subscription, struct rj_image *image)
{
    rj_store_release(&image->is_closed, true);
    rj_store_release(&subscription->image_count, subscription->image_count - 1);
    announce(subscription, RJ_NOTICE_IMAGE_UNAVAILABLE, image);
}

static struct subscription *find(const struct rj_subscriptions *subscriptions, int64_t id)
{
    struct rj_key key = {id, RJ_RESOURCE_SUBSCRIPTION};
    return (struct subscription *)rj_resource_find(subscriptions->all, key, NULL);
}

/* It is no failure if the subscription has gone by the time that the log is mapped. */
static bool open_image(struct rj_subscriptions *subscriptions, const struct rj_event *event,
                       struct rj_resource *response, struct rj_error *error)
{
    struct rj_image *image = rj_image_open(&subscriptions->images, event, response, error);
    struct subscription *subscription = find(subscriptions, event->other_id);
    bool is_listed = image != NULL && subscription != NULL &&
                     (rebuild(subscription, image) || rj_error_no_memory(error));
    if (is_listed) {
        announce(subscription, RJ_NOTICE_IMAGE_AVAILABLE, image);
    }
    if (image != NULL) {
        rj_image_drop(image);
    }
    return is_listed || subscription == NULL;
}

/* An image that could not be opened. The driver holds its stream back for it, so it is tried again
 * until the driver withdraws it. */
struct unopened_image {
    struct rj_list node;
    int64_t retry_ns;
    struct rj_resource *response; /* a reference, or NULL */
    struct rj_event event;
    char texts[];
};

static void keep_unopened(struct rj_subscriptions *subscriptions, const struct rj_event *event,
                          struct rj_resource *response)
{
    struct unopened_image *kept = malloc(sizeof(*kept) + rj_image_event_length(event));
    if (kept != NULL) {
        *kept = (struct unopened_image){.response =
                                            response != NULL ? rj_resource_retain(response) : NULL};
        kept->event = rj_image_event_copy(event, kept->texts);
        rj_list_append(&subscriptions->unopened, &kept->node);
    }
}

static void free_unopened(struct unopened_image *kept)
{
    rj_list_remove(&kept->node);
    rj_resource_release(kept->response);
    free(kept);
}

/* The one with this id, or with RJ_NULL_ID all of the subscription's. */
static void forget_unopened(struct subscription *subscription, int64_t id)
{
    RJ_LIST_EACH (kept, &subscription->subscriptions->unopened, struct unopened_image, node) {
        if (kept->event.other_id == subscription->resource.target_id &&
            (id == RJ_NULL_ID || id == kept->event.id)) {
            free_unopened(kept);
        }
    }
}

void rj_subscriptions_reopen(struct rj_subscriptions *subscriptions)
{
    const struct rj_link *link = subscriptions->all->link;
    struct rj_error ignored;
    struct unopened_image *kept;
    while ((kept = RJ_LIST_FIRST(&subscriptions->unopened, struct unopened_image, node)) != NULL &&
           rj_link_coarse_now(link) >= kept->retry_ns) {
        rj_list_remove(&kept->node);
        if (open_image(subscriptions, &kept->event, kept->response, &ignored)) {
            free_unopened(kept);
        } else {
            kept->retry_ns = rj_link_coarse_now(link) + REOPEN_INTERVAL_NS;
            rj_list_append(&subscriptions->unopened, &kept->node);
        }
    }
}

/* An IPC destination that was added twice gives two images with one id; the older goes first. */
static void remove_image(struct subscription *subscription, int64_t id)
{
    const struct rj_image_list *list = subscription->handle.list;
    for (int at = 0; list != NULL && at < list->count; at++) {
        if (rj_image_log(list->images[at])->id == id && !list->images[at]->is_closed) {
            end_image(subscription, list->images[at]);
            rebuild(subscription, NULL); /* if it fails, polls pass over the closed image */
            return;
        }
    }
    forget_unopened(subscription, id);
}

void rj_subscriptions_on_image(struct rj_subscriptions *subscriptions, const struct rj_event *event,
                               struct rj_resource *response)
{
    struct subscription *subscription = find(subscriptions, event->other_id);
    struct rj_error error;
    if (subscription != NULL && event->type == RJ_EVENT_UNAVAILABLE_IMAGE) {
        remove_image(subscription, event->id);
    } else if (subscription != NULL && !open_image(subscriptions, event, response, &error)) {
        if (error.code != RJ_ERROR_DAMAGED) {
            keep_unopened(subscriptions, event, response);
        }
        rj_error_prefix(&error, "cannot read stream %d, session %d from %.*s", event->stream_id,
                        event->session_id, RJ_TEXT_ARGUMENTS(event->source));
        rj_notices_add(subscriptions->notices, &subscription->resource,
                       RJ_NOTICE(RJ_NOTICE_ERROR, .error = &error));
    }
}

static bool bind_subscription(struct rj_resource *resource, const struct rj_event *event,
                              struct rj_error *error)
{
    resource->target_id = resource->registration_id;
    resource->status_counter_id = event->status_counter_id;
    return rj_resource_index(resource,
                             (struct rj_key){resource->target_id, RJ_RESOURCE_SUBSCRIPTION}, error);
}

static void unbind_subscription(struct rj_resource *resource)
{
    struct subscription *subscription = (struct subscription *)resource;
    forget_unopened(subscription, RJ_NULL_ID);
    const struct rj_image_list *list = subscription->handle.list;
    for (int at = 0; list != NULL && at < list->count; at++) {
        if (!list->images[at]->is_closed) {
            end_image(subscription, list->images[at]);
        }
    }
    publish(subscription, NULL);
    if (resource->is_closed) {
        /* Unless its own handler is closing it, this frees the images at once. */
        mark_untidy(subscription);
        tidy(subscription, 0);
    }
}

static void destroy_subscription(struct rj_resource *resource)
{
    free(rj_subscription_response_plan(resource)->channel);
}

struct rj_resource *rj_subscription_new(struct rj_subscriptions *subscriptions, const char *channel,
                                        int32_t stream_id, struct rj_error *error)
{
    static const struct rj_resource_kind kind = {
        .class = RJ_RESOURCE_SUBSCRIPTION,
        .add_command = RJ_COMMAND_ADD_SUBSCRIPTION,
        .remove_command = RJ_COMMAND_REMOVE_SUBSCRIPTION,
        .reply = RJ_EVENT_SUBSCRIPTION_READY,
        .size = sizeof(struct subscription),
        .handle_offset = offsetof(struct subscription, handle),
        .bind = bind_subscription,
        .unbind = unbind_subscription,
        .destroy = destroy_subscription,
    };
    struct rj_resource *resource =
        rj_resource_new_channel(subscriptions->all, &kind, channel, stream_id, error);
    if (resource != NULL) {
        struct subscription *subscription = (struct subscription *)resource;
        subscription->subscriptions = subscriptions;
        rj_list_init(&subscription->replaced_lists);
        rj_list_init(&subscription->untidy_node);
    }
    return resource;
}

const char *rj_subscription_channel(const struct rj_subscription *subscription)
{
    return inside(subscription)->resource.text;
}

int32_t rj_subscription_stream_id(const struct rj_subscription *subscription)
{
    return inside(subscription)->resource.stream_id;
}

int64_t rj_subscription_registration_id(const struct rj_subscription *subscription)
{
    return rj_load_relaxed(&inside(subscription)->resource.registration_id);
}

int rj_subscription_image_count(const struct rj_subscription *subscription)
{
    return rj_load_acquire(&inside(subscription)->image_count);
}

bool rj_subscription_is_connected(const struct rj_subscription *subscription)
{
    return rj_subscription_image_count(subscription) > 0;
}

struct rj_image *rj_subscription_image_at(struct rj_subscription *subscription, int index)
{
    struct rj_image *image = NULL;
    rj_link_lock(inside(subscription)->resource.all->link);
    const struct rj_image_list *list = subscription->list;
    if (list != NULL && index >= 0 && index < list->count) {
        image = rj_image_hold(list->images[index]);
    }
    rj_link_unlock(inside(subscription)->resource.all->link);
    return image;
}

struct rj_image *rj_subscription_image_of_session(struct rj_subscription *subscription,
                                                  int32_t session_id)
{
    struct rj_image *image = NULL;
    rj_link_lock(inside(subscription)->resource.all->link);
    const struct rj_image_list *list = subscription->list;
    for (int at = 0; list != NULL && at < list->count && image == NULL; at++) {
        if (list->images[at]->log.session_id == session_id) {
            image = rj_image_hold(list->images[at]);
        }
    }
    rj_link_unlock(inside(subscription)->resource.all->link);
    return image;
}

enum rj_client_channel_status rj_subscription_channel_status(struct rj_subscription *subscription)
{
    return rj_resource_channel_status(&inside(subscription)->resource);
}

int rj_subscription_local_addresses(struct rj_subscription *subscription,
                                    struct rj_client_address *addresses, int capacity)
{
    return rj_resource_local_addresses(&inside(subscription)->resource, addresses, capacity);
}

int rj_subscription_resolved_channel(struct rj_subscription *subscription, char *text, size_t size)
{
    const char *channel = rj_subscription_channel(subscription);
    struct rj_text endpoint = rj_uri_value(channel, "endpoint");
    const char *end = endpoint.bytes + endpoint.length;
    if (endpoint.length < 2 || memcmp(end - 2, ":0", 2) != 0 || rj_uri_is(channel, RJ_URI_SPY)) {
        return snprintf(text, size, "%s", channel);
    }
    struct rj_client_address address;
    const char *port = rj_subscription_local_addresses(subscription, &address, 1) > 0
                           ? strrchr(address.text, ':')
                           : NULL;
    return port != NULL
               ? snprintf(text, size, "%.*s%s%s", (int)(end - 2 - channel), channel, port, end)
               : -1;
}
