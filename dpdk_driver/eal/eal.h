/* DPDK's environment (EAL), which starts once in a process and stays until the process ends. */
#pragma once

#include <sched.h>

#include "dpdk_driver/base/journal.h"
#include "dpdk_driver/base/socket.h"
#include "shm/fault.h"

/* One line of DPDK's or libbpf's log, without its newline. It may be called on any thread, even a
 * polling one, though never on two at once. It must not call DPDK. */
typedef void rj_eal_logger(void *context, enum rj_severity severity, const char *line);

enum rj_eal_pages {
    RJ_EAL_HUGE_PAGES_OFF,
    RJ_EAL_HUGE_PAGES_PREFER,  /* if there is a device, and enough pages are free */
    RJ_EAL_HUGE_PAGES_REQUIRE, /* if there is a device; with none, EAL holds only tables */
};

#define RJ_EAL_MOST_PCI_DEVICES (8 * RJ_MAX_PORTS)

/* What EAL must know beforehand of the devices that will be opened. It starts as all zeros, and
 * rj_device_declare() adds to it. */
struct rj_eal_devices {
    int count;
    size_t heap_bytes;
    int pci_count; /* no other PCI device is touched */
    struct rj_eal_pci_device {
        int32_t port;        /* the N of ramjet.port.N, for messages */
        char address[48];    /* in its full form, 0000:3b:00.0 */
        char arguments[768]; /* "key=value,key=value" */
    } pci[RJ_EAL_MOST_PCI_DEVICES];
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

/* Log lines go to the latest rj_eal_start()'s logger. Call this before its context is freed. */
void rj_eal_forget_logger(void *log_context);

bool rj_eal_uses_huge_pages(void);

/* Gives the calling thread an lcore id, and so an mbuf cache of its own; without one it works, but
 * slowly. True if the thread had none and got one: it then calls rj_eal_leave() before it ends. */
bool rj_eal_join(void);
void rj_eal_leave(void);

/* The parts of those two. An id is UINT_MAX if there was none left. rj_eal_act_as() makes `lcore`
 * the calling thread's id, and returns the one that it had. */
unsigned rj_eal_borrow_lcore(void);
void rj_eal_return_lcore(unsigned lcore);
unsigned rj_eal_act_as(unsigned lcore);
