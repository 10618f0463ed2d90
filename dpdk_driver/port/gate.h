/* Keeps polling threads out of a device while it is stopped or torn down.
 *
 * A polling thread marks its own lane and then looks at the gate; the closer shuts the gate and
 * then looks at the lanes. That needs a full fence on both sides. The closer pays for both, with
 * membarrier(2), so that a burst costs two plain stores and a load. */
#pragma once

#include "dpdk_driver/base/socket.h"

/* One for each transmit queue, and then these. */
enum {
    RJ_GATE_RECEIVE = RJ_LANE_COUNT,
    RJ_GATE_LANES
};

/* All zeros is a shut gate. */
struct rj_gate {
    bool is_open;
    struct {
        _Alignas(RJ_CACHE_LINE) bool is_inside;
    } lanes[RJ_GATE_LANES];
};

/* Pairs with the acquire in rj_gate_shut(). */
static inline void rj_gate_leave(struct rj_gate *gate, int lane)
{
    rj_store_release(&gate->lanes[lane].is_inside, false);
}

/* One thread for each lane. After true, and only then, call rj_gate_leave(). */
static inline bool rj_gate_enter(struct rj_gate *gate, int lane)
{
    rj_store_relaxed(&gate->lanes[lane].is_inside, true);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (rj_likely(rj_load_acquire(&gate->is_open))) {
        return true;
    }
    rj_gate_leave(gate, lane);
    return false;
}

/* Pairs with the acquire in rj_gate_enter(). */
static inline void rj_gate_open(struct rj_gate *gate)
{
    rj_store_release(&gate->is_open, true);
}

/* Returns when no thread is inside. */
void rj_gate_shut(struct rj_gate *gate);
