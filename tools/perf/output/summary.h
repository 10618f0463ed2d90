/* Figures across the rounds of a comparison.
 *
 * A round is an object of results by trial name. Two figures are only ever set against each other
 * within one round, since the host's state drifts between rounds. Failed runs give no figures. */
#pragma once

#include <jansson.h>

/* For each formula (see scenarios.h) and each of its operands that some round has: an object with
 * median, min, max and rounds. A new object, by formula. */
json_t *perf_summarise(const json_t *rounds, const char *const *formulas);

/* A new table. */
json_t *perf_summary_table(const json_t *summary);

/* The run of this trial whose p50, or else whose rate, is the median; NULL if none passed. */
json_t *perf_typical_run(const json_t *rounds, const char *trial);
