/* The drivers of the crossed shape: both in one spinning thread. With both ends in another, every
 * hop between a client and its driver crosses cores, as in production, on a host that has two. */
#pragma once

#include "tools/perf/board.h"
#include "tools/perf/site.h"

/* Runs them until *must_stop, which a signal handler may set. */
bool perf_run_crossed_drivers(const struct perf_options *options, const struct perf_site *sites,
                              struct perf_board *board, const bool *must_stop,
                              struct rj_fault *fault);
