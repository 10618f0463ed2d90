#include "dpdk_driver/conductor/commands/scheduler.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/conductor/commands/handlers.h"
#include "dpdk_driver/conductor/services/needs.h"

#define OWN_TASKS_PER_CYCLE 8
/* Jobs wake the tasks when they finish; this is for those that wait for counters or for time. */
#define RETRY_INTERVAL_NS RJ_MILLISECOND
/* Longer than any sound text or key, so that what is cut to it is still refused. */
#define MOST_TEXT (2 * RJ_CHANNEL_MAX)

struct rj_command_queue {
    struct rj_list link; /* in `ready` or `waiting` */
    int64_t client_id;
    int32_t length;
    bool is_abandoned;
    bool has_waited; /* its first command has */
    struct rj_list tasks;
    struct rj_list refusals; /* past the limit. They are answered without waiting for the rest */
};

bool rj_scheduler_init(struct rj_scheduler *scheduler, struct rj_services *services,
                       struct rj_resources *resources)
{
    *scheduler = (struct rj_scheduler){
        .retry_ns = RJ_NEVER,
        .services = services,
        .resources = resources,
        .by_client = rj_table_create(services->limits.clients + RJ_SPARE_QUEUES, 0),
    };
    rj_list_init(&scheduler->ready);
    rj_list_init(&scheduler->waiting);
    rj_list_init(&scheduler->own_tasks);
    return scheduler->by_client != NULL;
}

static void free_task(struct rj_task *task)
{
    rj_state_forget(&task->services->state, &task->saved);
    rj_needs_release(task);
    rj_list_remove(&task->link);
    free(task);
}

static void retry_later(struct rj_scheduler *scheduler)
{
    scheduler->retry_ns =
        rj_min(scheduler->retry_ns, scheduler->services->now.ns + RETRY_INTERVAL_NS);
}

/* True if it has ended, and is freed. It is never run, and so never ends, with a job out. */
static bool run(struct rj_scheduler *scheduler, struct rj_task *task)
{
    struct rj_events *events = &scheduler->services->events;
    int64_t waiting = rj_events_waiting(events);
    struct rj_fault fault;
    task->fault = &fault;
    task->are_clients_leaving =
        scheduler->abandoned_count > 0 || rj_clients_are_closing(&scheduler->resources->clients);
    bool must_wait =
        rj_needs_are_pending(task) || task->step(scheduler->resources, task) == RJ_STEP_WAIT;
    task->fault = NULL;
    if (rj_events_waiting(events) > waiting && !task->is_own) {
        rj_events_charge(events, task->command.client_id);
    }
    if (must_wait) {
        retry_later(scheduler);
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
        task->taken_ns = scheduler->services->now.ns;
    }
    return task;
}

static struct rj_text keep_text(char *to, struct rj_text text)
{
    return (struct rj_text){memcpy(to, text.bytes, (size_t)text.length), text.length};
}

static struct rj_task *copy_command(const struct rj_scheduler *scheduler,
                                    const struct rj_command *command, rj_task_step *step,
                                    int32_t most_text)
{
    struct rj_text key = {command->key.bytes, (int32_t)rj_min(command->key.length, most_text)};
    struct rj_text text = {command->text.bytes, (int32_t)rj_min(command->text.length, most_text)};
    struct rj_task *task =
        create_task(scheduler, step, (size_t)key.length + (size_t)text.length + 1);
    if (task != NULL) {
        task->command = *command;
        task->command.key = keep_text((char *)(task + 1), key);
        task->command.text = keep_text((char *)(task + 1) + key.length, text);
    }
    return task;
}

static enum rj_step refuse(struct rj_resources *resources, struct rj_task *task)
{
    (void)resources;
    rj_counter_add_shared(&task->services->statistics.driver[RJ_DRIVER_LIMIT_REFUSALS], 1);
    rj_fault_set(task->fault, RJ_FAULT_TRY_AGAIN, 0,
                 "%d of this client's commands were waiting their turn; wait for their replies, or "
                 "raise ramjet.limit.held.commands",
                 task->services->limits.held_commands);
    rj_refuse_command(task->services, &task->command, task->fault);
    return RJ_STEP_FAILED;
}

static void count_commands(struct rj_scheduler *scheduler, struct rj_command_queue *queue,
                           int32_t change)
{
    const struct rj_driver_client *client =
        rj_clients_find(&scheduler->resources->clients, queue->client_id);
    queue->length += change;
    scheduler->command_count += change;
    rj_counter_set(&scheduler->services->statistics.driver[RJ_DRIVER_COMMANDS_HELD],
                   scheduler->command_count);
    if (client != NULL) {
        rj_counter_set(client->queue_length, queue->length);
    }
}

static struct rj_command_queue *open_queue(struct rj_scheduler *scheduler, int64_t client_id,
                                           bool has_waited)
{
    struct rj_command_queue *queue = scheduler->spare;
    scheduler->spare = NULL;
    queue->client_id = client_id;
    queue->has_waited = has_waited;
    rj_list_init(&queue->tasks);
    rj_list_init(&queue->refusals);
    rj_list_append(has_waited ? &scheduler->waiting : &scheduler->ready, &queue->link);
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

void rj_scheduler_add_command(struct rj_scheduler *scheduler, const struct rj_command *command,
                              enum rj_handling handling, bool may_run)
{
    struct rj_services *services = scheduler->services;
    struct rj_command_queue *queue =
        rj_table_get(scheduler->by_client, rj_id_key(command->client_id));
    int32_t most =
        services->limits.held_commands + (rj_command_is_add(command->type) ? 0 : RJ_QUEUE_OVERFLOW);
    bool is_refused =
        handling == RJ_HANDLING_QUEUE_FULL || (queue != NULL && queue->length >= most);
    rj_task_step *step = handling == RJ_HANDLING_MALFORMED ? rj_refuse_malformed : rj_carry_out;
    if (scheduler->spare == NULL) {
        scheduler->spare = RJ_NEW(struct rj_command_queue);
    }
    struct rj_task *task = scheduler->spare != NULL
                               ? copy_command(scheduler, command, is_refused ? refuse : step,
                                              is_refused ? 0 : MOST_TEXT)
                               : NULL;
    if (task == NULL) {
        struct rj_fault fault;
        rj_fail_memory(&fault);
        rj_refuse_command(services, command, &fault);
        return;
    }
    task->handling = is_refused ? RJ_HANDLING_QUEUE_FULL : handling;
    if (is_refused) {
        queue = queue != NULL ? queue : open_queue(scheduler, command->client_id, false);
        rj_state_enter(&services->state, &task->saved, RJ_SAVED_COMMAND);
        if (rj_list_is_empty(&queue->refusals)) {
            rj_list_move_to_end(&scheduler->ready, &queue->link);
        }
        rj_list_append(&queue->refusals, &task->link);
        scheduler->refusal_count++;
        return;
    }
    if (queue == NULL) {
        bool runs = may_run && rj_list_is_empty(&scheduler->ready) &&
                    !rj_pipelines_are_behind(services) &&
                    !rj_events_hold_up(&services->events, command->client_id);
        if (runs && run(scheduler, task)) {
            return;
        }
        queue = open_queue(scheduler, command->client_id, runs);
    }
    rj_list_append(&queue->tasks, &task->link);
    rj_state_enter(&services->state, &task->saved, RJ_SAVED_COMMAND);
    count_commands(scheduler, queue, 1);
    if (command->type == RJ_COMMAND_CLOSE_CLIENT) {
        rj_scheduler_abandon(scheduler, command->client_id);
    }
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

static struct rj_task *first_of(const struct rj_list *tasks)
{
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a task that is freed leaves its list. */
    return RJ_LIST_FIRST(tasks, struct rj_task, link);
}

bool rj_scheduler_abandon(struct rj_scheduler *scheduler, int64_t client_id)
{
    struct rj_command_queue *queue = rj_table_get(scheduler->by_client, rj_id_key(client_id));
    if (queue != NULL && !queue->is_abandoned) {
        queue->is_abandoned = true;
        scheduler->abandoned_count++;
        rj_list_move_to_end(&scheduler->ready, &queue->link);
    }
    return queue != NULL;
}

/* Those that have waited longest come first, so that they take turns at what only one can have. */
static void wake_queues(struct rj_scheduler *scheduler)
{
    RJ_LIST_EACH (queue, &scheduler->waiting, struct rj_command_queue, link) {
        if (rj_needs_are_pending(first_of(&queue->tasks))) {
            retry_later(scheduler);
        } else {
            rj_list_move_to_end(&scheduler->ready, &queue->link);
        }
    }
}

/* A client that has gone is not waited for. */
static bool may_answer(const struct rj_scheduler *scheduler, const struct rj_command_queue *queue)
{
    return !rj_events_hold_up(&scheduler->services->events,
                              queue->is_abandoned ? 0 : queue->client_id);
}

static int take_turn(struct rj_scheduler *scheduler, struct rj_command_queue *queue)
{
    struct rj_task *refusal = first_of(&queue->refusals);
    struct rj_task *task = first_of(&queue->tasks);
    int refused = refusal != NULL && may_answer(scheduler, queue) && run(scheduler, refusal);
    scheduler->refusal_count -= refused;
    if (task != NULL && queue->is_abandoned) {
        rj_needs_abandon(task);
    }

    bool is_done = task != NULL && run(scheduler, task);
    if (is_done) {
        count_commands(scheduler, queue, -1);
    }
    /* What it waited for, another may be waiting for too. */
    if (is_done && queue->has_waited) {
        rj_scheduler_wake(scheduler);
        wake_queues(scheduler);
    }
    queue->has_waited = task != NULL && !is_done;
    bool has_refusals = !rj_list_is_empty(&queue->refusals);
    if (queue->length == 0 && !has_refusals) {
        close_queue(scheduler, queue);
    } else {
        rj_list_move_to_end(queue->has_waited && !has_refusals ? &scheduler->waiting
                                                               : &scheduler->ready,
                            &queue->link);
    }
    return refused + is_done;
}

/* One that is held up keeps its place. A command that has begun goes on regardless, since others
 * may be waiting for its socket. */
static struct rj_command_queue *next_in_turn(const struct rj_scheduler *scheduler)
{
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a queue that is closed leaves the list. */
    RJ_LIST_EACH (queue, &scheduler->ready, struct rj_command_queue, link) {
        const struct rj_task *task = first_of(queue->length > 0 ? &queue->tasks : &queue->refusals);
        if ((queue->has_waited && !rj_needs_are_pending(task)) || may_answer(scheduler, queue)) {
            return queue;
        }
    }
    return NULL;
}

static int retry(struct rj_scheduler *scheduler)
{
    int finished = 0;
    scheduler->retry_ns = RJ_NEVER;
    RJ_LIST_EACH (task, &scheduler->own_tasks, struct rj_task, link) {
        if (finished == OWN_TASKS_PER_CYCLE) {
            scheduler->retry_ns = 0;
            break;
        }
        finished += run(scheduler, task);
    }
    wake_queues(scheduler);
    return finished;
}

int rj_scheduler_work(struct rj_scheduler *scheduler, int turns)
{
    struct rj_services *services = scheduler->services;
    int finished = services->now.ns >= scheduler->retry_ns && !rj_pipelines_are_behind(services)
                       ? retry(scheduler)
                       : 0;
    struct rj_command_queue *queue;
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a queue that is closed leaves the list. */
    for (; turns > 0 && !rj_pipelines_are_behind(services) &&
           (queue = next_in_turn(scheduler)) != NULL;
         turns--) {
        finished += take_turn(scheduler, queue);
    }
    return finished;
}

static void free_tasks(struct rj_list *tasks)
{
    RJ_LIST_EACH (task, tasks, struct rj_task, link) {
        free_task(task);
    }
}

static void free_queues(struct rj_scheduler *scheduler, struct rj_list *queues)
{
    RJ_LIST_EACH (queue, queues, struct rj_command_queue, link) {
        free_tasks(&queue->tasks);
        free_tasks(&queue->refusals);
        close_queue(scheduler, queue);
    }
}

void rj_scheduler_destroy(struct rj_scheduler *scheduler)
{
    free_tasks(&scheduler->own_tasks);
    free_queues(scheduler, &scheduler->ready);
    free_queues(scheduler, &scheduler->waiting);
    free(scheduler->spare);
    rj_table_destroy(scheduler->by_client);
}
