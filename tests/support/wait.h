/* Waiting for other processes and threads, with a deadline that a loaded machine can meet. */
#pragma once

#include <time.h>

#include "shm/atomic.h"
#include "tests/support/check.h"

#define TEST_PATIENCE_NS (30 * RJ_SECOND)

/* The exit status that tells meson that a test cannot run here. */
#define TEST_SKIPPED 77

static inline int64_t test_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * RJ_SECOND + now.tv_nsec;
}

static inline void test_sleep(int64_t ns)
{
    nanosleep(&(struct timespec){.tv_sec = ns / RJ_SECOND, .tv_nsec = ns % RJ_SECOND}, NULL);
}

/* Sleeps a moment, or fails the test if the deadline has passed. */
static inline void test_pause_until(int64_t deadline_ns, const char *what, const char *file,
                                    int line)
{
    if (test_now_ns() > deadline_ns) {
        print_error("gave up waiting until %s\n", what);
        _fail(file, line);
    }
    test_sleep(RJ_MILLISECOND);
}

#define WAIT_UNTIL(condition)                                                          \
    for (int64_t wait_deadline_ns = test_now_ns() + TEST_PATIENCE_NS; !(condition);) { \
        test_pause_until(wait_deadline_ns, #condition, __FILE__, __LINE__);            \
    }
