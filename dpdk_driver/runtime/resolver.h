/* Asks the system's resolver, which can hang for as long as it likes, without ever waiting for it.
 *
 * Each name that is being looked up has one thread, however many jobs wait for it, so a hung name
 * costs one thread and delays no other. A job that waits past the timeout fails. All calls are for
 * one thread, whose CPUs the look-ups inherit. */
#pragma once

#include "dpdk_driver/base/wakeup.h"
#include "dpdk_driver/messages/job.h"
#include "dpdk_driver/names/names.h"
#include "shm/system_counters.h"

#define RJ_MOST_LOOK_UPS 16

struct rj_resolver;

/* Called once for each job. With has_failed clear, the address is in `resolve.address`, or for
 * RJ_JOB_FIND_INTERFACE in `interface.pattern.where.address`. */
typedef void rj_resolver_answer(void *context, struct rj_job *job);

/* All that it points to outlives the resolver. */
struct rj_resolver_parts {
    const struct rj_names_config *config;
    struct rj_names *names;
    struct rj_statistics statistics;
    struct rj_wakeup *wakeup; /* signalled when a look-up ends */
    rj_resolver_answer *answer;
    void *context;
};

/* NULL if memory is short. */
struct rj_resolver *rj_resolver_create(const struct rj_resolver_parts *parts);

/* Fails the jobs that wait. A hung look-up is left to end by itself. */
void rj_resolver_destroy(struct rj_resolver *resolver);

/* An RJ_JOB_RESOLVE, or an RJ_JOB_FIND_INTERFACE whose pattern has a host name. It may be answered
 * before this returns. */
void rj_resolver_ask(struct rj_resolver *resolver, struct rj_job *job, int64_t now_ns);

/* Answers what has finished or timed out, and returns the time until it should be called again
 * if the wake-up is not signalled. */
int64_t rj_resolver_work(struct rj_resolver *resolver, int64_t now_ns);
