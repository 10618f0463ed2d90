/* Naming and setting the members of a snapshot. */
#pragma once

#include <jansson.h>

#include "shm/address.h"
#include "shm/codec.h"

static inline void rj_snapshot_set(json_t *object, const char *name, int64_t value)
{
    json_object_set_new(object, name, json_integer(value));
}

/* The name of a member: an id, or the constant of a counter (BYTES_SENT) in lower case. */
struct rj_snapshot_key {
    char text[64];
};
struct rj_snapshot_key rj_snapshot_key(int64_t id);
struct rj_snapshot_key rj_snapshot_field(const char *constant);

/* "a.b.c.d:port" or "[v6]:port". */
json_t *rj_snapshot_address(const struct rj_shared_address *address);

/* How far `ahead` is past `behind`, or 0; safe whatever shared memory holds. */
static inline int64_t rj_snapshot_lead(int64_t ahead, int64_t behind)
{
    return rj_max(0, rj_max(ahead, 0) - rj_max(behind, 0));
}
