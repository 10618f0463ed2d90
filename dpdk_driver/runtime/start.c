#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/directory/predecessor.h"
#include "dpdk_driver/port/thread.h"
#include "dpdk_driver/runtime/driver.h"
#include "dpdk_driver/runtime/options.h"
#include "dpdk_driver/runtime/succession.h"
#include "dpdk_driver/runtime/tuning.h"

#define JOB_POLL_NS (100 * RJ_MICROSECOND)

static uint64_t random_seed(void)
{
    uint64_t seed;
    if (getrandom(&seed, sizeof(seed), GRND_NONBLOCK) != sizeof(seed)) {
        seed = (uint64_t)rj_system_ns(CLOCK_REALTIME) ^ (uint64_t)getpid() << 32;
    }
    return seed;
}

static void log_settings(struct rj_driver *driver, const struct rj_settings_reader *reader)
{
    char *text = NULL;
    size_t length = 0;
    FILE *stream = driver->settings.prints_configuration ? open_memstream(&text, &length) : NULL;
    if (stream != NULL) {
        rj_settings_print(reader, stream);
        fclose(stream);
        char *rest = NULL;
        for (char *line = strtok_r(text, "\n", &rest); line != NULL;
             line = strtok_r(NULL, "\n", &rest)) {
            rj_logger_write(&driver->logger, RJ_SEVERITY_INFO, "%s", line);
        }
        free(text);
    }
    const char *note;
    for (int32_t index = 0; (note = rj_settings_note(reader, index)) != NULL; index++) {
        rj_logger_write(&driver->logger, RJ_SEVERITY_INFO, "%s", note);
    }
}

static bool create_logger(struct rj_driver *driver, struct rj_fault *fault)
{
    return rj_logger_init(&driver->logger, driver->options->log, driver->options->log_context) ||
           rj_fail_memory(fault);
}

static bool read_settings(struct rj_driver *driver, struct rj_fault *fault)
{
    const struct rj_driver_options *options = driver->options;
    if (!rj_settings_resolve(options->reader, &driver->settings, fault)) {
        return false;
    }
    driver->logger.level = driver->settings.log_level;
    log_settings(driver, options->reader);
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof(allowed), &allowed);
    rj_placement_plan(&driver->placement, &driver->settings.threads, &allowed);
    if (!rj_placement_check(&driver->placement, fault)) {
        return false;
    }
    /* Threads that DPDK and the devices start take after this one, and so avoid agents' cores. */
    sched_setaffinity(0, sizeof(cpu_set_t), &driver->placement.helper_cpus);
    return true;
}

static bool make_control_files(struct rj_driver *driver, struct rj_fault *fault)
{
    int numa_node = rj_paths_numa_node(&driver->paths, &driver->settings, RJ_PATH_KERNEL);
    bool is_sparse = driver->settings.conductor.channel.options.is_sparse;
    bool has_files =
        rj_inheritance_is_found(&driver->directory.inheritance)
            ? rj_control_files_inherit(&driver->files, &driver->storage, fault)
            : rj_control_files_make(&driver->files, &driver->storage, numa_node, is_sparse, fault);
    if (!has_files ||
        !rj_control_files_add_measures(&driver->files, &driver->directory, &driver->settings.limits,
                                       fault) ||
        !rj_control_files_add_neighbours(&driver->files, &driver->directory, &driver->settings,
                                         fault)) {
        return false;
    }
    if (!rj_core_counters_init(&driver->counters, &driver->files.cnc, &driver->settings)) {
        return rj_fail_memory(fault);
    }
    driver->counters.store.pages = &driver->files.counter_pages;
    struct rj_statistics statistics = driver->counters.statistics;
    rj_counter_set(&statistics.system[RJ_SYSTEM_BYTES_MAPPED],
                   driver->files.cnc_file.mapping.length + driver->files.loss_file.length);
    rj_counter_set(&statistics.driver[RJ_DRIVER_HUGE_PAGE_FALLBACKS], driver->storage.fallbacks);
    return true;
}

static bool create_log_store(struct rj_driver *driver, struct rj_fault *fault)
{
    struct rj_log_store_parts parts = {
        .settings = &driver->settings,
        .storage = &driver->storage,
        .helper = &driver->helpers[RJ_LOG_HELPER],
        .statistics = driver->counters.statistics,
        .has_huge_pages = driver->files.is_huge && driver->storage.policy != RJ_HUGEPAGES_OFF,
    };
    for (int32_t path = 0; path < RJ_PATH_COUNT; path++) {
        parts.numa_nodes[path] = rj_paths_numa_node(&driver->paths, &driver->settings, path);
    }
    driver->logs = rj_log_store_create(&parts, fault);
    return driver->logs != NULL;
}

static bool create_host(struct rj_driver *driver, struct rj_fault *fault)
{
    driver->names = rj_names_create(&driver->settings.names, &driver->counters.store, fault);
    if (driver->names == NULL) {
        return false;
    }
    driver->capture = rj_capture_create(&(struct rj_capture_parts){
        .clock = &driver->clock,
        .directory = &driver->directory,
        .logger = &driver->logger,
        .kernel = driver->paths.kernel,
        .net = &driver->core.net,
        .requests = &driver->counters.statistics.driver[RJ_DRIVER_CAPTURES],
    });
    if (driver->capture == NULL || !rj_socket_jobs_init(&driver->sockets, &driver->settings,
                                                        driver->paths.ports, random_seed())) {
        return rj_fail_memory(fault);
    }
    driver->network = rj_network_jobs_create(&(struct rj_network_jobs_parts){
        .settings = &driver->settings,
        .clock = &driver->clock,
        .helper = &driver->helpers[RJ_NETWORK_HELPER],
        .sockets = &driver->sockets,
        .paths = &driver->paths,
        .names = driver->names,
        .capture = driver->capture,
        .statistics = driver->counters.statistics,
    });
    driver->housekeeper = (struct rj_housekeeper){
        .helper = &driver->helpers[RJ_HOUSEKEEPER],
        .logs = driver->logs,
        .files = &driver->files,
        .clients = {&driver->files.cnc, &driver->directory.presence},
    };
    driver->host = (struct rj_real_host){driver->helpers, &driver->sockets, driver->logs};
    return (driver->network != NULL && rj_housekeeper_init(&driver->housekeeper)) ||
           rj_fail_memory(fault);
}

static bool create_core(struct rj_driver *driver, struct rj_fault *fault)
{
    struct rj_socket_buffers buffers = rj_kernel_socket_buffers();
    struct rj_core_parts parts = {
        .settings = &driver->settings,
        .cnc = driver->files.cnc,
        .counters = &driver->counters,
        .loss_report = driver->files.loss_report,
        .measures = driver->files.measures_file.memory,
        .neighbour_rows = driver->files.neighbours_file.memory,
        .system_buffers = {.send_default = buffers.default_send,
                           .send_most = buffers.most_send,
                           .receive_default = buffers.default_receive,
                           .receive_most = buffers.most_receive},
        .host = rj_real_host_interface(&driver->host),
        .conductor_journal = driver->logger.conductor,
        .state = driver->files.state,
        .seed = random_seed(),
    };
    memcpy(parts.ports, driver->paths.ports, sizeof(parts.ports));
    rj_clock_calibrate(&driver->clock);
    return rj_core_create(&driver->core, &parts, rj_clock_read(&driver->clock), fault);
}

/* Until the agents run, the caller plays the conductor. */
static bool do_job(struct rj_driver *driver, struct rj_job *job, struct rj_fault *fault)
{
    struct rj_host host = rj_real_host_interface(&driver->host);
    if (host.start(host.context, job) == RJ_JOB_STARTED) {
        while (host.collect(host.context) == NULL) {
            rj_sleep(JOB_POLL_NS);
        }
    }
    *fault = job->fault;
    return !job->has_failed;
}

static bool find_gossip_address(struct rj_driver *driver, struct rj_address *address,
                                struct rj_fault *fault)
{
    const struct rj_interface_pattern *pattern = &driver->settings.names.gossip.interface;
    *address = pattern->where.address;
    /* A whole address is bound as written, as an endpoint is: no interface lists 127.0.0.2. */
    if (rj_address_is_set(address) && (rj_address_is_wildcard(address) || pattern->prefix < 0)) {
        return true;
    }
    struct rj_job job = {
        .kind = RJ_JOB_FIND_INTERFACE,
        .interface = {.pattern = *pattern,
                      .family = rj_address_is_set(address) ? address->family : RJ_FAMILY_IPV4},
    };
    bool is_found = do_job(driver, &job, fault);
    *address = job.interface.address;
    return is_found;
}

/* Its socket stays open until the paths are closed. */
static bool start_gossip(struct rj_driver *driver, struct rj_fault *fault)
{
    if (rj_names_gossip(driver->names) == NULL) {
        return true;
    }
    struct rj_host host = rj_real_host_interface(&driver->host);
    struct rj_job job = {.kind = RJ_JOB_OPEN_SOCKET, .socket.request.agent = RJ_NET_NAMES};
    struct rj_socket_request *request = &job.socket.request;
    const struct rj_bootstrap_neighbours *bootstrap = &driver->settings.names.gossip.bootstrap;
    struct rj_address peer = {0};
    if (bootstrap->count > 0) {
        peer = bootstrap->rows[0].address;
    }
    if (!find_gossip_address(driver, &request->local, fault) ||
        (request->path = host.route(host.context, &request->local, &peer, fault)) < 0 ||
        !do_job(driver, &job, fault)) {
        rj_fault_append(fault, " (for aeron.driver.resolver.interface)");
        return false;
    }
    rj_net_attach(driver->core.net, &job.socket.socket, 0, rj_clock_read(&driver->clock));
    rj_network_jobs_start_gossip(driver->network, rj_net_agent_of(driver->core.net, RJ_NET_NAMES),
                                 &job.socket.socket);
    return true;
}

static bool start_helpers(struct rj_driver *driver, struct rj_fault *fault)
{
    const cpu_set_t *cpus = &driver->placement.helper_cpus;
    bool is_started = rj_logger_start(&driver->logger, cpus, fault);
    for (int index = 0; is_started && index < RJ_HELPER_COUNT; index++) {
        is_started = rj_helper_start(&driver->helpers[index], cpus, fault);
    }
    if (is_started && driver->resumed_ns != 0) {
        rj_helper_send(&driver->helpers[RJ_LOG_HELPER],
                       &(struct rj_helper_message){.kind = RJ_HELPER_SWEEP_LOGS});
    }
    for (int32_t path = 0; is_started && path < RJ_MAX_PORTS; path++) {
        struct rj_device *device = driver->paths.devices[path];
        is_started = device == NULL ||
                     rj_device_start_tending(device, driver->counters.paths[path], cpus, fault);
    }
    return is_started;
}

static bool start_agents(struct rj_driver *driver, struct rj_fault *fault)
{
    struct rj_kernel *kernel = driver->paths.kernel;
    struct rj_agents_parts parts = {
        .placement = &driver->placement,
        .settings = &driver->settings.threads,
        .core = &driver->core,
        .clock = &driver->clock,
        .statistics = driver->counters.statistics,
        .conductor_timer = {rj_driver_poll, driver},
        .receive_descriptor = kernel != NULL ? rj_kernel_wait_descriptor(kernel) : -1,
        .has_streams = driver->resumed_ns != 0,
    };
    rj_warn_of_remote_cores(&driver->placement, &driver->paths, &driver->logger);
    return rj_agents_start(&driver->agents, &parts, fault);
}

/* False, with no fault, if the directory has no live driver. */
static bool visit_live_driver(struct rj_driver *driver, struct rj_fault *fault)
{
    struct rj_directory *directory = &driver->directory;
    const struct rj_directory_settings *settings = &driver->settings.directory;
    if (!settings->resumes) {
        return rj_fail(fault, RJ_FAULT_GENERIC, "--take-over needs ramjet.resume=on");
    }
    if (!rj_directory_visit(directory, settings, fault)) {
        return false;
    }
    if (!rj_predecessor_holds_lock(directory->path)) {
        fault->code = RJ_FAULT_NONE;
        return false;
    }
    if (rj_inheritance_find(&directory->inheritance, directory->path, settings, true, fault)) {
        return true;
    }
    if (fault->os_error == ENOENT) {
        rj_fault_set(fault, RJ_FAULT_GENERIC, 0,
                     "the driver in %s was not started with ramjet.resume=on, so it can only be "
                     "stopped",
                     directory->path);
    }
    return false;
}

static bool claim_directory(struct rj_driver *driver, struct rj_fault *fault)
{
    struct rj_directory_settings settings = driver->settings.directory;
    if (driver->options->predecessor.ask_to_let_go != NULL && !driver->starts_afresh) {
        driver->takes_over = visit_live_driver(driver, fault);
        if (driver->takes_over || fault->code != RJ_FAULT_NONE) {
            return driver->takes_over;
        }
    }
    settings.resumes &= !driver->starts_afresh;
    return rj_directory_claim(&driver->directory, &settings, &driver->logger, fault);
}

static bool open_storage(struct rj_driver *driver, struct rj_fault *fault)
{
    return rj_storage_open(&driver->storage, &driver->directory, &driver->settings, &driver->logger,
                           fault);
}

static bool open_devices(struct rj_driver *driver, struct rj_fault *fault)
{
    struct rj_file_path mount = driver->storage.huge_folder.path;
    rj_file_path_ascend(&mount);
    struct rj_eal_choice eal = driver->options->eal;
    eal.huge_directory = mount.text[0] != '\0' ? mount.text : NULL;
    driver->paths.journal = driver->logger.shared;
    return rj_paths_open_devices(&driver->paths, &driver->settings, &eal, &driver->placement,
                                 fault);
}

static bool open_kernel_path(struct rj_driver *driver, struct rj_fault *fault)
{
    return rj_paths_open_kernel(&driver->paths, &driver->settings, &driver->placement,
                                driver->counters.paths[RJ_PATH_KERNEL], fault);
}

static bool lock_memory(struct rj_driver *driver, struct rj_fault *fault)
{
    return rj_lock_memory(&driver->settings, &driver->placement, &driver->logger, fault);
}

/* A start, step by step. rj_driver_close() undoes any number of them. */
static const struct step {
    bool (*take)(struct rj_driver *driver, struct rj_fault *fault);
    enum rj_driver_error_code failure;
    bool judges_inheritance; /* a start afresh may succeed where it fails */
} steps[] = {
    {create_logger, RJ_DRIVER_ERROR_MEMORY},
    {read_settings, RJ_DRIVER_ERROR_SETTING},
    /* These take what only one driver can hold. */
    {claim_directory, RJ_DRIVER_ERROR_DIRECTORY},
    {rj_succession_check, RJ_DRIVER_ERROR_DIRECTORY, true},
    {open_storage, RJ_DRIVER_ERROR_MEMORY},
    {rj_succession_take_devices, RJ_DRIVER_ERROR_DIRECTORY},
    {open_devices, RJ_DRIVER_ERROR_DEVICE},
    /* These make the shared files. Clients wait until cnc.dat is published. */
    {make_control_files, RJ_DRIVER_ERROR_DIRECTORY, true},
    {create_log_store, RJ_DRIVER_ERROR_DIRECTORY},
    /* These build what is private to the process. */
    {open_kernel_path, RJ_DRIVER_ERROR_MEMORY},
    {create_host, RJ_DRIVER_ERROR_MEMORY},
    {rj_succession_keep_state, RJ_DRIVER_ERROR_DIRECTORY, true},
    {create_core, RJ_DRIVER_ERROR_MEMORY},
    {lock_memory, RJ_DRIVER_ERROR_MEMORY},
    {rj_succession_resume, RJ_DRIVER_ERROR_DIRECTORY, true},
    /* Between the helpers' start and the agents', this thread can have jobs done. */
    {start_helpers, RJ_DRIVER_ERROR_SYSTEM},
    {start_gossip, RJ_DRIVER_ERROR_SYSTEM},
    {start_agents, RJ_DRIVER_ERROR_SYSTEM},
};

/* NULL, or the step that failed. */
static const struct step *build(struct rj_driver *driver, struct rj_fault *fault)
{
    for (const struct step *step = steps; step < steps + RJ_COUNT_OF(steps); step++) {
        if (!step->take(driver, fault)) {
            return step;
        }
        /* Streams are waiting by then, and the log's thread is about to start. */
        if (driver->resumed_ns == 0) {
            rj_logger_flush(&driver->logger);
        }
    }
    return NULL;
}

static enum rj_driver_error_code error_of(const struct step *step, const struct rj_fault *fault)
{
    if (step->take == claim_directory && fault->os_error == EBUSY) {
        return RJ_DRIVER_ERROR_DIRECTORY_IN_USE;
    }
    return fault->code == RJ_FAULT_STORAGE_SPACE ? RJ_DRIVER_ERROR_MEMORY : step->failure;
}

static void announce(struct rj_driver *driver)
{
    rj_paths_announce(&driver->paths, &driver->settings);
    driver->telemetry =
        (struct rj_telemetry){driver->directory.path, &driver->settings, &driver->counters};
    rj_telemetry_add(&driver->telemetry);
    rj_cnc_publish(&driver->files.cnc, rj_system_epoch_ms());
    driver->is_published = true;
    rj_succession_finish(driver);
    rj_logger_write(&driver->logger, RJ_SEVERITY_INFO,
                    "Ramjet %s is ready in %s: %s threading, %s pages, pid %d", rj_driver_version(),
                    driver->directory.path, rj_threading_mode_name(driver->settings.threads.mode),
                    driver->files.is_huge ? "huge" : "ordinary", getpid());
    rj_logger_flush(&driver->logger);
}

static struct rj_driver *start(const struct rj_driver_options *options, bool *starts_afresh,
                               struct rj_driver_error *error)
{
    struct rj_fault fault = {0};
    struct rj_driver *driver =
        options != NULL && !options->lacks_memory ? rj_allocate_lines(sizeof(*driver)) : NULL;
    if (driver == NULL) {
        rj_fail_memory(&fault);
        rj_driver_report(error, RJ_DRIVER_ERROR_MEMORY, &fault);
        return NULL;
    }
    driver->options = options;
    driver->starts_afresh = *starts_afresh;
    driver->terminating = options->terminating;
    rj_clock_init(&driver->clock);
    cpu_set_t own_cpus;
    sched_getaffinity(0, sizeof(own_cpus), &own_cpus);
    const struct step *failed = build(driver, &fault);
    driver->options = NULL;
    sched_setaffinity(0, sizeof(own_cpus), &own_cpus);
    if (failed == NULL) {
        announce(driver);
        return driver;
    }
    *starts_afresh = failed->judges_inheritance && !driver->takes_over &&
                     rj_inheritance_is_found(&driver->directory.inheritance);
    if (*starts_afresh) {
        rj_logger_write(&driver->logger, RJ_SEVERITY_WARNING,
                        "starting afresh, without the last driver's streams: %s", fault.text);
    } else if (driver->takes_over) {
        struct rj_fault cause = fault;
        rj_fault_set(&fault, cause.code, 0, "cannot take over, so the live driver goes on: %s",
                     cause.text);
    }
    rj_driver_close(driver);
    rj_driver_report(error, error_of(failed, &fault), &fault);
    return NULL;
}

struct rj_driver *rj_driver_start(const struct rj_driver_options *options,
                                  struct rj_driver_error *error)
{
    bool starts_afresh = false;
    struct rj_driver *driver = start(options, &starts_afresh, error);
    return driver == NULL && starts_afresh ? start(options, &starts_afresh, error) : driver;
}
