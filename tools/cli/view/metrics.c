#include "tools/cli/view/metrics.h"

#include <inttypes.h>

#include "shm/port_counters.h"
#include "shm/system_counters.h"
#include "tools/cli/text.h"
#include "tools/cli/view/snapshot.h"

/* Of legs, and of destinations. Each has several series, and a driver may have thousands. */
#define MOST_ROWS 1000

/* A name that ends in _total is a counter's, and any other a gauge's. */
struct metric {
    const char *field;
    const char *name; /* after "ramjet_" */
    const char *help;
    double scale; /* 0 to leave the value whole */
};

struct described {
    const char *name;
    const char *help;
};

#define DESCRIBE(name, label) {#name, label},
static const struct described totals[] = {RJ_SYSTEM_COUNTERS(DESCRIBE)
                                              RJ_DRIVER_COUNTERS(DESCRIBE)};
static const struct described path_totals[] = {RJ_PORT_COUNTERS(DESCRIBE)};

/* Any other of the driver's counters becomes ramjet_<its name>_total. These are gauges, or with
 * no name are given in another form. */
static const struct metric exceptions[] = {
    {"bytes_mapped", "mapped_bytes", "Bytes of logs and control files that are mapped"},
    {"logs_pooled", "logs_pooled", "Logs ready in the pool"},
    {"ring_high_water", "ring_high_water_bytes", "Most bytes ever in the command ring"},
    {"ring_oldest_ns", "ring_oldest_seconds", "Age of the oldest waiting command", 1e-9},
    {"resolver_max_time", "resolver_longest_seconds", "The longest name look-up", 1e-9},
    {"link_up", "path_link_up", "1 if the link is up"},
    {"link_speed", "path_link_bytes_per_second", "The link's speed", 125000},
    {"groups", "path_groups", "Multicast groups joined"},
    {"trace", "trace_on", "1 while commands and events are traced"},
    {"ring_used"},
    {"commands_within_10us"},
    {"commands_within_100us"},
    {"commands_within_1ms"},
    {"commands_within_10ms"},
    {"commands_within_100ms"},
    {"commands_within_1s"},
    {"commands_within_10s"},
    {"commands_slower"},
    {"command_wait_ns"},
    {"idle_strategy_status"},
    {"control_protocol_version"},
    {"conductor_max_cycle"},
    {"conductor_slow_cycles"},
    {"conductor_busy_ns"},
    {"sender_max_cycle"},
    {"sender_slow_cycles"},
    {"sender_busy_ns"},
    {"receiver_max_cycle"},
    {"receiver_slow_cycles"},
    {"receiver_busy_ns"},
};

static const struct metric driver_metrics[] = {
    {"start_epoch_ms", "start_time_seconds", "When the driver started", 1e-3},
    {"heartbeat_age_ns", "heartbeat_age_seconds", "Since the conductor's last heartbeat", 1e-9},
};
static const struct metric ring_metrics[] = {
    {"capacity_bytes", "ring_capacity_bytes", "The size of the command ring"},
    {"used_bytes", "ring_used_bytes", "Bytes of commands that the driver has not read"},
};
static const struct metric client_metrics[] = {
    {"queued_commands", "client_queued_commands", "Commands of a client that wait in the driver"},
};
static const struct metric agent_metrics[] = {
    {"busy_ns", "agent_busy_seconds_total", "Time spent in duty cycles that had work", 1e-9},
    {"longest_cycle_ns", "agent_longest_cycle_seconds", "The longest duty cycle", 1e-9},
    {"slow_cycles", "agent_slow_cycles_total", "Duty cycles above the agent's threshold"},
};
static const struct metric path_metrics[] = {
    {"drops", "path_drops_total", "Packets dropped for any reason"},
};
static const struct metric page_metrics[] = {
    {"total", "host_huge_pages", "Huge pages reserved on the host"},
    {"free", "host_huge_pages_free", "Huge pages that are neither in use nor promised"},
};
static const struct metric stream_metrics[] = {
    {"position", "stream_position_bytes_total", "Bytes published or received, with headers"},
    {"lag_bytes", "stream_lag_bytes", "How far the sender or the slowest subscriber is behind"},
    {"naks", "stream_naks_total", "NAKs received by a sent stream, or sent by a received one"},
    {"retransmitted_bytes", "stream_retransmitted_bytes_total", "Bytes that were sent again"},
    {"gaps", "stream_gaps_total", "Gaps seen in a received stream"},
    {"gap_bytes", "stream_gap_bytes_total", "Bytes in those gaps"},
    {"back_pressure_events", "stream_back_pressure_total", "Times flow control held the sender"},
    {"destinations", "stream_destinations", "Destinations of a multi-destination channel"},
    {"receivers", "stream_receivers", "Receivers that flow control tracks"},
};

static const char *const stream_labels[] = {"id",   "kind",    "stream_id", "session_id",
                                            "path", "channel", NULL};

static const struct metric leg_metrics[] = {
    {"is_down", "leg_down", "1 while a leg is silent or stalled, and another flows"},
    {"heard_age_ns", "leg_heard_age_seconds", "Since a leg's last data or heartbeat", 1e-9},
    {"bytes", "leg_bytes_total", "Bytes of data that a leg has brought"},
    {"first_bytes", "leg_first_bytes_total", "Bytes that a leg brought before any other"},
    {"gaps", "leg_gaps_total", "Gaps in what a leg has brought"},
    {"gap_bytes", "leg_gap_bytes_total", "Bytes in those gaps"},
    {"lag_bytes", "leg_lag_bytes", "How far a leg is behind the leader"},
    {"lag_ns", "leg_lag_seconds", "How long after the first copy a leg's came", 1e-9},
};
static const struct metric destination_metrics[] = {
    {"is_silent", "destination_silent", "1 if a receiver has not answered for a second"},
    {"naks", "destination_naks_total", "NAKs from one receiver"},
    {"repairs", "destination_repairs_total", "Repairs that its NAKs started"},
    {"repair_bytes", "destination_repair_bytes_total", "Bytes in those repairs"},
    {"lag_bytes", "destination_lag_bytes", "How far its subscribers are behind the sender"},
};
static const struct metric unmeasured_metrics[] = {
    {"legs", "legs_unmeasured_total", "Times that a leg found no free row"},
    {"destinations", "destinations_unmeasured_total", "Times that a receiver found no free row"},
};

static const char *const leg_labels[] = {"id",  "stream_id", "session_id", "channel",
                                         "leg", "path",      "address",    NULL};
static const char *const destination_labels[] = {"id",   "stream_id", "session_id", "channel",
                                                 "path", "address",   NULL};

/* Control characters become the text \xNN, since metrics are read in terminals too. */
static void write_label_text(FILE *output, const char *text)
{
    for (const uint8_t *byte = (const uint8_t *)text; *byte != '\0'; byte++) {
        bool is_c1 = byte[0] == 0xc2 && byte[1] < 0xa0; /* U+0080 to U+009F; the text is UTF-8 */
        byte += is_c1;
        if (*byte < ' ' || *byte == 0x7f || is_c1) {
            fprintf(output, "\\\\x%02x", *byte);
        } else {
            fprintf(output, *byte == '"' || *byte == '\\' ? "\\%c" : "%c", *byte);
        }
    }
}

static void write_label(FILE *output, char before, const char *name, const json_t *value)
{
    fprintf(output, "%c%s=\"", before, name);
    if (json_is_integer(value)) {
        fprintf(output, "%" PRId64, (int64_t)json_integer_value(value));
    } else if (json_is_string(value)) {
        write_label_text(output, json_string_value(value));
    }
    fputc('"', output);
}

/* The name and labels, but for the closing brace. The field "name" takes the label `named`. */
static void begin_sample(FILE *output, const char *name, const json_t *item,
                         const char *const *labels, const char *named)
{
    fprintf(output, "ramjet_%s", name);
    for (size_t index = 0; labels != NULL && labels[index] != NULL; index++) {
        write_label(output, index == 0 ? '{' : ',', labels[index],
                    json_object_get(item, labels[index]));
    }
    if (named != NULL) {
        write_label(output, '{', named, json_object_get(item, "name"));
    }
}

static void write_typed_header(FILE *output, const char *name, const char *help, const char *type)
{
    fprintf(output, "# HELP ramjet_%s %s\n# TYPE ramjet_%s %s\n", name, help, name, type);
}

static void write_header(FILE *output, const char *name, const char *help)
{
    size_t length = strlen(name);
    bool is_total = length > 6 && strcmp(name + length - 6, "_total") == 0;
    write_typed_header(output, name, help, is_total ? "counter" : "gauge");
}

/* Where a family's samples come from. */
struct samples {
    const json_t *items;       /* an array, or one object */
    const char *inner;         /* the member of each that holds the fields, or NULL for itself */
    const char *const *labels; /* fields that become labels; or else */
    const char *named;         /* the one label, which takes the field "name" */
    size_t most;               /* items; 0 for all */
};

static void write_family(FILE *output, const struct metric *metric, struct samples from)
{
    bool is_array = json_is_array(from.items);
    bool has_header = false;
    size_t count = is_array ? json_array_size(from.items) : 1;
    for (size_t index = 0; index < count && (from.most == 0 || index < from.most); index++) {
        const json_t *item = is_array ? json_array_get(from.items, index) : from.items;
        const json_t *value = json_object_get(
            from.inner != NULL ? json_object_get(item, from.inner) : item, metric->field);
        if (!json_is_integer(value) && !json_is_boolean(value)) {
            continue;
        }
        if (!has_header) {
            write_header(output, metric->name, metric->help);
            has_header = true;
        }
        begin_sample(output, metric->name, item, from.labels, from.named);
        fputs(from.labels != NULL || from.named != NULL ? "} " : " ", output);
        if (json_is_boolean(value)) {
            fputs(json_is_true(value) ? "1\n" : "0\n", output);
        } else if (metric->scale != 0) {
            fprintf(output, "%.15g\n", json_number_value(value) * metric->scale);
        } else {
            fprintf(output, "%" PRId64 "\n", (int64_t)json_integer_value(value));
        }
    }
}

static void write_families(FILE *output, const struct metric *metrics, size_t count,
                           struct samples from)
{
    for (size_t index = 0; index < count; index++) {
        write_family(output, &metrics[index], from);
    }
}

static void write_totals(FILE *output, const struct described *list, size_t count,
                         const char *prefix, struct samples from)
{
    for (size_t index = 0; index < count; index++) {
        struct rj_snapshot_key field = rj_snapshot_field(list[index].name);
        char name[96];
        snprintf(name, sizeof(name), "%s%s_total", prefix, field.text);
        struct metric metric = {field.text, name, list[index].help};
        for (size_t other = 0; other < RJ_COUNT_OF(exceptions); other++) {
            if (strcmp(exceptions[other].field, field.text) == 0) {
                metric = exceptions[other];
            }
        }
        if (metric.name != NULL) {
            write_family(output, &metric, from);
        }
    }
}

static void write_holders(FILE *output, const json_t *streams)
{
    write_header(output, "stream_held_back", "1 while the stream is held back, and by what");
    size_t index;
    const json_t *stream;
    json_array_foreach (streams, index, stream) {
        const json_t *holder = json_object_get(stream, "held_back_by");
        if (json_is_object(holder)) {
            begin_sample(output, "stream_held_back", stream, stream_labels, NULL);
            write_label(output, ',', "by", json_object_get(holder, "kind"));
            write_label(output, ',', "subscriber",
                        json_object_get(json_object_get(holder, "subscriber"), "id"));
            fputs("} 1\n", output);
        }
    }
    write_header(output, "subscriber_lag_bytes", "How far a subscriber is behind its stream");
    json_array_foreach (streams, index, stream) {
        size_t place;
        const json_t *subscriber;
        json_array_foreach (json_object_get(stream, "subscribers"), place, subscriber) {
            begin_sample(output, "subscriber_lag_bytes", stream, stream_labels, NULL);
            write_label(output, ',', "subscriber", json_object_get(subscriber, "id"));
            write_label(output, ',', "client",
                        json_object_get(json_object_get(subscriber, "client"), "name"));
            fprintf(output, "} %" PRId64 "\n", rj_cli_integer_in(subscriber, "lag_bytes"));
        }
    }
}

/* `label` is empty, or one label and its value. */
static void write_histogram(FILE *output, const char *name, const char *label,
                            const json_t *histogram)
{
    bool has_label = label[0] != '\0';
    uint64_t count = 0;
    size_t index;
    const json_t *bucket;
    json_array_foreach (json_object_get(histogram, "buckets"), index, bucket) {
        char bound[32] = "+Inf";
        if (json_is_integer(json_object_get(bucket, "up_to_ns"))) {
            snprintf(bound, sizeof(bound), "%.10g",
                     (double)rj_cli_integer_in(bucket, "up_to_ns") / RJ_SECOND);
        }
        count += (uint64_t)rj_cli_integer_in(bucket, "count");
        fprintf(output, "ramjet_%s_bucket{%s%sle=\"%s\"} %" PRIu64 "\n", name, label,
                has_label ? "," : "", bound, count);
    }
    char labels[64];
    snprintf(labels, sizeof(labels), has_label ? "{%s}" : "%s", label);
    fprintf(output, "ramjet_%s_sum%s %.15g\nramjet_%s_count%s %" PRIu64 "\n", name, labels,
            (double)rj_cli_integer_in(histogram, "sum_ns") / RJ_SECOND, name, labels, count);
}

static const struct metric histograms[] = {
    {"command_latency", "command_latency_seconds",
     "From taking a command out of the ring to answering it"},
    {"repair_time", "repair_time_seconds", "From seeing a gap in a received stream to filling it"},
};

static void write_histograms(FILE *output, const json_t *snapshot)
{
    for (size_t index = 0; index < RJ_COUNT_OF(histograms); index++) {
        const json_t *histogram = json_object_get(snapshot, histograms[index].field);
        if (json_is_object(histogram)) {
            write_typed_header(output, histograms[index].name, histograms[index].help, "histogram");
            write_histogram(output, histograms[index].name, "", histogram);
        }
    }
    bool has_header = false;
    size_t index;
    const json_t *agent;
    json_array_foreach (json_object_get(snapshot, "agents"), index, agent) {
        const json_t *cycles = json_object_get(agent, "cycle_time");
        if (cycles == NULL) {
            continue;
        }
        if (!has_header) {
            write_typed_header(output, "agent_cycle_seconds",
                               "From the start of one duty cycle to the next", "histogram");
            has_header = true;
        }
        char label[32];
        snprintf(label, sizeof(label), "agent=\"%s\"", rj_cli_text_in(agent, "name"));
        write_histogram(output, "agent_cycle_seconds", label, cycles);
    }
}

static void write_row_count(FILE *output, const char *name, const char *help, const json_t *rows)
{
    if (rows != NULL) {
        write_header(output, name, help);
        fprintf(output, "ramjet_%s %zu\n", name, json_array_size(rows));
    }
}

#define WRITE(metrics, ...) \
    write_families(output, metrics, RJ_COUNT_OF(metrics), (struct samples){__VA_ARGS__})

void rj_metrics_write(FILE *output, const json_t *snapshot)
{
    static const char *const identity[] = {"kind", "version", "threading", NULL};
    static const char *const client_labels[] = {"id", "name", NULL};
    static const char *const page_labels[] = {"page_bytes", NULL};
    const json_t *driver = json_object_get(snapshot, "driver");
    const char *state = rj_cli_text_in(driver, "state");
    write_header(output, "up", "1 if a driver holds the directory, even a stalled one");
    fprintf(output, "ramjet_up %d\n",
            strcmp(state, "running") == 0 || strcmp(state, "stalled") == 0);
    if (snapshot == NULL) {
        return;
    }
    write_header(output, "info", "Which driver this is");
    begin_sample(output, "info", driver, identity, NULL);
    fputs("} 1\n", output);
    write_header(output, "clients", "Clients that are attached");
    fprintf(output, "ramjet_clients %zu\n", json_array_size(json_object_get(snapshot, "clients")));

    const json_t *paths = json_object_get(snapshot, "paths");
    const json_t *streams = json_object_get(snapshot, "streams");
    WRITE(driver_metrics, .items = driver);
    WRITE(ring_metrics, .items = json_object_get(snapshot, "ring"));
    WRITE(client_metrics, .items = json_object_get(snapshot, "clients"), .labels = client_labels);
    write_histograms(output, snapshot);
    WRITE(agent_metrics, .items = json_object_get(snapshot, "agents"), .named = "agent");
    WRITE(page_metrics, .items = json_object_get(snapshot, "huge_pages"), .labels = page_labels);
    write_totals(output, totals, RJ_COUNT_OF(totals), "",
                 (struct samples){.items = snapshot, .inner = "counters"});
    WRITE(path_metrics, .items = paths, .named = "path");
    write_totals(output, path_totals, RJ_COUNT_OF(path_totals), "path_",
                 (struct samples){.items = paths, .inner = "counters", .named = "path"});
    WRITE(stream_metrics, .items = streams, .labels = stream_labels);
    write_holders(output, streams);

    const json_t *legs = json_object_get(snapshot, "legs");
    const json_t *destinations = json_object_get(snapshot, "destinations");
    write_row_count(output, "legs", "Legs that are measured, shown here or not", legs);
    WRITE(leg_metrics, .items = legs, .labels = leg_labels, .most = MOST_ROWS);
    write_row_count(output, "destinations", "Receivers that are measured, shown here or not",
                    destinations);
    WRITE(destination_metrics, .items = destinations, .labels = destination_labels,
          .most = MOST_ROWS);
    WRITE(unmeasured_metrics, .items = json_object_get(snapshot, "unmeasured"));
}
