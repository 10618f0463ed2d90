/* The inside of an image. */
#pragma once

#include "client/holding.h"
#include "client/logs.h"
#include "shm/counters.h"

enum rj_image_damage {
    RJ_IMAGE_SOUND,
    RJ_IMAGE_BAD_FRAME,    /* the image cannot get past it */
    RJ_IMAGE_OVERWRITTEN,  /* nor this */
    RJ_IMAGE_LONG_MESSAGE, /* it was skipped */
};

struct rj_image {
    /* The poller's. Others may read the position and the damage. */
    int64_t position;
    struct rj_log log;
    struct rj_counter *position_counter;
    bool is_closed; /* set by whoever holds the lock */
    enum rj_image_damage damage;

    /* The message being reassembled. Room for the longest is set aside at the start, and the kernel
     * supplies its pages when they are first used. */
    uint8_t *message;
    size_t message_length;
    int64_t next_fragment_position; /* where it must go on, or -1 */
    int64_t message_reserved_value;

    struct rj_client *client;
    struct rj_list link;
    struct rj_client_log *mapped;
    int32_t references;
    enum rj_image_damage reported_damage;
    int64_t id;
    int64_t join_position;
    char source[];
};

/* Returns an image with one reference. */
struct rj_image *rj_image_open(struct rj_client *client, const struct rj_event *event,
                               struct rj_error *error);

/* rj_image_release(), with the lock held. */
void rj_image_drop(struct rj_image *image);

void rj_images_report_damage(struct rj_client *client);
