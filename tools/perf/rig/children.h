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
};

bool perf_start_end(struct perf_children *children, enum perf_side side, struct rj_fault *fault);
bool perf_start_daemon(struct perf_children *children, enum perf_side side, struct rj_fault *fault);

/* False if one has exited. The fault then says why, with the last that it printed. */
bool perf_check_children(struct perf_children *children, struct rj_fault *fault);

/* The last that a side printed, as a string; nothing with --verbose. Returns its length. */
size_t perf_read_output(const struct perf_children *children, enum perf_side side, char *text,
                        size_t size);

/* Asks them to end, and kills any that do not. */
void perf_stop_children(struct perf_children *children);
