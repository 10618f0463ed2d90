#include "dpdk_driver/runtime/wakeup.h"

#include "dpdk_driver/runtime/clock.h"

void rj_wakeup_init(struct rj_wakeup *wakeup)
{
    wakeup->has_rung = false;
    pthread_mutex_init(&wakeup->mutex, NULL);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&wakeup->condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

void rj_wakeup_destroy(struct rj_wakeup *wakeup)
{
    pthread_cond_destroy(&wakeup->condition);
    pthread_mutex_destroy(&wakeup->mutex);
}

void rj_wakeup_signal(struct rj_wakeup *wakeup)
{
    pthread_mutex_lock(&wakeup->mutex);
    wakeup->has_rung = true;
    pthread_mutex_unlock(&wakeup->mutex);
    pthread_cond_signal(&wakeup->condition);
}

void rj_wakeup_wait(struct rj_wakeup *wakeup, int64_t most_ns)
{
    struct timespec deadline = rj_timespec(rj_system_ns(CLOCK_MONOTONIC) + most_ns);
    pthread_mutex_lock(&wakeup->mutex);
    while (!wakeup->has_rung &&
           pthread_cond_timedwait(&wakeup->condition, &wakeup->mutex, &deadline) == 0) {
    }
    wakeup->has_rung = false;
    pthread_mutex_unlock(&wakeup->mutex);
}
