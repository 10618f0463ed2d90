/* Subscriptions, and the list of images that each shows to its poller. */
#pragma once

#include "client/resources/image.h"
#include "client/resources/notice.h"

/* All of one client's. */
struct rj_subscriptions {
    struct rj_resources *all;
    struct rj_notices *notices;
    struct rj_images images;
    struct rj_list unopened; /* images to try again */
    struct rj_list untidy;   /* subscriptions with image lists that a poller may still be reading */
};

/* As rj_resource_new_channel(). */
struct rj_resource *rj_subscription_new(struct rj_subscriptions *subscriptions, const char *channel,
                                        int32_t stream_id, struct rj_error *error);

/* NULL gives NULL. It needs no lock. */
struct rj_resource *rj_subscription_resource(struct rj_subscription *handle);

/* How a responder's images are answered. */
struct rj_response_plan {
    char *channel; /* lacks only the image's id; freed with the subscription. Else NULL */
    int32_t stream_id;
};
struct rj_response_plan *rj_subscription_response_plan(struct rj_resource *resource);

/* Whether a poll would get on. It may be asked while another thread polls. */
bool rj_subscription_has_frames(const struct rj_resource *resource);

/* These two are for the one thread that reads events, and let go of the lock to map a log. The
 * first takes an image's coming or going, with its response publication or NULL. The second tries
 * again the images that it could not open. */
void rj_subscriptions_on_image(struct rj_subscriptions *subscriptions, const struct rj_event *event,
                               struct rj_resource *response);
void rj_subscriptions_reopen(struct rj_subscriptions *subscriptions);

/* Frees the image lists that no poller can be reading, and reports the damage that pollers found.
 */
void rj_subscriptions_tend(struct rj_subscriptions *subscriptions, int64_t now_ns);
