#include "dpdk_driver/net/arp_queue.h"

#include "dpdk_driver/net/neighbours.h"
#include "dpdk_driver/net/packet.h"
#include "dpdk_driver/net/tx_queue.h"

#define MOST_FOR_ONE_HOP 64

/* So that silent neighbours cannot use all the room, half is kept for first datagrams, and a
 * quarter for those to new neighbours. */
bool rj_arp_queue_has_room(const struct rj_arp_queue *queue, uint32_t next_hop, bool is_new,
                           int count)
{
    if (queue->count + count > RJ_ARP_QUEUE_MOST_PACKETS / 4 * (is_new ? 4 : 3)) {
        return false;
    }
    int waiting = 0;
    for (int32_t index = 0; index < queue->count; index++) {
        waiting += queue->packets[index].next_hop == next_hop;
    }
    return waiting == 0 || (waiting + count <= MOST_FOR_ONE_HOP &&
                            queue->count + count <= RJ_ARP_QUEUE_MOST_PACKETS / 2);
}

void rj_arp_queue_add(struct rj_net_agent *agent, uint32_t next_hop, struct rte_mbuf *packet)
{
    struct rj_arp_queue *queue = agent->arp_queue;
    RJ_ASSERT(queue->count < RJ_ARP_QUEUE_MOST_PACKETS);
    queue->packets[queue->count++] =
        (struct rj_waiting_packet){packet, next_hop, agent->now_ns + RJ_ARP_TIMEOUT_NS};
}

void rj_arp_queue_release(struct rj_net_agent *agent)
{
    struct rj_arp_queue *queue = agent->arp_queue;
    int32_t kept = 0;
    for (int32_t index = 0; index < queue->count; index++) {
        struct rj_waiting_packet waiting = queue->packets[index];
        const struct rj_path *path = &agent->paths[waiting.packet->port];
        struct rj_headers *headers = rj_packet_headers(waiting.packet);
        union rj_neighbour_row row = rj_neighbours_look_up(
            agent, rj_link_of(path->id, rj_headers_vlan(headers)), waiting.next_hop);
        if (rj_neighbour_has_mac(row)) {
            rj_headers_set_mac(headers, row.mac);
            rj_tx_queue_add_or_drop(agent, &agent->tx_queues[path->id], waiting.packet);
        } else if (row.state == RJ_NEIGHBOUR_FAILED || agent->now_ns >= waiting.deadline_ns) {
            rj_path_count_shared(path, RJ_PORT_UNRESOLVED_DROPS, 1);
            rte_pktmbuf_free(waiting.packet);
        } else {
            queue->packets[kept++] = waiting;
        }
    }
    queue->count = kept;
}
