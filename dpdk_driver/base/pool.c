#include "dpdk_driver/base/pool.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"

/* Lets AddressSanitizer see the use of an object that has been given back. */
#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(memory, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(memory, size) ((void)0)
#endif

bool rj_pool_init(struct rj_pool *pool, size_t object_size, int32_t capacity)
{
    object_size = (size_t)rj_align((int64_t)object_size, RJ_CACHE_LINE);
    uint8_t *allocation = rj_allocate_reserve(object_size * (size_t)capacity + RJ_CACHE_LINE);
    *pool = (struct rj_pool){
        .allocation = allocation,
        .objects = allocation + (RJ_CACHE_LINE - (uintptr_t)allocation % RJ_CACHE_LINE),
        .object_size = object_size,
        .capacity = capacity,
    };
    return allocation != NULL;
}

void rj_pool_destroy(struct rj_pool *pool)
{
    free(pool->allocation);
    *pool = (struct rj_pool){0};
}

void *rj_pool_take(struct rj_pool *pool)
{
    void *object = pool->first_free;
    if (object != NULL) {
        ASAN_UNPOISON_MEMORY_REGION(object, pool->object_size);
        pool->first_free = *(void **)object;
    } else if (pool->never_used < pool->capacity) {
        object = pool->objects + pool->object_size * (size_t)pool->never_used++;
    } else {
        return NULL;
    }
    pool->in_use++;
    return memset(object, 0, pool->object_size);
}

void rj_pool_give(struct rj_pool *pool, void *object)
{
    *(void **)object = pool->first_free;
    pool->first_free = object;
    pool->in_use--;
    ASAN_POISON_MEMORY_REGION(object, pool->object_size);
}
