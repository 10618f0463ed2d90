/* What the owner of any resource may use: the time, the settings, and the ways out of the
 * conductor. No resource is kept here. */
#pragma once

#include "dpdk_driver/base/limits.h"
#include "dpdk_driver/base/random.h"
#include "dpdk_driver/conductor/services/config.h"
#include "dpdk_driver/conductor/services/events.h"
#include "dpdk_driver/conductor/services/jobs.h"
#include "dpdk_driver/conductor/services/proxy.h"
#include "dpdk_driver/conductor/services/reserve.h"
#include "dpdk_driver/messages/receiver_message.h"
#include "dpdk_driver/messages/sender_message.h"
#include "shm/loss_report.h"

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
    /* The net's warnings, for the error log. The conductor is their one reader. Each may be NULL.
     */
    struct rj_journal *net_warnings[RJ_NET_AGENT_COUNT];
    struct rj_state_file state; /* zeroed if none is kept */
    uint64_t seed;
};

/* Has both pipelines carry out their messages, on the caller's thread. */
struct rj_pipeline_runner {
    void (*catch_up)(void *context);
    void *context;
};

struct rj_services {
    struct rj_now now;
    struct rj_proxy sender;
    struct rj_proxy receiver;
    struct rj_jobs jobs;
    struct rj_backlog retired;
    /* For needs.h. Index 1 is the kernel's: sockets that are being opened, or wait to be closed. */
    int32_t sockets_in_flux[2];
    int64_t log_bytes;
    bool is_terminating; /* a client has asked for that; other threads read it */

    /* The shared files are a successor's, so taking the resources apart must not write to them. */
    bool is_leaving;

    /* While it is kept, nothing that a duty cycle does can be seen outside before its commit. */
    struct rj_state state;
    struct rj_counter **freed_counters;
    int32_t freed_count;

    struct rj_conductor_config config;
    struct rj_limits limits;
    struct rj_system_buffers system_buffers;
    struct rj_statistics statistics;
    struct rj_counter_store *counters;
    struct rj_journal *journal;
    struct rj_random random;
    struct rj_reserve reserve;
    struct rj_events events;
    struct rj_errors errors;
    struct rj_traffic_config traffic;
};

/* False if memory is short. Destroy it either way. It must not move. */
bool rj_services_init(struct rj_services *services, const struct rj_conductor_parts *parts,
                      struct rj_now now);

/* For the end, when the pipelines have stopped: finishes every job, and from now on discards events
 * and messages. Clients learn of the end from the heartbeat. */
void rj_services_close(struct rj_services *services);
void rj_services_destroy(struct rj_services *services);

/* After a commit: lets counters, events and messages out. */
void rj_services_publish(struct rj_services *services);

int rj_services_catch_up(struct rj_services *services);

/* Moves on whatever waits here, and returns the work done. */
static inline int rj_services_work(struct rj_services *services)
{
    int64_t waiting = rj_events_waiting(&services->events) | services->events.rings_behind |
                      rj_backlog_length(&services->sender.backlog) |
                      rj_backlog_length(&services->receiver.backlog) |
                      rj_backlog_length(&services->retired) | services->jobs.unfinished;
    return rj_unlikely(waiting != 0) ? rj_services_catch_up(services) : 0;
}

/* While they are, nothing new may be started. */
static inline bool rj_pipelines_are_behind(const struct rj_services *services)
{
    return !rj_backlog_is_empty(&services->sender.backlog) ||
           !rj_backlog_is_empty(&services->receiver.backlog);
}

static inline void rj_tell_sender(struct rj_services *services,
                                  const struct rj_sender_message *message)
{
    services->state.has_changed |= services->sender.holds_back;
    rj_proxy_send(&services->sender, message);
}

static inline void rj_tell_receiver(struct rj_services *services,
                                    const struct rj_receiver_message *message)
{
    services->state.has_changed |= services->receiver.holds_back;
    rj_proxy_send(&services->receiver, message);
}

/* To one client, or to RJ_EVERY_CLIENT. */
void rj_emit(struct rj_services *services, int64_t client_id, const struct rj_event *event);

/* Embedded in whatever a pipeline or a client may still be using when it is removed. */
struct rj_retiree {
    struct rj_list link;
    int64_t sender_messages;
    int64_t receiver_messages;
    int64_t events;
    int64_t transaction;
    void (*release)(struct rj_services *services, struct rj_retiree *retiree);
};

/* Calls `release` once the pipelines have carried out every message so far, and the broadcast
 * buffer has every event so far. A client with an event ring that has stopped reading is not waited
 * for. */
void rj_retire(struct rj_services *services, struct rj_retiree *retiree,
               void (*release)(struct rj_services *services, struct rj_retiree *retiree));

/* Both ignore NULL. The second waits until clients have been sent the events so far. */
void rj_free_counter(struct rj_services *services, struct rj_counter *counter);
void rj_retire_counter(struct rj_services *services, struct rj_counter *counter);

/* Sets a counter of something that is being removed. */
static inline void rj_set_closing(const struct rj_services *services, struct rj_counter *counter)
{
    if (counter != NULL && !services->is_leaving) {
        rj_counter_set(counter, RJ_ENDPOINT_CLOSING);
    }
}

/* RJ_NO_COUNTER for NULL. */
static inline int32_t rj_id_of_counter(const struct rj_services *services,
                                       const struct rj_counter *counter)
{
    return counter != NULL ? rj_counter_id(&services->counters->counters, counter) : RJ_NO_COUNTER;
}

static inline void rj_count(struct rj_services *services, enum rj_system_counter counter)
{
    rj_counter_add(&services->statistics.system[counter], 1);
}

/* `ramjet trace` sets the switch, which is a counter. It cannot change the log's level, so a
 * trace that it switches on is written as information. */
#define rj_trace(services, ...)                                                                  \
    do {                                                                                         \
        if (rj_unlikely(rj_counter_get(&(services)->statistics.driver[RJ_DRIVER_TRACE]) != 0)) { \
            rj_journal_write((services)->journal,                                                \
                             (services)->config.traces ? RJ_SEVERITY_TRACE : RJ_SEVERITY_INFO,   \
                             __VA_ARGS__);                                                       \
        }                                                                                        \
    } while (0)
