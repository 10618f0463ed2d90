#include "dpdk_driver/core/socket_jobs.h"

#include <errno.h>
#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/port/port.h"

#define MOST_WILDCARD_TRIES 16

bool rj_socket_jobs_init(struct rj_socket_jobs *jobs, const struct rj_settings *settings,
                         struct rj_port *const *ports, uint64_t seed)
{
    const struct rj_network_settings *network = &settings->network;
    struct rj_binder_config config = {
        .interfaces = &network->interfaces,
        .default_path = network->default_path,
        .allows_kernel_path = network->has_kernel_path,
        .sender_range = {network->sender_ports.low, network->sender_ports.high},
        .receiver_range = {network->receiver_ports.low, network->receiver_ports.high},
        .socket_limit = settings->limits.sockets,
        .seed = seed,
    };
    for (int32_t path = 0; path < RJ_MAX_PORTS; path++) {
        config.receive_packets[path] = ports[path] != NULL ? ports[path]->receive_ring : 0;
    }
    size_t tried_size = (size_t)config.socket_limit * sizeof(*jobs->ports_tried);
    *jobs = (struct rj_socket_jobs){
        .binder = rj_binder_create(&config),
        .ranges[RJ_NET_SENDER] = network->sender_ports,
        .ranges[RJ_NET_RECEIVER] = network->receiver_ports,
        .ports_tried = rj_allocate_lines(tried_size),
    };
    return jobs->binder != NULL && jobs->ports_tried != NULL;
}

void rj_socket_jobs_destroy(struct rj_socket_jobs *jobs)
{
    rj_binder_destroy(jobs->binder);
    free(jobs->ports_tried);
    *jobs = (struct rj_socket_jobs){0};
}

static enum rj_socket_step open_socket(struct rj_socket_jobs *jobs, struct rj_job *job,
                                       int32_t ports_tried)
{
    struct rj_socket *socket = &job->socket.socket;
    job->fault.code = RJ_FAULT_NONE;
    job->has_failed = !rj_binder_open(jobs->binder, &job->socket.request, socket, &job->fault);
    if (job->has_failed) {
        return RJ_SOCKET_FINISHED;
    }
    if (socket->is_in_kernel) {
        jobs->ports_tried[socket->index] = (uint16_t)ports_tried;
        return RJ_SOCKET_KERNEL_OPEN;
    }
    return rj_address_is_set(&socket->group) ? RJ_SOCKET_JOIN : RJ_SOCKET_FINISHED;
}

enum rj_socket_step rj_socket_jobs_start(struct rj_socket_jobs *jobs, struct rj_job *job)
{
    if (job->kind == RJ_JOB_OPEN_SOCKET) {
        return open_socket(jobs, job, 0);
    }
    const struct rj_socket *socket = &job->socket.socket;
    job->has_failed = false;
    job->fault.code = RJ_FAULT_NONE;
    rj_binder_close(jobs->binder, socket);
    if (socket->is_in_kernel) {
        return RJ_SOCKET_KERNEL_CLOSE;
    }
    return rj_address_is_set(&socket->group) ? RJ_SOCKET_LEAVE : RJ_SOCKET_FINISHED;
}

/* Whoever has the UDP port in the kernel gets the kernel's traffic, and the DPDK ports still work.
 * A port that the driver chose is chosen again. */
static enum rj_socket_step resume_wildcard(struct rj_socket_jobs *jobs, struct rj_job *job)
{
    struct rj_socket *socket = &job->socket.socket;
    int32_t ports_tried = jobs->ports_tried[socket->index] + 1;
    if (job->has_failed && job->fault.os_error == EADDRINUSE &&
        job->socket.request.local.port == 0 && ports_tried < MOST_WILDCARD_TRIES) {
        rj_binder_close(jobs->binder, socket);
        return open_socket(jobs, job, ports_tried);
    }
    rj_binder_kernel_tried(jobs->binder, socket, !job->has_failed);
    job->has_failed = false;
    job->fault.code = RJ_FAULT_NONE;
    return RJ_SOCKET_FINISHED;
}

enum rj_socket_step rj_socket_jobs_resume(struct rj_socket_jobs *jobs, struct rj_job *job)
{
    const struct rj_socket_request *request = &job->socket.request;
    const struct rj_socket *socket = &job->socket.socket;
    if (request->path != RJ_PATH_KERNEL) {
        return resume_wildcard(jobs, job);
    }
    if (!job->has_failed) {
        rj_binder_kernel_bound(jobs->binder, socket, &request->peer, &job->fault);
        return RJ_SOCKET_FINISHED;
    }
    const struct rj_port_range *range = &jobs->ranges[request->agent];
    if (job->fault.os_error != EADDRINUSE || request->local.port != 0 ||
        !request->uses_port_range || range->low == 0) {
        rj_binder_kernel_refused(jobs->binder, socket, &job->fault);
        return RJ_SOCKET_FINISHED;
    }
    int32_t ports_tried = jobs->ports_tried[socket->index] + 1;
    rj_binder_close(jobs->binder, socket);
    if (ports_tried <= range->high - range->low) {
        return open_socket(jobs, job, ports_tried);
    }
    rj_fault_set(&job->fault, RJ_FAULT_GENERIC, 0,
                 "no available ports in range %d %d: other programs hold those that this driver "
                 "does not. Widen aeron.%s.wildcard.port.range",
                 range->low, range->high, request->agent == RJ_NET_SENDER ? "sender" : "receiver");
    return RJ_SOCKET_FINISHED;
}

static bool find_port(const struct rj_binder *binder, struct rj_job *job)
{
    const struct rj_interface_pattern *pattern = &job->interface.pattern;
    struct rj_address *found = &job->interface.address;
    if (!pattern->is_given) {
        struct rj_address any = rj_address_wildcard(job->interface.family);
        return (job->interface.group != 0 &&
                rj_binder_find_for_group(binder, job->interface.group, found)) ||
               rj_binder_find_in_subnet(binder, &any, 0, found);
    }
    if (pattern->is_name) {
        return rj_binder_find_named(binder, pattern->where.host, job->interface.family, found);
    }
    return rj_address_is_set(&pattern->where.address) &&
           rj_binder_find_in_subnet(binder, &pattern->where.address, pattern->prefix, found);
}

bool rj_socket_jobs_find_interface(const struct rj_socket_jobs *jobs, struct rj_job *job)
{
    if (!find_port(jobs->binder, job)) {
        return false;
    }
    job->interface.address.port = job->interface.pattern.where.port;
    job->has_failed = false;
    job->fault.code = RJ_FAULT_NONE;
    return true;
}
