/* A counter that the application owns, or a static one. */
#include "tests/interop/c/task.h"

static bool open_counter(struct task *task, const char *const *words, struct rj_error *error)
{
    int32_t type = (int32_t)number_of(words[3]);
    task->counter =
        is(words[2], "counter")
            ? rj_client_add_counter(task->client, type, NULL, 0, words[4], TIMEOUT, error)
            : rj_client_add_static_counter(task->client, type, number_of(words[5]), NULL, 0,
                                           words[4], TIMEOUT, error);
    return task->counter != NULL;
}

static void status(struct task *task)
{
    put_number("id", rj_client_counter_id(task->counter));
    put_number("value", rj_client_counter_get(task->counter));
}

static bool command(struct task *task, const char *const *words, struct rj_error *error)
{
    if (!is(words[0], "set")) {
        return refuse(words[0], error);
    }
    rj_client_counter_set(task->counter, number_of(words[2]));
    return true;
}

static bool close_counter(struct task *task, struct rj_error *error)
{
    return rj_client_counter_close(task->counter, TIMEOUT, error);
}

const struct task_kind counter_kind = {open_counter, NULL, status, command, close_counter};
