/* What the controller does for each task. */
#pragma once

#include <jansson.h>

#include "tools/perf/rig/session.h"

struct perf_job {
    const struct perf_options *options;
    struct perf_clock clock;
    json_t *document; /* what --json prints */
    FILE *report;     /* or NULL */
    bool has_failed_run;
    struct rj_fault fault;
};

/* Each returns false, with the job's fault set, if it could not be carried through. */
bool perf_batch(struct perf_job *job);
bool perf_compare(struct perf_job *job);
bool perf_prompt(struct perf_job *job);
bool perf_echo(struct perf_job *job);
bool perf_qualify(struct perf_job *job);
bool perf_qualify_far(struct perf_job *job);

/* Runs every length and rate of `options` in one session, and appends the results. */
bool perf_sweep(const struct perf_options *options, const struct perf_clock *clock, json_t *results,
                struct rj_fault *fault);

/* Runs the options' load on the one driver of a `bursts` session, and appends the result. */
bool perf_bursts(struct perf_session *session, json_t *results, struct rj_fault *fault);

/* As perf_session_run(), while the drivers are replaced. The outcome's times are the pauses. */
bool perf_restarts(struct perf_session *session, struct perf_order order, struct rj_fault *fault);

/* The result of the session's latest run, with how it was set up. A new object. */
json_t *perf_collect(const struct perf_session *session);

/* The link, in words that never pass off a virtual one as a NIC. */
const char *perf_describe_medium(const struct perf_options *options);

/* Sets the job's has_failed_run if one of these results did not pass. */
void perf_note_failures(struct perf_job *job, const json_t *results);

/* Prints the results, or makes them the job's document, and adds them to its report. */
void perf_present(struct perf_job *job, json_t *results);

/* Writes the times of the session's latest run, if it has any, to the --hgrm file. With `number`
 * above 0, that goes into the file's name. */
bool perf_save_hgrm(const struct perf_session *session, size_t number, struct rj_fault *fault);
