#include "client/responders.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/link/error.h"
#include "client/resources/publication.h"

/* After this the requests are shown all the same, or a requester that has stopped listening would
 * leave its stream unread for ever. It covers a stock driver's second try at a SETUP. */
#define CONNECT_NS (2 * RJ_SECOND)
#define SWEEP_INTERVAL_NS (10 * RJ_MILLISECOND)

struct response {
    struct rj_list node;
    struct rj_resource *subscription; /* a reference */
    struct rj_request *add;           /* owned; NULL without memory */
    int64_t show_ns;
    struct rj_event image;
    char texts[];
};

/* NULL unless the driver has made it. */
static struct rj_resource *publication_of(const struct response *response)
{
    const struct rj_request *add = response->add;
    return add != NULL && add->state == RJ_REQUEST_DONE ? add->resource : NULL;
}

static struct rj_request *start_add(struct rj_client *client, const struct response *response)
{
    const struct rj_response_plan *plan = rj_subscription_response_plan(response->subscription);
    char channel[RJ_CHANNEL_MAX + 1];
    snprintf(channel, sizeof(channel), "%s%" PRId64, plan->channel, response->image.id);
    struct rj_resource *publication =
        rj_resource_new(&client->resources, &rj_exclusive_publication_kind, channel, NULL);
    if (publication == NULL) {
        return NULL;
    }
    publication->stream_id = plan->stream_id;
    publication->is_lent = true;
    publication->has_ended = true; /* it goes with its image, so no later driver gets it */
    rj_list_append(&client->resources.list, &publication->node);
    struct rj_request *add = rj_request_new(&client->requests, RJ_REQUEST_ADD, publication,
                                            (struct rj_command){publication->kind->add_command});
    if (add == NULL) {
        rj_resource_forget(publication);
        return NULL;
    }
    add->is_owned = true;
    rj_request_enqueue(add);
    return add;
}

static void end(struct response *response)
{
    struct rj_request *add = response->add;
    if (add != NULL) {
        add->is_owned = false;
        rj_requests_undo(add->all, add->resource);
        if (add->state != RJ_REQUEST_PENDING) {
            rj_request_free(add);
        }
    }
    rj_list_remove(&response->node);
    rj_resource_release(response->subscription);
    free(response);
}

static void end_of_image(struct rj_list *responses, const struct rj_event *event)
{
    RJ_LIST_EACH (response, responses, struct response, node) {
        if (response->image.id == event->id && response->image.other_id == event->other_id) {
            end(response);
        }
    }
}

static void report(struct rj_client *client, struct rj_resource *subscription,
                   const struct rj_event *image, const struct rj_error *cause)
{
    struct rj_error error;
    if (cause != NULL) {
        error = *cause;
    } else {
        rj_error_no_memory(&error);
    }
    rj_error_prefix(&error, "the requests of session %d from %.*s cannot be answered",
                    image->session_id, RJ_TEXT_ARGUMENTS(image->source));
    rj_notices_add(&client->notices, subscription, RJ_NOTICE(RJ_NOTICE_ERROR, .error = &error));
}

void rj_responders_on_image(struct rj_client *client, const struct rj_event *event)
{
    struct rj_resource *subscription = rj_resource_find(
        &client->resources, (struct rj_key){event->other_id, RJ_RESOURCE_SUBSCRIPTION}, NULL);
    bool is_responder =
        subscription != NULL && rj_subscription_response_plan(subscription)->channel != NULL;
    if (is_responder && event->type == RJ_EVENT_UNAVAILABLE_IMAGE) {
        end_of_image(&client->responders.connecting, event);
        end_of_image(&client->responders.shown, event);
    } else if (is_responder) {
        struct response *response = malloc(sizeof(*response) + rj_image_event_length(event));
        if (response != NULL) {
            *response = (struct response){
                .subscription = rj_resource_retain(subscription),
                .show_ns = rj_link_coarse_now(&client->link) + CONNECT_NS,
            };
            response->image = rj_image_event_copy(event, response->texts);
            response->add = start_add(client, response);
            rj_list_append(&client->responders.connecting, &response->node);
            return;
        }
        report(client, subscription, event, NULL);
    }
    rj_subscriptions_on_image(&client->subscriptions, event, NULL);
}

static bool has_lost_image(const struct response *response)
{
    const struct rj_resource *subscription = response->subscription;
    return subscription->is_closed || subscription->presence != RJ_RESOURCE_HELD ||
           subscription->target_id != response->image.other_id;
}

/* Whether there is nothing more to wait for. */
static bool is_settled(struct rj_client *client, struct response *response, int64_t now_ns)
{
    struct rj_request *add = response->add;
    if (add != NULL && add->state != RJ_REQUEST_FAILED) {
        return add->state == RJ_REQUEST_DONE &&
               (rj_publication_is_connected(rj_resource_handle(add->resource)) ||
                now_ns >= response->show_ns);
    }
    /* A stock driver says this while it closes the socket of the last response. */
    if (add != NULL && add->error != NULL && add->error->driver_code == RJ_FAULT_TRY_AGAIN &&
        now_ns < response->show_ns) {
        if (now_ns >= client->responders.sweep_ns) {
            rj_request_free(add);
            response->add = start_add(client, response);
        }
        return false;
    }
    report(client, response->subscription, &response->image, add != NULL ? add->error : NULL);
    return true;
}

void rj_responders_tend(struct rj_client *client)
{
    struct rj_responders *responders = &client->responders;
    if (rj_list_is_empty(&responders->connecting) && rj_list_is_empty(&responders->shown)) {
        return;
    }
    int64_t now_ns = rj_link_coarse_now(&client->link);
    RJ_LIST_EACH (response, &responders->connecting, struct response, node) {
        if (has_lost_image(response)) {
            end(response);
        } else if (client->link.state == RJ_LINK_ATTACHED && is_settled(client, response, now_ns)) {
            rj_list_move_to_end(&responders->shown, &response->node);
            rj_subscriptions_on_image(&client->subscriptions, &response->image,
                                      publication_of(response));
            if (rj_link_coarse_now(&client->link) >= client->link.tick_ns) {
                break; /* mapping logs is slow, and must not hold up the heartbeat */
            }
        }
    }
    if (now_ns >= responders->sweep_ns) {
        responders->sweep_ns = now_ns + SWEEP_INTERVAL_NS;
        RJ_LIST_EACH (response, &responders->shown, struct response, node) {
            if (has_lost_image(response)) {
                end(response);
            }
        }
    }
}

void rj_responders_free(struct rj_client *client)
{
    RJ_LIST_EACH (response, &client->responders.connecting, struct response, node) {
        end(response);
    }
    RJ_LIST_EACH (response, &client->responders.shown, struct response, node) {
        end(response);
    }
}
