/* Work that may have to wait for a name, a socket or a log, without holding up anyone else's.
 *
 * A task's step starts from the top each time it is run. It asks for what it needs (needs.h), and
 * returns RJ_STEP_WAIT until it has it all; only then does it change anything. So it always acts on
 * the conductor's state as it is, and a failure leaves nothing to roll back. A client's commands
 * wait in a line of their own, in order. */
#pragma once

#include "dpdk_driver/conductor/state.h"
#include "dpdk_driver/messages/conductor_message.h"
#include "shm/commands.h"

enum rj_step {
    RJ_STEP_DONE,
    RJ_STEP_WAIT,
    RJ_STEP_FAILED, /* conductor->fault says why */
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

#define rj_refuse(conductor, code, ...) \
    (rj_fault_set(&(conductor)->fault, (code), 0, __VA_ARGS__), RJ_STEP_FAILED)

enum rj_need {
    RJ_NEED_ENDPOINT_NAME,
    RJ_NEED_CONTROL_NAME,
    RJ_NEED_INTERFACE,
    RJ_NEED_LOG,
    RJ_NEED_SOCKET,
    RJ_NEED_COUNT,
};

struct rj_task;
typedef enum rj_step rj_task_step(struct rj_conductor *conductor, struct rj_task *task);

struct rj_task {
    struct rj_list link;
    rj_task_step *step; /* it reports its own failure */
    struct rj_errand *errands[RJ_NEED_COUNT];
    bool is_own;         /* the driver's, with a message in place of a command */
    bool may_bind_again; /* it asked for its socket while a client was leaving */
    bool is_abandoned;   /* its client has gone, so it starts no errand */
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

void rj_waiting_init(struct rj_waiting *waiting);

/* Frees every task. Their errands have all finished. */
void rj_waiting_destroy(struct rj_conductor *conductor);

/* Whether a command from any client can be taken now. */
static inline bool rj_waiting_has_room(const struct rj_conductor *conductor)
{
    return conductor->waiting.line_count < conductor->limits.clients;
}

/* Runs a command now, or after that client's earlier ones. Its text is copied first. */
void rj_task_for_command(struct rj_conductor *conductor, const struct rj_command *command,
                         rj_task_step *step);

/* Runs work of the driver's own, which waits behind nothing. */
void rj_task_for_message(struct rj_conductor *conductor, const struct rj_conductor_message *message,
                         rj_task_step *step);

/* A client has gone: what it has waiting fails fast. False once it has nothing waiting. */
bool rj_tasks_abandon(struct rj_conductor *conductor, int64_t client_id);

/* Runs the waiting tasks again. Returns how many finished. */
int rj_tasks_retry(struct rj_conductor *conductor);
