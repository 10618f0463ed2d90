/* Runs tasks so that no client holds up another.
 *
 * While the conductor keeps up, each command runs as it is taken. Otherwise it joins its client's
 * queue, and the queues are served in turn, one command at a time. A client's commands run in
 * order. A queue is passed over while its first command waits for a job, or its answers wait for
 * room. */
#pragma once

#include "dpdk_driver/conductor/resources/resources.h"
#include "dpdk_driver/messages/conductor_message.h"

/* How many removals and rejections a client may queue past ramjet.limit.held.commands; and how many
 * refusals of all clients may wait to be sent. */
#define RJ_QUEUE_OVERFLOW (1 << 18)

/* Queues beyond ramjet.limit.clients, for clients that have yet to add anything. */
#define RJ_SPARE_QUEUES 64

struct rj_scheduler {
    struct rj_list ready; /* queues, in turn */
    int64_t retry_ns;     /* when those that wait are tried again; RJ_NEVER if there are none */
    struct rj_services *services;
    struct rj_resources *resources;
    struct rj_table *by_client;
    struct rj_list waiting;   /* queues */
    struct rj_list own_tasks; /* the driver's: making images, and looking names up again */
    struct rj_command_queue *spare;
    int32_t queue_count;
    int32_t abandoned_count; /* of queues */
    int32_t command_count;
    int32_t refusal_count;
};

/* False if memory is short. Destroy it either way, once every job has finished. */
bool rj_scheduler_init(struct rj_scheduler *scheduler, struct rj_services *services,
                       struct rj_resources *resources);
void rj_scheduler_destroy(struct rj_scheduler *scheduler);

/* Whether a command from any client can be taken now. */
static inline bool rj_scheduler_has_room(const struct rj_scheduler *scheduler)
{
    return scheduler->queue_count < scheduler->services->limits.clients + RJ_SPARE_QUEUES &&
           scheduler->refusal_count < RJ_QUEUE_OVERFLOW;
}

/* Copies a command, and queues it, or runs it now if it `may_run` and nobody is ahead of it. */
void rj_scheduler_add_command(struct rj_scheduler *scheduler, const struct rj_command *command,
                              enum rj_handling handling, bool may_run);

/* Runs work of the driver's own, which waits behind nothing. False if memory is short. */
bool rj_scheduler_add_message(struct rj_scheduler *scheduler,
                              const struct rj_conductor_message *message, rj_task_step *step);

/* A client has gone: what it has queued fails fast. False once it has nothing queued. */
bool rj_scheduler_abandon(struct rj_scheduler *scheduler, int64_t client_id);

/* What a task waits for may have happened. */
static inline void rj_scheduler_wake(struct rj_scheduler *scheduler)
{
    scheduler->retry_ns = scheduler->retry_ns == RJ_NEVER ? RJ_NEVER : 0;
}

static inline bool rj_scheduler_has_work(const struct rj_scheduler *scheduler, int64_t now_ns)
{
    return !rj_list_is_empty(&scheduler->ready) || now_ns >= scheduler->retry_ns;
}

/* Gives up to `turns` queues a turn. Returns how many tasks finished. */
int rj_scheduler_work(struct rj_scheduler *scheduler, int turns);
