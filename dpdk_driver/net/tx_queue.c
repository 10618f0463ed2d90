#include "dpdk_driver/net/tx_queue.h"

#include "dpdk_driver/net/packet.h"

/* Of a small pool, one TX queue queues at most a quarter, and keeps a sixty-fourth spare. */
#define QUEUED_SHARE 4
#define SPARE_SHARE 64
/* A port that takes nothing for this long stops holding up its senders: what it refuses is then
 * dropped, until it takes something again. */
#define STALL_NS (100 * RJ_MILLISECOND)

static void hand_to(struct rj_tx_queue *tx_queue, enum rj_net_agent_id owner)
{
    tx_queue->is_handed_over = true;
    tx_queue->owner = owner;
}

/* Where two threads want one queue the sender has it, so that data never takes the extra hop. */
static void choose_queue(struct rj_tx_queue *tx_queue, enum rj_net_agent_id agent,
                         bool agents_share_thread)
{
    uint16_t own = agent == RJ_NET_NAMES ? RJ_PORT_NAMES_QUEUE : (uint16_t)agent;
    if (own < tx_queue->path->port->transmit_queues && tx_queue->path->port->transmit_queues > 1) {
        tx_queue->queue = own;
    } else if (agent == RJ_NET_NAMES) {
        hand_to(tx_queue, RJ_NET_RECEIVER);
    } else if (agent == RJ_NET_RECEIVER && !agents_share_thread) {
        hand_to(tx_queue, RJ_NET_SENDER);
    }
}

void rj_tx_queue_init(struct rj_net_agent *agent, int index, bool agents_share_thread)
{
    struct rj_tx_queue *tx_queue = &agent->tx_queues[index];
    tx_queue->bit = 1U << index;
    tx_queue->capacity = RJ_TX_QUEUE_MOST_PACKETS;
    if (index == RJ_TX_QUEUE_LOCAL) {
        rj_tx_queue_set_classed(tx_queue, false);
        hand_to(tx_queue, RJ_NET_RECEIVER);
        return;
    }
    tx_queue->path = &agent->paths[index];
    uint32_t pool_size = tx_queue->path->port->pool->size;
    int64_t least = index == RJ_PATH_KERNEL ? 1 : RJ_MOST_FRAGMENTS;
    tx_queue->capacity =
        (uint16_t)rj_min(rj_max(pool_size / QUEUED_SHARE, least), tx_queue->capacity);
    tx_queue->spare_batch = (uint16_t)rj_min(rj_max(pool_size / SPARE_SHARE, 1), RJ_NET_BURST);
    rj_tx_queue_set_classed(tx_queue, false);
    choose_queue(tx_queue, agent->id, agents_share_thread);
    agent->open_paths |= (uint16_t)(1U << index);
    if (agent->id == RJ_NET_SENDER &&
        tx_queue->path->port->transmit_queues > RJ_PORT_PRIORITY_QUEUE) {
        struct rj_tx_queue *priority = &agent->tx_queues[RJ_TX_QUEUE_PRIORITY(index)];
        priority->path = tx_queue->path;
        priority->bit = 1U << RJ_TX_QUEUE_PRIORITY(index);
        priority->capacity = tx_queue->capacity;
        priority->queue = RJ_PORT_PRIORITY_QUEUE;
    }
}

void rj_tx_queue_destroy(struct rj_tx_queue *tx_queue)
{
    rte_pktmbuf_free_bulk(tx_queue->packets, tx_queue->count);
    rte_pktmbuf_free_bulk(tx_queue->spares, tx_queue->spare_count);
}

static bool fetch_spares(struct rj_tx_queue *tx_queue, uint16_t count)
{
    if (rte_pktmbuf_alloc_bulk(tx_queue->path->port->pool, tx_queue->spares, count) != 0) {
        return false;
    }
    tx_queue->spare_count = count;
    return true;
}

bool rj_tx_queue_restock(struct rj_tx_queue *tx_queue)
{
    if (fetch_spares(tx_queue, tx_queue->spare_batch) || fetch_spares(tx_queue, 1)) {
        return true;
    }
    rj_path_count_shared(tx_queue->path, RJ_PORT_POOL_EMPTY, 1);
    return false;
}

bool rj_tx_queue_take_many(struct rj_tx_queue *tx_queue, struct rte_mbuf **packets, int count)
{
    for (int index = 0; index < count; index++) {
        packets[index] = rj_tx_queue_take(tx_queue);
        if (packets[index] == NULL) {
            rte_pktmbuf_free_bulk(packets, (unsigned)index);
            return false;
        }
    }
    return true;
}

static void drop(struct rj_net_agent *agent, struct rte_mbuf *packet, enum rj_port_counter counter)
{
    rj_path_count_shared(&agent->paths[packet->port], counter, 1);
    rte_pktmbuf_free(packet);
}

static void drop_all(struct rj_net_agent *agent, struct rj_tx_queue *tx_queue,
                     enum rj_port_counter counter)
{
    for (int index = 0; index < tx_queue->count; index++) {
        drop(agent, tx_queue->packets[index], counter);
    }
    tx_queue->count = 0;
    tx_queue->is_behind = false;
}

void rj_tx_queue_add_or_drop(struct rj_net_agent *agent, struct rj_tx_queue *tx_queue,
                             struct rte_mbuf *packet)
{
    if (rj_tx_queue_has_room(tx_queue, 1)) {
        rj_tx_queue_add(agent, tx_queue, packet);
    } else {
        drop(agent, packet, RJ_PORT_STALLED_DROPS);
    }
}

static uint16_t hand_over_packets(struct rj_net_agent *agent, const struct rj_tx_queue *tx_queue)
{
    struct rj_net_message message = {
        .kind = tx_queue->path != NULL ? RJ_NET_MESSAGE_TRANSMIT : RJ_NET_MESSAGE_TURN_ROUND,
    };
    uint16_t taken = 0;
    for (; taken < tx_queue->count; taken++) {
        message.packet = tx_queue->packets[taken];
        message.path = message.packet->port;
        if (!rj_net_hand_over(agent, tx_queue->owner, &message)) {
            break;
        }
    }
    return taken;
}

static void keep_the_rest(struct rj_net_agent *agent, struct rj_tx_queue *tx_queue, uint16_t taken)
{
    tx_queue->count = (uint16_t)(tx_queue->count - taken);
    tx_queue->refused = tx_queue->count;
    for (int index = 0; taken > 0 && index < tx_queue->count; index++) {
        tx_queue->packets[index] = tx_queue->packets[index + taken];
    }
    if (taken > 0 || !tx_queue->is_behind) {
        tx_queue->progress_ns = agent->now_ns;
    }
    tx_queue->is_stalled =
        taken == 0 && (tx_queue->is_stalled || agent->now_ns - tx_queue->progress_ns >= STALL_NS);
    if (tx_queue->is_stalled) {
        drop_all(agent, tx_queue, RJ_PORT_STALLED_DROPS);
    } else if (!tx_queue->is_behind) {
        tx_queue->is_behind = true;
        rj_path_count_shared(&agent->paths[tx_queue->packets[0]->port], RJ_PORT_TRANSMIT_FULL, 1);
    }
}

/* A port owns what it takes, so packets are shown when they are first offered. */
static __attribute__((cold, noinline)) void show_tap(const struct rj_net_agent *agent,
                                                     const struct rj_tx_queue *tx_queue)
{
    int first = tx_queue->is_behind ? tx_queue->refused : 0;
    if (tx_queue->path == NULL) {
        for (int index = first; index < tx_queue->count; index++) {
            struct rte_mbuf *const *packet = &tx_queue->packets[index];
            /* One for a group is a copy, whose original leaves by the port. */
            if (!rj_ipv4_is_multicast(rj_packet_headers(*packet)->ip.dst_addr)) {
                rj_net_show_tap(agent, (*packet)->port, true, packet, 1);
            }
        }
    } else if (!tx_queue->is_handed_over) { /* else the queue's owner will show them */
        rj_net_show_tap(agent, tx_queue->path->id, true, &tx_queue->packets[first],
                        tx_queue->count - first);
    }
}

void rj_tx_queue_drain(struct rj_net_agent *agent, struct rj_tx_queue *tx_queue)
{
    const struct rj_path *path = tx_queue->path;
    uint16_t taken;
    if (rj_unlikely(path != NULL && !rj_path_is_up(path))) {
        drop_all(agent, tx_queue, RJ_PORT_LINK_DOWN_DROPS);
        return;
    }
    if (rj_net_is_tapped(agent)) {
        show_tap(agent, tx_queue);
    }
    if (path == NULL || tx_queue->is_handed_over) {
        taken = hand_over_packets(agent, tx_queue);
    } else {
        taken = path->port->operations->transmit(path->port, tx_queue->queue, tx_queue->packets,
                                                 tx_queue->count);
    }
    agent->moved += taken;
    if (rj_unlikely(taken < tx_queue->count)) {
        keep_the_rest(agent, tx_queue, taken);
        return;
    }
    tx_queue->count = 0;
    tx_queue->is_behind = false;
    tx_queue->is_stalled = false;
}

void rj_tx_queue_flush(struct rj_net_agent *agent, struct rj_tx_queue *tx_queue)
{
    if (tx_queue->count > 0) {
        rj_tx_queue_drain(agent, tx_queue);
    }
    if (tx_queue->count == 0) {
        agent->busy_tx_queues &= ~tx_queue->bit;
    }
    /* The packets have left, so the work below delays none of them. */
    if (tx_queue->uncounted_datagrams > 0) {
        rj_path_count_shared(tx_queue->path, RJ_PORT_SENT_DATAGRAMS, tx_queue->uncounted_datagrams);
        tx_queue->uncounted_datagrams = 0;
        if (tx_queue->spare_count == 0) {
            fetch_spares(tx_queue, tx_queue->spare_batch);
        }
    }
}
