/* A snapshot of the kernel's network interfaces: one entry for each address. It needs no EAL. */
#pragma once

#include <netinet/in.h>

#include "dpdk_driver/base/address.h"
#include "dpdk_driver/protocol/channel/channel.h"
#include "shm/fault.h"

union rj_kernel_address {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
};

/* An IPv4 address that is mapped into IPv6 comes out as IPv4. */
struct rj_address rj_address_from_kernel(const struct sockaddr *address);

struct rj_kernel_interface {
    char name[16];
    uint32_t index;
    struct rj_address address;
    int32_t prefix;
    bool is_up;
    bool is_loopback;
    bool has_multicast;
};

struct rj_kernel_interfaces {
    struct rj_kernel_interface *entries;
    int32_t count;
};

/* Makes system calls. Release the snapshot with rj_kernel_interfaces_free(). */
bool rj_kernel_interfaces_read(struct rj_kernel_interfaces *interfaces, struct rj_fault *fault);
void rj_kernel_interfaces_free(struct rj_kernel_interfaces *interfaces);

/* The local address, with the pattern's port, that a channel's `interface` means. A pattern that
 * is not given stands for any subnet of `family`. A host that is a name is resolved beforehand,
 * into `pattern->where.address`. The fault starts "unknown interface <name>". */
bool rj_kernel_interfaces_find(const struct rj_kernel_interfaces *interfaces,
                               const struct rj_interface_pattern *pattern, uint16_t family,
                               bool is_multicast, struct rj_address *address,
                               struct rj_fault *fault);
