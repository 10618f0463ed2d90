#include "dpdk_driver/net/routing.h"

#include <errno.h>

#define NO_PATH (-1)
#define NO_MATCH (-1)
/* Beats any subnet. */
#define OWN_ADDRESS_MATCH 129

int32_t rj_routing_owner(const struct rj_routing *routing, const struct rj_address *address)
{
    for (int32_t path = 0; address->family == RJ_FAMILY_IPV4 && path < RJ_MAX_PORTS; path++) {
        const struct rj_binder_port *port = &routing->ports[path];
        if (port->is_present && port->interface.address == address->ipv4) {
            return path;
        }
    }
    return NO_PATH;
}

void rj_routing_explain_addresses(const struct rj_routing *routing, struct rj_fault *fault)
{
    rj_fault_append(fault, "; it is not an address of this driver. Use ");
    for (int32_t path = 0; path < RJ_MAX_PORTS; path++) {
        if (routing->ports[path].is_present) {
            struct rj_address own = rj_address_ipv4(routing->ports[path].interface.address, 0);
            rj_fault_append(fault, "%s (port%d), ", rj_address_format_host(&own).text, path);
        }
    }
    rj_fault_append(fault, "%s0.0.0.0, or set ramjet.port.N.address to it",
                    routing->allows_kernel_path ? "an address of a kernel interface, " : "");
}

bool rj_routing_refuse_address(const struct rj_routing *routing, const struct rj_address *address,
                               struct rj_fault *fault)
{
    rj_fault_set(fault, RJ_FAULT_GENERIC, EADDRNOTAVAIL, "cannot bind %s",
                 rj_address_format(address).text);
    rj_routing_explain_addresses(routing, fault);
    return false;
}

bool rj_routing_check_kernel(const struct rj_routing *routing, const struct rj_address *address,
                             struct rj_fault *fault)
{
    return routing->allows_kernel_path ||
           rj_fail(fault, RJ_FAULT_GENERIC,
                   "%s needs the kernel side path, and ramjet.kernel.path is off; use an address "
                   "that a DPDK port has or has a route to, or turn ramjet.kernel.path on",
                   rj_address_is_set(address) ? rj_address_format_host(address).text
                                              : "a channel with no address");
}

/* The length of the longest kernel subnet that holds `address`. */
static int32_t kernel_match(const struct rj_routing *routing, const struct rj_address *address)
{
    int32_t best = rj_address_is_loopback(address) ? OWN_ADDRESS_MATCH : NO_MATCH;
    for (int32_t index = 0; index < routing->kernel_subnet_count; index++) {
        const struct rj_kernel_subnet *subnet = &routing->kernel_subnets[index];
        if (rj_address_same_host(address, &subnet->address)) {
            return OWN_ADDRESS_MATCH;
        }
        if (subnet->prefix > best &&
            rj_address_in_subnet(address, &subnet->address, subnet->prefix)) {
            best = subnet->prefix;
        }
    }
    return best;
}

struct match {
    int32_t path;
    int32_t prefix;
};

/* Among equals the default port wins, and then the first. */
static struct match port_match(const struct rj_routing *routing, uint32_t address)
{
    struct match best = {NO_PATH, NO_MATCH};
    for (int32_t path = 0; path < RJ_MAX_PORTS; path++) {
        if (!routing->ports[path].is_present) {
            continue;
        }
        int32_t prefix = rj_interface_route(&routing->ports[path].interface, address).prefix;
        if (prefix > best.prefix ||
            (prefix == best.prefix && prefix != NO_MATCH && path == routing->default_path)) {
            best = (struct match){path, prefix};
        }
    }
    return best;
}

static bool is_on_a_port_subnet(const struct rj_routing *routing, const struct rj_address *address)
{
    for (int32_t path = 0; address->family == RJ_FAMILY_IPV4 && path < RJ_MAX_PORTS; path++) {
        const struct rj_binder_port *port = &routing->ports[path];
        if (port->is_present &&
            rj_ipv4_in_subnet(address->ipv4, port->interface.address, port->interface.prefix)) {
            return true;
        }
    }
    return false;
}

static int32_t by_local_address(const struct rj_routing *routing, const struct rj_address *local,
                                struct rj_fault *fault)
{
    int32_t owner = rj_routing_owner(routing, local);
    if (owner != NO_PATH) {
        return owner;
    }
    /* The kernel may have gained an address since its subnets were read, so where it is a fair
     * guess the kernel's own bind decides. */
    if (kernel_match(routing, local) != OWN_ADDRESS_MATCH &&
        (!routing->allows_kernel_path || is_on_a_port_subnet(routing, local))) {
        rj_routing_refuse_address(routing, local, fault);
        return NO_PATH;
    }
    return rj_routing_check_kernel(routing, local, fault) ? RJ_PATH_KERNEL : NO_PATH;
}

static int32_t by_peer(const struct rj_routing *routing, const struct rj_address *peer)
{
    int32_t owner = rj_routing_owner(routing, peer);
    if (owner != NO_PATH) {
        return owner;
    }
    struct match port = port_match(routing, peer->ipv4);
    if (rj_address_is_multicast(peer)) {
        /* A gateway says nothing of where a group is. */
        return port.prefix > 0 ? port.path : routing->default_path;
    }
    if (port.path == NO_PATH || rj_address_is_loopback(peer)) {
        return RJ_PATH_KERNEL;
    }
    if (port.prefix > 0 && !routing->allows_kernel_path) {
        return port.path;
    }
    return port.prefix >= kernel_match(routing, peer) ? port.path : RJ_PATH_KERNEL;
}

int32_t rj_routing_choose(const struct rj_routing *routing, const struct rj_address *local,
                          const struct rj_address *peer, struct rj_fault *fault)
{
    if (!rj_address_is_wildcard(local) && !rj_address_is_multicast(local)) {
        return by_local_address(routing, local, fault);
    }
    const struct rj_address *known = rj_address_is_wildcard(peer) ? local : peer;
    int32_t path = routing->default_path;
    if (local->family == RJ_FAMILY_IPV6 || peer->family == RJ_FAMILY_IPV6) {
        path = RJ_PATH_KERNEL;
    } else if (!rj_address_is_wildcard(known)) {
        path = by_peer(routing, known);
    }
    return path != RJ_PATH_KERNEL || rj_routing_check_kernel(routing, known, fault) ? path
                                                                                    : NO_PATH;
}

/* Whether a socket that was given its address can get to `peer` as well as any other could. */
static bool serves(const struct rj_routing *routing, const struct rj_socket *socket,
                   const struct rj_address *peer)
{
    if (peer->family != socket->local.family || rj_address_is_multicast(peer)) {
        return peer->family == socket->local.family;
    }
    if (socket->path == RJ_PATH_KERNEL) {
        return peer->family == RJ_FAMILY_IPV6 || port_match(routing, peer->ipv4).prefix <= 0;
    }
    int32_t prefix = rj_interface_route(&routing->ports[socket->path].interface, peer->ipv4).prefix;
    return prefix != NO_MATCH && prefix >= port_match(routing, peer->ipv4).prefix &&
           prefix >= kernel_match(routing, peer);
}

int32_t rj_routing_reach(const struct rj_routing *routing, const struct rj_socket *socket,
                         const struct rj_address *peer, struct rj_fault *fault)
{
    if (!rj_address_is_wildcard(&socket->local) && serves(routing, socket, peer)) {
        return socket->path;
    }
    struct rj_address anywhere = rj_address_wildcard(peer->family);
    return rj_routing_choose(routing, &anywhere, peer, fault);
}
