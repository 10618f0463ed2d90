#include "tests/sim/node.h"

#include <inttypes.h>
#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/settings/reader.h"
#include "shm/presence.h"

#define KIB 1024
#define LOSS_REPORT_LENGTH (16 * KIB)
#define SOCKET_BUFFER (4 * KIB * KIB)
#define ANY_TYPE (-1)
#define EVENT_RINGS 6 /* later clients share the broadcast buffer */

static const char small_settings[] = "ramjet.kernel.path=off\n"
                                     "aeron.term.buffer.length=64k\n"
                                     "aeron.ipc.term.buffer.length=64k\n"
                                     "ramjet.limit.clients=16\n"
                                     "ramjet.limit.publications=64\n"
                                     "ramjet.limit.images=64\n"
                                     "ramjet.limit.registrations=256\n"
                                     "ramjet.limit.sockets=64\n"
                                     "ramjet.limit.destinations=64\n"
                                     "ramjet.limit.receivers=128\n"
                                     "ramjet.limit.neighbours=32\n"
                                     "ramjet.limit.remote.term.length=1m\n";

static int64_t or_default(int64_t value, int64_t fallback)
{
    return value != 0 ? value : fallback;
}

static void read_settings(struct sim_node *node, const struct sim_node_plan *plan)
{
    struct sim_world *world = node->world;
    const char *texts[SIM_MAX_ADAPTERS + 2] = {small_settings, plan->settings};
    for (int path = 0; path <= plan->has_second_port; path++) {
        texts[2 + path] = sim_text(
            world, "ramjet.port.%d.device=net_null%d\nramjet.port.%d.address=10.0.%d.%d/24\n", path,
            path, path, path, world->node_count);
    }
    struct rj_settings_reader *reader = rj_settings_reader_create();
    struct rj_fault fault;
    bool is_read = true;
    for (size_t index = 0; is_read && index < RJ_COUNT_OF(texts); index++) {
        is_read = texts[index] == NULL ||
                  rj_settings_read_text(reader, node->name, rj_text_of(texts[index]), &fault);
    }
    is_read = is_read && rj_settings_resolve(reader, node->settings, &fault);
    rj_settings_reader_destroy(reader);
    SIM_REQUIRE(world, is_read, "%s", fault.text);

    /* Smaller than an operator may ask for, so that they are quick to make and easy to fill. */
    struct rj_cnc_plan *cnc = &node->settings->files.cnc;
    cnc->command_capacity = or_default(plan->command_capacity, 16 * KIB);
    cnc->event_capacity = or_default(plan->event_capacity, 64 * KIB);
    cnc->counter_values_length =
        or_default(plan->counters, 640) * (int64_t)sizeof(struct rj_counter);
    cnc->error_log_length = 64 * KIB;
    cnc->event_ring_count =
        plan->has_no_event_rings ? 0 : (int32_t)rj_min(cnc->event_ring_count, EVENT_RINGS);
}

static unsigned take_down(struct sim_node *node);

static void switch_adapters(struct sim_node *node, bool is_on)
{
    for (int path = 0; path < SIM_MAX_ADAPTERS && node->adapters[path] != NULL; path++) {
        node->adapters[path]->is_on = is_on;
    }
}

/* The duty cycle runs to its end, and all that it did from here on is then undone. */
static void count_write(void *context)
{
    struct sim_node *node = context;
    if (node->writes_left > 0 && --node->writes_left == 0) {
        node->is_dying = true;
        sim_files_save(node->world, node->name);
        switch_adapters(node, false);
    }
}

void sim_node_interrupt(struct sim_node *node)
{
    SIM_TRACE(node->world, "%s is killed%s", node->name, node->is_dying ? " in a commit" : "");
    if (!node->is_dying) {
        sim_files_save(node->world, node->name);
    }
    node->writes_left = 0;
    node->host.keeps_logs = true;
    rj_conductor_leave(node->core.conductor);
    take_down(node);
    SIM_REQUIRE(node->world, !sim_files_restore(node->world) || node->is_dying,
                "%s writes to its files as it leaves them", node->name);
    node->host.keeps_logs = false;
    node->is_dying = false;
    node->file->locks[RJ_PRESENCE_DRIVER] = NULL;
}

static int end_cycle(struct sim_node *node, int work)
{
    if (node->is_dying) {
        sim_node_interrupt(node);
    }
    return work;
}

static int run_conductor(void *context)
{
    struct sim_node *node = context;
    sim_audit_commands(&node->audit);
    int work = end_cycle(node, rj_conductor_work(node->core.conductor, node->world->now));
    sim_audit_events(&node->audit);
    return work;
}

static int run_sender(void *context)
{
    struct sim_node *node = context;
    return end_cycle(node, rj_sender_work(node->core.sender, node->world->now));
}

static int run_receiver(void *context)
{
    struct sim_node *node = context;
    return rj_receiver_work(node->core.receiver, node->world->now);
}

static void find_departures(struct sim_node *node)
{
    for (int32_t index = 0; index < rj_client_table_extent(node->cnc.client_table); index++) {
        struct rj_client_slot *slot = &node->cnc.client_table->slots[index];
        if (slot->client_id != 0 && node->file->locks[RJ_PRESENCE_SLOT(index)] == NULL) {
            slot->departed_id = slot->client_id;
            sim_audit_forget_client(&node->audit, slot->client_id);
        }
    }
}

static int run_housekeeper(void *context)
{
    struct sim_node *node = context;
    for (int path = 0; path < SIM_MAX_ADAPTERS && node->adapters[path] != NULL; path++) {
        sim_adapter_work(node->adapters[path]);
    }
    if (node->file->has_unlocked) {
        node->file->has_unlocked = false;
        find_departures(node);
    }
    struct rj_journal_line line;
    while (node->journal != NULL && rj_journal_read(node->journal, &line)) {
        SIM_TRACE(node->world, "%s says: %s", node->name, line.text);
        if (node->log != NULL) {
            node->log = sim_text(node->world, "%s%s\n", node->log, line.text);
        }
    }
    return 0;
}

static void make_state(struct sim_node *node)
{
    if (node->state_file != NULL) {
        sim_file_delete(node->state_file);
    }
    struct rj_state_identity identity = {
        .first_counter = rj_core_counters_leave_room(&node->counters),
        .receiver_count = node->settings->limits.receivers,
    };
    int64_t length = rj_state_file_length(
        identity.receiver_count, node->state_cells * (int64_t)sizeof(struct rj_state_cell));
    node->state_file = sim_file_create(
        node->world, sim_text(node->world, "%s/" RJ_STATE_FILE, node->name), length);
    rj_state_file_format(&node->state, node->state_file->mapping.memory, length, identity);
    node->cnc.client_table->resume_ms = (int32_t)node->settings->directory.driver_timeout_ms;
}

static void make_cnc(struct sim_node *node)
{
    struct sim_world *world = node->world;
    if (node->file != NULL) {
        node->cnc.commands.trailer->heartbeat_epoch_ms = RJ_HEARTBEAT_SHUT_DOWN;
        sim_file_delete(node->file);
    }
    const struct rj_cnc_plan *plan = &node->settings->files.cnc;
    node->file = sim_file_create(world, sim_text(world, "%s/" RJ_CNC_FILE, node->name),
                                 rj_cnc_length(plan, RJ_PAGE_MIN));
    node->file->locks = rj_allocate(RJ_PRESENCE_SLOT(RJ_CLIENT_SLOTS) * sizeof(void *));
    node->file->locks[RJ_PRESENCE_DRIVER] = node;
    rj_cnc_format(&node->cnc, node->file->mapping.memory, plan, RJ_PAGE_MIN, 1,
                  rj_epoch_ms(world->now));
    rj_core_counters_init(&node->counters, &node->cnc, node->settings);
    memset(node->loss_report.records, 0, LOSS_REPORT_LENGTH);
    sim_audit_end(&node->audit);
    sim_files_sweep(world, node->name);
    if (node->state_cells > 0) {
        make_state(node);
    }
    node->audit = (struct sim_audit){.world = world, .name = node->name, .cnc = &node->cnc};
}

static struct rj_measures *make_measures(struct sim_node *node)
{
    int32_t legs = rj_measured_legs(&node->settings->limits);
    int32_t destinations = rj_measured_destinations(&node->settings->limits);
    int64_t alignment = _Alignof(struct rj_measures);
    void *memory = sim_allocate(node->world,
                                (size_t)(rj_measures_length(legs, destinations) + alignment), NULL);
    return rj_measures_format((void *)rj_align((intptr_t)memory, alignment), legs, destinations);
}

static void create_core(struct sim_node *node)
{
    struct sim_world *world = node->world;
    node->state.before_write = count_write;
    node->state.context = node;
    struct rj_core_parts parts = {
        .settings = node->settings,
        .cnc = node->cnc,
        .counters = &node->counters,
        .loss_report = node->loss_report,
        .measures = make_measures(node),
        .system_buffers = {SOCKET_BUFFER, SOCKET_BUFFER, SOCKET_BUFFER, SOCKET_BUFFER},
        .host = sim_host_interface(&node->host),
        .conductor_journal = node->journal,
        .state = node->state,
        .queue_capacity = node->state_cells > 0 ? 31 : 0, /* it starts often */
        .seed = rj_random_next(&world->random),
    };
    for (int path = 0; path < SIM_MAX_ADAPTERS && node->adapters[path] != NULL; path++) {
        node->adapters[path]->is_on = true;
        parts.ports[path] = &node->adapters[path]->port;
    }
    node->host.is_stopping = false;
    rj_socket_jobs_init(&node->host.sockets, node->settings, parts.ports,
                        rj_random_next(&world->random));
    struct rj_fault fault;
    SIM_REQUIRE(world, rj_core_create(&node->core, &parts, world->now, &fault), "%s", fault.text);
    node->file->locks[RJ_PRESENCE_DRIVER] = node;
    node->is_running = true;
    sim_add_actor(world, &node->conductor);
    sim_add_actor(world, &node->sender);
    sim_add_actor(world, &node->receiver);
    sim_add_actor(world, &node->housekeeper);
}

void sim_node_start(struct sim_node *node)
{
    SIM_TRACE(node->world, "%s starts", node->name);
    make_cnc(node);
    create_core(node);
    rj_cnc_publish(&node->cnc, rj_epoch_ms(node->world->now));
    node->counters_at_start = sim_count_counters(node, ANY_TYPE);
}

bool sim_node_resume(struct sim_node *node, struct rj_fault *fault)
{
    SIM_TRACE(node->world, "%s resumes", node->name);
    const struct rj_mapping *mapping = &node->state_file->mapping;
    struct rj_state_records records = {0};
    bool has_resumed =
        rj_state_file_attach(&node->state, mapping->memory, mapping->length, fault) &&
        rj_state_read(&node->state, false, &records, fault);
    if (has_resumed) {
        rj_core_counters_init(&node->counters, &node->cnc, node->settings);
        rj_counter_store_reserve(&node->counters.store, node->state.identity.first_counter);
        create_core(node);
        node->host.is_stopping = true;
        has_resumed = rj_core_resume(&node->core, &records, node->world->now, fault);
        node->host.is_stopping = false;
        if (has_resumed) {
            sim_files_sweep(node->world, node->name);
        }
        if (!has_resumed || node->is_dying) {
            sim_node_interrupt(node);
        }
        sim_audit_events(&node->audit);
    }
    RJ_LIST_EACH (file, &node->world->files, struct sim_file, link) {
        file->is_kept = false;
    }
    rj_state_records_free(&records);
    return has_resumed;
}

void sim_node_outage(struct sim_node *node, int64_t writes, int64_t duration_ns)
{
    struct sim_world *world = node->world;
    struct rj_fault fault;
    int64_t deadline_ns = world->now.ns + 5 * RJ_MILLISECOND;
    for (node->writes_left = writes; node->writes_left > 0 && world->now.ns < deadline_ns;) {
        sim_run(world, 200 * RJ_MICROSECOND);
    }
    if (node->is_running) {
        sim_node_interrupt(node);
    }
    sim_run(world, duration_ns);
    /* Successors are killed as well, in their first commit. */
    while (!node->is_running) {
        node->writes_left = sim_chance(world, 0.2) ? sim_between(world, 1, 100) : 0;
        SIM_REQUIRE(world, sim_node_resume(node, &fault), "%s", fault.text);
        node->writes_left = 0;
    }
}

/* Returns how many mbufs were left. */
static unsigned take_down(struct sim_node *node)
{
    node->is_running = false;
    sim_remove_actor(node->world, &node->conductor);
    sim_remove_actor(node->world, &node->sender);
    sim_remove_actor(node->world, &node->receiver);
    sim_remove_actor(node->world, &node->housekeeper);
    node->host.is_stopping = true;
    rj_core_destroy(&node->core);
    rj_socket_jobs_destroy(&node->host.sockets);
    rj_core_counters_destroy(&node->counters);
    unsigned mbufs = 0;
    for (int path = 0; path < SIM_MAX_ADAPTERS && node->adapters[path] != NULL; path++) {
        node->adapters[path]->is_on = false;
        mbufs += sim_adapter_drain(node->adapters[path]);
    }
    return mbufs;
}

void sim_node_stop(struct sim_node *node, bool is_killed)
{
    SIM_TRACE(node->world, "%s %s", node->name, is_killed ? "is killed" : "stops");
    if (is_killed) {
        sim_files_save(node->world, node->name);
    }
    unsigned mbufs = take_down(node);
    node->cnc.commands.trailer->heartbeat_epoch_ms = RJ_HEARTBEAT_SHUT_DOWN;
    node->file->locks[RJ_PRESENCE_DRIVER] = NULL;
    sim_files_restore(node->world);
    const struct sim_host *host = &node->host;
    SIM_REQUIRE(node->world,
                mbufs == 0 && host->log_count == 0 && host->socket_count == 0 &&
                    host->job_count == 0,
                "%s stops and leaves %u mbufs, %d logs, %d sockets and %d jobs", node->name, mbufs,
                host->log_count, host->socket_count, host->job_count);
}

static void end_node(void *object)
{
    struct sim_node *node = object;
    if (node->is_running) {
        take_down(node);
    }
    sim_audit_end(&node->audit);
    sim_files_sweep(node->world, node->name);
    if (node->file != NULL) {
        sim_file_delete(node->file);
    }
    if (node->state_file != NULL) {
        sim_file_delete(node->state_file);
    }
    if (node->journal != NULL) {
        rj_journal_destroy(node->journal);
    }
}

struct sim_node *sim_node(struct sim_world *world, struct sim_node_plan plan)
{
    SIM_REQUIRE(world, world->node_count < SIM_MAX_NODES, "too many nodes");
    int number = world->node_count + 1;
    /* The adapters come first, so that they end last. */
    struct sim_adapter *adapters[SIM_MAX_ADAPTERS] = {0};
    for (int path = 0; path <= plan.has_second_port; path++) {
        adapters[path] =
            sim_adapter_create(world, sim_address(sim_text(world, "10.0.%d.%d", path, number)).ipv4,
                               (uint16_t)or_default(plan.receive_ring, 512),
                               (uint16_t)or_default(plan.transmit_queues, RJ_PORT_MOST_QUEUES));
    }
    struct sim_node *node = sim_allocate(world, sizeof(*node), end_node);
    world->nodes[world->node_count++] = node;
    *node = (struct sim_node){
        .world = world,
        .name = sim_text(world, "/node%d", number),
        .address = sim_text(world, "10.0.0.%d", number),
        .settings = sim_allocate(world, sizeof(*node->settings), NULL),
        .adapters = {adapters[0], adapters[1]},
        .conductor = {run_conductor, node},
        .sender = {run_sender, node},
        .receiver = {run_receiver, node},
        .housekeeper = {run_housekeeper, node},
        .loss_report = {sim_allocate(world, LOSS_REPORT_LENGTH, NULL), LOSS_REPORT_LENGTH},
        .state_cells = plan.resumes ? (int32_t)or_default(plan.state_cells, 512) : 0,
        .log = plan.keeps_log ? "" : NULL,
        .journal = world->traces || plan.keeps_log ? rj_journal_create(NULL) : NULL,
    };
    node->host = (struct sim_host){.world = world, .directory = node->name};
    read_settings(node, &plan);
    sim_node_start(node);
    return node;
}

const char *sim_node_leftover(struct sim_node *node)
{
    if (rj_conductor_resource_count(node->core.conductor) != 0) {
        return "the conductor's resources";
    }
    if (rj_sender_resource_count(node->core.sender) != 0) {
        return "the sender's resources";
    }
    if (rj_receiver_resource_count(node->core.receiver) != 0) {
        return "the receiver's resources";
    }
    if (node->host.log_count != 0 || node->host.socket_count != 0) {
        return node->host.log_count != 0 ? "a log" : "a socket";
    }
    if (sim_count_counters(node, ANY_TYPE) != node->counters_at_start) {
        return "a counter";
    }
    for (int32_t index = 0; index < rj_client_table_extent(node->cnc.client_table); index++) {
        if (node->cnc.client_table->slots[index].client_id != 0) {
            return "a client slot";
        }
    }
    if (sim_port_counter(node, RJ_PORT_GROUPS) != 0) {
        return "a multicast group";
    }
    return rj_command_ring_used(&node->cnc.commands) != 0 ? "a command" : NULL;
}

int64_t sim_system_counter(const struct sim_node *node, enum rj_system_counter counter)
{
    return node->counters.statistics.system[counter].value;
}

int64_t sim_driver_counter(const struct sim_node *node, enum rj_driver_counter counter)
{
    return node->counters.statistics.driver[counter].value;
}

int64_t sim_port_counter(const struct sim_node *node, enum rj_port_counter counter)
{
    int64_t sum = 0;
    for (int path = 0; path < SIM_MAX_ADAPTERS && node->adapters[path] != NULL; path++) {
        sum += node->counters.paths[path][counter].value;
    }
    return sum;
}

static int scan_counters(const struct sim_node *node, int32_t type, int64_t *last_value)
{
    const struct rj_counters *counters = &node->cnc.counters;
    int count = 0;
    for (int32_t id = rj_counters_next(counters, RJ_NO_COUNTER); id != RJ_NO_COUNTER;
         id = rj_counters_next(counters, id)) {
        if (type == ANY_TYPE || counters->metadata[id].type == type) {
            *last_value = counters->values[id].value;
            count++;
        }
    }
    return count;
}

int sim_count_counters(const struct sim_node *node, int32_t type)
{
    int64_t value;
    return scan_counters(node, type, &value);
}

int64_t sim_sole_counter(const struct sim_node *node, int32_t type)
{
    int64_t value = 0;
    int count = scan_counters(node, type, &value);
    SIM_REQUIRE(node->world, count == 1, "%s has %d counters of type %d", node->name, count, type);
    return value;
}

int64_t sim_errors_with(const struct sim_node *node, const char *fragment)
{
    int64_t count = 0;
    struct rj_error_entry entry;
    for (int64_t offset = 0; rj_error_log_next(&node->cnc.errors, &offset, &entry);) {
        if (memmem(entry.text.bytes, (size_t)entry.text.length, fragment, strlen(fragment))) {
            count += entry.count;
        }
    }
    return count;
}

int sim_lines_with(const struct sim_node *node, const char *fragment)
{
    int count = 0;
    for (const char *at = node->log; (at = strstr(at, fragment)) != NULL; at++) {
        count++;
    }
    return count;
}

void sim_print_errors(const struct sim_node *node)
{
    struct rj_error_entry entry;
    for (int64_t offset = 0; rj_error_log_next(&node->cnc.errors, &offset, &entry);) {
        sim_print(node->world, "%s logged %d times: %.*s", node->name, entry.count,
                  (int)entry.text.length, entry.text.bytes);
    }
}
