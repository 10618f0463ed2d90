/* What passes between the conductor and the two pipelines.
 *
 * The conductor gives messages, and the pipelines send back messages. Both are plain data that name
 * things by id. Each pipeline counts the messages that it has carried out; the conductor frees a
 * log or a counter only when that count has passed the message that withdrew it. */
#pragma once

#include "dpdk_driver/base/queue.h"
#include "dpdk_driver/messages/conductor_message.h"
#include "shm/system_counters.h"

struct rj_pipeline_queues {
    struct rj_queue *to_pipeline;
    struct rj_queue *to_conductor;
    _Alignas(2 * RJ_CACHE_LINE) int64_t messages_sent; /* the conductor releases it */
    _Alignas(2 * RJ_CACHE_LINE) int64_t messages_done; /* the pipeline releases it */
};

struct rj_agent_queues {
    struct rj_pipeline_queues sender;
    struct rj_pipeline_queues receiver;
};

/* Each queue of messages holds at least `capacity`. NULL if memory is short. */
struct rj_agent_queues *rj_agent_queues_create(uint32_t capacity);
void rj_agent_queues_destroy(struct rj_agent_queues *agent_queues);

/* The most messages that a pipeline takes in one duty cycle, so that a burst cannot starve its
 * data.
 */
#define RJ_MESSAGES_PER_CYCLE 8

static inline bool rj_pipeline_has_messages(const struct rj_pipeline_queues *queues)
{
    return rj_load_relaxed(&queues->messages_sent) > rj_load_relaxed(&queues->messages_done);
}

/* For the pipeline: takes the next message, if there is one. Call rj_pipeline_message_done() after
 * it. */
static inline bool rj_pipeline_take_message(struct rj_pipeline_queues *queues, void *message)
{
    return rj_pipeline_has_messages(queues) && rj_queue_pop(queues->to_pipeline, message);
}

static inline void rj_pipeline_message_done(struct rj_pipeline_queues *queues)
{
    rj_store_release(&queues->messages_done, rj_load_relaxed(&queues->messages_done) + 1);
}

/* False, and counted, if the queue is full. */
bool rj_tell_conductor(struct rj_pipeline_queues *queues, const struct rj_statistics *statistics,
                       const struct rj_conductor_message *message);
