/* What a task can wait for. Each call starts its job the first time, and is done once that is.
 * Ask for a socket last: others that want one from the kernel wait while a task holds its own. */
#pragma once

#include "dpdk_driver/conductor/services/task.h"

/* The most counters that one command or image makes, subscriber positions aside. */
#define RJ_COUNTERS_PER_TASK 13

/* Fails, with a count and a fault that names the setting, if `used` has reached `limit`. */
enum rj_step rj_need_room(struct rj_task *task, int64_t used, int64_t limit, const char *things,
                          const char *setting);

/* Once this is done, the step may allocate from the reserve. */
enum rj_step rj_need_memory(struct rj_task *task);

/* Waits while counters are resting or being given pages, and fails if even those are too few. */
enum rj_step rj_need_counters(struct rj_task *task, int32_t count);

/* `need` says which parameter it is. An absent name gives an unset address. */
enum rj_step rj_need_name(struct rj_task *task, enum rj_need need, const struct rj_host_port *name,
                          struct rj_address *address);

/* `family` is the channel's. */
enum rj_step rj_need_interface(struct rj_task *task, const struct rj_interface_pattern *pattern,
                               uint16_t family, const struct rj_address *group,
                               struct rj_address *address);

struct rj_log_wish {
    int64_t id;
    bool is_image;
    int32_t term_length;
    bool is_sparse;
    int64_t position; /* where its stream starts */
    int64_t length;   /* how much from there needs pages at once */
    int32_t path;
};

enum rj_step rj_need_log(struct rj_task *task, const struct rj_log_wish *wish);

/* Fills in the request's path, or fails if the addresses have none. */
enum rj_step rj_need_route(struct rj_task *task, struct rj_socket_request *request,
                           const struct rj_address *peer);

enum rj_step rj_need_socket(struct rj_task *task, const struct rj_socket_request *request);

/* The finished jobs that made them, which the caller must give back. */
struct rj_tracked_job *rj_take_log(struct rj_task *task);
struct rj_tracked_job *rj_take_socket(struct rj_task *task);
void rj_give_back_log(struct rj_services *services, struct rj_tracked_job *file);

/* Whether a job of the task's is under way. Its step must not be run meanwhile. */
bool rj_needs_are_pending(const struct rj_task *task);

/* Abandons the task, which stops waiting for names, since those may take long. */
void rj_needs_abandon(struct rj_task *task);

/* Gives back whatever the task has not taken. */
void rj_needs_release(struct rj_task *task);
