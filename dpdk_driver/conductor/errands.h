/* Jobs that the conductor has given to its host, or is waiting to give. */
#pragma once

#include "dpdk_driver/messages/job.h"
#include "shm/list.h"

struct rj_conductor;
struct rj_counter;

struct rj_errand {
    struct rj_job job;
    struct rj_list link;       /* while the host has no room for it */
    struct rj_counter *status; /* to be freed once the socket has closed; or NULL */
    bool is_finished;
    bool is_disposable; /* nobody waits for it: it is freed when it finishes */
};

struct rj_errands {
    struct rj_host host;
    struct rj_list backlog;
    int32_t unfinished;
};

/* Zeroed but for the kind. Release it with free() once it has finished. */
struct rj_errand *rj_errand_create(enum rj_job_kind kind);

/* It may have finished on return. */
void rj_errand_start(struct rj_conductor *conductor, struct rj_errand *errand);

/* Takes an errand that has finished. What it made or opened is given back, and it is freed. */
void rj_errand_undo(struct rj_conductor *conductor, struct rj_errand *errand);

/* `status` may be NULL. */
void rj_errand_close_socket(struct rj_conductor *conductor, const struct rj_socket *socket,
                            struct rj_counter *status);

/* Collects what has finished, and returns how many. */
int rj_errands_work(struct rj_conductor *conductor);
