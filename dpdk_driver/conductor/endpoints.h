/* Endpoints of both directions: which channels share one, and the life of its sockets. */
#pragma once

#include "dpdk_driver/conductor/tasks.h"

#define RJ_IDENTITY_SIZE (2 * RJ_HOST_SIZE + 32)

/* A UDP channel that a command names, parsed and resolved. */
struct rj_place {
    struct rj_channel channel;
    struct rj_addresses addresses;
    char identity[RJ_IDENTITY_SIZE]; /* equal for channels that mean the same sockets */
    bool is_unique;                  /* it names no port, so only a tag can share its endpoint */
};

/* Parses the command's channel and, unless that is IPC, resolves it. */
enum rj_step rj_need_place(struct rj_conductor *conductor, struct rj_task *task,
                           enum rj_channel_use use, struct rj_place *place);

/* Sets *endpoint to the one that the channel shares, or to NULL if it needs a new one and may have
 * it. */
enum rj_step rj_endpoint_find(struct rj_conductor *conductor, const struct rj_place *place,
                              bool is_sending, struct rj_endpoint **endpoint);

/* Fills in the path, or fails if the addresses have none. */
enum rj_step rj_route(struct rj_conductor *conductor, struct rj_socket_request *request,
                      const struct rj_address *peer);

/* The group that carries the control frames of a multicast data group. */
struct rj_address rj_control_group(const struct rj_address *data_group);

/* With no user yet, and no socket: `first` is only for its label, and may be NULL. */
struct rj_endpoint *rj_endpoint_create(struct rj_conductor *conductor,
                                       const struct rj_command *command,
                                       const struct rj_place *place, bool is_sending,
                                       const struct rj_socket *first);

static inline struct rj_endpoint *rj_endpoint_join(struct rj_endpoint *endpoint)
{
    endpoint->users++;
    return endpoint;
}

/* After the last user, it closes. NULL is ignored. */
void rj_endpoint_leave(struct rj_conductor *conductor, struct rj_endpoint *endpoint);

/* Records a socket and shows its address. The caller tells the pipelines. */
struct rj_endpoint_socket *rj_endpoint_socket_add(struct rj_conductor *conductor,
                                                  struct rj_endpoint *endpoint,
                                                  const struct rj_socket *socket,
                                                  const struct rj_command_header *owner);
struct rj_endpoint_socket *rj_endpoint_socket_find(const struct rj_endpoint *endpoint, int64_t id);

/* Takes it from the receiver, and closes it. */
void rj_endpoint_socket_remove(struct rj_conductor *conductor, struct rj_endpoint *endpoint,
                               struct rj_endpoint_socket *held);

static inline struct rj_command_header rj_header_of(const struct rj_command *command)
{
    return (struct rj_command_header){command->client_id, command->correlation_id};
}
