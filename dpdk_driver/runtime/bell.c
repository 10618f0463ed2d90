#include "dpdk_driver/runtime/bell.h"

#include "dpdk_driver/runtime/clock.h"

void rj_bell_init(struct rj_bell *bell)
{
    bell->has_rung = false;
    pthread_mutex_init(&bell->mutex, NULL);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&bell->condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

void rj_bell_destroy(struct rj_bell *bell)
{
    pthread_cond_destroy(&bell->condition);
    pthread_mutex_destroy(&bell->mutex);
}

void rj_bell_ring(struct rj_bell *bell)
{
    pthread_mutex_lock(&bell->mutex);
    bell->has_rung = true;
    pthread_mutex_unlock(&bell->mutex);
    pthread_cond_signal(&bell->condition);
}

void rj_bell_wait(struct rj_bell *bell, int64_t most_ns)
{
    struct timespec deadline = rj_timespec(rj_system_ns(CLOCK_MONOTONIC) + most_ns);
    pthread_mutex_lock(&bell->mutex);
    while (!bell->has_rung &&
           pthread_cond_timedwait(&bell->condition, &bell->mutex, &deadline) == 0) {
    }
    bell->has_rung = false;
    pthread_mutex_unlock(&bell->mutex);
}
