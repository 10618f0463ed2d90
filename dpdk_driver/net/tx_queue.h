/* One agent's packets on their way out by one path, in order, and its spare mbufs for that path.
 *
 * A TX queue has a TX queue of the port, or else posts its packets to the agent that has one. Each
 * agent has one more, for what turns round inside the driver. An mbuf's `port` holds its path. */
#pragma once

#include "dpdk_driver/net/path.h"

#define RJ_NET_BURST 32
#define RJ_TX_QUEUE_MOST_PACKETS 512
#define RJ_TX_QUEUE_LOCAL RJ_PATH_COUNT
#define RJ_TX_QUEUE_COUNT (RJ_PATH_COUNT + 1)

/* A port that takes nothing for this long stops holding up its senders: what it refuses is then
 * dropped, until it takes something again. */
#define RJ_TX_QUEUE_STALL_NS (100 * RJ_MILLISECOND)

struct rj_net_agent;

struct rj_tx_queue {
    const struct rj_path *path; /* NULL for RJ_TX_QUEUE_LOCAL */
    uint16_t count;
    uint16_t capacity;
    uint16_t spare_count;
    uint16_t spare_batch;
    uint16_t queue;
    uint16_t refused; /* how many were left over, while `is_behind` */
    uint16_t bit;     /* in rj_net_agent.busy_outlets */
    bool is_posted;   /* to `owner`, rather than transmitted on `queue` */
    bool is_behind;   /* some packets were left over last time */
    bool is_stalled;  /* see RJ_TX_QUEUE_STALL_NS */
    enum rj_net_agent_id owner;
    int64_t uncounted_datagrams;
    int64_t progress_ns;
    struct rte_mbuf *spares[RJ_NET_BURST];
    struct rte_mbuf *packets[RJ_TX_QUEUE_MOST_PACKETS];
};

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
