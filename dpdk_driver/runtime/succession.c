#include "dpdk_driver/runtime/succession.h"

#include <errno.h>
#include <inttypes.h>
#include <rte_mbuf.h>
#include <stdio.h>
#include <unistd.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/conductor/resume/records.h"
#include "dpdk_driver/ethdev/device_string.h"
#include "dpdk_driver/runtime/options.h"

#define DISCARD_BURST 32
#define ASKING_NS (10 * RJ_SECOND)

static bool is_successor(const struct rj_driver *driver)
{
    return rj_inheritance_is_found(&driver->directory.inheritance);
}

static void adopt_sizes(struct rj_driver *driver)
{
    const struct rj_inheritance *inheritance = &driver->directory.inheritance;
    struct rj_cnc_plan *plan = &driver->settings.files.cnc;
    int32_t *receivers = &driver->settings.limits.receivers;
    struct rj_cnc_plan kept = inheritance->plan;
    kept.client_liveness_ns = plan->client_liveness_ns;
    int32_t rows = inheritance->state.identity.receiver_count;
    if (kept.command_capacity != plan->command_capacity ||
        kept.event_capacity != plan->event_capacity ||
        kept.counter_values_length != plan->counter_values_length ||
        kept.error_log_length != plan->error_log_length || *receivers > rows ||
        rj_state_file_length(rows, driver->settings.directory.state_length) >
            inheritance->state_mapping.length) {
        rj_logger_write(&driver->logger, RJ_SEVERITY_WARNING,
                        RJ_CNC_FILE
                        " and " RJ_STATE_FILE " keep their sizes, and "
                        "ramjet.limit.receivers its value, until a driver starts afresh");
    }
    *plan = kept;
    *receivers = (int32_t)rj_min(*receivers, rows);
}

static int32_t count_records(const struct rj_state_records *records, int32_t first, int32_t last)
{
    int32_t count = 0;
    for (int32_t index = 0; index < records->count; index++) {
        count += records->rows[index].kind >= first && records->rows[index].kind <= last;
    }
    return count;
}

static bool check_limits(const struct rj_state_records *records, const struct rj_limits *limits,
                         struct rj_fault *fault)
{
#define COUNT(kind) count_records(records, RJ_SAVED_##kind, RJ_SAVED_##kind)
    const struct {
        const char *name;
        int32_t used;
        int32_t limit;
    } rows[] = {
        {"clients", COUNT(CLIENT), limits->clients},
        {"publications", COUNT(PUBLICATION), limits->publications},
        {"images", COUNT(IMAGE), limits->images},
        {"registrations", COUNT(COUNTER) + COUNT(SUBSCRIPTION) + COUNT(PUBLISHER),
         limits->registrations},
        {"sockets", COUNT(SEND_ENDPOINT) + COUNT(SEND_SOCKET) + COUNT(TRANSPORT), limits->sockets},
        {"destinations", COUNT(DESTINATION), limits->destinations},
    };
#undef COUNT
    for (size_t index = 0; index < RJ_COUNT_OF(rows); index++) {
        if (rows[index].used > rows[index].limit) {
            return rj_fail(fault, RJ_FAULT_GENERIC,
                           "it has %d %s, and ramjet.limit.%s is %d; raise that", rows[index].used,
                           rows[index].name, rows[index].name, rows[index].limit);
        }
    }
    return true;
}

/* Peers send to the address that they have been seeing, so it must still be the port's. */
static bool check_socket(struct rj_binder *binder, const struct rj_saved_record *record,
                         struct rj_fault *fault)
{
    const struct rj_socket_record *was = &record->body.endpoint.socket;
    struct rj_socket_request request = {
        .path = was->path,
        .local = rj_address_is_set(&was->source) ? was->source : was->local,
    };
    struct rj_socket socket;
    request.local.port = 0;
    if (!rj_binder_open(binder, &request, &socket, fault)) {
        rj_fault_append(fault, " (for %.*s)", RJ_TEXT_ARGUMENTS(record->texts[0]));
        return false;
    }
    rj_binder_close(binder, &socket);
    return true;
}

/* No device is open yet, so the settings' ports are taken at their word. */
static bool check_sockets(const struct rj_state_records *records,
                          const struct rj_settings *settings, struct rj_fault *fault)
{
    struct rj_port present = {0};
    struct rj_port *ports[RJ_PATH_COUNT] = {0};
    for (int32_t path = 0; path < RJ_MAX_PORTS; path++) {
        ports[path] = settings->network.ports[path].is_used ? &present : NULL;
    }
    struct rj_socket_jobs sockets;
    bool can_serve = rj_socket_jobs_init(&sockets, settings, ports, 0) || rj_fail_memory(fault);
    for (int32_t index = 0; can_serve && index < records->count; index++) {
        int32_t kind = records->rows[index].kind;
        struct rj_saved_record record;
        if ((kind == RJ_SAVED_SEND_ENDPOINT || kind == RJ_SAVED_SEND_SOCKET ||
             kind == RJ_SAVED_TRANSPORT) &&
            rj_record_decode(&record, &records->rows[index])) {
            can_serve = check_socket(sockets.binder, &record, fault);
        }
    }
    rj_socket_jobs_destroy(&sockets);
    return can_serve;
}

bool rj_succession_check(struct rj_driver *driver, struct rj_fault *fault)
{
    const struct rj_state_records *records = &driver->directory.inheritance.records;
    if (!is_successor(driver)) {
        return true;
    }
    adopt_sizes(driver);
    return check_limits(records, &driver->settings.limits, fault) &&
           check_sockets(records, &driver->settings, fault);
}

/* Two processes can have an af_packet port on one interface, but not EAL's prefix. */
static bool needs_devices(const struct rj_settings *settings)
{
    for (int32_t path = 0; path < RJ_MAX_PORTS; path++) {
        const struct rj_port_settings *port = &settings->network.ports[path];
        struct rj_device_string string;
        if (port->is_used &&
            !(rj_device_string_parse(&string, port->device.device, &(struct rj_fault){0}) &&
              string.kind == RJ_DEVICE_AF_PACKET)) {
            return true;
        }
    }
    return settings->dpdk.prefix[0] != '\0';
}

/* fault->os_error is EBUSY if a driver still has the directory. */
static bool ask_for_directory(struct rj_driver *driver, bool with_devices, struct rj_fault *fault)
{
    const struct rj_predecessor_call *call = &driver->options->predecessor;
    const struct rj_inheritance *inheritance = &driver->directory.inheritance;
    /* That one may have deleted the logs that this one had made ready. */
    if (rj_load_acquire(&inheritance->cnc.client_table->resumptions) != inheritance->resumptions) {
        return rj_fail(fault, RJ_FAULT_GENERIC, "another driver took over meanwhile; try again");
    }
    return call->ask_to_let_go(call->context, driver->directory.path, with_devices, fault) &&
           rj_directory_lock(&driver->directory, fault);
}

static bool take_directory(struct rj_driver *driver, bool with_devices, struct rj_fault *fault)
{
    struct rj_inheritance *inheritance = &driver->directory.inheritance;
    if (!driver->directory.is_claimed) {
        rj_state_records_free(&inheritance->records);
        /* A driver that has only just started serves its clients before it listens. */
        int64_t deadline_ns = rj_system_ns(CLOCK_MONOTONIC) + ASKING_NS;
        while (!ask_for_directory(driver, with_devices, fault)) {
            if (fault->os_error != EBUSY || rj_system_ns(CLOCK_MONOTONIC) > deadline_ns) {
                return false;
            }
            rj_logger_write(&driver->logger, RJ_SEVERITY_INFO,
                            "the live driver has not let go; asking again");
        }
        /* It may have stopped for good while this one got ready, and deleted its files. */
        driver->takes_over = rj_inheritance_is_awaited(inheritance, fault);
        if (!driver->takes_over ||
            !rj_state_read(&inheritance->state, false, &inheritance->records, fault)) {
            return false;
        }
    }
    return rj_storage_lock(&driver->storage, fault);
}

bool rj_succession_take_devices(struct rj_driver *driver, struct rj_fault *fault)
{
    return !is_successor(driver) ||
           (!driver->directory.is_claimed && !needs_devices(&driver->settings)) ||
           take_directory(driver, true, fault);
}

static void name_huge_folder(struct rj_driver *driver)
{
    struct rj_state_header *header = driver->files.state.header;
    snprintf(header->huge_folder, sizeof(header->huge_folder), "%s",
             driver->storage.huge_folder.path.text);
    driver->storage.is_named = true;
    driver->files.cnc.client_table->resume_ms =
        (int32_t)rj_min(driver->settings.directory.driver_timeout_ms, INT32_MAX);
}

bool rj_succession_keep_state(struct rj_driver *driver, struct rj_fault *fault)
{
    struct rj_counter_store *store = &driver->counters.store;
    if (is_successor(driver)) {
        int32_t first_counter = driver->files.state.identity.first_counter;
        rj_counter_store_reserve(store, first_counter);
        return store->never_used == first_counter ||
               rj_fail(fault, RJ_FAULT_GENERIC,
                       RJ_CNC_FILE " has no room for the counters of so many more ports");
    }
    if (!driver->settings.directory.resumes) {
        return true;
    }
    if (!rj_control_files_add_state(&driver->files, &driver->directory, &driver->settings,
                                    rj_core_counters_leave_room(&driver->counters), fault)) {
        return false;
    }
    name_huge_folder(driver);
    return true;
}

static void prepare_logs(struct rj_driver *driver)
{
    const struct rj_state_records *records = &driver->directory.inheritance.records;
    for (int32_t index = 0; index < records->count; index++) {
        int32_t kind = records->rows[index].kind;
        struct rj_saved_record record;
        struct rj_job job = {.log.is_image = kind == RJ_SAVED_IMAGE};
        if ((kind == RJ_SAVED_PUBLICATION || kind == RJ_SAVED_IMAGE) &&
            rj_record_decode(&record, &records->rows[index]) &&
            rj_record_log_file(&record, &job.log.file)) {
            job.log.id = record.body.stream.id;
            job.log.is_sparse = record.body.stream.is_sparse;
            rj_old_logs_prepare(rj_log_store_old_logs(driver->logs), &job);
        }
    }
}

/* The predecessor has had these packets. Those that come from now on wait for this driver. */
static void discard_packets(const struct rj_paths *paths)
{
    for (int32_t path = 0; path < RJ_MAX_PORTS; path++) {
        struct rj_port *port = paths->ports[path];
        for (int left = port != NULL ? 2 * port->receive_ring : 0; left > 0;) {
            struct rte_mbuf *packets[DISCARD_BURST];
            uint16_t count = port->operations->receive(port, packets, DISCARD_BURST);
            rte_pktmbuf_free_bulk(packets, count);
            left = count > 0 ? left - count : 0;
        }
    }
}

bool rj_succession_resume(struct rj_driver *driver, struct rj_fault *fault)
{
    struct rj_inheritance *inheritance = &driver->directory.inheritance;
    if (!is_successor(driver)) {
        return true;
    }
    if (!driver->directory.is_claimed) {
        prepare_logs(driver);
        discard_packets(&driver->paths);
        if (!take_directory(driver, false, fault)) {
            return false;
        }
    }
    inheritance->state.header->trials++;
    if (!rj_control_files_take_over(&driver->files, inheritance, fault)) {
        return false;
    }
    name_huge_folder(driver);
    struct rj_now now = rj_clock_read(&driver->clock);
    if (!rj_core_resume(&driver->core, &inheritance->records, now, fault)) {
        return false;
    }
    rj_store_relaxed(&driver->files.cnc.header->pid, getpid());
    driver->files.cnc.header->client_liveness_ns = driver->settings.files.cnc.client_liveness_ns;
    driver->resumed_ns = now.ns;
    return true;
}

void rj_succession_finish(struct rj_driver *driver)
{
    struct rj_state_records *records = &driver->directory.inheritance.records;
    if (is_successor(driver)) {
        rj_directory_publish_files(&driver->directory);
        rj_control_files_fault_in(&driver->files);
        rj_logger_write(&driver->logger, RJ_SEVERITY_INFO,
                        "resumed %d clients, %d publications and %d images",
                        count_records(records, RJ_SAVED_CLIENT, RJ_SAVED_CLIENT),
                        count_records(records, RJ_SAVED_PUBLICATION, RJ_SAVED_PUBLICATION),
                        count_records(records, RJ_SAVED_IMAGE, RJ_SAVED_IMAGE));
        rj_state_records_free(records);
    }
}
