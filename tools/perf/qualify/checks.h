/* The checks of `qualify`, in their order. Their names are in its report, and never change. */
#pragma once

#include "tools/perf/board.h"

/* How both ends are set up. A change takes a new session. Hosts exchange these numbers. */
enum perf_setup {
    PERF_SETUP_DEFAULT,
    PERF_SETUP_NO_OFFLOAD,
    PERF_SETUP_VLAN,
    PERF_SETUP_TIMESTAMPS,
    PERF_SETUP_QUIET, /* the default again, without the streams that probes leave */
    PERF_SETUP_NO_LATENCY_ARGUMENTS,
    PERF_SETUP_FLOOR,
    PERF_SETUP_COUNT,
};

enum perf_check_id {
    /* Connecting the first session decides these four. */
    PERF_CHECK_START,
    PERF_CHECK_LINK,
    PERF_CHECK_ARP,
    PERF_CHECK_UDP,
    /* Each of these is a run. */
    PERF_CHECK_OFFLOAD,
    PERF_CHECK_MTU,
    PERF_CHECK_FLOWS,
    PERF_CHECK_GROUPS,
    PERF_CHECK_RESET,
    PERF_CHECK_CHECKSUMS,
    PERF_CHECK_VLAN,
    PERF_CHECK_TIMESTAMPS,
    /* And these are kept as measures too. */
    PERF_CHECK_ROUND_TRIP,
    PERF_CHECK_NO_LATENCY_ARGUMENTS,
    PERF_CHECK_FLOOR,
    PERF_CHECK_COUNT,
};

struct perf_port_check {
    const char *name;
    const char *claim; /* what a pass shows */
    const char *cure;
    enum perf_setup setup;
    enum perf_probe probe;
};

extern const struct perf_port_check perf_checks[PERF_CHECK_COUNT];
