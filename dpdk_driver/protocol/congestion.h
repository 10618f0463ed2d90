/* Congestion control: the window that a receiver advertises for one image. */
#pragma once

#include "dpdk_driver/protocol/channel/channel.h"

struct rj_cubic_config {
    int64_t initial_rtt_ns;
    bool measures_rtt;
    bool is_tcp_friendly;
};

struct rj_congestion {
    enum rj_congestion_kind kind;
    struct rj_cubic_config config;
    int32_t window; /* bytes: the result */
    int32_t mtu;
    int32_t packets; /* the window in MTUs */
    int32_t most_packets;
    int32_t packets_at_loss;
    double seconds_to_recover;
    int64_t rtt_ns;
    int64_t loss_ns;
    int64_t update_ns;
    int64_t probe_ns;
};

void rj_congestion_init(struct rj_congestion *congestion, enum rj_congestion_kind kind,
                        const struct rj_cubic_config *config, int32_t most_window, int32_t mtu,
                        int64_t now_ns);

/* A new gap was seen. */
void rj_congestion_on_loss(struct rj_congestion *congestion, int64_t now_ns);

/* Lets the window grow with time. */
void rj_congestion_update(struct rj_congestion *congestion, int64_t now_ns);

/* Whether to send a round-trip probe now. True counts as having sent it. */
bool rj_congestion_take_probe(struct rj_congestion *congestion, int64_t now_ns);

void rj_congestion_on_rtt(struct rj_congestion *congestion, int64_t rtt_ns, int64_t now_ns);
