#include "dpdk_driver/runtime/paths.h"

#include <rte_lcore.h>

#include "dpdk_driver/base/text_buffer.h"
#include "dpdk_driver/ethdev/arguments.h"

static void journal_eal_line(void *context, enum rj_severity severity, const char *line)
{
    rj_journal_write(context, severity, "%s", line);
}

static bool start_eal(struct rj_paths *paths, const struct rj_settings *settings,
                      const struct rj_eal_choice *eal, const struct rj_placement *placement,
                      struct rj_fault *fault)
{
    static const enum rj_eal_pages pages[] = {
        [RJ_HUGEPAGES_PREFER] = RJ_EAL_HUGE_PAGES_PREFER,
        [RJ_HUGEPAGES_REQUIRE] = RJ_EAL_HUGE_PAGES_REQUIRE,
        [RJ_HUGEPAGES_OFF] = RJ_EAL_HUGE_PAGES_OFF,
    };
    if (eal->is_running && rte_lcore_count() == 0) {
        return rj_fail(fault, RJ_FAULT_GENERIC,
                       "the options say to use a running EAL, but there is none: call "
                       "rte_eal_init() before rj_driver_start()");
    }
    struct rj_eal_config config = {
        .arguments = (const char *const *)eal->arguments,
        .argument_count = eal->argument_count,
        .pages = pages[settings->memory.hugepages],
        .helper_cpus = &placement->helper_cpus,
        .file_prefix = settings->dpdk.prefix[0] != '\0' ? settings->dpdk.prefix : NULL,
        .has_pdump = settings->dpdk.has_pdump,
        .huge_directory = eal->huge_directory,
        .log = journal_eal_line,
        .log_context = paths->journal,
    };
    for (int32_t path = 0; path < RJ_MAX_PORTS; path++) {
        if (settings->network.ports[path].is_used) {
            rj_device_declare(&settings->network.ports[path].device, &config.devices);
        }
    }
    return rj_eal_start(&config, fault);
}

bool rj_paths_open_devices(struct rj_paths *paths, const struct rj_settings *settings,
                           const struct rj_eal_choice *eal, const struct rj_placement *placement,
                           struct rj_fault *fault)
{
    if (!start_eal(paths, settings, eal, placement, fault)) {
        return false;
    }
    for (int32_t path = 0; path < RJ_MAX_PORTS; path++) {
        const struct rj_port_settings *port = &settings->network.ports[path];
        if (!port->is_used) {
            continue;
        }
        paths->devices[path] = rj_device_open(&port->device, paths->journal, fault);
        if (paths->devices[path] == NULL) {
            return false;
        }
        paths->ports[path] = rj_device_port(paths->devices[path]);
    }
    return true;
}

bool rj_paths_open_kernel(struct rj_paths *paths, const struct rj_settings *settings,
                          const struct rj_placement *placement, struct rj_counter *counters,
                          struct rj_fault *fault)
{
    if (!settings->network.has_kernel_path) {
        return true;
    }
    /* The relay keeps system calls away from DPDK streams. Without those it would only add a hop.
     */
    struct rj_kernel_config config = {
        .socket_limit = settings->limits.sockets,
        .is_relayed = rj_settings_have_port(settings) && placement->has_pinned_thread,
        .relay_cpus = &placement->helper_cpus,
        .counters = counters,
    };
    paths->kernel = rj_kernel_create(&config, fault);
    if (paths->kernel != NULL) {
        paths->ports[RJ_PATH_KERNEL] = rj_kernel_port(paths->kernel);
    }
    return paths->kernel != NULL;
}

void rj_paths_announce(const struct rj_paths *paths, const struct rj_settings *settings)
{
    RJ_EACH_INTERFACE (interface, &settings->network.interfaces) {
        char text[RJ_MAX_ADDRESSES * sizeof("255.255.255.255/32, ") + sizeof(" on VLAN 4094")];
        struct rj_text_buffer addresses = rj_text_buffer_on(text, sizeof(text));
        for (int32_t index = 0; index < interface->address_count; index++) {
            struct rj_address own = rj_address_ipv4(interface->addresses[index].address, 0);
            rj_text_buffer_text(&addresses, index > 0 ? ", " : "");
            rj_text_buffer_text(&addresses, rj_address_format_host(&own).text);
            rj_text_buffer_character(&addresses, '/');
            rj_text_buffer_number(&addresses, (uint32_t)interface->addresses[index].prefix);
        }
        if (interface->vlan != 0) {
            rj_text_buffer_text(&addresses, " on VLAN ");
            rj_text_buffer_number(&addresses, interface->vlan);
        }
        rj_journal_write(paths->journal, RJ_SEVERITY_INFO, "port %d is %s (%s) at %s",
                         interface->path, settings->network.ports[interface->path].device.device,
                         rj_device_driver_name(paths->devices[interface->path]), text);
    }
}

int rj_paths_numa_node(const struct rj_paths *paths, const struct rj_settings *settings,
                       int32_t path)
{
    int32_t choices[] = {path, settings->network.default_path};
    for (size_t index = 0; index < RJ_COUNT_OF(choices); index++) {
        const struct rj_port *port = paths->ports[choices[index]];
        if (choices[index] != RJ_PATH_KERNEL && port != NULL && port->numa_node >= 0) {
            return port->numa_node;
        }
    }
    return RJ_ANY_NODE;
}

void rj_paths_close(struct rj_paths *paths)
{
    rj_kernel_destroy(paths->kernel);
    for (int32_t path = 0; path < RJ_MAX_PORTS; path++) {
        rj_device_close(paths->devices[path]);
    }
    if (paths->journal != NULL) {
        rj_eal_forget_logger(paths->journal);
    }
    *paths = (struct rj_paths){0};
}
