#include "dpdk_driver/base/queue.h"

#include <stdlib.h>

#include <rte_ring.h>
#include <rte_ring_elem.h>
#include <rte_ring_peek_zc.h>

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
    if (queue == NULL) {
        return NULL;
    }
    queue->item_size = (unsigned)item_size;
    rte_ring_init(&queue->ring, "rj_queue", slots,
                  RING_F_SC_DEQ | (writers == RJ_ONE_WRITER ? RING_F_SP_ENQ : 0));
    return queue;
}

void rj_queue_destroy(struct rj_queue *queue)
{
    free(queue);
}

/* The ring's own copy goes four bytes at a time, so both ends use its slots directly. */
bool rj_queue_push(struct rj_queue *queue, const void *item)
{
    if (queue->ring.prod.sync_type != RTE_RING_SYNC_ST) {
        return rte_ring_mp_enqueue_bulk_elem(&queue->ring, item, queue->item_size, 1, NULL) == 1;
    }
    struct rte_ring_zc_data slot;
    if (rte_ring_enqueue_zc_bulk_elem_start(&queue->ring, queue->item_size, 1, &slot, NULL) == 0) {
        return false;
    }
    memcpy(slot.ptr1, item, queue->item_size);
    rte_ring_enqueue_zc_elem_finish(&queue->ring, 1);
    return true;
}

bool rj_queue_pop(struct rj_queue *queue, void *item)
{
    struct rte_ring_zc_data slot;
    if (rte_ring_dequeue_zc_bulk_elem_start(&queue->ring, queue->item_size, 1, &slot, NULL) == 0) {
        return false;
    }
    memcpy(item, slot.ptr1, queue->item_size);
    rte_ring_dequeue_zc_elem_finish(&queue->ring, 1);
    return true;
}

uint32_t rj_queue_count(const struct rj_queue *queue)
{
    uint32_t taken = rj_load_acquire(&queue->ring.cons.tail);
    return rj_load_acquire(&queue->ring.prod.tail) - taken;
}
