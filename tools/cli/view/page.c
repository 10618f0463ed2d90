#include "tools/cli/view/page.h"

#include <inttypes.h>

#include "tools/cli/view/snapshot.h"
#include "tools/cli/view/table.h"

#define MOST_ROWS 20 /* of legs, and of destinations */

static struct rj_cli_word percent(double share)
{
    struct rj_cli_word word;
    snprintf(word.text, sizeof(word.text), "%.1f%%", share < 1 ? 100 * share : 100);
    return word;
}

/* `before`, the number and `after`; or nothing if the driver has no such number. */
static void write_figure(FILE *output, const char *before, const json_t *object, const char *name,
                         struct rj_cli_word (*word)(double), const char *after)
{
    const json_t *value = json_object_get(object, name);
    if (json_is_number(value)) {
        fprintf(output, "%s%s%s", before, word(json_number_value(value)).text, after);
    }
}

static void write_driver(FILE *output, const json_t *snapshot)
{
    const json_t *driver = json_object_get(snapshot, "driver");
    const char *state = rj_cli_text_in(driver, "state");
    fprintf(output, "Driver    %s: %s ", state, rj_cli_text_in(driver, "kind"));
    rj_cli_write(output, rj_cli_text_in(driver, "version"));
    fprintf(output, ", pid %" PRId64, rj_cli_integer_in(driver, "pid"));
    if (strcmp(state, "running") == 0) {
        int64_t up_ms = rj_snapshot_lead(rj_cli_integer_in(snapshot, "epoch_ms"),
                                         rj_cli_integer_in(driver, "start_epoch_ms"));
        fprintf(output, ", up %s", rj_cli_duration((double)up_ms * RJ_MILLISECOND).text);
    } else {
        write_figure(output, ", last heartbeat ", driver, "heartbeat_age_ns", rj_cli_duration,
                     " ago");
    }
    fputs(", in ", output);
    rj_cli_write(output, rj_cli_text_in(snapshot, "directory"));
    fputc('\n', output);
}

static void write_summary(FILE *output, const json_t *snapshot)
{
    const json_t *ring = json_object_get(snapshot, "ring");
    const json_t *counters = json_object_get(snapshot, "counters");
    const json_t *rates = json_object_get(snapshot, "per_second");
    write_figure(output, "Commands  ring ", ring, "used_bytes", rj_cli_bytes, "");
    write_figure(output, " of ", ring, "capacity_bytes", rj_cli_bytes, "");
    write_figure(output, ", peak ", counters, "ring_high_water", rj_cli_bytes, "");
    write_figure(output, ", oldest ", counters, "ring_oldest_ns", rj_cli_duration, "");
    write_figure(output, ", ", rates, "commands", rj_cli_count, "/s");
    fprintf(output, ", clients %zu\nTraffic   ",
            json_array_size(json_object_get(snapshot, "clients")));
    write_figure(output, "out ", rates, "bytes_sent", rj_cli_bytes, "/s, ");
    write_figure(output, "in ", rates, "bytes_received", rj_cli_bytes, "/s, ");
    write_figure(output, "retransmits ", counters, "retransmits_sent", rj_cli_count, "");
    write_figure(output, " (", rates, "retransmits_sent", rj_cli_count, "/s)");
    write_figure(output, ", errors ", counters, "errors", rj_cli_count, "");
    const json_t *legs = json_object_get(snapshot, "legs");
    size_t down = 0;
    while (json_is_true(json_object_get(json_array_get(legs, down), "is_down"))) {
        down++;
    }
    if (down > 0) {
        fprintf(output, "\nLegs      %zu of %zu DOWN", down, json_array_size(legs));
    }
    fputs("\n\n", output);
}

static void write_command_latency(FILE *output, const json_t *buckets)
{
    struct rj_cli_table table =
        rj_cli_table_create("lrrrrrrrr", "ANSWERED-IN 10us 100us 1ms 10ms 100ms 1s 10s LONGER");
    rj_cli_table_row(&table);
    rj_cli_table_cell(&table, "commands");
    size_t index;
    const json_t *bucket;
    json_array_foreach (buckets, index, bucket) {
        rj_cli_table_number(&table, bucket, "count", rj_cli_count);
    }
    rj_cli_table_finish(&table, output);
    fputc('\n', output);
}

static struct rj_cli_word in_full(double number)
{
    struct rj_cli_word word;
    snprintf(word.text, sizeof(word.text), "%.0f", number);
    return word;
}

static void write_clients(FILE *output, const json_t *clients)
{
    struct rj_cli_table table = rj_cli_table_create("rrrl", "CLIENT PID QUEUE NAME");
    size_t index;
    const json_t *client;
    json_array_foreach (clients, index, client) {
        rj_cli_table_row(&table);
        rj_cli_table_cell(&table, "%" PRId64, rj_cli_integer_in(client, "id"));
        rj_cli_table_number(&table, client, "pid", in_full);
        rj_cli_table_number(&table, client, "queued_commands", rj_cli_count);
        rj_cli_table_cell(&table, "%s", rj_cli_text_in(client, "name"));
    }
    fputc('\n', output);
    rj_cli_table_finish(&table, output);
}

static void write_agents(FILE *output, const json_t *agents)
{
    struct rj_cli_table table = rj_cli_table_create("lrrr", "AGENT LOAD LONGEST-CYCLE SLOW-CYCLES");
    size_t index;
    const json_t *agent;
    json_array_foreach (agents, index, agent) {
        rj_cli_table_row(&table);
        rj_cli_table_cell(&table, "%s", rj_cli_text_in(agent, "name"));
        rj_cli_table_number(&table, agent, "load", percent);
        rj_cli_table_number(&table, agent, "longest_cycle_ns", rj_cli_duration);
        rj_cli_table_number(&table, agent, "slow_cycles", rj_cli_count);
    }
    rj_cli_table_finish(&table, output);
    fputc('\n', output);
}

static void write_paths(FILE *output, const json_t *paths)
{
    struct rj_cli_table table =
        rj_cli_table_create("llrrrrrr", "PATH LINK IN-PKT/s OUT-PKT/s IN/s OUT/s DROPS TX-FULL");
    size_t index;
    const json_t *path;
    json_array_foreach (paths, index, path) {
        const json_t *counters = json_object_get(path, "counters");
        const json_t *rates = json_object_get(path, "per_second");
        int64_t speed = rj_cli_integer_in(counters, "link_speed");
        rj_cli_table_row(&table);
        rj_cli_table_cell(&table, "%s", rj_cli_text_in(path, "name"));
        if (strcmp(rj_cli_text_in(path, "name"), "kernel") == 0) {
            rj_cli_table_cell(&table, "-");
        } else if (rj_cli_integer_in(counters, "link_up") == 0) {
            rj_cli_table_cell(&table, "DOWN");
        } else if (speed > 0) {
            rj_cli_table_cell(&table, "up %s", rj_cli_count((double)speed * 1e6).text);
        } else {
            rj_cli_table_cell(&table, "up");
        }
        rj_cli_table_number(&table, rates, "received_datagrams", rj_cli_count);
        rj_cli_table_number(&table, rates, "sent_datagrams", rj_cli_count);
        rj_cli_table_number(&table, rates, "device_received_bytes", rj_cli_bytes);
        rj_cli_table_number(&table, rates, "device_sent_bytes", rj_cli_bytes);
        rj_cli_table_number(&table, path, "drops", rj_cli_count);
        rj_cli_table_number(&table, counters, "transmit_full", rj_cli_count);
    }
    rj_cli_table_finish(&table, output);
    fputc('\n', output);
}

static void add_subscriber_note(struct rj_cli_table *table, const json_t *subscriber)
{
    const json_t *client = json_object_get(subscriber, "client");
    const char *name = rj_cli_text_in(client, "name");
    char process[32] = "";
    if (json_is_integer(json_object_get(client, "pid"))) {
        snprintf(process, sizeof(process), ", pid %" PRId64, rj_cli_integer_in(client, "pid"));
    }
    rj_cli_table_cell(table, "  held back by subscriber %" PRId64 " of client %" PRId64 "%s%s%s",
                      rj_cli_integer_in(subscriber, "id"), rj_cli_integer_in(client, "id"), process,
                      name[0] != '\0' ? ": " : "", name);
}

static void add_holder_note(struct rj_cli_table *table, const json_t *stream)
{
    const json_t *holder = json_object_get(stream, "held_back_by");
    const char *kind = rj_cli_text_in(holder, "kind");
    rj_cli_table_row(table);
    if (strcmp(kind, "subscriber") == 0) {
        add_subscriber_note(table, json_object_get(holder, "subscriber"));
    } else if (strcmp(kind, "receiver") == 0) {
        const char *address = rj_cli_text_in(holder, "address");
        rj_cli_table_cell(table, "  held back by a receiver's window%s%s",
                          address[0] != '\0' ? ", at " : "", address);
    } else if (strcmp(kind, "gap") == 0) {
        rj_cli_table_cell(table, "  held back by a gap that awaits repair");
    } else if (strcmp(kind, "driver") == 0) {
        const char *traffic = rj_cli_text_in(stream, "traffic_class");
        rj_cli_table_cell(table, "  held back by this driver or its link%s%s",
                          traffic[0] != '\0' ? "; it has " : "", traffic);
    } else {
        rj_cli_table_cell(table, "  waiting for a subscriber");
    }
}

/* A long line is cut at the edge of the screen, so the alias goes first. Where there is little room
 * it stands alone, and the scheme is left out. */
static void add_channel(struct rj_cli_table *table, const char *channel, bool is_narrow)
{
    const char *query = strchr(channel, '?');
    struct rj_text alias = rj_cli_parameter(channel, "alias=");
    if (query == NULL || alias.length == 0) {
        bool is_udp = strncmp(channel, "aeron:udp?", strlen("aeron:udp?")) == 0;
        rj_cli_table_cell(table, "%s", is_narrow && is_udp && query != NULL ? query + 1 : channel);
        return;
    }
    alias.length = (int32_t)strcspn(alias.bytes, "|");
    struct rj_text before = {query + 1, (int32_t)(alias.bytes - strlen("alias=") - (query + 1))};
    const char *after = alias.bytes + alias.length;
    if (after[0] != '\0') {
        after++;
    } else if (before.length > 0) {
        before.length--;
    }
    bool has_others = before.length > 0 || after[0] != '\0';
    if (is_narrow) {
        rj_cli_table_cell(table, "%.*s%s%.*s%s", RJ_TEXT_ARGUMENTS(alias), has_others ? " " : "",
                          RJ_TEXT_ARGUMENTS(before), after);
    } else {
        rj_cli_table_cell(table, "%.*s?alias=%.*s%s%.*s%s", (int)(query - channel), channel,
                          RJ_TEXT_ARGUMENTS(alias), has_others ? "|" : "",
                          RJ_TEXT_ARGUMENTS(before), after);
    }
}

static void add_stream(struct rj_cli_table *table, const json_t *stream, bool is_narrow)
{
    const char *path = rj_cli_text_in(stream, "path");
    rj_cli_table_row(table);
    rj_cli_table_cell(table, "%s", rj_cli_text_in(stream, "kind"));
    rj_cli_table_cell(table, "%" PRId64, rj_cli_integer_in(stream, "stream_id"));
    rj_cli_table_cell(table, "%" PRId64, rj_cli_integer_in(stream, "session_id"));
    rj_cli_table_cell(table, "%s", path[0] != '\0' ? path : "-");
    rj_cli_table_number(table, stream, "bytes_per_second", rj_cli_bytes);
    rj_cli_table_number(table, stream, "lag_bytes", rj_cli_bytes);
    rj_cli_table_number(table, stream, "naks", rj_cli_count);
    rj_cli_table_number(table, stream, "retransmitted_bytes", rj_cli_bytes);
    rj_cli_table_number(table, stream, "gap_bytes", rj_cli_bytes);
    rj_cli_table_number(table, stream, "destinations", rj_cli_count);
    rj_cli_table_cell(table, "%zu", json_array_size(json_object_get(stream, "subscribers")));
    add_channel(table, rj_cli_text_in(stream, "channel"), is_narrow);
    if (json_is_object(json_object_get(stream, "held_back_by"))) {
        add_holder_note(table, stream);
    }
}

/* Those that are held back come first, so that they are on the screen. */
static int rank_of(const json_t *stream)
{
    const char *kind = rj_cli_text_in(json_object_get(stream, "held_back_by"), "kind");
    return kind[0] != '\0' && strcmp(kind, "no_subscriber") != 0 ? 0 : 1;
}

static void write_streams(FILE *output, const json_t *streams, bool is_narrow)
{
    struct rj_cli_table table = rj_cli_table_create(
        is_narrow ? "lr-lrrr----l" : "lrrlrrrrrrrl",
        "KIND STREAM SESSION PATH RATE/s LAG NAKS RESENT LOSS DESTS SUBS CHANNEL");
    for (int rank = 0; rank < 2; rank++) {
        for (size_t index = 0; index < json_array_size(streams); index++) {
            if (rank_of(json_array_get(streams, index)) == rank) {
                add_stream(&table, json_array_get(streams, index), is_narrow);
            }
        }
    }
    rj_cli_table_finish(&table, output);
}

static void add_leg(struct rj_cli_table *table, const json_t *leg)
{
    const char *source = rj_cli_text_in(leg, "source");
    rj_cli_table_cell(table, "%s", source[0] != '\0' ? source : "-");
    rj_cli_table_cell(table, "%s", rj_cli_text_in(leg, "state"));
    rj_cli_table_number(table, leg, "heard_age_ns", rj_cli_duration);
    rj_cli_table_number(table, leg, "bytes", rj_cli_bytes);
    rj_cli_table_number(table, leg, "first_share", percent);
    rj_cli_table_number(table, leg, "gaps", rj_cli_count);
    rj_cli_table_number(table, leg, "lag_bytes", rj_cli_bytes);
    rj_cli_table_number(table, leg, "lag_ns", rj_cli_duration);
}

static void add_destination(struct rj_cli_table *table, const json_t *destination)
{
    rj_cli_table_number(table, destination, "heard_age_ns", rj_cli_duration);
    rj_cli_table_number(table, destination, "naks", rj_cli_count);
    rj_cli_table_number(table, destination, "repairs", rj_cli_count);
    rj_cli_table_number(table, destination, "repair_bytes", rj_cli_bytes);
    rj_cli_table_number(table, destination, "lag_bytes", rj_cli_bytes);
}

/* The table starts with the columns that legs and destinations share. */
static void write_rows(FILE *output, const json_t *rows, const char *alignments,
                       const char *headings, void (*add)(struct rj_cli_table *, const json_t *))
{
    size_t count = json_array_size(rows);
    if (count == 0) {
        return;
    }
    struct rj_cli_table table = rj_cli_table_create(alignments, headings);
    for (size_t index = 0; index < count && index < MOST_ROWS; index++) {
        const json_t *row = json_array_get(rows, index);
        rj_cli_table_row(&table);
        rj_cli_table_cell(&table, "%s", rj_cli_text_in(row, "address"));
        rj_cli_table_number(&table, row, "stream_id", in_full);
        rj_cli_table_number(&table, row, "session_id", in_full);
        rj_cli_table_cell(&table, "%s", rj_cli_text_in(row, "path"));
        add(&table, row);
    }
    if (count > MOST_ROWS) {
        rj_cli_table_row(&table);
        rj_cli_table_cell(&table, "  and %zu more, which --json lists", count - MOST_ROWS);
    }
    fputc('\n', output);
    rj_cli_table_finish(&table, output);
}

void rj_page_write(FILE *output, const json_t *snapshot, bool is_narrow)
{
    write_driver(output, snapshot);
    write_summary(output, snapshot);
    const json_t *buckets =
        json_object_get(json_object_get(snapshot, "command_latency"), "buckets");
    if (buckets != NULL) {
        write_command_latency(output, buckets);
    }
    write_agents(output, json_object_get(snapshot, "agents"));
    if (json_array_size(json_object_get(snapshot, "paths")) > 0) {
        write_paths(output, json_object_get(snapshot, "paths"));
    }
    if (json_array_size(json_object_get(snapshot, "streams")) > 0) {
        write_streams(output, json_object_get(snapshot, "streams"), is_narrow);
    } else {
        fputs("No streams.\n", output);
    }
    write_rows(output, json_object_get(snapshot, "legs"),
               is_narrow ? "lr---lrrrr-r" : "lrrlllrrrrrr",
               "LEG STREAM SESSION PATH SOURCE STATE HEARD BYTES FIRST GAPS BEHIND LAG", add_leg);
    write_rows(output, json_object_get(snapshot, "destinations"),
               is_narrow ? "lr-lrrrrr" : "lrrlrrrrr",
               "DESTINATION STREAM SESSION PATH HEARD NAKS REPAIRS RESENT LAG", add_destination);
    if (json_array_size(json_object_get(snapshot, "clients")) > 0) {
        write_clients(output, json_object_get(snapshot, "clients"));
    }
}
