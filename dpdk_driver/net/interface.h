/* The DPDK ports' places in the IP network. An interface is one VLAN of a port, or its untagged
 * traffic, with the addresses, routes and static neighbours that it has there. */
#pragma once

#include "dpdk_driver/base/socket.h"

#define RJ_MAX_ROUTES 32
#define RJ_MAX_STATIC_NEIGHBOURS 64

/* Addresses here are IPv4, in network order. */
struct rj_own_address {
    uint32_t address;
    int32_t prefix;
};

struct rj_route {
    uint32_t network;
    int32_t prefix;
    uint32_t gateway;
};

struct rj_static_neighbour {
    uint32_t address;
    uint8_t mac[6];
};

struct rj_interface {
    uint8_t path;
    bool is_named_by_vlan; /* it is ramjet.port.N.vlan.V, and not the port's own */
    uint16_t vlan;         /* 0 for untagged */
    int32_t address_count; /* at least 1 */
    struct rj_own_address addresses[RJ_MAX_ADDRESSES];
    uint32_t gateway; /* 0 for none */
    int32_t dscp;
    int32_t route_count;
    struct rj_route routes[RJ_MAX_ROUTES];
    int32_t neighbour_count;
    struct rj_static_neighbour neighbours[RJ_MAX_STATIC_NEIGHBOURS];
};

/* All of a driver's, by port. A port has at least one; its own is first, and then its VLANs in
 * order. No two have the same port and VLAN, or an address in common. */
struct rj_interfaces {
    int32_t count;
    int32_t arp_rates[RJ_MAX_PORTS]; /* the most broadcasts of a port in a second */
    struct rj_interface entries[RJ_MAX_INTERFACES];
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `interface` makes a declaration. */
#define RJ_EACH_INTERFACE(interface, interfaces)                       \
    for (const struct rj_interface *interface = (interfaces)->entries; \
         interface < (interfaces)->entries + (interfaces)->count; interface++)
/* NOLINTEND(bugprone-macro-parentheses) */

struct rj_interface_name {
    char text[32];
};

/* "port0" or "port0.200", as in a channel's interface={}. */
struct rj_interface_name rj_interface_name(const struct rj_interface *interface);

/* What its settings start with: "ramjet.port.0" or "ramjet.port.0.vlan.200". */
struct rj_interface_name rj_interface_setting(const struct rj_interface *interface);

static inline bool rj_interface_has(const struct rj_interface *interface, uint32_t address)
{
    int32_t index = 0;
    do {
        if (interface->addresses[index].address == address) {
            return true;
        }
    } while (++index < interface->address_count);
    return false;
}

/* Its address with the longest subnet that holds `host`, the first among equals; or NULL. */
const struct rj_own_address *rj_interface_subnet(const struct rj_interface *interface,
                                                 uint32_t host);

/* The address to send from: one in the next hop's subnet, or else the first. */
uint32_t rj_interface_source(const struct rj_interface *interface, uint32_t next_hop);

/* The longest match for `destination` among the interface's subnets, its routes and its gateway,
 * which has a prefix of 0. In the answer, `gateway` is the next hop, which may be `destination`
 * itself, and `prefix` is -1 if there is no way there. A route whose gateway is 0 is on the link.
 */
struct rj_route rj_interface_route(const struct rj_interface *interface, uint32_t destination);

/* NULL if `address` has no static entry. */
const uint8_t *rj_interface_static_mac(const struct rj_interface *interface, uint32_t address);

/* Of one of its subnets. */
bool rj_interface_is_broadcast(const struct rj_interface *interface, uint32_t address);

/* False for addresses that no one host on the wire can have: 0/8, 127/8, multicast, broadcast. */
bool rj_interface_is_host(const struct rj_interface *interface, uint32_t address);

/* It copies only the entries in use. */
void rj_interfaces_copy(struct rj_interfaces *to, const struct rj_interfaces *from);

/* The one that has `address`, or NULL. */
const struct rj_interface *rj_interfaces_owner(const struct rj_interfaces *interfaces,
                                               uint32_t address);

/* The interface of a port with the longest match for `destination`, the first among equals. A
 * gateway says nothing of where a group is. NULL only if there is no such port. */
const struct rj_interface *rj_interfaces_towards(const struct rj_interfaces *interfaces,
                                                 int32_t path, uint32_t destination);

bool rj_ipv4_in_subnet(uint32_t address, uint32_t network, int32_t prefix);

/* Of that subnet. */
bool rj_ipv4_is_broadcast(uint32_t address, uint32_t network, int32_t prefix);
