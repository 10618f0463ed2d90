/* Columns of text, each as wide as its widest cell. Cells are escaped as they are written. */
#pragma once

#include "tools/cli/text.h"

#define RJ_TABLE_MOST_COLUMNS 16

struct rj_cli_table {
    const char *alignments; /* for each column: 'l', 'r', or '-' to leave it out */
    json_t *rows;
};

/* `headings` has a space between each two. */
struct rj_cli_table rj_cli_table_create(const char *alignments, const char *headings);

/* Starts a row. A row of a single cell is a note, and spans the columns. */
void rj_cli_table_row(struct rj_cli_table *table);
void rj_cli_table_cell(struct rj_cli_table *table, const char *format, ...) RJ_PRINTF(2);

/* A cell with a member of `object` as `word` spells it, or "-" if that is not a number. */
void rj_cli_table_number(struct rj_cli_table *table, const json_t *object, const char *name,
                         struct rj_cli_word (*word)(double));

/* Writes the table and frees it. */
void rj_cli_table_finish(struct rj_cli_table *table, FILE *output);
