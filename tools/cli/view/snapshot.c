#include "tools/cli/view/snapshot.h"

#include <inttypes.h>
#include <stdlib.h>

#include "shm/port_counters.h"
#include "shm/system_counters.h"
#include "tools/cli/host.h"
#include "tools/cli/process.h"
#include "tools/cli/text.h"
#include "tools/cli/view/measures.h"
#include "tools/cli/view/streams.h"

#define NAME(name, label) #name,

static const char *const system_names[] = {RJ_SYSTEM_COUNTERS(NAME)};
static const char *const driver_names[] = {RJ_DRIVER_COUNTERS(NAME)};
static const char *const port_names[] = {RJ_PORT_COUNTERS(NAME)};

/* A newer driver may have counters that this program cannot name. */
static void set_named(json_t *counters, const char *const *names, size_t count, int32_t index,
                      int64_t value)
{
    if (index >= 0 && (size_t)index < count) {
        rj_snapshot_set(counters, rj_snapshot_field(names[index]).text, value);
    }
}

/* The part of a label after `start`, up to `end` or its own end; null if there is no `start`. */
static json_t *between(const char *label, const char *start, const char *end)
{
    const char *first = strstr(label, start);
    if (first == NULL) {
        return json_null();
    }
    first += strlen(start);
    const char *last = strstr(first, end);
    return rj_cli_string(last != NULL ? (struct rj_text){first, (int32_t)(last - first)}
                                      : rj_text_of(first));
}

static void take_system(json_t *snapshot, const struct rj_reading *reading)
{
    json_t *driver = json_object_get(snapshot, "driver");
    json_t *counters = json_object_get(snapshot, "counters");
    int32_t index = reading->metadata.key.index;
    if (reading->metadata.type == RJ_COUNTER_TYPE_DRIVER && index == RJ_DRIVER_VERSION) {
        json_object_set_new(driver, "version", between(reading->label, ": ", " "));
    } else if (reading->metadata.type == RJ_COUNTER_TYPE_DRIVER) {
        set_named(counters, driver_names, RJ_COUNT_OF(driver_names), index, reading->counter.value);
    } else if (index == RJ_SYSTEM_AERON_VERSION) {
        json_object_set_new(driver, "version", between(reading->label, "version=", " "));
    } else {
        set_named(counters, system_names, RJ_COUNT_OF(system_names), index, reading->counter.value);
        if (index == RJ_SYSTEM_CONDUCTOR_MAX_CYCLE) {
            json_object_set_new(driver, "threading", between(reading->label, ": ", " "));
        }
    }
}

/* A path's counters are allocated together, in order. */
static void take_port(json_t *paths, const struct rj_reading *reading)
{
    char name[24] = "kernel";
    if (strncmp(reading->label, "Kernel", strlen("Kernel")) != 0) {
        snprintf(name, sizeof(name), "port%d", reading->metadata.key.port.path);
    }
    json_t *path = json_array_get(paths, json_array_size(paths) - 1);
    if (strcmp(rj_cli_text_in(path, "name"), name) != 0) {
        path = json_pack("{ss si s{}}", "name", name, "drops", 0, "counters");
        json_array_append_new(paths, path);
    }
    int32_t statistic = reading->metadata.key.port.statistic;
    set_named(json_object_get(path, "counters"), port_names, RJ_COUNT_OF(port_names), statistic,
              reading->counter.value);
    if (strstr(reading->label, " dropped: ") != NULL || statistic == RJ_PORT_DEVICE_UNSENT) {
        rj_snapshot_set(path, "drops",
                        (int64_t)((uint64_t)rj_cli_integer_in(path, "drops") +
                                  (uint64_t)reading->counter.value));
    }
}

static void take_client(json_t *clients, const struct rj_source *source,
                        const struct rj_reading *reading)
{
    int64_t id = reading->metadata.key.client_id;
    const struct rj_client_table *client_table = source->cnc.client_table;
    int32_t slot = client_table != NULL ? rj_client_table_find(client_table, id) : -1;
    json_array_append_new(
        clients, json_pack("{sI so so}", "id", (json_int_t)id, "name",
                           between(reading->label, " name=", " version="), "pid",
                           slot >= 0 ? json_integer(client_table->slots[slot].pid) : json_null()));
}

static void add_queues(json_t *clients, const json_t *queues)
{
    size_t index;
    json_t *client;
    json_array_foreach (clients, index, client) {
        json_t *queue =
            json_object_get(queues, rj_snapshot_key(rj_cli_integer_in(client, "id")).text);
        json_object_set(client, "queued_commands", queue != NULL ? queue : json_null());
    }
}

/* Each of the driver's buckets reaches ten times as far as the one before. */
static json_t *command_latency_of(const json_t *counters)
{
    json_t *sum = json_object_get(counters, "command_wait_ns");
    if (sum == NULL) {
        return json_null();
    }
    json_t *buckets = json_array();
    int64_t bound_ns = 10 * RJ_MICROSECOND;
    for (int id = RJ_DRIVER_COMMANDS_WITHIN_10US; id <= RJ_DRIVER_COMMANDS_SLOWER; id++) {
        json_t *bucket =
            json_pack("{so}", "up_to_ns",
                      id < RJ_DRIVER_COMMANDS_SLOWER ? json_integer(bound_ns) : json_null());
        rj_snapshot_set(bucket, "count",
                        rj_cli_integer_in(counters, rj_snapshot_field(driver_names[id]).text));
        json_array_append_new(buckets, bucket);
        bound_ns *= 10;
    }
    return json_pack("{sO so}", "sum_ns", sum, "buckets", buckets);
}

static json_t *agents_of(const json_t *counters)
{
    static const char *const names[] = {"conductor", "sender", "receiver"};
    static const char *const fields[][2] = {
        {"max_cycle", "longest_cycle_ns"}, {"slow_cycles", "slow_cycles"}, {"busy_ns", "busy_ns"}};
    json_t *agents = json_array();
    for (size_t index = 0; index < RJ_COUNT_OF(names); index++) {
        json_t *agent = json_pack("{ss}", "name", names[index]);
        for (size_t field = 0; field < RJ_COUNT_OF(fields); field++) {
            char counter[64];
            snprintf(counter, sizeof(counter), "%s_%s", names[index], fields[field][0]);
            json_t *value = json_object_get(counters, counter);
            json_object_set(agent, fields[field][1], value != NULL ? value : json_null());
        }
        json_array_append_new(agents, agent);
    }
    return agents;
}

static json_t *huge_pages(void)
{
    json_t *pools = json_array();
    glob_t found = rj_host_glob("", "/sys/kernel/mm/hugepages/hugepages-*kB");
    for (size_t index = 0; index < found.gl_pathc; index++) {
        const char *path = found.gl_pathv[index];
        json_t *pool = json_object();
        rj_snapshot_set(pool, "page_bytes", strtoll(strrchr(path, '-') + 1, NULL, 10) * 1024);
        rj_snapshot_set(pool, "total", rj_host_number("", 0, "%s/nr_hugepages", path));
        rj_snapshot_set(pool, "free",
                        rj_snapshot_lead(rj_host_number("", 0, "%s/free_hugepages", path),
                                         rj_host_number("", 0, "%s/resv_hugepages", path)));
        json_array_append_new(pools, pool);
    }
    globfree(&found);
    return pools;
}

static json_t *driver_of(const struct rj_source *source, int64_t stall_ns)
{
    const struct rj_cnc_header *header = source->cnc.header;
    int64_t age_ns;
    const char *state = rj_source_state(source, stall_ns, &age_ns);
    return json_pack("{ss sn ss sI sI so sn}", "kind",
                     source->cnc.client_table != NULL ? "ramjet" : "stock", "version", "state",
                     state, "pid", (json_int_t)header->pid, "start_epoch_ms",
                     (json_int_t)header->start_epoch_ms, "heartbeat_age_ns",
                     age_ns >= 0 ? json_integer(age_ns) : json_null(), "threading");
}

json_t *rj_snapshot_take(const char *directory, int64_t stall_ns, struct rj_fault *fault)
{
    struct rj_source source;
    if (!rj_source_open(&source, directory, RJ_MAP_READ_ONLY, fault)) {
        return NULL;
    }
    const struct rj_command_ring *ring = &source.cnc.commands;
    json_t *snapshot =
        json_pack("{so sI so s{sI sI} s{} s[] s[] so}", "directory",
                  rj_cli_string(rj_text_of(directory)), "epoch_ms", (json_int_t)rj_cli_epoch_ms(),
                  "driver", driver_of(&source, stall_ns), "ring", "capacity_bytes",
                  (json_int_t)ring->capacity, "used_bytes", (json_int_t)rj_command_ring_used(ring),
                  "counters", "paths", "clients", "huge_pages", huge_pages());
    json_t *clients = json_object_get(snapshot, "clients");
    json_t *queues = json_object(); /* by client id */
    struct rj_reading reading;
    for (int32_t id = RJ_NO_COUNTER; rj_source_next(&source, &id, &reading);) {
        int32_t type = reading.metadata.type;
        /* A client's own counters may have type 0 too, but not at these ids. */
        if ((type == RJ_COUNTER_TYPE_SYSTEM && reading.metadata.key.index == id) ||
            (type == RJ_COUNTER_TYPE_DRIVER && reading.counter.owner_id == RJ_COUNTER_NO_OWNER)) {
            take_system(snapshot, &reading);
        } else if (type == RJ_COUNTER_TYPE_PORT &&
                   reading.counter.owner_id == RJ_COUNTER_NO_OWNER) {
            take_port(json_object_get(snapshot, "paths"), &reading);
        } else if (type == RJ_COUNTER_TYPE_CLIENT_HEARTBEAT) {
            take_client(clients, &source, &reading);
        } else if (type == RJ_COUNTER_TYPE_CLIENT_QUEUE) {
            rj_snapshot_set(queues, rj_snapshot_key(reading.metadata.key.client_id).text,
                            reading.counter.value);
        }
    }
    add_queues(clients, queues);
    json_decref(queues);
    json_object_set_new(snapshot, "command_latency",
                        command_latency_of(json_object_get(snapshot, "counters")));
    json_object_set_new(snapshot, "agents", agents_of(json_object_get(snapshot, "counters")));
    json_object_set_new(snapshot, "streams", rj_streams_read(&source, clients));
    rj_measures_add(snapshot, &source);
    rj_source_close(&source);
    return snapshot;
}

/* Sets `name` in `target` to the growth of `field` in each `unit` of time. */
static void set_rate(json_t *target, const char *name, const json_t *now, const json_t *before,
                     const char *field, double units)
{
    if (json_is_integer(json_object_get(now, field)) &&
        json_is_integer(json_object_get(before, field))) {
        int64_t growth =
            rj_snapshot_lead(rj_cli_integer_in(now, field), rj_cli_integer_in(before, field));
        json_object_set_new(target, name, json_real((double)growth / units));
    }
}

static void add_counter_rates(json_t *now, const json_t *before, const char *const *names,
                              double seconds)
{
    json_t *rates = json_object();
    for (; *names != NULL; names++) {
        set_rate(rates, *names, json_object_get(now, "counters"),
                 json_object_get(before, "counters"), *names, seconds);
    }
    json_object_set_new(now, "per_second", rates);
}

static void add_stream_rates(json_t *streams, const json_t *earlier, double seconds)
{
    json_t *by_id = json_object();
    size_t index;
    json_t *stream;
    json_array_foreach (earlier, index, stream) {
        json_object_set(by_id, rj_snapshot_key(rj_cli_integer_in(stream, "id")).text, stream);
    }
    json_array_foreach (streams, index, stream) {
        set_rate(stream, "bytes_per_second", stream,
                 json_object_get(by_id, rj_snapshot_key(rj_cli_integer_in(stream, "id")).text),
                 "position", seconds);
    }
    json_decref(by_id);
}

void rj_snapshot_add_rates(json_t *snapshot, const json_t *earlier, int64_t ns)
{
    static const char *const totals[] = {"bytes_sent", "bytes_received", "retransmits_sent",
                                         "commands", NULL};
    static const char *const traffic[] = {"received_datagrams", "sent_datagrams",
                                          "device_received_bytes", "device_sent_bytes", NULL};
    if (rj_cli_integer_in(json_object_get(snapshot, "driver"), "start_epoch_ms") !=
        rj_cli_integer_in(json_object_get(earlier, "driver"), "start_epoch_ms")) {
        return;
    }
    double seconds = (double)ns / RJ_SECOND;
    add_counter_rates(snapshot, earlier, totals, seconds);
    size_t index;
    json_t *item;
    json_array_foreach (json_object_get(snapshot, "agents"), index, item) {
        set_rate(item, "load", item, json_array_get(json_object_get(earlier, "agents"), index),
                 "busy_ns", (double)ns);
    }
    json_array_foreach (json_object_get(snapshot, "paths"), index, item) {
        add_counter_rates(item, json_array_get(json_object_get(earlier, "paths"), index), traffic,
                          seconds);
    }
    rj_measures_add_rates(snapshot, earlier);
    add_stream_rates(json_object_get(snapshot, "streams"), json_object_get(earlier, "streams"),
                     seconds);
}
