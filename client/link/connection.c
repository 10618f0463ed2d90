#include "client/link/connection.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "client/link/error.h"
#include "shm/presence.h"
#include "shm/system_counters.h"
#include "version.h"

#define RAMJET_STALL_NS (250 * RJ_MILLISECOND)
#define STOCK_STALL_NS (2500 * RJ_MILLISECOND) /* stock drivers beat once a second */
#define HEADROOM_SHARE 8
#define PROBE_AFTER_NS (5 * RJ_MILLISECOND)

/* A stock driver laps a reader that falls behind, so our own answers must never fill its buffer. */
#define EVENT_BYTES_PER_COMMAND 512

static int64_t driver_heartbeat(const struct rj_connection *connection)
{
    return rj_load_acquire(&connection->cnc.commands.trailer->heartbeat_epoch_ms);
}

static int64_t heartbeat_age_ns(const struct rj_connection *connection)
{
    int64_t now_ms = RJ_PLATFORM(connection->platform, epoch_ms);
    int64_t heartbeat = driver_heartbeat(connection);
    return heartbeat > 0 ? rj_max(0, now_ms - heartbeat) * RJ_MILLISECOND : 0;
}

void rj_connection_describe(const struct rj_connection *connection, struct rj_error *error)
{
    if (error != NULL) {
        error->driver_pid = connection->driver_pid;
        error->heartbeat_age_ns = heartbeat_age_ns(connection);
        error->ring_capacity = connection->cnc.commands.capacity;
        error->ring_used = rj_command_ring_used(&connection->cnc.commands);
    }
}

/* How long a driver that has gone may still be followed by one that carries on from it. */
static int64_t patience_ns(const struct rj_connection *connection)
{
    const struct rj_client_table *client_table = connection->cnc.client_table;
    return client_table != NULL ? rj_min(rj_load_relaxed(&client_table->resume_ms) * RJ_MILLISECOND,
                                         connection->options->driver_timeout_ns)
                                : 0;
}

bool rj_connection_take_resumption(struct rj_connection *connection)
{
    const struct rj_client_table *client_table = connection->cnc.client_table;
    int32_t known = connection->resumptions;
    if (client_table != NULL) {
        connection->resumptions = rj_load_acquire(&client_table->resumptions);
        connection->driver_pid = rj_load_relaxed(&connection->cnc.header->pid);
    }
    return connection->resumptions != known;
}

static bool is_dead(const struct rj_connection *connection, int64_t unchanged_ns)
{
    if (connection->presence != NULL) {
        /* The probe is a system call, which a fresh heartbeat spares the application's loop. */
        return unchanged_ns >= rj_max(PROBE_AFTER_NS, patience_ns(connection)) &&
               !RJ_PLATFORM(connection->platform, is_held, connection->presence,
                            RJ_PRESENCE_DRIVER);
    }
    /* Both clocks must agree, so that a step of the wall clock kills nothing. */
    int64_t timeout_ns = connection->options->driver_timeout_ns;
    return unchanged_ns > timeout_ns && heartbeat_age_ns(connection) > timeout_ns;
}

bool rj_connection_driver_lives(struct rj_connection *connection, struct rj_error *error)
{
    int64_t now_ns = RJ_PLATFORM(connection->platform, coarse_ns);
    int64_t heartbeat = driver_heartbeat(connection);
    if (heartbeat != connection->driver_heartbeat) {
        connection->driver_heartbeat = heartbeat;
        connection->driver_heartbeat_ns = now_ns;
    }
    bool has_died = is_dead(connection, now_ns - connection->driver_heartbeat_ns);
    /* Read again: a driver that shuts down says so, and only then drops its lock. */
    if (driver_heartbeat(connection) == RJ_HEARTBEAT_SHUT_DOWN) {
        rj_error_set(error, RJ_ERROR_DRIVER_SHUT_DOWN,
                     "the driver in %s (pid %" PRId64 ") has shut down or been replaced. Connect "
                     "again once one runs there",
                     connection->options->directory, connection->driver_pid);
    } else if (has_died) {
        rj_error_set(error, RJ_ERROR_DRIVER_DEAD,
                     "the driver in %s (pid %" PRId64 ") is dead: %s, and its last heartbeat was "
                     "%" PRId64 " ms ago. Start it again, then connect again",
                     connection->options->directory, connection->driver_pid,
                     connection->presence != NULL ? "its lock is gone" : "it never shut down",
                     heartbeat_age_ns(connection) / RJ_MILLISECOND);
    } else {
        return true;
    }
    rj_connection_describe(connection, error);
    return false;
}

bool rj_connection_driver_runs(const struct rj_connection *connection, struct rj_error *error)
{
    int64_t stall_ns = connection->options->stall_ns;
    if (stall_ns == 0) {
        stall_ns = connection->cnc.client_table != NULL ? RAMJET_STALL_NS : STOCK_STALL_NS;
    }
    int64_t age_ns = heartbeat_age_ns(connection);
    if (age_ns < stall_ns) {
        return true;
    }
    if (patience_ns(connection) > 0 && connection->presence != NULL &&
        !RJ_PLATFORM(connection->platform, is_held, connection->presence, RJ_PRESENCE_DRIVER)) {
        rj_error_set(error, RJ_ERROR_DRIVER_STALLED,
                     "the driver in %s (pid %" PRId64 ") has been gone for %" PRId64 " ms, and "
                     "this client waits %" PRId64 " ms for a successor. Start one there",
                     connection->options->directory, connection->driver_pid,
                     age_ns / RJ_MILLISECOND, patience_ns(connection) / RJ_MILLISECOND);
    } else {
        rj_error_set(error, RJ_ERROR_DRIVER_STALLED,
                     "the driver in %s (pid %" PRId64 ") has been stalled for %" PRId64 " ms. See "
                     "whether it is %sstopped, in a debugger, or short of CPU",
                     connection->options->directory, connection->driver_pid,
                     age_ns / RJ_MILLISECOND, connection->presence != NULL ? "" : "dead, ");
    }
    rj_connection_describe(connection, error);
    return false;
}

static bool map_file(struct rj_connection *connection, struct rj_error *error)
{
    const char *directory = connection->options->directory;
    struct rj_mapping *mapping = &connection->mapping;
    struct rj_fault fault;
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/" RJ_CNC_FILE, directory);
    if (!RJ_PLATFORM(connection->platform, map, path, RJ_MAP_READ_WRITE, mapping, &fault)) {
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
    switch (rj_cnc_attach(&connection->cnc, mapping->memory, mapping->length, &fault)) {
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

static bool open_presence(struct rj_connection *connection, struct rj_error *error)
{
    if (connection->cnc.client_table == NULL || connection->platform->open_presence == NULL) {
        return true;
    }
    struct rj_fault fault;
    connection->presence =
        RJ_PLATFORM(connection->platform, open_presence, connection->options->directory, &fault);
    if (connection->presence == NULL && fault.os_error != ENOENT) {
        rj_error_from_fault(error, &fault);
        return false;
    }
    return true;
}

/* With every slot taken, the client carries on as a stock one would. */
static void take_slot(struct rj_connection *connection)
{
    struct rj_client_table *client_table = connection->cnc.client_table;
    for (int32_t index = 0; index < RJ_CLIENT_SLOTS; index++) {
        if (rj_load_acquire(&client_table->slots[index].client_id) != 0 ||
            !RJ_PLATFORM(connection->platform, lock, connection->presence,
                         RJ_PRESENCE_SLOT(index))) {
            continue;
        }
        bool has_ring = index < connection->cnc.event_ring_count;
        struct rj_broadcast events =
            has_ring ? rj_cnc_event_ring(&connection->cnc, index) : connection->cnc.events;

        if (rj_client_table_take_slot(client_table, index, connection->client_id, getpid(),
                                      rj_broadcast_tail(&events), has_ring)) {
            connection->events = events;
            connection->slot = &client_table->slots[index];
            connection->slot_index = index;
            return;
        }
        RJ_PLATFORM(connection->platform, unlock, connection->presence, RJ_PRESENCE_SLOT(index));
    }
}

static bool is_counter_of_type(const struct rj_counters *counters, int32_t id, int32_t type)
{
    return id >= 0 && id < counters->capacity &&
           rj_load_acquire(&counters->metadata[id].state) == RJ_COUNTER_ALLOCATED &&
           rj_load_relaxed(&counters->metadata[id].type) == type;
}

static int64_t overruns(const struct rj_connection *connection)
{
    const struct rj_counters *counters = &connection->cnc.counters;
    int32_t id = RJ_SYSTEM_COUNTER_COUNT + RJ_DRIVER_RING_OVERRUNS;
    return is_counter_of_type(counters, id, RJ_COUNTER_TYPE_DRIVER)
               ? rj_counter_get(&counters->values[id])
               : 0;
}

bool rj_connection_was_overrun(const struct rj_connection *connection)
{
    return overruns(connection) > connection->first_overruns;
}

static void learn_abilities(struct rj_connection *connection)
{
    const struct rj_counters *counters = &connection->cnc.counters;
    if (is_counter_of_type(counters, RJ_SYSTEM_AERON_VERSION, RJ_COUNTER_TYPE_SYSTEM)) {
        connection->aeron_version = rj_counter_get(&counters->values[RJ_SYSTEM_AERON_VERSION]);
    }
    int32_t id = RJ_SYSTEM_CONTROL_PROTOCOL_VERSION;
    connection->has_session_ids = is_counter_of_type(counters, id, RJ_COUNTER_TYPE_SYSTEM) &&
                                  rj_load_acquire(&counters->values[id].registration_id) == id &&
                                  rj_counter_get(&counters->values[id]) >= RJ_SEMVER(1, 0, 0);

    int64_t window = connection->cnc.events.capacity / EVENT_BYTES_PER_COMMAND;
    const struct rj_client_table *client_table = connection->cnc.client_table;
    int32_t held_limit =
        client_table != NULL ? rj_load_relaxed(&client_table->held_command_limit) : 0;
    if (held_limit > 0) {
        window = connection->slot != NULL ? held_limit - 1 : rj_min(window, held_limit - 1);
    }
    connection->window = rj_max(window, 1);
}

static void skip_ids_below(const struct rj_command_ring *ring, int64_t first_id)
{
    int64_t next_id = rj_load_relaxed(&ring->trailer->next_id);
    while (next_id < first_id &&
           !rj_compare_exchange(&ring->trailer->next_id, &next_id, first_id)) {
    }
}

static bool has_live_driver(struct rj_connection *connection, struct rj_error *error)
{
    connection->driver_pid = connection->cnc.header->pid;
    /* Nothing is known of its past, so the heartbeat counts as long unchanged. */
    connection->driver_heartbeat = driver_heartbeat(connection);
    connection->driver_heartbeat_ns = RJ_PLATFORM(connection->platform, coarse_ns) - INT64_MAX / 2;
    bool lives = rj_connection_driver_lives(connection, error);
    if (connection->presence != NULL) {
        connection->driver_heartbeat_ns = RJ_PLATFORM(connection->platform, coarse_ns);
    }
    return lives;
}

bool rj_connection_open(struct rj_connection *connection, const struct rj_client_platform *platform,
                        const struct rj_client_options *options, int64_t first_id,
                        struct rj_error *error)
{
    *connection = (struct rj_connection){platform, options, .heartbeat_id = RJ_NO_COUNTER};
    if (!map_file(connection, error) || !open_presence(connection, error) ||
        !has_live_driver(connection, error)) {
        rj_connection_close(connection);
        if (connection->mapping.memory != NULL) {
            RJ_PLATFORM(platform, unmap, &connection->mapping);
        }
        return false;
    }
    skip_ids_below(&connection->cnc.commands, first_id);
    connection->client_id = rj_command_ring_next_id(&connection->cnc.commands);
    connection->events = connection->cnc.events;
    if (connection->presence != NULL) {
        take_slot(connection);
    }
    learn_abilities(connection);
    rj_connection_take_resumption(connection);
    connection->first_overruns = overruns(connection);
    return true;
}

void rj_connection_close(struct rj_connection *connection)
{
    if (connection->presence != NULL) {
        RJ_PLATFORM(connection->platform, close_presence, connection->presence);
    }
}

int64_t rj_connection_write(struct rj_connection *connection, struct rj_command command,
                            bool is_urgent)
{
    const struct rj_command_ring *ring = &connection->cnc.commands;
    struct rj_command_writer writer = {
        ring, connection->slot != NULL ? connection->cnc.client_table : NULL,
        connection->slot_index};
    void *message =
        rj_command_ring_claim(&writer, command.type, (int32_t)rj_command_length(&command),
                              is_urgent ? 0 : ring->capacity / HEADROOM_SHARE);
    if (message == NULL) {
        return RJ_NULL_ID;
    }
    int64_t id = rj_command_ring_next_id(ring);
    command.client_id = connection->client_id;
    command.correlation_id = command.type == RJ_COMMAND_CLOSE_CLIENT ? RJ_NULL_ID : id;
    rj_command_encode(&command, message);
    rj_command_ring_commit(message);
    return id;
}

/* Every driver counts from 0, so its time of starting is added, with room for a million ids in each
 * millisecond that it lives. */
int64_t rj_connection_lasting_id(const struct rj_connection *connection)
{
    uint64_t start = (uint64_t)connection->cnc.header->start_epoch_ms << 20;
    return (int64_t)((start + (uint64_t)rj_command_ring_next_id(&connection->cnc.commands)) &
                     INT64_MAX);
}

static bool is_own_heartbeat(const struct rj_connection *connection, int32_t id)
{
    const struct rj_counters *counters = &connection->cnc.counters;
    return is_counter_of_type(counters, id, RJ_COUNTER_TYPE_CLIENT_HEARTBEAT) &&
           rj_load_relaxed(&counters->metadata[id].key.client_id) == connection->client_id;
}

void rj_connection_adopt_heartbeat(struct rj_connection *connection, int32_t counter_id)
{
    connection->heartbeat_id = counter_id;
    if (is_own_heartbeat(connection, counter_id)) {
        char text[RJ_COUNTER_LABEL_SIZE];
        snprintf(text, sizeof(text), " name=%s version=" RJ_RELEASE " commit=libramjet",
                 connection->options->name);
        rj_counters_extend_label(&connection->cnc.counters, counter_id, text);
    }
}

void rj_connection_timed_out(const struct rj_connection *connection, struct rj_error *error)
{
    rj_error_set(
        error, RJ_ERROR_CLIENT_TIMED_OUT,
        "the driver in %s gave this client up after %" PRId64 " ms without a sign of "
        "life, and freed all that it held. Keep the process running%s, or raise "
        "aeron.client.liveness.timeout",
        connection->options->directory, connection->cnc.header->client_liveness_ns / RJ_MILLISECOND,
        connection->options->is_application_driven ? " and calling rj_client_do_work()" : "");
    rj_connection_describe(connection, error);
}

bool rj_connection_beat(const struct rj_connection *connection, struct rj_error *error)
{
    int32_t id = connection->heartbeat_id;
    if (id == RJ_NO_COUNTER) {
        return true;
    }
    if (!is_own_heartbeat(connection, id)) {
        rj_connection_timed_out(connection, error);
        return false;
    }
    rj_counter_set(&connection->cnc.counters.values[id],
                   RJ_PLATFORM(connection->platform, epoch_ms));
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

bool rj_connection_supports(const struct rj_connection *connection, int32_t type, int64_t flags,
                            struct rj_error *error)
{
    int32_t needed = first_release_with(type, flags);
    int32_t found = (int32_t)connection->aeron_version;
    if (needed == 0 ||
        (type == RJ_COMMAND_NEXT_SESSION_ID ? connection->has_session_ids : found >= needed)) {
        return true;
    }
    return rj_error_fail(error, RJ_ERROR_INCOMPATIBLE,
                         "this needs a driver of Aeron %d.%d.%d or later, and the driver is of "
                         "%d.%d.%d. Upgrade it",
                         needed >> 16, (needed >> 8) & 0xff, needed & 0xff, found >> 16,
                         (found >> 8) & 0xff, found & 0xff);
}
