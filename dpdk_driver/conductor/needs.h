/* What a task can wait for. Each call starts the errand the first time, and is done once that is.
 * Ask for a socket last: others that want one from the kernel wait while a task holds its own. */
#pragma once

#include "dpdk_driver/conductor/tasks.h"

/* The most counters that one command or image makes, readers aside. */
#define RJ_COUNTERS_PER_TASK 12

/* Waits while counters are resting or being given pages, and fails if even those are too few. */
enum rj_step rj_need_counters(struct rj_conductor *conductor, int32_t count);

/* For a new stream, and each subscriber that may be linked to it, so that none misses it. */
enum rj_step rj_need_stream_counters(struct rj_conductor *conductor, int32_t stream_id);

/* `need` says which parameter it is. An absent name gives an unset address. */
enum rj_step rj_need_name(struct rj_conductor *conductor, struct rj_task *task, enum rj_need need,
                          const struct rj_host_port *name, struct rj_address *address);

/* Resolves `endpoint`, `control` and `interface`, and checks them against each other. */
enum rj_step rj_need_addresses(struct rj_conductor *conductor, struct rj_task *task,
                               const struct rj_channel *channel, struct rj_addresses *addresses);

struct rj_log_wish {
    int64_t id;
    bool is_image;
    int32_t term_length;
    bool is_sparse;
    int64_t position;  /* where its stream starts */
    int64_t overshoot; /* see backing.h */
    int32_t path;
};

enum rj_step rj_need_log(struct rj_conductor *conductor, struct rj_task *task,
                         const struct rj_log_wish *wish);
enum rj_step rj_need_socket(struct rj_conductor *conductor, struct rj_task *task,
                            const struct rj_socket_request *request);

/* The finished job that made the log. Give it back with rj_give_back_log(). */
struct rj_errand *rj_take_log(struct rj_task *task);
void rj_give_back_log(struct rj_conductor *conductor, struct rj_errand *file);

struct rj_socket rj_take_socket(struct rj_conductor *conductor, struct rj_task *task);

/* Gives back whatever the task has not taken. */
void rj_needs_release(struct rj_conductor *conductor, struct rj_task *task);

/* Stops waiting for names, which may take long. The task must be abandoned, or it would ask again.
 */
void rj_needs_drop_look_ups(struct rj_task *task);
