#include "dpdk_driver/conductor/services/jobs.h"

#include <errno.h>
#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "shm/invariant.h"

#define COLLECTED_PER_CYCLE 16

struct rj_tracked_job *rj_job_create(enum rj_job_kind kind)
{
    struct rj_tracked_job *tracked = RJ_NEW(struct rj_tracked_job);
    if (tracked != NULL) {
        tracked->job.kind = kind;
    }
    return tracked;
}

static void finish(struct rj_jobs *jobs, struct rj_tracked_job *tracked)
{
    const struct rj_job *job = &tracked->job;
    RJ_ASSERT(!tracked->is_finished && jobs->unfinished > 0);
    jobs->unfinished--;
    tracked->is_finished = true;
    if (!job->has_failed && job->fault.code != RJ_FAULT_NONE) {
        rj_errors_warn(jobs->errors, "%s", job->fault.text);
    }
    if (job->has_failed && job->kind == RJ_JOB_OPEN_SOCKET && job->fault.os_error == EMFILE) {
        rj_counter_add_shared(&jobs->statistics.driver[RJ_DRIVER_LIMIT_REFUSALS], 1);
    }
    if (!tracked->is_dropped) {
        return;
    }
    if (job->has_failed && (job->kind == RJ_JOB_FREE_LOG || job->kind == RJ_JOB_CLOSE_SOCKET)) {
        rj_counter_add(&jobs->statistics.system[RJ_SYSTEM_LOG_FREE_FAILURES],
                       job->kind == RJ_JOB_FREE_LOG);
        rj_errors_report(jobs->errors, &job->fault, "giving back a log or socket", "");
    }
    const struct rj_now *now = jobs->errors->now;
    rj_counter_store_free(jobs->counters, tracked->status, now->ns, rj_epoch_ms(*now));
    free(tracked);
}

static bool pass(void *context, struct rj_list *item)
{
    struct rj_jobs *jobs = context;
    struct rj_tracked_job *tracked = RJ_CONTAINER(item, struct rj_tracked_job, link);
    enum rj_job_start outcome = jobs->host.start(jobs->host.context, &tracked->job);
    if (outcome == RJ_JOB_FINISHED) {
        finish(jobs, tracked);
    }
    return outcome != RJ_JOB_NO_ROOM;
}

void rj_jobs_start(struct rj_jobs *jobs, struct rj_tracked_job *tracked)
{
    tracked->is_finished = false;
    jobs->unfinished++;
    if (!rj_backlog_is_empty(&jobs->backlog) || !pass(jobs, &tracked->link)) {
        rj_backlog_add(&jobs->backlog, &tracked->link);
        rj_counter_add(&jobs->statistics.system[RJ_SYSTEM_HOUSEKEEPER_QUEUE_FULL], 1);
    }
}

void rj_job_drop(struct rj_tracked_job *tracked)
{
    if (tracked != NULL && !tracked->is_finished) {
        tracked->is_dropped = true;
    } else {
        free(tracked);
    }
}

void rj_jobs_undo(struct rj_jobs *jobs, struct rj_tracked_job *tracked)
{
    struct rj_job *job = &tracked->job;
    RJ_ASSERT(tracked->is_finished);
    if (job->has_failed) {
        free(tracked);
        return;
    }
    job->kind = job->kind == RJ_JOB_OPEN_SOCKET ? RJ_JOB_CLOSE_SOCKET : RJ_JOB_FREE_LOG;
    job->fault.code = RJ_FAULT_NONE;
    tracked->is_dropped = true;
    rj_jobs_start(jobs, tracked);
}

int rj_jobs_work(struct rj_jobs *jobs)
{
    int count = 0;
    struct rj_job *job;
    while (count < COLLECTED_PER_CYCLE && (job = jobs->host.collect(jobs->host.context)) != NULL) {
        finish(jobs, RJ_CONTAINER(job, struct rj_tracked_job, job));
        count++;
    }
    return count + rj_backlog_work(&jobs->backlog, pass, jobs);
}
