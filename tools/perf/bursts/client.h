/* A client of `bursts`: a process with one load. Bursts.java is the same for Aeron's Java client.
 *
 * It prints "ready", and keeps up its duty cycle until a byte comes on its standard input. A burst
 * then writes all its commands, prints "written", and reports when each has its answer or its
 * patience is up. A steady load has been running all along: it starts to count at the first byte,
 * and reports at the second. The report is one line: the numbers of enum perf_burst_figure, then
 * the text of the first failure. The client stays attached until it is killed. */
#pragma once

#include "tools/perf/backend/backend.h"

#define PERF_BURST_PORTS 160 /* that one client's receive destinations take in turn */
#define PERF_BURST_MAX 5000  /* commands in a burst, but for rejections */

enum perf_burst_figure {
    PERF_BURST_DONE,
    PERF_BURST_UNWRITTEN,  /* the ring had no room */
    PERF_BURST_REFUSED,    /* the driver answered with an error */
    PERF_BURST_UNANSWERED, /* in time, or before the client died */
    PERF_BURST_TOTAL_NS,   /* the whole burst, or all the commands of a steady load */
    PERF_BURST_LONGEST_NS, /* of one command of a steady load */
    PERF_BURST_FIGURES,
};

enum perf_role {
    PERF_ROLE_SUSTAINED,    /* steady: adds and removes a receive destination, one at a time */
    PERF_ROLE_BYSTANDER,    /* steady: the same, with a millisecond between commands */
    PERF_ROLE_REJECTIONS,   /* a burst of rejections of one image, which is on loopback */
    PERF_ROLE_DESTINATIONS, /* a burst of adds and removals of receive destinations */
    PERF_ROLE_PUBLICATIONS, /* a burst of adds of exclusive IPC publications */
};

struct perf_burst_plan {
    enum perf_role role;
    int count;        /* of commands in a burst */
    const char *host; /* an address of the driver, for the destinations */
    int port;         /* the first of its own */
    int64_t patience_ns;
};

/* The body of the process. It returns only if it cannot set itself up, with the fault set. */
void perf_run_burst_client(const struct perf_backend *backend, const struct perf_options *options,
                           const struct perf_site *site, const struct perf_burst_plan *plan,
                           struct rj_fault *fault);
