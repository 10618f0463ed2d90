#include "tools/perf/output/result.h"

#include <inttypes.h>
#include <math.h>

#include "tools/perf/output/text.h"

#define POINTS_PER_NINE 10
#define LABEL_SIZE 160

static const struct {
    const char *field;
    const char *heading;
    double percent;
} percentiles[] = {
    {"p50_ns", "p50", 50},       {"p90_ns", "p90", 90},          {"p99_ns", "p99", 99},
    {"p99_9_ns", "p99.9", 99.9}, {"p99_99_ns", "p99.99", 99.99}, {"p99_999_ns", "p99.999", 99.999},
    {"max_ns", "max", 100},
};

/* The figures that the text shows, where a run has them. */
static const struct {
    const char *field;
    const char *heading;
} figures[] = {
    {"messages_per_second", "messages"},
    {"bits_per_second", "payload"},
    {"deliveries_per_second", "deliveries"},
    {"offer_ns", "offer"},
    {"poll_ns", "poll"},
    {"commands_per_second", "pipelined commands"},
    {"disturbing_commands_per_second", "disturbing commands"},
    {"hung_lookups", "hung look-ups"},
    {"pool_misses", "pool misses"},
    {"done", "done"},
    {"unwritten", "unwritten"},
    {"refused", "refused"},
    {"unanswered", "unanswered"},
    {"command_mean_ns", "mean command"},
    {"command_max_ns", "longest command"},
    {"bystander.command_max_ns", "bystander's longest"},
    {"libramjet_bystander.command_max_ns", "libramjet's"},
    {"p99_ratio", "p99 over quiet"},
    {"bulk_alone_bits_per_second", "bulk alone"},
    {"bulk_bits_per_second", "beside priority"},
    {"limited_least_percent", "limited, least"},
    {"limited_most_percent", "most"},
    {"idle_streams_setup_ns", "idle set-up"},
    {"cache_trip_ns", "cache trip"},
    {"retransmits", "retransmits"},
    {"page_faults", "page faults"},
    {"memory_bytes", "memory"},
};

void perf_describe_times(json_t *object, const struct perf_histogram *times)
{
    perf_set_integer(object, "samples", times->count);
    if (times->count == 0) {
        return;
    }
    perf_set_integer(object, "mean_ns", times->sum / times->count);
    for (size_t index = 0; index < RJ_COUNT_OF(percentiles); index++) {
        perf_set_integer(object, percentiles[index].field,
                         perf_histogram_percentile(times, percentiles[index].percent));
    }
    /* Evenly spaced in nines, for as far as there are samples to tell. */
    json_t *distribution = json_array();
    int last = (int)ceil(log10((double)times->count) * POINTS_PER_NINE);
    for (int point = 0; point <= last; point++) {
        double percent = 100 - 100 * pow(10, -(double)point / POINTS_PER_NINE);
        json_array_append_new(
            distribution,
            json_pack("[fI]", percent, (json_int_t)perf_histogram_percentile(times, percent)));
    }
    json_object_set_new(object, "distribution", distribution);
}

static const char *link_name(const struct perf_options *options)
{
    if (options->link != PERF_EXTERNAL) {
        return perf_link_names[options->link];
    }
    return options->attach[PERF_NEAR] != NULL ? "attached"
           : options->device != NULL          ? "device"
                                              : "kernel";
}

static void describe_order(json_t *result, const struct perf_options *options,
                           const struct perf_order *order)
{
    char label[LABEL_SIZE];
    int length = snprintf(label, sizeof(label), "%s %s %u B", perf_driver_names[options->driver],
                          link_name(options), order->length);
    if (order->rate > 0) {
        snprintf(label + length, sizeof(label) - (size_t)length, " at %s",
                 perf_format("_per_second", (double)order->rate).text);
    }
    perf_set_text(result, "label", label);
    perf_set_text(result, "task",
                  perf_task_names[options->task == PERF_TASK_FLOOR ? options->task : order->task]);
    perf_set_text(result, "driver", perf_driver_names[options->driver]);
    perf_set_text(result, "link", link_name(options));
    if (options->client == PERF_CLIENT_C) {
        perf_set_text(result, "client", perf_client_names[options->client]);
    }
    if (order->task == PERF_TASK_RESTARTS) {
        perf_set_text(result, "restart", options->kills ? "kill" : "take-over");
    }
    perf_set_integer(result, "length", order->length);
    perf_set_integer(result, "rate", order->rate);
    perf_set_integer(result, "term_length", options->term_length);
    perf_set_integer(result, "destinations", options->destinations);
    perf_set_integer(result, "paths", options->paths);
    perf_set_integer(result, "idle_streams", options->idle_streams);
    perf_set_integer(result, "burst", options->burst);
    perf_set_integer(result, "batch", options->batch);
    perf_set_integer(result, "warm_up_ns", order->warm_up_ns);
    json_object_set_new(result, "loss", json_real(options->loss));
    perf_set_integer(result, "bottleneck_bits_per_second", options->bottleneck);
    perf_set_integer(result, "line_bits_per_second", options->line_rate);
    if (order->task == PERF_TASK_CLASSES) {
        perf_set_integer(result, "max_rate", options->is_plain ? 0 : options->max_rate);
    }
}

static void describe_rates(json_t *result, const struct perf_options *options,
                           const struct perf_order *order, const struct perf_outcome *outcome)
{
    if (order->task == PERF_TASK_COMMANDS || order->task == PERF_TASK_RECOVERY ||
        order->task == PERF_TASK_BURSTS || order->task == PERF_TASK_CLASSES) {
        return;
    }
    double rate = (double)outcome->messages * RJ_SECOND / (double)rj_max(outcome->elapsed_ns, 1);
    perf_set_integer(result, "messages_per_second", llround(rate));
    perf_set_integer(result, "bits_per_second", llround(rate * order->length * 8));
    if (options->destinations > 0) {
        perf_set_integer(result, "deliveries_per_second",
                         llround(rate * (double)options->destinations));
    }
}

json_t *perf_result(const struct perf_options *options, const struct perf_order *order,
                    const struct perf_outcome *outcome)
{
    json_t *result = json_object();
    describe_order(result, options, order);
    json_object_set_new(result, "passed", json_boolean(outcome->failure[0] == '\0'));
    if (outcome->failure[0] != '\0') {
        perf_set_text(result, "failure", outcome->failure);
    }
    perf_set_integer(result, "elapsed_ns", outcome->elapsed_ns);
    perf_set_integer(result, "messages", outcome->messages);
    perf_set_integer(result, "lost", outcome->tally[PERF_LOST]);
    perf_set_integer(result, "disordered", outcome->tally[PERF_DISORDERED]);
    perf_set_integer(result, "damaged", outcome->tally[PERF_DAMAGED]);
    perf_set_integer(result, "page_faults", outcome->tally[PERF_PAGE_FAULTS]);
    describe_rates(result, options, order, outcome);
    if (outcome->times.count > 0) {
        perf_describe_times(result, &outcome->times);
    }
    for (int index = 0; index < outcome->figure_count; index++) {
        json_object_set_new(result, outcome->figures[index].name,
                            json_real(outcome->figures[index].value));
    }
    for (int index = 0; index < outcome->series_count; index++) {
        json_t *series = json_object();
        perf_describe_times(series, &outcome->series[index].times);
        json_object_set_new(result, outcome->series[index].name, series);
    }
    return result;
}

static void add_times(json_t *table, const char *name, const json_t *times)
{
    if (json_object_get(times, "p50_ns") == NULL) {
        return;
    }
    json_t *row = perf_add_row(table, name);
    for (size_t index = 0; index < RJ_COUNT_OF(percentiles); index++) {
        perf_add_cell(row,
                      perf_format("_ns", perf_get_number(times, percentiles[index].field)).text);
    }
    perf_add_cell(row, perf_format("", perf_get_number(times, "samples")).text);
}

json_t *perf_percentile_table(const json_t *results)
{
    json_t *table = json_array();
    json_t *heading = perf_add_row(table, "");
    for (size_t index = 0; index < RJ_COUNT_OF(percentiles); index++) {
        perf_add_cell(heading, percentiles[index].heading);
    }
    perf_add_cell(heading, "samples");
    size_t index;
    json_t *result, *value;
    json_array_foreach (results, index, result) {
        add_times(table, perf_get_text(result, "label"), result);
        const char *field;
        json_object_foreach (result, field, value) {
            char name[LABEL_SIZE];
            snprintf(name, sizeof(name), "  %s", field);
            add_times(table, name, value);
        }
    }
    return table;
}

static bool any_has(const json_t *results, const char *field)
{
    size_t index;
    const json_t *result;
    json_array_foreach (results, index, result) {
        if (!isnan(perf_get_number(result, field))) {
            return true;
        }
    }
    return false;
}

json_t *perf_figure_table(const json_t *results)
{
    json_t *table = json_array();
    json_t *heading = perf_add_row(table, "");
    size_t index;
    const json_t *result;
    json_array_foreach (results, index, result) {
        perf_add_row(table, perf_get_text(result, "label"));
    }
    for (size_t figure = 0; figure < RJ_COUNT_OF(figures); figure++) {
        const char *field = figures[figure].field;
        if (any_has(results, field)) {
            perf_add_cell(heading, figures[figure].heading);
            json_array_foreach (results, index, result) {
                perf_add_cell(json_array_get(table, index + 1),
                              perf_format(field, perf_get_number(result, field)).text);
            }
        }
    }
    perf_add_cell(heading, "result");
    json_array_foreach (results, index, result) {
        perf_add_cell(json_array_get(table, index + 1),
                      json_is_true(json_object_get(result, "passed")) ? "passed" : "FAILED");
    }
    return table;
}

void perf_describe_setup(const json_t *result, char *text, size_t size)
{
    const char *driver = perf_get_text(result, "driver");
    char terms[64] = "";
    if (strcmp(driver, perf_driver_names[PERF_FLOOR]) != 0) {
        snprintf(terms, sizeof(terms), "%s terms, ",
                 perf_format("_bytes", perf_get_number(result, "term_length")).text);
    }
    snprintf(text, size, "%s %s on %s; %s; %s%s pages", driver,
             perf_get_text(result, "driver_version"), perf_get_text(result, "medium"),
             perf_get_text(result, "threads"), terms,
             json_is_true(json_object_get(result, "huge_pages")) ? "huge" : "ordinary");
}

void perf_print_results(FILE *file, const json_t *results)
{
    json_t *tables[] = {perf_percentile_table(results), perf_figure_table(results)};
    for (size_t index = 0; index < RJ_COUNT_OF(tables); index++) {
        fputs(json_array_size(tables[index]) > 1 ? "\n" : "", file);
        perf_print_table(file, tables[index]);
        json_decref(tables[index]);
    }
    size_t index;
    const json_t *result;
    json_array_foreach (results, index, result) {
        if (json_object_get(result, "first_error") != NULL) {
            fprintf(file, "The first error: %s\n", perf_get_text(result, "first_error"));
        }
        if (json_object_get(result, "failure") != NULL) {
            fprintf(file, "FAILED: %s: %s\n", perf_get_text(result, "label"),
                    perf_get_text(result, "failure"));
        }
    }
}
