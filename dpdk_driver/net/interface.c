#include "dpdk_driver/net/interface.h"

#include <arpa/inet.h>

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

struct rj_route rj_interface_route(const struct rj_interface *interface, uint32_t destination)
{
    struct rj_route best = {.prefix = -1};
    if (rj_ipv4_in_subnet(destination, interface->address, interface->prefix)) {
        best = (struct rj_route){interface->address, interface->prefix, 0};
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

bool rj_interface_is_host(const struct rj_interface *interface, uint32_t address)
{
    uint32_t first_byte = ntohl(address) >> 24;
    return first_byte != 0 && first_byte != IN_LOOPBACKNET && !IN_MULTICAST(ntohl(address)) &&
           address != INADDR_BROADCAST &&
           !rj_ipv4_is_broadcast(address, interface->address, interface->prefix);
}
