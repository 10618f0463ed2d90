#include "tools/cli/view/measures.h"

#include <inttypes.h>

#include "shm/measures.h"
#include "tools/cli/memory.h"
#include "tools/cli/text.h"
#include "tools/cli/view/members.h"
#include "tools/cli/view/streams.h"

/* Buckets end at powers of two in nanoseconds: cycles from 128 ns, repairs from 1 us, to 1 s. */
#define SHORTEST_CYCLE_POWER 7
#define SHORTEST_REPAIR_POWER 10
#define LONGEST_POWER 30
/* Five times the usual interval between status messages. */
#define RECEIVER_SILENCE_NS RJ_SECOND

struct reader {
    const struct rj_measures *measures;
    int64_t length;
    int64_t epoch_ms;
    json_t *streams;  /* by id */
    json_t *channels; /* by the channel_id of the rows in hand */
};

static json_t *histogram_of(const struct rj_time_histogram *histogram, int first_power)
{
    json_t *buckets = json_array();
    uint64_t count = 0;
    for (int power = 1; power <= (int)RJ_COUNT_OF(histogram->counts); power++) {
        count += (uint64_t)rj_load_relaxed(&histogram->counts[power - 1]);
        bool is_last = power == RJ_COUNT_OF(histogram->counts);
        if (is_last || (power >= first_power && power <= LONGEST_POWER)) {
            json_array_append_new(
                buckets, json_pack("{so sI}", "up_to_ns",
                                   is_last ? json_null() : json_integer((json_int_t)1 << power),
                                   "count", (json_int_t)count));
            count = 0;
        }
    }
    return json_pack("{sI so}", "sum_ns", (json_int_t)rj_load_relaxed(&histogram->sum_ns),
                     "buckets", buckets);
}

/* A snapshot lists the agents in the opposite order to their bits. */
static void add_cycles(json_t *agents, const struct rj_measures *measures)
{
    for (int thread = 0; thread < RJ_MEASURED_THREADS; thread++) {
        const struct rj_time_histogram *cycles = &measures->cycles[thread];
        json_t *histogram = histogram_of(cycles, SHORTEST_CYCLE_POWER);
        for (size_t bit = 0; bit < RJ_MEASURED_THREADS; bit++) {
            if (((uint64_t)rj_load_relaxed(&cycles->agents) >> bit & 1) != 0) {
                json_object_set(json_array_get(agents, RJ_MEASURED_THREADS - 1 - bit), "cycle_time",
                                histogram);
            }
        }
        json_decref(histogram);
    }
}

static int descending(int64_t first, int64_t second)
{
    return (first < second) - (first > second);
}

/* What is left to tell two rows apart, so that they keep their order from one report to the next.
 */
static int compare_names(const struct rj_measure *a, const struct rj_measure *b)
{
    int order = descending(b->stream, a->stream);
    order =
        order != 0 ? order : memcmp(a->address.bytes, b->address.bytes, sizeof(a->address.bytes));
    order = order != 0 ? order : descending(b->address.port, a->address.port);
    return order != 0 ? order : descending(b->vlan, a->vlan);
}

static int compare_legs(const void *first, const void *second)
{
    const struct rj_measure *a = first;
    const struct rj_measure *b = second;
    int order = descending(a->leg_state != RJ_LEG_FLOWING, b->leg_state != RJ_LEG_FLOWING);
    return order != 0 ? order : compare_names(a, b);
}

static int compare_destinations(const void *first, const void *second)
{
    const struct rj_measure *a = first;
    const struct rj_measure *b = second;
    int order = descending(a->destination.naks, b->destination.naks);
    return order != 0 ? order : compare_names(a, b);
}

/* A sorted copy of the rows in use. Release it with free(). */
static struct rj_measure *copy_table(const struct reader *reader,
                                     const struct rj_measure_table *table,
                                     int (*compare)(const void *, const void *), size_t *count)
{
    const struct rj_measure_row *rows;
    int32_t extent = rj_measures_rows(reader->measures, reader->length, table, &rows);
    struct rj_measure *copies = rj_cli_allocate((size_t)extent * sizeof(*copies));
    *count = 0;
    for (int32_t index = 0; index < extent; index++) {
        *count += rj_measure_read(&rows[index], &copies[*count]);
    }
    qsort(copies, *count, sizeof(*copies), compare);
    return copies;
}

static json_t *stream_of(const struct reader *reader, const struct rj_measure *row)
{
    return json_object_get(reader->streams, rj_snapshot_key(row->stream).text);
}

/* On a trunk, only the VLAN may tell two legs apart. */
static json_t *path_of(const struct rj_measure *row)
{
    if (row->port == RJ_MEASURES_KERNEL) {
        return json_string("kernel");
    }
    return row->vlan != 0 ? json_sprintf("port%d.%d", row->port, row->vlan)
                          : json_sprintf("port%d", row->port);
}

/* What both kinds of row have. NULL for one whose stream is being made or freed, or that belongs to
 * no channel with a stream. */
static json_t *describe(const struct reader *reader, const struct rj_measure *row)
{
    const json_t *stream = stream_of(reader, row);
    json_t *channel =
        row->stream != 0 ? json_object_get(stream, "channel")
                         : json_object_get(reader->channels, rj_snapshot_key(row->channel_id).text);
    if (channel == NULL) {
        return NULL;
    }
    int64_t age_ms =
        rj_min(rj_snapshot_lead(reader->epoch_ms, row->heard_epoch_ms), INT64_MAX / RJ_MILLISECOND);
    return json_pack("{sO? sO? sO? sO so so so}", "id", json_object_get(stream, "id"), "stream_id",
                     json_object_get(stream, "stream_id"), "session_id",
                     json_object_get(stream, "session_id"), "channel", channel, "path",
                     path_of(row), "address", rj_snapshot_address(&row->address), "heard_age_ns",
                     row->heard_epoch_ms != 0 ? json_integer(age_ms * RJ_MILLISECOND)
                                              : json_null());
}

static void describe_leg(json_t *leg, const struct rj_measure *row)
{
    const struct rj_leg_figures *figures = &row->leg;
    const char *state = row->stream != 0 ? "flowing" : "waiting";
    if (row->leg_state != RJ_LEG_FLOWING) {
        state = row->leg_state == RJ_LEG_STALLED ? "stalled" : "silent";
    }
    rj_snapshot_set(leg, "leg", figures->id);
    json_object_set_new(leg, "state", json_string(state));
    json_object_set_new(leg, "is_down", json_boolean(row->leg_state != RJ_LEG_FLOWING));
    if (row->stream == 0) {
        return;
    }
    json_object_set_new(leg, "source", rj_snapshot_address(&figures->source));
    rj_snapshot_set(leg, "bytes", figures->bytes);
    rj_snapshot_set(leg, "first_bytes", figures->first_bytes);
    rj_snapshot_set(leg, "gaps", figures->gaps);
    rj_snapshot_set(leg, "gap_bytes", figures->gap_bytes);
    rj_snapshot_set(leg, "lag_bytes", figures->lag_bytes);
    json_object_set_new(leg, "lag_ns",
                        figures->lag_ns >= 0 ? json_integer(figures->lag_ns) : json_null());
}

static struct rj_snapshot_key name_of_leg(const json_t *leg)
{
    struct rj_snapshot_key key;
    snprintf(key.text, sizeof(key.text), "%" PRId64 " %" PRId64, rj_cli_integer_in(leg, "id"),
             rj_cli_integer_in(leg, "leg"));
    return key;
}

/* `earlier` holds legs by name, or is NULL. */
static double first_bytes_since(const json_t *leg, const json_t *earlier)
{
    const json_t *before = json_object_get(earlier, name_of_leg(leg).text);
    return (double)rj_snapshot_lead(rj_cli_integer_in(leg, "first_bytes"),
                                    rj_cli_integer_in(before, "first_bytes"));
}

static void set_shares(json_t *legs, const json_t *earlier)
{
    json_t *totals = json_object(); /* by stream */
    size_t index;
    json_t *leg;
    json_array_foreach (legs, index, leg) {
        struct rj_snapshot_key stream = rj_snapshot_key(rj_cli_integer_in(leg, "id"));
        double total = json_real_value(json_object_get(totals, stream.text));
        json_object_set_new(totals, stream.text,
                            json_real(total + first_bytes_since(leg, earlier)));
    }
    json_array_foreach (legs, index, leg) {
        struct rj_snapshot_key stream = rj_snapshot_key(rj_cli_integer_in(leg, "id"));
        double total = json_real_value(json_object_get(totals, stream.text));
        if (total > 0) {
            json_object_set_new(leg, "first_share",
                                json_real(first_bytes_since(leg, earlier) / total));
        }
    }
    json_decref(totals);
}

static json_t *read_legs(struct reader *reader)
{
    size_t count;
    struct rj_measure *rows = copy_table(reader, &reader->measures->legs, compare_legs, &count);
    json_object_clear(reader->channels);
    for (size_t index = 0; index < count; index++) {
        json_object_set(reader->channels, rj_snapshot_key(rows[index].channel_id).text,
                        json_object_get(stream_of(reader, &rows[index]), "channel"));
    }
    json_t *legs = json_array();
    for (size_t index = 0; index < count; index++) {
        json_t *leg = describe(reader, &rows[index]);
        if (leg != NULL) {
            describe_leg(leg, &rows[index]);
            json_array_append_new(legs, leg);
        }
    }
    free(rows);
    set_shares(legs, NULL);
    return legs;
}

static void describe_destination(const struct reader *reader, json_t *destination,
                                 const struct rj_measure *row)
{
    const struct rj_destination_figures *figures = &row->destination;
    bool is_silent =
        row->stream == 0 || rj_cli_integer_in(destination, "heard_age_ns") > RECEIVER_SILENCE_NS;
    json_object_set_new(destination, "is_silent", json_boolean(is_silent));
    if (row->stream == 0) {
        rj_snapshot_set(destination, "id", row->channel_id);
        return;
    }
    rj_snapshot_set(destination, "naks", figures->naks);
    rj_snapshot_set(destination, "repairs", figures->repairs);
    rj_snapshot_set(destination, "repair_bytes", figures->repair_bytes);
    if (figures->position >= 0) {
        int64_t sent = rj_cli_integer_in(stream_of(reader, row), "sender_position");
        rj_snapshot_set(destination, "lag_bytes",
                        is_silent ? rj_snapshot_lead(sent, figures->position) : figures->lag_bytes);
    }
}

static json_t *read_destinations(struct reader *reader, const struct rj_source *source)
{
    size_t count;
    struct rj_measure *rows =
        copy_table(reader, &reader->measures->destinations, compare_destinations, &count);
    json_object_clear(reader->channels);
    struct rj_reading reading;
    for (int32_t id = RJ_NO_COUNTER; count > 0 && rj_source_next(source, &id, &reading);) {
        if (reading.metadata.type == RJ_COUNTER_TYPE_DESTINATIONS) {
            json_object_set_new(reader->channels,
                                rj_snapshot_key(reading.counter.registration_id).text,
                                rj_streams_endpoint_channel(&reading));
        }
    }
    json_t *destinations = json_array();
    for (size_t index = 0; index < count; index++) {
        json_t *destination = describe(reader, &rows[index]);
        if (destination != NULL) {
            describe_destination(reader, destination, &rows[index]);
            json_array_append_new(destinations, destination);
        }
    }
    free(rows);
    return destinations;
}

static void read_file(json_t *snapshot, const struct rj_source *source, struct reader *reader)
{
    const struct rj_measures *measures = reader->measures;
    size_t index;
    json_t *stream;
    json_array_foreach (json_object_get(snapshot, "streams"), index, stream) {
        json_object_set(reader->streams, rj_snapshot_key(rj_cli_integer_in(stream, "id")).text,
                        stream);
    }
    add_cycles(json_object_get(snapshot, "agents"), measures);
    json_object_set_new(snapshot, "repair_time",
                        histogram_of(&measures->repairs, SHORTEST_REPAIR_POWER));
    json_object_set_new(snapshot, "legs", read_legs(reader));
    json_object_set_new(snapshot, "destinations", read_destinations(reader, source));
    json_object_set_new(
        snapshot, "unmeasured",
        json_pack("{sI sI}", "legs", (json_int_t)rj_load_relaxed(&measures->legs.refusals),
                  "destinations", (json_int_t)rj_load_relaxed(&measures->destinations.refusals)));
}

void rj_measures_add(json_t *snapshot, const struct rj_source *source)
{
    /* A driver of 0.1.0, which has no such counter, leaves a later one's file where it lies. */
    int32_t id =
        rj_counters_find(&source->cnc.counters, RJ_COUNTER_TYPE_DRIVER, RJ_DRIVER_COMMAND_WAIT_NS);
    struct rj_mapping file;
    struct rj_fault ignored;
    if (id == RJ_NO_COUNTER ||
        !rj_source_map(source, RJ_MEASURES_FILE, RJ_MAP_READ_ONLY, &file, &ignored)) {
        return;
    }
    struct reader reader = {rj_measures_attach(file.memory, file.length), file.length,
                            rj_cli_integer_in(snapshot, "epoch_ms"), json_object(), json_object()};
    if (reader.measures != NULL) {
        read_file(snapshot, source, &reader);
    }
    json_decref(reader.streams);
    json_decref(reader.channels);
    rj_mapping_close(&file);
}

void rj_measures_add_rates(json_t *snapshot, const json_t *earlier)
{
    json_t *by_name = json_object();
    size_t index;
    json_t *leg;
    json_array_foreach (json_object_get(earlier, "legs"), index, leg) {
        json_object_set(by_name, name_of_leg(leg).text, leg);
    }
    set_shares(json_object_get(snapshot, "legs"), by_name);
    json_decref(by_name);
}
