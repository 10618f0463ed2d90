/* Messages on their way to the pipelines, and things that are waiting to be freed.
 *
 * A message that finds its queue full waits here, in turn. The conductor takes no new command while
 * any does, which bounds the backlog. */
#pragma once

#include "dpdk_driver/messages/queues.h"
#include "dpdk_driver/messages/receiver_message.h"
#include "dpdk_driver/messages/sender_message.h"
#include "shm/list.h"

struct rj_conductor;

struct rj_post_queue {
    struct rj_pipeline_queues *queues;
    struct rj_counter *full_count;
    struct rj_list backlog;
    int64_t given; /* messages ever, the backlog included */
};

struct rj_post {
    struct rj_post_queue sender;
    struct rj_post_queue receiver;
    struct rj_list retired; /* oldest first */
    int32_t retired_count;
};

void rj_post_init(struct rj_conductor *conductor, struct rj_agent_queues *agent_queues);

/* Releases all that is retired, without waiting: the pipelines have stopped. */
void rj_post_destroy(struct rj_conductor *conductor);

void rj_tell_sender(struct rj_conductor *conductor, const struct rj_sender_message *message);
void rj_tell_receiver(struct rj_conductor *conductor, const struct rj_receiver_message *message);

typedef void rj_release(struct rj_conductor *conductor, void *thing);

/* Calls `release` once the pipelines have carried out every message so far, and clients have been
 * sent every event so far: from then on nobody can newly learn of `thing`. */
void rj_retire(struct rj_conductor *conductor, rj_release *release, void *thing);

/* Moves the backlogs on and releases what can be. Returns the work done. */
int rj_post_work(struct rj_conductor *conductor);

static inline bool rj_post_is_behind(const struct rj_post *post)
{
    return !rj_list_is_empty(&post->sender.backlog) || !rj_list_is_empty(&post->receiver.backlog);
}
