/* A sleep that another thread can cut short. A ring while nobody waits ends the next wait. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

struct rj_bell {
    pthread_mutex_t mutex;
    pthread_cond_t condition;
    bool has_rung;
};

void rj_bell_init(struct rj_bell *bell);
void rj_bell_destroy(struct rj_bell *bell);
void rj_bell_ring(struct rj_bell *bell);
void rj_bell_wait(struct rj_bell *bell, int64_t most_ns);
