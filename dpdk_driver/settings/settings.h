/* Every setting of a driver, checked and typed. It is plain data of about 300 KB: keep it on the
 * heap, and hand each part only its own struct. reader.h fills it in; the table in rows_*.c gives
 * each field its name, default, range and help. */
#pragma once

#include "dpdk_driver/conductor/conductor.h"
#include "dpdk_driver/ethdev/device_config.h"
#include "dpdk_driver/names/config.h"
#include "dpdk_driver/net/interface.h"
#include "dpdk_driver/receiver/receiver.h"
#include "dpdk_driver/sender/sender.h"

#define RJ_DIRECTORY_SIZE 900 /* leaves room for the name of a log in RJ_LOG_PATH_SIZE */
#define RJ_MAX_CPUS 1024
#define RJ_MAX_POOL_SIZES 15 /* every term length from 64k to 1g */
#define RJ_NO_CPU (-1)

struct rj_directory_settings {
    char path[RJ_DIRECTORY_SIZE]; /* aeron.dir; empty stands for rj_default_directory() */
    bool deletes_on_start;
    bool deletes_on_shutdown;
    bool warns_if_exists;
    bool resumes;
    int64_t state_length;
    int64_t stop_timeout_ns;
    int64_t driver_timeout_ms; /* the heartbeat age at which a stock driver counts as dead */
    int32_t file_mode;         /* 0600, or 0660 with a group. Directories add x where there is r */
    char client_group[64];     /* a name or a number, not looked up yet; empty for none */
};

struct rj_file_settings {
    struct rj_cnc_plan cnc;
    int64_t loss_report_length;
    int64_t counter_rest_ns; /* aeron.counters.free.to.reuse.timeout */
    int32_t page_size;
    bool checks_storage;
    int64_t low_storage_threshold;
};

enum rj_hugepage_policy {
    RJ_HUGEPAGES_PREFER,
    RJ_HUGEPAGES_REQUIRE,
    RJ_HUGEPAGES_OFF,
};

/* ramjet.log.pool */
struct rj_log_pool_plan {
    bool is_automatic; /* not set, and `count` is 0: the runtime chooses */
    int32_t count;
    struct {
        int32_t term_length;
        int32_t logs;
    } sizes[RJ_MAX_POOL_SIZES];
};

enum rj_memory_lock {
    RJ_LOCK_AUTOMATIC, /* with a pinned agent and a DPDK port on huge pages, if allowed */
    RJ_LOCK_ALWAYS,    /* or start-up fails */
    RJ_LOCK_NEVER,
};

struct rj_memory_settings {
    enum rj_hugepage_policy hugepages;
    char hugepages_directory[RJ_DIRECTORY_SIZE]; /* empty: find a mount */
    struct rj_log_pool_plan log_pool;
    enum rj_memory_lock lock;
};

enum rj_threading_mode {
    RJ_THREADING_DEDICATED,
    RJ_THREADING_SHARED_NETWORK,
    RJ_THREADING_SHARED,
    RJ_THREADING_INVOKER,
};

enum rj_idle_kind {
    RJ_IDLE_AUTOMATIC, /* spin on a core that the operator gave, else back off */
    RJ_IDLE_NOTHING,
    RJ_IDLE_SPIN,
    RJ_IDLE_YIELD,
    RJ_IDLE_SLEEP, /* for shortest_sleep_ns each time */
    RJ_IDLE_BACK_OFF,
};

/* Backing off spins, then yields, then sleeps for twice as long each time. */
struct rj_idle_steps {
    int64_t spins;
    int64_t yields;
    int64_t shortest_sleep_ns;
    int64_t longest_sleep_ns;
};

struct rj_idle_settings {
    enum rj_idle_kind kind;
    struct rj_idle_steps steps; /* always filled in */
};

struct rj_agent_settings {
    int32_t cpu; /* the system's number, or RJ_NO_CPU */
    struct rj_idle_settings idle;
    int64_t cycle_threshold_ns;
};

struct rj_cpu_list {
    int32_t count; /* 0 if not set */
    uint64_t bits[RJ_MAX_CPUS / 64];
};

static inline bool rj_cpu_list_has(const struct rj_cpu_list *list, int32_t cpu)
{
    return cpu >= 0 && cpu < RJ_MAX_CPUS && (list->bits[cpu / 64] >> (cpu % 64) & 1) != 0;
}

static inline void rj_cpu_list_add(struct rj_cpu_list *list, int32_t cpu)
{
    list->count += !rj_cpu_list_has(list, cpu);
    list->bits[cpu / 64] |= UINT64_C(1) << (cpu % 64);
}

/* As in Aeron, a SHARED thread takes the conductor's cpu, and a SHARED_NETWORK one the sender's. */
struct rj_thread_settings {
    enum rj_threading_mode mode;
    struct rj_agent_settings conductor;
    struct rj_agent_settings sender;
    struct rj_agent_settings receiver;
    struct rj_idle_settings shared_idle;
    struct rj_idle_settings shared_network_idle;
    struct rj_cpu_list housekeeping_cpus;
};

/* Inclusive. Both are 0 if it is not set. */
struct rj_port_range {
    uint16_t low;
    uint16_t high;
};

/* ramjet.port.N.*. Numbers may be left out. */
struct rj_port_settings {
    bool is_used;
    struct rj_device_config device; /* with its number, addresses and window filled in */
    struct rj_interface interface;  /* its own, which has no address if the port has only VLANs */
    int32_t vlan;
    int32_t arp_rate;
    int64_t line_rate; /* bits a second; 0 to go by the link's speed */
};

struct rj_network_settings {
    struct rj_port_settings ports[RJ_MAX_PORTS];
    struct rj_interfaces interfaces; /* the ports' own, and each ramjet.port.N.vlan.V */
    /* A path: ramjet.default.port, else the first port in use, else RJ_PATH_KERNEL. */
    int32_t default_path;
    bool has_kernel_path;
    struct rj_port_range sender_ports;
    struct rj_port_range receiver_ports;
    int32_t neighbour_limit;
};

struct rj_traffic_settings {
    struct rj_traffic_rules rules;
    int64_t queue_ns;
    int64_t kernel_line_rate; /* bits a second, or 0 */
};

struct rj_dpdk_settings {
    char prefix[48]; /* empty for none */
    bool has_pdump;
};

struct rj_settings {
    struct rj_directory_settings directory;
    struct rj_file_settings files;
    struct rj_memory_settings memory;
    struct rj_thread_settings threads;
    struct rj_network_settings network;
    struct rj_traffic_settings traffic;
    struct rj_dpdk_settings dpdk;
    struct rj_names_config names;
    struct rj_limits limits;
    struct rj_loss_config loss;
    struct rj_conductor_config conductor;
    struct rj_sender_config sender;
    struct rj_receiver_config receiver;
    enum rj_severity log_level; /* the least severe that is printed; TRACE under ramjet.trace */
    bool prints_configuration;
};

static inline bool rj_settings_have_port(const struct rj_settings *settings)
{
    bool has_port = false;
    for (int32_t path = 0; path < RJ_MAX_PORTS; path++) {
        has_port |= settings->network.ports[path].is_used;
    }
    return has_port;
}

/* "DEDICATED" and so on, as counter labels have it. */
const char *rj_threading_mode_name(enum rj_threading_mode mode);
