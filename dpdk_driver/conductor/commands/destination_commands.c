#include "dpdk_driver/conductor/commands/destination_commands.h"

#include <inttypes.h>

#include "dpdk_driver/conductor/services/needs.h"

/* Clients name the publication by its original registration id, or by their own. */
static enum rj_step find_endpoint(const struct rj_resources *resources, struct rj_task *task,
                                  struct rj_endpoint **endpoint)
{
    int64_t id = task->command.target_id;
    const struct rj_driver_publication *publication =
        rj_publications_find(&resources->publications, id);
    if (publication == NULL) {
        const struct rj_publisher *publisher =
            rj_publications_publisher(&resources->publications, id);
        publication = publisher != NULL ? publisher->publication : NULL;
    }
    if (publication == NULL || publication->endpoint == NULL) {
        return rj_refuse(task, RJ_FAULT_UNKNOWN_PUBLICATION,
                         "there is no UDP publication with registration id %" PRId64, id);
    }
    *endpoint = publication->endpoint;
    const struct rj_udp_channel *channel = &(*endpoint)->facts.channel;
    if (channel->uri.control_mode != RJ_CONTROL_MANUAL ||
        rj_address_is_multicast(&channel->addresses.endpoint)) {
        return rj_refuse(task, RJ_FAULT_INVALID_CHANNEL,
                         "%s takes no destinations; publish with control-mode=manual",
                         (*endpoint)->facts.uri);
    }
    return RJ_STEP_DONE;
}

/* A name that does not resolve gives an unset address: its host may not be up yet. */
static enum rj_step resolve(struct rj_task *task, const struct rj_host_port *name,
                            struct rj_address *address)
{
    enum rj_step outcome = rj_need_name(task, RJ_NEED_ENDPOINT_NAME, name, address);
    return outcome == RJ_STEP_FAILED && task->fault->code == RJ_FAULT_UNKNOWN_HOST ? RJ_STEP_DONE
                                                                                   : outcome;
}

/* A destination outlives its client while the endpoint does. If that client comes back and adds it
 * again, the old one would double the traffic, and go on after the new one is removed. */
static void remove_orphans(struct rj_resources *resources, const struct rj_destination_facts *added)
{
    struct rj_destinations *destinations = &resources->destinations;
    const struct rj_send_destination *kept = NULL;
    struct rj_send_destination *other;
    while ((other = rj_destinations_named(destinations, added->endpoint_id, &added->name, kept)) !=
           NULL) {
        if (rj_clients_find(&resources->clients, other->facts.client_id) == NULL) {
            rj_destinations_remove(destinations, other);
        } else {
            kept = other;
        }
    }
}

enum rj_step rj_add_send_destination(struct rj_resources *resources, struct rj_task *task)
{
    struct rj_channel uri;
    struct rj_endpoint *endpoint;
    RJ_REQUIRE(rj_need_uri(task, RJ_USE_SEND_DESTINATION, &uri));
    RJ_REQUIRE(find_endpoint(resources, task, &endpoint));
    RJ_REQUIRE(rj_destinations_need_room(&resources->destinations, task));
    struct rj_destination_facts facts = {
        .id = task->command.correlation_id,
        .client_id = task->command.client_id,
        .endpoint_id = endpoint->facts.id,
        .path = RJ_PATH_KERNEL,
        .name = uri.endpoint,
    };
    RJ_REQUIRE(resolve(task, &facts.name, &facts.address));
    if (rj_address_is_set(&facts.address)) {
        RJ_REQUIRE(rj_send_endpoint_need_path(endpoint, task, &facts.address, &facts.path));
    } else {
        rj_errors_warn(&task->services->errors,
                       "%s; the destination is added, and its name will be looked up again",
                       task->fault->text);
    }
    remove_orphans(resources, &facts);
    rj_destinations_add(&resources->destinations, &facts);
    return rj_succeed(task);
}

enum rj_step rj_remove_send_destination(struct rj_resources *resources, struct rj_task *task)
{
    struct rj_destinations *destinations = &resources->destinations;
    struct rj_channel uri;
    struct rj_endpoint *endpoint;
    RJ_REQUIRE(rj_need_uri(task, RJ_USE_SEND_DESTINATION, &uri));
    RJ_REQUIRE(find_endpoint(resources, task, &endpoint));
    /* As written first: that needs no look-up, and works for a name that has moved or gone. */
    struct rj_send_destination *destination =
        rj_destinations_named(destinations, endpoint->facts.id, &uri.endpoint, NULL);
    if (destination == NULL) {
        struct rj_address address;
        RJ_REQUIRE(resolve(task, &uri.endpoint, &address));
        destination = rj_destinations_at(destinations, endpoint->facts.id, &address);
    }
    if (destination != NULL) {
        rj_destinations_remove(destinations, destination);
    }
    return rj_succeed(task);
}

enum rj_step rj_remove_send_destination_by_id(struct rj_resources *resources, struct rj_task *task)
{
    struct rj_endpoint *endpoint;
    RJ_REQUIRE(find_endpoint(resources, task, &endpoint));
    struct rj_send_destination *destination =
        rj_destinations_find(&resources->destinations, task->command.argument);
    if (destination != NULL && destination->facts.endpoint_id == endpoint->facts.id) {
        rj_destinations_remove(&resources->destinations, destination);
    }
    return rj_succeed(task);
}
