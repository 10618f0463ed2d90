/* The receiver: reads the ports, fills images' logs, and asks for what is missing. */
#pragma once

#include "dpdk_driver/base/limits.h"
#include "dpdk_driver/base/now.h"
#include "dpdk_driver/protocol/congestion.h"
#include "dpdk_driver/protocol/loss_filter.h"
#include "shm/system_counters.h"

struct rj_pipeline_queues;
struct rj_net;
struct rj_receiver;

struct rj_receiver_config {
    int64_t status_interval_ns;       /* aeron.rcv.status.message.timeout */
    int64_t image_liveness_ns;        /* aeron.image.liveness.timeout */
    int64_t nak_retry_ratio;          /* aeron.nak.unicast.retry.delay.ratio */
    int64_t nak_group_backoff_ns;     /* aeron.nak.multicast.max.backoff */
    int32_t nak_group_size;           /* aeron.nak.multicast.group.size */
    int64_t reresolution_interval_ns; /* aeron.driver.reresolution.check.interval; 0 for never */
    struct rj_cubic_config cubic;
};

/* All that it points to outlives the receiver. */
struct rj_receiver_parts {
    struct rj_receiver_config config;
    struct rj_limits limits;
    struct rj_loss_config loss;
    struct rj_pipeline_queues *queues;
    struct rj_net *net;
    struct rj_statistics statistics;
    uint64_t seed;
};

struct rj_receiver *rj_receiver_create(const struct rj_receiver_parts *parts);
void rj_receiver_destroy(struct rj_receiver *receiver);

/* One duty cycle. Returns 0 if there was nothing to do. */
int rj_receiver_work(struct rj_receiver *receiver, struct rj_now now);

/* How many endpoints, transports, interests, sessions and images it holds. 0 once all is closed. */
int32_t rj_receiver_holdings(const struct rj_receiver *receiver);
