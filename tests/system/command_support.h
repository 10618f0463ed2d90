/* What the tests of the command path share. */
#pragma once

#include "tests/support/stream.h"

#define PATIENT TEST_PATIENCE_NS

/* A driver with the smallest command ring, which forgets ended streams quickly. `extra` is one more
 * argument, or NULL. */
struct test_daemon *start_driver(const char *extra);

/* Returns once every thread of the driver has stopped. */
void stop_driver(const struct test_daemon *daemon);
void continue_driver(const struct test_daemon *daemon);

struct rj_client *connect_to(const struct test_daemon *daemon, struct rj_client_options options);

/* How many of the driver's counters have this type, or any if it is -1. */
int count_counters(const struct test_daemon *daemon, int32_t type);
int64_t sum_counters(const struct test_daemon *daemon, int32_t type);

/* Forks a child that dies with this process. It runs `run`, and exits with its result. */
pid_t start_child(int (*run)(void *), void *argument);

/* Returns its exit status, or the negated signal that ended it. */
int await_child(pid_t child);

/* For children, where a failed assertion would run the rest of the tests a second time. */
#define REQUIRE(condition, error) require_in_child((condition), #condition, (error))
void require_in_child(bool is_well, const char *what, const struct rj_error *error);
