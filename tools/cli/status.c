/* ramjet status: a health probe. */
#include <inttypes.h>
#include <stdarg.h>

#include "tools/cli/options.h"
#include "tools/cli/text.h"
#include "tools/cli/view/snapshot.h"

#define MOST_LEGS_NAMED 8

static void add_problem(json_t *problems, const char *format, ...) RJ_PRINTF(2);
static void add_problem(json_t *problems, const char *format, ...)
{
    char text[RJ_FAULT_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    json_array_append_new(problems, rj_cli_string(rj_text_of(text)));
}

static void find_problems(json_t *problems, const json_t *snapshot)
{
    const json_t *driver = json_object_get(snapshot, "driver");
    const char *state = rj_cli_text_in(driver, "state");
    if (strcmp(state, "stopped") == 0) {
        add_problem(problems, "it has shut down");
        return;
    }
    if (strcmp(state, "running") != 0) {
        add_problem(problems, "its last heartbeat was %s ago",
                    rj_cli_duration((double)rj_cli_integer_in(driver, "heartbeat_age_ns")).text);
        return;
    }
    const json_t *ring = json_object_get(snapshot, "ring");
    int64_t share =
        100 * rj_cli_integer_in(ring, "used_bytes") / rj_cli_integer_in(ring, "capacity_bytes");
    if (share >= 75) {
        add_problem(problems, "the command ring is %" PRId64 "%% full", share);
    }
    size_t index;
    const json_t *path;
    json_array_foreach (json_object_get(snapshot, "paths"), index, path) {
        const char *name = rj_cli_text_in(path, "name");
        if (strcmp(name, "kernel") != 0 &&
            rj_cli_integer_in(json_object_get(path, "counters"), "link_up") == 0) {
            add_problem(problems, "the link of %s is down", name);
        }
    }
}

/* Those that are down are listed first. */
static void find_legs_down(json_t *problems, const json_t *legs)
{
    size_t count = 0;
    const json_t *leg;
    while (json_is_true(json_object_get(leg = json_array_get(legs, count), "is_down"))) {
        if (++count > MOST_LEGS_NAMED) {
            continue;
        }
        char stream[32] = "";
        if (json_is_integer(json_object_get(leg, "stream_id"))) {
            snprintf(stream, sizeof(stream), " of stream %" PRId64,
                     rj_cli_integer_in(leg, "stream_id"));
        }
        struct rj_text alias = rj_cli_parameter(rj_cli_text_in(leg, "channel"), "alias=");
        add_problem(problems, "the leg %s on %s%s%s%.*s%s is %s", rj_cli_text_in(leg, "address"),
                    rj_cli_text_in(leg, "path"), stream, alias.length > 0 ? " (" : "",
                    RJ_TEXT_ARGUMENTS(alias), alias.length > 0 ? ")" : "",
                    rj_cli_text_in(leg, "state"));
    }
    if (count > MOST_LEGS_NAMED) {
        add_problem(problems, "%zu more legs are down", count - MOST_LEGS_NAMED);
    }
}

static void print_line(const char *state, const json_t *driver, const json_t *problems)
{
    printf("%s: %s", json_array_size(problems) == 0 ? "healthy" : "unhealthy", state);
    if (driver != NULL) {
        printf(", pid %" PRId64, rj_cli_integer_in(driver, "pid"));
    }
    for (size_t index = 0; index < json_array_size(problems); index++) {
        fputs("; ", stdout);
        rj_cli_write(stdout, json_string_value(json_array_get(problems, index)));
    }
    putchar('\n');
}

static enum rj_cli_exit run(const struct rj_cli_options *options)
{
    struct rj_fault fault;
    json_t *snapshot = rj_snapshot_take(options->directory, options->stall_ns, &fault);
    json_t *driver = json_object_get(snapshot, "driver");
    const char *state = snapshot != NULL ? rj_cli_text_in(driver, "state") : "unknown";
    json_t *problems = json_array();
    if (snapshot != NULL) {
        find_problems(problems, snapshot);
        if (strcmp(state, "running") == 0 && !options->ignores_legs) {
            find_legs_down(problems, json_object_get(snapshot, "legs"));
        }
    } else {
        add_problem(problems, "%s", fault.text);
    }
    bool is_healthy = json_array_size(problems) == 0;
    json_t *report = json_pack("{sb ss so sO?}", "healthy", is_healthy, "state", state, "problems",
                               problems, "driver", driver);
    if (!options->is_quiet && options->wants_json) {
        rj_cli_print_json(report);
    } else if (!options->is_quiet) {
        print_line(state, driver, problems);
    }
    json_decref(report);
    json_decref(snapshot);
    return is_healthy ? RJ_CLI_OK : RJ_CLI_FAILED;
}

const struct rj_cli_command rj_cli_status = {
    .name = "status",
    .summary = "Say whether a driver is healthy, for probes and scripts",
    .options = "djqag",
    .help = "A healthy driver has a fresh heartbeat, a command ring under three quarters\n"
            "full, a link on every port, and no leg of a multi-destination subscription\n"
            "that is silent or stalled while another flows.\n\n"
            "Examples:\n"
            "  ramjet status --dir /dev/shm/ramjet-feed\n"
            "  until ramjet status --quiet; do sleep 1; done\n\n"
            "Exit status: 0 healthy, 1 unhealthy or no driver, 2 a bad option.\n",
    .run = run,
};
