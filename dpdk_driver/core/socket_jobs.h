/* The part of the socket and interface jobs that needs no system call, over the binder. It is on
 * the conductor's thread, and every host shares it: the runtime's and the simulator's.
 *
 * Each call says what is left for the host to do. */
#pragma once

#include "dpdk_driver/net/binder.h"
#include "dpdk_driver/settings/settings.h"

struct rj_port;

struct rj_socket_jobs {
    struct rj_binder *binder; /* also for rj_host.route and the kernel's subnets */
    struct rj_port_range ranges[RJ_NET_AGENT_COUNT];
    uint16_t *ports_tried; /* by socket index: of its range, before the one being tried */
};

enum rj_socket_step {
    RJ_SOCKET_FINISHED, /* nothing: the job has succeeded or failed */
    RJ_SOCKET_JOIN,     /* it has succeeded; let socket.group through its device's filter */
    RJ_SOCKET_LEAVE,    /* the reverse */
    /* Bind socket.local in the kernel. Store the real port there, or set has_failed and the fault
     * with its os_error. Then call rj_socket_jobs_resume(). */
    RJ_SOCKET_KERNEL_OPEN,
    RJ_SOCKET_KERNEL_CLOSE, /* close it in the kernel, ahead of any later open */
};

/* `ports` is by path, with NULL where there is none. False if memory is short; destroy them either
 * way. */
bool rj_socket_jobs_init(struct rj_socket_jobs *jobs, const struct rj_settings *settings,
                         struct rj_port *const *ports, uint64_t seed);

/* Harmless on zeroed ones. */
void rj_socket_jobs_destroy(struct rj_socket_jobs *jobs);

/* For RJ_JOB_OPEN_SOCKET and RJ_JOB_CLOSE_SOCKET. */
enum rj_socket_step rj_socket_jobs_start(struct rj_socket_jobs *jobs, struct rj_job *job);

/* FINISHED, or KERNEL_OPEN again with the next port of a wildcard range. */
enum rj_socket_step rj_socket_jobs_resume(struct rj_socket_jobs *jobs, struct rj_job *job);

/* For RJ_JOB_FIND_INTERFACE: whether a DPDK port matches, in which case the job has succeeded.
 * A pattern with a host name matches once the host has put its address in `where.address`. */
bool rj_socket_jobs_find_interface(const struct rj_socket_jobs *jobs, struct rj_job *job);
