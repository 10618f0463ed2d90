/* The binder's choice of a path. It changes nothing. */
#pragma once

#include "dpdk_driver/net/interface.h"
#include "shm/fault.h"

#define RJ_MAX_KERNEL_SUBNETS 256

/* One address of a kernel interface that is up, and the length of its netmask. */
struct rj_kernel_subnet {
    struct rj_address address;
    int32_t prefix;
};

struct rj_routing {
    int32_t default_path; /* a port that is present, or the kernel */
    bool allows_kernel_path;
    int32_t kernel_subnet_count;
    struct rj_kernel_subnet kernel_subnets[RJ_MAX_KERNEL_SUBNETS];
    struct rj_interfaces interfaces;
};

/* As rj_host.route. */
int32_t rj_routing_choose(const struct rj_routing *routing, const struct rj_address *local,
                          const struct rj_address *peer, struct rj_fault *fault);

/* As rj_host.reach. */
int32_t rj_routing_reach(const struct rj_routing *routing, const struct rj_socket *socket,
                         const struct rj_address *peer, struct rj_fault *fault);

/* Sets `warning` if a kernel socket at `local` needs a router to reach `peer`, which a DPDK port
 * has on its link. The driver cannot tell whether there is one. */
void rj_routing_warn_of_router(const struct rj_routing *routing, const struct rj_address *local,
                               const struct rj_address *peer, struct rj_fault *warning);

/* The interface that has this address, or NULL. */
const struct rj_interface *rj_routing_owner(const struct rj_routing *routing,
                                            const struct rj_address *address);

/* Sets the fault for binding an address that is not ours. Always false. */
bool rj_routing_refuse_address(const struct rj_routing *routing, const struct rj_address *address,
                               struct rj_fault *fault);

/* Adds the cure for that to a fault. */
void rj_routing_explain_addresses(const struct rj_routing *routing, struct rj_fault *fault);

/* False, with a fault, if ramjet.kernel.path forbids reaching or binding `address` that way. */
bool rj_routing_check_kernel(const struct rj_routing *routing, const struct rj_address *address,
                             struct rj_fault *fault);
