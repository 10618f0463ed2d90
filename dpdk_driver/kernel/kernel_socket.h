/* The descriptors behind one socket of the kernel side path. Private to the ports. */
#pragma once

#include <netinet/in.h>

#include "dpdk_driver/base/socket.h"
#include "shm/fault.h"

union rj_kernel_address {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
};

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

/* An IPv4 address that is mapped into IPv6 comes out as IPv4. */
struct rj_address rj_address_from_kernel(const struct sockaddr *address);

/* Returns the length. */
socklen_t rj_address_to_kernel(const struct rj_kernel_socket *socket,
                               const struct rj_address *address, union rj_kernel_address *out);

/* The address that `peer` will see a wildcard socket send from. Otherwise unset. */
struct rj_address rj_kernel_socket_source(const struct rj_kernel_socket *open,
                                          const struct rj_address *local,
                                          const struct rj_address *peer);
