/* ramjet-perf: see docs/ramjet-perf.md. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "tools/perf/output/report.h"
#include "tools/perf/output/text.h"
#include "tools/perf/rig/host.h"
#include "tools/perf/rig/signals.h"
#include "tools/perf/tasks.h"
#include "version.h"

#define EXIT_USAGE 2
#define EXIT_SIGNALLED 128

static int complain(const struct rj_fault *fault, int status)
{
    fflush(stdout);
    fprintf(stderr, "ramjet-perf: %s\n", fault->text);
    return status;
}

static void print_settings(const struct perf_options *options)
{
    static struct perf_settings settings;
    perf_settings_tune(&settings, options);
    for (int index = 0; index < settings.count; index++) {
        printf("%s=%s\n", settings.rows[index].name, settings.rows[index].value);
    }
}

static bool carry_out(struct perf_job *job)
{
    const struct perf_options *options = job->options;
    if (!perf_signals_hold()) {
        return rj_fail_os(&job->fault, errno, "cannot wait for signals");
    }
    if (options->is_qualifying) {
        return options->is_far ? perf_qualify_far(job) : perf_qualify(job);
    }
    /* Opened first, so that a bad name costs no run. */
    job->report = options->report != NULL ? fopen(options->report, "we") : NULL;
    if (options->report != NULL && job->report == NULL) {
        return rj_fail_os(&job->fault, errno, "cannot write %s", options->report);
    }
    if (job->report != NULL) {
        perf_report_begin(job->report, json_object_get(job->document, "host"));
    }
    bool is_complete = options->task == PERF_TASK_COMPARE ? perf_compare(job)
                       : options->task == PERF_TASK_ECHO  ? perf_echo(job)
                       : options->is_interactive          ? perf_prompt(job)
                                                          : perf_batch(job);
    if (job->report != NULL) {
        perf_report_end(job->report);
        if (fclose(job->report) != 0 && is_complete) {
            return rj_fail_os(&job->fault, errno, "cannot write %s", options->report);
        }
    }
    return is_complete;
}

static int finish_output(int status)
{
    if ((fflush(stdout) == 0 && !ferror(stdout)) || errno == EPIPE) {
        return status;
    }
    fprintf(stderr, "ramjet-perf: cannot write the output: %s\n", strerror(errno));
    return EXIT_FAILURE;
}

static int run(const struct perf_options *options)
{
    struct perf_job job = {
        .options = options, .clock = perf_clock_calibrate(), .document = json_object()};
    perf_set_text(job.document, "version", RJ_RELEASE);
    json_object_set_new(job.document, "host", perf_describe_host(&job.clock));
    bool is_complete = carry_out(&job);
    json_object_set_new(job.document, "passed", json_boolean(is_complete && !job.has_failed_run));
    if (!is_complete) {
        perf_set_text(job.document, "failure", job.fault.text);
    }
    if (options->prints_json) {
        json_dumpf(job.document, stdout, JSON_COMPACT | JSON_REAL_PRECISION(12));
        putchar('\n');
    }
    json_decref(job.document);
    if (!is_complete) {
        return complain(&job.fault, perf_interruption() != 0 ? EXIT_SIGNALLED + perf_interruption()
                                                             : EXIT_FAILURE);
    }
    return finish_output(job.has_failed_run ? EXIT_FAILURE : EXIT_SUCCESS);
}

int main(int count, char **words)
{
    static struct perf_options options;
    struct rj_fault fault;
    perf_options_init(&options);
    if (!perf_options_parse(&options, count - 1, words + 1, &fault)) {
        return complain(&fault, EXIT_USAGE);
    }
    if (options.task == PERF_TASK_HELP) {
        perf_options_print_help(&options, stdout);
        return finish_output(EXIT_SUCCESS);
    }
    if (options.task == PERF_TASK_VERSION) {
        puts("ramjet-perf " RJ_RELEASE);
        return finish_output(EXIT_SUCCESS);
    }
    /* A comparison settles the options of each trial by itself. */
    if (options.task != PERF_TASK_COMPARE && !perf_options_settle(&options, &fault)) {
        return complain(&fault, EXIT_USAGE);
    }
    if (options.task == PERF_TASK_SETTINGS) {
        print_settings(&options);
        return finish_output(EXIT_SUCCESS);
    }
    return run(&options);
}
