/* The sender: reads publications' logs, and sends what flow control allows.
 *
 * Each file of this folder includes only those before it: context, meter, destination, cast,
 * endpoint, quiet, publication, timers, poll, schedule, feedback, sender. Only the sender's thread
 * touches any of their state. */
#pragma once

#include "dpdk_driver/base/limits.h"
#include "dpdk_driver/base/now.h"
#include "dpdk_driver/protocol/loss_filter.h"
#include "dpdk_driver/sender/config.h"
#include "dpdk_driver/state/state_file.h"
#include "shm/fault.h"
#include "shm/system_counters.h"

struct rj_doorbell;
struct rj_net_agent;
struct rj_measures;
struct rj_pipeline_queues;
struct rj_sender;

/* All that it points to outlives the sender. */
struct rj_sender_parts {
    struct rj_sender_config config;
    struct rj_limits limits;
    struct rj_loss_config loss;
    struct rj_pipeline_queues *queues;
    struct rj_net_agent *agent;
    struct rj_statistics statistics;
    struct rj_state_file state; /* zeroed if none is kept */
    struct rj_measures *measures;
    const struct rj_doorbell *doorbell;
    uint64_t seed;
};

/* NULL if memory is short. */
struct rj_sender *rj_sender_create(const struct rj_sender_parts *parts);
void rj_sender_destroy(struct rj_sender *sender);

/* One duty cycle. Returns 0 if there was nothing to do. */
int rj_sender_work(struct rj_sender *sender, struct rj_now now);

/* How many endpoints, destinations, publications and receivers it holds. 0 once all is closed. */
int32_t rj_sender_resource_count(const struct rj_sender *sender);

/* For a successor, before its first duty cycle. The first carries out every message that waits, and
 * touches no packet. The second then takes back the receivers that resume.dat has. */
void rj_sender_catch_up(struct rj_sender *sender, struct rj_now now);
void rj_sender_resume(struct rj_sender *sender);
