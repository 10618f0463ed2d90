#include "dpdk_driver/runtime/network_jobs.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/kernel/kernel_interfaces.h"
#include "dpdk_driver/names/gossip.h"
#include "dpdk_driver/runtime/resolver.h"

#define SUBNET_INTERVAL_NS RJ_SECOND

struct rj_network_jobs {
    struct rj_network_jobs_parts parts;
    struct rj_resolver *resolver; /* NULL once stopped */
    struct rj_gossip *gossip;     /* NULL until started */
    struct rj_job bootstrap_jobs[RJ_MAX_BOOTSTRAP_NEIGHBOURS];
    struct rj_now now;
    int64_t next_subnets_ns;
};

static void post_subnets(struct rj_chores *chores)
{
    struct rj_kernel_interfaces interfaces;
    struct rj_fault ignored;
    if (!rj_kernel_interfaces_read(&interfaces, &ignored)) {
        return;
    }
    struct rj_kernel_subnets *subnets = rj_chores_begin_subnets(chores);
    if (subnets != NULL) {
        subnets->count = 0;
        for (int32_t index = 0; index < interfaces.count; index++) {
            const struct rj_kernel_interface *entry = &interfaces.entries[index];
            if (entry->is_up && subnets->count < RJ_MAX_KERNEL_SUBNETS) {
                subnets->entries[subnets->count++] =
                    (struct rj_kernel_subnet){entry->address, entry->prefix};
            }
        }
        rj_store_release(&chores->subnets_state, RJ_SUBNETS_POSTED);
    }
    rj_kernel_interfaces_free(&interfaces);
}

static bool find_interface(const struct rj_network_jobs *jobs, struct rj_job *job)
{
    struct rj_kernel_interfaces interfaces;
    if (rj_socket_jobs_find_interface(jobs->parts.sockets, job)) {
        return true;
    }
    if (!rj_kernel_interfaces_read(&interfaces, &job->fault)) {
        return false;
    }
    bool is_found = rj_kernel_interfaces_find(&interfaces, &job->interface.pattern,
                                              job->interface.family, job->interface.is_multicast,
                                              &job->interface.address, &job->fault);
    rj_kernel_interfaces_free(&interfaces);
    return is_found;
}

static void on_answer(void *context, struct rj_job *job)
{
    struct rj_network_jobs *jobs = context;
    for (int32_t index = 0; jobs->gossip != NULL && index < RJ_MAX_BOOTSTRAP_NEIGHBOURS; index++) {
        if (job == &jobs->bootstrap_jobs[index]) {
            rj_gossip_answer(jobs->gossip, index, job->has_failed ? NULL : &job->resolve.address,
                             jobs->now);
            return;
        }
    }
    if (job->kind == RJ_JOB_FIND_INTERFACE && !job->has_failed) {
        job->has_failed = !find_interface(jobs, job);
    }
    rj_chores_finish(jobs->parts.chores, job);
}

struct rj_network_jobs *rj_network_jobs_create(const struct rj_network_jobs_parts *parts)
{
    struct rj_network_jobs *jobs = RJ_NEW(struct rj_network_jobs);
    jobs->parts = *parts;
    jobs->resolver = rj_resolver_create(&(struct rj_resolver_parts){
        .config = &parts->settings->names,
        .names = parts->names,
        .statistics = parts->statistics,
        .answer = on_answer,
        .context = jobs,
    });
    post_subnets(parts->chores);
    return jobs;
}

void rj_network_jobs_stop(struct rj_network_jobs *jobs)
{
    if (jobs->resolver != NULL) {
        rj_resolver_destroy(jobs->resolver);
        jobs->resolver = NULL;
    }
}

void rj_network_jobs_destroy(struct rj_network_jobs *jobs)
{
    rj_network_jobs_stop(jobs);
    free(jobs);
}

static bool needs_resolving(const struct rj_job *job)
{
    const struct rj_interface_pattern *pattern = &job->interface.pattern;
    return job->kind == RJ_JOB_RESOLVE ||
           (job->kind == RJ_JOB_FIND_INTERFACE && pattern->is_given && !pattern->is_name &&
            !rj_address_is_set(&pattern->where.address));
}

static bool carry_out(struct rj_network_jobs *jobs, struct rj_job *job)
{
    if (job->kind == RJ_JOB_CLOSE_SOCKET) {
        rj_kernel_close(jobs->parts.kernel, &job->socket.socket);
        return true;
    }
    if (jobs->resolver == NULL) {
        return rj_fail(&job->fault, RJ_FAULT_TRY_AGAIN, "the driver is shutting down");
    }
    if (job->kind == RJ_JOB_FIND_INTERFACE) {
        return find_interface(jobs, job);
    }
    struct rj_socket_request request = job->socket.request;
    request.local = job->socket.socket.local;
    return rj_kernel_open(jobs->parts.kernel, &request, &job->socket.socket, &job->fault);
}

void rj_network_jobs_start(struct rj_network_jobs *jobs, struct rj_job *job, int64_t now_ns)
{
    if (jobs->resolver != NULL && needs_resolving(job)) {
        rj_resolver_ask(jobs->resolver, job, now_ns);
    } else {
        job->has_failed = !carry_out(jobs, job);
        rj_chores_finish(jobs->parts.chores, job);
    }
}

void rj_network_jobs_start_gossip(struct rj_network_jobs *jobs, struct rj_net_agent *agent,
                                  const struct rj_socket *socket)
{
    jobs->gossip = rj_names_gossip(jobs->parts.names);
    rj_gossip_start(jobs->gossip, agent, socket);
}

static void gossip(struct rj_network_jobs *jobs)
{
    for (int32_t index; (index = rj_gossip_take_question(jobs->gossip, jobs->now)) >= 0;) {
        struct rj_job *job = &jobs->bootstrap_jobs[index];
        job->kind = RJ_JOB_RESOLVE;
        job->resolve.name = jobs->parts.settings->names.gossip.bootstrap.rows[index];
        job->resolve.parameter = "neighbor";
        rj_resolver_ask(jobs->resolver, job, jobs->now.ns);
    }
    rj_gossip_work(jobs->gossip, jobs->now);
}

int rj_network_jobs_work(struct rj_network_jobs *jobs, struct rj_now now)
{
    jobs->now = now;
    if (jobs->gossip != NULL) {
        gossip(jobs);
    }
    /* With no DPDK port, everything goes to the kernel whatever its subnets are. */
    if (now.ns >= jobs->next_subnets_ns && rj_settings_have_port(jobs->parts.settings)) {
        jobs->next_subnets_ns = now.ns + SUBNET_INTERVAL_NS;
        post_subnets(jobs->parts.chores);
    }
    return rj_resolver_work(jobs->resolver, now.ns);
}
