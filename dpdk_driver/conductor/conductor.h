/* The conductor: commands in; resources, messages and events out. */
#pragma once

#include "dpdk_driver/base/journal.h"
#include "dpdk_driver/base/limits.h"
#include "dpdk_driver/base/now.h"
#include "dpdk_driver/messages/job.h"
#include "shm/cnc.h"
#include "shm/loss_report.h"
#include "shm/system_counters.h"

struct rj_conductor;
struct rj_agent_queues;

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
    /* ramjet.events.pace: bytes of events a second while a stock client is attached. 0 stands for a
     * quarter of the event buffer. */
    int64_t event_pace;
    /* ramjet.events.lag.timeout: how long events wait for a libramjet client that has stopped
     * reading, before they overtake it; 2 s. */
    int64_t event_lag_ns;
    bool traces; /* ramjet.trace: journal every command, event and change of state */
};

/* All that it points to outlives the conductor. From now on only the conductor uses `counters`. */
struct rj_conductor_parts {
    struct rj_conductor_config config;
    struct rj_limits limits;
    struct rj_system_buffers system_buffers;
    struct rj_cnc cnc;
    struct rj_counter_store *counters;
    struct rj_statistics statistics;
    struct rj_loss_report loss_report;
    struct rj_agent_queues *agent_queues;
    struct rj_host host;
    struct rj_journal *journal;
    uint64_t seed;
};

struct rj_conductor *rj_conductor_create(const struct rj_conductor_parts *parts, struct rj_now now);

/* Call it once the pipelines have stopped for good, and once the host finishes every job at once
 * and has every started job ready to collect. It frees each log and socket through the host. */
void rj_conductor_destroy(struct rj_conductor *conductor);

/* For a thread that has just sent a message, and so is least likely to have another waiting: has
 * the next duty cycle do now what would soon be due. */
void rj_conductor_use_lull(struct rj_conductor *conductor, int64_t now_ns);

/* One duty cycle; it also keeps the driver's heartbeat fresh. Returns 0 if there was nothing to do.
 */
int rj_conductor_work(struct rj_conductor *conductor, struct rj_now now);

/* Whether a client has asked the driver to end, and the settings allow that. Any thread may ask. */
bool rj_conductor_is_terminating(const struct rj_conductor *conductor);

/* How many clients, streams, endpoints and jobs it holds. 0 once all is closed and has lingered. */
int32_t rj_conductor_holdings(const struct rj_conductor *conductor);
