/* Orders on their way to the pipelines, and things that are waiting to be freed.
 *
 * An order that finds its queue full waits here, in turn. The conductor takes no new command while
 * any does, which bounds the backlog. */
#pragma once

#include "dpdk_driver/mail/mail.h"
#include "dpdk_driver/mail/receiver_orders.h"
#include "dpdk_driver/mail/sender_orders.h"
#include "shm/list.h"

struct rj_conductor;

struct rj_post_queue {
    struct rj_mailbox *mailbox;
    struct rj_counter *full_count;
    struct rj_list backlog;
    int64_t given; /* orders ever, the backlog included */
};

struct rj_post {
    struct rj_post_queue sender;
    struct rj_post_queue receiver;
    struct rj_list retired; /* oldest first */
    int32_t retired_count;
};

void rj_post_init(struct rj_conductor *conductor, struct rj_mail *mail);

/* Releases all that is retired, without waiting: the pipelines have stopped. */
void rj_post_destroy(struct rj_conductor *conductor);

void rj_order_sender(struct rj_conductor *conductor, const struct rj_sender_order *order);
void rj_order_receiver(struct rj_conductor *conductor, const struct rj_receiver_order *order);

typedef void rj_release(struct rj_conductor *conductor, void *thing);

/* Calls `release` once the pipelines have carried out every order so far, and clients have been
 * sent every event so far: from then on nobody can newly learn of `thing`. */
void rj_retire(struct rj_conductor *conductor, rj_release *release, void *thing);

/* Moves the backlogs on and releases what can be. Returns the work done. */
int rj_post_work(struct rj_conductor *conductor);

static inline bool rj_post_is_behind(const struct rj_post *post)
{
    return !rj_list_is_empty(&post->sender.backlog) || !rj_list_is_empty(&post->receiver.backlog);
}
