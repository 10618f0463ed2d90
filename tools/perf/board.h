/* The memory that the controlling process shares with the two ends that it forks. */
#pragma once

#include "shm/neighbour_table.h"
#include "shm/port_counters.h"
#include "tools/perf/clock.h"
#include "tools/perf/histogram.h"
#include "tools/perf/message.h"
#include "tools/perf/options.h"

#define PERF_MAX_SERIES 12
#define PERF_MAX_FIGURES 12
#define PERF_NAME_SIZE 48

/* What `qualify` has a run do in place of plain round trips. */
enum perf_probe {
    PERF_PROBE_NONE,
    PERF_PROBE_CHECKSUMS,
    PERF_PROBE_FLOWS,
    PERF_PROBE_GROUPS,
    PERF_PROBE_RESET,
    PERF_PROBE_TIMESTAMPS,
};

struct perf_order {
    enum perf_task task;
    uint32_t length;
    int64_t rate; /* 0 for a closed loop */
    int64_t duration_ns;
    int64_t warm_up_ns;
    enum perf_probe probe;
};

/* What an end of `qualify` saw of its port, when it started and again when it stopped. */
struct perf_port_facts {
    char pmd[PERF_NAME_SIZE];
    char firmware[128]; /* empty if the PMD does not tell */
    char arguments[256];
    uint32_t mtu;
    uint32_t longest_message; /* that fits one packet */
    bool offloads_checksums;
    bool has_clock;
    bool has_latency_arguments; /* in the table of PMDs, whether or not they are in use */
    enum rj_neighbour_state next_hop;
    int64_t counters[RJ_PORT_COUNTER_COUNT];
};

struct perf_series {
    char name[PERF_NAME_SIZE];
    struct perf_histogram times;
};

struct perf_figure {
    char name[PERF_NAME_SIZE];
    double value;
};

/* What the near end found in one run. */
struct perf_outcome {
    int64_t messages;                /* sent and checked after the warm-up */
    int64_t elapsed_ns;              /* both grow during the run */
    int64_t tally[PERF_TALLY_COUNT]; /* of both ends; only the page faults leave out the warm-up */
    char failure[256];               /* empty unless the run failed */
    int figure_count;
    struct perf_figure figures[PERF_MAX_FIGURES];
    struct perf_histogram times; /* the task's main measure, if it is a time */
    int series_count;
    struct perf_series series[PERF_MAX_SERIES];
};

/* Something that the prompt asks of the near end, during a run or between two. */
struct perf_aside {
    enum {
        PERF_ASIDE_CLEAR,
        PERF_ASIDE_ADD_DESTINATION,
        PERF_ASIDE_REMOVE_DESTINATION,
    } kind;
    char channel[256];
    int64_t elapsed_ns;
    struct rj_fault fault;
};

/* For `restarts`. The controller sets `mark` and raises `has_mark`. At the echo of the first
 * message that was due after the mark, the near end fills in the rest and lowers it. */
struct perf_arrivals {
    bool has_mark;
    int64_t mark; /* in ticks */
    int64_t since_mark_ns;
    int64_t longest_gap_ns; /* between two echoes, since it last lowered the flag */
};

/* Each flag is set with a release, after what it guards, and read with an acquire. An end that
 * changes one sends the controller SIGUSR1. */
struct perf_board {
    struct perf_clock clock;
    /* The controller sets these. The near end lowers `has_order` and `has_aside` when it is done.
     */
    bool is_closing;
    bool ends_run;
    bool has_order;
    bool has_aside;
    struct perf_order order;
    struct perf_aside aside;
    struct perf_arrivals arrivals;
    struct {
        bool is_started;       /* its driver, port or client is open */
        bool is_connected;     /* both ways */
        bool has_stopped;      /* it polls no more */
        struct rj_fault fault; /* why it exited with a failure */
        char version[64];
        struct perf_port_facts port;
    } ends[PERF_SIDES];
    /* Between the two hosts of `qualify`. The near controller sets `farewell`, PERF_QUIT carries
     * it, and the far one reads it. A far end waits for ever unless its near end is due. */
    int64_t farewell;
    bool near_is_due;
    int64_t idle_streams_ns; /* to add and connect them all */
    struct {
        _Alignas(2 * RJ_CACHE_LINE) bool is_on;
        _Alignas(2 * RJ_CACHE_LINE) int64_t strokes;
    } rally; /* the two ends' own, for timing a cache line */
    _Alignas(RJ_CACHE_LINE) struct perf_outcome outcome;
};
