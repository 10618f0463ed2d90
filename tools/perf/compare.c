/* Interleaved comparisons. Each round runs every trial once, each in a fresh session, and starts
 * one trial further on than the round before. */
#include <unistd.h>

#include "tools/perf/backend/backend.h"
#include "tools/perf/output/report.h"
#include "tools/perf/output/result.h"
#include "tools/perf/output/summary.h"
#include "tools/perf/output/text.h"
#include "tools/perf/rig/signals.h"
#include "tools/perf/scenarios.h"
#include "tools/perf/tasks.h"

#define MAX_WORDS 16
#define MOST_ATTEMPTS 30

/* A new result, which is a failure if the trial could not be run; NULL if it needs a stock build
 * or a jar, and there is none. */
static json_t *run_trial(const struct perf_job *job, const struct perf_trial *trial)
{
    char text[256];
    char *words[MAX_WORDS];
    int count = 0;
    snprintf(text, sizeof(text), "%s", trial->arguments);
    for (char *rest = text; rest != NULL && count < MAX_WORDS;) {
        words[count++] = strsep(&rest, " ");
    }
    struct perf_options options = *job->options;
    struct rj_fault fault = {0};
    bool is_read = perf_options_parse(&options, count, words, &fault);
    if (((options.driver == PERF_STOCK || options.client == PERF_CLIENT_C) &&
         options.stock == NULL) ||
        (options.client == PERF_CLIENT_JAVA && options.jar == NULL)) {
        return NULL;
    }
    json_t *results = json_array();
    json_t *result;
    if (is_read && perf_options_settle(&options, &fault) &&
        perf_sweep(&options, &job->clock, results, &fault)) {
        result = json_incref(json_array_get(results, 0));
    } else {
        result = json_pack("{sbso}", "passed", false, "failure", perf_json_text(fault.text));
    }
    json_decref(results);
    perf_set_text(result, "label", trial->name);
    return result;
}

static bool was_too_far_apart(const struct perf_options *options, const json_t *result)
{
    return options->cache_trip_ns > 0 && json_is_true(json_object_get(result, "passed")) &&
           perf_get_number(result, "cache_trip_ns") > (double)options->cache_trip_ns;
}

/* Only where the host put the CPUs decides whether a run is repeated, and never what it measured.
 */
static json_t *run_trial_nearby(const struct perf_job *job, const struct perf_trial *trial)
{
    json_t *result = run_trial(job, trial);
    for (int attempts = 1; was_too_far_apart(job->options, result); attempts++) {
        if (attempts == MOST_ATTEMPTS || perf_interruption() != 0) {
            json_object_set_new(result, "passed", json_false());
            perf_set_text(result, "failure",
                          "the CPUs were never within --cache-trip; raise it, or choose two that "
                          "share a cache with --cpus");
        } else {
            json_decref(result);
            result = run_trial(job, trial);
        }
    }
    return result;
}

static json_t *run_round(const struct perf_job *job, const struct perf_scenario *scenario,
                         int number)
{
    int count = 1;
    while (scenario->trials[count].name != NULL) {
        count++;
    }
    json_t *round = json_object();
    for (int turn = 0; turn < count && perf_interruption() == 0; turn++) {
        const struct perf_trial *trial = &scenario->trials[(number + turn) % count];
        if (isatty(STDERR_FILENO)) {
            fprintf(stderr, "%s, round %d: %s\033[K\r", scenario->name, number + 1, trial->name);
        }
        json_t *result = run_trial_nearby(job, trial);
        if (result != NULL && perf_interruption() == 0) {
            json_object_set(round, trial->name, result);
        }
        json_decref(result);
    }
    return round;
}

/* The typical run of each trial, and every run that failed. */
static json_t *pick_runs(const struct perf_scenario *scenario, const json_t *rounds)
{
    json_t *runs = json_array();
    for (const struct perf_trial *trial = scenario->trials; trial->name != NULL; trial++) {
        json_array_append(runs, perf_typical_run(rounds, trial->name));
        size_t index;
        const json_t *round;
        json_array_foreach (rounds, index, round) {
            json_t *result = json_object_get(round, trial->name);
            if (json_object_get(result, "failure") != NULL) {
                json_array_append(runs, result);
            }
        }
    }
    return runs;
}

static void print_scenario(const struct perf_scenario *scenario, const json_t *table,
                           const json_t *runs)
{
    printf("%s: %s\n", scenario->name, scenario->title);
    size_t index;
    const json_t *result;
    json_array_foreach (runs, index, result) {
        char setup[1024];
        perf_describe_setup(result, setup, sizeof(setup));
        bool has_failed = json_object_get(result, "failure") != NULL;
        printf("  [%s] %s%s\n", perf_get_text(result, "label"), has_failed ? "FAILED: " : "",
               has_failed ? perf_get_text(result, "failure") : setup);
    }
    perf_print_table(stdout, table);
    putchar('\n');
    fflush(stdout);
}

static void run_scenario(struct perf_job *job, const struct perf_scenario *scenario, json_t *all)
{
    json_t *rounds = json_array();
    for (int number = 0; number < job->options->rounds && perf_interruption() == 0; number++) {
        json_array_append_new(rounds, run_round(job, scenario, number));
    }
    json_t *summary = perf_summarise(rounds, scenario->formulas);
    json_t *table = perf_summary_table(summary);
    json_t *runs = pick_runs(scenario, rounds);
    perf_note_failures(job, runs);
    if (!job->options->prints_json) {
        print_scenario(scenario, table, runs);
    }
    if (job->report != NULL) {
        perf_report_section(job->report, scenario->title, table, runs);
    }
    json_object_set_new(
        all, scenario->name,
        json_pack("{sssoso}", "title", scenario->title, "figures", summary, "rounds", rounds));
    json_decref(table);
    json_decref(runs);
}

static bool is_named(const struct perf_texts *names, const char *name)
{
    for (int index = 0; index < names->count; index++) {
        if (strcmp(names->values[index], name) == 0) {
            return true;
        }
    }
    return false;
}

static bool check_name(const char *name, struct rj_fault *fault)
{
    (void)perf_fail(fault, "there is no comparison \"%s\"; choose from all", name);
    bool exists = strcmp(name, "all") == 0;
    for (size_t index = 0; index < perf_scenario_count; index++) {
        exists = exists || strcmp(perf_scenarios[index].name, name) == 0;
        rj_fault_append(fault, ", %s", perf_scenarios[index].name);
    }
    return exists;
}

static bool check_options(const struct perf_options *options, struct rj_fault *fault)
{
    char path[PERF_PATH_SIZE];
    for (int index = 0; index < options->scenarios.count; index++) {
        if (!check_name(options->scenarios.values[index], fault)) {
            return false;
        }
    }
    if (options->peer != NULL || options->attach[PERF_NEAR] != NULL || options->hgrm != NULL ||
        options->driver != PERF_RAMJET || options->rates.count > 1 ||
        options->rates.values[0] > 0 || options->lengths.count > 1 ||
        options->lengths.values[0] != PERF_MIN_LENGTH || options->is_interactive ||
        options->client != PERF_CLIENT_RAMJET || options->load != PERF_LOAD_SUSTAINED) {
        return perf_fail(
            fault, "compare sets up its own ends, drivers, lengths and rates: leave out --peer, "
                   "--attach, --driver, --client, --load, --length, --rate, --hgrm and -i");
    }
    return options->stock == NULL ||
           perf_stock_find(options->stock, "libaeron_driver.so", path, fault);
}

bool perf_compare(struct perf_job *job)
{
    static const struct perf_texts headline = {2, {"round-trip", "throughput"}};
    const struct perf_options *options = job->options;
    const struct perf_texts *names = options->scenarios.count > 0 ? &options->scenarios : &headline;
    if (!check_options(options, &job->fault)) {
        return false;
    }
    if (options->stock == NULL) {
        fputs("Leaving out the stock driver; name a build of it with --stock DIR\n", stderr);
    }
    json_t *all = json_object();
    json_object_set_new(job->document, "comparisons", all);
    for (size_t index = 0; index < perf_scenario_count && perf_interruption() == 0; index++) {
        if (is_named(names, perf_scenarios[index].name) || is_named(names, "all")) {
            run_scenario(job, &perf_scenarios[index], all);
        }
    }
    return perf_interruption() == 0 || perf_fail(&job->fault, "interrupted");
}
