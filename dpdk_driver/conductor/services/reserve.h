/* Memory for a command that has begun to change things, and so can no longer fail.
 *
 * The reserve is filled before each command that adds something, and the command is refused if that
 * cannot be done. Its few objects then come from the heap or, if that has run out, from here. */
#pragma once

#include "shm/codec.h"

#define RJ_RESERVE_BLOCKS 16
#define RJ_RESERVE_BLOCK_SIZE 4096

/* All zeros is an empty one. */
struct rj_reserve {
    int count;
    void *blocks[RJ_RESERVE_BLOCKS];
};

bool rj_reserve_fill(struct rj_reserve *reserve);
void rj_reserve_destroy(struct rj_reserve *reserve);

/* As their kin in base/allocate.h, for at most RJ_RESERVE_BLOCK_SIZE bytes. They never fail. */
void *rj_reserve_allocate(struct rj_reserve *reserve, size_t size) __attribute__((returns_nonnull));
void *rj_reserve_allocate_lines(struct rj_reserve *reserve, size_t size)
    __attribute__((returns_nonnull));
char *rj_reserve_copy_text(struct rj_reserve *reserve, struct rj_text text)
    __attribute__((returns_nonnull));
