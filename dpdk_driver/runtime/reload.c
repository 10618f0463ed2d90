#include "dpdk_driver/runtime/reload.h"

#define SETTLE_NS (5 * RJ_SECOND)
#define POLL_NS (200 * RJ_MICROSECOND)

struct reload {
    struct rj_driver *driver;
    const struct rj_settings *before;
    const struct rj_settings *after;
    struct rj_log_pool *pool; /* the one that is not in use, or NULL if the pool stays */
    enum rj_reload_result result;
    struct rj_fault *fault;
};

static bool await_agents(const struct rj_driver *driver)
{
    int64_t deadline_ns = rj_system_ns(CLOCK_MONOTONIC) + SETTLE_NS;
    while (!rj_net_has_settled(driver->core.net)) {
        if (rj_system_ns(CLOCK_MONOTONIC) > deadline_ns) {
            return false;
        }
        rj_sleep(POLL_NS);
    }
    return true;
}

static bool fail_for_stall(struct rj_fault *fault)
{
    return rj_fail(
        fault, RJ_FAULT_TRY_AGAIN,
        "an agent of the driver is stalled or stopping; see `ramjet status`, and try again");
}

static bool prepare(struct reload *reload)
{
    struct rj_driver *driver = reload->driver;
    const struct rj_settings *after = reload->after;
    if (!await_agents(driver)) {
        return fail_for_stall(reload->fault);
    }
    for (int32_t path = 0; path < RJ_MAX_PORTS; path++) {
        struct rj_device *device = driver->paths.devices[path];
        if (device != NULL &&
            !rj_device_add_addresses(device, &after->network.ports[path].device.addresses,
                                     reload->fault)) {
            return false;
        }
    }
    const struct rj_log_pool_plan *plan = &after->memory.log_pool;
    const struct rj_log_pool_plan *old = &reload->before->memory.log_pool;
    if (plan->is_automatic == old->is_automatic && plan->count == old->count &&
        memcmp(plan->sizes, old->sizes, sizeof(plan->sizes)) == 0) {
        return true;
    }
    reload->pool = rj_log_store_prepare_pool(driver->logs, plan, reload->fault);
    return reload->pool != NULL;
}

/* On the conductor's thread. Nothing after the check can fail. */
static void switch_over(void *context)
{
    struct reload *reload = context;
    struct rj_driver *driver = reload->driver;
    const struct rj_settings *after = reload->after;
    const struct rj_network_settings *network = &after->network;
    if (!rj_binder_can_take(driver->sockets.binder, &network->interfaces, reload->fault)) {
        reload->result = RJ_RELOAD_REFUSED;
        return;
    }
    rj_net_set_interfaces(driver->core.net, &network->interfaces);
    rj_binder_set_interfaces(driver->sockets.binder, &network->interfaces, network->default_path);
    rj_core_set_traffic(&driver->core, after);
    if (reload->pool != NULL) {
        reload->pool = rj_log_store_exchange_pool(driver->logs, reload->pool);
    }
    /* Otherwise what `ramjet trace` has chosen stands. */
    if (after->conductor.traces != reload->before->conductor.traces) {
        rj_conductor_set_trace(driver->core.conductor, after->conductor.traces);
    }
    rj_store_relaxed(&driver->logger.level, after->log_level);
    reload->result = RJ_RELOAD_APPLIED;
}

static void commit(struct reload *reload)
{
    struct rj_driver *driver = reload->driver;
    bool changes_pool = reload->pool != NULL;
    if (changes_pool) {
        rj_log_store_pause(driver->logs);
    }
    if (!rj_conductor_call_make(&driver->call, switch_over, reload)) {
        fail_for_stall(reload->fault);
    }
    if (changes_pool) {
        rj_log_store_go_on(driver->logs);
    }
}

static void clear_up(const struct reload *reload)
{
    struct rj_driver *driver = reload->driver;
    const struct rj_settings *in_force = reload->before;
    if (reload->result == RJ_RELOAD_APPLIED) {
        in_force = reload->after;
        await_agents(driver);
        rj_control_files_show_static_neighbours(&driver->files, in_force);
    }
    for (int32_t path = 0; path < RJ_MAX_PORTS; path++) {
        if (driver->paths.devices[path] != NULL) {
            rj_device_keep_addresses(driver->paths.devices[path],
                                     &in_force->network.ports[path].device.addresses);
        }
    }
    rj_log_store_discard_pool(driver->logs, reload->pool);
}

enum rj_reload_result rj_reload(struct rj_driver *driver, const struct rj_settings *before,
                                const struct rj_settings *after, struct rj_fault *fault)
{
    struct reload reload = {driver, before, after, .result = RJ_RELOAD_FAILED, .fault = fault};
    fault->code = RJ_FAULT_NONE;
    if (prepare(&reload)) {
        commit(&reload);
    }
    clear_up(&reload);
    return reload.result;
}
