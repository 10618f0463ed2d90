/* One datagram on its way to every destination of a group, or to one of them.
 *
 * A port that is behind is back pressure: the cast stays busy, and is resumed at the destination
 * that it had reached. So each destination gets every datagram, in order, however many there are.
 *
 * Two things make it pass a destination over, whose receiver then asks for a repair. In a group of
 * few, a path that has refused packets for 1 ms does not hold up another that is ready, as with A
 * and B feeds. In any group of several, no path that refuses is waited for longer than 100 ms. A
 * path that is only being paced is always waited for. */
#pragma once

#include "dpdk_driver/protocol/wire.h"
#include "dpdk_driver/sender/destination.h"

#define RJ_TX_FEW_DESTINATIONS 32

struct rj_tx_cast {
    struct rj_tx_group *group;
    const void *payload; /* NULL unless it is busy */
    int32_t length;
    struct rj_tx_cursor cursor;
    union rj_wire_frame control; /* the payload, if that is not in a log */
};

static inline void rj_tx_cast_init(struct rj_tx_cast *cast, struct rj_tx_group *group)
{
    *cast = (struct rj_tx_cast){.group = group};
    rj_list_init(&cast->cursor.link);
}

static inline bool rj_tx_cast_is_busy(const struct rj_tx_cast *cast)
{
    return cast->payload != NULL;
}

/* Gives up whatever is left to send. */
static inline void rj_tx_cast_stop(struct rj_tx_cast *cast)
{
    cast->payload = NULL;
    rj_list_remove(&cast->cursor.link);
}

/* For a busy cast: sends to the next few destinations. Returns the packets sent. */
int rj_tx_cast_resume(struct rj_tx_context *context, struct rj_tx_cast *cast);

/* For a cast that is not busy. `only` is NULL for the whole group. `payload` must stay as it is
 * while the cast is busy. Returns the packets sent so far. */
RJ_INLINE int rj_tx_cast_begin(struct rj_tx_context *context, struct rj_tx_cast *cast,
                               struct rj_tx_destination *only, const void *payload, int32_t length)
{
    RJ_ASSERT_DATA_PATH(!rj_tx_cast_is_busy(cast));
    struct rj_tx_group *group = cast->group;
    if (rj_likely(group->count == 1)) {
        struct rj_tx_destination *sole =
            RJ_CONTAINER(group->destinations.next, struct rj_tx_destination, link);
        if (rj_likely(sole->has_address && rj_net_is_ready(context->agent, &sole->route) &&
                      rj_tx_destination_send(context, sole, payload, length))) {
            return 1;
        }
    }
    cast->payload = payload;
    cast->length = length;
    cast->cursor.is_single = only != NULL;
    cast->cursor.next =
        only != NULL ? only : RJ_LIST_FIRST(&group->destinations, struct rj_tx_destination, link);
    return rj_tx_cast_resume(context, cast);
}

/* The same for a control frame to the whole group. The frame is copied. */
void rj_tx_cast_control(struct rj_tx_context *context, struct rj_tx_cast *cast, const void *frame,
                        int32_t length);
