/* Runs tasks, and keeps those that must wait without holding up anyone else's. Each client's
 * commands wait in a queue of their own, in order. */
#pragma once

#include "dpdk_driver/conductor/resources/resources.h"
#include "dpdk_driver/messages/conductor_message.h"

struct rj_scheduler {
    int64_t
        retry_ns; /* when rj_scheduler_work() is due. Set it to 0 when a task's wait may be over */
    struct rj_services *services;
    struct rj_resources *resources;
    struct rj_table *by_client;
    struct rj_list queues;
    struct rj_list own_tasks; /* the driver's: making images, and looking names up again */
    struct rj_command_queue *spare;
    int32_t queue_count;
    int32_t abandoned_count; /* of queues */
    int32_t held_count;
};

/* False if memory is short. Destroy it either way, once every job has finished. */
bool rj_scheduler_init(struct rj_scheduler *scheduler, struct rj_services *services,
                       struct rj_resources *resources);
void rj_scheduler_destroy(struct rj_scheduler *scheduler);

/* Whether a command from any client can be taken now. */
static inline bool rj_scheduler_has_room(const struct rj_scheduler *scheduler)
{
    return scheduler->queue_count < scheduler->services->limits.clients;
}

/* Runs a command now, or after that client's earlier ones. Its text is copied first. */
void rj_scheduler_add_command(struct rj_scheduler *scheduler, const struct rj_command *command);

/* Runs work of the driver's own, which waits behind nothing. False if memory is short. */
bool rj_scheduler_add_message(struct rj_scheduler *scheduler,
                              const struct rj_conductor_message *message, rj_task_step *step);

/* A client has gone: what it has waiting fails fast. False once it has nothing waiting. */
bool rj_scheduler_abandon(struct rj_scheduler *scheduler, int64_t client_id);

/* Runs the waiting tasks again. Returns how many finished. */
int rj_scheduler_work(struct rj_scheduler *scheduler);
