/* A thread that works a port which makes system calls, for threads that must make none. It offers
 * the same port, by way of queues. */
#pragma once

#include <sched.h>

#include "dpdk_driver/port/port.h"
#include "shm/fault.h"

struct rj_relay;

/* `readable` is a descriptor that tells when `inner` has something to receive. */
struct rj_relay *rj_relay_create(struct rj_port *inner, int readable, const cpu_set_t *cpus,
                                 struct rj_fault *fault);

/* NULL is ignored. */
void rj_relay_destroy(struct rj_relay *relay);

struct rj_port *rj_relay_port(struct rj_relay *relay);

/* Senders cannot wake the thread, so it polls their queues. It sleeps soundly while told that
 * nothing can be sent, which is how it starts. */
void rj_relay_set_active(struct rj_relay *relay, bool is_active);

/* Offers the inner port what has been queued so far, on the caller's thread. */
void rj_relay_flush(struct rj_relay *relay);
