/* The near end, and the measures that it carries out. */
#pragma once

#include "tools/perf/measure/end.h"

struct perf_near;

/* Work that shares the thread with a stream of round trips. It is called once in every turn. */
typedef void perf_sideline(struct perf_near *near);

struct perf_near {
    struct perf_end *end;
    struct perf_outcome *outcome;
    struct perf_histogram *times; /* where round trips are recorded */
    perf_sideline *sideline;
    void *sideline_context;
    int64_t echoes_due;
    int64_t latest_ns;  /* the last round trip */
    int64_t latest_due; /* when that one began, in ticks */
    int64_t readies_due;
    int64_t ready_value; /* of the last one */
    int64_t far_tally[PERF_TALLY_COUNT];
    int tally_items;
    int64_t idle_streams_used; /* each has had its two messages */
    int64_t other_messages;    /* ever, on further streams that the far end tallies */
    int64_t messages;          /* since `started` */
    int64_t started;           /* in ticks */
};

/* A measure runs for about `duration_ns`, and returns with every answer in. It is called once to
 * warm up and once in earnest, and fills in the outcome each time. */
typedef void perf_measure(struct perf_near *near, const struct perf_order *order,
                          int64_t duration_ns);

perf_measure perf_measure_round_trips;
perf_measure perf_measure_arrivals;
perf_measure perf_measure_recovery;
perf_measure perf_measure_throughput;
perf_measure perf_measure_client;
perf_measure perf_measure_classes;

/* These run once. */
void perf_measure_commands(struct perf_near *near, const struct perf_order *order);
void perf_measure_idle_streams(struct perf_near *near, const struct perf_order *order);

/* Carries out order->probe, at most once for each probe in a session. It fails the run, or halts.
 */
void perf_run_probe(struct perf_near *near, const struct perf_order *order);

/* Whether a run that ends at `finish` goes on. */
static inline bool perf_continues(const struct perf_near *near, int64_t now, int64_t finish)
{
    return now < finish && !near->end->is_halted && !rj_load_relaxed(&near->end->board->ends_run);
}

/* Sends a message, waiting for room. */
bool perf_tell(struct perf_near *near, enum perf_message_kind kind, int64_t value);

/* Has the far end report, and so waits until it has everything that was sent. */
bool perf_fetch_tally(struct perf_near *near);

struct perf_histogram *perf_add_series(struct perf_near *near, const char *name);
void perf_add_figure(struct perf_near *near, const char *name, double value);

/* Marks the run as failed. The first reason stands. */
void perf_fail_run(struct perf_near *near, const char *format, ...) RJ_PRINTF(2);
