#include "dpdk_driver/base/allocate.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Neighbouring lines are fetched in pairs. */
#define LINE_PAIR (2 * RJ_CACHE_LINE)
/* glibc serves malloc() of up to this from a cache of the thread's own, but never calloc(). */
#define LONGEST_CACHED 1024
#define LEAST_RESERVE ((size_t)512 * 1024)
#define READY_SHARE 8

static void *checked(void *memory, size_t size)
{
    if (memory == NULL) {
        fprintf(
            stderr,
            "ramjet: out of memory for %zu bytes; give the driver more, or lower ramjet.limit.*\n",
            size);
        abort();
    }
    return memory;
}

void *rj_allocate(size_t size)
{
    if (size > LONGEST_CACHED) {
        return checked(calloc(1, size), size);
    }
    void *memory = checked(malloc(size), size);
    __asm__("" : : "r"(memory) : "memory"); /* or the compiler makes these two one calloc() */
    return memset(memory, 0, size);
}

void *rj_allocate_reserve(size_t size)
{
    uint8_t *memory = rj_allocate(size);
    if (size >= LEAST_RESERVE) {
        /* This also keeps the first use of the rest from clearing 2 MiB at once. */
        uintptr_t rest =
            (uintptr_t)rj_align((intptr_t)(memory + size / READY_SHARE), getpagesize());
        madvise((void *)rest, (uintptr_t)(memory + size) - rest, MADV_NOHUGEPAGE);
    }
    return memory;
}

void *rj_allocate_lines(size_t size)
{
    size = (size_t)rj_align((int64_t)size, LINE_PAIR);
    return memset(checked(aligned_alloc(LINE_PAIR, size), size), 0, size);
}

char *rj_copy_text(struct rj_text text)
{
    return memcpy(rj_allocate((size_t)text.length + 1), text.bytes, (size_t)text.length);
}
