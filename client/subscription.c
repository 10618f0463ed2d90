/* Adding and closing subscriptions, and keeping their images. Polls are in poll.c. */
#include "client/subscription.h"

#include <stdlib.h>

#include "client/error.h"
#include "client/notice.h"
#include "client/request.h"

#define GRACE_NS (50 * RJ_MILLISECOND)
#define REOPEN_INTERVAL_NS (100 * RJ_MILLISECOND)

static void free_list(struct rj_image_list *list)
{
    for (int at = 0; at < list->count; at++) {
        rj_image_drop(list->images[at]);
    }
    rj_list_remove(&list->link);
    free(list);
}

static void tidy(struct rj_subscription *subscription, int64_t now_ns)
{
    /* Both pair with releases in poll_subscription(). Once it is closed, no new poll can begin. */
    int64_t seen_version = rj_load_acquire(&subscription->seen_version);
    bool is_outside = !rj_load_acquire(&subscription->is_polling);
    RJ_LIST_EACH (list, &subscription->replaced_lists, struct rj_image_list, link) {
        bool is_settled = subscription->holding.is_closed || now_ns - GRACE_NS >= list->replaced_ns;
        if (list->version >= seen_version && !(is_outside && is_settled)) {
            return;
        }
        free_list(list);
    }
    if (is_outside || !subscription->holding.is_closed) {
        rj_list_remove(&subscription->untidy_link);
        rj_holding_release(&subscription->holding);
    }
}

void rj_subscriptions_tidy(struct rj_client *client, int64_t now_ns)
{
    RJ_LIST_EACH (subscription, &client->untidy_subscriptions, struct rj_subscription,
                  untidy_link) {
        tidy(subscription, now_ns);
    }
}

static void mark_untidy(struct rj_subscription *subscription)
{
    if (rj_list_is_empty(&subscription->untidy_link)) {
        rj_holding_retain(&subscription->holding);
        rj_list_append(&subscription->holding.client->untidy_subscriptions,
                       &subscription->untidy_link);
    }
}

static void publish(struct rj_subscription *subscription, struct rj_image_list *list)
{
    struct rj_image_list *old = subscription->list;
    rj_store_release(&subscription->list, list);
    if (old != NULL) {
        old->replaced_ns = rj_client_coarse_now(subscription->holding.client);
        rj_list_append(&subscription->replaced_lists, &old->link);
        mark_untidy(subscription);
    }
}

/* Publishes the open images, and `added` unless it is NULL. */
static bool rebuild(struct rj_subscription *subscription, struct rj_image *added)
{
    const struct rj_image_list *old = subscription->list;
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
            old->images[at]->references++;
            list->images[list->count++] = old->images[at];
        }
    }
    if (added != NULL) {
        added->references++;
        list->images[list->count++] = added;
    }
    publish(subscription, list);
    rj_store_release(&subscription->image_count, list->count);
    return true;
}

static void announce(struct rj_subscription *subscription, enum rj_client_notice_kind kind,
                     struct rj_image *image)
{
    struct rj_client_notice notice = rj_client_notice_of(kind, NULL);
    notice.image = image;
    if (!subscription->holding.is_closed) {
        rj_client_post(subscription->holding.client, &subscription->holding, notice);
    }
}

static void end_image(struct rj_subscription *subscription, struct rj_image *image)
{
    rj_store_release(&image->is_closed, true);
    rj_store_release(&subscription->image_count, subscription->image_count - 1);
    announce(subscription, RJ_NOTICE_IMAGE_UNAVAILABLE, image);
}

static bool open_image(struct rj_subscription *subscription, const struct rj_event *event,
                       struct rj_error *error)
{
    struct rj_image *image = rj_image_open(subscription->holding.client, event, error);
    if (image == NULL) {
        return false;
    }
    bool is_listed = rebuild(subscription, image);
    if (is_listed) {
        announce(subscription, RJ_NOTICE_IMAGE_AVAILABLE, image);
    } else {
        rj_error_no_memory(error);
    }
    rj_image_drop(image);
    return is_listed;
}

/* An image that could not be opened. The driver holds its stream back for it, so it is tried again
 * until the driver withdraws it. */
struct unopened_image {
    struct rj_list link; /* in the client */
    struct rj_subscription *subscription;
    int64_t retry_ns;
    struct rj_event event;
    char texts[];
};

static void keep_unopened(struct rj_subscription *subscription, const struct rj_event *event)
{
    size_t path_length = (size_t)event->text.length;
    struct unopened_image *kept =
        malloc(sizeof(*kept) + path_length + (size_t)event->source.length);
    if (kept != NULL) {
        *kept = (struct unopened_image){.subscription = subscription, .event = *event};
        kept->event.text.bytes = memcpy(kept->texts, event->text.bytes, path_length);
        kept->event.source.bytes =
            memcpy(kept->texts + path_length, event->source.bytes, (size_t)event->source.length);
        rj_list_append(&subscription->holding.client->unopened_images, &kept->link);
    }
}

/* The one with this id, or with RJ_NULL_ID all of the subscription's. */
static void forget_unopened(struct rj_subscription *subscription, int64_t id)
{
    RJ_LIST_EACH (kept, &subscription->holding.client->unopened_images, struct unopened_image,
                  link) {
        if (kept->subscription == subscription && (id == RJ_NULL_ID || id == kept->event.id)) {
            rj_list_remove(&kept->link);
            free(kept);
        }
    }
}

void rj_subscriptions_reopen(struct rj_client *client, int64_t now_ns)
{
    struct rj_error ignored;
    RJ_LIST_EACH (kept, &client->unopened_images, struct unopened_image, link) {
        if (now_ns < kept->retry_ns) {
            continue;
        }
        kept->retry_ns = now_ns + REOPEN_INTERVAL_NS;
        if (open_image(kept->subscription, &kept->event, &ignored)) {
            rj_list_remove(&kept->link);
            free(kept);
        }
    }
}

static void add_image(struct rj_subscription *subscription, const struct rj_event *event)
{
    struct rj_client *client = subscription->holding.client;
    struct rj_error error;
    if (open_image(subscription, event, &error)) {
        return;
    }
    if (error.code != RJ_ERROR_DAMAGED) {
        keep_unopened(subscription, event);
    }
    rj_error_prefix(&error, "cannot read stream %d, session %d from %.*s", event->stream_id,
                    event->session_id, RJ_TEXT_ARGUMENTS(event->source));
    rj_client_post_error(client, &subscription->holding, &error);
}

/* An IPC destination that was added twice gives two images with one id; the older goes first. */
static void remove_image(struct rj_subscription *subscription, int64_t id)
{
    const struct rj_image_list *list = subscription->list;
    for (int at = 0; list != NULL && at < list->count; at++) {
        if (list->images[at]->id == id && !list->images[at]->is_closed) {
            end_image(subscription, list->images[at]);
            rebuild(subscription, NULL); /* if it fails, polls pass over the closed image */
            return;
        }
    }
    forget_unopened(subscription, id);
}

static bool bind_subscription(struct rj_holding *holding, const struct rj_event *event,
                              struct rj_error *error)
{
    (void)error;
    struct rj_subscription *subscription = (struct rj_subscription *)holding;
    if (!holding->is_confirmed) {
        rj_list_init(&subscription->replaced_lists);
        rj_list_init(&subscription->untidy_link);
    }
    holding->target_id = holding->registration_id;
    holding->status_counter_id = event->status_counter_id;
    rj_client_index_insert(&holding->client->by_target, &holding->entry, holding->target_id);
    return true;
}

static void unbind_subscription(struct rj_holding *holding)
{
    struct rj_subscription *subscription = (struct rj_subscription *)holding;
    if (subscription->untidy_link.next == NULL) { /* it has never been bound */
        return;
    }
    rj_client_index_remove(&holding->client->by_target, &holding->entry);
    forget_unopened(subscription, RJ_NULL_ID);
    const struct rj_image_list *list = subscription->list;
    for (int at = 0; list != NULL && at < list->count; at++) {
        if (!list->images[at]->is_closed) {
            end_image(subscription, list->images[at]);
        }
    }
    publish(subscription, NULL);
    if (holding->is_closed) {
        /* Unless its own handler is closing it, this frees the images at once. */
        mark_untidy(subscription);
        tidy(subscription, 0);
    }
}

static const struct rj_holding_kind subscription_kind = {
    .add_command = RJ_COMMAND_ADD_SUBSCRIPTION,
    .remove_command = RJ_COMMAND_REMOVE_SUBSCRIPTION,
    .reply = RJ_EVENT_SUBSCRIPTION_READY,
    .size = sizeof(struct rj_subscription),
    .bind = bind_subscription,
    .unbind = unbind_subscription,
};

void rj_subscription_on_image(struct rj_client *client, const struct rj_event *event)
{
    struct rj_client_entry *entry = rj_client_index_find(&client->by_target, event->other_id, NULL);
    if (entry == NULL) {
        return;
    }
    struct rj_holding *holding = RJ_CONTAINER(entry, struct rj_holding, entry);
    if (holding->kind != &subscription_kind) {
        return;
    }
    if (event->type == RJ_EVENT_AVAILABLE_IMAGE) {
        add_image((struct rj_subscription *)holding, event);
    } else {
        remove_image((struct rj_subscription *)holding, event->id);
    }
}

struct rj_subscription *rj_client_add_subscription(struct rj_client *client, const char *channel,
                                                   int32_t stream_id, int64_t timeout_ns,
                                                   struct rj_error *error)
{
    return rj_request_finish_add(rj_request_add_channel(client, &subscription_kind, channel,
                                                        stream_id, RJ_REQUEST_BLOCKING, error),
                                 timeout_ns, error);
}

struct rj_request *rj_client_add_subscription_async(struct rj_client *client, const char *channel,
                                                    int32_t stream_id, struct rj_error *error)
{
    return rj_request_add_channel(client, &subscription_kind, channel, stream_id, RJ_REQUEST_ASYNC,
                                  error);
}

struct rj_request *rj_subscription_close_async(struct rj_subscription *subscription,
                                               struct rj_error *error)
{
    return rj_request_close_handle((struct rj_holding *)subscription, error);
}

bool rj_subscription_close(struct rj_subscription *subscription, int64_t timeout_ns,
                           struct rj_error *error)
{
    return subscription == NULL ||
           rj_request_finish(rj_subscription_close_async(subscription, error), timeout_ns, NULL,
                             error);
}

const char *rj_subscription_channel(const struct rj_subscription *subscription)
{
    return subscription->holding.text.bytes;
}

int32_t rj_subscription_stream_id(const struct rj_subscription *subscription)
{
    return subscription->holding.stream_id;
}

int64_t rj_subscription_registration_id(const struct rj_subscription *subscription)
{
    return rj_load_relaxed(&subscription->holding.registration_id);
}

int rj_subscription_image_count(const struct rj_subscription *subscription)
{
    return rj_load_acquire(&subscription->image_count);
}

struct rj_image *rj_subscription_image_at(struct rj_subscription *subscription, int index)
{
    struct rj_image *image = NULL;
    rj_client_lock(subscription->holding.client);
    const struct rj_image_list *list = subscription->list;
    if (list != NULL && index >= 0 && index < list->count) {
        image = list->images[index];
        image->references++;
    }
    rj_client_unlock(subscription->holding.client);
    return image;
}

struct rj_image *rj_subscription_image_of_session(struct rj_subscription *subscription,
                                                  int32_t session_id)
{
    struct rj_image *image = NULL;
    rj_client_lock(subscription->holding.client);
    const struct rj_image_list *list = subscription->list;
    for (int at = 0; list != NULL && at < list->count && image == NULL; at++) {
        if (list->images[at]->log.session_id == session_id) {
            image = list->images[at];
            image->references++;
        }
    }
    rj_client_unlock(subscription->holding.client);
    return image;
}
