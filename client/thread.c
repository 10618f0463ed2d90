#include "client/thread.h"

#include <signal.h>
#include <time.h>

#include "client/link/error.h"

bool rj_client_start_thread(pthread_t *thread, void *(*run)(void *), void *argument,
                            const char *name, struct rj_error *error)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int result = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (result != 0) {
        struct rj_fault fault;
        rj_fault_set(&fault, RJ_FAULT_GENERIC, result, "cannot start the client's thread");
        rj_error_from_fault(error, &fault);
        return false;
    }
    pthread_setname_np(*thread, name);
    return true;
}

void rj_client_rest(struct rj_link *link, pthread_cond_t *alarm, int64_t duration_ns)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    int64_t nanoseconds = time.tv_nsec + duration_ns;
    time.tv_sec += nanoseconds / RJ_SECOND;
    time.tv_nsec = nanoseconds % RJ_SECOND;
    pthread_cond_clockwait(alarm, &link->lock, CLOCK_MONOTONIC, &time);
}
