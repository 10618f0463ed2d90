/* The first step of both pipelines with a datagram: loss injection, and the check of its first
 * frame. */
#pragma once

#include "dpdk_driver/protocol/loss_filter.h"
#include "dpdk_driver/protocol/wire.h"
#include "shm/system_counters.h"

static inline void rj_count_invalid_packet(const struct rj_statistics *statistics)
{
    rj_counter_add_shared(&statistics->system[RJ_SYSTEM_INVALID_PACKETS], 1);
}

/* False if the datagram is dropped, which is counted. `loss` may be NULL. */
static inline bool rj_intake(union rj_wire_frame *frame, const struct rj_datagram *datagram,
                             struct rj_loss_filter *loss, const struct rj_statistics *statistics)
{
    if (rj_unlikely(!rj_wire_read(frame, datagram->payload, datagram->length))) {
        rj_count_invalid_packet(statistics);
        return false;
    }
    if (rj_unlikely(loss != NULL) && rj_loss_filter_drops(loss, datagram)) {
        rj_counter_add_shared(&statistics->driver[RJ_DRIVER_INJECTED_LOSSES], 1);
        return false;
    }
    return true;
}
