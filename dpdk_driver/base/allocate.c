#include "dpdk_driver/base/allocate.h"

#include <stdlib.h>

#include "shm/mapping.h"

/* Neighbouring lines are fetched in pairs. */
#define LINE_PAIR (2 * RJ_CACHE_LINE)
/* glibc serves malloc() of up to this from a cache of the thread's own, but never calloc(). */
#define LONGEST_CACHED 1024

void *rj_allocate(size_t size)
{
    if (size > LONGEST_CACHED) {
        return calloc(1, size);
    }
    void *memory = malloc(size);
    __asm__("" : : "r"(memory) : "memory"); /* or the compiler makes these two one calloc() */
    return memory != NULL ? memset(memory, 0, size) : NULL;
}

void *rj_allocate_reserve(size_t size)
{
    return rj_reserve(size);
}

void *rj_allocate_lines(size_t size)
{
    size = (size_t)rj_align((int64_t)size, LINE_PAIR);
    void *memory = aligned_alloc(LINE_PAIR, size);
    return memory != NULL ? memset(memory, 0, size) : NULL;
}

char *rj_copy_text(struct rj_text text)
{
    char *copy = rj_allocate((size_t)text.length + 1);
    return copy != NULL ? memcpy(copy, text.bytes, (size_t)text.length) : NULL;
}
