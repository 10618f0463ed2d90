/* A session: both ends set up and connected, ready for any number of runs.
 *
 * The controller, which makes these calls, has one thread and never starts DPDK. Each end, and each
 * deployed driver, is a child process. It sleeps while they measure. */
#pragma once

#include "tools/perf/rig/children.h"
#include "tools/perf/rig/workspace.h"

struct perf_session {
    const struct perf_options *options;
    struct perf_board *board;
    struct perf_workspace workspace;
    struct perf_site sites[PERF_SIDES];
    struct perf_children children;
};

/* NULL on failure or interruption, with nothing left behind. `options` must be settled. */
struct perf_session *perf_session_open(const struct perf_options *options,
                                       const struct perf_clock *clock, struct rj_fault *fault);

/* The two halves of that, for a caller that wants to see what a failure left on the board. It
 * closes the session whether or not it connects. */
struct perf_session *perf_session_create(const struct perf_options *options,
                                         const struct perf_clock *clock, struct rj_fault *fault);
bool perf_session_connect(struct perf_session *session, struct rj_fault *fault);

/* Ends the children and removes everything. */
void perf_session_close(struct perf_session *session);

/* False if the program was interrupted, or a child has exited. */
bool perf_session_check(struct perf_session *session, struct rj_fault *fault);

/* Waits until a flag of the board has this value. False as for perf_session_check(). */
bool perf_session_await(struct perf_session *session, const bool *flag, bool value,
                        struct rj_fault *fault);

/* Starts a run. It is over when the board's has_order falls. */
void perf_session_start(struct perf_session *session, const struct perf_order *order);

/* Starts a run and waits for its outcome, showing progress if stderr is a terminal. */
bool perf_session_run(struct perf_session *session, const struct perf_order *order,
                      struct rj_fault *fault);
