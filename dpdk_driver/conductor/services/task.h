/* A command, or work of the driver's own, that may have to wait for a name, a socket or a log.
 *
 * A task's step starts from the top each time it is run. It asks for what it needs (needs.h), and
 * returns RJ_STEP_WAIT until it has it all; only then does it change anything. So it always acts on
 * the resources as they are, and a failure leaves nothing to roll back. */
#pragma once

#include "dpdk_driver/conductor/services/services.h"
#include "dpdk_driver/protocol/wire.h"

enum rj_step {
    RJ_STEP_DONE,
    RJ_STEP_WAIT,
    RJ_STEP_FAILED, /* the task's fault says why */
};

/* Returns from the calling step unless this one is done. */
#define RJ_REQUIRE(step)                \
    do {                                \
        enum rj_step outcome_ = (step); \
        if (outcome_ != RJ_STEP_DONE) { \
            return outcome_;            \
        }                               \
    } while (0)

static inline enum rj_step rj_step_of(bool is_sound)
{
    return is_sound ? RJ_STEP_DONE : RJ_STEP_FAILED;
}

#define rj_refuse(task, code, ...) \
    (rj_fault_set((task)->fault, (code), 0, __VA_ARGS__), RJ_STEP_FAILED)

enum rj_need {
    RJ_NEED_ENDPOINT_NAME,
    RJ_NEED_CONTROL_NAME,
    RJ_NEED_INTERFACE,
    RJ_NEED_LOG,
    RJ_NEED_SOCKET,
    RJ_NEED_COUNT,
};

struct rj_resources;
struct rj_task;
typedef enum rj_step rj_task_step(struct rj_resources *resources, struct rj_task *task);

/* What is to be done with a command. The numbers are stored. */
enum rj_handling {
    RJ_HANDLING_USUAL = 0,
    RJ_HANDLING_MALFORMED = 1,
    RJ_HANDLING_QUEUE_FULL = 2,
};

/* For a task that makes again what a predecessor had. */
struct rj_restoration {
    struct rj_address local; /* of its socket */
    int32_t path;            /* likewise, even if the routes would now choose another */
    const struct rj_log_file *file;
    int64_t backed_length; /* how much of that log has pages */
};

struct rj_task {
    struct rj_list link;
    struct rj_saved saved;
    const struct rj_restoration *restoration; /* or NULL */
    enum rj_handling handling;
    rj_task_step *step; /* it reports its own failure */
    struct rj_services *services;
    struct rj_fault *fault; /* while its step runs */
    struct rj_tracked_job *jobs[RJ_NEED_COUNT];
    int64_t taken_ns;
    bool is_own;              /* the driver's, with a message in place of a command */
    bool is_abandoned;        /* its client has gone, so it starts no job */
    bool are_clients_leaving; /* as its step runs */
    bool may_bind_again;      /* it asked for its socket while they were */
    union {
        struct rj_command command; /* its text follows the task, with a terminator */
        struct {
            int64_t endpoint_id;
            int64_t id;
            struct rj_address source;
            struct rj_setup_frame setup;
            int64_t image_id;
        } message;
    };
};

/* Answers the task's command. */
static inline void rj_answer(const struct rj_task *task, struct rj_event event)
{
    event.id = task->command.correlation_id;
    /* Every client hears of a new counter, and for its owner that is the answer. */
    rj_emit(task->services,
            event.type == RJ_EVENT_COUNTER_READY ? RJ_EVERY_CLIENT : task->command.client_id,
            &event);
}

static inline enum rj_step rj_succeed(const struct rj_task *task)
{
    rj_answer(task, (struct rj_event){.type = RJ_EVENT_SUCCESS});
    return RJ_STEP_DONE;
}

static inline struct rj_command_header rj_header_of(const struct rj_command *command)
{
    return (struct rj_command_header){command->client_id, command->correlation_id};
}
