#include "dpdk_driver/net/routing.h"

#include <errno.h>

#define NO_PATH (-1)
#define NO_MATCH (-1)
#define MOST_LISTED 8 /* addresses in a fault, so that the cure fits too */
/* Beats any subnet. */
#define OWN_ADDRESS_MATCH 129

const struct rj_interface *rj_routing_owner(const struct rj_routing *routing,
                                            const struct rj_address *address)
{
    return address->family == RJ_FAMILY_IPV4
               ? rj_interfaces_owner(&routing->interfaces, address->ipv4)
               : NULL;
}

void rj_routing_explain_addresses(const struct rj_routing *routing, struct rj_fault *fault)
{
    int listed = 0;
    rj_fault_append(fault, "; it is not an address of this driver. Use ");
    RJ_EACH_INTERFACE (interface, &routing->interfaces) {
        for (int32_t index = 0; index < interface->address_count; index++) {
            struct rj_address own = rj_address_ipv4(interface->addresses[index].address, 0);
            if (listed++ < MOST_LISTED) {
                rj_fault_append(fault, "%s (%s), ", rj_address_format_host(&own).text,
                                rj_interface_name(interface).text);
            }
        }
    }
    if (listed > MOST_LISTED) {
        rj_fault_append(fault, "one of its %d others, ", listed - MOST_LISTED);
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
    int32_t best = rj_address_is_loopback(address) || rj_address_is_wildcard(address)
                       ? OWN_ADDRESS_MATCH
                       : NO_MATCH;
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
    RJ_EACH_INTERFACE (interface, &routing->interfaces) {
        int32_t path = interface->path;
        int32_t prefix = rj_interface_route(interface, address).prefix;
        if (prefix > best.prefix ||
            (prefix == best.prefix && prefix != NO_MATCH && path == routing->default_path)) {
            best = (struct match){path, prefix};
        }
    }
    return best;
}

/* The first interface with a subnet that holds `address`, or NULL. */
static const struct rj_interface *on_link(const struct rj_routing *routing,
                                          const struct rj_address *address)
{
    RJ_EACH_INTERFACE (interface, &routing->interfaces) {
        if (address->family == RJ_FAMILY_IPV4 &&
            rj_interface_subnet(interface, address->ipv4) != NULL) {
            return interface;
        }
    }
    return NULL;
}

static int32_t by_local_address(const struct rj_routing *routing, const struct rj_address *local,
                                struct rj_fault *fault)
{
    const struct rj_interface *owner = rj_routing_owner(routing, local);
    if (owner != NULL) {
        return owner->path;
    }
    /* The kernel may have gained an address since its subnets were read, so where it is a fair
     * guess the kernel's own bind decides. */
    if (kernel_match(routing, local) != OWN_ADDRESS_MATCH &&
        (!routing->allows_kernel_path || on_link(routing, local) != NULL)) {
        rj_routing_refuse_address(routing, local, fault);
        return NO_PATH;
    }
    return rj_routing_check_kernel(routing, local, fault) ? RJ_PATH_KERNEL : NO_PATH;
}

static int32_t by_peer(const struct rj_routing *routing, const struct rj_address *peer)
{
    const struct rj_interface *owner = rj_routing_owner(routing, peer);
    if (owner != NULL) {
        return owner->path;
    }
    struct match port = port_match(routing, peer->ipv4);
    if (rj_address_is_multicast(peer)) {
        /* A gateway says nothing of where a group is. */
        return port.prefix > 0 ? port.path : routing->default_path;
    }
    if (port.path == NO_PATH || rj_address_is_loopback(peer) || rj_address_is_wildcard(peer)) {
        return RJ_PATH_KERNEL;
    }
    if (port.prefix > 0 && !routing->allows_kernel_path) {
        return port.path;
    }
    return port.prefix >= kernel_match(routing, peer) ? port.path : RJ_PATH_KERNEL;
}

static bool is_broadcast(const struct rj_routing *routing, const struct rj_address *address)
{
    if (address->family != RJ_FAMILY_IPV4) {
        return false;
    }
    bool is_found = address->ipv4 == UINT32_MAX;
    RJ_EACH_INTERFACE (interface, &routing->interfaces) {
        is_found |= rj_interface_is_broadcast(interface, address->ipv4);
    }
    for (int32_t index = 0; index < routing->kernel_subnet_count; index++) {
        const struct rj_kernel_subnet *subnet = &routing->kernel_subnets[index];
        is_found |= subnet->address.family == RJ_FAMILY_IPV4 &&
                    rj_ipv4_is_broadcast(address->ipv4, subnet->address.ipv4, subnet->prefix);
    }
    return is_found;
}

static bool check_not_broadcast(const struct rj_routing *routing, const struct rj_address *address,
                                struct rj_fault *fault)
{
    return !is_broadcast(routing, address) ||
           rj_fail(fault, RJ_FAULT_INVALID_CHANNEL,
                   "%s is a broadcast address, which carries no stream; use a host's address, or a "
                   "multicast group",
                   rj_address_format_host(address).text);
}

/* One kernel passes a datagram between any two of its interfaces, but here each is a host of its
 * own. True if `peer` belongs to another interface, and that of `local` has no way there. */
static bool is_cut_off(const struct rj_routing *routing, int32_t path,
                       const struct rj_address *local, const struct rj_address *peer)
{
    int32_t in_kernel = kernel_match(routing, peer);
    if (path == RJ_PATH_KERNEL) {
        return rj_address_is_loopback(local) && in_kernel != OWN_ADDRESS_MATCH &&
               (in_kernel != NO_MATCH || port_match(routing, peer->ipv4).prefix > 0);
    }
    if (rj_routing_owner(routing, peer) != NULL) {
        return false;
    }
    return rj_address_is_loopback(peer) || rj_address_is_wildcard(peer) ||
           (rj_interface_route(rj_routing_owner(routing, local), peer->ipv4).prefix == NO_MATCH &&
            (in_kernel != NO_MATCH || port_match(routing, peer->ipv4).prefix > 0));
}

void rj_routing_warn_of_router(const struct rj_routing *routing, const struct rj_address *local,
                               const struct rj_address *peer, struct rj_fault *warning)
{
    const struct rj_interface *interface = on_link(routing, peer);
    if (interface != NULL && !rj_address_is_wildcard(local) &&
        kernel_match(routing, peer) == NO_MATCH) {
        rj_fault_set(warning, RJ_FAULT_GENERIC, 0,
                     "%s is an address of the kernel's, which reaches %s in the subnet of %s "
                     "only through a router. If nothing arrives, use 0.0.0.0 or that port's "
                     "address as the channel's own",
                     rj_address_format_host(local).text, rj_address_format_host(peer).text,
                     rj_interface_name(interface).text);
    }
}

static int32_t between(const struct rj_routing *routing, const struct rj_address *local,
                       const struct rj_address *peer, struct rj_fault *fault)
{
    if (rj_address_is_multicast(local)) {
        rj_fault_set(fault, RJ_FAULT_INVALID_CHANNEL, 0,
                     "the multicast group %s cannot be a channel's own address; use it as the "
                     "endpoint, or give an address of this host",
                     rj_address_format_host(local).text);
        return NO_PATH;
    }
    int32_t path = by_local_address(routing, local, fault);
    if (path == NO_PATH || peer->family != RJ_FAMILY_IPV4 || rj_address_is_multicast(peer) ||
        !is_cut_off(routing, path, local, peer)) {
        return path;
    }
    rj_fault_set(fault, RJ_FAULT_INVALID_CHANNEL, ENETUNREACH, "no route from %s to %s",
                 rj_address_format_host(local).text, rj_address_format_host(peer).text);
    rj_fault_append(fault, ". They are on different networks of this host; use 0.0.0.0 as the "
                           "channel's own address, or one on the peer's network");
    return NO_PATH;
}

int32_t rj_routing_choose(const struct rj_routing *routing, const struct rj_address *local,
                          const struct rj_address *peer, struct rj_fault *fault)
{
    if (!check_not_broadcast(routing, local, fault) || !check_not_broadcast(routing, peer, fault)) {
        return NO_PATH;
    }
    if (!rj_address_is_wildcard(local)) {
        return between(routing, local, peer, fault);
    }
    int32_t path = routing->default_path;
    if (local->family == RJ_FAMILY_IPV6 || peer->family == RJ_FAMILY_IPV6) {
        path = RJ_PATH_KERNEL;
    } else if (rj_address_is_set(peer)) {
        path = by_peer(routing, peer);
    }
    const struct rj_address *named = rj_address_is_set(peer) ? peer : local;
    return path != RJ_PATH_KERNEL || rj_routing_check_kernel(routing, named, fault) ? path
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
    int32_t prefix =
        rj_interface_route(rj_routing_owner(routing, &socket->local), peer->ipv4).prefix;
    return prefix != NO_MATCH && prefix >= port_match(routing, peer->ipv4).prefix &&
           prefix >= kernel_match(routing, peer);
}

int32_t rj_routing_reach(const struct rj_routing *routing, const struct rj_socket *socket,
                         const struct rj_address *peer, struct rj_fault *fault)
{
    struct rj_address anywhere = rj_address_wildcard(peer->family);
    if (rj_address_is_wildcard(&socket->local) || is_broadcast(routing, peer)) {
        return rj_routing_choose(routing, &anywhere, peer, fault);
    }
    int32_t path = serves(routing, socket, peer)
                       ? socket->path
                       : rj_routing_choose(routing, &anywhere, peer, fault);
    /* An endpoint has one socket on each path, so there is no other to send from. */
    return path == socket->path ? between(routing, &socket->local, peer, fault) : path;
}
