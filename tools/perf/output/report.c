#include "tools/perf/output/report.h"

#include "tools/perf/output/plot.h"
#include "tools/perf/output/result.h"
#include "tools/perf/output/text.h"
#include "version.h"

#define LINE_SIZE 1024

static void write_element(FILE *file, const char *tag, const char *attributes, const char *text)
{
    fprintf(file, "<%s%s>", tag, attributes);
    perf_write_escaped(file, text);
    fprintf(file, "</%s>", tag);
}

void perf_report_begin(FILE *file, const json_t *host)
{
    fputs("<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'>\n"
          "<meta name='viewport' content='width=device-width'><title>ramjet-perf</title><style>\n"
          "body{font:15px/1.4 sans-serif;color:#222;background:#fff;max-width:60em;margin:2em "
          "auto;padding:0 1em}\n"
          "h2{margin-top:2em;border-bottom:1px solid #ccc}\n"
          "table{border-collapse:collapse;margin:1em "
          "0;font-size:14px;font-variant-numeric:tabular-nums}\n"
          "td,th{padding:.25em .6em;text-align:right;border-bottom:1px solid #eee}\n"
          "td{white-space:pre}td:first-child{text-align:left}\n"
          "p{margin:.3em "
          "0;color:#555}.failed{color:#b00;font-weight:bold}svg{width:100%;height:auto}\n"
          "</style></head><body>\n<h1>ramjet-perf " RJ_RELEASE "</h1>\n",
          file);
    char line[LINE_SIZE];
    snprintf(line, sizeof(line), "%s, %.0f CPUs%s, Linux %s, timed by the %s clock",
             perf_get_text(host, "cpu"), perf_get_number(host, "cpus"),
             json_is_true(json_object_get(host, "virtual_machine")) ? " of a virtual machine" : "",
             perf_get_text(host, "kernel"), perf_get_text(host, "clock"));
    write_element(file, "p", "", line);
}

static void write_table(FILE *file, const json_t *table)
{
    if (json_array_size(table) < 2) {
        return;
    }
    size_t line, column;
    const json_t *row, *cell;
    fputs("<table>\n", file);
    json_array_foreach (table, line, row) {
        fputs("<tr>", file);
        json_array_foreach (row, column, cell) {
            write_element(file, line == 0 ? "th" : "td", "", json_string_value(cell));
        }
        fputs("</tr>\n", file);
    }
    fputs("</table>\n", file);
}

/* Each set-up once, and every failure. */
static void write_remarks(FILE *file, const json_t *results)
{
    json_t *seen = json_object();
    size_t index;
    const json_t *result;
    json_array_foreach (results, index, result) {
        char line[LINE_SIZE];
        perf_describe_setup(result, line, sizeof(line));
        if (json_object_get(result, "medium") != NULL && json_object_get(seen, line) == NULL) {
            json_object_set_new(seen, line, json_true());
            write_element(file, "p", "", line);
        }
        if (json_object_get(result, "failure") != NULL) {
            snprintf(line, sizeof(line), "Failed: %s: %s", perf_get_text(result, "label"),
                     perf_get_text(result, "failure"));
            write_element(file, "p", " class='failed'", line);
        }
    }
    json_decref(seen);
}

void perf_report_section(FILE *file, const char *title, const json_t *summary,
                         const json_t *results)
{
    write_element(file, "h2", "", title);
    write_remarks(file, results);
    if (summary != NULL) {
        write_table(file, summary);
        write_element(file, "p", "", "Below is the median round of each, and any that failed.");
    }
    json_t *tables[] = {perf_percentile_table(results), perf_figure_table(results)};
    for (size_t index = 0; index < RJ_COUNT_OF(tables); index++) {
        write_table(file, tables[index]);
        json_decref(tables[index]);
    }
    perf_plot_by_percentile(file, results);
    perf_plot_by_rate(file, results);
}

void perf_report_end(FILE *file)
{
    fputs("</body></html>\n", file);
}
