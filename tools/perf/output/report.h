/* One HTML page, which needs no other file and no script. */
#pragma once

#include <jansson.h>
#include <stdio.h>

void perf_report_begin(FILE *file, const json_t *host);

/* `summary` is a table to go above those of the results, or NULL. */
void perf_report_section(FILE *file, const char *title, const json_t *summary,
                         const json_t *results);

void perf_report_end(FILE *file);
