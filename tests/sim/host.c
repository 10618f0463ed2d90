#include "tests/sim/host.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "shm/log.h"
#include "tests/sim/files.h"
#include "tests/sim/packet.h"

#define LEAST_LOOK_UP_NS (50 * RJ_MICROSECOND)

struct sim_name *sim_name(struct sim_world *world, const char *name)
{
    RJ_LIST_EACH (entry, &world->names, struct sim_name, link) {
        if (strcmp(entry->name, name) == 0) {
            return entry;
        }
    }
    struct sim_name *entry = sim_allocate(world, sizeof(*entry), NULL);
    entry->name = sim_text(world, "%s", name);
    rj_list_append(&world->names, &entry->link);
    return entry;
}

static bool resolve(struct sim_host *host, struct rj_job *job)
{
    struct sim_name *name = sim_name(host->world, job->resolve.name.host);
    name->look_ups++;
    if (name->address == NULL) {
        return rj_fail(&job->fault, RJ_FAULT_UNKNOWN_HOST, "unknown host: %s=%s",
                       job->resolve.parameter, name->name);
    }
    job->resolve.address = rj_address_ipv4(sim_address(name->address).ipv4, job->resolve.name.port);
    return true;
}

static bool find_interface(struct sim_host *host, struct rj_job *job)
{
    return rj_socket_jobs_find_interface(&host->sockets, job) ||
           rj_fail(&job->fault, RJ_FAULT_GENERIC, "no such interface");
}

static bool work_on_socket(struct sim_host *host, struct rj_job *job)
{
    enum rj_socket_step step = rj_socket_jobs_start(&host->sockets, job);
    SIM_REQUIRE(host->world, step != RJ_SOCKET_KERNEL_OPEN, "there is no kernel here");
    if (!job->has_failed) {
        host->socket_count += job->kind == RJ_JOB_OPEN_SOCKET ? 1 : -1;
    }
    return !job->has_failed;
}

static bool make_log(struct sim_host *host, struct rj_job *job)
{
    if (host->logs_to_refuse > 0 ||
        (host->longest_term > 0 && job->log.term_length > host->longest_term)) {
        host->logs_to_refuse -= host->logs_to_refuse > 0;
        rj_fault_set(&job->fault, RJ_FAULT_STORAGE_SPACE, ENOSPC, "no space for a log");
        return false;
    }
    struct rj_log_file *file = &job->log.file;
    snprintf(file->path, sizeof(file->path), "%s/%s/%" PRId64 ".logbuffer", host->directory,
             job->log.is_image ? "images" : "publications", job->log.id);
    file->page_size = RJ_PAGE_MIN;
    int64_t length = rj_log_file_length(job->log.term_length, file->page_size);
    file->mapping = sim_file_create(host->world, file->path, length)->mapping;
    host->log_count++;
    return true;
}

static bool reopen_log(struct sim_host *host, struct rj_job *job)
{
    struct sim_file *file = sim_file_open(host->world, job->log.file.path);
    if (file == NULL) {
        return rj_fail_os(&job->fault, ENOENT, "cannot open a log");
    }
    sim_file_close(file);
    if (file->is_kept || strstr(file->path, ".logbuffer") == NULL ||
        file->mapping.length != rj_log_file_length(job->log.term_length, RJ_PAGE_MIN)) {
        return rj_fail_os(&job->fault, EINVAL, "cannot use a log");
    }
    file->is_kept = true;
    job->log.file.mapping = file->mapping;
    host->log_count++;
    return true;
}

static bool carry_out(struct sim_host *host, struct rj_job *job)
{
    switch (job->kind) {
    case RJ_JOB_RESOLVE:
        return resolve(host, job);
    case RJ_JOB_FIND_INTERFACE:
        return find_interface(host, job);
    case RJ_JOB_MAKE_LOG:
        return make_log(host, job);
    case RJ_JOB_REOPEN_LOG:
        return reopen_log(host, job);
    case RJ_JOB_EXTEND_LOG:
        return true;
    case RJ_JOB_FREE_LOG:
        if (!host->keeps_logs) {
            sim_file_delete(sim_file_at(host->world, job->log.file.mapping.memory));
        }
        host->log_count--;
        return true;
    default:
        return work_on_socket(host, job);
    }
}

static struct rj_job *finish(struct sim_host *host, struct rj_job *job)
{
    job->fault.code = RJ_FAULT_NONE;
    job->has_failed = !carry_out(host, job);
    return job;
}

static int64_t delay_of(struct sim_host *host, const struct rj_job *job)
{
    if (job->kind == RJ_JOB_RESOLVE) {
        return rj_max(sim_name(host->world, job->resolve.name.host)->delay_ns, LEAST_LOOK_UP_NS);
    }
    bool is_log = job->kind == RJ_JOB_MAKE_LOG || job->kind == RJ_JOB_FREE_LOG;
    return is_log ? sim_between(host->world, 0, host->log_delay_ns) : 0;
}

static enum rj_job_start start(void *context, struct rj_job *job)
{
    struct sim_host *host = context;
    if (!host->is_stopping &&
        (host->job_count == SIM_MAX_JOBS || sim_chance(host->world, host->no_room_chance))) {
        return RJ_JOB_NO_ROOM;
    }
    int64_t delay_ns = host->is_stopping ? 0 : delay_of(host, job);
    if (delay_ns == 0) {
        finish(host, job);
        return RJ_JOB_FINISHED;
    }
    host->jobs[host->job_count].job = job;
    host->jobs[host->job_count++].due_ns = host->world->now.ns + delay_ns;
    return RJ_JOB_STARTED;
}

static struct rj_job *collect(void *context)
{
    struct sim_host *host = context;
    for (int index = 0; index < host->job_count; index++) {
        if (host->is_stopping || host->jobs[index].due_ns <= host->world->now.ns) {
            struct rj_job *job = host->jobs[index].job;
            host->jobs[index] = host->jobs[--host->job_count];
            return finish(host, job);
        }
    }
    return NULL;
}

static int32_t route(void *context, const struct rj_address *local, const struct rj_address *peer,
                     struct rj_fault *fault)
{
    return rj_binder_route(((struct sim_host *)context)->sockets.binder, local, peer, fault);
}

static int32_t reach(void *context, const struct rj_socket *socket, const struct rj_address *peer,
                     struct rj_fault *fault)
{
    return rj_binder_reach(((struct sim_host *)context)->sockets.binder, socket, peer, fault);
}

struct rj_host sim_host_interface(struct sim_host *host)
{
    return (struct rj_host){host, start, collect, route, reach};
}
