/* Rebuilding a conductor from the records that its predecessor left.
 *
 * Each thing is made by the code that made it at first, with its old log, counters and UDP port in
 * place of new ones. The pipelines get the usual messages, and clients get no event. */
#pragma once

#include "dpdk_driver/conductor/commands/scheduler.h"

/* For a conductor that has had no duty cycle. Counters that no record names are freed. After a
 * failure the conductor can only be destroyed, and leaves the files as another can resume them. */
bool rj_restore(struct rj_scheduler *scheduler, const struct rj_state_records *records,
                struct rj_pipeline_runner pipelines, struct rj_fault *fault);
