#include "dpdk_driver/port/packet_pool.h"

#include <stdio.h>
#include <sys/mman.h>

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_mbuf.h>
#include <rte_mbuf_pool_ops.h>

#define NOTE_SIZE RTE_ALIGN(sizeof(struct rj_packet_note), RTE_CACHE_LINE_SIZE)
/* A thread's cache may hold half as much again, and several threads have one. */
#define MOST_CACHED 256
#define CACHES_IN_A_POOL 16

static uint32_t element_size(struct rj_pool_shape shape)
{
    uint32_t size = (uint32_t)(sizeof(struct rte_mbuf) + NOTE_SIZE) + shape.buffer_size;
    if (shape.memory != RJ_POOL_SPARSE) {
        return size;
    }
    /* Each starts a page, with the pool's header, so that a usual datagram touches only that. */
    return RTE_ALIGN(size + RTE_CACHE_LINE_SIZE, (uint32_t)RTE_PGSIZE_4K) - RTE_CACHE_LINE_SIZE;
}

static unsigned flags_of(struct rj_pool_shape shape)
{
    return (shape.memory == RJ_POOL_FOR_DMA ? 0U : RTE_MEMPOOL_F_NO_IOVA_CONTIG) |
           (shape.memory == RJ_POOL_SPARSE ? RTE_MEMPOOL_F_NO_SPREAD : 0U);
}

static void unmap(struct rte_mempool_memhdr *chunk, void *address)
{
    munmap(address, chunk->len);
}

static int populate_ordinary(struct rte_mempool *pool, bool is_sparse)
{
    size_t size =
        (size_t)(pool->size + 1) * (pool->header_size + pool->elt_size + pool->trailer_size);
    size = RTE_ALIGN(size, (size_t)RTE_PGSIZE_64K);
    void *address = mmap(NULL, size, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (address == MAP_FAILED) {
        return -errno;
    }
    madvise(address, size, is_sparse ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
    int result = rte_mempool_populate_iova(pool, address, RTE_BAD_IOVA, size, unmap, address);
    if (result <= 0) {
        munmap(address, size);
    }
    return result;
}

static struct rte_mempool *create(struct rj_pool_shape shape, int numa_node, bool is_ordinary)
{
    static uint32_t serial;
    char name[RTE_MEMPOOL_NAMESIZE];
    snprintf(name, sizeof(name), "rj_mbufs_%u", rj_fetch_add(&serial, 1));
    struct rte_mempool *pool = rte_mempool_create_empty(
        name, shape.count, element_size(shape),
        (unsigned)rj_min(MOST_CACHED, (shape.count + 1) / CACHES_IN_A_POOL),
        sizeof(struct rte_pktmbuf_pool_private), numa_node, flags_of(shape));
    if (pool == NULL) {
        return NULL;
    }
    struct rte_pktmbuf_pool_private layout = {
        .mbuf_data_room_size = (uint16_t)shape.buffer_size,
        .mbuf_priv_size = NOTE_SIZE,
    };
    int result = rte_mempool_set_ops_byname(pool, rte_mbuf_best_mempool_ops(), NULL);
    if (result == 0) {
        rte_pktmbuf_pool_init(pool, &layout);
        result = is_ordinary ? populate_ordinary(pool, shape.memory == RJ_POOL_SPARSE)
                             : rte_mempool_populate_default(pool);
    }
    if (result < (int)shape.count) {
        rte_mempool_free(pool);
        rte_errno = result < 0 ? -result : ENOMEM;
        return NULL;
    }
    rte_mempool_obj_iter(pool, rte_pktmbuf_init, NULL);
    return pool;
}

struct rte_mempool *rj_packet_pool_create(struct rj_pool_shape shape, int numa_node,
                                          struct rj_fault *fault)
{
    struct rte_mempool *pool = NULL;
    if (shape.memory == RJ_POOL_FOR_DMA ||
        (shape.memory == RJ_POOL_FOR_COPY && rte_eal_has_hugepages())) {
        pool = create(shape, numa_node, false);
    }
    if (pool == NULL && shape.memory != RJ_POOL_FOR_DMA) {
        pool = create(shape, SOCKET_ID_ANY, true);
    }
    if (pool == NULL) {
        rj_fault_set(fault, RJ_FAULT_GENERIC, rte_errno,
                     "no room for %u packet buffers (%zu MiB) on NUMA node %d", shape.count,
                     rj_packet_pool_bytes(shape) >> 20, numa_node < 0 ? 0 : numa_node);
        rj_fault_append(fault, rte_eal_has_hugepages()
                                   ? ". Reserve huge pages there with `ramjet-setup --hugepages "
                                     "SIZE`, and see that `ulimit -l` allows them"
                                   : ". Give DPDK more with the EAL argument -m");
    }
    return pool;
}
