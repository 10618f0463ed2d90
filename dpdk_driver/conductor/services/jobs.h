/* Jobs that the conductor has given to its host, or is waiting to give. */
#pragma once

#include "dpdk_driver/conductor/services/backlog.h"
#include "dpdk_driver/conductor/services/errors.h"
#include "dpdk_driver/messages/job.h"
#include "shm/counter_store.h"
#include "shm/system_counters.h"

/* The job that made a log or opened a socket stays with it, and later gives it back. */
struct rj_tracked_job {
    struct rj_job job;
    struct rj_list link;       /* while the host has no room for it */
    struct rj_counter *status; /* to be freed once the socket has closed; or NULL */
    bool is_finished;
    bool is_dropped; /* nobody waits for it: it is freed when it finishes */
};

struct rj_jobs {
    struct rj_backlog backlog;
    int32_t unfinished;
    struct rj_host host;
    struct rj_errors *errors;
    struct rj_counter_store *counters;
    struct rj_statistics statistics;
};

/* Zeroed but for the kind, or NULL if memory is short. Start it before anything else. */
struct rj_tracked_job *rj_job_create(enum rj_job_kind kind);

/* It may have finished on return. */
void rj_jobs_start(struct rj_jobs *jobs, struct rj_tracked_job *tracked);

/* Frees a job that makes nothing, now or when it finishes. NULL is ignored. */
void rj_job_drop(struct rj_tracked_job *tracked);

/* Gives back the log or the socket of a job that has finished, if it got one, and frees the job. */
void rj_jobs_undo(struct rj_jobs *jobs, struct rj_tracked_job *tracked);

/* Collects what has finished and moves the backlog on. Returns the work done. */
int rj_jobs_work(struct rj_jobs *jobs);
