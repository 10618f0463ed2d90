#include "dpdk_driver/conductor/services/needs.h"

#include <errno.h>
#include <inttypes.h>

#include "dpdk_driver/base/allocate.h"

/* A client that waits for its answer for much longer than this takes the driver for dead. */
#define LONGEST_COUNTER_WAIT_NS (5 * RJ_SECOND)

enum rj_step rj_need_room(struct rj_task *task, int64_t used, int64_t limit, const char *things,
                          const char *setting)
{
    if (used < limit) {
        return RJ_STEP_DONE;
    }
    rj_counter_add_shared(&task->services->statistics.driver[RJ_DRIVER_LIMIT_REFUSALS], 1);
    return rj_refuse(task, RJ_FAULT_GENERIC,
                     "the driver is at its limit of %" PRId64 " %s; close some, or raise %s", limit,
                     things, setting);
}

enum rj_step rj_need_memory(struct rj_task *task)
{
    if ((task->is_own || rj_command_is_add(task->command.type)) &&
        !rj_state_has_room(&task->services->state)) {
        rj_counter_add_shared(&task->services->statistics.driver[RJ_DRIVER_LIMIT_REFUSALS], 1);
        return rj_refuse(task, RJ_FAULT_GENERIC,
                         RJ_STATE_FILE " has no more room; close something, or raise "
                                       "ramjet.resume.length");
    }
    return rj_step_of(rj_reserve_fill(&task->services->reserve) || rj_fail_memory(task->fault));
}

enum rj_step rj_need_counters(struct rj_task *task, int32_t count)
{
    struct rj_counter_store *store = task->services->counters;
    if (task->restoration != NULL) {
        return RJ_STEP_DONE;
    }
    enum rj_counter_growth growth = rj_counter_store_expect(store, count);
    int32_t available = rj_counter_store_available(store, task->services->now.ns);
    if (available >= count) {
        return RJ_STEP_DONE;
    }
    if (growth == RJ_COUNTERS_GROWING ||
        (available + store->resting_count >= count && store->rest_ns <= LONGEST_COUNTER_WAIT_NS)) {
        return RJ_STEP_WAIT;
    }
    if (growth == RJ_COUNTERS_STARVED) {
        return rj_refuse(task, RJ_FAULT_STORAGE_SPACE,
                         "no room for more counters in " RJ_CNC_FILE
                         ". Free some space in its file system, or enlarge it");
    }
    return rj_refuse(
        task, RJ_FAULT_GENERIC,
        "all %d counters are in use; close some, or raise aeron.counters.buffer.length",
        store->counters.capacity);
}

/* The caller fills the job in, and starts it. */
static enum rj_step create_job(struct rj_task *task, enum rj_need need, enum rj_job_kind kind)
{
    if (task->is_abandoned) {
        return rj_refuse(task, RJ_FAULT_TRY_AGAIN, "the client has gone");
    }
    task->jobs[need] = rj_job_create(kind);
    return rj_step_of(task->jobs[need] != NULL || rj_fail_memory(task->fault));
}

static enum rj_step outcome_of(struct rj_task *task, enum rj_need need)
{
    const struct rj_tracked_job *tracked = task->jobs[need];
    if (!tracked->is_finished) {
        return RJ_STEP_WAIT;
    }
    if (tracked->job.has_failed) {
        *task->fault = tracked->job.fault;
    }
    return rj_step_of(!tracked->job.has_failed);
}

static struct rj_tracked_job *take(struct rj_task *task, enum rj_need need)
{
    struct rj_tracked_job *tracked = task->jobs[need];
    task->jobs[need] = NULL;
    return tracked;
}

enum rj_step rj_need_name(struct rj_task *task, enum rj_need need, const struct rj_host_port *name,
                          struct rj_address *address)
{
    *address = name->address;
    if (!rj_host_is_given(name) || rj_address_is_set(address)) {
        return RJ_STEP_DONE;
    }
    if (task->jobs[need] == NULL) {
        RJ_REQUIRE(create_job(task, need, RJ_JOB_RESOLVE));
        struct rj_job *job = &task->jobs[need]->job;
        job->resolve.name = *name;
        job->resolve.parameter = need == RJ_NEED_CONTROL_NAME ? "control" : "endpoint";
        job->resolve.is_repeat = task->is_own;
        rj_jobs_start(&task->services->jobs, task->jobs[need]);
    }
    RJ_REQUIRE(outcome_of(task, need));
    *address = task->jobs[need]->job.resolve.address;
    return RJ_STEP_DONE;
}

enum rj_step rj_need_interface(struct rj_task *task, const struct rj_interface_pattern *pattern,
                               uint16_t family, const struct rj_address *group,
                               struct rj_address *address)
{
    if (task->jobs[RJ_NEED_INTERFACE] == NULL) {
        RJ_REQUIRE(create_job(task, RJ_NEED_INTERFACE, RJ_JOB_FIND_INTERFACE));
        struct rj_job *job = &task->jobs[RJ_NEED_INTERFACE]->job;
        job->interface.pattern = *pattern;
        job->interface.family = family;
        job->interface.is_multicast = group != NULL;
        job->interface.group = group != NULL && family == RJ_FAMILY_IPV4 ? group->ipv4 : 0;
        rj_jobs_start(&task->services->jobs, task->jobs[RJ_NEED_INTERFACE]);
    }
    RJ_REQUIRE(outcome_of(task, RJ_NEED_INTERFACE));
    *address = task->jobs[RJ_NEED_INTERFACE]->job.interface.address;
    return RJ_STEP_DONE;
}

static int64_t bytes_of(int32_t term_length)
{
    return rj_log_file_length(term_length, RJ_PAGE_MIN);
}

static enum rj_step start_log(struct rj_task *task, const struct rj_log_wish *wish)
{
    struct rj_services *services = task->services;
    /* The network cannot take the last eighth, and so keep local publishers out. */
    int64_t most = services->limits.log_memory;
    most -= wish->is_image && task->restoration == NULL ? most / 8 : 0;
    if (most != 0 && rj_need_room(task, services->log_bytes + bytes_of(wish->term_length) - 1, most,
                                  "bytes of logs", "ramjet.limit.log.memory") != RJ_STEP_DONE) {
        task->fault->code = RJ_FAULT_STORAGE_SPACE;
        return RJ_STEP_FAILED;
    }
    RJ_REQUIRE(create_job(task, RJ_NEED_LOG, RJ_JOB_MAKE_LOG));
    services->log_bytes += bytes_of(wish->term_length);
    struct rj_job *job = &task->jobs[RJ_NEED_LOG]->job;
    job->log.id = wish->id;
    job->log.is_image = wish->is_image;
    job->log.term_length = wish->term_length;
    job->log.is_sparse = wish->is_sparse;
    job->log.position = wish->position;
    job->log.length = wish->length;
    job->log.path = wish->path;
    if (task->restoration != NULL) {
        job->kind = RJ_JOB_REOPEN_LOG;
        job->log.file = *task->restoration->file;
        job->log.length = task->restoration->backed_length;
    }
    rj_jobs_start(&services->jobs, task->jobs[RJ_NEED_LOG]);
    return RJ_STEP_DONE;
}

enum rj_step rj_need_log(struct rj_task *task, const struct rj_log_wish *wish)
{
    const struct rj_tracked_job *made = task->jobs[RJ_NEED_LOG];
    if (made == NULL) {
        RJ_REQUIRE(start_log(task, wish));
    } else if (made->job.log.term_length != wish->term_length ||
               made->job.log.position != wish->position) {
        return rj_refuse(task, RJ_FAULT_TRY_AGAIN,
                         "the publication that its session tag names has been replaced");
    }
    return outcome_of(task, RJ_NEED_LOG);
}

struct rj_tracked_job *rj_take_log(struct rj_task *task)
{
    return take(task, RJ_NEED_LOG);
}

void rj_give_back_log(struct rj_services *services, struct rj_tracked_job *file)
{
    services->log_bytes -= bytes_of(file->job.log.term_length);
    rj_jobs_undo(&services->jobs, file);
}

enum rj_step rj_need_route(struct rj_task *task, struct rj_socket_request *request,
                           const struct rj_address *peer)
{
    const struct rj_host *host = &task->services->jobs.host;
    request->path = task->restoration != NULL
                        ? task->restoration->path
                        : host->route(host->context, &request->local, peer, task->fault);
    return rj_step_of(request->path >= 0);
}

/* Sockets that might want the same UDP port are opened one at a time, or one might be refused a
 * port that is about to be free, or to be shared. Those of a multicast group on a DPDK port share
 * theirs. */
static bool may_clash(const struct rj_socket_request *request)
{
    return request->path == RJ_PATH_KERNEL || !rj_address_is_set(&request->group);
}

static int32_t *in_flux(struct rj_task *task, const struct rj_socket_request *request)
{
    return &task->services->sockets_in_flux[request->path == RJ_PATH_KERNEL];
}

struct rj_tracked_job *rj_take_socket(struct rj_task *task)
{
    struct rj_tracked_job *tracked = take(task, RJ_NEED_SOCKET);
    const struct rj_socket_request *request = &tracked->job.socket.request;
    *in_flux(task, request) -= may_clash(request);
    return tracked;
}

enum rj_step rj_need_socket(struct rj_task *task, const struct rj_socket_request *request)
{
    if (task->jobs[RJ_NEED_SOCKET] == NULL) {
        if (!task->is_abandoned && may_clash(request) && *in_flux(task, request) > 0) {
            return RJ_STEP_WAIT;
        }
        RJ_REQUIRE(create_job(task, RJ_NEED_SOCKET, RJ_JOB_OPEN_SOCKET));
        *in_flux(task, request) += may_clash(request);
        task->jobs[RJ_NEED_SOCKET]->job.socket.request = *request;
        if (task->restoration != NULL) {
            task->jobs[RJ_NEED_SOCKET]->job.socket.request.local.port =
                task->restoration->local.port;
        }
        task->may_bind_again = task->are_clients_leaving;
        rj_jobs_start(&task->services->jobs, task->jobs[RJ_NEED_SOCKET]);
    }
    enum rj_step outcome = outcome_of(task, RJ_NEED_SOCKET);
    /* The port may be that of a client that has closed, and is not yet cleared away. */
    if (outcome == RJ_STEP_FAILED && task->fault->os_error == EADDRINUSE && task->may_bind_again) {
        rj_job_drop(rj_take_socket(task));
        return RJ_STEP_WAIT;
    }
    return outcome;
}

bool rj_needs_are_pending(const struct rj_task *task)
{
    for (int need = 0; need < RJ_NEED_COUNT; need++) {
        if (task->jobs[need] != NULL && !task->jobs[need]->is_finished) {
            return true;
        }
    }
    return false;
}

void rj_needs_abandon(struct rj_task *task)
{
    task->is_abandoned = true;
    for (enum rj_need need = 0; need <= RJ_NEED_INTERFACE; need++) {
        if (task->jobs[need] != NULL && !task->jobs[need]->is_finished) {
            rj_job_drop(take(task, need));
        }
    }
}

void rj_needs_release(struct rj_task *task)
{
    if (task->jobs[RJ_NEED_LOG] != NULL) {
        rj_give_back_log(task->services, rj_take_log(task));
    }
    if (task->jobs[RJ_NEED_SOCKET] != NULL) {
        rj_jobs_undo(&task->services->jobs, rj_take_socket(task));
    }
    for (enum rj_need need = 0; need <= RJ_NEED_INTERFACE; need++) {
        rj_job_drop(take(task, need));
    }
}
