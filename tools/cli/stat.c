/* ramjet stat. */
#include <stdlib.h>
#include <unistd.h>

#include "tools/cli/options.h"
#include "tools/cli/process.h"
#include "tools/cli/text.h"
#include "tools/cli/view/metrics.h"
#include "tools/cli/view/page.h"
#include "tools/cli/view/screen.h"
#include "tools/cli/view/snapshot.h"

#define WIDE_COLUMNS 120

struct sampler {
    const char *directory;
    json_t *snapshot; /* or NULL, and then `fault` says why */
    struct rj_fault fault;
    int64_t taken_ns;
};

static bool sample(struct sampler *sampler)
{
    int64_t now_ns = rj_cli_now_ns();
    json_t *snapshot = rj_snapshot_take(sampler->directory, 0, &sampler->fault);
    if (snapshot != NULL && sampler->snapshot != NULL) {
        rj_snapshot_add_rates(snapshot, sampler->snapshot, now_ns - sampler->taken_ns);
    }
    json_decref(sampler->snapshot);
    sampler->snapshot = snapshot;
    sampler->taken_ns = now_ns;
    return snapshot != NULL;
}

static void draw(struct rj_screen *screen, const struct sampler *sampler)
{
    char *text = NULL;
    size_t length;
    FILE *page = open_memstream(&text, &length);
    if (page == NULL) {
        return;
    }
    rj_screen_measure(screen);
    if (sampler->snapshot != NULL) {
        rj_page_write(page, sampler->snapshot, screen->columns < WIDE_COLUMNS);
    } else {
        rj_cli_write(page, sampler->fault.text);
        fputc('\n', page);
    }
    fclose(page);
    rj_screen_show(screen, text);
    free(text);
}

static void watch(struct sampler *sampler, int64_t interval_ns)
{
    struct rj_screen screen = {0};
    rj_cli_catch_stop();
    setvbuf(stdout, NULL, _IOFBF, 0);
    rj_screen_open(&screen);
    int64_t wait_ns;
    do {
        if (rj_cli_now_ns() >= sampler->taken_ns + interval_ns) {
            sample(sampler);
        }
        draw(&screen, sampler);
        wait_ns = rj_max(0, sampler->taken_ns + interval_ns - rj_cli_now_ns());
    } while (!rj_cli_must_stop() && rj_screen_wait(&screen, wait_ns) && !rj_cli_must_stop());
    rj_screen_close(&screen);
}

static bool print_reports(struct sampler *sampler, const struct rj_cli_options *options)
{
    int64_t count = options->is_once || options->count == 0 ? 1 : options->count;
    for (int64_t index = 0; index < count; index++) {
        const char *state = rj_cli_text_in(json_object_get(sampler->snapshot, "driver"), "state");
        if (index > 0 || strcmp(state, "running") == 0) { /* else nothing moves */
            rj_cli_sleep(options->interval_ns);
            if (!sample(sampler)) {
                return false;
            }
        }
        if (options->wants_json) {
            rj_cli_print_json(sampler->snapshot);
        } else {
            fputs(index > 0 ? "\n" : "", stdout);
            rj_page_write(stdout, sampler->snapshot, false);
        }
        if (fflush(stdout) != 0) {
            break;
        }
    }
    return true;
}

static enum rj_cli_exit run(const struct rj_cli_options *options)
{
    if (options->wants_prometheus && (options->wants_json || options->count > 1)) {
        rj_cli_complain("--prometheus goes with neither --json nor --count");
        return RJ_CLI_USAGE;
    }
    const char *terminal = getenv("TERM");
    bool is_live = isatty(STDOUT_FILENO) && !options->is_once && !options->wants_json &&
                   options->count == 0 && (terminal == NULL || strcmp(terminal, "dumb") != 0);
    struct sampler sampler = {.directory = options->directory};
    bool is_read = sample(&sampler);
    if (options->wants_prometheus) {
        rj_metrics_write(stdout, sampler.snapshot);
    } else if (is_read && is_live) {
        watch(&sampler, options->interval_ns);
    } else if (is_read) {
        is_read = print_reports(&sampler, options);
    }
    if (!is_read) {
        rj_cli_complain("%s", sampler.fault.text);
    }
    json_decref(sampler.snapshot);
    return is_read ? RJ_CLI_OK : RJ_CLI_FAILED;
}

const struct rj_cli_command rj_cli_stat = {
    .name = "stat",
    .summary = "Show a driver's agents, ports and streams, and what holds each back",
    .options = "dojpic",
    .help = "On a terminal the view is live, and q quits. Otherwise one report is printed,\n"
            "with rates measured over one interval.\n\n"
            "Examples:\n"
            "  ramjet stat\n"
            "  ramjet stat --json | jq '.streams[] | select(.held_back_by)'\n"
            "  ramjet stat --json --interval 10s --count 360 >hour.jsonl\n\n"
            "Exit status: 0 read, even if the driver is dead; 1 unreadable; 2 a bad option.\n",
    .run = run,
};
