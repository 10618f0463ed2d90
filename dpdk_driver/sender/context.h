/* What every part of the sender is given: the time, and its ways to the outside. It holds no
 * resource. */
#pragma once

#include "dpdk_driver/base/measures.h"
#include "dpdk_driver/net/net.h"
#include "dpdk_driver/sender/config.h"
#include "shm/invariant.h"
#include "shm/system_counters.h"

struct rj_tx_context {
    struct rj_now now;
    struct rj_net_agent *agent;
    int64_t bytes_sent; /* in this duty cycle */
    struct rj_pipeline_queues *queues;
    struct rj_statistics statistics;
    struct rj_measures *measures;
    struct rj_loss_filter *loss; /* or NULL */
    struct rj_sender_config config;
};

static inline void rj_tx_count(const struct rj_tx_context *context, enum rj_system_counter counter,
                               int64_t amount)
{
    rj_counter_add(&context->statistics.system[counter], amount);
}

/* `things` from the network have met the limit of `setting`. */
static inline void rj_tx_count_refusal(const struct rj_tx_context *context, const char *things,
                                       const char *setting)
{
    rj_counter_add_shared(&context->statistics.driver[RJ_DRIVER_LIMIT_REFUSALS], 1);
    rj_net_warn_of_limit(context->agent, things, setting);
}
