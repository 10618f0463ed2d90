/* ramjet errors and ramjet loss. */
#include <inttypes.h>

#include "tools/cli/options.h"
#include "tools/cli/view/source.h"
#include "tools/cli/view/table.h"

static struct rj_cli_word date_in(const json_t *entry, const char *name)
{
    return rj_cli_date(rj_cli_integer_in(entry, name));
}

/* A stock driver's errors span lines. Each is indented, so that none can pass for a heading. */
static void print_indented(const char *text)
{
    bool is_line_start = true;
    for (; *text != '\0'; text++) {
        fputs(is_line_start ? "    " : "", stdout);
        is_line_start = *text == '\n';
        if (*text == '\n' || *text == '\t') {
            putchar(*text);
        } else {
            rj_cli_write(stdout, (const char[]){*text, '\0'});
        }
    }
    fputs(is_line_start ? "" : "\n", stdout);
}

static void print_errors(const json_t *errors)
{
    size_t index;
    const json_t *error;
    json_array_foreach (errors, index, error) {
        int64_t count = rj_cli_integer_in(error, "count");
        printf("%" PRId64 " time%s, first %s, last %s\n", count, count == 1 ? "" : "s",
               date_in(error, "first_epoch_ms").text, date_in(error, "last_epoch_ms").text);
        print_indented(rj_cli_text_in(error, "text"));
    }
}

static void print_losses(const json_t *losses)
{
    struct rj_cli_table table =
        rj_cli_table_create("rrllrrll", "GAPS BYTES FIRST LAST STREAM SESSION SOURCE CHANNEL");
    size_t index;
    const json_t *loss;
    json_array_foreach (losses, index, loss) {
        rj_cli_table_row(&table);
        rj_cli_table_cell(&table, "%" PRId64, rj_cli_integer_in(loss, "gaps"));
        rj_cli_table_cell(&table, "%" PRId64, rj_cli_integer_in(loss, "bytes"));
        rj_cli_table_cell(&table, "%s", date_in(loss, "first_epoch_ms").text);
        rj_cli_table_cell(&table, "%s", date_in(loss, "last_epoch_ms").text);
        rj_cli_table_cell(&table, "%" PRId64, rj_cli_integer_in(loss, "stream_id"));
        rj_cli_table_cell(&table, "%" PRId64, rj_cli_integer_in(loss, "session_id"));
        rj_cli_table_cell(&table, "%s", rj_cli_text_in(loss, "source"));
        rj_cli_table_cell(&table, "%s", rj_cli_text_in(loss, "channel"));
    }
    rj_cli_table_finish(&table, stdout);
}

static enum rj_cli_exit report(const struct rj_cli_options *options, bool is_of_errors)
{
    struct rj_source source;
    struct rj_fault fault;
    json_t *entries = NULL;
    if (rj_source_open(&source, options->directory, RJ_MAP_READ_ONLY, &fault)) {
        entries = is_of_errors ? rj_source_errors(&source) : rj_source_losses(&source, &fault);
        rj_source_close(&source);
    }
    if (entries == NULL) {
        rj_cli_complain("%s", fault.text);
        return RJ_CLI_FAILED;
    }
    json_t *whole = json_pack("{so}", is_of_errors ? "errors" : "losses", entries);
    if (options->wants_json) {
        rj_cli_print_json(whole);
    } else if (json_array_size(entries) == 0) {
        puts(is_of_errors ? "No errors." : "No loss.");
    } else if (is_of_errors) {
        print_errors(entries);
    } else {
        print_losses(entries);
    }
    json_decref(whole);
    return RJ_CLI_OK;
}

static enum rj_cli_exit run_errors(const struct rj_cli_options *options)
{
    return report(options, true);
}

static enum rj_cli_exit run_loss(const struct rj_cli_options *options)
{
    return report(options, false);
}

const struct rj_cli_command rj_cli_errors = {
    .name = "errors",
    .summary = "List a driver's distinct errors, with counts and times",
    .options = "dj",
    .help = "Examples:\n"
            "  ramjet errors --dir /dev/shm/ramjet-feed\n"
            "  ramjet errors --json | jq '.errors | max_by(.last_epoch_ms)'\n\n"
            "Exit status: 0 read, 1 unreadable, 2 a bad option.\n",
    .run = run_errors,
};

const struct rj_cli_command rj_cli_loss = {
    .name = "loss",
    .summary = "List the received streams that have had gaps",
    .options = "dj",
    .help = "A gap is counted when it is seen, whether or not it is repaired later.\n\n"
            "Examples:\n"
            "  ramjet loss --dir /dev/shm/ramjet-feed\n"
            "  ramjet loss --json | jq '[.losses[].bytes] | add'\n\n"
            "Exit status: 0 read, 1 unreadable, 2 a bad option.\n",
    .run = run_loss,
};
