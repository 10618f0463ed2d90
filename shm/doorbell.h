/* How a libramjet publisher tells the sender that a quiet publication has work.
 *
 * Each time that a publication falls quiet, the sender puts a new ticket in its publisher limit
 * counter, a line that every offer reads anyway. A publisher that sees a ticket for the first time
 * stores it in the doorbell, which the sender polls. So a busy stream pays one comparison, and
 * nobody waits or takes a line back.
 *
 * It is only a hint. A ticket may be overwritten, missed or forged, and the sender's scan then
 * finds the work, as it does for a stock client. Release 0.1.0 gives no ticket and rings none. */
#pragma once

#include "shm/atomic.h"

#define RJ_DOORBELL_SLOTS 16

struct rj_doorbell {
    union {
        uint32_t tickets[RJ_DOORBELL_SLOTS];
        uint64_t pairs[RJ_DOORBELL_SLOTS / 2];
    };
};
RJ_ASSERT_SIZE(rj_doorbell, 64);

static inline void rj_doorbell_ring(struct rj_doorbell *doorbell, uint32_t ticket)
{
    rj_store_relaxed(&doorbell->tickets[ticket % RJ_DOORBELL_SLOTS], ticket);
}
