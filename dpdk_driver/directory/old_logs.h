/* The logs that a predecessor left: mapping those that are still in use, and deleting the rest.
 * One thread at a time: the one that starts the driver, then the log thread. */
#pragma once

#include "dpdk_driver/directory/storage.h"
#include "shm/list.h"
#include "shm/system_counters.h"

/* Set the first two, and zero the rest. */
struct rj_old_logs {
    const struct rj_storage *storage;
    struct rj_statistics statistics;
    struct rj_table *by_path;
    struct rj_list all;
};

/* Maps and faults in the log that an RJ_JOB_REOPEN_LOG names, ahead of that job. */
void rj_old_logs_prepare(struct rj_old_logs *logs, const struct rj_job *job);

/* Carries out the job. Its path must be one that a driver gives to that log. */
bool rj_old_logs_reopen(struct rj_old_logs *logs, struct rj_job *job);

/* Once all that are in use have been reopened, and before any is made or freed: deletes every other
 * log but the pool's from serial `first` to before `end`, and faults the reopened ones in. */
void rj_old_logs_sweep(struct rj_old_logs *logs, int64_t first, int64_t end);

/* Unmaps those that no job took. Harmless a second time. */
void rj_old_logs_close(struct rj_old_logs *logs);
