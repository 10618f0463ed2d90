/* Events on their way to the broadcast buffer, which must not overtake those who read it.
 *
 * A libramjet client says how far it has read, and events wait for it, up to a timeout. A stock
 * client does not, so while one is attached events are paced. The conductor takes no new command
 * while any event waits, which bounds the backlog. */
#pragma once

#include "shm/cnc.h"
#include "shm/events.h"
#include "shm/list.h"
#include "shm/system_counters.h"

struct rj_outbox {
    struct rj_list backlog;
    int64_t posted; /* events ever given to it */
    int64_t written;
    int32_t stock_clients; /* kept by whoever opens and closes accounts */
    bool is_closed;        /* events are discarded */

    struct rj_broadcast buffer;
    const struct rj_client_table *client_table;
    struct rj_counter *statistics; /* the driver's own */
    int64_t tail;
    int64_t free_until; /* the tail can come this far without another look at the client table */
    int64_t slowest;    /* that reader's position, when last it was in the way */
    int64_t slowest_since_ns;
    int64_t lag_ns;
    int64_t pace;          /* bytes a second */
    int64_t paid_until_ns; /* when the pace will have covered all that was written */
};

void rj_outbox_init(struct rj_outbox *outbox, const struct rj_cnc *cnc,
                    const struct rj_statistics *statistics, int64_t pace, int64_t lag_ns);
void rj_outbox_destroy(struct rj_outbox *outbox);

/* Copies the event. Its text is cut, if need be, to what every client accepts. */
void rj_outbox_post(struct rj_outbox *outbox, const struct rj_event *event, int64_t now_ns);

/* Writes some of the backlog, and returns how many events. */
int rj_outbox_flush(struct rj_outbox *outbox, int64_t now_ns);

static inline bool rj_outbox_is_behind(const struct rj_outbox *outbox)
{
    return outbox->written < outbox->posted;
}
