/* The result of a run, as JSON. Tables and plots are drawn from this alone.
 *
 * Fields are never renamed or removed; docs/ramjet-perf.md lists them. */
#pragma once

#include <jansson.h>

#include "tools/perf/board.h"

/* What was asked for, and what the near end found. A new object. */
json_t *perf_result(const struct perf_options *options, const struct perf_order *order,
                    const struct perf_outcome *outcome);

/* Adds the count, mean, percentiles, maximum and distribution of some times. */
void perf_describe_times(json_t *object, const struct perf_histogram *times);

/* New tables, of an array of results. The first has a row for each set of times. */
json_t *perf_percentile_table(const json_t *results);
json_t *perf_figure_table(const json_t *results);

/* A line on how the run was set up; and "passed", or why it failed. */
void perf_describe_setup(const json_t *result, char *text, size_t size);
void perf_print_results(FILE *file, const json_t *results);
