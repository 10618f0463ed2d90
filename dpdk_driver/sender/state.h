/* The sender's own state. Only its thread touches any of it. */
#pragma once

#include "dpdk_driver/base/poll_set.h"
#include "dpdk_driver/base/pool.h"
#include "dpdk_driver/base/table.h"
#include "dpdk_driver/messages/conductor_message.h"
#include "dpdk_driver/messages/sender_message.h"
#include "dpdk_driver/net/net.h"
#include "dpdk_driver/protocol/flow_control.h"
#include "dpdk_driver/protocol/repairs.h"
#include "dpdk_driver/sender/sender.h"

#define RJ_LEARNT_DESTINATION (-1)

struct rj_tx_destination {
    struct rj_list link;
    struct rj_udp_route route;
    bool has_address;
    bool is_named;
    bool has_receiver_id;
    int64_t id; /* or RJ_LEARNT_DESTINATION */
    int64_t reported_id;
    int64_t receiver_id; /* of the first status message from its address */
    int64_t heard_ns;
    int64_t look_up_ns; /* its name is not reported again before this */
};

struct rj_tx_endpoint {
    struct rj_list destinations;
    int32_t destination_count;
    int32_t timestamp_offset;
    int64_t id;
    enum rj_cast cast;
    uint8_t ttl;
    struct rj_counter *destination_counter;
    struct rj_list publications;
    struct rj_list link; /* in the message of their next sweeps */
    int64_t sweep_ns;
    struct rj_socket sockets[RJ_PATH_COUNT];
};

struct rj_tx_publication {
    struct rj_poll_set_entry poll_set;
    int64_t position;             /* the next byte to send */
    int64_t timer_ns;             /* the earliest of the three deadlines below */
    struct rj_list *destinations; /* the endpoint's, or response_destinations */
    struct rj_tx_endpoint *endpoint;
    struct rj_publication_plan plan;
    struct rj_flow_control flow;
    struct rj_repairs repairs;

    int64_t heartbeat_ns;
    int64_t heartbeat_delay_ns; /* grows while the stream is quiet */
    int64_t setup_ns;
    int64_t expiry_ns;
    int64_t last_setup_ns;
    int64_t padding_position; /* of the last padding frame sent */
    int64_t padding_end;
    int64_t end_position; /* INT64_MAX until the publishers have gone */
    int64_t end_ns;       /* heartbeats do not show the end before this */
    bool has_had_receiver;
    bool is_held_back; /* by flow control; counted once each time */
    bool is_revoked;

    struct rj_list link;                  /* in the endpoint */
    struct rj_list response_destinations; /* empty, or just the next */
    struct rj_tx_destination response;
};

struct rj_sender {
    struct rj_now now;
    struct rj_net_agent *agent;
    struct rj_pipeline_queues *queues;
    struct rj_statistics statistics;
    struct rj_poll_set poll_set;
    struct rj_list endpoints;
    struct rj_loss_filter *loss;
    struct rj_sender_config config;
    int32_t learnt_count;
    int32_t learnt_limit;

    struct rj_table *endpoints_by_id;
    struct rj_table *destinations_by_id;
    struct rj_table *publications_by_stream;
    struct rj_pool endpoint_pool;
    struct rj_pool destination_pool;
    struct rj_pool publication_pool;
    struct rj_pool receiver_pool;
    struct rj_pool repair_pool;
};

static inline void rj_sender_count(struct rj_sender *sender, enum rj_system_counter counter,
                                   int64_t amount)
{
    rj_counter_add(&sender->statistics.system[counter], amount);
}
