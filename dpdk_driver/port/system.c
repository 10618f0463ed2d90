#include "dpdk_driver/port/system.h"

#include <dirent.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

void rj_port_block_signals(sigset_t *previous)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t index = 0; index < RJ_COUNT_OF(faults); index++) {
        sigdelset(&blocked, faults[index]);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, previous);
}

bool rj_port_thread_start(pthread_t *thread, const char *name, const cpu_set_t *cpus,
                          void *(*run)(void *), void *argument, struct rj_fault *fault)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (cpus != NULL && CPU_COUNT(cpus) > 0) {
        pthread_attr_setaffinity_np(&attributes, sizeof(*cpus), cpus);
    }
    sigset_t signals;
    rj_port_block_signals(&signals);
    int error = pthread_create(thread, &attributes, run, argument);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    pthread_attr_destroy(&attributes);
    if (error != 0) {
        return rj_fail_os(fault, error, "cannot start the thread %s", name);
    }
    pthread_setname_np(*thread, name);
    return true;
}

void rj_port_sleep(int64_t duration_ns)
{
    nanosleep(&(struct timespec){duration_ns / RJ_SECOND, duration_ns % RJ_SECOND}, NULL);
}

int64_t rj_port_monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * RJ_SECOND + now.tv_nsec;
}

int64_t rj_port_read_number(int64_t otherwise, const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof(path), path_format, arguments);
    va_end(arguments);
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        return otherwise;
    }
    char line[32];
    bool has_line = fgets(line, sizeof(line), file) != NULL;
    fclose(file);
    char *end = line;
    int64_t number = has_line ? strtoll(line, &end, 0) : 0;
    return end != line ? number : otherwise;
}

int rj_port_find_descriptor(bool (*matches)(int descriptor, const void *wanted), const void *wanted)
{
    DIR *folder = opendir("/proc/self/fd");
    if (folder == NULL) {
        return -1;
    }
    int found = -1;
    for (struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor > found && matches(descriptor, wanted)) {
            found = descriptor;
        }
    }
    closedir(folder);
    return found;
}

void rj_port_close_descriptor(int *descriptor)
{
    if (*descriptor >= 0) {
        close(*descriptor);
    }
    *descriptor = -1;
}
