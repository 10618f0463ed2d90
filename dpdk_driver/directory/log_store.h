/* Makes and frees logs, and keeps a pool of them ready, on a thread of its own: faulting in a log
 * can take a second, and nothing else should wait for that.
 *
 * A log from the pool is announced under its path in pool/, and is deleted, never used again. */
#pragma once

#include "dpdk_driver/directory/old_logs.h"
#include "dpdk_driver/threads/helper.h"

struct rj_log_store;
struct rj_log_pool;

/* All that it points to outlives the store. */
struct rj_log_store_parts {
    const struct rj_settings *settings;
    struct rj_storage *storage;
    struct rj_helper *helper; /* zeroed; the store gives it its role */
    struct rj_statistics statistics;
    int numa_nodes[RJ_PATH_COUNT]; /* where each path's logs should lie, or RJ_ANY_NODE */
    bool has_huge_pages;           /* cnc.dat got some */
};

/* Fills the pool. NULL if memory is short, or if huge pages are required and too few are free for
 * ramjet.log.pool.
 *
 * The helper takes listings, and jobs to make or free a log. Once it is stopping, logs that were
 * still to be made fail. */
struct rj_log_store *rj_log_store_create(const struct rj_log_store_parts *parts,
                                         struct rj_fault *fault);

/* Empties the pool. The helper must have stopped. NULL is ignored. */
void rj_log_store_destroy(struct rj_log_store *store);

/* For the thread that starts the driver, until the helper is sent RJ_HELPER_SWEEP_LOGS. */
struct rj_old_logs *rj_log_store_old_logs(struct rj_log_store *store);

/* Once the helper has stopped: the logs that are given back from now on are a successor's, and are
 * not deleted. NULL is ignored. */
void rj_log_store_keep_logs(struct rj_log_store *store);

/* A change of ramjet.log.pool, by a thread that may wait, while the helper runs:
 *
 *   prepare  pause  exchange, on the conductor's thread  go on  discard
 *
 * Preparing makes the logs that the pool in use cannot hand on. It fails as creating the store
 * does. If it makes do with fewer logs, the fault has a code and says so. */
struct rj_log_pool *rj_log_store_prepare_pool(struct rj_log_store *store,
                                              const struct rj_log_pool_plan *plan,
                                              struct rj_fault *fault);
void rj_log_store_pause(struct rj_log_store *store);
/* Returns the old pool, with the logs that the new one has no use for. */
struct rj_log_pool *rj_log_store_exchange_pool(struct rj_log_store *store,
                                               struct rj_log_pool *pool);
void rj_log_store_go_on(struct rj_log_store *store);
/* Frees a pool that is not in use. NULL is ignored. */
void rj_log_store_discard_pool(struct rj_log_store *store, struct rj_log_pool *pool);

/* On the conductor's thread: finishes an RJ_JOB_MAKE_LOG from the pool, if it can. The helper must
 * have room for a message. */
bool rj_log_store_take(struct rj_log_store *store, struct rj_job *job);

/* Allocates the part of a sparse log that the job names; false with the job's fault if there is no
 * room. Any thread that may make system calls, so that a stream need not wait for the helper. */
bool rj_log_store_extend(const struct rj_log_store *store, struct rj_job *job);
