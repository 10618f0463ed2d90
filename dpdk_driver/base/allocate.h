/* The heap, for the driver's own small objects. Their number is bounded by the ramjet.limit
 * settings, so a failure means that the host is beyond help: these end the process, not return
 * NULL. */
#pragma once

#include "shm/codec.h"

/* Zeroed. Release with free(). */
void *rj_allocate(size_t size) __attribute__((returns_nonnull, malloc));

/* The same, for an array that is sized for a limit and used from its start. Locking memory faults
 * in only the first eighth of a large one. */
void *rj_allocate_reserve(size_t size) __attribute__((returns_nonnull, malloc));

/* Zeroed, on cache lines that no other object shares. */
void *rj_allocate_lines(size_t size) __attribute__((returns_nonnull, malloc));

/* A copy with a terminator. */
char *rj_copy_text(struct rj_text text) __attribute__((returns_nonnull, malloc));

#define RJ_NEW(type) ((type *)rj_allocate(sizeof(type)))
