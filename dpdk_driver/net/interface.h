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
    int32_t route_count;
    struct rj_route routes[RJ_MAX_ROUTES];
    int32_t neighbour_count;
    struct rj_static_neighbour neighbours[RJ_MAX_STATIC_NEIGHBOURS];
};
