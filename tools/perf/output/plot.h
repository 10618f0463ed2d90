/* Plots of results, as inline SVG. Each draws nothing if the results do not lend themselves to it.
 */
#pragma once

#include <jansson.h>
#include <stdio.h>

void perf_plot_by_percentile(FILE *file, const json_t *results);

/* p50 and p99 of the open-loop runs, with a line for each driver, link and length. */
void perf_plot_by_rate(FILE *file, const json_t *results);

/* Writes text so that HTML and SVG take it as text. */
void perf_write_escaped(FILE *file, const char *text);
