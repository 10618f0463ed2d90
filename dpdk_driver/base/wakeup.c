#include "dpdk_driver/base/wakeup.h"

#include <time.h>

#include "dpdk_driver/base/now.h"

void rj_wakeup_init(struct rj_wakeup *wakeup)
{
    sem_init(&wakeup->signals, 0, 0);
}

void rj_wakeup_signal(struct rj_wakeup *wakeup)
{
    sem_post(&wakeup->signals);
}

void rj_wakeup_wait(struct rj_wakeup *wakeup, int64_t most_ns)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t until_ns = rj_after(now.tv_sec * RJ_SECOND + now.tv_nsec, rj_max(most_ns, 0));
    sem_clockwait(&wakeup->signals, CLOCK_MONOTONIC,
                  &(struct timespec){until_ns / RJ_SECOND, until_ns % RJ_SECOND});
    while (sem_trywait(&wakeup->signals) == 0) {
    }
}
