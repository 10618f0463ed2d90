/* The parts of a client. Only the files of this folder see it whole: each part below is given those
 * that it uses. Whichever thread needs progress takes a turn at the work; see work.h. */
#pragma once

#include "client/requests/request.h"
#include "client/resources/subscription.h"

/* See responders.h. */
struct rj_responders {
    struct rj_list connecting;
    struct rj_list shown;
    int64_t sweep_ns;
};

struct rj_client {
    struct rj_link link;
    struct rj_notices notices;
    struct rj_resources resources;
    struct rj_subscriptions subscriptions;
    struct rj_requests requests;
    struct rj_responders responders;
    struct rj_list waiters;

    bool is_reading; /* work.c's: a thread is reading events, and may have let go of the lock */
    int64_t reconnect_ns; /* reconnect.c's: when next to look for a driver, or to restore */
    bool is_reconnecting; /* the same: RJ_NOTICE_RECONNECTED is still to come */

    pthread_t threads[2]; /* these three are connect.c's */
    int thread_count;
    pthread_cond_t has_closed;
};
