/* What keeps pinned agents from waiting for memory. */
#pragma once

#include "dpdk_driver/runtime/paths.h"
#include "dpdk_driver/threads/logger.h"
#include "dpdk_driver/threads/placement.h"

/* As ramjet.memory.lock says: faults in and locks what the agents will use. All else, and what is
 * mapped later, is locked as it is touched, so that sparse logs stay sparse. */
bool rj_lock_memory(const struct rj_settings *settings, const struct rj_placement *placement,
                    struct rj_logger *logger, struct rj_fault *fault);

/* Warns of each pinned thread that is on another NUMA node than a port. */
void rj_warn_of_remote_cores(const struct rj_placement *placement, const struct rj_paths *paths,
                             struct rj_logger *logger);
