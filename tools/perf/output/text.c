#include "tools/perf/output/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define MAX_COLUMNS 16

static const struct scale {
    const char *ending; /* of the field's name; the first that fits is taken */
    double step;
    const char *units[4];
} scales[] = {
    {"_ns", 1000, {" ns", " µs", " ms", " s"}},
    {"bits_per_second", 1000, {" bit/s", " kbit/s", " Mbit/s", " Gbit/s"}},
    {"_per_second", 1000, {"/s", " k/s", " M/s", " G/s"}},
    {"_bytes", 1024, {" B", " KiB", " MiB", " GiB"}},
    {"_percent", INFINITY, {"%"}},
    {"ratio", INFINITY, {" x"}},
    {"", 1000, {"", "k", "M", "G"}},
};

static bool ends_with(const char *text, const char *ending)
{
    return strlen(text) >= strlen(ending) &&
           strcmp(text + strlen(text) - strlen(ending), ending) == 0;
}

struct perf_text perf_format(const char *field, double value)
{
    struct perf_text result = {"-"};
    if (!isfinite(value)) {
        return result;
    }
    const struct scale *scale = scales;
    while (!ends_with(field, scale->ending)) {
        scale++;
    }
    size_t unit = 0;
    for (; fabs(value) >= scale->step - 0.5 && unit + 1 < RJ_COUNT_OF(scale->units); unit++) {
        value /= scale->step;
    }
    int decimals = value == round(value) || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    snprintf(result.text, sizeof(result.text), "%.*f%s", decimals, value, scale->units[unit]);
    return result;
}

json_t *perf_json_text(const char *text)
{
    json_t *string = json_string(text);
    char *copy = string == NULL ? strdup(text) : NULL;
    if (copy != NULL) {
        for (char *byte = copy; *byte != '\0'; byte++) {
            *byte = (unsigned char)*byte < 0x80 ? *byte : '?';
        }
        string = json_string(copy);
        free(copy);
    }
    return string;
}

void perf_set_text(json_t *object, const char *name, const char *text)
{
    json_object_set_new(object, name, perf_json_text(text));
}

void perf_set_integer(json_t *object, const char *name, int64_t value)
{
    json_object_set_new(object, name, json_integer(value));
}

const char *perf_get_text(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text != NULL ? text : "";
}

double perf_get_number(const json_t *object, const char *path)
{
    do {
        size_t length = strcspn(path, ".");
        char name[PERF_NAME_SIZE];
        snprintf(name, sizeof(name), "%.*s", (int)length, path);
        object = json_object_get(object, name);
        path += length;
    } while (*path++ == '.');
    return json_is_number(object) ? json_number_value(object) : NAN;
}

json_t *perf_add_row(json_t *table, const char *name)
{
    json_t *row = json_array();
    perf_add_cell(row, name);
    json_array_append_new(table, row);
    return row;
}

void perf_add_cell(json_t *row, const char *text)
{
    json_array_append_new(row, perf_json_text(text));
}

/* Counts the first bytes of UTF-8 characters. */
static int width_of(const json_t *cell)
{
    int width = 0;
    for (const char *byte = json_string_value(cell); *byte != '\0'; byte++) {
        width += (*byte & 0xc0) != 0x80;
    }
    return width;
}

void perf_print_table(FILE *file, const json_t *table)
{
    if (json_array_size(table) < 2) {
        return;
    }
    int widths[MAX_COLUMNS] = {0};
    size_t line, column;
    const json_t *row, *cell;
    json_array_foreach (table, line, row) {
        json_array_foreach (row, column, cell) {
            widths[column] = (int)rj_max(widths[column], width_of(cell));
        }
    }
    json_array_foreach (table, line, row) {
        json_array_foreach (row, column, cell) {
            int gap = widths[column] - width_of(cell);
            fprintf(file, "  %*s%s%*s", column > 0 ? gap : 0, "", json_string_value(cell),
                    column > 0 ? 0 : gap, "");
        }
        fputc('\n', file);
    }
}

void perf_print_progress(FILE *file, const struct perf_outcome *outcome)
{
    double seconds = (double)rj_load_relaxed(&outcome->elapsed_ns) / RJ_SECOND;
    int64_t messages = rj_load_relaxed(&outcome->messages);
    fprintf(file, "%.1f s, %" PRId64 " messages, %s", seconds, messages,
            perf_format("_per_second", (double)messages / seconds).text);
    if (rj_load_relaxed(&outcome->times.count) > 0) {
        fprintf(file, ", p50 %s, p99 %s",
                perf_format("_ns", (double)perf_histogram_percentile(&outcome->times, 50)).text,
                perf_format("_ns", (double)perf_histogram_percentile(&outcome->times, 99)).text);
    }
}
