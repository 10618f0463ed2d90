/* Notices wait in a queue, so that the application's handler never runs under the lock. A client
 * with no handler prints its errors to stderr in the same way. */
#pragma once

#include "client/resources/resource.h"

struct rj_notices {
    struct rj_link *link;
    struct rj_list queue;
    int32_t count; /* read with no lock */
    int64_t dropped;
    bool is_delivering;
    const struct rj_resource *handling; /* whose own handler is running, or NULL, */
    pthread_t deliverer;                /* and on which thread */
    pthread_cond_t has_arrived;
};

#define RJ_NOTICE(notice_kind, ...)                   \
    ((struct rj_client_notice){.kind = (notice_kind), \
                               .counter_id = -1,      \
                               .receiver_id = -1,     \
                               .group_tag = -1,       \
                               .destination_id = -1,  \
                               .registration_id = -1, \
                               __VA_ARGS__})

/* Queues a copy of `notice`, with its error and source. It keeps `resource` and the image alive,
 * and sets the handle that `resource` is or belongs to. `resource` may be NULL. */
void rj_notices_add(struct rj_notices *notices, struct rj_resource *resource,
                    struct rj_client_notice notice);

/* Runs the handler for the oldest notice, letting go of the lock meanwhile. False if there is none,
 * or if a handler is running already. */
bool rj_notices_deliver(struct rj_notices *notices);

void rj_notices_discard(struct rj_notices *notices);
