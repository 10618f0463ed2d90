#include "dpdk_driver/runtime/network_jobs.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/kernel/kernel_interfaces.h"
#include "dpdk_driver/names/gossip.h"
#include "dpdk_driver/runtime/resolver.h"

#define SUBNET_INTERVAL_NS RJ_SECOND
#define GOSSIP_INTERVAL_NS (10 * RJ_MILLISECOND)

struct subnets {
    int32_t count;
    struct rj_kernel_subnet entries[RJ_MAX_KERNEL_SUBNETS];
};

struct rj_network_jobs {
    struct rj_network_jobs_parts parts;
    struct rj_resolver *resolver;
    struct rj_gossip *gossip; /* NULL until the starting thread releases it */
    struct rj_job bootstrap_jobs[RJ_MAX_BOOTSTRAP_NEIGHBOURS];
    struct rj_queue *subnets; /* to the conductor's thread */
    struct subnets sent;
    int64_t next_subnets_ns;
    int64_t captures_seen; /* by the conductor's thread */
};

static bool are_same(const struct subnets *a, const struct subnets *b)
{
    bool is_same = a->count == b->count;
    for (int32_t index = 0; is_same && index < a->count; index++) {
        is_same = a->entries[index].prefix == b->entries[index].prefix &&
                  rj_address_equal(&a->entries[index].address, &b->entries[index].address);
    }
    return is_same;
}

static void send_subnets(struct rj_network_jobs *jobs)
{
    struct rj_kernel_interfaces interfaces;
    struct rj_fault ignored;
    if (!rj_kernel_interfaces_read(&interfaces, &ignored)) {
        return;
    }
    struct subnets subnets = {0};
    for (int32_t index = 0; index < interfaces.count; index++) {
        const struct rj_kernel_interface *entry = &interfaces.entries[index];
        if (entry->is_up && subnets.count < RJ_MAX_KERNEL_SUBNETS) {
            subnets.entries[subnets.count++] =
                (struct rj_kernel_subnet){entry->address, entry->prefix};
        }
    }
    /* Taking them costs the conductor's thread a copy, so only a change is sent. */
    if (!are_same(&subnets, &jobs->sent) && rj_queue_push(jobs->subnets, &subnets)) {
        jobs->sent = subnets;
    }
    rj_kernel_interfaces_free(&interfaces);
}

static bool find_interface(struct rj_job *job)
{
    struct rj_kernel_interfaces interfaces;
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
    for (int32_t index = 0; index < RJ_MAX_BOOTSTRAP_NEIGHBOURS; index++) {
        if (job == &jobs->bootstrap_jobs[index]) {
            rj_gossip_answer(jobs->gossip, index, job->has_failed ? NULL : &job->resolve.address,
                             rj_clock_read(jobs->parts.clock));
            return;
        }
    }
    if (job->kind == RJ_JOB_FIND_INTERFACE && !job->has_failed) {
        job->has_failed = !find_interface(job);
    }
    rj_helper_finish(jobs->parts.helper, job);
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
        rj_kernel_close(jobs->parts.paths->kernel, &job->socket.socket);
        return true;
    }
    if (rj_load_relaxed(&jobs->parts.helper->is_stopping)) {
        return rj_fail(&job->fault, RJ_FAULT_TRY_AGAIN, "the driver is shutting down");
    }
    if (job->kind == RJ_JOB_FIND_INTERFACE) {
        return find_interface(job);
    }
    struct rj_socket_request request = job->socket.request;
    request.local = job->socket.socket.local;
    return rj_kernel_open(jobs->parts.paths->kernel, &request, &job->socket.socket, &job->fault);
}

static void take(void *context, const struct rj_helper_message *message)
{
    struct rj_network_jobs *jobs = context;
    const struct rj_network_jobs_parts *parts = &jobs->parts;
    if (message->kind == RJ_HELPER_JOIN) {
        rj_device_join(parts->paths->devices[message->filter.path], message->filter.vlan,
                       message->filter.group);
    } else if (message->kind == RJ_HELPER_LEAVE) {
        rj_device_leave(parts->paths->devices[message->filter.path], message->filter.vlan,
                        message->filter.group);
    } else if (needs_resolving(message->job) && !rj_load_relaxed(&parts->helper->is_stopping)) {
        rj_resolver_ask(jobs->resolver, message->job, rj_clock_read(parts->clock).ns);
    } else {
        message->job->has_failed = !carry_out(jobs, message->job);
        rj_helper_finish(parts->helper, message->job);
    }
}

static int64_t tend_gossip(struct rj_network_jobs *jobs, struct rj_now now)
{
    struct rj_gossip *gossip = rj_load_acquire(&jobs->gossip);
    if (gossip == NULL) {
        return RJ_NEVER;
    }
    for (int32_t index; (index = rj_gossip_take_question(gossip, now)) >= 0;) {
        struct rj_job *job = &jobs->bootstrap_jobs[index];
        job->kind = RJ_JOB_RESOLVE;
        job->resolve.name = jobs->parts.settings->names.gossip.bootstrap.rows[index];
        job->resolve.parameter = "neighbor";
        rj_resolver_ask(jobs->resolver, job, now.ns);
    }
    return rj_gossip_work(gossip, now) > 0 ? 0 : GOSSIP_INTERVAL_NS;
}

/* With no DPDK port, everything goes to the kernel whatever its subnets are. */
static int64_t tend_subnets(struct rj_network_jobs *jobs, int64_t now_ns)
{
    if (!rj_settings_have_port(jobs->parts.settings)) {
        return RJ_NEVER;
    }
    if (now_ns >= jobs->next_subnets_ns) {
        jobs->next_subnets_ns = now_ns + SUBNET_INTERVAL_NS;
        send_subnets(jobs);
    }
    return jobs->next_subnets_ns - now_ns;
}

static int64_t tend(void *context)
{
    struct rj_network_jobs *jobs = context;
    struct rj_now now = rj_clock_read(jobs->parts.clock);
    int64_t sleep_ns = tend_gossip(jobs, now);
    sleep_ns = rj_min(sleep_ns, tend_subnets(jobs, now.ns));
    sleep_ns = rj_min(sleep_ns, rj_capture_tend(jobs->parts.capture));
    return rj_min(sleep_ns, rj_resolver_work(jobs->resolver, now.ns));
}

void rj_network_jobs_poll(struct rj_network_jobs *jobs)
{
    struct subnets subnets;
    if (rj_queue_pop(jobs->subnets, &subnets)) {
        rj_binder_set_kernel_subnets(jobs->parts.sockets->binder, subnets.entries, subnets.count);
    }
    int64_t captures = rj_counter_get(&jobs->parts.statistics.driver[RJ_DRIVER_CAPTURES]);
    if (captures != jobs->captures_seen) {
        jobs->captures_seen = captures;
        rj_wakeup_signal(&jobs->parts.helper->wakeup);
    }
}

struct rj_network_jobs *rj_network_jobs_create(const struct rj_network_jobs_parts *parts)
{
    struct rj_network_jobs *jobs = RJ_NEW(struct rj_network_jobs);
    if (jobs == NULL) {
        return NULL;
    }
    jobs->parts = *parts;
    jobs->subnets = rj_queue_create(sizeof(struct subnets), 1, RJ_ONE_WRITER);
    jobs->resolver = rj_resolver_create(&(struct rj_resolver_parts){
        .config = &parts->settings->names,
        .names = parts->names,
        .statistics = parts->statistics,
        .wakeup = &parts->helper->wakeup,
        .answer = on_answer,
        .context = jobs,
    });
    if (jobs->subnets == NULL || jobs->resolver == NULL ||
        !rj_helper_init(parts->helper, (struct rj_helper_role){"rj-net-jobs", jobs, take, tend})) {
        rj_network_jobs_destroy(jobs);
        return NULL;
    }
    send_subnets(jobs);
    rj_network_jobs_poll(jobs);
    return jobs;
}

void rj_network_jobs_start_gossip(struct rj_network_jobs *jobs, struct rj_net_agent *agent,
                                  const struct rj_socket *socket)
{
    struct rj_gossip *gossip = rj_names_gossip(jobs->parts.names);
    rj_gossip_start(gossip, agent, socket);
    rj_store_release(&jobs->gossip, gossip);
    rj_wakeup_signal(&jobs->parts.helper->wakeup);
}

void rj_network_jobs_stop(struct rj_network_jobs *jobs)
{
    if (jobs != NULL && jobs->resolver != NULL) {
        rj_resolver_destroy(jobs->resolver);
        jobs->resolver = NULL;
    }
}

void rj_network_jobs_destroy(struct rj_network_jobs *jobs)
{
    if (jobs != NULL) {
        rj_network_jobs_stop(jobs);
        rj_queue_destroy(jobs->subnets);
        free(jobs);
    }
}
