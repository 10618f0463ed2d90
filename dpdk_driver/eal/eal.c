#include "dpdk_driver/eal/eal.h"

#include <glob.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_hypervisor.h>
#include <rte_lcore.h>
#include <rte_pdump.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/eal/eal_files.h"
#include "dpdk_driver/eal/pci.h"
#include "dpdk_driver/port/system.h"
#include "dpdk_driver/port/thread.h"
#include "shm/invariant.h"

#define MEBIBYTE ((size_t)1 << 20)
#define MOST_USER_WORDS 128
#define MOST_WORDS (MOST_USER_WORDS + RJ_EAL_MOST_NICS + 16)
/* Ordinary memory cannot grow later and costs little until it is used, so there is room in it for
 * the rings of several drivers. */
#define ORDINARY_HEAP (128 * MEBIBYTE)

struct command {
    const struct rj_eal_config *config;
    char *words[MOST_WORDS]; /* never freed: EAL keeps pointers into them */
    int count;
    bool has_pci;
    bool lacks_memory;
};

static struct {
    pthread_mutex_t lock;
    struct command command;
    int user_word_count;
    struct rj_fault failure; /* of rte_eal_init() */
} eal = {.lock = PTHREAD_MUTEX_INITIALIZER};

RJ_PRINTF(2) static void add(struct command *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    RJ_ASSERT(command->count < MOST_WORDS);
    if (vasprintf(&command->words[command->count], format, arguments) < 0) {
        command->lacks_memory = true;
    } else {
        command->count++;
    }
    va_end(arguments);
}

/* Whether one of the user's arguments starts with one of these, which are separated by spaces. */
static bool user_gave(const struct rj_eal_config *config, const char *options)
{
    while (*options != '\0') {
        size_t length = strcspn(options, " ");
        for (int index = 0; index < config->argument_count; index++) {
            if (strncmp(config->arguments[index], options, length) == 0) {
                return true;
            }
        }
        options += length + (options[length] == ' ');
    }
    return false;
}

static bool user_allowed(const struct rj_eal_config *config, const char *address)
{
    const char *short_form = strchr(address, ':') != NULL ? strchr(address, ':') + 1 : address;
    for (int index = 0; index < config->argument_count; index++) {
        const char *argument = config->arguments[index];
        const char *before = index > 0 ? config->arguments[index - 1] : "";
        bool is_allowance = strncmp(argument, "-a", 2) == 0 ||
                            strncmp(argument, "--allow", 7) == 0 || strcmp(before, "-a") == 0 ||
                            strcmp(before, "--allow") == 0;
        if (is_allowance && strcasestr(argument, short_form) != NULL) {
            return true;
        }
    }
    return false;
}

static bool allow_nic(struct command *command, const struct rj_eal_nic *nic, struct rj_fault *fault)
{
    if (nic->is_pci && user_gave(command->config, "--no-pci")) {
        return rj_fail(fault, RJ_FAULT_GENERIC,
                       "the EAL argument --no-pci hides the device %s: remove one of them",
                       nic->name);
    }
    if (nic->is_pci && !rj_pci_check(nic->name, fault)) {
        return false;
    }
    command->has_pci |= nic->is_pci;
    if (!user_allowed(command->config, nic->name)) {
        add(command, "--allow=%s%s%s", nic->name, nic->arguments[0] != '\0' ? "," : "",
            nic->arguments);
    }
    return true;
}

/* On Hyper-V and Azure, this PMD would take every interface that has no route, unasked. */
static void disarm_vdev_netvsc(struct command *command)
{
    glob_t plugins;
    if (rte_hypervisor_get() == RTE_HYPERVISOR_HYPERV && !user_gave(command->config, "--vdev") &&
        glob(RTE_EAL_PMD_PATH "/librte_net_vdev_netvsc.so*", 0, NULL, &plugins) == 0) {
        globfree(&plugins);
        add(command, "--vdev=net_vdev_netvsc0,ignore=1");
    }
}

static bool add_devices(struct command *command, struct rj_fault *fault)
{
    const struct rj_eal_config *config = command->config;
    if (user_gave(config, "-b --block")) {
        return rj_fail(fault, RJ_FAULT_GENERIC,
                       "the EAL argument -b (--block) is not needed, as only the devices that the "
                       "settings name are touched: remove it");
    }
    for (int index = 0; index < config->devices.nic_count; index++) {
        const struct rj_eal_nic *nic = &config->devices.nics[index];
        struct rj_fault cause;
        if (!allow_nic(command, nic, &cause)) {
            return rj_fail(fault, cause.code, "ramjet.port.%d.device: %s", nic->port, cause.text);
        }
    }
    disarm_vdev_netvsc(command);
    command->has_pci |= user_gave(config, "-a --allow");
    if (!command->has_pci) {
        add(command, "--no-pci");
    }
    if (!command->has_pci && !user_gave(config, "--iova-mode")) {
        add(command, "--iova-mode=va");
    }
    return true;
}

static size_t free_huge_memory(void)
{
    static const char start[] = "/sys/kernel/mm/hugepages/hugepages-";
    glob_t sizes;
    if (glob("/sys/kernel/mm/hugepages/hugepages-*kB", 0, NULL, &sizes) != 0) {
        return 0;
    }
    size_t bytes = 0;
    for (size_t index = 0; index < sizes.gl_pathc; index++) {
        const char *folder = sizes.gl_pathv[index];
        int64_t pages = rj_port_read_number(0, "%s/free_hugepages", folder) -
                        rj_port_read_number(0, "%s/resv_hugepages", folder);
        bytes += (size_t)rj_max(pages, 0) * strtoul(folder + strlen(start), NULL, 10) * 1024;
    }
    globfree(&sizes);
    return bytes;
}

static bool add_memory(struct command *command, bool is_private, struct rj_fault *fault)
{
    const struct rj_eal_config *config = command->config;
    size_t needed =
        (size_t)rj_align((int64_t)(RJ_EAL_BASE_HEAP + config->devices.heap_bytes), 2 * MEBIBYTE);
    bool may_be_huge = config->pages != RJ_EAL_HUGE_PAGES_OFF && config->devices.count > 0 &&
                       !user_gave(config, "--no-huge");
    size_t available = may_be_huge ? free_huge_memory() : 0;
    if (may_be_huge && available < needed && config->pages == RJ_EAL_HUGE_PAGES_REQUIRE) {
        return rj_fail(fault, RJ_FAULT_STORAGE_SPACE,
                       "the ports need %zu MiB of huge pages and %zu MiB are free. Reserve more "
                       "with `ramjet-setup --hugepages SIZE`, or set ramjet.hugepages=prefer",
                       needed / MEBIBYTE, available / MEBIBYTE);
    }
    if (config->has_pdump && available < needed) {
        return rj_fail(
            fault, RJ_FAULT_STORAGE_SPACE,
            "ramjet.dpdk.pdump needs a DPDK port on huge pages: %zu MiB of them, where it "
            "can use %zu MiB. Reserve more with `ramjet-setup --hugepages SIZE`, or use "
            "`ramjet capture`, which needs none",
            needed / MEBIBYTE, available / MEBIBYTE);
    }
    if (config->has_pdump && config->huge_directory != NULL && !user_gave(config, "--huge-dir")) {
        add(command, "--huge-dir=%s", config->huge_directory);
    }
    bool user_placed = user_gave(config, "--huge- --socket- --numa- --legacy-mem");
    if (user_placed || available >= needed) {
        if (is_private) {
            add(command, user_placed ? "--no-shconf" : "--in-memory");
        }
        if (is_private && user_placed && !user_gave(config, "--huge-unlink --in-memory")) {
            add(command, "--huge-unlink");
        }
        return true;
    }
    add(command, "--no-huge");
    add(command, "--no-shconf");
    if (!user_gave(config, "-m --memory-size")) {
        /* A NIC pins all of it. The mbufs of virtual devices are not taken from it. */
        size_t bytes =
            command->has_pci || config->devices.nic_count > 0 ? 2 * needed : ORDINARY_HEAP;
        add(command, "-m%zu", bytes / MEBIBYTE);
    }
    return true;
}

/* EAL's threads run on the CPUs that its caller has and no lcore has, or else on the main lcore's.
 * So with one lcore on all the caller's CPUs, they run there too. */
static void add_main_lcore(struct command *command)
{
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof(cpus), &cpus);
    char list[CPU_SETSIZE * 5] = "";
    size_t used = 0;
    for (size_t cpu = 0; cpu < RTE_MAX_LCORE; cpu++) {
        if (CPU_ISSET(cpu, &cpus)) {
            used += (size_t)snprintf(list + used, sizeof(list) - used, ",%zu", cpu);
        }
    }
    add(command, "--lcores=0@(%s)", used > 0 ? list + 1 : "0");
}

static bool build_command(struct command *command, const char *prefix, struct rj_fault *fault)
{
    const struct rj_eal_config *config = command->config;
    if (config->argument_count > MOST_USER_WORDS) {
        return rj_fail(fault, RJ_FAULT_GENERIC, "there may be %d EAL arguments at most",
                       MOST_USER_WORDS);
    }
    if (config->file_prefix != NULL && user_gave(config, "--file-prefix")) {
        return rj_fail(
            fault, RJ_FAULT_GENERIC,
            "ramjet.dpdk.prefix sets the EAL argument --file-prefix: remove one of them");
    }
    add(command, "ramjet");
    for (int index = 0; index < config->argument_count; index++) {
        add(command, "%s", config->arguments[index]);
    }
    bool is_private = !config->has_pdump && !user_gave(config, "--file-prefix");
    if (!add_devices(command, fault) || !add_memory(command, is_private, fault)) {
        return false;
    }
    if (!user_gave(config, "-c --coremask -l --lcores")) {
        add_main_lcore(command);
    }
    if (!user_gave(config, "--file-prefix")) {
        add(command, "--file-prefix=%s", prefix);
    }
    if (is_private && config->file_prefix == NULL && !user_gave(config, "--telemetry")) {
        add(command, "--no-telemetry");
    }
    return !command->lacks_memory || rj_fail_memory(fault);
}

static bool run_command(const struct command *command, struct rj_fault *fault)
{
    char *words[MOST_WORDS + 1] = {0}; /* EAL shuffles them */
    memcpy(words, command->words, (size_t)command->count * sizeof(words[0]));
    rj_eal_log_capture(user_gave(command->config, "--log-level"));
    rj_eal_log_limit(command->has_pci ? RJ_SEVERITY_INFO : RJ_SEVERITY_TRACE);
    sigset_t signals;
    rj_thread_block_signals(&signals);
    int taken = rte_eal_init(command->count, words);
    int error = rte_errno;
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    rj_eal_log_limit(RJ_SEVERITY_ERROR);
    if (taken >= 0 && taken < command->count - 1) {
        return rj_fail(fault, RJ_FAULT_GENERIC, "\"%s\" is not an EAL argument: remove it",
                       words[taken + 1]);
    }
    if (taken < 0) {
        rj_fault_set(fault, RJ_FAULT_GENERIC, 0, "DPDK did not start: %s", rte_strerror(error));
        rj_eal_log_explain(fault);
        rj_fault_append(fault, ". Run `ramjet doctor`, and check EAL's arguments:");
        for (int index = 1; index < command->count; index++) {
            rj_fault_append(fault, " %s", command->words[index]);
        }
        return false;
    }
    rj_eal_log_capture_bpf();
    return !command->config->has_pdump || rte_pdump_init() == 0 ||
           rj_fail_os(fault, rte_errno,
                      "cannot start DPDK's capture service for ramjet.dpdk.pdump");
}

static bool start(const struct rj_eal_config *config, struct rj_fault *fault)
{
    char own_prefix[64]; /* the time tells apart equal process ids in different containers */
    snprintf(own_prefix, sizeof(own_prefix), "ramjet-%d-%llx", getpid(),
             (long long)rj_port_monotonic_ns());
    const char *prefix = config->file_prefix != NULL ? config->file_prefix : own_prefix;
    struct command *command = &eal.command;
    *command = (struct command){.config = config};
    rj_eal_files_prepare();
    if (!build_command(command, prefix, fault) ||
        (config->file_prefix != NULL && !rj_eal_files_reserve(prefix, fault))) {
        while (command->count > 0) {
            free(command->words[--command->count]);
        }
        return false;
    }
    eal.user_word_count = config->argument_count;
    bool has_started = run_command(command, fault);
    if (!has_started) {
        eal.failure = *fault;
    }
    if (!has_started && config->file_prefix != NULL) {
        rj_eal_files_release(); /* the folder may be another DPDK program's, if that is why */
    } else if (!user_gave(config, "--file-prefix")) {
        rj_eal_files_dispose(prefix, has_started && (config->file_prefix != NULL ||
                                                     user_gave(config, "--telemetry")));
    }
    return has_started;
}

static bool start_on_helper_cpus(const struct rj_eal_config *config, struct rj_fault *fault)
{
    cpu_set_t own;
    sched_getaffinity(0, sizeof(own), &own);
    if (config->helper_cpus != NULL) {
        sched_setaffinity(0, sizeof(cpu_set_t), config->helper_cpus);
    }
    bool has_started = start(config, fault);
    sched_setaffinity(0, sizeof(own), &own);
    return has_started;
}

static bool accept_running(const struct rj_eal_config *config, struct rj_fault *fault)
{
    bool is_same = config->argument_count == eal.user_word_count;
    for (int index = 0; is_same && index < config->argument_count; index++) {
        is_same = strcmp(config->arguments[index], eal.command.words[index + 1]) == 0;
    }
    return is_same || config->argument_count == 0 ||
           rj_fail(fault, RJ_FAULT_GENERIC,
                   "DPDK is already running in this process, so it cannot take these EAL "
                   "arguments: give them where it is first started");
}

bool rj_eal_start(const struct rj_eal_config *config, struct rj_fault *fault)
{
    rj_eal_log_set(config->log, config->log_context);
    pthread_mutex_lock(&eal.lock);
    bool is_running = false;
    if (eal.failure.code != RJ_FAULT_NONE) {
        *fault = eal.failure;
    } else if (rte_lcore_count() > 0) {
        is_running = accept_running(config, fault);
    } else {
        is_running = start_on_helper_cpus(config, fault);
    }
    pthread_mutex_unlock(&eal.lock);
    return is_running;
}

bool rj_eal_uses_huge_pages(void)
{
    return rte_eal_has_hugepages() != 0;
}
