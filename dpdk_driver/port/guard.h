/* Keeps polling threads out of a device while it is stopped or torn down.
 *
 * A polling thread sets its own flag and then looks at the guard; the closer shuts the guard and
 * then looks at the flags. That needs a full fence on both sides. The closer pays for both, with
 * membarrier(2), so that a burst costs two plain stores and a load. */
#pragma once

#include "dpdk_driver/port/port.h"

/* One for each transmit queue, and then these. */
enum {
    RJ_PORT_GUARD_RECEIVE = RJ_PORT_MOST_QUEUES,
    RJ_PORT_GUARD_USERS
};

/* All zeros is a shut guard. */
struct rj_port_guard {
    bool is_open;
    struct {
        _Alignas(RJ_CACHE_LINE) bool is_inside;
    } users[RJ_PORT_GUARD_USERS];
};

/* Pairs with the acquire in rj_port_guard_shut(). */
static inline void rj_port_guard_leave(struct rj_port_guard *guard, int user)
{
    rj_store_release(&guard->users[user].is_inside, false);
}

/* One thread for each `user`. After true, and only then, call rj_port_guard_leave(). */
static inline bool rj_port_guard_enter(struct rj_port_guard *guard, int user)
{
    rj_store_relaxed(&guard->users[user].is_inside, true);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (rj_likely(rj_load_acquire(&guard->is_open))) {
        return true;
    }
    rj_port_guard_leave(guard, user);
    return false;
}

/* Pairs with the acquire in rj_port_guard_enter(). */
static inline void rj_port_guard_open(struct rj_port_guard *guard)
{
    rj_store_release(&guard->is_open, true);
}

/* Returns when no thread is inside. */
void rj_port_guard_shut(struct rj_port_guard *guard);
