/* The heap, for the driver's own objects. The driver may be a guest in an application, so a
 * shortage never ends the process: each of these returns NULL, and its caller fails with an error.
 */
#pragma once

#include <errno.h>

#include "shm/codec.h"
#include "shm/fault.h"

#define RJ_ALLOCATES __attribute__((warn_unused_result, malloc))

/* Zeroed. Release with free(). */
void *rj_allocate(size_t size) RJ_ALLOCATES;

/* The same, for an array that is sized for a limit and used from its start. Locking memory faults
 * in only the first eighth of a large one. */
void *rj_allocate_reserve(size_t size) RJ_ALLOCATES;

/* Zeroed, on cache lines that no other object shares. */
void *rj_allocate_lines(size_t size) RJ_ALLOCATES;

/* A copy with a terminator. */
char *rj_copy_text(struct rj_text text) RJ_ALLOCATES;

#define RJ_NEW(type) ((type *)rj_allocate(sizeof(type)))

/* Sets the fault for an allocation that failed: "try again", with ENOMEM. Always false. */
static inline bool rj_fail_memory(struct rj_fault *fault)
{
    rj_fault_set(fault, RJ_FAULT_TRY_AGAIN, 0,
                 "the driver is out of memory. Give it more, or lower ramjet.limit.*");
    fault->os_error = ENOMEM;
    return false;
}
