/* Starting the driver's threads, and letting the ones that may sleep wake each other. */
#pragma once

#include <pthread.h>
#include <sched.h>

#include "shm/fault.h"

struct rj_thread {
    pthread_t id;
    bool is_started;
};

/* The thread takes no signal. `name` has at most 15 characters. NULL `cpus` means the caller's. */
bool rj_thread_start(struct rj_thread *thread, const char *name, const cpu_set_t *cpus,
                     void *(*run)(void *), void *argument, struct rj_fault *fault);

/* Harmless if it was never started. */
void rj_thread_join(struct rj_thread *thread);

/* A sleep that another thread can cut short. A ring while nobody waits ends the next wait. */
struct rj_bell {
    pthread_mutex_t mutex;
    pthread_cond_t condition;
    bool has_rung;
};

void rj_bell_init(struct rj_bell *bell);
void rj_bell_destroy(struct rj_bell *bell);
void rj_bell_ring(struct rj_bell *bell);
void rj_bell_wait(struct rj_bell *bell, int64_t most_ns);
