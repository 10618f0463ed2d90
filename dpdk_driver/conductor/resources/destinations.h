/* The owner of the send destinations that are not learnt from the network: those of manual MDC, and
 * the one of a unicast or multicast endpoint. */
#pragma once

#include "dpdk_driver/conductor/services/task.h"
#include "shm/table.h"

struct rj_send_destination {
    struct rj_destination_facts {
        int64_t id; /* of the command that added it; else negative */
        int64_t client_id;
        int64_t endpoint_id;
        struct rj_address address; /* unset while its name does not resolve */
        int32_t path;
        struct rj_host_port name;
    } facts;
    struct rj_saved saved;
    struct rj_list endpoint_link;
    struct rj_list name_link;
    bool is_resolving;
};

struct rj_destinations {
    struct rj_services *services;
    struct rj_table *index;
    int32_t count;
};

/* False if memory is short. Destroy it either way, once it is empty. */
bool rj_destinations_init(struct rj_destinations *destinations, struct rj_services *services);
void rj_destinations_destroy(struct rj_destinations *destinations);

enum rj_step rj_destinations_need_room(const struct rj_destinations *destinations,
                                       struct rj_task *task);

/* These three tell the sender. */
void rj_destinations_add(struct rj_destinations *destinations,
                         const struct rj_destination_facts *facts);
void rj_destinations_move(struct rj_destinations *destinations,
                          struct rj_send_destination *destination, const struct rj_address *address,
                          int32_t path);
void rj_destinations_remove(struct rj_destinations *destinations,
                            struct rj_send_destination *destination);

/* For an endpoint that is being taken from the sender whole. */
void rj_destinations_forget_all(struct rj_destinations *destinations, int64_t endpoint_id);

/* Each is NULL if there is none. Of several with one name, `after` gives the next, oldest first. */
struct rj_send_destination *rj_destinations_find(const struct rj_destinations *destinations,
                                                 int64_t id);
struct rj_send_destination *rj_destinations_named(const struct rj_destinations *destinations,
                                                  int64_t endpoint_id,
                                                  const struct rj_host_port *name,
                                                  const struct rj_send_destination *after);
struct rj_send_destination *rj_destinations_at(const struct rj_destinations *destinations,
                                               int64_t endpoint_id,
                                               const struct rj_address *address);
