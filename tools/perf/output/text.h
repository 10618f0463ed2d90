/* Figures and tables as text. A table is a JSON array of rows, the first of which is the heading;
 * a row is an array of strings. */
#pragma once

#include <jansson.h>

#include "tools/perf/board.h"

struct perf_text {
    char text[48];
};

/* To three figures, in the unit that a JSON field of this name has: "1.25 µs", "38.2 M/s". */
struct perf_text perf_format(const char *field, double value);

/* Text from outside may not be UTF-8, as JSON must be: bytes past ASCII then become '?'. */
json_t *perf_json_text(const char *text);
void perf_set_text(json_t *object, const char *name, const char *text);
void perf_set_integer(json_t *object, const char *name, int64_t value);

/* Empty if there is none. */
const char *perf_get_text(const json_t *object, const char *name);

/* By a path such as "stream_quiet.p99_ns". NAN if there is none. */
double perf_get_number(const json_t *object, const char *path);

/* Returns the new row, with this as its first cell. */
json_t *perf_add_row(json_t *table, const char *name);
void perf_add_cell(json_t *row, const char *text);

/* Prints nothing for a table that is only a heading. */
void perf_print_table(FILE *file, const json_t *table);

/* One line, without its end. */
void perf_print_progress(FILE *file, const struct perf_outcome *outcome);
