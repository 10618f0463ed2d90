/* Batch runs, and serving another host's. */
#include <stdlib.h>

#include "tools/perf/output/report.h"
#include "tools/perf/output/result.h"
#include "tools/perf/output/text.h"
#include "tools/perf/rig/signals.h"
#include "tools/perf/tasks.h"

/* The floor's result is that of its round trips, with the rates of a flood. */
static bool add_flood(struct perf_session *session, struct perf_order order, json_t *result,
                      struct rj_fault *fault)
{
    static const char *const rates[] = {"messages_per_second", "bits_per_second"};
    static const char *const verdict[] = {"passed", "failure", "lost", "disordered", "damaged"};
    order.task = PERF_TASK_THROUGHPUT;
    order.rate = 0;
    if (!perf_session_run(session, &order, fault)) {
        return false;
    }
    json_t *flood = perf_collect(session);
    for (size_t index = 0; index < RJ_COUNT_OF(rates); index++) {
        json_object_set(result, rates[index], json_object_get(flood, rates[index]));
    }
    for (size_t index = 0;
         json_object_get(flood, "failure") != NULL && index < RJ_COUNT_OF(verdict); index++) {
        json_object_set(result, verdict[index], json_object_get(flood, verdict[index]));
    }
    json_decref(flood);
    return true;
}

bool perf_sweep(const struct perf_options *options, const struct perf_clock *clock, json_t *results,
                struct rj_fault *fault)
{
    struct perf_session *session = perf_session_open(options, clock, fault);
    if (session == NULL) {
        return false;
    }
    if (options->task == PERF_TASK_BURSTS) {
        bool is_measured = perf_bursts(session, results, fault);
        perf_session_close(session);
        return is_measured;
    }
    bool is_floor = options->task == PERF_TASK_FLOOR;
    int count = options->lengths.count * options->rates.count;
    bool is_alive = true;
    for (int run = 0; is_alive && run < count; run++) {
        struct perf_order order = {is_floor ? PERF_TASK_LATENCY : options->task,
                                   (uint32_t)options->lengths.values[run / options->rates.count],
                                   options->rates.values[run % options->rates.count],
                                   options->duration_ns, options->warm_up_ns};
        is_alive = order.task == PERF_TASK_RESTARTS ? perf_restarts(session, order, fault)
                                                    : perf_session_run(session, &order, fault);
        json_t *result = is_alive ? perf_collect(session) : NULL;
        is_alive = is_alive && perf_save_hgrm(session, count > 1 ? (size_t)run + 1 : 0, fault) &&
                   (!is_floor || add_flood(session, order, result, fault));
        if (is_alive) {
            json_array_append(results, result);
        }
        json_decref(result);
    }
    perf_session_close(session);
    return is_alive;
}

void perf_note_failures(struct perf_job *job, const json_t *results)
{
    size_t index;
    const json_t *result;
    json_array_foreach (results, index, result) {
        job->has_failed_run |= !json_is_true(json_object_get(result, "passed"));
    }
}

void perf_present(struct perf_job *job, json_t *results)
{
    json_t *first = json_array_get(results, 0);
    if (first == NULL) {
        return;
    }
    perf_note_failures(job, results);
    json_object_update(job->document, first);
    if (json_array_size(results) > 1) {
        json_object_set(job->document, "runs", results);
    }
    if (job->report != NULL) {
        perf_report_section(job->report, perf_get_text(first, "task"), NULL, results);
    }
    if (!job->options->prints_json && !job->options->is_interactive) {
        char setup[1024];
        perf_describe_setup(first, setup, sizeof(setup));
        printf("%s: %s\n", perf_get_text(first, "task"), setup);
        perf_print_results(stdout, results);
    }
}

bool perf_batch(struct perf_job *job)
{
    json_t *results = json_array();
    bool is_complete = perf_sweep(job->options, &job->clock, results, &job->fault);
    perf_present(job, results);
    json_decref(results);
    return is_complete;
}

/* Each near end gets a fresh far end, so that the streams start again from message 0. */
bool perf_echo(struct perf_job *job)
{
    while (perf_interruption() == 0) {
        fprintf(stderr, "Waiting for %s\n", job->options->peer);
        struct perf_session *session = perf_session_open(job->options, &job->clock, &job->fault);
        if (session == NULL) {
            return perf_interruption() != 0;
        }
        fprintf(stderr, "Connected\n");
        perf_session_await(session, &session->board->is_closing, true, &job->fault);
        bool has_quit = session->board->ends[PERF_FAR].has_stopped &&
                        session->board->ends[PERF_FAR].fault.code == RJ_FAULT_NONE;
        perf_session_close(session);
        if (!has_quit && perf_interruption() == 0) {
            return false;
        }
    }
    return true;
}
