#include "dpdk_driver/runtime/host.h"

static enum rj_job_start send_out(struct rj_real_host *host, struct rj_job *job)
{
    rj_queue_push(host->chores->waiting, &(struct rj_chore){.kind = RJ_CHORE_JOB, .job = job});
    host->jobs_out++;
    return RJ_JOB_STARTED;
}

static void take_subnets(struct rj_real_host *host)
{
    struct rj_chores *chores = host->chores;
    int32_t state = rj_load_relaxed(&chores->subnets_state);
    if (state == RJ_SUBNETS_POSTED &&
        rj_compare_exchange(&chores->subnets_state, &state, RJ_SUBNETS_BEING_READ)) {
        rj_binder_set_kernel_subnets(host->sockets->binder, chores->subnets.entries,
                                     chores->subnets.count);
        rj_store_release(&chores->subnets_state, RJ_SUBNETS_NONE);
    }
}

static enum rj_job_start start_socket_job(struct rj_real_host *host, struct rj_job *job)
{
    take_subnets(host);
    enum rj_socket_step step = rj_socket_jobs_start(host->sockets, job);
    if (step == RJ_SOCKET_KERNEL_OPEN || step == RJ_SOCKET_KERNEL_CLOSE) {
        return send_out(host, job);
    }
    if (step != RJ_SOCKET_FINISHED) {
        struct rj_chore chore = {
            .kind = step == RJ_SOCKET_JOIN ? RJ_CHORE_JOIN : RJ_CHORE_LEAVE,
            .filter = {job->socket.socket.path, job->socket.socket.group.ipv4},
        };
        rj_queue_push(host->chores->waiting, &chore);
    }
    return RJ_JOB_FINISHED;
}

static bool is_pooled(struct rj_real_host *host, struct rj_job *job)
{
    struct rj_chore listing;
    return rj_log_store_take(host->logs, job, &listing) &&
           rj_queue_push(host->chores->waiting, &listing);
}

/* There is room for one chore. */
static enum rj_job_start begin(struct rj_real_host *host, struct rj_job *job)
{
    job->has_failed = false;
    job->fault.code = RJ_FAULT_NONE;
    switch (job->kind) {
    case RJ_JOB_OPEN_SOCKET:
    case RJ_JOB_CLOSE_SOCKET:
        return start_socket_job(host, job);
    case RJ_JOB_FIND_INTERFACE:
        return rj_socket_jobs_find_interface(host->sockets, job) ? RJ_JOB_FINISHED
                                                                 : send_out(host, job);
    case RJ_JOB_MAKE_LOG:
        return is_pooled(host, job) ? RJ_JOB_FINISHED : send_out(host, job);
    case RJ_JOB_RESOLVE:
    case RJ_JOB_EXTEND_LOG:
    case RJ_JOB_FREE_LOG:
        break;
    }
    return send_out(host, job);
}

static bool has_room_for_chore(const struct rj_real_host *host)
{
    return rj_queue_count(host->chores->waiting) < RJ_MOST_CHORES;
}

static struct rj_job *take_finished(struct rj_real_host *host)
{
    struct rj_job *job;
    /* A socket may have to go out again, to try the next port of its range. */
    if (host->jobs_out == 0 || !has_room_for_chore(host) ||
        !rj_queue_pop(host->chores->finished, &job)) {
        return NULL;
    }
    host->jobs_out--;
    if (job->kind == RJ_JOB_OPEN_SOCKET &&
        rj_socket_jobs_resume(host->sockets, job) == RJ_SOCKET_KERNEL_OPEN) {
        send_out(host, job);
        return NULL;
    }
    return job;
}

/* While winding down: the next job that is out, finished here and now. NULL if none is. */
static struct rj_job *finish_one(struct rj_real_host *host)
{
    struct rj_job *job = NULL;
    do {
        rj_housekeeper_run_chores(host->stopped_housekeeper);
    } while (host->jobs_out > 0 && (job = take_finished(host)) == NULL);
    return job;
}

static enum rj_job_start start(void *context, struct rj_job *job)
{
    struct rj_real_host *host = context;
    if (host->jobs_out >= RJ_MOST_CHORES || !has_room_for_chore(host)) {
        return RJ_JOB_NO_ROOM;
    }
    enum rj_job_start result = begin(host, job);
    if (rj_unlikely(host->stopped_housekeeper != NULL)) {
        finish_one(host);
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
    return take_finished(host);
}

static int32_t route(void *context, const struct rj_address *local, const struct rj_address *peer,
                     struct rj_fault *fault)
{
    struct rj_real_host *host = context;
    take_subnets(host);
    return rj_binder_route(host->sockets->binder, local, peer, fault);
}

static int32_t reach(void *context, const struct rj_socket *socket, const struct rj_address *peer,
                     struct rj_fault *fault)
{
    struct rj_real_host *host = context;
    take_subnets(host);
    return rj_binder_reach(host->sockets->binder, socket, peer, fault);
}

struct rj_host rj_real_host_interface(struct rj_real_host *host)
{
    return (struct rj_host){
        .context = host, .start = start, .collect = collect, .route = route, .reach = reach};
}

void rj_real_host_wind_down(struct rj_real_host *host, struct rj_housekeeper *housekeeper)
{
    host->stopped_housekeeper = housekeeper;
    for (struct rj_job *job; (job = finish_one(host)) != NULL;) {
        job->next = host->leftovers;
        host->leftovers = job;
    }
}
