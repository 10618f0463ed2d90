#include "tools/cli/view/source.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>

#include "shm/loss_report.h"
#include "shm/presence.h"
#include "tools/cli/process.h"
#include "tools/cli/text.h"

#define STALL_NS RJ_SECOND
#define STOCK_STALL_NS (2500 * RJ_MILLISECOND) /* its heartbeat comes once a second */
#define STOCK_DEATH_NS (10 * RJ_SECOND)

bool rj_source_map(const struct rj_source *source, const char *name, enum rj_mapping_access access,
                   struct rj_mapping *mapping, struct rj_fault *fault)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/%s", source->directory, name);
    return rj_mapping_open(mapping, path, access, fault);
}

bool rj_source_open(struct rj_source *source, const char *directory, enum rj_mapping_access access,
                    struct rj_fault *fault)
{
    *source = (struct rj_source){.directory = directory};
    if (!rj_source_map(source, RJ_CNC_FILE, access, &source->mapping, fault)) {
        if (fault->os_error == ENOENT) {
            rj_fault_set(fault, RJ_FAULT_GENERIC, ENOENT,
                         "there is no driver in %s. Start one, or name its directory with --dir",
                         directory);
        } else if (fault->os_error == EACCES) {
            rj_fault_append(fault, ". Run as the driver's user, or join its ramjet.client.group");
        }
        return false;
    }
    if (rj_cnc_attach(&source->cnc, source->mapping.memory, source->mapping.length, fault) !=
        RJ_CNC_READY) {
        rj_fault_append(fault, " (in %s)", directory);
        rj_source_close(source);
        return false;
    }
    return true;
}

void rj_source_close(struct rj_source *source)
{
    rj_mapping_close(&source->mapping);
}

const char *rj_source_state(const struct rj_source *source, int64_t stall_ns,
                            int64_t *heartbeat_age_ns)
{
    int64_t heartbeat = rj_load_acquire(&source->cnc.commands.trailer->heartbeat_epoch_ms);
    *heartbeat_age_ns = rj_max(0, rj_cli_epoch_ms() - rj_max(0, heartbeat)) * RJ_MILLISECOND;
    if (heartbeat == RJ_HEARTBEAT_SHUT_DOWN) {
        *heartbeat_age_ns = -1;
        return "stopped";
    }
    bool is_stock = source->cnc.client_table == NULL;
    if (stall_ns == 0) {
        stall_ns = is_stock ? STOCK_STALL_NS : STALL_NS;
    }
    bool is_dead = *heartbeat_age_ns > rj_max(STOCK_DEATH_NS, stall_ns);
    struct rj_presence presence;
    struct rj_fault fault;
    if (!is_stock && rj_presence_open(&presence, source->directory, O_RDONLY, 0, &fault)) {
        is_dead = !rj_presence_is_held(&presence, RJ_PRESENCE_DRIVER);
        rj_presence_close(&presence);
    }
    return is_dead ? "dead" : *heartbeat_age_ns > stall_ns ? "stalled" : "running";
}

struct rj_counter *rj_source_switch(const struct rj_source *source, enum rj_driver_counter which,
                                    const char *otherwise, struct rj_fault *fault)
{
    int64_t age_ns;
    const char *state = rj_source_state(source, 0, &age_ns);
    const struct rj_counters *counters = &source->cnc.counters;
    int32_t id = rj_counters_find(counters, RJ_COUNTER_TYPE_DRIVER, which);
    if (strcmp(state, "dead") == 0 || strcmp(state, "stopped") == 0) {
        rj_fault_set(fault, RJ_FAULT_GENERIC, 0, "the driver in %s is %s", source->directory,
                     state);
        return NULL;
    }
    if (source->cnc.client_table == NULL || id == RJ_NO_COUNTER) {
        rj_fault_set(fault, RJ_FAULT_GENERIC, 0, "the driver in %s is not Ramjet; %s",
                     source->directory, otherwise);
        return NULL;
    }
    return &counters->values[id];
}

json_t *rj_source_errors(const struct rj_source *source)
{
    json_t *errors = json_array();
    struct rj_error_entry entry;
    for (int64_t offset = 0; rj_error_log_next(&source->cnc.errors, &offset, &entry);) {
        json_array_append_new(errors, json_pack("{si sI sI so}", "count", entry.count,
                                                "first_epoch_ms", (json_int_t)entry.first_epoch_ms,
                                                "last_epoch_ms", (json_int_t)entry.last_epoch_ms,
                                                "text", rj_cli_string(entry.text)));
    }
    return errors;
}

json_t *rj_source_losses(const struct rj_source *source, struct rj_fault *fault)
{
    struct rj_mapping mapping;
    if (!rj_source_map(source, RJ_LOSS_REPORT_FILE, RJ_MAP_READ_ONLY, &mapping, fault)) {
        return NULL;
    }
    json_t *losses = json_array();
    struct rj_loss_report report = {mapping.memory, mapping.length, 0};
    struct rj_loss_entry entry;
    while (rj_loss_report_next(&report, &entry)) {
        const struct rj_loss_record *record = &entry.record;
        while (entry.channel.length > 0 && entry.channel.bytes[entry.channel.length - 1] == ' ') {
            entry.channel.length--; /* padding */
        }
        json_array_append_new(
            losses, json_pack("{sI sI sI sI si si so so}", "gaps", (json_int_t)record->count,
                              "bytes", (json_int_t)record->bytes, "first_epoch_ms",
                              (json_int_t)record->first_epoch_ms, "last_epoch_ms",
                              (json_int_t)record->last_epoch_ms, "session_id", record->session_id,
                              "stream_id", record->stream_id, "channel",
                              rj_cli_string(entry.channel), "source", rj_cli_string(entry.source)));
    }
    rj_mapping_close(&mapping);
    return losses;
}

bool rj_source_next(const struct rj_source *source, int32_t *id, struct rj_reading *reading)
{
    const struct rj_counters *counters = &source->cnc.counters;
    while ((*id = rj_counters_next(counters, *id)) != RJ_NO_COUNTER) {
        reading->metadata = counters->metadata[*id];
        reading->counter = counters->values[*id];
        reading->counter.value = rj_counter_get(&counters->values[*id]);
        rj_counters_label(counters, *id, reading->label);
        /* A freed counter rests before it is used again, so one that still stands is whole. */
        rj_fence_acquire();
        if (rj_load_relaxed(&counters->metadata[*id].state) == RJ_COUNTER_ALLOCATED) {
            return true;
        }
    }
    return false;
}
