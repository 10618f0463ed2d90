/* Events on their way to the broadcast buffer, which must not overtake those who read it.
 *
 * A libramjet client says how far it has read, and events wait for it, up to a timeout. A stock
 * client does not, so while one is attached events are paced. The conductor takes no new command
 * while any event waits, which bounds the backlog. */
#pragma once

#include "dpdk_driver/base/now.h"
#include "dpdk_driver/conductor/services/backlog.h"
#include "shm/cnc.h"
#include "shm/events.h"
#include "shm/system_counters.h"

struct rj_events {
    struct rj_backlog backlog;
    int32_t stock_clients; /* kept by the owner of the clients */
    bool is_closed;        /* events are discarded */
    bool is_hurried;       /* there is no memory for them to wait in */
    const struct rj_now *now;
    struct rj_broadcast buffer;
    const struct rj_client_table *client_table;
    struct rj_counter *statistics; /* the driver's own */
    int64_t tail;
    int64_t free_until; /* the tail can come this far without another look at the client table */
    int64_t slowest;    /* that client's position, when last it was in the way */
    int64_t slowest_since_ns;
    int64_t lag_ns;
    int64_t pace;          /* bytes a second */
    int64_t paid_until_ns; /* when the pace will have covered all that was written */
};

void rj_events_init(struct rj_events *events, const struct rj_now *now, const struct rj_cnc *cnc,
                    const struct rj_statistics *statistics, int64_t pace, int64_t lag_ns);
void rj_events_destroy(struct rj_events *events);

/* Copies the event. Its text is cut, if need be, to what every client accepts. */
void rj_events_post(struct rj_events *events, const struct rj_event *event);

/* Writes some of the backlog, and returns how many events. */
int rj_events_work(struct rj_events *events);

static inline bool rj_events_are_behind(const struct rj_events *events)
{
    return !rj_backlog_is_empty(&events->backlog);
}
