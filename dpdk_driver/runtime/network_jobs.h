/* The network's jobs that need the system: names, kernel interfaces and kernel sockets; and the
 * driver-to-driver resolver, which needs all three. For the housekeeper's thread. */
#pragma once

#include "dpdk_driver/core/socket_jobs.h"
#include "dpdk_driver/kernel/kernel.h"
#include "dpdk_driver/names/names.h"
#include "dpdk_driver/net/net.h"
#include "dpdk_driver/threads/chores.h"

struct rj_network_jobs;

/* All that it points to outlives it. */
struct rj_network_jobs_parts {
    const struct rj_settings *settings;
    struct rj_chores *chores;
    const struct rj_socket_jobs *sockets;
    struct rj_kernel *kernel;
    struct rj_names *names;
    struct rj_statistics statistics;
};

/* It posts the kernel's subnets for the first time. */
struct rj_network_jobs *rj_network_jobs_create(const struct rj_network_jobs_parts *parts);

/* Fails the look-ups that wait, and from now on all new ones. */
void rj_network_jobs_stop(struct rj_network_jobs *jobs);
void rj_network_jobs_destroy(struct rj_network_jobs *jobs);

/* Any job but a log's. It goes back through rj_chores_finish(), now or from a later call. */
void rj_network_jobs_start(struct rj_network_jobs *jobs, struct rj_job *job, int64_t now_ns);

/* Starts the driver-to-driver resolver on its socket, which is attached to the net. */
void rj_network_jobs_start_gossip(struct rj_network_jobs *jobs, struct rj_net_agent *agent,
                                  const struct rj_socket *socket);

/* Returns the number of jobs that it finished. */
int rj_network_jobs_work(struct rj_network_jobs *jobs, struct rj_now now);
