#include "dpdk_driver/conductor/services/proxy.h"

#include <string.h>

#include "shm/invariant.h"

/* To one pipeline, from the end of a resource of each kind, and from one command. */
#define MESSAGES_PER_PUBLICATION 3
#define MESSAGES_PER_SOCKET 2
#define MESSAGES_PER_COMMAND 64

struct waiting_message {
    struct rj_list link;
    uint8_t message[];
};

bool rj_proxy_init(struct rj_proxy *proxy, struct rj_pipeline_queues *queues, size_t message_size,
                   const struct rj_limits *limits, struct rj_counter *full_count)
{
    *proxy =
        (struct rj_proxy){.queues = queues, .full_count = full_count, .message_size = message_size};
    rj_backlog_init(&proxy->backlog);
    return rj_pool_init(&proxy->waiting, sizeof(struct waiting_message) + message_size,
                        MESSAGES_PER_PUBLICATION * limits->publications + limits->images +
                            MESSAGES_PER_SOCKET * limits->sockets + limits->destinations +
                            MESSAGES_PER_COMMAND);
}

void rj_proxy_destroy(struct rj_proxy *proxy)
{
    rj_pool_destroy(&proxy->waiting);
}

void rj_proxy_send(struct rj_proxy *proxy, const void *message)
{
    if (proxy->queues == NULL) {
        return;
    }
    if (rj_backlog_is_empty(&proxy->backlog) &&
        rj_queue_push(proxy->queues->to_pipeline, message)) {
        rj_backlog_count_passed(&proxy->backlog);
        if (!proxy->holds_back) {
            rj_proxy_publish(proxy);
        }
        return;
    }
    rj_counter_add(proxy->full_count, 1);
    struct waiting_message *waiting = rj_pool_take(&proxy->waiting);
    RJ_ASSERT(waiting != NULL);
    memcpy(waiting->message, message, proxy->message_size);
    rj_backlog_add(&proxy->backlog, &waiting->link);
}

static bool pass(void *context, struct rj_list *item)
{
    struct rj_proxy *proxy = context;
    struct waiting_message *waiting = RJ_CONTAINER(item, struct waiting_message, link);
    if (!rj_queue_push(proxy->queues->to_pipeline, waiting->message)) {
        return false;
    }
    rj_pool_give(&proxy->waiting, waiting);
    return true;
}

int rj_proxy_work(struct rj_proxy *proxy)
{
    int count = rj_backlog_work(&proxy->backlog, pass, proxy);
    if (count > 0 && !proxy->holds_back) {
        rj_proxy_publish(proxy);
    }
    return count;
}
