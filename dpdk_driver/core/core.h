/* One driver's core, put together: the queues, the net, the conductor, the sender and the receiver.
 *
 * Like its parts it reads no clock, does no I/O and starts no thread. The runtime gives it real
 * ports and files, and the simulator imaginary ones:
 *
 *   rj_cnc_format()  rj_core_counters_init()  rj_core_create()  rj_cnc_publish()
 *   rj_receiver_work(), rj_sender_work() and rj_conductor_work(), again and again
 *   rj_core_destroy()  rj_core_counters_destroy() */
#pragma once

#include "dpdk_driver/base/measures.h"
#include "dpdk_driver/net/net.h"
#include "dpdk_driver/settings/settings.h"
#include "shm/counter_store.h"

/* The counters that exist from the start. They come first, since ports and hosts write to them. */
struct rj_core_counters {
    struct rj_counter_store store; /* the conductor's alone, once the core is created */
    struct rj_statistics statistics;
    struct rj_counter *paths[RJ_PATH_COUNT]; /* NULL for a path that the settings do not have */
};

/* `cnc` is freshly formatted. False if memory is short. */
bool rj_core_counters_init(struct rj_core_counters *counters, const struct rj_cnc *cnc,
                           const struct rj_settings *settings);

/* Once all that exist from the start are allocated, for a driver that keeps its state: the id at
 * which the others are to begin, so that a successor has room for more ports and statistics. */
int32_t rj_core_counters_leave_room(struct rj_core_counters *counters);

/* Harmless on zeroed ones. */
void rj_core_counters_destroy(struct rj_core_counters *counters);

/* All that it points to outlives the core. */
struct rj_core_parts {
    const struct rj_settings *settings;
    struct rj_cnc cnc;
    struct rj_core_counters *counters;
    struct rj_loss_report loss_report;
    struct rj_measures *measures;           /* freshly formatted */
    union rj_neighbour_row *neighbour_rows; /* as in struct rj_net_config */
    struct rj_port *ports[RJ_PATH_COUNT];   /* one for each path that the settings have */
    struct rj_system_buffers system_buffers;
    struct rj_host host;
    struct rj_journal *conductor_journal; /* may be NULL */
    struct rj_state_file state;           /* zeroed if none is kept */
    uint32_t queue_capacity;              /* between the agents; 0 for the usual */
    uint64_t seed;
};

struct rj_core {
    struct rj_receiver *receiver;
    struct rj_sender *sender;
    struct rj_conductor *conductor;
    struct rj_net *net;
    struct rj_measures *measures;
    struct rj_agent_queues *agent_queues;
    struct rj_journal *net_warnings[RJ_NET_AGENT_COUNT]; /* from each agent to the conductor */
};

/* Needs EAL. On failure `core` is left zeroed. */
bool rj_core_create(struct rj_core *core, const struct rj_core_parts *parts, struct rj_now now,
                    struct rj_fault *fault);

/* On the conductor's thread: replaces the traffic rules, the line rates and the queue time with
 * those of `settings`, for existing publications too. It cannot fail, and keeps no pointer. */
void rj_core_set_traffic(const struct rj_core *core, const struct rj_settings *settings);

/* Carries on from the driver that wrote `records`, before any duty cycle. The core was created with
 * that driver's files, and the host can reopen its logs. After a failure it can only be destroyed,
 * as after rj_conductor_leave(). */
bool rj_core_resume(struct rj_core *core, const struct rj_state_records *records, struct rj_now now,
                    struct rj_fault *fault);

/* No agent may be running, and the host must be as rj_conductor_destroy() asks. Harmless on a
 * zeroed core. */
void rj_core_destroy(struct rj_core *core);
