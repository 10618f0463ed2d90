/* Makes and frees logs, and keeps a pool of them ready, on a thread of its own: faulting in a log
 * can take a second, and nothing else should wait for that.
 *
 * A log from the pool is announced under its path in pool/, and is deleted, never used again. */
#pragma once

#include "dpdk_driver/directory/storage.h"
#include "dpdk_driver/port/thread.h"
#include "dpdk_driver/threads/chores.h"

struct rj_log_store;

/* All that it points to outlives the store. */
struct rj_log_store_parts {
    const struct rj_settings *settings;
    struct rj_storage *storage;
    struct rj_chores *chores;
    struct rj_statistics statistics;
    int numa_nodes[RJ_PATH_COUNT]; /* where each path's logs should lie, or RJ_ANY_NODE */
    bool has_huge_pages;           /* cnc.dat got some */
};

/* Fills the pool. NULL if huge pages are required, and too few are free for ramjet.log.pool. */
struct rj_log_store *rj_log_store_create(const struct rj_log_store_parts *parts,
                                         struct rj_fault *fault);

bool rj_log_store_start(struct rj_log_store *store, const cpu_set_t *cpus, struct rj_fault *fault);

/* Ends the thread. Logs that were still to be made fail from now on; all else is done. */
void rj_log_store_stop(struct rj_log_store *store);

/* Stops it and empties the pool. NULL is ignored. */
void rj_log_store_destroy(struct rj_log_store *store);

/* On the conductor's thread, with no system call: finishes an RJ_JOB_MAKE_LOG from the pool, if it
 * can. `listing` must then come back through rj_log_store_submit(). */
bool rj_log_store_take(struct rj_log_store *store, struct rj_job *job, struct rj_chore *listing);

/* From the housekeeper: a listing, or a job to make, extend or free a log. False if there is no
 * room yet. While the thread is not running, the chore is done before this returns. */
bool rj_log_store_submit(struct rj_log_store *store, const struct rj_chore *chore);
