#include "dpdk_driver/port/thread.h"

#include <time.h>

/* The default of 8 MiB would all count against a limit on locked memory. */
#define STACK_SIZE ((size_t)1024 * 1024)

void rj_thread_block_signals(sigset_t *previous)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t index = 0; index < RJ_COUNT_OF(faults); index++) {
        sigdelset(&blocked, faults[index]);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, previous);
}

bool rj_thread_start(struct rj_thread *thread, const char *name, const cpu_set_t *cpus,
                     void *(*run)(void *), void *argument, struct rj_fault *fault)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    if (cpus != NULL && CPU_COUNT(cpus) > 0) {
        pthread_attr_setaffinity_np(&attributes, sizeof(*cpus), cpus);
    }
    sigset_t before;
    rj_thread_block_signals(&before);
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

void rj_sleep(int64_t duration_ns)
{
    nanosleep(&(struct timespec){duration_ns / RJ_SECOND, duration_ns % RJ_SECOND}, NULL);
}
