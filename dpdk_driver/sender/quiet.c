#include "dpdk_driver/sender/quiet.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"

#define BLOCK 8
#define BLOCKS_WHEN_IDLE 4
/* A sender that is busy, or that sleeps, scans one block for each of these. */
#define BLOCK_NS 512

static const int32_t nothing;

bool rj_tx_quiet_init(struct rj_tx_quiet *quiet, const struct rj_doorbell *doorbell,
                      int32_t capacity)
{
    *quiet = (struct rj_tx_quiet){.doorbell = doorbell, .index_mask = BLOCK - 1};
    while (quiet->index_mask + 1 < (uint32_t)capacity) {
        quiet->index_mask = 2 * quiet->index_mask + 1;
    }
    quiet->lengths = rj_allocate((quiet->index_mask + 1) * sizeof(*quiet->lengths));
    return quiet->lengths != NULL;
}

void rj_tx_quiet_destroy(struct rj_tx_quiet *quiet)
{
    free(quiet->lengths);
}

void rj_tx_quiet_watch(struct rj_tx_quiet *quiet, int32_t index, const struct rj_frame *frame,
                       struct rj_counter *publisher_limit)
{
    while (quiet->extent <= index || quiet->extent % BLOCK != 0) {
        quiet->lengths[quiet->extent++] = &nothing;
    }
    quiet->count += quiet->lengths[index] == &nothing;
    quiet->lengths[index] = &frame->length;
    /* Above the index is a count, so the ticket differs from the last, even a predecessor's. */
    uint32_t last = rj_load_relaxed(&publisher_limit->ticket);
    rj_store_relaxed(&publisher_limit->ticket, (last | quiet->index_mask) + 1 + (uint32_t)index);
}

bool rj_tx_quiet_forget(struct rj_tx_quiet *quiet, int32_t index)
{
    if (index >= quiet->extent || quiet->lengths[index] == &nothing) {
        return false;
    }
    __builtin_prefetch(quiet->lengths[index]);
    quiet->lengths[index] = &nothing;
    quiet->count--;
    return true;
}

void rj_tx_quiet_listen(struct rj_tx_quiet *quiet, rj_tx_quiet_waker *wake, void *context)
{
    uint64_t changes = 0;
#pragma GCC unroll 8
    for (int pair = 0; pair < RJ_DOORBELL_SLOTS / 2; pair++) {
        changes |= rj_load_relaxed(&quiet->doorbell->pairs[pair]) ^ quiet->heard.pairs[pair];
    }
    for (int slot = 0; rj_unlikely(changes != 0) && slot < RJ_DOORBELL_SLOTS; slot++) {
        uint32_t ticket = rj_load_relaxed(&quiet->doorbell->tickets[slot]);
        int32_t index = (int32_t)(ticket & quiet->index_mask);
        if (ticket != quiet->heard.tickets[slot] && rj_tx_quiet_forget(quiet, index)) {
            wake(context, index);
        }
        quiet->heard.tickets[slot] = ticket;
    }
}

int rj_tx_quiet_scan(struct rj_tx_quiet *quiet, int64_t now_ns, bool is_idle,
                     rj_tx_quiet_waker *wake, void *context)
{
    int64_t blocks =
        rj_max((now_ns - quiet->scanned_ns) / BLOCK_NS, is_idle ? BLOCKS_WHEN_IDLE : 0);
    int woken = 0;
    for (blocks = rj_min(blocks, quiet->extent / BLOCK); blocks > 0; blocks--) {
        int32_t first = quiet->next;
        int32_t any = 0;
#pragma GCC unroll 8
        for (int at = 0; at < BLOCK; at++) {
            any |= rj_load_relaxed(quiet->lengths[first + at]);
        }
        for (int32_t index = first; rj_unlikely(any != 0) && index < first + BLOCK; index++) {
            if (rj_load_relaxed(quiet->lengths[index]) != 0 && rj_tx_quiet_forget(quiet, index)) {
                wake(context, index);
                woken++;
            }
        }
        quiet->next = first + BLOCK < quiet->extent ? first + BLOCK : 0;
        quiet->scanned_ns = now_ns;
    }
    return woken;
}
