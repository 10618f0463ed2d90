/* The processes of a session. */
#pragma once

#include <sys/types.h>

#include "tools/perf/board.h"
#include "tools/perf/site.h"

/* The session sets the first four, which must outlive the children. */
struct perf_children {
    const struct perf_options *options;
    struct perf_board *board;
    struct perf_site *sites; /* one for each side */
    const char *log_folder;
    pid_t ends[PERF_SIDES]; /* 0 for none */
    pid_t daemons[PERF_SIDES];
    pid_t predecessors[PERF_SIDES]; /* daemons that are to hand over and exit */
};

/* As fork(), in that side's network and with its log for output. The child has a process group of
 * its own, so that Ctrl-C reaches only the controller, and is told to end if the controller dies.
 */
pid_t perf_fork(const struct perf_children *children, enum perf_side side, struct rj_fault *fault);

/* The first of `places`, which start from this program's folder and end with NULL, that allows
 * `mode`, as for access(). */
bool perf_find_beside(const char *const *places, int mode, char path[PERF_PATH_SIZE]);

bool perf_start_end(struct perf_children *children, enum perf_side side, struct rj_fault *fault);
bool perf_start_daemon(struct perf_children *children, enum perf_side side, struct rj_fault *fault);

/* One process, which counts as the near daemon. */
bool perf_start_crossed_drivers(struct perf_children *children, struct rj_fault *fault);

/* Starts `ramjetd --take-over` as that side's daemon. The one that was becomes its predecessor. */
bool perf_start_successor(struct perf_children *children, enum perf_side side,
                          struct rj_fault *fault);

/* With SIGKILL. It returns when the process is gone. */
void perf_kill_daemon(struct perf_children *children, enum perf_side side);

/* False if one has exited. The fault then says why, with the last that it printed. */
bool perf_check_children(struct perf_children *children, struct rj_fault *fault);

/* The last that a side printed, as a string; nothing with --verbose. Returns its length. */
size_t perf_read_output(const struct perf_children *children, enum perf_side side, char *text,
                        size_t size);

/* Asks them to end, and kills any that do not. */
void perf_stop_children(struct perf_children *children);
