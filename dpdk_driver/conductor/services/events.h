/* Events on their way to clients, whom they must not overtake.
 *
 * A libramjet client has an event ring of its own (see shm/client_table.h), so only its own
 * commands wait for it. All others share Aeron's broadcast buffer. A stock client does not say how
 * far it has read there, so while one is attached that buffer is paced: 1/16 of it at once,
 * and then 7/16 of it a second, which lets a client pause for 2.1 s. A libramjet client
 * with no ring does say so, and the buffer waits for it, up to a timeout. */
#pragma once

#include "dpdk_driver/base/now.h"
#include "dpdk_driver/conductor/services/backlog.h"
#include "dpdk_driver/conductor/services/config.h"
#include "dpdk_driver/conductor/services/saved.h"
#include "shm/cnc.h"
#include "shm/events.h"
#include "shm/system_counters.h"

#define RJ_EVERY_CLIENT INT64_MIN

/* One buffer, and what waits for room in it. */
struct rj_event_queue {
    struct rj_backlog backlog;
    int64_t waiting_bytes;
    struct rj_broadcast buffer;
    int32_t slot; /* whose ring it is; else negative */
    int64_t tail;
    int64_t latest;
    struct rj_saved saved;
    struct rj_list unpublished_link;
    int64_t free_until; /* the tail can come this far without another look at the client table */
    int64_t slowest;    /* the position of the client that was last in the way */
    int64_t slowest_since_ns;
};

/* One that waits. */
struct rj_encoded_event {
    struct rj_list link;
    struct rj_saved saved;
    int64_t client_id; /* of a ring's reader */
    int32_t slot;
    int32_t type;
    int32_t length;
    uint8_t message[RJ_EVENT_MAX]; /* cut to its length */
};

struct rj_event_ring {
    struct rj_event_queue queue;
    const struct rj_client_slot *slot;
    int64_t shared_events; /* its client's commands wait until the broadcast buffer has this many */
    int64_t overtaken_id;  /* a client that has been told that it lost events, and gets no more */
};

struct rj_events {
    struct rj_event_queue shared;
    int32_t rings_behind;
    int32_t stock_clients; /* kept by the owner of the clients */
    bool is_closed;        /* events are discarded */
    bool is_hurried;       /* there is no memory for them to wait in */
    int32_t ring_count;
    struct rj_state *state;
    struct rj_list unpublished; /* queues */
    const struct rj_now *now;
    const struct rj_conductor_config *config;
    const struct rj_client_table *client_table;
    struct rj_counter *statistics; /* the driver's own */
    int64_t pace;                  /* bytes a second */
    int64_t paid_until_ns;         /* when the pace will have covered all that was written */
    int64_t stock_until_ns;        /* a stock client was answered, and may be there until then */
    struct rj_event_ring rings[RJ_MOST_EVENT_RINGS];
};

/* `events` is zeroed. */
void rj_events_init(struct rj_events *events, const struct rj_now *now,
                    const struct rj_conductor_config *config, const struct rj_cnc *cnc,
                    const struct rj_statistics *statistics, struct rj_state *state);
void rj_events_destroy(struct rj_events *events);

/* Copies an event for one client, or for RJ_EVERY_CLIENT. Its text is cut, if need be, to what
 * every client accepts. */
void rj_events_send(struct rj_events *events, int64_t client_id, const struct rj_event *event);

/* While the state is kept, clients see what was written only after this, which follows a commit. */
void rj_events_publish(struct rj_events *events);

/* For a successor: a buffer's place, and an event that waited. Each is false if there is no such
 * buffer, and the second if memory is short. */
bool rj_events_restore_buffer(struct rj_events *events, int32_t slot, int64_t latest, int64_t tail,
                              int64_t overtaken_id);
bool rj_events_restore(struct rj_events *events, int32_t slot, int64_t client_id, int32_t type,
                       struct rj_text message);

/* Writes some of what waits, and returns how many events. */
int rj_events_work(struct rj_events *events);

/* Drops what waits for a slot's holder. Call it before the slot is cleared. */
void rj_events_forget_slot(struct rj_events *events, int32_t slot);

bool rj_events_would_queue(const struct rj_events *events, int64_t client_id);

/* The client's last command has left events waiting for the broadcast buffer. */
void rj_events_charge(struct rj_events *events, int64_t client_id);

/* How many events wait for the broadcast buffer. */
static inline int64_t rj_events_waiting(const struct rj_events *events)
{
    return rj_backlog_length(&events->shared.backlog);
}

/* Whether a client's next command should wait for its earlier events to be written, which bounds
 * the backlogs.  */
static inline bool rj_events_hold_up(const struct rj_events *events, int64_t client_id)
{
    return (rj_events_waiting(events) | events->rings_behind) != 0 &&
           rj_events_would_queue(events, client_id);
}
