/* Real ramjetd processes for system tests. Any failure fails the running cmocka test.
 *
 *     struct test_daemon *daemon = test_daemon_start("a", TEST_WORDS("-Daeron.mtu.length=1024"));
 *     ... attach to daemon->directory ...
 *     assert_int_equal(test_daemon_stop(daemon), 0);
 *
 * Give each test test_daemons_tear_down, which ends whatever a failure left running. A daemon also
 * dies with the thread that started it. */
#pragma once

#include <sys/types.h>

#include "shm/cnc.h"
#include "shm/mapping.h"
#include "shm/port_counters.h"
#include "shm/system_counters.h"
#include "tests/support/scratch.h"
#include "tests/support/wait.h"

/* A list that ends in NULL. */
#define TEST_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The addresses of test_daemon_start_pair(). */
#define TEST_ADDRESS_A "10.99.0.1"
#define TEST_ADDRESS_B "10.99.0.2"

struct test_daemon {
    pid_t pid; /* 0 once it has been waited for */
    const char *directory;
    const char *output_path;
    const char *errors_path;
    struct rj_mapping mapping; /* of cnc.dat, from when it is ready until the tear-down */
    struct rj_cnc cnc;
};

/* Runs ramjetd and does not wait for it. Its directory is `name` in the scratch folder, unless
 * that is an absolute path. Unless the arguments say otherwise it has no huge pages and
 * terms of 64 KiB. It inherits no AERON_ or RAMJET_ variable, and gets each "NAME=value" of
 * `environment`. Either list may be NULL. */
struct test_daemon *test_daemon_spawn(const char *name, const char *const *arguments,
                                      const char *const *environment);

/* Waits until clients can attach. */
void test_daemon_await_ready(struct test_daemon *daemon);

/* Both of the above. */
struct test_daemon *test_daemon_start(const char *name, const char *const *arguments);

/* Starts two daemons, "a" and "b", whose ports 0 are joined by memif, and waits for the link. */
void test_daemon_start_pair(struct test_daemon *pair[2], const char *const *arguments);

/* Replaces pair[index], which has ended, and waits until clients can attach. */
void test_daemon_restart(struct test_daemon *pair[2], int index, const char *const *arguments);

/* Waits for it to end. Returns its exit status, or the negated signal that ended it. */
int test_daemon_wait(struct test_daemon *daemon);

/* SIGTERM, and the same. */
int test_daemon_stop(struct test_daemon *daemon);

/* SIGKILL, and waits for it to end. */
void test_daemon_kill(struct test_daemon *daemon);

/* All that it has written so far to stdout, and to stderr. */
const char *test_daemon_output(const struct test_daemon *daemon);
const char *test_daemon_errors(const struct test_daemon *daemon);

int64_t test_system_counter(const struct test_daemon *daemon, enum rj_system_counter which);
int64_t test_driver_counter(const struct test_daemon *daemon, enum rj_driver_counter which);
int64_t test_port_counter(const struct test_daemon *daemon, int32_t path,
                          enum rj_port_counter which);

/* How often its error log has seen errors that contain this text. */
int test_daemon_error_count(const struct test_daemon *daemon, const char *text);

/* The /proc folder of its thread of this name, or NULL. */
const char *test_daemon_thread(const struct test_daemon *daemon, const char *name);

/* A cmocka tear-down: stops every daemon, and removes the scratch folder. */
int test_daemons_tear_down(void **state);
