/* Flow control: who is receiving a publication, and how far its sender may go.
 *
 * A receiver is live while it sends status messages. Each gives an edge: its position plus its
 * window. Under `max`, and for unicast, the limit is the furthest edge ever seen. Under `min` and
 * `tagged` it is the nearest edge among the receivers that are tracked.
 *
 * The cost of a status message grows only with the logarithm of the number of receivers. */
#pragma once

#include "dpdk_driver/base/pool.h"
#include "dpdk_driver/base/table.h"
#include "dpdk_driver/protocol/channel/channel.h"
#include "dpdk_driver/state/receivers.h"
#include "shm/list.h"

struct rj_flow_control_receiver {
    struct rj_list link;
    int64_t id;
    int64_t first_position; /* that it reported on becoming live; 0 if it was restored */
    int64_t position;
    int64_t edge;
    int64_t heard_ns;
    struct rj_address address;     /* where its first status message came from */
    struct rj_saved_receiver *row; /* or NULL */
    int32_t saved_flags;
    bool is_live;
    bool is_tracked;
    bool is_joining; /* it has asked for a SETUP, and has sent no status since */
    /* While it is tracked: its place in a skew heap by edge. */
    struct rj_flow_control_receiver *parent;
    struct rj_flow_control_receiver *left;
    struct rj_flow_control_receiver *right;
};

/* The receivers of all of a sender's publications. */
struct rj_flow_control_store {
    struct rj_pool pool;
    struct rj_table *by_id;
    struct rj_receiver_rows rows; /* zeroed if none are kept */
};

struct rj_flow_control {
    int64_t limit; /* the result */
    /* The furthest position that all who were live at some moment had reported, or 0. With several
     * receivers it moves only in rj_flow_control_expire(). */
    int64_t received;
    int64_t missed; /* where those all began, the last time that this lay past `received`; or 0 */
    int32_t widest_window; /* that any has reported */
    int32_t live_count;
    int32_t tracked_count;
    struct rj_flow_control_options options;
    int64_t live_timeout_ns;
    int64_t hold; /* a limit kept for a receiver that is joining, or INT64_MAX */
    int64_t hold_until_ns;
    struct rj_list receivers;                  /* the longest silent first */
    struct rj_flow_control_receiver *nearest;  /* the root of the heap */
    struct rj_flow_control_receiver *furthest; /* the last to raise the limit by itself, or NULL */
    struct rj_flow_control_store *store;
    struct rj_saved_receiver row; /* the fields that name the publication */
};

struct rj_flow_control_report {
    int64_t receiver_id;
    int64_t position;
    int32_t window;
    bool is_leaving;
    bool is_in_reach; /* near enough to the sender to be repaired, whatever its window */
    bool has_group_tag;
    int64_t group_tag;
    const struct rj_address *source; /* or NULL */
};

/* `seed` is random, since the network chooses receivers' ids. False if memory is short; destroy it
 * in any case. */
bool rj_flow_control_store_init(struct rj_flow_control_store *store, int32_t capacity,
                                uint64_t seed);
void rj_flow_control_store_destroy(struct rj_flow_control_store *store);

/* `control` must not move afterwards. */
void rj_flow_control_init(struct rj_flow_control *control,
                          const struct rj_flow_control_options *options, int64_t live_timeout_ns,
                          int64_t position, struct rj_flow_control_store *store);

/* Gives every receiver back to the store. */
void rj_flow_control_clear(struct rj_flow_control *control);

/* Takes in a status message. False if it is from a new receiver and the store is full. */
bool rj_flow_control_on_status(struct rj_flow_control *control,
                               const struct rj_flow_control_report *report, int64_t now_ns);

/* A SETUP is going out because this receiver asked. The limit stays put until it has joined, or
 * for the receiver timeout. One that goes on asking does not get a second hold. */
void rj_flow_control_on_join(struct rj_flow_control *control,
                             const struct rj_flow_control_report *report, int64_t now_ns);

/* Takes back a receiver that a predecessor knew, as if it had just allowed the present limit. False
 * if it is known already, or the store is full. */
bool rj_flow_control_restore(struct rj_flow_control *control, struct rj_saved_receiver *row,
                             const struct rj_saved_receiver *copy, int64_t now_ns);

bool rj_flow_control_is_live(const struct rj_flow_control *control, int64_t receiver_id);
void rj_flow_control_drop(struct rj_flow_control *control, int64_t receiver_id);

/* The receiver whose window sets the limit, or NULL if there is none. */
const struct rj_flow_control_receiver *
rj_flow_control_pacemaker(const struct rj_flow_control *control);

/* Forgets the receivers that have fallen silent. */
void rj_flow_control_expire(struct rj_flow_control *control, int64_t now_ns);

/* Whether there are as many receivers as the publication asks for. */
static inline bool rj_flow_control_is_connected(const struct rj_flow_control *control)
{
    return control->live_count > 0 && (control->options.strategy == RJ_FLOW_CONTROL_MAX ||
                                       control->tracked_count >= control->options.group_size);
}
