/* What polls work on. They take no lock.
 *
 * The poller reads a list of images that never changes; its owner publishes a new list with a
 * release. The old one may be freed once the poller has moved on to a later list, or is seen to be
 * outside a poll. The poller uses plain stores to say so. Its "I am polling" may linger in its
 * store buffer while it already reads the old list, so its absence counts only when the list was
 * replaced many milliseconds ago. */
#pragma once

#include "include/ramjet.h"
#include "shm/counters.h"
#include "shm/list.h"
#include "shm/log.h"

enum rj_image_damage {
    RJ_IMAGE_SOUND,
    RJ_IMAGE_BAD_FRAME,    /* the image cannot get past it */
    RJ_IMAGE_OVERWRITTEN,  /* nor this */
    RJ_IMAGE_LONG_MESSAGE, /* it was skipped */
};

/* The application's handle. It is the poller's, but others may read the position and the damage. */
struct rj_image {
    int64_t position;
    struct rj_log log;
    struct rj_counter *position_counter;
    bool is_closed; /* set by its owner */
    enum rj_image_damage damage;
    bool *has_damage; /* set, with a release, when `damage` changes */

    /* The message being reassembled. Room for the longest is set aside at the start, and the kernel
     * supplies its pages when they are first used. */
    uint8_t *message;
    size_t message_length;
    int64_t next_fragment_position; /* where it must go on, or -1 */
    int64_t message_reserved_value;

    int64_t peeked; /* whole frames are known to lead this far */
};

struct rj_image_list {
    int64_t version;
    int64_t replaced_ns; /* these two are the owner's */
    struct rj_list node;
    int count;
    struct rj_image *images[];
};

/* The application's handle. */
struct rj_subscription {
    struct rj_image_list *list; /* NULL when empty */

    /* The poller's. */
    bool is_polling;
    int next_image;
    int64_t seen_version;
    uint8_t padding[RJ_CACHE_LINE]; /* from what other threads write */
};
