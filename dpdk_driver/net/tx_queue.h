/* One agent's packets on their way out by one path, in order, and its spare mbufs for that path.
 *
 * It transmits on one of the port's queues, or else hands its packets to the agent that has one. An
 * mbuf's `port` holds its path. */
#pragma once

#include "dpdk_driver/net/agent.h"

/* `index` is a path that exists, or RJ_TX_QUEUE_LOCAL. */
void rj_tx_queue_init(struct rj_net_agent *agent, int index, bool agents_share_thread);
void rj_tx_queue_destroy(struct rj_tx_queue *tx_queue);

/* Fetches spares. False, and counted, if the pool is empty. */
bool rj_tx_queue_restock(struct rj_tx_queue *tx_queue);

/* Fills `packets` with empty mbufs, or takes none. */
bool rj_tx_queue_take_many(struct rj_tx_queue *tx_queue, struct rte_mbuf **packets, int count);

/* Passes on as many packets as are accepted now. */
void rj_tx_queue_drain(struct rj_net_agent *agent, struct rj_tx_queue *tx_queue);

/* The TX queue's part of rj_net_flush(). */
void rj_tx_queue_flush(struct rj_net_agent *agent, struct rj_tx_queue *tx_queue);

/* Takes over a packet that cannot be refused. With no room it is dropped and counted. */
void rj_tx_queue_add_or_drop(struct rj_net_agent *agent, struct rj_tx_queue *tx_queue,
                             struct rte_mbuf *packet);

static inline bool rj_tx_queue_has_room(const struct rj_tx_queue *tx_queue, int count)
{
    return tx_queue->count + count <= tx_queue->capacity;
}

/* Closes or opens the short ways through rj_net_is_ready() and rj_net_send(). */
static inline void rj_tx_queue_set_classed(struct rj_tx_queue *tx_queue, bool is_classed)
{
    tx_queue->is_classed = is_classed;
    tx_queue->plain_capacity = is_classed ? 0 : tx_queue->capacity;
}

/* An empty mbuf for the TX queue's path, or NULL. */
static inline struct rte_mbuf *rj_tx_queue_take(struct rj_tx_queue *tx_queue)
{
    if (rj_unlikely(tx_queue->spare_count == 0) && !rj_tx_queue_restock(tx_queue)) {
        return NULL;
    }
    struct rte_mbuf *packet = tx_queue->spares[--tx_queue->spare_count];
    packet->port = tx_queue->path->id;
    return packet;
}

/* There must be room. A full burst leaves at once, so the port works while the next is built. */
static inline void rj_tx_queue_add(struct rj_net_agent *agent, struct rj_tx_queue *tx_queue,
                                   struct rte_mbuf *packet)
{
    RJ_ASSERT_DATA_PATH(rj_tx_queue_has_room(tx_queue, 1));
    tx_queue->packets[tx_queue->count++] = packet;
    agent->busy_tx_queues |= tx_queue->bit;
    if (tx_queue->count % RJ_NET_BURST == 0) {
        rj_tx_queue_drain(agent, tx_queue);
    }
}
