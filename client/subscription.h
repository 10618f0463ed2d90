/* The inside of a subscription.
 *
 * The poller reads a list of images that never changes; a change publishes a new list. The old one
 * is freed once the poller has moved on to a later list, or is seen to be outside a poll. The
 * poller uses plain stores to say so. Its "I am polling" may linger in its store buffer while it
 * already reads the old list, so its absence counts only when the list was replaced many
 * milliseconds ago. */
#pragma once

#include "client/image.h"

struct rj_image_list {
    int64_t version;
    int64_t replaced_ns;
    struct rj_list link; /* once replaced */
    int count;
    struct rj_image *images[]; /* a reference to each */
};

struct rj_subscription {
    struct rj_holding holding;
    struct rj_list replaced_lists; /* oldest first */
    struct rj_list untidy_link;    /* with a reference, while there are any */
    int64_t version;
    int image_count;

    struct rj_image_list *list; /* NULL when empty; released */

    /* The poller's. */
    bool is_polling;
    int next_image;
    int64_t seen_version;
    uint8_t padding[RJ_CACHE_LINE]; /* from what other threads write */
};

void rj_subscription_on_image(struct rj_client *client, const struct rj_event *event);

/* Frees the image lists that no poller can be reading. */
void rj_subscriptions_tidy(struct rj_client *client, int64_t now_ns);

/* Tries again to open the images that could not be opened. */
void rj_subscriptions_reopen(struct rj_client *client, int64_t now_ns);
