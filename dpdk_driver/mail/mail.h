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
    _Alignas(2 * RJ_CACHE_LINE) int64_t orders_done; /* the pipeline releases it */
};

struct rj_mail {
    struct rj_mailbox sender;
    struct rj_mailbox receiver;
};

/* Each queue holds at least `capacity` items. */
struct rj_mail *rj_mail_create(uint32_t capacity);
void rj_mail_destroy(struct rj_mail *mail);
