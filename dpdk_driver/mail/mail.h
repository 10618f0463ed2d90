/* What passes between the conductor and the two pipelines.
 *
 * The conductor gives orders, and the pipelines send back notices. Both are plain data that name
 * things by id. Each pipeline counts the orders that it has carried out; the conductor frees a log
 * or a counter only when that count has passed the order that withdrew it. */
#pragma once

#include "dpdk_driver/base/queue.h"
#include "shm/atomic.h"

struct rj_mailbox {
    struct rj_queue *orders;
    struct rj_queue *notices;
    _Alignas(2 * RJ_CACHE_LINE) int64_t orders_posted; /* the conductor releases it */
    _Alignas(2 * RJ_CACHE_LINE) int64_t orders_done;   /* the pipeline releases it */
};

struct rj_mail {
    struct rj_mailbox sender;
    struct rj_mailbox receiver;
};

/* Each queue of orders holds at least `capacity`. */
struct rj_mail *rj_mail_create(uint32_t capacity);
void rj_mail_destroy(struct rj_mail *mail);

/* The most orders that a pipeline takes in one duty cycle, so that a burst cannot starve its data.
 */
#define RJ_ORDERS_PER_CYCLE 8

static inline bool rj_mailbox_has_orders(const struct rj_mailbox *mailbox)
{
    return rj_load_relaxed(&mailbox->orders_posted) > rj_load_relaxed(&mailbox->orders_done);
}

/* For the pipeline: takes the next order, if there is one. Call rj_mailbox_done() after it. */
static inline bool rj_mailbox_take(struct rj_mailbox *mailbox, void *order)
{
    return rj_mailbox_has_orders(mailbox) && rj_queue_pop(mailbox->orders, order);
}

static inline void rj_mailbox_done(struct rj_mailbox *mailbox)
{
    rj_store_release(&mailbox->orders_done, rj_load_relaxed(&mailbox->orders_done) + 1);
}
