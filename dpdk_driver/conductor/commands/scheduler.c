#include "dpdk_driver/conductor/commands/scheduler.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/conductor/commands/handlers.h"
#include "dpdk_driver/conductor/services/needs.h"

#define TASKS_PER_CYCLE 8
/* Jobs wake the tasks when they finish; this is for those that wait for counters. */
#define RETRY_INTERVAL_NS RJ_MILLISECOND
/* Longer than any sound text or key, so that what is cut to it is still refused. */
#define MOST_TEXT (2 * RJ_CHANNEL_MAX)

struct rj_command_queue {
    struct rj_list link;
    int64_t client_id;
    int32_t length;
    bool is_abandoned;
    struct rj_list tasks;
};

bool rj_scheduler_init(struct rj_scheduler *scheduler, struct rj_services *services,
                       struct rj_resources *resources)
{
    *scheduler = (struct rj_scheduler){RJ_NEVER, services, resources,
                                       rj_table_create(services->limits.clients, 0)};
    rj_list_init(&scheduler->queues);
    rj_list_init(&scheduler->own_tasks);
    return scheduler->by_client != NULL;
}

static void free_task(struct rj_task *task)
{
    rj_needs_release(task);
    rj_list_remove(&task->link);
    free(task);
}

/* True if it has ended, and is freed. It is never run, and so never ends, with a job out. */
static bool run(struct rj_scheduler *scheduler, struct rj_task *task)
{
    struct rj_fault fault;
    task->fault = &fault;
    task->are_clients_leaving =
        scheduler->abandoned_count > 0 || rj_clients_are_closing(&scheduler->resources->clients);
    bool must_wait =
        rj_needs_are_pending(task) || task->step(scheduler->resources, task) == RJ_STEP_WAIT;
    task->fault = NULL;
    if (must_wait) {
        scheduler->retry_ns =
            rj_min(scheduler->retry_ns, scheduler->services->now.ns + RETRY_INTERVAL_NS);
    } else {
        free_task(task);
    }
    return !must_wait;
}

static struct rj_task *create_task(const struct rj_scheduler *scheduler, rj_task_step *step,
                                   size_t text_length)
{
    struct rj_task *task = rj_allocate(sizeof(*task) + text_length);
    if (task != NULL) {
        rj_list_init(&task->link);
        task->step = step;
        task->services = scheduler->services;
    }
    return task;
}

static struct rj_text keep_text(char *to, struct rj_text text)
{
    return (struct rj_text){memcpy(to, text.bytes, (size_t)text.length), text.length};
}

static struct rj_task *copy_command(const struct rj_scheduler *scheduler,
                                    const struct rj_command *command)
{
    struct rj_text key = {command->key.bytes, (int32_t)rj_min(command->key.length, MOST_TEXT)};
    struct rj_text text = {command->text.bytes, (int32_t)rj_min(command->text.length, MOST_TEXT)};
    struct rj_task *task =
        create_task(scheduler, rj_carry_out, (size_t)key.length + (size_t)text.length + 1);
    if (task != NULL) {
        task->command = *command;
        task->command.key = keep_text((char *)(task + 1), key);
        task->command.text = keep_text((char *)(task + 1) + key.length, text);
    }
    return task;
}

static void count_held(struct rj_scheduler *scheduler, struct rj_command_queue *queue,
                       int32_t change)
{
    queue->length += change;
    scheduler->held_count += change;
    rj_counter_set(&scheduler->services->statistics.driver[RJ_DRIVER_COMMANDS_HELD],
                   scheduler->held_count);
}

static struct rj_command_queue *open_queue(struct rj_scheduler *scheduler, int64_t client_id)
{
    struct rj_command_queue *queue = scheduler->spare;
    scheduler->spare = NULL;
    queue->client_id = client_id;
    rj_list_init(&queue->tasks);
    rj_list_append(&scheduler->queues, &queue->link);
    scheduler->queue_count++;
    RJ_ASSERT(rj_table_put(scheduler->by_client, rj_id_key(client_id), queue));
    return queue;
}

static void close_queue(struct rj_scheduler *scheduler, struct rj_command_queue *queue)
{
    rj_table_remove(scheduler->by_client, rj_id_key(queue->client_id));
    scheduler->queue_count--;
    scheduler->abandoned_count -= queue->is_abandoned;
    rj_list_remove(&queue->link);
    free(queue);
}

/* Those that give things up have twice the room, so that a client at the limit can still get out.
 */
static bool check_room(const struct rj_scheduler *scheduler, const struct rj_command_queue *queue,
                       int32_t type, struct rj_fault *fault)
{
    struct rj_services *services = scheduler->services;
    if (queue == NULL || queue->length < (int64_t)services->limits.held_commands *
                                             (rj_command_is_add(type) ? 1 : 2)) {
        return true;
    }
    rj_counter_add_shared(&services->statistics.driver[RJ_DRIVER_LIMIT_REFUSALS], 1);
    return rj_fail(fault, RJ_FAULT_TRY_AGAIN,
                   "%d of this client's commands are waiting behind a name look-up or a log; "
                   "wait for their replies, or raise ramjet.limit.held.commands",
                   queue->length);
}

void rj_scheduler_add_command(struct rj_scheduler *scheduler, const struct rj_command *command)
{
    struct rj_command_queue *queue =
        rj_table_get(scheduler->by_client, rj_id_key(command->client_id));
    struct rj_fault fault;
    struct rj_task *task = NULL;
    if (!check_room(scheduler, queue, command->type, &fault) ||
        (scheduler->spare == NULL && (scheduler->spare = RJ_NEW(struct rj_command_queue)) == NULL &&
         !rj_fail_memory(&fault)) ||
        ((task = copy_command(scheduler, command)) == NULL && !rj_fail_memory(&fault))) {
        rj_refuse_command(scheduler->services, command, &fault);
        return;
    }
    if (queue != NULL && command->type == RJ_COMMAND_CLOSE_CLIENT) {
        rj_scheduler_abandon(scheduler, command->client_id);
    }
    if (queue == NULL && run(scheduler, task)) {
        return;
    }
    if (queue == NULL) {
        queue = open_queue(scheduler, command->client_id);
    }
    rj_list_append(&queue->tasks, &task->link);
    count_held(scheduler, queue, 1);
}

bool rj_scheduler_add_message(struct rj_scheduler *scheduler,
                              const struct rj_conductor_message *message, rj_task_step *step)
{
    struct rj_task *task = create_task(scheduler, step, 0);
    if (task == NULL) {
        return false;
    }
    task->is_own = true;
    task->message.endpoint_id = message->endpoint_id;
    task->message.id = message->id;
    task->message.source = message->source;
    task->message.setup = message->setup;
    rj_list_append(&scheduler->own_tasks, &task->link);
    run(scheduler, task);
    return true;
}

bool rj_scheduler_abandon(struct rj_scheduler *scheduler, int64_t client_id)
{
    struct rj_command_queue *queue = rj_table_get(scheduler->by_client, rj_id_key(client_id));
    if (queue == NULL) {
        return false;
    }
    scheduler->abandoned_count += !queue->is_abandoned;
    queue->is_abandoned = true;
    RJ_LIST_EACH (task, &queue->tasks, struct rj_task, link) {
        rj_needs_abandon(task);
    }
    return true;
}

static int advance_queue(struct rj_scheduler *scheduler, struct rj_command_queue *queue, int most)
{
    int finished = 0;
    RJ_LIST_EACH (task, &queue->tasks, struct rj_task, link) {
        if (finished == most || !run(scheduler, task)) {
            /* To the back, so that one long queue does not use up every turn. */
            rj_list_move_to_end(&scheduler->queues, &queue->link);
            return finished;
        }
        count_held(scheduler, queue, -1);
        finished++;
    }
    close_queue(scheduler, queue);
    return finished;
}

int rj_scheduler_work(struct rj_scheduler *scheduler)
{
    scheduler->retry_ns = RJ_NEVER;
    int own = 0;
    RJ_LIST_EACH (task, &scheduler->own_tasks, struct rj_task, link) {
        if (own == TASKS_PER_CYCLE) {
            break;
        }
        own += run(scheduler, task);
    }
    int finished = 0;
    for (int32_t turns = scheduler->queue_count; turns > 0 && finished < TASKS_PER_CYCLE; turns--) {
        struct rj_command_queue *queue =
            RJ_CONTAINER(scheduler->queues.next, struct rj_command_queue, link);
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a queue that is closed leaves the list. */
        finished += advance_queue(scheduler, queue, TASKS_PER_CYCLE - finished);
    }
    /* There may be more, and what has finished may be what another was waiting for. */
    if (own + finished > 0) {
        scheduler->retry_ns = 0;
    }
    return own + finished;
}

static void free_tasks(struct rj_list *tasks)
{
    RJ_LIST_EACH (task, tasks, struct rj_task, link) {
        free_task(task);
    }
}

void rj_scheduler_destroy(struct rj_scheduler *scheduler)
{
    free_tasks(&scheduler->own_tasks);
    RJ_LIST_EACH (queue, &scheduler->queues, struct rj_command_queue, link) {
        free_tasks(&queue->tasks);
        close_queue(scheduler, queue);
    }
    free(scheduler->spare);
    rj_table_destroy(scheduler->by_client);
}
