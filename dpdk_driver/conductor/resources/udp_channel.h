/* The channel that a command names, parsed and, unless it is IPC, resolved. */
#pragma once

#include "dpdk_driver/conductor/services/task.h"

/* Those that the channel does not give are unset. */
struct rj_addresses {
    struct rj_address endpoint;
    struct rj_address control;
    struct rj_address interface;
};

struct rj_udp_channel {
    struct rj_channel uri;
    struct rj_addresses addresses;
    char canonical_form[2 * RJ_HOST_SIZE + 32]; /* equal for channels that mean the same sockets */
    bool is_unique; /* it names no port, so only a tag can share its endpoint */
};

/* Parses the command's channel, and no more. */
enum rj_step rj_need_uri(struct rj_task *task, enum rj_channel_use use, struct rj_channel *uri);

/* Also resolves `endpoint`, `control` and `interface`, and checks them against each other. */
enum rj_step rj_need_channel(struct rj_task *task, enum rj_channel_use use,
                             struct rj_udp_channel *channel);

/* The last part of that, for a channel that has its URI and its addresses. */
void rj_udp_channel_form(struct rj_udp_channel *channel);

/* The group that carries the control frames of a multicast data group. */
struct rj_address rj_control_group(const struct rj_address *data_group);
