/* The conductor's settings. They do not change while it runs. */
#pragma once

#include "dpdk_driver/protocol/channel/channel.h"
#include "dpdk_driver/protocol/traffic_rules.h"

/* The kernel's socket buffer sizes, which logs record and some refusals rest on. */
struct rj_system_buffers {
    int32_t send_default;
    int32_t send_most;
    int32_t receive_default;
    int32_t receive_most;
};

struct rj_conductor_config {
    struct rj_channel_defaults channel;
    int64_t tick_ns;              /* aeron.timer.interval */
    int64_t client_liveness_ns;   /* aeron.client.liveness.timeout */
    int64_t image_liveness_ns;    /* aeron.image.liveness.timeout */
    int64_t status_interval_ns;   /* aeron.rcv.status.message.timeout */
    int64_t unblock_ns;           /* aeron.publication.unblock.timeout */
    int32_t reserved_session_low; /* aeron.publication.reserved.session.id.low */
    int32_t reserved_session_high;
    int32_t stream_session_limit;       /* aeron.driver.stream.session.limit */
    int32_t unicast_retransmit_windows; /* aeron.unicast.flow.control.rrwm */
    bool allows_termination;            /* aeron.driver.termination.validator */
    /* ramjet.events.pace: bytes a second in the broadcast buffer while a stock client is attached.
     * 0 stands for 7/16 of the buffer. */
    int64_t event_pace;
    /* ramjet.events.lag.timeout: how long events wait for a libramjet client that has stopped
     * reading, before they overtake it; 2 s. */
    int64_t event_lag_ns;
    bool traces; /* ramjet.trace: journal every command, event and change of state */
};

/* These do change; see resources/classes.h. */
struct rj_traffic_config {
    int64_t version;
    bool has_new_rules; /* some publications have not met them yet */
    bool has_new_lines; /* nor has the sender these */
    struct rj_lines_config lines;
    struct rj_traffic_rules rules;
};
