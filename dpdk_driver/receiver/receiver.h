/* The receiver: reads the ports, fills images' logs, and asks for what is missing.
 *
 * Each file of this folder includes only those before it: context, leg, endpoint, transport,
 * connection, image, insert, session, receiver. Only the receiver's thread touches any of their
 * state. */
#pragma once

#include "dpdk_driver/base/limits.h"
#include "dpdk_driver/base/now.h"
#include "dpdk_driver/protocol/loss_filter.h"
#include "dpdk_driver/receiver/config.h"
#include "shm/system_counters.h"

struct rj_measures;
struct rj_pipeline_queues;
struct rj_net;
struct rj_receiver;

/* All that it points to outlives the receiver. */
struct rj_receiver_parts {
    struct rj_receiver_config config;
    struct rj_limits limits;
    struct rj_loss_config loss;
    struct rj_pipeline_queues *queues;
    struct rj_net *net;
    struct rj_statistics statistics;
    struct rj_measures *measures;
    uint64_t seed;
};

/* NULL if memory is short. */
struct rj_receiver *rj_receiver_create(const struct rj_receiver_parts *parts);
void rj_receiver_destroy(struct rj_receiver *receiver);

/* One duty cycle. Returns 0 if there was nothing to do. */
int rj_receiver_work(struct rj_receiver *receiver, struct rj_now now);

/* How many endpoints, transports, subscriptions, sessions and images it holds. 0 once all is
 * closed. */
int32_t rj_receiver_resource_count(const struct rj_receiver *receiver);

/* For a successor, before its first duty cycle: carries out every message that waits, and reads no
 * packet. */
void rj_receiver_catch_up(struct rj_receiver *receiver, struct rj_now now);
