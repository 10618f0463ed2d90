#pragma once

#include <stdio.h>
#include <stdlib.h>

/* Zeroed; release it with free(). Without memory the program ends. */
static inline void *rj_cli_allocate(size_t size)
{
    void *memory = calloc(1, size > 0 ? size : 1);
    if (memory == NULL) {
        fputs("ramjet: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return memory;
}
