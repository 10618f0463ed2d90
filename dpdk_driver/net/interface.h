/* A DPDK port's place in the IP network. */
#pragma once

#include "dpdk_driver/base/socket.h"

#define RJ_MAX_ROUTES 32
#define RJ_MAX_STATIC_NEIGHBOURS 64

/* Addresses here are IPv4, in network order. */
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
    uint32_t address;
    int32_t prefix;
    uint32_t gateway; /* 0 for none */
    int32_t vlan;     /* 0 for untagged */
    int32_t dscp;
    int32_t arp_rate; /* the most broadcasts in a second */
    int32_t route_count;
    struct rj_route routes[RJ_MAX_ROUTES];
    int32_t neighbour_count;
    struct rj_static_neighbour neighbours[RJ_MAX_STATIC_NEIGHBOURS];
};

/* The longest match for `destination` among the port's own subnet, its routes and its gateway,
 * which has a prefix of 0. In the answer, `gateway` is the next hop, which may be `destination`
 * itself, and `prefix` is -1 if there is no way there. A route whose gateway is 0 is on the link.
 */
struct rj_route rj_interface_route(const struct rj_interface *interface, uint32_t destination);

/* NULL if `address` has no static entry. */
const uint8_t *rj_interface_static_mac(const struct rj_interface *interface, uint32_t address);

/* False for addresses that no one host on the wire can have: 0/8, 127/8, multicast, broadcast. */
bool rj_interface_is_host(const struct rj_interface *interface, uint32_t address);

bool rj_ipv4_in_subnet(uint32_t address, uint32_t network, int32_t prefix);

/* Of that subnet. */
bool rj_ipv4_is_broadcast(uint32_t address, uint32_t network, int32_t prefix);
