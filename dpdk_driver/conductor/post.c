#include "dpdk_driver/conductor/post.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/conductor/state.h"

#define STEPS_PER_CYCLE 32

struct waiting_message {
    struct rj_list link;
    uint8_t message[];
};

struct retired {
    struct rj_list link;
    int64_t sender_messages;
    int64_t receiver_messages;
    int64_t events;
    rj_release *release;
    void *thing;
};

static void init_queue(struct rj_post_queue *queue, struct rj_pipeline_queues *queues,
                       struct rj_counter *full_count)
{
    *queue = (struct rj_post_queue){.queues = queues, .full_count = full_count};
    rj_list_init(&queue->backlog);
}

void rj_post_init(struct rj_conductor *conductor, struct rj_agent_queues *agent_queues)
{
    struct rj_counter *system = conductor->statistics.system;
    init_queue(&conductor->post.sender, &agent_queues->sender,
               &system[RJ_SYSTEM_SENDER_QUEUE_FULL]);
    init_queue(&conductor->post.receiver, &agent_queues->receiver,
               &system[RJ_SYSTEM_RECEIVER_QUEUE_FULL]);
    rj_list_init(&conductor->post.retired);
}

static bool push(struct rj_pipeline_queues *queues, const void *message)
{
    if (!rj_queue_push(queues->to_pipeline, message)) {
        return false;
    }
    rj_store_release(&queues->messages_sent, rj_load_relaxed(&queues->messages_sent) + 1);
    return true;
}

static void give(struct rj_post_queue *queue, const void *message, size_t size)
{
    queue->given++;
    if (rj_list_is_empty(&queue->backlog) && push(queue->queues, message)) {
        return;
    }
    rj_counter_add(queue->full_count, 1);
    struct waiting_message *waiting = rj_allocate(sizeof(*waiting) + size);
    memcpy(waiting->message, message, size);
    rj_list_append(&queue->backlog, &waiting->link);
}

void rj_tell_sender(struct rj_conductor *conductor, const struct rj_sender_message *message)
{
    give(&conductor->post.sender, message, sizeof(*message));
}

void rj_tell_receiver(struct rj_conductor *conductor, const struct rj_receiver_message *message)
{
    give(&conductor->post.receiver, message, sizeof(*message));
}

static int flush(struct rj_post_queue *queue)
{
    int count = 0;
    RJ_LIST_EACH (waiting, &queue->backlog, struct waiting_message, link) {
        if (count == STEPS_PER_CYCLE || !push(queue->queues, waiting->message)) {
            break;
        }
        rj_list_remove(&waiting->link);
        free(waiting);
        count++;
    }
    return count;
}

void rj_retire(struct rj_conductor *conductor, rj_release *release, void *thing)
{
    struct rj_post *post = &conductor->post;
    struct retired *retired = RJ_NEW(struct retired);
    *retired = (struct retired){
        .sender_messages = post->sender.given,
        .receiver_messages = post->receiver.given,
        .events = conductor->outbox.posted,
        .release = release,
        .thing = thing,
    };
    rj_list_append(&post->retired, &retired->link);
    post->retired_count++;
}

static void release(struct rj_conductor *conductor, struct retired *retired)
{
    rj_list_remove(&retired->link);
    conductor->post.retired_count--;
    retired->release(conductor, retired->thing);
    free(retired);
}

static bool is_forgotten(const struct rj_conductor *conductor, const struct retired *retired)
{
    /* Both pair with rj_pipeline_message_done(). */
    return rj_load_acquire(&conductor->post.sender.queues->messages_done) >=
               retired->sender_messages &&
           rj_load_acquire(&conductor->post.receiver.queues->messages_done) >=
               retired->receiver_messages &&
           conductor->outbox.written >= retired->events;
}

int rj_post_work(struct rj_conductor *conductor)
{
    struct rj_post *post = &conductor->post;
    int count = 0;
    RJ_LIST_EACH (retired, &post->retired, struct retired, link) {
        if (count == STEPS_PER_CYCLE || !is_forgotten(conductor, retired)) {
            break;
        }
        release(conductor, retired);
        count++;
    }
    return count + flush(&post->sender) + flush(&post->receiver);
}

static void discard(struct rj_post_queue *queue)
{
    RJ_LIST_EACH (waiting, &queue->backlog, struct waiting_message, link) {
        free(waiting);
    }
}

void rj_post_destroy(struct rj_conductor *conductor)
{
    RJ_LIST_EACH (retired, &conductor->post.retired, struct retired, link) {
        release(conductor, retired);
    }
    discard(&conductor->post.sender);
    discard(&conductor->post.receiver);
}
