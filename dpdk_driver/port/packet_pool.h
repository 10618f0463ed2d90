/* A pool of mbufs, each with a struct rj_packet_note. */
#pragma once

#include "dpdk_driver/port/port.h"
#include "shm/fault.h"

enum rj_pool_memory {
    RJ_POOL_FOR_DMA,  /* DPDK's memory, which devices can reach */
    RJ_POOL_FOR_COPY, /* in one piece: DPDK's huge pages if it has enough, else ordinary memory */
    RJ_POOL_SPARSE,   /* ordinary memory, which costs nothing until it is written */
};

struct rj_pool_shape {
    uint32_t count;
    uint32_t buffer_size; /* headroom included; at most 65535 */
    enum rj_pool_memory memory;
};

/* Beside each buffer: the pool's header, the mbuf, its note, and the padding that spreads mbufs
 * over the memory channels. It is a close estimate, and the same on every processor. */
#define RJ_MBUF_OVERHEAD 448

static inline size_t rj_packet_pool_bytes(struct rj_pool_shape shape)
{
    return (size_t)shape.count * (shape.buffer_size + RJ_MBUF_OVERHEAD);
}

/* `numa_node` may be -1. Free it with rte_mempool_free(). */
struct rte_mempool *rj_packet_pool_create(struct rj_pool_shape shape, int numa_node,
                                          struct rj_fault *fault);
