#include "client/notice.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/error.h"
#include "client/image.h"

#define QUEUE_LIMIT 65536

struct details {
    struct rj_error error;
    struct rj_client_address source;
};

struct queued_notice {
    struct rj_list link;
    struct rj_holding *holding;
    struct rj_client_notice notice;
    struct details details[]; /* one, if it has an error */
};

/* Every handle begins with its holding. */
static void set_handle(struct rj_client_notice *notice, struct rj_holding *holding)
{
    switch (holding->kind->reply) {
    case RJ_EVENT_PUBLICATION_READY:
    case RJ_EVENT_EXCLUSIVE_PUBLICATION_READY:
        notice->publication = (struct rj_publication *)holding;
        break;
    case RJ_EVENT_SUBSCRIPTION_READY:
        notice->subscription = (struct rj_subscription *)holding;
        break;
    default:
        notice->counter = (struct rj_client_counter *)holding;
    }
}

/* Other clients cause counter notices, so those must not crowd out the client's own. Nothing
 * crowds out the loss or return of the driver. */
static bool has_room_for(const struct rj_client_notices *notices, enum rj_client_notice_kind kind)
{
    if (kind == RJ_NOTICE_COUNTER_AVAILABLE || kind == RJ_NOTICE_COUNTER_UNAVAILABLE) {
        return notices->count < QUEUE_LIMIT / 2;
    }
    return notices->count < QUEUE_LIMIT || kind == RJ_NOTICE_DISCONNECTED ||
           kind == RJ_NOTICE_RECONNECTED;
}

void rj_client_post(struct rj_client *client, struct rj_holding *holding,
                    struct rj_client_notice notice)
{
    struct rj_client_notices *notices = &client->notices;
    if (client->options.on_notice == NULL || rj_client_is_closed(client)) {
        return;
    }
    size_t size =
        sizeof(struct queued_notice) + (notice.error != NULL ? sizeof(struct details) : 0);
    struct queued_notice *queued = has_room_for(notices, notice.kind) ? malloc(size) : NULL;
    if (queued == NULL) {
        notices->dropped++;
        return;
    }
    if (notice.error != NULL) {
        struct details *details = queued->details;
        details->error = *notice.error;
        notice.error = &details->error;
        if (notice.source != NULL) {
            snprintf(details->source.text, sizeof(details->source.text), "%s", notice.source);
            notice.source = details->source.text;
        }
    }
    if (holding != NULL && holding->owner != NULL) {
        holding = holding->owner;
    }
    if (notice.image != NULL) {
        notice.image->references++;
    }
    notice.client = client;
    queued->holding = holding != NULL ? rj_holding_retain(holding) : NULL;
    queued->notice = notice;
    rj_list_append(&notices->queue, &queued->link);
    notices->count++;
    rj_store_relaxed(&client->watch.has_notices, true);
    pthread_cond_signal(&notices->has_arrived);
}

static struct queued_notice *take_oldest(struct rj_client *client)
{
    struct rj_client_notices *notices = &client->notices;
    struct queued_notice *queued = RJ_LIST_FIRST(&notices->queue, struct queued_notice, link);
    if (queued != NULL) {
        rj_list_remove(&queued->link);
        rj_store_relaxed(&client->watch.has_notices, --notices->count > 0);
    }
    return queued;
}

static void free_notice(struct queued_notice *queued)
{
    if (queued->notice.image != NULL) {
        rj_image_drop(queued->notice.image);
    }
    rj_holding_release(queued->holding);
    free(queued);
}

static void report_dropped(struct rj_client *client)
{
    struct rj_error error;
    rj_error_set(&error, RJ_ERROR_EVENTS_LOST,
                 "%" PRId64 " notices were dropped because the handler fell too far behind. "
                 "Streams are not affected",
                 client->notices.dropped);
    client->notices.dropped = 0;
    rj_client_post_error(client, NULL, &error);
}

bool rj_client_deliver_notice(struct rj_client *client)
{
    struct rj_client_notices *notices = &client->notices;
    struct queued_notice *queued = notices->is_delivering ? NULL : take_oldest(client);
    if (queued == NULL) {
        return false;
    }
    bool has_lost_handle = queued->holding != NULL && queued->holding->is_closed;
    if (queued->holding != NULL && !has_lost_handle) {
        set_handle(&queued->notice, queued->holding);
    }
    if (!has_lost_handle || queued->notice.kind == RJ_NOTICE_ERROR) {
        notices->is_delivering = true;
        rj_client_unlock(client);
        client->options.on_notice(client->options.notice_context, &queued->notice);
        rj_client_lock(client);
        notices->is_delivering = false;
    }
    free_notice(queued);
    if (notices->dropped > 0 && notices->count == 0) {
        report_dropped(client);
    }
    return true;
}

void rj_client_discard_notices(struct rj_client *client)
{
    struct rj_client_notices *notices = &client->notices;
    RJ_LIST_EACH (queued, &notices->queue, struct queued_notice, link) {
        free_notice(queued);
    }
    rj_list_init(&notices->queue);
    notices->count = 0;
    rj_store_relaxed(&client->watch.has_notices, false);
}
