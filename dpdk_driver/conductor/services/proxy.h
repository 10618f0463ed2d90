/* The conductor's way to the sender or the receiver.
 *
 * A message that finds the queue full waits here, in turn. The conductor starts nothing new while
 * any does, so the backlog can hold no more than it takes to end all that exists. */
#pragma once

#include "dpdk_driver/base/limits.h"
#include "dpdk_driver/base/pool.h"
#include "dpdk_driver/conductor/services/backlog.h"
#include "dpdk_driver/messages/queues.h"
#include "shm/counters.h"

struct rj_proxy {
    struct rj_backlog backlog;
    struct rj_pipeline_queues
        *queues; /* NULL once the pipeline has stopped: messages are discarded */
    struct rj_counter *full_count;
    size_t message_size;
    bool holds_back; /* the pipeline sees messages only after rj_proxy_publish() */
    struct rj_pool waiting;
};

/* False if memory is short. Destroy it either way. */
bool rj_proxy_init(struct rj_proxy *proxy, struct rj_pipeline_queues *queues, size_t message_size,
                   const struct rj_limits *limits, struct rj_counter *full_count);
void rj_proxy_destroy(struct rj_proxy *proxy);

/* Copies the message. */
void rj_proxy_send(struct rj_proxy *proxy, const void *message);

/* Moves the backlog on, and returns by how many messages. */
int rj_proxy_work(struct rj_proxy *proxy);

static inline void rj_proxy_publish(const struct rj_proxy *proxy)
{
    /* Pairs with rj_pipeline_has_messages(). */
    rj_store_release(&proxy->queues->messages_sent, proxy->backlog.passed);
}

/* Whether the pipeline has carried out the first `count` messages. */
static inline bool rj_proxy_has_done(const struct rj_proxy *proxy, int64_t count)
{
    /* Pairs with rj_pipeline_message_done(). */
    return rj_load_acquire(&proxy->queues->messages_done) >= count;
}
