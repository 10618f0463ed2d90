/* Notices wait in a queue, so that the application's handler never runs under the lock. */
#pragma once

#include "client/holding.h"

/* Queues a copy of `notice`, with its error and source. It keeps `holding` and the image alive, and
 * sets the handle that `holding` is or belongs to. `holding` may be NULL. */
void rj_client_post(struct rj_client *client, struct rj_holding *holding,
                    struct rj_client_notice notice);

static inline struct rj_client_notice rj_client_notice_of(enum rj_client_notice_kind kind,
                                                          const struct rj_error *error)
{
    return (struct rj_client_notice){
        .kind = kind,
        .error = error,
        .counter_id = -1,
        .receiver_id = -1,
        .group_tag = -1,
        .destination_id = -1,
        .registration_id = -1,
    };
}

static inline void rj_client_post_error(struct rj_client *client, struct rj_holding *holding,
                                        const struct rj_error *error)
{
    rj_client_post(client, holding, rj_client_notice_of(RJ_NOTICE_ERROR, error));
}

/* Runs the handler for the oldest notice, letting go of the lock meanwhile. False if there is none,
 * or if a handler is running already. */
bool rj_client_deliver_notice(struct rj_client *client);

void rj_client_discard_notices(struct rj_client *client);
