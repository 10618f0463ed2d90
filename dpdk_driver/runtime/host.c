#include "dpdk_driver/runtime/host.h"

#include "shm/invariant.h"

static enum rj_job_start send_out(struct rj_real_host *host, enum rj_helper_name helper,
                                  struct rj_job *job)
{
    host->jobs_out++;
    rj_helper_send(&host->helpers[helper],
                   &(struct rj_helper_message){.kind = RJ_HELPER_JOB, .job = job});
    return RJ_JOB_STARTED;
}

static enum rj_job_start start_socket_job(struct rj_real_host *host, struct rj_job *job)
{
    enum rj_socket_step step = rj_socket_jobs_start(host->sockets, job);
    if (step == RJ_SOCKET_KERNEL_OPEN || step == RJ_SOCKET_KERNEL_CLOSE) {
        return send_out(host, RJ_NETWORK_HELPER, job);
    }
    if (step != RJ_SOCKET_FINISHED) {
        struct rj_helper_message message = {
            .kind = step == RJ_SOCKET_JOIN ? RJ_HELPER_JOIN : RJ_HELPER_LEAVE,
            .filter = {job->socket.socket.path, job->socket.socket.vlan,
                       job->socket.socket.group.ipv4},
        };
        rj_helper_send(&host->helpers[RJ_NETWORK_HELPER], &message);
    }
    return RJ_JOB_FINISHED;
}

static enum rj_job_start begin(struct rj_real_host *host, struct rj_job *job)
{
    job->has_failed = false;
    job->fault.code = RJ_FAULT_NONE;
    switch (job->kind) {
    case RJ_JOB_OPEN_SOCKET:
    case RJ_JOB_CLOSE_SOCKET:
        return start_socket_job(host, job);
    case RJ_JOB_FIND_INTERFACE:
        return rj_socket_jobs_find_interface(host->sockets, job)
                   ? RJ_JOB_FINISHED
                   : send_out(host, RJ_NETWORK_HELPER, job);
    case RJ_JOB_MAKE_LOG:
        return rj_log_store_take(host->logs, job) ? RJ_JOB_FINISHED
                                                  : send_out(host, RJ_LOG_HELPER, job);
    case RJ_JOB_REOPEN_LOG:
        job->has_failed = !rj_old_logs_reopen(rj_log_store_old_logs(host->logs), job);
        return RJ_JOB_FINISHED;
    case RJ_JOB_EXTEND_LOG:
        return send_out(host, RJ_HOUSEKEEPER, job);
    case RJ_JOB_FREE_LOG:
        /* A sparse log first goes behind any extension that the housekeeper has of it. */
        return send_out(host, job->log.file.has_holes ? RJ_HOUSEKEEPER : RJ_LOG_HELPER, job);
    case RJ_JOB_RESOLVE:
        break;
    }
    return send_out(host, RJ_NETWORK_HELPER, job);
}

/* The housekeeper takes only jobs, so their number bounds its queue. */
static bool helpers_have_room(const struct rj_real_host *host)
{
    return rj_helper_has_room(&host->helpers[RJ_LOG_HELPER]) &&
           rj_helper_has_room(&host->helpers[RJ_NETWORK_HELPER]);
}

/* Whether a job that has come back was sent out again for a further step. */
static bool goes_on(struct rj_real_host *host, enum rj_helper_name from, struct rj_job *job)
{
    if (job->kind == RJ_JOB_FREE_LOG && from == RJ_HOUSEKEEPER) {
        send_out(host, RJ_LOG_HELPER, job);
        return true;
    }
    if (job->kind == RJ_JOB_FIND_INTERFACE) {
        /* Its host name now has an address, for which a DPDK port comes before the kernel. */
        rj_socket_jobs_find_interface(host->sockets, job);
    }
    if (job->kind == RJ_JOB_OPEN_SOCKET &&
        rj_socket_jobs_resume(host->sockets, job) == RJ_SOCKET_KERNEL_OPEN) {
        send_out(host, RJ_NETWORK_HELPER, job);
        return true;
    }
    return false;
}

static struct rj_job *take_finished(struct rj_real_host *host)
{
    for (enum rj_helper_name helper = 0; helper < RJ_HELPER_COUNT; helper++) {
        struct rj_job *job;
        while (host->jobs_out > 0 && helpers_have_room(host) &&
               (job = rj_helper_collect(&host->helpers[helper])) != NULL) {
            host->jobs_out--;
            if (!goes_on(host, helper, job)) {
                return job;
            }
        }
    }
    return NULL;
}

static enum rj_job_start start(void *context, struct rj_job *job)
{
    struct rj_real_host *host = context;
    if (host->jobs_out >= RJ_MOST_JOBS || !helpers_have_room(host)) {
        return RJ_JOB_NO_ROOM;
    }
    enum rj_job_start result = begin(host, job);
    if (rj_unlikely(host->is_winding_down) && result == RJ_JOB_STARTED) {
        const struct rj_job *finished = take_finished(host);
        RJ_ASSERT(finished == job);
        return RJ_JOB_FINISHED;
    }
    return result;
}

static struct rj_job *collect(void *context)
{
    struct rj_real_host *host = context;
    struct rj_job *job = host->leftovers;
    if (rj_unlikely(job != NULL)) {
        host->leftovers = job->next;
        return job;
    }
    return host->jobs_out > 0 ? take_finished(host) : NULL;
}

static int32_t route(void *context, const struct rj_address *local, const struct rj_address *peer,
                     struct rj_fault *fault)
{
    struct rj_real_host *host = context;
    return rj_binder_route(host->sockets->binder, local, peer, fault);
}

static int32_t reach(void *context, const struct rj_socket *socket, const struct rj_address *peer,
                     struct rj_fault *fault)
{
    struct rj_real_host *host = context;
    return rj_binder_reach(host->sockets->binder, socket, peer, fault);
}

struct rj_host rj_real_host_interface(struct rj_real_host *host)
{
    return (struct rj_host){
        .context = host, .start = start, .collect = collect, .route = route, .reach = reach};
}

void rj_real_host_wind_down(struct rj_real_host *host)
{
    host->is_winding_down = true;
    for (struct rj_job *job; (job = take_finished(host)) != NULL;) {
        job->next = host->leftovers;
        host->leftovers = job;
    }
    RJ_ASSERT(host->jobs_out == 0);
}
