/* The kernel side path: UDP sockets, IPv4 and IPv6, behind the port interface.
 *
 * An mbuf holds a bare payload, and its struct rj_packet_note names the socket and the peer. The
 * port has RJ_PORT_MOST_QUEUES transmit queues, and a socket sends on its own agent's only. An
 * mbuf's buffer is 65535 bytes, so the longest datagrams fit only with data_off set to 0.
 *
 * A packet for a socket that has been closed is dropped. A full socket buffer is back pressure for
 * a few milliseconds; a socket that stays full would hold up the others, so its packets are then
 * dropped and counted. */
#pragma once

#include <sched.h>

#include "dpdk_driver/kernel/kernel_socket.h"
#include "dpdk_driver/port/port.h"
#include "shm/counters.h"
#include "shm/fault.h"

#define RJ_KERNEL_MAX_PAYLOAD 65504

struct rj_kernel_config {
    int32_t socket_limit;
    /* False: the port's operations make the system calls, and none while no socket is open.
     * True: a thread of the path's own makes them all. */
    bool is_relayed;
    const cpu_set_t *relay_cpus; /* NULL for the caller's */
    struct rj_counter *counters; /* the path's RJ_PORT_COUNTER_COUNT, or NULL */
};

struct rj_kernel;

/* Needs rj_eal_start(). */
struct rj_kernel *rj_kernel_create(const struct rj_kernel_config *config, struct rj_fault *fault);

/* Closes every socket. No thread may be using the port, or hold its mbufs. NULL is ignored. */
void rj_kernel_destroy(struct rj_kernel *kernel);

struct rj_port *rj_kernel_port(struct rj_kernel *kernel);

/* Open and close are for one thread at a time, and are safe while others use the port.
 *
 * The caller sets the socket's `index` and `generation`; the rest is filled in. A port of 0 is
 * chosen by the kernel: for a wildcard range, the caller tries each port until os_error is not
 * EADDRINUSE. With a group, the receiver listens and sends on the group's port; another agent
 * listens to the group and sends from `local`. */
bool rj_kernel_open(struct rj_kernel *kernel, const struct rj_socket_request *request,
                    struct rj_socket *socket, struct rj_fault *fault);

/* The UDP port is free when this returns. What was transmitted before the call is sent first. */
void rj_kernel_close(struct rj_kernel *kernel, const struct rj_socket *socket);

/* The same for every socket. NULL is ignored. */
void rj_kernel_close_all(struct rj_kernel *kernel);

/* This host's end of a datagram: its socket's address, or the group that it was received from.
 * Unset if the socket has been closed. Any thread; it does not wait. */
struct rj_address rj_kernel_local_address(struct rj_kernel *kernel,
                                          const struct rj_packet_note *note, bool is_sent);

/* A descriptor that is readable while a datagram waits, so that an idle receiver can sleep in
 * ppoll() and still wake at once. -1 if the path is relayed. */
int rj_kernel_wait_descriptor(const struct rj_kernel *kernel);
