/* The descriptors behind one socket of the kernel side path. */
#pragma once

#include "dpdk_driver/base/socket.h"
#include "dpdk_driver/kernel/kernel_interfaces.h"
#include "shm/fault.h"

struct rj_kernel_socket {
    /* The first sends and receives. A multicast sender has a second, which listens to the group;
     * otherwise that is -1. Neither blocks. */
    int descriptors[2];
    uint16_t family;
    uint32_t scope; /* the interface of link-local IPv6 peers */
};

/* Gives the address that it was bound to in `local`. */
bool rj_kernel_socket_open(struct rj_kernel_socket *socket, const struct rj_socket_request *request,
                           struct rj_address *local, struct rj_fault *fault);
void rj_kernel_socket_close(struct rj_kernel_socket *socket);

/* Returns the length. */
socklen_t rj_address_to_kernel(const struct rj_kernel_socket *socket,
                               const struct rj_address *address, union rj_kernel_address *out);

/* The address that `peer` will see a wildcard socket send from. Otherwise unset. */
struct rj_address rj_kernel_socket_source(const struct rj_kernel_socket *open,
                                          const struct rj_address *local,
                                          const struct rj_address *peer);

/* Socket buffer sizes in bytes, as a program would ask for them. */
struct rj_socket_buffers {
    int32_t default_send;
    int32_t default_receive;
    int32_t most_send; /* net.core.wmem_max; 0 if unknown */
    int32_t most_receive;
};

struct rj_socket_buffers rj_kernel_socket_buffers(void);
