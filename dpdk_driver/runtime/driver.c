#include "dpdk_driver/runtime/driver.h"
#include "dpdk_driver/port/thread.h"

#include <stdlib.h>

#define TRIAL_NS (100 * RJ_MILLISECOND)
#define PROBATION_NS (60 * RJ_SECOND)
#define STOP_POLL_NS (200 * RJ_MICROSECOND)

bool rj_driver_needs_invoking(const struct rj_driver *driver)
{
    return driver->settings.threads.mode == RJ_THREADING_INVOKER;
}

static __attribute__((noinline)) bool begin_invoking(struct rj_driver *driver)
{
    if (!rj_driver_needs_invoking(driver)) {
        return false;
    }
    /* The thread is the application's, and may serve other drivers, so it keeps its lcore id. */
    rj_eal_join();
    driver->invoked = &driver->agents.runners[0];
    rj_store_relaxed(&driver->invoked->duty.last_ns, rj_clock_read(&driver->clock).ns);
    return true;
}

int rj_driver_work(struct rj_driver *driver)
{
    if (rj_unlikely(driver->invoked == NULL) && !begin_invoking(driver)) {
        return 0;
    }
    return rj_duty_cycle(&driver->invoked->duty);
}

void rj_driver_idle(struct rj_driver *driver, int work)
{
    if (driver->invoked != NULL) {
        rj_idle_after(&driver->invoked->idle, work);
    } else if (work <= 0) {
        rj_sleep(RJ_MILLISECOND);
    }
}

const char *rj_driver_directory(const struct rj_driver *driver)
{
    return driver->directory.path;
}

bool rj_driver_is_terminating(const struct rj_driver *driver)
{
    return rj_conductor_is_terminating(driver->core.conductor);
}

bool rj_driver_link_is_up(const struct rj_driver *driver, int port)
{
    return port >= 0 && port < RJ_MAX_PORTS && driver->paths.ports[port] != NULL &&
           rj_load_acquire(&driver->paths.ports[port]->link_epoch) % 2 == 1;
}

int64_t rj_driver_stalled_ns(const struct rj_driver *driver)
{
    return rj_max(rj_helper_busy_ns(&driver->helpers[RJ_HOUSEKEEPER]),
                  rj_clock_read(&driver->clock).ns - rj_agents_last_cycle_ns(&driver->agents));
}

void rj_driver_poll(void *context)
{
    struct rj_driver *driver = context;
    rj_clock_follow_wall(&driver->clock);
    if (driver->resumed_ns != 0 && driver->files.state.header->trials != 0 &&
        rj_clock_read(&driver->clock).ns - driver->resumed_ns >= TRIAL_NS) {
        driver->files.state.header->trials = 0;
    }
    rj_housekeeper_poll(&driver->housekeeper);
    rj_network_jobs_poll(driver->network);
    rj_conductor_call_poll(&driver->call);
    rj_counter_set(&driver->counters.statistics.driver[RJ_DRIVER_JOURNAL_DROPS],
                   rj_counter_get(&driver->logger.lost));
    if (driver->terminating != NULL && rj_driver_is_terminating(driver)) {
        rj_wakeup_signal(driver->terminating);
    }
}

void rj_driver_note_crash(struct rj_driver *driver)
{
    if (driver->resumed_ns != 0 && !driver->has_let_go &&
        rj_clock_read(&driver->clock).ns - driver->resumed_ns < PROBATION_NS) {
        driver->files.state.header->has_crashed = true;
    }
}

/* Whether its files stay for a successor. A start that fails leaves those that it found. */
static bool is_leaving(const struct rj_driver *driver)
{
    return driver->is_published ? driver->settings.directory.resumes && !driver->stops_for_good &&
                                      !rj_driver_is_terminating(driver)
                                : rj_inheritance_is_found(&driver->directory.inheritance);
}

static void send_what_was_accepted(struct rj_driver *driver)
{
    int64_t deadline_ns =
        rj_after(rj_clock_read(&driver->clock).ns, driver->settings.directory.stop_timeout_ns);
    /* An application that never ran its driver has offered nothing. */
    bool is_running = !rj_driver_needs_invoking(driver) || driver->invoked != NULL;
    while (is_running && !rj_conductor_stop(driver->core.conductor)) {
        if (rj_clock_read(&driver->clock).ns >= deadline_ns) {
            rj_logger_write(&driver->logger, RJ_SEVERITY_WARNING,
                            "some receiver had not had all of its stream within "
                            "ramjet.stop.timeout");
            return;
        }
        if (rj_driver_work(driver) == 0) {
            rj_sleep(STOP_POLL_NS);
        }
    }
}

static void stop_threads(struct rj_driver *driver, bool leaves)
{
    rj_agents_stop(&driver->agents);
    if (leaves && driver->is_published) {
        driver->files.state.header->trials = 0;
    } else if (!leaves && driver->files.cnc.header != NULL) {
        rj_store_release(&driver->files.cnc.commands.trailer->heartbeat_epoch_ms,
                         RJ_HEARTBEAT_SHUT_DOWN);
    }
    for (int index = 0; index < RJ_HELPER_COUNT; index++) {
        rj_helper_stop(&driver->helpers[index]);
    }
    rj_network_jobs_stop(driver->network);
    for (int32_t path = 0; path < RJ_MAX_PORTS; path++) {
        rj_device_stop_tending(driver->paths.devices[path]);
    }
}

void rj_driver_let_go(struct rj_driver *driver)
{
    rj_telemetry_remove(&driver->telemetry);
    stop_threads(driver, true);
    rj_kernel_close_all(driver->paths.kernel);
    rj_storage_leave(&driver->storage);
    rj_presence_close(&driver->directory.presence);
    driver->has_let_go = true;
}

static void close_core(struct rj_driver *driver, bool leaves)
{
    if (leaves) {
        rj_conductor_leave(driver->core.conductor);
        rj_log_store_keep_logs(driver->logs);
    }
    rj_real_host_wind_down(&driver->host);
    rj_capture_destroy(driver->capture);
    rj_core_destroy(&driver->core);
    rj_network_jobs_destroy(driver->network);
    rj_socket_jobs_destroy(&driver->sockets);
    rj_names_destroy(driver->names);
    rj_log_store_destroy(driver->logs);
    for (int index = 0; index < RJ_HELPER_COUNT; index++) {
        rj_helper_destroy(&driver->helpers[index]);
    }
}

static void close_files(struct rj_driver *driver, bool leaves)
{
    enum rj_directory_fate fate = RJ_DIRECTORY_UNDO;
    if (leaves) {
        fate = RJ_DIRECTORY_LEAVE;
        rj_storage_leave(&driver->storage);
    } else if (driver->is_published) {
        fate = driver->settings.directory.deletes_on_shutdown ? RJ_DIRECTORY_DELETE
                                                              : RJ_DIRECTORY_KEEP;
    }
    rj_core_counters_destroy(&driver->counters);
    rj_control_files_close(&driver->files, &driver->storage, fate == RJ_DIRECTORY_KEEP);
    rj_storage_close(&driver->storage);
    rj_directory_release(&driver->directory, fate);
}

void rj_driver_close(struct rj_driver *driver)
{
    if (driver == NULL) {
        return;
    }
    /* One that has let go may have been told to terminate just before. */
    bool leaves = driver->has_let_go || is_leaving(driver);
    if (driver->has_let_go) {
        /* Its statistics are the successor's now. */
        rj_mapping_cover(&driver->files.cnc_file.mapping);
    } else {
        if (driver->is_published && !leaves) {
            send_what_was_accepted(driver);
        }
        rj_telemetry_remove(&driver->telemetry);
        stop_threads(driver, leaves);
    }
    close_core(driver, leaves);
    rj_paths_close(&driver->paths);
    close_files(driver, leaves);
    if (driver->is_published) {
        rj_logger_write(&driver->logger, RJ_SEVERITY_INFO, "stopped%s",
                        leaves ? ", and left its streams for the next driver" : "");
    }
    rj_logger_destroy(&driver->logger);
    free(driver);
}
