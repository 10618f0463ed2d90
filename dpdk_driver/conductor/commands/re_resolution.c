#include "dpdk_driver/conductor/commands/re_resolution.h"

#include "dpdk_driver/conductor/services/needs.h"

static void note_move(struct rj_services *services, const struct rj_host_port *name,
                      const struct rj_address *address)
{
    rj_count(services, RJ_SYSTEM_RESOLUTION_CHANGES);
    rj_journal_write(services->journal, RJ_SEVERITY_INFO, "%s is now at %s", name->host,
                     rj_address_format(address).text);
}

static enum rj_step follow_endpoint(struct rj_resources *resources, struct rj_task *task,
                                    struct rj_endpoint *endpoint,
                                    struct rj_send_destination *destination)
{
    struct rj_address address;
    int32_t path;
    RJ_REQUIRE(rj_need_name(task, RJ_NEED_ENDPOINT_NAME, &destination->facts.name, &address));
    if (rj_address_equal(&address, &destination->facts.address)) {
        return RJ_STEP_DONE;
    }
    RJ_REQUIRE(rj_need_memory(task));
    RJ_REQUIRE(rj_send_endpoint_need_path(endpoint, task, &address, &path));
    note_move(task->services, &destination->facts.name, &address);
    rj_send_endpoints_move(&resources->send_endpoints, endpoint, destination, &address, path);
    return RJ_STEP_DONE;
}

static enum rj_step follow_control(struct rj_resources *resources, struct rj_task *task,
                                   struct rj_transport *transport)
{
    const struct rj_host_port *name = &transport->facts.control_name;
    struct rj_address address;
    RJ_REQUIRE(rj_need_name(task, RJ_NEED_CONTROL_NAME, name, &address));
    if (rj_address_equal(&address, &transport->facts.control)) {
        return RJ_STEP_DONE;
    }
    if (address.family != rj_socket_of(&transport->socket)->local.family) {
        return rj_refuse(task, RJ_FAULT_INVALID_CHANNEL,
                         "%s has moved between IPv4 and IPv6; subscribe again", name->host);
    }
    note_move(task->services, name, &address);
    rj_transports_move_control(&resources->receive_endpoints, transport, &address);
    return RJ_STEP_DONE;
}

/* One look-up at a time for each peer: a task that finds another's under way ends. */
static bool is_second(const struct rj_task *task, bool is_resolving)
{
    return is_resolving && task->jobs[RJ_NEED_ENDPOINT_NAME] == NULL &&
           task->jobs[RJ_NEED_CONTROL_NAME] == NULL;
}

static enum rj_step conclude(struct rj_task *task, enum rj_step outcome,
                             const struct rj_endpoint *endpoint, bool *is_resolving)
{
    if (outcome == RJ_STEP_FAILED) {
        rj_errors_report(&task->services->errors, task->fault, "looking a name up again",
                         endpoint->facts.uri);
    }
    *is_resolving = outcome == RJ_STEP_WAIT;
    return outcome;
}

enum rj_step rj_re_resolve_endpoint(struct rj_resources *resources, struct rj_task *task)
{
    struct rj_send_destination *destination =
        rj_destinations_find(&resources->destinations, task->message.id);
    if (destination == NULL || is_second(task, destination->is_resolving)) {
        return RJ_STEP_DONE;
    }
    struct rj_endpoint *endpoint =
        rj_endpoints_find(&resources->send_endpoints.all, destination->facts.endpoint_id);
    return conclude(task, follow_endpoint(resources, task, endpoint, destination), endpoint,
                    &destination->is_resolving);
}

enum rj_step rj_re_resolve_control(struct rj_resources *resources, struct rj_task *task)
{
    struct rj_transport *transport =
        rj_transports_find(&resources->receive_endpoints, task->message.id);
    if (transport == NULL || is_second(task, transport->is_resolving)) {
        return RJ_STEP_DONE;
    }
    const struct rj_endpoint *endpoint =
        rj_endpoints_find(&resources->receive_endpoints.all, transport->facts.endpoint_id);
    return conclude(task, follow_control(resources, task, transport), endpoint,
                    &transport->is_resolving);
}
