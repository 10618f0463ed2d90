/* Opening, describing and freeing images. Subscriptions and notices hold references to them. */
#pragma once

#include "client/data_path/poll.h"
#include "client/resources/resource.h"

/* All of one client's, open or not. */
struct rj_images {
    struct rj_client_logs *logs;
    struct rj_list list;
    bool has_damage; /* a poller has found some; read with no lock */
};

/* Returns an image with one reference, or NULL. It lets go of the lock as rj_client_log_open()
 * does. `response` is the publication that answers it, or NULL; the image keeps it in memory. */
struct rj_image *rj_image_open(struct rj_images *images, const struct rj_event *event,
                               struct rj_resource *response, struct rj_error *error);

/* To keep the event of an image for later: the length of its texts, and a copy that has them in
 * `texts`. */
size_t rj_image_event_length(const struct rj_event *event);
struct rj_event rj_image_event_copy(const struct rj_event *event, char *texts);

/* rj_image_retain() and rj_image_release(), with the lock held. The first returns the image. */
struct rj_image *rj_image_hold(struct rj_image *image);
void rj_image_drop(struct rj_image *image);

/* It has the driver's id for the image. Neither needs the lock. */
const struct rj_client_log *rj_image_log(const struct rj_image *image);
struct rj_link *rj_image_link(const struct rj_image *image);

/* The next image after `after`, or from the first, whose damage has yet to be reported; or NULL. */
struct rj_image *rj_images_next_damaged(struct rj_images *images, struct rj_image *after,
                                        struct rj_error *error);

/* Frees those that the application still retains. */
void rj_images_free(struct rj_images *images);
