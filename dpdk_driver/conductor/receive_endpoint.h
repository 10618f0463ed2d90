/* Receive endpoints, and their transports: the sockets that the receiver reads streams from. */
#pragma once

#include "dpdk_driver/conductor/endpoints.h"

/* Checks that a subscription may share `endpoint` or, if that is NULL, gets the socket of a new
 * one. */
enum rj_step rj_need_receive_endpoint(struct rj_conductor *conductor, struct rj_task *task,
                                      const struct rj_place *place,
                                      const struct rj_endpoint *endpoint);

/* Takes the task's socket, unless the channel is manual. */
struct rj_endpoint *rj_receive_endpoint_open(struct rj_conductor *conductor, struct rj_task *task,
                                             const struct rj_place *place);

/* Gets the socket for `place`, with the buffers and timestamps of the subscription's own channel.
 */
enum rj_step rj_need_transport(struct rj_conductor *conductor, struct rj_task *task,
                               const struct rj_place *place, const struct rj_channel *subscription);

void rj_transport_add(struct rj_conductor *conductor, struct rj_endpoint *endpoint,
                      const struct rj_socket *socket, struct rj_text uri,
                      const struct rj_place *place, const struct rj_command_header *owner);

/* The transport that was added with this very text, or NULL. */
struct rj_endpoint_socket *rj_transport_added_as(const struct rj_endpoint *endpoint,
                                                 struct rj_text uri);

/* The transport that has the identity of `place`, or is bound to its address. NULL if there is
 * none. */
struct rj_endpoint_socket *rj_transport_find(const struct rj_endpoint *endpoint,
                                             const struct rj_place *place);
