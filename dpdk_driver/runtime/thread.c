#include "dpdk_driver/runtime/thread.h"

#include <signal.h>

#include "dpdk_driver/runtime/clock.h"

/* The default of 8 MiB would all be faulted in when memory is locked. */
#define STACK_SIZE ((size_t)1024 * 1024)

bool rj_thread_start(struct rj_thread *thread, const char *name, const cpu_set_t *cpus,
                     void *(*run)(void *), void *argument, struct rj_fault *fault)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    if (cpus != NULL) {
        pthread_attr_setaffinity_np(&attributes, sizeof(*cpus), cpus);
    }
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    /* These are raised by the thread itself, and crash handlers must still see them. */
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    sigdelset(&all, SIGILL);
    sigdelset(&all, SIGFPE);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&thread->id, &attributes, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    thread->is_started = error == 0;
    if (error != 0) {
        return rj_fail_os(fault, error, "cannot start the thread %s", name);
    }
    pthread_setname_np(thread->id, name);
    return true;
}

void rj_thread_join(struct rj_thread *thread)
{
    if (thread->is_started) {
        pthread_join(thread->id, NULL);
        thread->is_started = false;
    }
}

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
