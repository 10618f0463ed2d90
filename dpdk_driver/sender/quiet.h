/* Finding the next message on a publication that has fallen quiet, without visiting them all.
 *
 * A libramjet publisher rings the doorbell (shm/doorbell.h). For every other, the sender scans a
 * dense array of where each next frame will lie. Those loads do not depend on each other, so their
 * cache misses overlap. Both only wake a publication, and its visit decides what there is to do. */
#pragma once

#include "shm/counters.h"
#include "shm/doorbell.h"
#include "shm/log.h"

/* A publication is known here by its index in the pool. */
struct rj_tx_quiet {
    const int32_t **lengths; /* of its next frame; a constant 0 if it is not watched */
    int32_t extent;          /* a multiple of the scan's block; none past it has been watched */
    int32_t next;
    int32_t count; /* that are watched */
    uint32_t index_mask;
    int64_t scanned_ns;
    const struct rj_doorbell *doorbell;
    struct rj_doorbell heard;
};

typedef void rj_tx_quiet_waker(void *context, int32_t index);

/* False if memory is short. Destroy it either way. */
bool rj_tx_quiet_init(struct rj_tx_quiet *quiet, const struct rj_doorbell *doorbell,
                      int32_t capacity);
void rj_tx_quiet_destroy(struct rj_tx_quiet *quiet);

/* `frame` is read until the publication is woken or forgotten. */
void rj_tx_quiet_watch(struct rj_tx_quiet *quiet, int32_t index, const struct rj_frame *frame,
                       struct rj_counter *publisher_limit);

/* Returns whether it was watched. Any index will do. */
bool rj_tx_quiet_forget(struct rj_tx_quiet *quiet, int32_t index);

/* Wakes those whose publishers have rung. */
void rj_tx_quiet_listen(struct rj_tx_quiet *quiet, rj_tx_quiet_waker *wake, void *context);

/* Looks at a few if the sender is idle, and at more the longer it has been since it last did.
 * Returns how many it woke. */
int rj_tx_quiet_scan(struct rj_tx_quiet *quiet, int64_t now_ns, bool is_idle,
                     rj_tx_quiet_waker *wake, void *context);
