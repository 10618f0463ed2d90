/* Chooses each socket's path, and hands out socket indexes and UDP ports.
 *
 * It is the control plane behind rj_host.route and the socket jobs, and belongs to the conductor's
 * thread. It makes no system call, needs no EAL, and uses the heap only when it is created. */
#pragma once

#include "dpdk_driver/net/routing.h"

/* The longest datagram that a socket sends. On a DPDK port, one above the MTU is fragmented. */
#define RJ_MAX_UDP_PAYLOAD 65504

struct rj_binder;

/* Inclusive. A `low` of 0 means that there is no range. */
struct rj_binder_range {
    uint16_t low;
    uint16_t high;
};

struct rj_binder_config {
    const struct rj_interfaces *interfaces; /* it is copied */
    int32_t receive_packets[RJ_MAX_PORTS];  /* rj_port.receive_ring */
    /* For channels that name no address. A port that is not present stands for the first one that
     * is, and with no ports for the kernel. RJ_PATH_KERNEL is allowed. */
    int32_t default_path;
    bool allows_kernel_path;
    struct rj_binder_range sender_range;
    struct rj_binder_range receiver_range;
    int32_t socket_limit;
    uint64_t seed;
};

/* NULL if memory is short. */
struct rj_binder *rj_binder_create(const struct rj_binder_config *config);
void rj_binder_destroy(struct rj_binder *binder);

/* Replaces what it knows of the kernel's addresses, which at first is loopback alone. The first
 * RJ_MAX_KERNEL_SUBNETS are copied. Open sockets keep their paths. */
void rj_binder_set_kernel_subnets(struct rj_binder *binder, const struct rj_kernel_subnet *subnets,
                                  int32_t count);

/* False, with a fault that names a socket, if an open one has an address that `interfaces` lacks,
 * or has on another port or VLAN. */
bool rj_binder_can_take(const struct rj_binder *binder, const struct rj_interfaces *interfaces,
                        struct rj_fault *fault);

/* Replaces those two of its configuration, once it can take them. Open sockets keep their paths. */
void rj_binder_set_interfaces(struct rj_binder *binder, const struct rj_interfaces *interfaces,
                              int32_t default_path);

/* As rj_host.route. */
int32_t rj_binder_route(const struct rj_binder *binder, const struct rj_address *local,
                        const struct rj_address *peer, struct rj_fault *fault);

/* As rj_host.reach. */
int32_t rj_binder_reach(const struct rj_binder *binder, const struct rj_socket *socket,
                        const struct rj_address *peer, struct rj_fault *fault);

/* The DPDK part of RJ_JOB_FIND_INTERFACE. Each sets `address` to a port's, with a UDP port of 0.
 * False means that no DPDK port matches, and that the kernel's interfaces are to be searched.
 *
 * "port0.200" names a VLAN of a port, and "port0" the port's first interface. Either gives its
 * first address. A `prefix` of -1 means the whole address. Where several match, the longest netmask
 * wins; a prefix of 0 matches the default path alone. */
bool rj_binder_find_named(const struct rj_binder *binder, const char *name, uint16_t family,
                          struct rj_address *address);
bool rj_binder_find_in_subnet(const struct rj_binder *binder, const struct rj_address *subnet,
                              int32_t prefix, struct rj_address *address);

/* Likewise, for the interface with the longest static route that covers a group. */
bool rj_binder_find_for_group(const struct rj_binder *binder, uint32_t group,
                              struct rj_address *address);

/* Fills in `socket`. On a DPDK port that is all there is to opening it, unless it has a `group`:
 * the port's MAC filter then needs one rj_device_join() now, and one rj_device_leave() at the
 * close.
 *
 * On RJ_PATH_KERNEL this only reserves. `socket->local` is then what the kernel is to bind, with a
 * port from the agent's range, or 0 for the kernel to choose. Report the outcome with one of the
 * two calls below. A range is used in turn, so after EADDRINUSE another open gives the next port.
 *
 * A socket on a DPDK port that `is_in_kernel` is to be bound there too. Report that outcome with
 * rj_binder_kernel_tried().
 */
bool rj_binder_open(struct rj_binder *binder, const struct rj_socket_request *request,
                    struct rj_socket *socket, struct rj_fault *fault);

/* `socket->local` now has the real port. Sets `warning` if the request's `peer` may be out of its
 * reach. */
void rj_binder_kernel_bound(struct rj_binder *binder, const struct rj_socket *socket,
                            const struct rj_address *peer, struct rj_fault *warning);

/* Closes the socket, and adds to the kernel's fault what the binder knows of the cure. */
void rj_binder_kernel_refused(struct rj_binder *binder, const struct rj_socket *socket,
                              struct rj_fault *fault);

/* Puts back what the kernel's open wrote over. A socket that it refused goes on without it. */
void rj_binder_kernel_tried(const struct rj_binder *binder, struct rj_socket *socket,
                            bool is_bound);

/* Its port is free at once. Its index is used again as late as possible. A socket that is not open
 * is ignored. */
void rj_binder_close(struct rj_binder *binder, const struct rj_socket *socket);
