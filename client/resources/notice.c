#include "client/resources/notice.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/link/error.h"
#include "client/resources/image.h"

#define QUEUE_LIMIT 65536

struct details {
    struct rj_error error;
    struct rj_client_address source;
};

struct queued_notice {
    struct rj_list node;
    struct rj_resource *resource;
    struct rj_client_notice notice;
    struct details details[]; /* one, if it has an error */
};

static void set_handle(struct rj_client_notice *notice, struct rj_resource *resource)
{
    void *handle = rj_resource_handle(resource);
    notice->publication = resource->kind->class == RJ_RESOURCE_PUBLICATION ? handle : NULL;
    notice->subscription = resource->kind->class == RJ_RESOURCE_SUBSCRIPTION ? handle : NULL;
    notice->counter = resource->kind->class == RJ_RESOURCE_COUNTER ? handle : NULL;
}

/* Other clients cause counter notices, so those must not crowd out the client's own. Nothing
 * crowds out the loss or return of the driver. */
static bool has_room_for(const struct rj_notices *notices, enum rj_client_notice_kind kind)
{
    if (kind == RJ_NOTICE_COUNTER_AVAILABLE || kind == RJ_NOTICE_COUNTER_UNAVAILABLE) {
        return notices->count < QUEUE_LIMIT / 2;
    }
    return notices->count < QUEUE_LIMIT || kind == RJ_NOTICE_DISCONNECTED ||
           kind == RJ_NOTICE_RECONNECTED;
}

void rj_notices_add(struct rj_notices *notices, struct rj_resource *resource,
                    struct rj_client_notice notice)
{
    bool is_error = notice.kind == RJ_NOTICE_ERROR || notice.kind == RJ_NOTICE_DISCONNECTED;
    if (resource != NULL && resource->owner != NULL) {
        resource = resource->owner;
    }
    bool has_handler = notices->link->options.on_notice != NULL ||
                       (resource != NULL && resource->on_notice != NULL);
    if ((!has_handler && !is_error) || rj_link_is_closed(notices->link)) {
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
    if (notice.image != NULL) {
        rj_image_hold(notice.image);
    }
    notice.client = notices->link->client;
    queued->resource = resource != NULL ? rj_resource_retain(resource) : NULL;
    queued->notice = notice;
    rj_list_append(&notices->queue, &queued->node);
    rj_store_relaxed(&notices->count, notices->count + 1);
    pthread_cond_signal(&notices->has_arrived);
}

static void run_handler(const struct rj_client_options *options, const struct rj_resource *handling,
                        const struct rj_client_notice *notice)
{
    if (handling != NULL) {
        handling->on_notice(handling->notice_context, notice);
    } else if (options->on_notice != NULL) {
        options->on_notice(options->notice_context, notice);
    } else {
        fprintf(stderr, "libramjet: %s: %s\n", rj_error_name(notice->error->code),
                notice->error->message);
    }
}

static void free_notice(struct queued_notice *queued)
{
    if (queued->notice.image != NULL) {
        rj_image_drop(queued->notice.image);
    }
    rj_resource_release(queued->resource);
    free(queued);
}

static void report_dropped(struct rj_notices *notices)
{
    struct rj_error error;
    rj_error_set(&error, RJ_ERROR_EVENTS_LOST,
                 "%" PRId64 " notices were dropped because the handler fell too far behind. "
                 "Streams are not affected",
                 notices->dropped);
    notices->dropped = 0;
    rj_notices_add(notices, NULL, RJ_NOTICE(RJ_NOTICE_ERROR, .error = &error));
}

bool rj_notices_deliver(struct rj_notices *notices)
{
    struct queued_notice *queued = RJ_LIST_FIRST(&notices->queue, struct queued_notice, node);
    if (queued == NULL || notices->is_delivering) {
        return false;
    }
    rj_list_remove(&queued->node);
    rj_store_relaxed(&notices->count, notices->count - 1);
    bool has_lost_handle = queued->resource != NULL && queued->resource->is_closed;
    if (queued->resource != NULL && !has_lost_handle) {
        set_handle(&queued->notice, queued->resource);
    }
    if (!has_lost_handle || queued->notice.kind == RJ_NOTICE_ERROR) {
        bool has_own =
            queued->resource != NULL && !has_lost_handle && queued->resource->on_notice != NULL;
        const struct rj_resource *handling = has_own ? queued->resource : NULL;
        notices->is_delivering = true;
        notices->handling = handling;
        notices->deliverer = pthread_self();
        rj_link_unlock(notices->link);
        run_handler(&notices->link->options, handling, &queued->notice);
        rj_link_lock(notices->link);
        notices->handling = NULL;
        notices->is_delivering = false;
    }
    free_notice(queued);
    if (notices->dropped > 0 && notices->count == 0) {
        report_dropped(notices);
    }
    return true;
}

void rj_notices_discard(struct rj_notices *notices)
{
    RJ_LIST_EACH (queued, &notices->queue, struct queued_notice, node) {
        free_notice(queued);
    }
    rj_list_init(&notices->queue);
    rj_store_relaxed(&notices->count, 0);
}
