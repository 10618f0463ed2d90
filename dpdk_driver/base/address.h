/* An IP address and a UDP port, as plain data. Unused bytes are always zero. */
#pragma once

#include <string.h>

#include "shm/address.h"

enum rj_family {
    RJ_FAMILY_NONE = 0, /* no address: all zeros */
    RJ_FAMILY_IPV4 = 4,
    RJ_FAMILY_IPV6 = 6,
};

struct rj_address {
    uint16_t family;
    uint16_t port; /* host order */
    union {        /* network order */
        uint32_t ipv4;
        uint8_t bytes[16];
    };
};
RJ_ASSERT_SIZE(rj_address, 20);

struct rj_address_text {
    char text[56];
};

#define RJ_MAX_SOURCES 8

/* The hosts that a multicast group is taken from: IPv4, in network order, ascending and without
 * repeats. None means any. */
struct rj_sources {
    int32_t count;
    uint32_t addresses[RJ_MAX_SOURCES];
};

static inline bool rj_sources_allow(const struct rj_sources *sources, uint32_t address)
{
    bool is_allowed = sources->count == 0;
    for (int32_t index = 0; index < sources->count; index++) {
        is_allowed |= sources->addresses[index] == address;
    }
    return is_allowed;
}

static inline void rj_address_set_ipv4(struct rj_address *address, uint32_t network_order,
                                       uint16_t port)
{
    address->family = RJ_FAMILY_IPV4;
    address->port = port;
    memset(address->bytes, 0, sizeof(address->bytes));
    address->ipv4 = network_order;
}

static inline struct rj_address rj_address_ipv4(uint32_t network_order, uint16_t port)
{
    struct rj_address address;
    rj_address_set_ipv4(&address, network_order, port);
    return address;
}

static inline struct rj_address rj_address_wildcard(uint16_t family)
{
    return (struct rj_address){.family = family, .bytes = {0}};
}

static inline bool rj_address_is_set(const struct rj_address *address)
{
    return address->family != RJ_FAMILY_NONE;
}

static inline bool rj_address_equal(const struct rj_address *a, const struct rj_address *b)
{
    return a->family == b->family && a->port == b->port &&
           memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}

static inline struct rj_shared_address rj_address_share(struct rj_address address)
{
    struct rj_shared_address shared = {address.family, address.port};
    memcpy(shared.bytes, address.bytes, sizeof(shared.bytes));
    return shared;
}

/* Equal but for the port. */
bool rj_address_same_host(const struct rj_address *a, const struct rj_address *b);

/* 0.0.0.0, ::, or no address at all. */
bool rj_address_is_wildcard(const struct rj_address *address);
bool rj_address_is_multicast(const struct rj_address *address);
bool rj_address_is_loopback(const struct rj_address *address);

/* Whether the first `prefix` bits of both are equal, and their families too. */
bool rj_address_in_subnet(const struct rj_address *address, const struct rj_address *subnet,
                          int prefix);

/* Reads a numeric host without brackets or port. False, leaving `address` alone, for a name. */
bool rj_address_parse_host(struct rj_address *address, const char *host, uint16_t port);

/* "a.b.c.d:port" or "[v6]:port". */
struct rj_address_text rj_address_format(const struct rj_address *address);

/* "a.b.c.d" or "v6". */
struct rj_address_text rj_address_format_host(const struct rj_address *address);
