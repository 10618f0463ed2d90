#include "tools/cli/view/table.h"

#include <limits.h>
#include <stdarg.h>

#define GUTTER 2

struct rj_cli_table rj_cli_table_create(const char *alignments, const char *headings)
{
    struct rj_cli_table table = {alignments, json_array()};
    rj_cli_table_row(&table);
    while (*headings != '\0') {
        size_t length = strcspn(headings, " ");
        rj_cli_table_cell(&table, "%.*s", (int)length, headings);
        headings += length + (headings[length] == ' ');
    }
    return table;
}

void rj_cli_table_row(struct rj_cli_table *table)
{
    json_array_append_new(table->rows, json_array());
}

void rj_cli_table_cell(struct rj_cli_table *table, const char *format, ...)
{
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    json_array_append_new(json_array_get(table->rows, json_array_size(table->rows) - 1),
                          rj_cli_string(rj_text_of(text)));
}

void rj_cli_table_number(struct rj_cli_table *table, const json_t *object, const char *name,
                         struct rj_cli_word (*word)(double))
{
    const json_t *value = json_object_get(object, name);
    struct rj_cli_word text = {"-"};
    if (json_is_number(value)) {
        text = word(json_number_value(value));
    }
    rj_cli_table_cell(table, "%s", text.text);
}

static int width_of(const json_t *cell)
{
    return rj_cli_write_within(NULL, json_string_value(cell), INT_MAX);
}

static void write_row(FILE *output, const json_t *row, const char *alignments, const int *widths)
{
    int owed = 0; /* spaces, written only if something follows */
    size_t column;
    const json_t *cell;
    json_array_foreach (row, column, cell) {
        if (alignments[column] == '-') {
            continue;
        }
        int padding = json_array_size(row) > 1 ? widths[column] - width_of(cell) : 0;
        bool is_right = alignments[column] == 'r';
        fprintf(output, "%*s", owed + (is_right ? padding : 0), "");
        rj_cli_write(output, json_string_value(cell));
        owed = GUTTER + (is_right ? 0 : padding);
    }
    fputc('\n', output);
}

void rj_cli_table_finish(struct rj_cli_table *table, FILE *output)
{
    int widths[RJ_TABLE_MOST_COLUMNS] = {0};
    size_t index;
    const json_t *row;
    json_array_foreach (table->rows, index, row) {
        for (size_t column = 0; json_array_size(row) > 1 && column < json_array_size(row);
             column++) {
            widths[column] = (int)rj_max(widths[column], width_of(json_array_get(row, column)));
        }
    }
    json_array_foreach (table->rows, index, row) {
        write_row(output, row, table->alignments, widths);
    }
    json_decref(table->rows);
}
