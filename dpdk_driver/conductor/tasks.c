#include "dpdk_driver/conductor/tasks.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/conductor/needs.h"
#include "dpdk_driver/conductor/report.h"

#define TASKS_PER_CYCLE 8
/* Errands wake the tasks when they finish; this is for those that wait for counters. */
#define RETRY_INTERVAL_NS RJ_MILLISECOND
/* Longer than any sound text or key, so that what is cut to it is still refused. */
#define MOST_TEXT (2 * RJ_CHANNEL_MAX)

struct line {
    struct rj_list link;
    int64_t client_id;
    int32_t length;
    bool is_abandoned;
    struct rj_list tasks;
};

void rj_waiting_init(struct rj_waiting *waiting)
{
    *waiting = (struct rj_waiting){.retry_ns = RJ_NEVER};
    rj_list_init(&waiting->lines);
    rj_list_init(&waiting->own_tasks);
}

static bool has_unfinished_errand(const struct rj_task *task)
{
    for (int need = 0; need < RJ_NEED_COUNT; need++) {
        if (task->errands[need] != NULL && !task->errands[need]->is_finished) {
            return true;
        }
    }
    return false;
}

static void free_task(struct rj_conductor *conductor, struct rj_task *task)
{
    rj_needs_release(conductor, task);
    rj_list_remove(&task->link);
    free(task);
}

/* True if it has ended, and is freed. It is never run, and so never ends, with an errand out. */
static bool run(struct rj_conductor *conductor, struct rj_task *task)
{
    if (has_unfinished_errand(task) || task->step(conductor, task) == RJ_STEP_WAIT) {
        conductor->waiting.retry_ns =
            rj_min(conductor->waiting.retry_ns, conductor->now.ns + RETRY_INTERVAL_NS);
        return false;
    }
    free_task(conductor, task);
    return true;
}

static struct rj_text keep_text(char *to, struct rj_text text)
{
    return (struct rj_text){memcpy(to, text.bytes, (size_t)text.length), text.length};
}

static struct rj_task *copy_command(const struct rj_command *command, rj_task_step *step)
{
    struct rj_text key = {command->key.bytes, (int32_t)rj_min(command->key.length, MOST_TEXT)};
    struct rj_text text = {command->text.bytes, (int32_t)rj_min(command->text.length, MOST_TEXT)};
    struct rj_task *task =
        rj_allocate(sizeof(*task) + (size_t)key.length + (size_t)text.length + 1);
    rj_list_init(&task->link);
    task->step = step;
    task->command = *command;
    task->command.key = keep_text((char *)(task + 1), key);
    task->command.text = keep_text((char *)(task + 1) + key.length, text);
    return task;
}

static void count_held(struct rj_conductor *conductor, struct line *line, int32_t change)
{
    line->length += change;
    conductor->waiting.held_count += change;
    rj_counter_set(&conductor->statistics.driver[RJ_DRIVER_COMMANDS_HELD],
                   conductor->waiting.held_count);
}

static struct line *open_line(struct rj_conductor *conductor, int64_t client_id)
{
    struct line *line = RJ_NEW(struct line);
    line->client_id = client_id;
    rj_list_init(&line->tasks);
    rj_list_append(&conductor->waiting.lines, &line->link);
    conductor->waiting.line_count++;
    rj_index_put(conductor, RJ_INDEX_LINE, client_id, line);
    return line;
}

static void close_line(struct rj_conductor *conductor, struct line *line)
{
    rj_index_remove(conductor, RJ_INDEX_LINE, line->client_id);
    conductor->waiting.line_count--;
    conductor->waiting.abandoned_count -= line->is_abandoned;
    rj_list_remove(&line->link);
    free(line);
}

/* Those that give things up have twice the room, so that a client at the limit can still get out.
 */
static bool has_room(const struct rj_conductor *conductor, const struct line *line, int32_t type)
{
    return line->length <
           (int64_t)conductor->limits.held_commands * (rj_command_is_add(type) ? 1 : 2);
}

void rj_task_for_command(struct rj_conductor *conductor, const struct rj_command *command,
                         rj_task_step *step)
{
    struct line *line = conductor->waiting.line_count > 0
                            ? rj_index_get(conductor, RJ_INDEX_LINE, command->client_id)
                            : NULL;
    if (line != NULL && !has_room(conductor, line, command->type)) {
        rj_counter_add_shared(&conductor->statistics.driver[RJ_DRIVER_LIMIT_REFUSALS], 1);
        rj_fault_set(&conductor->fault, RJ_FAULT_TRY_AGAIN, 0,
                     "%d of this client's commands are waiting behind a name look-up or a log; "
                     "wait for their "
                     "replies, or raise ramjet.limit.held.commands",
                     line->length);
        rj_report_refusal(conductor, command);
        return;
    }
    if (line != NULL && command->type == RJ_COMMAND_CLOSE_CLIENT) {
        rj_tasks_abandon(conductor, command->client_id);
    }
    struct rj_task *task = copy_command(command, step);
    if (line == NULL && run(conductor, task)) {
        return;
    }
    if (line == NULL) {
        line = open_line(conductor, command->client_id);
    }
    rj_list_append(&line->tasks, &task->link);
    count_held(conductor, line, 1);
}

void rj_task_for_message(struct rj_conductor *conductor, const struct rj_conductor_message *message,
                         rj_task_step *step)
{
    struct rj_task *task = RJ_NEW(struct rj_task);
    task->step = step;
    task->is_own = true;
    task->message.endpoint_id = message->endpoint_id;
    task->message.id = message->id;
    task->message.source = message->source;
    task->message.setup = message->setup;
    rj_list_append(&conductor->waiting.own_tasks, &task->link);
    run(conductor, task);
}

bool rj_tasks_abandon(struct rj_conductor *conductor, int64_t client_id)
{
    struct line *line = rj_index_get(conductor, RJ_INDEX_LINE, client_id);
    if (line == NULL) {
        return false;
    }
    conductor->waiting.abandoned_count += !line->is_abandoned;
    line->is_abandoned = true;
    RJ_LIST_EACH (task, &line->tasks, struct rj_task, link) {
        task->is_abandoned = true;
        rj_needs_drop_look_ups(task);
    }
    return true;
}

static int advance_line(struct rj_conductor *conductor, struct line *line, int most)
{
    int finished = 0;
    RJ_LIST_EACH (task, &line->tasks, struct rj_task, link) {
        if (finished == most || !run(conductor, task)) {
            /* To the back, so that one long line does not use up every turn. */
            rj_list_move_to_end(&conductor->waiting.lines, &line->link);
            return finished;
        }
        count_held(conductor, line, -1);
        finished++;
    }
    close_line(conductor, line);
    return finished;
}

int rj_tasks_retry(struct rj_conductor *conductor)
{
    struct rj_waiting *waiting = &conductor->waiting;
    waiting->retry_ns = RJ_NEVER;
    int own = 0;
    RJ_LIST_EACH (task, &waiting->own_tasks, struct rj_task, link) {
        if (own == TASKS_PER_CYCLE) {
            break;
        }
        own += run(conductor, task);
    }
    int finished = 0;
    for (int32_t turns = waiting->line_count; turns > 0 && finished < TASKS_PER_CYCLE; turns--) {
        struct line *line = RJ_CONTAINER(waiting->lines.next, struct line, link);
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a line that is closed leaves the list. */
        finished += advance_line(conductor, line, TASKS_PER_CYCLE - finished);
    }
    /* There may be more, and what has finished may be what another was waiting for. */
    if (own + finished > 0) {
        waiting->retry_ns = 0;
    }
    return own + finished;
}

static void free_tasks(struct rj_conductor *conductor, struct rj_list *tasks)
{
    RJ_LIST_EACH (task, tasks, struct rj_task, link) {
        free_task(conductor, task);
    }
}

void rj_waiting_destroy(struct rj_conductor *conductor)
{
    free_tasks(conductor, &conductor->waiting.own_tasks);
    RJ_LIST_EACH (line, &conductor->waiting.lines, struct line, link) {
        free_tasks(conductor, &line->tasks);
        close_line(conductor, line);
    }
}
