/* The housekeeper: the helper thread for work that a running stream waits for. It extends sparse
 * logs, gives the counters their pages and notices dead clients. Nothing that it calls waits for a
 * device, a lock or a reader. */
#pragma once

#include "dpdk_driver/directory/client_watch.h"
#include "dpdk_driver/directory/control_files.h"
#include "dpdk_driver/directory/log_store.h"

/* Fill it in. All that it points to outlives it. */
struct rj_housekeeper {
    struct rj_helper *helper; /* zeroed; the housekeeper gives it its role */
    const struct rj_log_store *logs;
    struct rj_control_files *files;
    struct rj_client_watch clients;
};

/* False if memory is short.
 *
 * The helper takes RJ_JOB_EXTEND_LOG. It hands any other job back untouched, which shows that the
 * extensions before it are done. */
bool rj_housekeeper_init(struct rj_housekeeper *housekeeper);

/* On the conductor's thread: wakes the housekeeper if shared memory shows work for it. */
void rj_housekeeper_poll(struct rj_housekeeper *housekeeper);
