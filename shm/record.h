/* The record header that the command ring and the event broadcast share. */
#pragma once

#include "shm/atomic.h"

#define RJ_RECORD_ALIGNMENT 8
#define RJ_RECORD_PADDING (-1)

struct rj_record {
    int32_t length; /* with this header, not rounded */
    int32_t type;
};
#define RJ_RECORD_HEADER ((int32_t)sizeof(struct rj_record))

/* The bytes that a message of `length` takes in either buffer. */
static inline int64_t rj_record_space(int64_t length)
{
    return rj_align(RJ_RECORD_HEADER + length, RJ_RECORD_ALIGNMENT);
}
