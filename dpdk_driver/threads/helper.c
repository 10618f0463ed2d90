#include "dpdk_driver/threads/helper.h"

#include "dpdk_driver/threads/clock.h"
#include "shm/invariant.h"

/* Few enough that a flood of messages leaves time for the role's timers. */
#define MESSAGES_AT_ONCE 64

bool rj_helper_init(struct rj_helper *helper, struct rj_helper_role role)
{
    helper->role = role;
    helper->messages =
        rj_queue_create(sizeof(struct rj_helper_message), RJ_MOST_JOBS, RJ_ONE_WRITER);
    helper->finished = rj_queue_create(sizeof(void *), RJ_MOST_JOBS, RJ_ONE_WRITER);
    rj_wakeup_init(&helper->wakeup);
    return helper->messages != NULL && helper->finished != NULL;
}

static bool take_message(struct rj_helper *helper)
{
    struct rj_helper_message message;
    if (!rj_queue_pop(helper->messages, &message)) {
        return false;
    }
    helper->role.take(helper->role.context, &message);
    return true;
}

static void *run(void *argument)
{
    struct rj_helper *helper = argument;
    while (!rj_load_acquire(&helper->is_stopping)) {
        rj_store_relaxed(&helper->busy_since_ns, rj_system_ns(CLOCK_MONOTONIC));
        int count = 0;
        while (count < MESSAGES_AT_ONCE && take_message(helper)) {
            count++;
        }
        int64_t sleep_ns = helper->role.tend(helper->role.context);
        rj_store_relaxed(&helper->busy_since_ns, 0);
        if (count < MESSAGES_AT_ONCE && sleep_ns > 0) {
            rj_wakeup_wait(&helper->wakeup, sleep_ns);
        }
    }
    return NULL;
}

bool rj_helper_start(struct rj_helper *helper, const cpu_set_t *cpus, struct rj_fault *fault)
{
    return rj_thread_start(&helper->thread, helper->role.name, cpus, run, helper, fault);
}

void rj_helper_stop(struct rj_helper *helper)
{
    rj_store_release(&helper->is_stopping, true);
    if (helper->thread.is_started) {
        rj_wakeup_signal(&helper->wakeup);
        rj_thread_join(&helper->thread);
        while (take_message(helper)) {
        }
    }
}

void rj_helper_destroy(struct rj_helper *helper)
{
    RJ_ASSERT(!helper->thread.is_started);
    rj_queue_destroy(helper->messages);
    rj_queue_destroy(helper->finished);
}

bool rj_helper_has_room(const struct rj_helper *helper)
{
    return rj_queue_count(helper->messages) < RJ_MOST_JOBS;
}

void rj_helper_send(struct rj_helper *helper, const struct rj_helper_message *message)
{
    if (helper->is_stopping || !helper->thread.is_started) {
        helper->role.take(helper->role.context, message);
        return;
    }
    bool had_room = rj_queue_push(helper->messages, message);
    RJ_ASSERT(had_room);
    rj_wakeup_signal(&helper->wakeup);
}

struct rj_job *rj_helper_collect(struct rj_helper *helper)
{
    struct rj_job *job;
    return rj_queue_pop(helper->finished, &job) ? job : NULL;
}

void rj_helper_finish(struct rj_helper *helper, struct rj_job *job)
{
    bool had_room = rj_queue_push(helper->finished, &job);
    RJ_ASSERT(had_room);
}

int64_t rj_helper_busy_ns(const struct rj_helper *helper)
{
    int64_t since_ns = rj_load_relaxed(&helper->busy_since_ns);
    return since_ns != 0 ? rj_system_ns(CLOCK_MONOTONIC) - since_ns : 0;
}
