#include "dpdk_driver/conductor/errands.h"

#include <errno.h>
#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/conductor/labels.h"
#include "dpdk_driver/conductor/report.h"

#define STEPS_PER_CYCLE 16

struct rj_errand *rj_errand_create(enum rj_job_kind kind)
{
    struct rj_errand *errand = RJ_NEW(struct rj_errand);
    errand->job.kind = kind;
    return errand;
}

static void finish(struct rj_conductor *conductor, struct rj_errand *errand)
{
    const struct rj_job *job = &errand->job;
    conductor->errands.unfinished--;
    errand->is_finished = true;
    if (!job->has_failed && job->fault.code != RJ_FAULT_NONE) {
        rj_report_warning(conductor, "%s", job->fault.text);
    }
    if (job->has_failed && job->kind == RJ_JOB_OPEN_SOCKET && job->fault.os_error == EMFILE) {
        rj_counter_add_shared(&conductor->statistics.driver[RJ_DRIVER_LIMIT_REFUSALS], 1);
    }
    if (!errand->is_disposable) {
        return;
    }
    if (job->has_failed && (job->kind == RJ_JOB_FREE_LOG || job->kind == RJ_JOB_CLOSE_SOCKET)) {
        rj_counter_add(&conductor->statistics.system[RJ_SYSTEM_LOG_FREE_FAILURES],
                       job->kind == RJ_JOB_FREE_LOG);
        rj_report_fault(conductor, &job->fault, "giving back a log or socket", rj_text_of(""));
    }
    rj_free_counter(conductor, errand->status);
    free(errand);
}

static bool offer(struct rj_conductor *conductor, struct rj_errand *errand)
{
    const struct rj_host *host = &conductor->errands.host;
    enum rj_job_start outcome = host->start(host->context, &errand->job);
    if (outcome == RJ_JOB_NO_ROOM) {
        return false;
    }
    rj_list_remove(&errand->link);
    if (outcome == RJ_JOB_FINISHED) {
        finish(conductor, errand);
    }
    return true;
}

void rj_errand_start(struct rj_conductor *conductor, struct rj_errand *errand)
{
    struct rj_errands *errands = &conductor->errands;
    bool is_first = rj_list_is_empty(&errands->backlog);
    errand->is_finished = false;
    errands->unfinished++;
    rj_list_append(&errands->backlog, &errand->link);
    if (!is_first || !offer(conductor, errand)) {
        rj_conductor_count(conductor, RJ_SYSTEM_HOUSEKEEPER_QUEUE_FULL);
    }
}

void rj_errand_undo(struct rj_conductor *conductor, struct rj_errand *errand)
{
    struct rj_job *job = &errand->job;
    if (job->has_failed || (job->kind != RJ_JOB_MAKE_LOG && job->kind != RJ_JOB_OPEN_SOCKET)) {
        free(errand);
        return;
    }
    job->kind = job->kind == RJ_JOB_MAKE_LOG ? RJ_JOB_FREE_LOG : RJ_JOB_CLOSE_SOCKET;
    job->fault.code = RJ_FAULT_NONE;
    errand->is_disposable = true;
    rj_errand_start(conductor, errand);
}

void rj_errand_close_socket(struct rj_conductor *conductor, const struct rj_socket *socket,
                            struct rj_counter *status)
{
    struct rj_errand *errand = rj_errand_create(RJ_JOB_OPEN_SOCKET);
    errand->job.socket.socket = *socket;
    errand->status = status;
    rj_errand_undo(conductor, errand);
}

int rj_errands_work(struct rj_conductor *conductor)
{
    struct rj_errands *errands = &conductor->errands;
    int count = 0;
    struct rj_job *job;
    while (count < STEPS_PER_CYCLE &&
           (job = errands->host.collect(errands->host.context)) != NULL) {
        finish(conductor, RJ_CONTAINER(job, struct rj_errand, job));
        count++;
    }
    RJ_LIST_EACH (errand, &errands->backlog, struct rj_errand, link) {
        if (count == STEPS_PER_CYCLE || !offer(conductor, errand)) {
            break;
        }
        count++;
    }
    return count;
}
