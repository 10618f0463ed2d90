/* The heap, for the driver's own small objects. Their number is bounded by the ramjet.limit
 * settings, so a failure means that the host is beyond help: these end the process, not return
 * NULL. */
#pragma once

#include "shm/codec.h"

/* Zeroed. Release with free(). */
void *rj_allocate(size_t size) __attribute__((returns_nonnull, malloc));

/* The same, on cache lines that no other object shares. */
void *rj_allocate_lines(size_t size) __attribute__((returns_nonnull, malloc));

/* A copy with a terminator. */
char *rj_copy_text(struct rj_text text) __attribute__((returns_nonnull, malloc));

#define RJ_NEW(type) ((type *)rj_allocate(sizeof(type)))
