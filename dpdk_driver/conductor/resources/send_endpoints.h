/* The owner of send channel endpoints. Each has one socket for each path that it sends on. */
#pragma once

#include "dpdk_driver/conductor/resources/destinations.h"
#include "dpdk_driver/conductor/resources/endpoint.h"

struct rj_send_endpoints {
    struct rj_endpoints all;
    struct rj_destinations *destinations;
};

/* Whether it can have several receivers. */
bool rj_send_endpoint_is_group(const struct rj_endpoint *endpoint);

/* Sets *endpoint to the one that a publication on `channel` would share, and checks that it may. If
 * there is none, works out the socket of a new one. Either way `request` is given the path. */
enum rj_step rj_send_endpoints_plan(const struct rj_send_endpoints *endpoints, struct rj_task *task,
                                    const struct rj_udp_channel *channel,
                                    struct rj_endpoint **endpoint,
                                    struct rj_socket_request *request);

/* The same for a channel that is to have a new one. */
enum rj_step rj_send_endpoints_plan_new(const struct rj_send_endpoints *endpoints,
                                        struct rj_task *task, const struct rj_udp_channel *channel,
                                        struct rj_socket_request *request);

/* Takes the task's socket. It has no user yet. */
struct rj_endpoint *rj_send_endpoints_open(struct rj_send_endpoints *endpoints,
                                           struct rj_task *task,
                                           const struct rj_udp_channel *channel);

/* One user fewer. After the last it closes, with its destinations. */
void rj_send_endpoints_leave(struct rj_send_endpoints *endpoints, struct rj_endpoint *endpoint);

/* A destination's name has moved. */
void rj_send_endpoints_move(struct rj_send_endpoints *endpoints, struct rj_endpoint *endpoint,
                            struct rj_send_destination *destination,
                            const struct rj_address *address, int32_t path);

/* Finds the path to `address`, and opens a socket there if the endpoint has none. It is the last
 * thing that a step may wait for, since it changes the endpoint. */
enum rj_step rj_send_endpoint_need_path(struct rj_endpoint *endpoint, struct rj_task *task,
                                        const struct rj_address *address, int32_t *path);

/* The second half of that, for a path on which it has no socket. */
enum rj_step rj_send_endpoint_open_path(struct rj_endpoint *endpoint, struct rj_task *task,
                                        uint16_t family, int32_t path);
