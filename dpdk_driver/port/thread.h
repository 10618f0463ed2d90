/* Starting the driver's threads. */
#pragma once

#include <pthread.h>
#include <sched.h>
#include <signal.h>

#include "shm/fault.h"

struct rj_thread {
    pthread_t id;
    bool is_started;
};

/* The thread takes no signal. `name` has at most 15 characters. With no `cpus`, it has the
 * caller's. */
bool rj_thread_start(struct rj_thread *thread, const char *name, const cpu_set_t *cpus,
                     void *(*run)(void *), void *argument, struct rj_fault *fault);

/* Harmless if it was never started. */
void rj_thread_join(struct rj_thread *thread);

/* Blocks every signal but those that a fault raises, so that new threads inherit that. */
void rj_thread_block_signals(sigset_t *previous);

void rj_sleep(int64_t duration_ns);
