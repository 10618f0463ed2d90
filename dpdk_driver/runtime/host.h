/* The conductor's host in production (see messages/job.h). It runs on the conductor's thread,
 * finishes there what needs no waiting, and sends each other job to the helper for its kind. */
#pragma once

#include "dpdk_driver/core/socket_jobs.h"
#include "dpdk_driver/directory/log_store.h"

enum rj_helper_name {
    RJ_HOUSEKEEPER,
    RJ_LOG_HELPER,
    RJ_NETWORK_HELPER,
    RJ_HELPER_COUNT,
};

/* Fill in the pointers, which outlive it, and zero the rest. */
struct rj_real_host {
    struct rj_helper *helpers; /* RJ_HELPER_COUNT of them */
    struct rj_socket_jobs *sockets;
    struct rj_log_store *logs;

    int32_t jobs_out;
    bool is_winding_down;
    struct rj_job *leftovers;
};

struct rj_host rj_real_host_interface(struct rj_real_host *host);

/* For shutting down, once the conductor and the helpers have stopped and no look-up waits: from now
 * on every job that was started can be collected, and a new one finishes at once, on the caller's
 * thread. Harmless on a zeroed host. */
void rj_real_host_wind_down(struct rj_real_host *host);
