/* What every agent knows of a path. It does not change once the net is created. */
#pragma once

#include "dpdk_driver/port/port.h"
#include "shm/counters.h"
#include "shm/port_counters.h"

#define RJ_MAC_LENGTH 6

struct rj_path {
    struct rj_port *port; /* NULL if there is no such path */
    struct rj_counter *counters;
    uint8_t id;
};

/* For a counter that only the receiver raises. */
static inline void rj_path_count(const struct rj_path *path, enum rj_port_counter counter)
{
    rj_counter_add(&path->counters[counter], 1);
}

/* For one that any agent may raise. */
static inline void rj_path_count_shared(const struct rj_path *path, enum rj_port_counter counter,
                                        int64_t amount)
{
    rj_counter_add_shared(&path->counters[counter], amount);
}

static inline bool rj_path_is_up(const struct rj_path *path)
{
    /* Pairs with the housekeeper's release. */
    return path->id == RJ_PATH_KERNEL || (rj_load_acquire(&path->port->link_epoch) & 1) != 0;
}

/* A path, and one of its VLANs or 0. */
struct rj_link {
    uint16_t path : 4;
    uint16_t vlan : 12;
};

/* Sums up a link, an IPv4 address and a UDP port. */
static inline uint64_t rj_path_key(struct rj_link link, uint32_t address, uint16_t port)
{
    return (uint64_t)link.vlan << 52 | (uint64_t)link.path << 48 | (uint64_t)port << 32 | address;
}

static inline struct rj_link rj_link_of(int32_t path, uint32_t vlan)
{
    return (struct rj_link){(uint32_t)path & 0xf, vlan & 0xfff};
}

static inline struct rj_link rj_link_of_key(uint64_t key)
{
    return rj_link_of((int32_t)(key >> 48), (uint32_t)(key >> 52));
}

/* An index of `bits` bits for a key, in one multiplication. */
static inline uint32_t rj_path_key_index(uint64_t key, int bits)
{
    return (uint32_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits));
}
