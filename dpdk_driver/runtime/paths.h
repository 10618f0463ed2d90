/* The driver's ways out, opened for real: its DPDK devices and the kernel side path. */
#pragma once

#include "dpdk_driver/eal/eal.h"
#include "dpdk_driver/ethdev/device.h"
#include "dpdk_driver/kernel/kernel.h"
#include "dpdk_driver/threads/placement.h"

struct rj_paths {
    struct rj_device *devices[RJ_MAX_PORTS];
    struct rj_kernel *kernel;
    struct rj_port *ports[RJ_PATH_COUNT]; /* NULL where there is no such path */
    struct rj_journal *journal; /* a shared one, for DPDK and the devices; set it before opening */
};

struct rj_eal_choice {
    char **arguments;
    int argument_count;
    bool is_running;            /* the application has started it */
    const char *huge_directory; /* a hugetlbfs that the driver can write to, or NULL */
};

/* Starts EAL if need be, and opens the devices. Close the paths after a failure too. */
bool rj_paths_open_devices(struct rj_paths *paths, const struct rj_settings *settings,
                           const struct rj_eal_choice *eal, const struct rj_placement *placement,
                           struct rj_fault *fault);

bool rj_paths_open_kernel(struct rj_paths *paths, const struct rj_settings *settings,
                          const struct rj_placement *placement, struct rj_counter *counters,
                          struct rj_fault *fault);

/* A line in the journal for each address. */
void rj_paths_announce(const struct rj_paths *paths, const struct rj_settings *settings);

/* Where a path's logs belong. Paths without a node of their own go with the default port. */
int rj_paths_numa_node(const struct rj_paths *paths, const struct rj_settings *settings,
                       int32_t path);

/* Closes devices and sockets. Harmless on zeroed paths. */
void rj_paths_close(struct rj_paths *paths);
