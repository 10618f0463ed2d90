/* All that a directory says of its driver at one moment, as the object that `ramjet stat --json`
 * prints. docs/monitoring.md lists its fields. The screen and the metrics are drawn from it. */
#pragma once

#include "tools/cli/view/members.h"
#include "tools/cli/view/source.h"

/* NULL if the directory cannot be read. `stall_ns` is as for rj_source_state(). */
json_t *rj_snapshot_take(const char *directory, int64_t stall_ns, struct rj_fault *fault);

/* Adds rates and loads, from a snapshot taken `ns` earlier. None if that is of another driver. */
void rj_snapshot_add_rates(json_t *snapshot, const json_t *earlier, int64_t ns);
