#include "tools/perf/prompt.h"

#include <inttypes.h>
#include <unistd.h>

#include "tools/perf/driver_view.h"
#include "tools/perf/output/result.h"
#include "tools/perf/output/text.h"
#include "tools/perf/rig/signals.h"
#include "tools/perf/tasks.h"

#define LONGEST_RUN_NS (INT64_C(30) * 86400 * RJ_SECOND)

struct perf_console {
    struct perf_job *job;
    struct perf_options options; /* the session's; `set` changes the task, length and rate */
    struct perf_session *session;
    json_t *results;
    bool is_running;
    bool is_broken; /* the job's fault says why */
};

static bool await(struct perf_console *console, const bool *flag, struct rj_fault *fault)
{
    console->is_broken = console->is_broken ||
                         !perf_session_await(console->session, flag, false, &console->job->fault);
    return !console->is_broken || perf_fail(fault, "the session is over");
}

static bool start(struct perf_console *console, const char *argument, struct rj_fault *fault)
{
    (void)argument;
    const struct perf_options *options = &console->options;
    if (console->is_running) {
        return perf_fail(fault, "it is running already");
    }
    struct perf_order order = {options->task, (uint32_t)options->lengths.values[0],
                               options->task == PERF_TASK_LATENCY ? options->rates.values[0] : 0,
                               LONGEST_RUN_NS};
    perf_session_start(console->session, &order);
    console->is_running = true;
    return true;
}

static void print_result(json_t *result)
{
    json_t *results = json_pack("[O]", result);
    perf_print_results(stdout, results);
    json_decref(results);
}

static bool stop(struct perf_console *console, const char *argument, struct rj_fault *fault)
{
    (void)argument;
    struct perf_board *board = console->session->board;
    if (!console->is_running) {
        return perf_fail(fault, "it is not running");
    }
    rj_store_relaxed(&board->ends_run, true);
    console->is_running = false;
    if (!await(console, &board->has_order, fault)) {
        return false;
    }
    json_t *result = perf_collect(console->session);
    print_result(result);
    json_array_append_new(console->results, result);
    return perf_save_hgrm(console->session, json_array_size(console->results), fault);
}

/* A change ends the run in hand and starts another, so that no result mixes two loads. */
static bool change(struct perf_console *console, const struct perf_options *changed,
                   struct rj_fault *fault)
{
    if (changed->lengths.count > 1 || changed->rates.count > 1) {
        return perf_fail(fault, "give one value");
    }
    if (!perf_options_check_lengths(changed, fault)) {
        return false;
    }
    bool was_running = console->is_running;
    if (was_running && !stop(console, "", fault)) {
        return false;
    }
    console->options = *changed;
    return !was_running || start(console, "", fault);
}

static bool set_rate(struct perf_console *console, const char *argument, struct rj_fault *fault)
{
    struct perf_options changed = console->options;
    bool is_flood = strcmp(argument, "max") == 0;
    changed.task = is_flood ? PERF_TASK_THROUGHPUT : PERF_TASK_LATENCY;
    return (is_flood || perf_options_set(&changed, "rate", argument, fault)) &&
           change(console, &changed, fault);
}

static bool set_length(struct perf_console *console, const char *argument, struct rj_fault *fault)
{
    struct perf_options changed = console->options;
    return perf_options_set(&changed, "length", argument, fault) &&
           change(console, &changed, fault);
}

static bool show_latency(struct perf_console *console, const char *argument, struct rj_fault *fault)
{
    (void)argument;
    const struct perf_board *board = console->session->board;
    if (rj_load_relaxed(&board->outcome.messages) == 0) {
        return perf_fail(fault, "nothing has been measured%s",
                         console->is_running ? " yet" : ": type start");
    }
    json_t *results =
        json_pack("[o]", perf_result(&console->options, &board->order, &board->outcome));
    json_t *table = perf_percentile_table(results);
    perf_print_progress(stdout, &board->outcome);
    putchar('\n');
    perf_print_table(stdout, table);
    json_decref(table);
    json_decref(results);
    return true;
}

static bool show_port_stats(struct perf_console *console, const char *argument,
                            struct rj_fault *fault)
{
    (void)argument;
    struct perf_driver_view view;
    if (console->options.driver == PERF_FLOOR) {
        return perf_fail(fault, "the floor has no driver to keep counters");
    }
    if (!perf_driver_view_open(&view, console->session->sites[PERF_NEAR].directory, fault)) {
        return false;
    }
    const struct rj_counters *counters = &view.cnc.counters;
    puts("The near driver's counters since it started, where not 0:");
    for (int32_t id = RJ_NO_COUNTER; (id = rj_counters_next(counters, id)) != RJ_NO_COUNTER;) {
        int64_t value = rj_counter_get(&counters->values[id]);
        if (value != 0 && (id <= RJ_SYSTEM_SENDER_BACK_PRESSURE ||
                           counters->metadata[id].type == RJ_COUNTER_TYPE_PORT)) {
            char label[RJ_COUNTER_LABEL_SIZE + 1];
            rj_counters_label(counters, id, label);
            printf("%16" PRId64 "  %s\n", value, label);
        }
    }
    rj_mapping_close(&view.mapping);
    return true;
}

static bool ask(struct perf_console *console, struct perf_aside aside, struct rj_fault *fault)
{
    struct perf_board *board = console->session->board;
    board->aside = aside;
    rj_store_release(&board->has_aside, true);
    return await(console, &board->has_aside, fault) &&
           (board->aside.fault.code == RJ_FAULT_NONE ||
            perf_fail(fault, "%s", board->aside.fault.text));
}

static bool clear(struct perf_console *console, const char *argument, struct rj_fault *fault)
{
    (void)argument;
    return ask(console, (struct perf_aside){PERF_ASIDE_CLEAR}, fault);
}

static bool change_destination(struct perf_console *console, struct perf_aside aside,
                               const char *argument, struct rj_fault *fault)
{
    snprintf(aside.channel, sizeof(aside.channel), "%s%s",
             strncmp(argument, "aeron:", 6) == 0 ? "" : "aeron:udp?endpoint=", argument);
    if (!ask(console, aside, fault)) {
        return false;
    }
    printf("done in %s\n",
           perf_format("_ns", (double)console->session->board->aside.elapsed_ns).text);
    return true;
}

static bool add_destination(struct perf_console *console, const char *argument,
                            struct rj_fault *fault)
{
    return change_destination(console, (struct perf_aside){PERF_ASIDE_ADD_DESTINATION}, argument,
                              fault);
}

static bool remove_destination(struct perf_console *console, const char *argument,
                               struct rj_fault *fault)
{
    return change_destination(console, (struct perf_aside){PERF_ASIDE_REMOVE_DESTINATION}, argument,
                              fault);
}

static bool is_alive(struct perf_console *console)
{
    console->is_broken =
        console->is_broken || !perf_session_check(console->session, &console->job->fault);
    return !console->is_broken;
}

static bool wait_for(struct perf_console *console, const char *argument, struct rj_fault *fault)
{
    struct perf_options scratch;
    if (!perf_options_set(&scratch, "duration", argument, fault)) {
        return perf_fail(fault, "give a time, such as 500ms or 10s");
    }
    int64_t finish = perf_monotonic_ns() + scratch.duration_ns;
    for (int64_t left = scratch.duration_ns; left > 0 && is_alive(console);
         left = finish - perf_monotonic_ns()) {
        perf_signals_wait(-1, left);
    }
    return true;
}

static bool help(struct perf_console *console, const char *argument, struct rj_fault *fault)
{
    (void)console;
    (void)argument;
    (void)fault;
    for (size_t index = 0; index < perf_prompt_command_count; index++) {
        printf("  %s\n", perf_prompt_commands[index].help);
    }
    return true;
}

static bool quit(struct perf_console *console, const char *argument, struct rj_fault *fault)
{
    (void)console;
    (void)argument;
    (void)fault;
    perf_editor_quit();
    return true;
}

const struct perf_prompt_command perf_prompt_commands[] = {
    {"set rate N|max: messages a second; 0 is a closed loop, and max a one-way flood",
     {"set", "rate", ""},
     set_rate},
    {"set length N: bytes in a message", {"set", "length", ""}, set_length},
    {"start: send until stopped", {"start"}, start},
    {"stop: wait for every answer, and show the result", {"stop"}, stop},
    {"show latency: the percentiles so far", {"show", "latency"}, show_latency},
    {"show port stats: the counters of the near driver and its port",
     {"show", "port", "stats"},
     show_port_stats},
    {"add destination HOST:PORT: cast the stream there too",
     {"add", "destination", ""},
     add_destination},
    {"remove destination HOST:PORT: stop casting it there",
     {"remove", "destination", ""},
     remove_destination},
    {"clear: forget what has been measured so far", {"clear"}, clear},
    {"wait TIME: do nothing for a while, in a script", {"wait", ""}, wait_for},
    {"help: list the commands", {"help"}, help},
    {"quit: stop and clean up", {"quit"}, quit},
};
const size_t perf_prompt_command_count = RJ_COUNT_OF(perf_prompt_commands);

static void converse(struct perf_console *console)
{
    char byte = '\n';
    bool is_open = true;
    while (is_open && is_alive(console)) {
        if (perf_signals_wait(STDIN_FILENO, RJ_SECOND * 60)) {
            char last = byte;
            is_open = read(STDIN_FILENO, &byte, 1) == 1;
            if (is_open) {
                is_open = perf_editor_feed(byte);
            } else if (last != '\n') { /* a script whose last line has no end */
                perf_editor_feed('\n');
            }
        }
    }
    putchar('\n');
}

bool perf_prompt(struct perf_job *job)
{
    struct perf_console console = {.job = job, .options = *job->options};
    struct perf_options *options = &console.options;
    /* Only a manual MDC publication takes destinations. */
    if (options->driver != PERF_FLOOR && options->link != PERF_IPC &&
        options->destinations + options->paths == 0) {
        options->destinations = 1;
    }
    console.session = perf_session_open(options, &job->clock, &job->fault);
    if (console.session == NULL) {
        return false;
    }
    console.results = json_array();
    printf("Connected to %s:%" PRId64 ". Type help, or Tab to complete.\n",
           console.session->sites[PERF_NEAR].hosts[PERF_FAR], options->udp_port);
    console.is_broken = !perf_editor_open(&console) && !perf_fail(&job->fault, "out of memory");
    if (!console.is_broken) {
        converse(&console);
        perf_editor_close();
    }
    if (console.is_running && !console.is_broken) {
        struct rj_fault fault;
        if (!stop(&console, "", &fault)) {
            puts(fault.text);
        }
    }
    perf_session_close(console.session);
    perf_present(job, console.results);
    json_decref(console.results);
    return !console.is_broken;
}
