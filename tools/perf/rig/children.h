/* The processes of a session. */
#pragma once

#include "tools/perf/rig/session.h"

bool perf_start_end(struct perf_session *session, enum perf_side side, struct rj_fault *fault);
bool perf_start_daemon(struct perf_session *session, enum perf_side side, struct rj_fault *fault);

/* False if one has exited. The fault then says why, with the last that it printed. */
bool perf_check_children(struct perf_session *session, struct rj_fault *fault);

/* Asks them to end, and kills any that do not. */
void perf_stop_children(struct perf_session *session);
