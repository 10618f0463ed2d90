#include "dpdk_driver/net/interface.h"

#include <arpa/inet.h>
#include <stdio.h>

/* Longer subnets have no broadcast address (RFC 3021). */
#define LONGEST_BROADCAST_PREFIX 30

static uint32_t netmask(int32_t prefix)
{
    return prefix <= 0 ? 0 : htonl(UINT32_MAX << (32 - rj_min(prefix, 32)));
}

bool rj_ipv4_in_subnet(uint32_t address, uint32_t network, int32_t prefix)
{
    return ((address ^ network) & netmask(prefix)) == 0;
}

bool rj_ipv4_is_broadcast(uint32_t address, uint32_t network, int32_t prefix)
{
    return prefix <= LONGEST_BROADCAST_PREFIX && address == (network | ~netmask(prefix));
}

struct rj_interface_name rj_interface_name(const struct rj_interface *interface)
{
    struct rj_interface_name name;
    snprintf(name.text, sizeof(name.text), interface->is_named_by_vlan ? "port%d.%d" : "port%d",
             interface->path, interface->vlan);
    return name;
}

struct rj_interface_name rj_interface_setting(const struct rj_interface *interface)
{
    struct rj_interface_name name;
    snprintf(name.text, sizeof(name.text),
             interface->is_named_by_vlan ? "ramjet.port.%d.vlan.%d" : "ramjet.port.%d",
             interface->path, interface->vlan);
    return name;
}

const struct rj_own_address *rj_interface_subnet(const struct rj_interface *interface,
                                                 uint32_t host)
{
    const struct rj_own_address *best = NULL;
    for (int32_t index = 0; index < interface->address_count; index++) {
        const struct rj_own_address *own = &interface->addresses[index];
        if (rj_ipv4_in_subnet(host, own->address, own->prefix) &&
            (best == NULL || own->prefix > best->prefix)) {
            best = own;
        }
    }
    return best;
}

uint32_t rj_interface_source(const struct rj_interface *interface, uint32_t next_hop)
{
    const struct rj_own_address *own = rj_interface_subnet(interface, next_hop);
    return (own != NULL ? own : interface->addresses)->address;
}

struct rj_route rj_interface_route(const struct rj_interface *interface, uint32_t destination)
{
    struct rj_route best = {.prefix = -1};
    const struct rj_own_address *own = rj_interface_subnet(interface, destination);
    if (own != NULL) {
        best = (struct rj_route){own->address, own->prefix, 0};
    }
    for (int32_t index = 0; index < interface->route_count; index++) {
        const struct rj_route *route = &interface->routes[index];
        if (route->prefix > best.prefix &&
            rj_ipv4_in_subnet(destination, route->network, route->prefix)) {
            best = *route;
        }
    }
    if (best.prefix < 0 && interface->gateway != 0) {
        best = (struct rj_route){0, 0, interface->gateway};
    }
    if (best.gateway == 0) {
        best.gateway = destination;
    }
    return best;
}

const uint8_t *rj_interface_static_mac(const struct rj_interface *interface, uint32_t address)
{
    for (int32_t index = 0; index < interface->neighbour_count; index++) {
        if (interface->neighbours[index].address == address) {
            return interface->neighbours[index].mac;
        }
    }
    return NULL;
}

bool rj_interface_is_broadcast(const struct rj_interface *interface, uint32_t address)
{
    const struct rj_own_address *own = rj_interface_subnet(interface, address);
    return own != NULL && rj_ipv4_is_broadcast(address, own->address, own->prefix);
}

bool rj_interface_is_host(const struct rj_interface *interface, uint32_t address)
{
    uint32_t first_byte = ntohl(address) >> 24;
    return first_byte != 0 && first_byte != IN_LOOPBACKNET && !IN_MULTICAST(ntohl(address)) &&
           address != INADDR_BROADCAST && !rj_interface_is_broadcast(interface, address);
}

void rj_interfaces_copy(struct rj_interfaces *to, const struct rj_interfaces *from)
{
    memcpy(to, from,
           offsetof(struct rj_interfaces, entries) + (size_t)from->count * sizeof(*from->entries));
}

const struct rj_interface *rj_interfaces_owner(const struct rj_interfaces *interfaces,
                                               uint32_t address)
{
    RJ_EACH_INTERFACE (interface, interfaces) {
        if (rj_interface_has(interface, address)) {
            return interface;
        }
    }
    return NULL;
}

const struct rj_interface *rj_interfaces_towards(const struct rj_interfaces *interfaces,
                                                 int32_t path, uint32_t destination)
{
    const struct rj_interface *best = NULL;
    int32_t longest = IN_MULTICAST(ntohl(destination)) ? 0 : -1;
    RJ_EACH_INTERFACE (interface, interfaces) {
        if (interface->path != path) {
            continue;
        }
        int32_t prefix = rj_interface_route(interface, destination).prefix;
        best = best == NULL || prefix > longest ? interface : best;
        longest = (int32_t)rj_max(longest, prefix);
    }
    return best;
}
