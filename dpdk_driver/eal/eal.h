/* DPDK's environment (EAL), which starts once in a process and stays until the process ends. */
#pragma once

#include <sched.h>

#include "dpdk_driver/base/socket.h"
#include "dpdk_driver/eal/eal_log.h"
#include "dpdk_driver/eal/lcore.h"
#include "shm/fault.h"

enum rj_eal_pages {
    RJ_EAL_HUGE_PAGES_OFF,
    RJ_EAL_HUGE_PAGES_PREFER,  /* if there is a device, and enough pages are free */
    RJ_EAL_HUGE_PAGES_REQUIRE, /* if there is a device; with none, EAL holds only tables */
};

#define RJ_EAL_MOST_NICS (8 * RJ_MAX_PORTS)
#define RJ_EAL_BASE_HEAP (8 << 20) /* for DPDK itself, whatever the ports */

/* What EAL must know beforehand of the devices that will be opened. It starts as all zeros, and
 * rj_device_declare() adds to it. */
struct rj_eal_devices {
    int count;
    size_t heap_bytes;
    int nic_count; /* no other PCI device is touched */
    struct rj_eal_nic {
        int32_t port; /* the N of ramjet.port.N, for messages */
        bool is_pci;
        char name[48];       /* a PCI address in its full form, 0000:3b:00.0, or a VMBus UUID */
        char arguments[768]; /* "key=value,key=value" */
    } nics[RJ_EAL_MOST_NICS];
};

struct rj_eal_config {
    /* The user's own, without a program name. Each wins over what would be chosen here. */
    const char *const *arguments;
    int argument_count;
    struct rj_eal_devices devices;
    enum rj_eal_pages pages;
    const cpu_set_t *helper_cpus; /* for DPDK's own threads; NULL for the caller's CPUs */
    /* NULL for a private EAL, which makes no file. With a name, which no other driver may have,
     * DPDK's telemetry socket is kept under that --file-prefix until the process ends. */
    const char *file_prefix;
    /* With a prefix: share DPDK's memory as files, so that dpdk-dumpcap can attach and capture. */
    bool has_pdump;
    const char *huge_directory; /* for those files; NULL leaves the choice to EAL */
    rj_eal_logger *log;         /* NULL discards */
    void *log_context;
};

/* Starts EAL, leaving the caller's affinity as it was. If EAL is running already, started here or
 * by the application, it is used as it is: `arguments` are then refused unless they are the same.
 * Any thread may call it. DPDK allows no second try after a failure. */
bool rj_eal_start(const struct rj_eal_config *config, struct rj_fault *fault);

bool rj_eal_uses_huge_pages(void);
