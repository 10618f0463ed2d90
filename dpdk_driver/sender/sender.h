/* The sender: reads publications' logs, and sends what flow control allows. */
#pragma once

#include "dpdk_driver/base/limits.h"
#include "dpdk_driver/base/now.h"
#include "dpdk_driver/protocol/loss_filter.h"
#include "shm/fault.h"
#include "shm/system_counters.h"

struct rj_net_agent;
struct rj_pipeline_queues;
struct rj_sender;

struct rj_sender_config {
    int64_t connection_timeout_ns; /* aeron.publication.connection.timeout */
    int64_t retransmit_delay_ns;   /* aeron.retransmit.unicast.delay */
    int64_t retransmit_linger_ns;  /* aeron.retransmit.unicast.linger */
    int64_t first_heartbeat_ns;    /* ramjet.heartbeat.first.delay: after the last data; 200 us */
    int64_t reresolution_interval_ns; /* aeron.driver.reresolution.check.interval; 0 for never */
};

/* All that it points to outlives the sender. */
struct rj_sender_parts {
    struct rj_sender_config config;
    struct rj_limits limits;
    struct rj_loss_config loss;
    struct rj_pipeline_queues *queues;
    struct rj_net_agent *agent;
    struct rj_statistics statistics;
};

struct rj_sender *rj_sender_create(const struct rj_sender_parts *parts);
void rj_sender_destroy(struct rj_sender *sender);

/* One duty cycle. Returns 0 if there was nothing to do. */
int rj_sender_work(struct rj_sender *sender, struct rj_now now);

/* How many endpoints, destinations, publications and receivers it holds. 0 once all is closed. */
int32_t rj_sender_holdings(const struct rj_sender *sender);
