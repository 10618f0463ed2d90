/* A sleep that another thread can cut short. A ring while nobody waits ends the next wait. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

struct rj_wakeup {
    pthread_mutex_t mutex;
    pthread_cond_t condition;
    bool has_rung;
};

void rj_wakeup_init(struct rj_wakeup *wakeup);
void rj_wakeup_destroy(struct rj_wakeup *wakeup);
void rj_wakeup_signal(struct rj_wakeup *wakeup);
void rj_wakeup_wait(struct rj_wakeup *wakeup, int64_t most_ns);
