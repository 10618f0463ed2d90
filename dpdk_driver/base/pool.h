/* A fixed number of equal objects, for a thread that must not use the heap. One thread only. */
#pragma once

#include "shm/atomic.h"

struct rj_pool {
    void *allocation;
    uint8_t *objects;
    void *first_free;
    size_t object_size;
    int32_t capacity;
    int32_t never_used; /* objects from this index on have not been touched, and cost no memory */
    int32_t in_use;
};

/* False if memory is short. Destroying is harmless then, and on a zeroed pool. */
bool rj_pool_init(struct rj_pool *pool, size_t object_size, int32_t capacity);
void rj_pool_destroy(struct rj_pool *pool);

/* A zeroed object that starts on a cache line, or NULL if all are in use. */
void *rj_pool_take(struct rj_pool *pool);
void rj_pool_give(struct rj_pool *pool, void *object);

/* An object's place in the pool, from 0. */
static inline int32_t rj_pool_index(const struct rj_pool *pool, const void *object)
{
    return (int32_t)((size_t)((const uint8_t *)object - pool->objects) / pool->object_size);
}

static inline void *rj_pool_object(const struct rj_pool *pool, int32_t index)
{
    return pool->objects + pool->object_size * (size_t)index;
}

/* Has the misses on an object that has left the cache overlap. */
static inline void rj_prefetch_lines(const void *object, size_t length)
{
    for (size_t offset = 0; offset < length; offset += RJ_CACHE_LINE) {
        __builtin_prefetch((const char *)object + offset);
    }
}
