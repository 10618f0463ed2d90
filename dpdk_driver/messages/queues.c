#include "dpdk_driver/messages/queues.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/messages/receiver_message.h"
#include "dpdk_driver/messages/sender_message.h"

/* Messages are large, and can be dropped. */
#define MOST_CONDUCTOR_MESSAGES 255

static bool open_queues(struct rj_pipeline_queues *queues, size_t message_size, uint32_t capacity)
{
    queues->to_pipeline = rj_queue_create(message_size, capacity, RJ_ONE_WRITER);
    queues->to_conductor =
        rj_queue_create(sizeof(struct rj_conductor_message),
                        (uint32_t)rj_min(capacity, MOST_CONDUCTOR_MESSAGES), RJ_ONE_WRITER);
    return queues->to_pipeline != NULL && queues->to_conductor != NULL;
}

static void close_queues(struct rj_pipeline_queues *queues)
{
    rj_queue_destroy(queues->to_pipeline);
    rj_queue_destroy(queues->to_conductor);
}

struct rj_agent_queues *rj_agent_queues_create(uint32_t capacity)
{
    struct rj_agent_queues *agent_queues = rj_allocate_lines(sizeof(*agent_queues));
    if (agent_queues == NULL ||
        !open_queues(&agent_queues->sender, sizeof(struct rj_sender_message), capacity) ||
        !open_queues(&agent_queues->receiver, sizeof(struct rj_receiver_message), capacity)) {
        rj_agent_queues_destroy(agent_queues);
        return NULL;
    }
    return agent_queues;
}

void rj_agent_queues_destroy(struct rj_agent_queues *agent_queues)
{
    if (agent_queues != NULL) {
        close_queues(&agent_queues->sender);
        close_queues(&agent_queues->receiver);
        free(agent_queues);
    }
}

bool rj_tell_conductor(struct rj_pipeline_queues *queues, const struct rj_statistics *statistics,
                       const struct rj_conductor_message *message)
{
    if (rj_queue_push(queues->to_conductor, message)) {
        return true;
    }
    rj_counter_add_shared(&statistics->system[RJ_SYSTEM_CONDUCTOR_QUEUE_FULL], 1);
    return false;
}
