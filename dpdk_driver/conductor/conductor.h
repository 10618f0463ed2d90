/* The conductor: commands in; resources, messages and events out.
 *
 *   resume/     the record of each thing in resume.dat, and rebuilding all from those
 *   commands/   the command ring, each client's queue, and the step that carries out each command
 *   resources/  one owner for each kind: clients, endpoints, subscriptions, publications, images
 *   services/   what those use to act: events, errors, counters, jobs, and the two pipelines
 *
 * A resource's `facts` say what was registered, and are plain data. The rest is working state. */
#pragma once

#include "dpdk_driver/conductor/services/services.h"

struct rj_conductor;

/* NULL if memory is short. */
struct rj_conductor *rj_conductor_create(const struct rj_conductor_parts *parts, struct rj_now now);

/* Call it once the pipelines have stopped for good, and once the host finishes every job at once
 * and has every started job ready to collect. It frees each log and socket through the host. */
void rj_conductor_destroy(struct rj_conductor *conductor);

/* Carries on from a predecessor, as rj_restore() says, and commits. */
bool rj_conductor_resume(struct rj_conductor *conductor, const struct rj_state_records *records,
                         struct rj_pipeline_runner pipelines, struct rj_now now,
                         struct rj_fault *fault);

/* Before rj_conductor_destroy(), for a driver that another will carry on from: it then writes to no
 * shared file. The host must keep the logs that it is given back. */
void rj_conductor_leave(struct rj_conductor *conductor);

/* Has it take no more commands, and end its publications. True once they have been delivered. Any
 * thread may call it, again and again. */
bool rj_conductor_stop(struct rj_conductor *conductor);

/* For a thread that has just sent a message, and so is least likely to have another waiting: has
 * the next duty cycle do now what would soon be due. */
void rj_conductor_use_lull(struct rj_conductor *conductor, int64_t now_ns);

/* One duty cycle; it also keeps the driver's heartbeat fresh. Returns 0 if there was nothing to do.
 */
int rj_conductor_work(struct rj_conductor *conductor, struct rj_now now);

/* On its own thread. Both are copied, and reach 64 existing publications each millisecond. */
void rj_conductor_set_traffic(struct rj_conductor *conductor, const struct rj_traffic_rules *rules,
                              const struct rj_lines_config *lines);

/* On its thread: replaces ramjet.trace. */
void rj_conductor_set_trace(struct rj_conductor *conductor, bool traces);

/* Whether a client has asked the driver to end, and the settings allow that. Any thread may ask. */
bool rj_conductor_is_terminating(const struct rj_conductor *conductor);

/* How many resources, tasks and jobs it has. 0 once all is closed and has lingered. */
int32_t rj_conductor_resource_count(const struct rj_conductor *conductor);
