/* Turning values into text. Channels, labels and errors are written by clients and remote peers, so
 * each passes through here before it is shown. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "shm/codec.h"

/* A JSON string of any bytes. NUL, and what is not UTF-8, become U+FFFD. */
json_t *rj_cli_string(struct rj_text text);

/* One line of ASCII on stdout. */
void rj_cli_print_json(const json_t *value);

/* Writes printable ASCII as it is and any other byte as \xNN, so that each character takes one
 * column and none controls the terminal. Stops short of `columns`, and returns how many it took.
 * With a NULL `output` it only measures. */
int rj_cli_write_within(FILE *output, const char *text, int columns);
void rj_cli_write(FILE *output, const char *text);

/* Writes "ramjet: ", the message as above, and a newline, to stderr. */
void rj_cli_complain(const char *format, ...) RJ_PRINTF(1);

struct rj_cli_word {
    char text[32];
};

struct rj_cli_word rj_cli_count(double count);    /* 12, 1.2k, 3.4M */
struct rj_cli_word rj_cli_bytes(double bytes);    /* 12B, 1.2KiB */
struct rj_cli_word rj_cli_duration(double ns);    /* 850ns, 1.2ms, 3.5h */
struct rj_cli_word rj_cli_date(int64_t epoch_ms); /* 2025-01-31T09:30:00.123Z */

/* A member of an object, or "" or 0 if it is missing or null. */
const char *rj_cli_text_in(const json_t *object, const char *name);
int64_t rj_cli_integer_in(const json_t *object, const char *name);

/* The first value of a channel's parameter, or empty. `name` ends with its '='. */
struct rj_text rj_cli_parameter(const char *channel, const char *name);
