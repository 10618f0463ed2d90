/* The inside of a client.
 *
 * One mutex guards all that concerns commands and events, and whichever thread needs progress takes
 * a turn at the work. The data path never takes it: offers and polls read pointers that are
 * published with a release, to memory that outlasts them. Unless it says otherwise, every function
 * in the internal headers needs the lock. */
#pragma once

#include <pthread.h>

#include "client/index.h"
#include "client/platform.h"

#define RJ_CLIENT_NAME_MAX 100
#define RJ_CLIENT_EVENT_BUFFER 16384 /* stock drivers send longer events than ours */
#define RJ_CLIENT_TICK_NS (10 * RJ_MILLISECOND)

enum rj_client_state {
    RJ_CLIENT_ATTACHED,
    RJ_CLIENT_DETACHED, /* see `cause` */
    RJ_CLIENT_CLOSING,
    RJ_CLIENT_CLOSED,
};

/* What a thread reads, with no lock, to learn whether there is work. */
struct rj_client_watch {
    const int64_t *event_tail; /* the driver's, or `event_cursor` when there is none */
    int64_t event_cursor;
    int64_t tick_ns;  /* when the timed duties are next due, by the coarse clock */
    int64_t retry_ns; /* when to try a full ring again, or 0 */
    bool has_notices;
    bool has_damage; /* a poller has found a damaged image */
};

struct rj_client_commands {
    struct rj_list queued;   /* requests, oldest first */
    struct rj_list written;  /* the same, awaiting answers */
    struct rj_list finished; /* those that the application still holds */
    struct rj_client_index by_id;
    int32_t queued_count;
    int32_t restore_count; /* unfinished adds that restore a handle */
    int64_t back_off_ns;
};

struct rj_client_notices {
    struct rj_list queue;
    int32_t count;
    int64_t dropped;
    bool is_delivering;
    pthread_cond_t has_arrived;
};

struct rj_client {
    struct rj_client_watch watch;
    struct rj_client_platform platform;
    struct rj_client_options options; /* with its defaults filled in, and its own strings */
    pthread_mutex_t lock;
    enum rj_client_state state;
    struct rj_attachment *attachment; /* NULL when DETACHED or CLOSED */
    struct rj_list old_attachments;
    int64_t id;
    struct rj_error cause; /* if it has a code while ATTACHED, the next turn detaches */

    struct rj_client_commands commands;
    struct rj_client_notices notices;

    struct rj_list holdings;           /* all but destinations, which their owners list */
    struct rj_client_index by_target;  /* publications and subscriptions, as events name them */
    struct rj_client_index by_channel; /* destinations that are not being removed */
    struct rj_client_index by_own_id;  /* the same */
    struct rj_list images;             /* open or not */
    struct rj_list logs;               /* of any attachment */
    struct rj_client_index logs_by_id; /* of this attachment */
    struct rj_list unopened_images;
    struct rj_list untidy_subscriptions; /* with image lists that a poller may still be reading */
    int64_t next_destination_id;

    int64_t reconnect_ns; /* when next to look for a driver, or to restore what it refused */
    bool is_reconnecting; /* attached again, and RJ_NOTICE_RECONNECTED is still to come */
    bool has_unrestored;

    pthread_t threads[2];
    int thread_count;
    pthread_cond_t has_closed;
    uint8_t event[RJ_CLIENT_EVENT_BUFFER];
};

static inline void rj_client_lock(struct rj_client *client)
{
    pthread_mutex_lock(&client->lock);
}

static inline void rj_client_unlock(struct rj_client *client)
{
    pthread_mutex_unlock(&client->lock);
}

/* The clocks need no lock. */
static inline int64_t rj_client_now(const struct rj_client *client)
{
    return client->platform.now_ns(client->platform.context);
}

static inline int64_t rj_client_coarse_now(const struct rj_client *client)
{
    return client->platform.coarse_ns(client->platform.context);
}

static inline int64_t rj_client_epoch_ms(const struct rj_client *client)
{
    return client->platform.epoch_ms(client->platform.context);
}

static inline bool rj_client_is_closed(const struct rj_client *client)
{
    return client->state >= RJ_CLIENT_CLOSING;
}
