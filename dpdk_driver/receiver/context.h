/* What every part of the receiver is given: the time, and its ways to the outside. It holds no
 * resource. */
#pragma once

#include "dpdk_driver/base/measures.h"
#include "dpdk_driver/base/random.h"
#include "dpdk_driver/net/net.h"
#include "dpdk_driver/receiver/config.h"
#include "shm/invariant.h"
#include "shm/system_counters.h"

struct rj_rx_context {
    struct rj_now now;
    struct rj_net_agent *agent;
    struct rj_pipeline_queues *queues;
    struct rj_statistics statistics;
    struct rj_measures *measures;
    struct rj_loss_filter *loss; /* or NULL */
    struct rj_net *net;
    struct rj_receiver_config config;
    struct rj_random random;
};

static inline void rj_rx_count(const struct rj_rx_context *context, enum rj_system_counter counter,
                               int64_t amount)
{
    rj_counter_add(&context->statistics.system[counter], amount);
}

/* A pool that ramjet.limit.images sizes is empty. */
static inline void rj_rx_count_refusal(const struct rj_rx_context *context)
{
    rj_counter_add_shared(&context->statistics.driver[RJ_DRIVER_LIMIT_REFUSALS], 1);
    rj_net_warn_of_limit(context->agent, "senders", "ramjet.limit.images");
}

/* Sends one control frame. False, and counted, if it is refused. */
static inline bool rj_rx_send(const struct rj_rx_context *context, struct rj_udp_route *route,
                              const void *frame, int32_t length)
{
    bool is_taken = rj_net_send(context->agent, route, frame, length);
    if (!is_taken) {
        rj_counter_add_shared(&context->statistics.system[RJ_SYSTEM_SHORT_SENDS], 1);
    }
    return is_taken;
}
