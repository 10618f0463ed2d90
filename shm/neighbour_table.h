/* neighbours.dat: a copy of the ARP caches for tools to read. Only a driver with a DPDK port has
 * it.
 *
 * It is an array of rows, each with one writer. The driver never reads it. */
#pragma once

#include "shm/atomic.h"

#define RJ_NEIGHBOURS_FILE "neighbours.dat"

/* From the worst to the best. */
enum rj_neighbour_state {
    RJ_NEIGHBOUR_UNUSED,
    RJ_NEIGHBOUR_FAILED,    /* it does not answer, and datagrams for it are dropped */
    RJ_NEIGHBOUR_ASKING,    /* it has not answered yet */
    RJ_NEIGHBOUR_SILENT,    /* its MAC is still used, but it has ignored the last request */
    RJ_NEIGHBOUR_REACHABLE, /* it answers */
    RJ_NEIGHBOUR_STATIC,
};

union rj_neighbour_row {
    struct {
        uint32_t address; /* IPv4, in network order */
        uint16_t port;    /* the DPDK port's number in the settings */
        uint16_t vlan;    /* in the file, the V of ramjet.port.N.vlan.V; 0 for the port's own */
        uint8_t mac[6];
        uint8_t state;
        /* 1 in the file if `vlan` is not 0. Release 0.1.0 reads it as part of `state`, and so
         * passes over a row whose `port` it would get wrong. */
        uint8_t has_vlan;
    };
    uint64_t words[2];
};

/* A row is unused while it changes from one neighbour to another. */
static inline void rj_neighbour_row_write(union rj_neighbour_row *row, union rj_neighbour_row value)
{
    rj_store_release(&row->words[0], value.words[0]);
    rj_store_release(&row->words[1], value.words[1]);
}

/* False if the row is unused, or changed hands meanwhile. Pairs with rj_neighbour_row_write(). */
static inline bool rj_neighbour_row_read(const union rj_neighbour_row *row,
                                         union rj_neighbour_row *value)
{
    value->words[0] = rj_load_acquire(&row->words[0]);
    value->words[1] = rj_load_acquire(&row->words[1]);
    return value->words[0] == rj_load_acquire(&row->words[0]) &&
           value->state != RJ_NEIGHBOUR_UNUSED && value->state <= RJ_NEIGHBOUR_STATIC;
}
