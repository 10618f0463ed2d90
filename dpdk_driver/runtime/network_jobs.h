/* The helper thread for the network's work that needs the system, and so may block: names, kernel
 * interfaces and sockets, the devices' multicast filters, captures, and the driver-to-driver
 * resolver. */
#pragma once

#include "dpdk_driver/core/socket_jobs.h"
#include "dpdk_driver/names/names.h"
#include "dpdk_driver/net/net.h"
#include "dpdk_driver/runtime/capture.h"
#include "dpdk_driver/runtime/paths.h"
#include "dpdk_driver/threads/helper.h"

struct rj_network_jobs;

/* All that it points to outlives it. */
struct rj_network_jobs_parts {
    const struct rj_settings *settings;
    const struct rj_clock *clock;
    struct rj_helper *helper; /* zeroed; it is given its role */
    const struct rj_socket_jobs *sockets;
    const struct rj_paths *paths;
    struct rj_names *names;
    struct rj_capture *capture;
    struct rj_statistics statistics;
};

/* It gives the binder the kernel's subnets for the first time. NULL if memory is short.
 *
 * The helper takes joins, leaves, and any job but a log's. */
struct rj_network_jobs *rj_network_jobs_create(const struct rj_network_jobs_parts *parts);

/* Once the helper has stopped: fails the look-ups that wait. Both ignore NULL. */
void rj_network_jobs_stop(struct rj_network_jobs *jobs);
void rj_network_jobs_destroy(struct rj_network_jobs *jobs);

/* Hands the helper the driver-to-driver resolver, on a socket that is attached to the net. */
void rj_network_jobs_start_gossip(struct rj_network_jobs *jobs, struct rj_net_agent *agent,
                                  const struct rj_socket *socket);

/* On the conductor's thread: gives the binder the kernel's latest subnets, and wakes the helper if
 * a capture has been asked for. */
void rj_network_jobs_poll(struct rj_network_jobs *jobs);
