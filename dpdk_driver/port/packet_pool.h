/* A pool of mbufs, each with a struct rj_packet_note. Private to the ports. */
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

size_t rj_packet_pool_bytes(struct rj_pool_shape shape);

/* `numa_node` may be -1. Free it with rte_mempool_free(). */
struct rte_mempool *rj_packet_pool_create(struct rj_pool_shape shape, int numa_node,
                                          struct rj_fault *fault);
