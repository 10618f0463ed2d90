/* The housekeeper: the thread that does what the agents may not. It runs the conductor's chores,
 * prints the journals, tends the devices, follows the wall clock and notices dead clients. */
#pragma once

#include "dpdk_driver/core/core.h"
#include "dpdk_driver/directory/control_files.h"
#include "dpdk_driver/directory/log_store.h"
#include "dpdk_driver/runtime/capture.h"
#include "dpdk_driver/runtime/network_jobs.h"
#include "dpdk_driver/runtime/paths.h"
#include "dpdk_driver/threads/clock.h"

/* The conductor's, and each agent's. */
#define RJ_AGENT_JOURNALS (1 + RJ_NET_AGENT_COUNT)

struct rj_housekeeper;

/* All that it points to outlives the housekeeper. */
struct rj_housekeeper_parts {
    struct rj_clock *clock;
    struct rj_logger *logger;
    struct rj_journal *const *journals; /* RJ_AGENT_JOURNALS of them */
    struct rj_chores *chores;
    struct rj_network_jobs *network;
    struct rj_log_store *logs;
    struct rj_paths *paths;
    struct rj_capture *capture;
    struct rj_control_files *files;
    const struct rj_core_counters *counters;
    const struct rj_presence *presence;
};

struct rj_housekeeper *rj_housekeeper_create(const struct rj_housekeeper_parts *parts);

/* One round of all its duties. Others may call it only before the thread is started. */
int rj_housekeeper_work(struct rj_housekeeper *housekeeper);

bool rj_housekeeper_start(struct rj_housekeeper *housekeeper, const cpu_set_t *cpus,
                          struct rj_fault *fault);

/* Ends its thread, the log thread and the look-ups. */
void rj_housekeeper_stop(struct rj_housekeeper *housekeeper);

/* Only the chores, some of them at least. Others may call it once it has stopped. */
int rj_housekeeper_run_chores(struct rj_housekeeper *housekeeper);

/* When it last began a round. Any thread may ask. */
int64_t rj_housekeeper_last_round_ns(const struct rj_housekeeper *housekeeper);
