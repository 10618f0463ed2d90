/* Send endpoints, and their targets: the destinations that the conductor gives the sender. */
#pragma once

#include "dpdk_driver/conductor/endpoints.h"

static inline bool rj_is_group_channel(const struct rj_channel *channel,
                                       const struct rj_addresses *addresses)
{
    return rj_address_is_multicast(&addresses->endpoint) ||
           channel->control_mode == RJ_CONTROL_MANUAL ||
           channel->control_mode == RJ_CONTROL_DYNAMIC;
}

/* Checks that a publication may use `endpoint` or, if that is NULL, works out the socket of a new
 * one. */
enum rj_step rj_send_endpoint_plan(struct rj_conductor *conductor, const struct rj_place *place,
                                   const struct rj_endpoint *endpoint,
                                   struct rj_socket_request *request);

/* Takes the task's socket. */
struct rj_endpoint *rj_send_endpoint_open(struct rj_conductor *conductor, struct rj_task *task,
                                          const struct rj_place *place);

/* Takes it from the sender. */
void rj_send_endpoint_close(struct rj_conductor *conductor, struct rj_endpoint *endpoint);

/* Finds the path to `address`, and opens a socket there if the endpoint has none. It is the last
 * thing that a step may wait for, since it changes the endpoint. */
enum rj_step rj_need_way_to(struct rj_conductor *conductor, struct rj_task *task,
                            struct rj_endpoint *endpoint, const struct rj_address *address,
                            int32_t *path);

bool rj_target_check_room(struct rj_conductor *conductor);

/* It has no address until rj_target_aim(), which also tells the sender. */
struct rj_target *rj_target_add(struct rj_conductor *conductor, struct rj_endpoint *endpoint,
                                int64_t id, const struct rj_host_port *name);
void rj_target_aim(struct rj_conductor *conductor, struct rj_target *target,
                   const struct rj_address *address, int32_t path);
void rj_target_remove(struct rj_conductor *conductor, struct rj_target *target);
