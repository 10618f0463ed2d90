/* All that a directory says of its driver at one moment, as the object that `ramjet stat --json`
 * prints. docs/monitoring.md lists its fields. The screen and the metrics are drawn from it. */
#pragma once

#include "tools/cli/view/source.h"

/* NULL if the directory cannot be read. `stall_ns` is as for rj_source_state(). */
json_t *rj_snapshot_take(const char *directory, int64_t stall_ns, struct rj_fault *fault);

/* Adds rates and loads, from a snapshot taken `ns` earlier. None if that is of another driver. */
void rj_snapshot_add_rates(json_t *snapshot, const json_t *earlier, int64_t ns);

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

/* How far `ahead` is past `behind`, or 0; safe whatever shared memory holds. */
static inline int64_t rj_snapshot_lead(int64_t ahead, int64_t behind)
{
    return rj_max(0, rj_max(ahead, 0) - rj_max(behind, 0));
}
