/* The conductor's host in production (see messages/job.h). It runs on the conductor's thread,
 * finishes there what needs no system call, and sends the rest to the housekeeper. */
#pragma once

#include "dpdk_driver/runtime/housekeeper.h"

/* Fill in the pointers, which outlive it, and zero the rest. */
struct rj_real_host {
    struct rj_chores *chores;
    struct rj_socket_jobs *sockets;
    struct rj_log_store *logs;

    int32_t jobs_out;
    struct rj_housekeeper *stopped_housekeeper;
    struct rj_job *leftovers;
};

struct rj_host rj_real_host_interface(struct rj_real_host *host);

/* For shutting down, once the conductor and the housekeeper have stopped: from now on every job
 * that was started can be collected, and a new one finishes at once, on the caller's thread. */
void rj_real_host_wind_down(struct rj_real_host *host, struct rj_housekeeper *housekeeper);
