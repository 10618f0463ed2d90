#include "dpdk_driver/base/queue.h"

#include <stdlib.h>

#include <rte_ring.h>
#include <rte_ring_elem.h>

#include "dpdk_driver/base/allocate.h"

struct rj_queue {
    unsigned item_size;
    struct rte_ring ring; /* its items follow it */
};

struct rj_queue *rj_queue_create(size_t item_size, uint32_t capacity, enum rj_queue_writers writers)
{
    /* A ring of n slots holds n - 1 items. */
    uint32_t slots = rte_align32pow2(capacity + 1);
    struct rj_queue *queue = rj_allocate_lines(sizeof(*queue) + slots * item_size);
    queue->item_size = (unsigned)item_size;
    rte_ring_init(&queue->ring, "rj_queue", slots,
                  RING_F_SC_DEQ | (writers == RJ_ONE_WRITER ? RING_F_SP_ENQ : 0));
    return queue;
}

void rj_queue_destroy(struct rj_queue *queue)
{
    free(queue);
}

bool rj_queue_push(struct rj_queue *queue, const void *item)
{
    return rte_ring_enqueue_bulk_elem(&queue->ring, item, queue->item_size, 1, NULL) == 1;
}

bool rj_queue_pop(struct rj_queue *queue, void *item)
{
    return rte_ring_sc_dequeue_bulk_elem(&queue->ring, item, queue->item_size, 1, NULL) == 1;
}

uint32_t rj_queue_count(const struct rj_queue *queue)
{
    uint32_t taken = rj_load_acquire(&queue->ring.cons.tail);
    return rj_load_acquire(&queue->ring.prod.tail) - taken;
}
