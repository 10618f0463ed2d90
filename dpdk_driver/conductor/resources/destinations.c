#include "dpdk_driver/conductor/resources/destinations.h"

#include <stdlib.h>

#include "dpdk_driver/base/multimap.h"
#include "dpdk_driver/conductor/services/needs.h"

#define KEYS_PER_DESTINATION 3

static struct rj_key endpoint_key(int64_t endpoint_id)
{
    return (struct rj_key){endpoint_id, -1};
}

static struct rj_key name_key(int64_t endpoint_id, const struct rj_host_port *name)
{
    return (struct rj_key){(int64_t)(rj_text_hash(rj_text_of(name->host)) + name->port),
                           endpoint_id};
}

bool rj_destinations_init(struct rj_destinations *destinations, struct rj_services *services)
{
    *destinations = (struct rj_destinations){.services = services};
    destinations->index = rj_table_create(KEYS_PER_DESTINATION * services->limits.destinations, 0);
    return destinations->index != NULL;
}

void rj_destinations_destroy(struct rj_destinations *destinations)
{
    RJ_ASSERT(destinations->count == 0);
    rj_table_destroy(destinations->index);
}

enum rj_step rj_destinations_need_room(const struct rj_destinations *destinations,
                                       struct rj_task *task)
{
    return rj_need_room(task, destinations->count, task->services->limits.destinations,
                        "send destinations", "ramjet.limit.destinations");
}

static void tell_sender(struct rj_destinations *destinations,
                        const struct rj_destination_facts *facts, enum rj_sender_message_kind kind)
{
    bool is_group_address = facts->id < 0 && rj_address_is_multicast(&facts->address);
    struct rj_sender_message message = {.kind = kind, .endpoint_id = facts->endpoint_id};
    message.destination.id = facts->id;
    message.destination.reported_id = rj_max(facts->id, RJ_NULL_ID);
    message.destination.address = facts->address;
    message.destination.path = facts->path;
    message.destination.is_named = !rj_address_is_set(&facts->name.address) && !is_group_address;
    rj_tell_sender(destinations->services, &message);
}

void rj_destinations_add(struct rj_destinations *destinations,
                         const struct rj_destination_facts *facts)
{
    struct rj_send_destination *destination =
        rj_reserve_allocate(&destinations->services->reserve, sizeof(*destination));
    destination->facts = *facts;
    RJ_ASSERT(rj_table_put(destinations->index, rj_id_key(facts->id), destination));
    rj_multimap_add(destinations->index, endpoint_key(facts->endpoint_id),
                    &destination->endpoint_link);
    rj_multimap_add(destinations->index, name_key(facts->endpoint_id, &facts->name),
                    &destination->name_link);
    destinations->count++;
    rj_state_enter(&destinations->services->state, &destination->saved, RJ_SAVED_DESTINATION);
    tell_sender(destinations, facts, RJ_SEND_SET_DESTINATION);
}

void rj_destinations_move(struct rj_destinations *destinations,
                          struct rj_send_destination *destination, const struct rj_address *address,
                          int32_t path)
{
    destination->facts.address = *address;
    destination->facts.path = path;
    rj_state_touch(&destinations->services->state, &destination->saved);
    tell_sender(destinations, &destination->facts, RJ_SEND_SET_DESTINATION);
}

static void forget(struct rj_destinations *destinations, struct rj_send_destination *destination)
{
    const struct rj_destination_facts *facts = &destination->facts;
    rj_table_remove(destinations->index, rj_id_key(facts->id));
    rj_multimap_remove(destinations->index, endpoint_key(facts->endpoint_id),
                       &destination->endpoint_link);
    rj_multimap_remove(destinations->index, name_key(facts->endpoint_id, &facts->name),
                       &destination->name_link);
    destinations->count--;
    rj_state_forget(&destinations->services->state, &destination->saved);
    free(destination);
}

void rj_destinations_remove(struct rj_destinations *destinations,
                            struct rj_send_destination *destination)
{
    tell_sender(destinations, &destination->facts, RJ_SEND_REMOVE_DESTINATION);
    forget(destinations, destination);
}

void rj_destinations_forget_all(struct rj_destinations *destinations, int64_t endpoint_id)
{
    RJ_MULTIMAP_EACH (destination, destinations->index, endpoint_key(endpoint_id),
                      struct rj_send_destination, endpoint_link) {
        forget(destinations, destination);
    }
}

struct rj_send_destination *rj_destinations_find(const struct rj_destinations *destinations,
                                                 int64_t id)
{
    return rj_table_get(destinations->index, rj_id_key(id));
}

struct rj_send_destination *rj_destinations_named(const struct rj_destinations *destinations,
                                                  int64_t endpoint_id,
                                                  const struct rj_host_port *name,
                                                  const struct rj_send_destination *after)
{
    struct rj_key key = name_key(endpoint_id, name);
    struct rj_send_destination *next;
    while (
        (next = rj_multimap_next(destinations->index, key, after != NULL ? &after->name_link : NULL,
                                 offsetof(struct rj_send_destination, name_link))) != NULL &&
        (next->facts.name.port != name->port || strcmp(next->facts.name.host, name->host) != 0)) {
        after = next;
    }
    return next;
}

struct rj_send_destination *rj_destinations_at(const struct rj_destinations *destinations,
                                               int64_t endpoint_id,
                                               const struct rj_address *address)
{
    RJ_MULTIMAP_EACH (destination, destinations->index, endpoint_key(endpoint_id),
                      struct rj_send_destination, endpoint_link) {
        if (rj_address_is_set(address) && rj_address_equal(&destination->facts.address, address)) {
            return destination;
        }
    }
    return NULL;
}
