/* A bounded queue of equal items between threads, on rte_ring. Items are copied in and out.
 * It needs no EAL, and keeps DPDK's headers out of its users. */
#pragma once

#include "shm/atomic.h"

struct rj_queue;

enum rj_queue_writers {
    RJ_ONE_WRITER,
    RJ_MANY_WRITERS, /* a writer that is descheduled in mid-push makes the others spin */
};

/* One reader. `item_size` is a multiple of 4. Holds at least `capacity` items. NULL if memory is
 * short. */
struct rj_queue *rj_queue_create(size_t item_size, uint32_t capacity,
                                 enum rj_queue_writers writers);
void rj_queue_destroy(struct rj_queue *queue);

/* False if it is full. */
bool rj_queue_push(struct rj_queue *queue, const void *item);

/* False if it is empty. */
bool rj_queue_pop(struct rj_queue *queue, void *item);

uint32_t rj_queue_count(const struct rj_queue *queue);
