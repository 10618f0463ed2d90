#include "dpdk_driver/conductor/services/reserve.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "shm/invariant.h"

bool rj_reserve_fill(struct rj_reserve *reserve)
{
    while (reserve->count < RJ_RESERVE_BLOCKS &&
           (reserve->blocks[reserve->count] = rj_allocate_lines(RJ_RESERVE_BLOCK_SIZE)) != NULL) {
        reserve->count++;
    }
    return reserve->count == RJ_RESERVE_BLOCKS;
}

void rj_reserve_destroy(struct rj_reserve *reserve)
{
    while (reserve->count > 0) {
        free(reserve->blocks[--reserve->count]);
    }
}

static void *or_block(struct rj_reserve *reserve, size_t size, void *memory)
{
    RJ_ASSERT(size <= RJ_RESERVE_BLOCK_SIZE && reserve->count > 0);
    return memory != NULL ? memory : reserve->blocks[--reserve->count];
}

void *rj_reserve_allocate(struct rj_reserve *reserve, size_t size)
{
    return or_block(reserve, size, rj_allocate(size));
}

void *rj_reserve_allocate_lines(struct rj_reserve *reserve, size_t size)
{
    return or_block(reserve, size, rj_allocate_lines(size));
}

char *rj_reserve_copy_text(struct rj_reserve *reserve, struct rj_text text)
{
    return memcpy(rj_reserve_allocate(reserve, (size_t)text.length + 1), text.bytes,
                  (size_t)text.length);
}
