#include "dpdk_driver/runtime/tuning.h"

#include <errno.h>
#include <limits.h>
#include <numa.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/eal/plugins.h"

/* Under a finite limit, locking future mappings would make some later log fail. */
static bool may_lock_everything(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) {
        return true;
    }
    /* With CAP_IPC_LOCK the limit does not apply, which shows when it is exceeded. */
    size_t length = limit.rlim_cur + (size_t)sysconf(_SC_PAGESIZE);
    void *probe = mmap(NULL, length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (probe == MAP_FAILED) {
        return false;
    }
    bool is_exempt = mlock2(probe, length, MLOCK_ONFAULT) == 0;
    munmap(probe, length);
    return is_exempt;
}

struct mapping {
    uintptr_t start;
    uintptr_t end;
    bool is_readable;
    bool is_sparse; /* on purpose, and so marked to take no huge pages */
};

static bool read_mapping(FILE *smaps, struct mapping *mapping)
{
    char line[PATH_MAX];
    while (fgets(line, sizeof(line), smaps) != NULL) {
        char *rest;
        uintptr_t address = strtoul(line, &rest, 16);
        if (*rest == '-') {
            mapping->start = address;
            mapping->end = strtoul(rest + 1, NULL, 16);
        } else if (strncmp(line, "VmFlags:", 8) == 0) {
            mapping->is_readable = strstr(line, " rd ") != NULL;
            mapping->is_sparse = strstr(line, " nh ") != NULL;
            return true;
        }
    }
    return false;
}

/* Threads use little of their stacks, each of which lies above a guard page. */
static void fault_in_mappings(const struct rj_plugins *plugins)
{
    FILE *smaps = fopen("/proc/self/smaps", "re");
    if (smaps == NULL) {
        return;
    }
    uintptr_t page = (uintptr_t)getpagesize();
    struct mapping below = {0};
    for (struct mapping mapping = {0}; read_mapping(smaps, &mapping); below = mapping) {
        bool is_stack = !below.is_readable && below.start + page == mapping.start;
        bool is_idle = rj_plugins_is_idle(plugins, mapping.start) &&
                       rj_plugins_is_idle(plugins, mapping.end - page);
        if (mapping.is_readable && !mapping.is_sparse && !is_stack && !is_idle) {
            mlock((void *)mapping.start, mapping.end - mapping.start);
        }
    }
    fclose(smaps);
}

static bool lock_all(struct rj_fault *fault)
{
    if (!may_lock_everything()) {
        return rj_fail(fault, RJ_FAULT_GENERIC,
                       "the limit on locked memory is too low. Lift it (ulimit -l unlimited, or "
                       "LimitMEMLOCK=infinity in systemd), or turn ramjet.memory.lock off");
    }
    struct rj_plugins *plugins = rj_plugins_survey();
    if (plugins == NULL) {
        return rj_fail_memory(fault);
    }
    rj_plugins_shed_idle(plugins);
    bool is_locked = mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) == 0 ||
                     rj_fail_os(fault, errno, "mlockall failed");
    if (is_locked) {
        fault_in_mappings(plugins);
    }
    free(plugins);
    return is_locked;
}

bool rj_lock_memory(const struct rj_settings *settings, const struct rj_placement *placement,
                    struct rj_logger *logger, struct rj_fault *fault)
{
    enum rj_memory_lock lock = settings->memory.lock;
    bool is_tuned =
        placement->has_pinned_thread && rj_settings_have_port(settings) && rj_eal_uses_huge_pages();
    struct rj_fault why;
    if (lock == RJ_LOCK_NEVER || (lock == RJ_LOCK_AUTOMATIC && !is_tuned) || lock_all(&why)) {
        return true;
    }
    if (lock == RJ_LOCK_ALWAYS) {
        rj_fault_set(fault, RJ_FAULT_GENERIC, 0, "ramjet.memory.lock: %s", why.text);
        fault->os_error = why.os_error;
        return false;
    }
    rj_logger_write(logger, RJ_SEVERITY_WARNING, "memory is not locked: %s", why.text);
    return true;
}

void rj_warn_of_remote_cores(const struct rj_placement *placement, const struct rj_paths *paths,
                             struct rj_logger *logger)
{
    for (int32_t index = 0; index < placement->thread_count; index++) {
        const struct rj_thread_plan *thread = &placement->threads[index];
        int node =
            thread->cpu != RJ_NO_CPU && numa_available() >= 0 ? numa_node_of_cpu(thread->cpu) : -1;
        for (int32_t path = 0; node >= 0 && path < RJ_MAX_PORTS; path++) {
            const struct rj_port *port = paths->ports[path];
            if (port != NULL && port->numa_node >= 0 && port->numa_node != node) {
                rj_logger_write(logger, RJ_SEVERITY_WARNING,
                                "%s runs on core %d of NUMA node %d, but port %d is on node %d. "
                                "For the lowest latency, give %s a core of the port's node",
                                thread->name, thread->cpu, node, path, port->numa_node,
                                thread->cpu_setting);
            }
        }
    }
}
