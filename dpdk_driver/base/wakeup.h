/* A sleep that other threads can cut short. A signal while nobody sleeps ends the next sleep. */
#pragma once

#include <semaphore.h>

#include "shm/atomic.h"

/* It owns nothing, so there is nothing to destroy. */
struct rj_wakeup {
    sem_t signals;
};

void rj_wakeup_init(struct rj_wakeup *wakeup);

/* From any thread or signal handler. It never waits, and makes a system call only if the sleeper
 * is asleep. */
void rj_wakeup_signal(struct rj_wakeup *wakeup);

/* For one thread. `most_ns` may be RJ_NEVER. It may return early, so look for work afterwards. */
void rj_wakeup_wait(struct rj_wakeup *wakeup, int64_t most_ns);
