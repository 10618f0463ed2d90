#include "client/attachment.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/error.h"
#include "shm/presence.h"
#include "shm/system_counters.h"
#include "version.h"

#define RAMJET_STALL_NS (250 * RJ_MILLISECOND)
#define STOCK_STALL_NS (2500 * RJ_MILLISECOND) /* stock drivers beat once a second */
#define PROBE_AFTER_NS (5 * RJ_MILLISECOND)

/* A stock driver laps a reader that falls behind, so our own answers must never fill its buffer. */
#define EVENT_BYTES_PER_COMMAND 512

static int64_t driver_heartbeat(const struct rj_attachment *attachment)
{
    return rj_load_acquire(&attachment->cnc.commands.trailer->heartbeat_epoch_ms);
}

static int64_t heartbeat_age_ns(const struct rj_client *client,
                                const struct rj_attachment *attachment)
{
    int64_t now_ms = rj_client_epoch_ms(client);
    int64_t heartbeat = driver_heartbeat(attachment);
    return heartbeat > 0 ? rj_max(0, now_ms - heartbeat) * RJ_MILLISECOND : 0;
}

void rj_attachment_describe(const struct rj_client *client, const struct rj_attachment *attachment,
                            struct rj_error *error)
{
    if (error != NULL) {
        error->driver_pid = attachment->driver_pid;
        error->heartbeat_age_ns = heartbeat_age_ns(client, attachment);
        error->ring_capacity = attachment->cnc.commands.capacity;
        error->ring_used = rj_command_ring_used(&attachment->cnc.commands);
    }
}

static bool is_dead(const struct rj_client *client, const struct rj_attachment *attachment,
                    int64_t unchanged_ns)
{
    const struct rj_client_platform *platform = &client->platform;
    if (attachment->presence != NULL) {
        /* The probe is a system call, which a fresh heartbeat spares the application's loop. */
        return unchanged_ns >= PROBE_AFTER_NS &&
               !platform->is_held(platform->context, attachment->presence, RJ_PRESENCE_DRIVER);
    }
    /* Both clocks must agree, so that a step of the wall clock kills nothing. */
    int64_t timeout_ns = client->options.driver_timeout_ns;
    return unchanged_ns > timeout_ns && heartbeat_age_ns(client, attachment) > timeout_ns;
}

bool rj_attachment_driver_lives(const struct rj_client *client, struct rj_attachment *attachment,
                                struct rj_error *error)
{
    int64_t now_ns = rj_client_coarse_now(client);
    int64_t heartbeat = driver_heartbeat(attachment);
    if (heartbeat != attachment->driver_heartbeat) {
        attachment->driver_heartbeat = heartbeat;
        attachment->driver_heartbeat_ns = now_ns;
    }
    bool has_died = is_dead(client, attachment, now_ns - attachment->driver_heartbeat_ns);
    /* Read again: a driver that shuts down says so, and only then drops its lock. */
    if (driver_heartbeat(attachment) == RJ_HEARTBEAT_SHUT_DOWN) {
        rj_error_set(error, RJ_ERROR_DRIVER_SHUT_DOWN,
                     "the driver in %s (pid %" PRId64 ") has shut down or been replaced. Connect "
                     "again once one runs there",
                     client->options.directory, attachment->driver_pid);
    } else if (has_died) {
        rj_error_set(error, RJ_ERROR_DRIVER_DEAD,
                     "the driver in %s (pid %" PRId64 ") is dead: %s, and its last heartbeat was "
                     "%" PRId64 " ms ago. Start it again, then connect again",
                     client->options.directory, attachment->driver_pid,
                     attachment->presence != NULL ? "its lock is gone" : "it never shut down",
                     heartbeat_age_ns(client, attachment) / RJ_MILLISECOND);
    } else {
        return true;
    }
    rj_attachment_describe(client, attachment, error);
    return false;
}

bool rj_attachment_driver_runs(const struct rj_client *client,
                               const struct rj_attachment *attachment, struct rj_error *error)
{
    int64_t stall_ns = client->options.stall_ns;
    if (stall_ns == 0) {
        stall_ns = attachment->cnc.client_table != NULL ? RAMJET_STALL_NS : STOCK_STALL_NS;
    }
    int64_t age_ns = heartbeat_age_ns(client, attachment);
    if (age_ns < stall_ns) {
        return true;
    }
    rj_error_set(error, RJ_ERROR_DRIVER_STALLED,
                 "the driver in %s (pid %" PRId64 ") has been stalled for %" PRId64 " ms. See "
                 "whether it is %sstopped, in a debugger, or short of CPU",
                 client->options.directory, attachment->driver_pid, age_ns / RJ_MILLISECOND,
                 attachment->presence != NULL ? "" : "dead, ");
    rj_attachment_describe(client, attachment, error);
    return false;
}

static bool map_file(const struct rj_client *client, struct rj_attachment *attachment,
                     struct rj_error *error)
{
    const char *directory = client->options.directory;
    struct rj_mapping *mapping = &attachment->mapping;
    struct rj_fault fault;
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/" RJ_CNC_FILE, directory);
    if (!client->platform.map(client->platform.context, path, RJ_MAP_READ_WRITE, mapping, &fault)) {
        *mapping = (struct rj_mapping){0};
        if (fault.os_error == ENOENT || fault.os_error == ENOTDIR || fault.os_error == ENODATA) {
            return rj_error_fail(error, RJ_ERROR_NO_DRIVER,
                                 "no driver runs in %s. Start one, or name its directory in the "
                                 "options or in AERON_DIR",
                                 directory);
        }
        rj_error_from_fault(error, &fault);
        return false;
    }
    switch (rj_cnc_attach(&attachment->cnc, mapping->memory, mapping->length, &fault)) {
    case RJ_CNC_READY:
        return true;
    case RJ_CNC_NOT_READY:
        return rj_error_fail(error, RJ_ERROR_NO_DRIVER, "in %s, %s", directory, fault.text);
    case RJ_CNC_INCOMPATIBLE:
        return rj_error_fail(error, RJ_ERROR_INCOMPATIBLE,
                             "in %s, %s. Use a client and a driver that match", directory,
                             fault.text);
    default:
        return rj_error_fail(error, RJ_ERROR_DAMAGED, "in %s, %s. Restart the driver", directory,
                             fault.text);
    }
}

static bool open_presence(const struct rj_client *client, struct rj_attachment *attachment,
                          struct rj_error *error)
{
    const struct rj_client_platform *platform = &client->platform;
    if (attachment->cnc.client_table == NULL || platform->open_presence == NULL) {
        return true;
    }
    struct rj_fault fault;
    attachment->presence =
        platform->open_presence(platform->context, client->options.directory, &fault);
    if (attachment->presence == NULL && fault.os_error != ENOENT) {
        rj_error_from_fault(error, &fault);
        return false;
    }
    return true;
}

/* With every slot taken, the client carries on as a stock one would. */
static void take_slot(const struct rj_client *client, struct rj_attachment *attachment)
{
    const struct rj_client_platform *platform = &client->platform;
    struct rj_client_table *client_table = attachment->cnc.client_table;
    for (int32_t index = 0; index < RJ_CLIENT_SLOTS; index++) {
        if (rj_load_acquire(&client_table->slots[index].client_id) != 0 ||
            !platform->lock(platform->context, attachment->presence, RJ_PRESENCE_SLOT(index))) {
            continue;
        }
        if (rj_client_table_take_slot(client_table, index, attachment->client_id, getpid(),
                                      rj_broadcast_tail(&attachment->cnc.events))) {
            attachment->slot = &client_table->slots[index];
            attachment->writer.client_table = client_table;
            attachment->writer.slot = index;
            return;
        }
        platform->unlock(platform->context, attachment->presence, RJ_PRESENCE_SLOT(index));
    }
}

static bool is_counter_of_type(const struct rj_counters *counters, int32_t id, int32_t type)
{
    return id >= 0 && id < counters->capacity &&
           rj_load_acquire(&counters->metadata[id].state) == RJ_COUNTER_ALLOCATED &&
           rj_load_relaxed(&counters->metadata[id].type) == type;
}

static void learn_abilities(struct rj_attachment *attachment)
{
    const struct rj_counters *counters = &attachment->cnc.counters;
    if (is_counter_of_type(counters, RJ_SYSTEM_AERON_VERSION, RJ_COUNTER_TYPE_SYSTEM)) {
        attachment->aeron_version = rj_counter_get(&counters->values[RJ_SYSTEM_AERON_VERSION]);
    }
    int32_t id = RJ_SYSTEM_CONTROL_PROTOCOL_VERSION;
    attachment->has_session_ids = is_counter_of_type(counters, id, RJ_COUNTER_TYPE_SYSTEM) &&
                                  rj_load_acquire(&counters->values[id].registration_id) == id &&
                                  rj_counter_get(&counters->values[id]) >= RJ_SEMVER(1, 0, 0);

    int64_t window = attachment->cnc.events.capacity / EVENT_BYTES_PER_COMMAND;
    const struct rj_client_table *client_table = attachment->cnc.client_table;
    int32_t held_limit =
        client_table != NULL ? rj_load_relaxed(&client_table->held_command_limit) : 0;
    if (held_limit > 0) {
        window = attachment->slot != NULL ? held_limit - 1 : rj_min(window, held_limit - 1);
    }
    attachment->window = (size_t)rj_max(window, 1);
}

struct rj_attachment *rj_attachment_open(const struct rj_client *client, struct rj_error *error)
{
    struct rj_attachment *attachment = calloc(1, sizeof(*attachment));
    if (attachment == NULL) {
        rj_error_no_memory(error);
        return NULL;
    }
    if (!map_file(client, attachment, error) || !open_presence(client, attachment, error)) {
        rj_attachment_free(client, attachment);
        return NULL;
    }
    attachment->driver_pid = attachment->cnc.header->pid;
    attachment->heartbeat_id = RJ_NO_COUNTER;
    /* Nothing is known of its past, so the heartbeat counts as long unchanged. */
    attachment->driver_heartbeat = driver_heartbeat(attachment);
    attachment->driver_heartbeat_ns = rj_client_coarse_now(client) - INT64_MAX / 2;
    if (!rj_attachment_driver_lives(client, attachment, error)) {
        rj_attachment_free(client, attachment);
        return NULL;
    }
    attachment->writer.ring = &attachment->cnc.commands;
    attachment->client_id = rj_command_ring_next_id(&attachment->cnc.commands);
    if (attachment->presence != NULL) {
        take_slot(client, attachment);
    }
    learn_abilities(attachment);
    return attachment;
}

void rj_attachment_end(const struct rj_client *client, struct rj_attachment *attachment)
{
    if (attachment->presence != NULL) {
        client->platform.close_presence(client->platform.context, attachment->presence);
        attachment->presence = NULL;
    }
    attachment->ended_ns = rj_client_coarse_now(client);
}

void rj_attachment_free(const struct rj_client *client, struct rj_attachment *attachment)
{
    rj_attachment_end(client, attachment);
    if (attachment->mapping.memory != NULL) {
        client->platform.unmap(client->platform.context, &attachment->mapping);
    }
    free(attachment);
}

static bool is_own_heartbeat(const struct rj_attachment *attachment, int32_t id)
{
    const struct rj_counters *counters = &attachment->cnc.counters;
    return is_counter_of_type(counters, id, RJ_COUNTER_TYPE_CLIENT_HEARTBEAT) &&
           rj_load_relaxed(&counters->metadata[id].key.client_id) == attachment->client_id;
}

void rj_attachment_adopt_heartbeat(const struct rj_client *client, struct rj_attachment *attachment,
                                   int32_t counter_id)
{
    attachment->heartbeat_id = counter_id;
    if (is_own_heartbeat(attachment, counter_id)) {
        char text[RJ_COUNTER_LABEL_SIZE];
        snprintf(text, sizeof(text), " name=%s version=" RJ_RELEASE " commit=libramjet",
                 client->options.name);
        rj_counters_extend_label(&attachment->cnc.counters, counter_id, text);
    }
}

void rj_attachment_timed_out(const struct rj_client *client, const struct rj_attachment *attachment,
                             struct rj_error *error)
{
    rj_error_set(error, RJ_ERROR_CLIENT_TIMED_OUT,
                 "the driver in %s gave this client up after %" PRId64 " ms without a sign of "
                 "life, and freed all that it held. Keep the process running%s, or raise "
                 "aeron.client.liveness.timeout",
                 client->options.directory,
                 attachment->cnc.header->client_liveness_ns / RJ_MILLISECOND,
                 client->options.is_application_driven ? " and calling rj_client_do_work()" : "");
    rj_attachment_describe(client, attachment, error);
}

bool rj_attachment_beat(const struct rj_client *client, const struct rj_attachment *attachment,
                        struct rj_error *error)
{
    int32_t id = attachment->heartbeat_id;
    if (id == RJ_NO_COUNTER) {
        return true;
    }
    if (!is_own_heartbeat(attachment, id)) {
        rj_attachment_timed_out(client, attachment, error);
        return false;
    }
    rj_counter_set(&attachment->cnc.counters.values[id], rj_client_epoch_ms(client));
    return true;
}

static int32_t first_release_with(int32_t type, int64_t flags)
{
    switch (type) {
    case RJ_COMMAND_ADD_STATIC_COUNTER:
        return RJ_SEMVER(1, 45, 0);
    case RJ_COMMAND_REMOVE_SEND_DESTINATION_BY_ID:
        return RJ_SEMVER(1, 46, 1);
    case RJ_COMMAND_REJECT_IMAGE:
        return RJ_SEMVER(1, 47, 0);
    case RJ_COMMAND_REMOVE_PUBLICATION:
        return flags != 0 ? RJ_SEMVER(1, 48, 0) : 0;
    case RJ_COMMAND_NEXT_SESSION_ID:
        return RJ_SEMVER(1, 49, 0);
    default:
        return 0;
    }
}

bool rj_attachment_supports(const struct rj_attachment *attachment, int32_t type, int64_t flags,
                            struct rj_error *error)
{
    int32_t needed = first_release_with(type, flags);
    int32_t found = (int32_t)attachment->aeron_version;
    if (needed == 0 ||
        (type == RJ_COMMAND_NEXT_SESSION_ID ? attachment->has_session_ids : found >= needed)) {
        return true;
    }
    return rj_error_fail(error, RJ_ERROR_INCOMPATIBLE,
                         "this needs a driver of Aeron %d.%d.%d or later, and the driver is of "
                         "%d.%d.%d. Upgrade it",
                         needed >> 16, (needed >> 8) & 0xff, needed & 0xff, found >> 16,
                         (found >> 8) & 0xff, found & 0xff);
}
