#include "tests/sim/adapter.h"

#include <stdio.h>
#include <stdlib.h>

#include <rte_mbuf.h>

#include "dpdk_driver/base/allocate.h"

#define SPARE_MBUFS 255
#define ETHERNET_MTU 1500

static bool is_up(const struct sim_adapter *adapter)
{
    return adapter->is_on && adapter->port.link_epoch % 2 == 1;
}

#if defined(__SANITIZE_ADDRESS__)
static void free_block(void *packet, void *block)
{
    (void)packet;
    free(block);
}

/* ASan cannot see into a pool. On the heap, it catches a read past the packet or after its free. */
static void move_to_heap(struct rte_mbuf *mbuf, uint16_t length)
{
    const size_t front = RTE_CACHE_LINE_ROUNDUP(sizeof(struct rte_mbuf_ext_shared_info));
    struct rte_mbuf_ext_shared_info *block = rj_allocate(front + length);
    *block = (struct rte_mbuf_ext_shared_info){free_block, block, .refcnt = 1};
    rte_pktmbuf_attach_extbuf(mbuf, (uint8_t *)block + front, RTE_BAD_IOVA, length, block);
}
#else
#define move_to_heap(mbuf, length) ((void)0)
#endif

static void take_from_switch(struct sim_nic *nic, const uint8_t *packet, int32_t length)
{
    struct sim_adapter *adapter = RJ_CONTAINER(nic, struct sim_adapter, nic);
    if (!is_up(adapter)) {
        return;
    }
    bool has_room = adapter->ring_tail - adapter->ring_head < adapter->port.receive_ring;
    struct rte_mbuf *mbuf = has_room ? rte_pktmbuf_alloc(adapter->port.pool) : NULL;
    if (mbuf == NULL) {
        adapter->missed++;
        return;
    }
    move_to_heap(mbuf, (uint16_t)length);
    mbuf->pkt_len = (uint32_t)length;
    mbuf->data_len = (uint16_t)length;
    memcpy(rte_pktmbuf_mtod(mbuf, void *), packet, (size_t)length);
    adapter->ring[adapter->ring_tail++ % adapter->port.receive_ring] = mbuf;
}

static uint16_t receive(struct rj_port *port, struct rte_mbuf **packets, uint16_t most)
{
    struct sim_adapter *adapter = RJ_CONTAINER(port, struct sim_adapter, port);
    uint16_t count = 0;
    while (count < most && adapter->ring_head != adapter->ring_tail) {
        packets[count++] = adapter->ring[adapter->ring_head++ % port->receive_ring];
    }
    return count;
}

void sim_adapter_set_speed(struct sim_adapter *adapter, int64_t speed)
{
    adapter->speed = speed;
    adapter->tx_rings =
        sim_allocate(adapter->world, RJ_PORT_MOST_QUEUES * sizeof(struct sim_tx_ring), NULL);
}

static bool add_to_ring(const struct sim_adapter *adapter, struct sim_tx_ring *ring,
                        const struct rte_mbuf *mbuf)
{
    if (ring->tail - ring->head == SIM_TX_RING) {
        return false;
    }
    uint32_t slot = ring->tail++ % SIM_TX_RING;
    ring->slots[slot].queued_ns = adapter->world->now.ns;
    ring->slots[slot].length = mbuf->data_len;
    memcpy(ring->slots[slot].packet, rte_pktmbuf_mtod(mbuf, void *), mbuf->data_len);
    return true;
}

static void serve_rings(struct sim_adapter *adapter)
{
    struct sim_world *world = adapter->world;
    for (int empty = 0; empty < RJ_PORT_MOST_QUEUES && adapter->wire_free_ns <= world->now.ns;
         empty++) {
        adapter->next_tx_ring = (adapter->next_tx_ring + 1) % RJ_PORT_MOST_QUEUES;
        struct sim_tx_ring *ring = &adapter->tx_rings[adapter->next_tx_ring];
        if (ring->head != ring->tail) {
            uint32_t slot = ring->head++ % SIM_TX_RING;
            adapter->wire_free_ns = rj_max(adapter->wire_free_ns, ring->slots[slot].queued_ns) +
                                    sim_wire_time(ring->slots[slot].length, adapter->speed);
            sim_network_send(world->network, &adapter->nic, ring->slots[slot].packet,
                             ring->slots[slot].length);
            empty = -1;
        }
    }
}

static uint16_t transmit(struct rj_port *port, uint16_t queue, struct rte_mbuf **packets,
                         uint16_t count)
{
    struct sim_adapter *adapter = RJ_CONTAINER(port, struct sim_adapter, port);
    struct sim_world *world = adapter->world;
    SIM_REQUIRE(world, queue < port->transmit_queues, "no transmit queue %d", queue);
    if (world->now.ns < adapter->jammed_until_ns) {
        return 0;
    }
    if (sim_chance(world, adapter->refusal_chance)) {
        count = (uint16_t)sim_between(world, 0, count);
    }
    for (uint16_t index = 0; index < count; index++) {
        uint8_t copy[SIM_MAX_PACKET];
        uint32_t length = packets[index]->pkt_len;
        SIM_REQUIRE(world, length <= ETHERNET_MTU + SIM_ETHERNET_HEADER,
                    "a packet of %u bytes is past the MTU", length);
        if (adapter->speed > 0) {
            if (!add_to_ring(adapter, &adapter->tx_rings[queue], packets[index])) {
                return index;
            }
        } else if (is_up(adapter)) {
            sim_network_send(world->network, &adapter->nic,
                             rte_pktmbuf_read(packets[index], 0, length, copy), (int32_t)length);
        }
        rte_pktmbuf_free(packets[index]);
    }
    return count;
}

static void end_adapter(void *object)
{
    rte_mempool_free(((struct sim_adapter *)object)->port.pool);
}

struct sim_adapter *sim_adapter_create(struct sim_world *world, uint32_t address,
                                       uint16_t receive_ring, uint16_t transmit_queues)
{
    static const struct rj_port_operations operations = {receive, transmit};
    struct sim_adapter *adapter = sim_allocate(world, sizeof(*adapter), end_adapter);
    char name[RTE_MEMPOOL_NAMESIZE];
    snprintf(name, sizeof(name), "%p", (void *)adapter);
    unsigned mbufs = (unsigned)receive_ring + SPARE_MBUFS;
    adapter->world = world;
    adapter->ring = sim_allocate(world, receive_ring * sizeof(struct rte_mbuf *), NULL);
    adapter->hoard = sim_allocate(world, mbufs * sizeof(struct rte_mbuf *), NULL);
    adapter->nic = (struct sim_nic){.address = address, .receive = take_from_switch};
    adapter->port = (struct rj_port){
        .operations = &operations,
        .pool = rte_pktmbuf_pool_create(
            name, mbufs, 0, RTE_ALIGN(sizeof(struct rj_packet_note), RTE_MBUF_PRIV_ALIGN),
            RTE_PKTMBUF_HEADROOM + SIM_MAX_PACKET + 2, SOCKET_ID_ANY),
        .transmit_queues = transmit_queues,
        .receive_ring = receive_ring,
        .mtu = ETHERNET_MTU,
        .numa_node = -1,
        .link_epoch = 1,
    };
    SIM_REQUIRE(world, adapter->port.pool != NULL, "no memory for mbufs");
    sim_mac_of(address, adapter->port.mac);
    sim_network_plug(world->network, &adapter->nic);
    return adapter;
}

static void release_hoard(struct sim_adapter *adapter)
{
    while (adapter->hoard_count > 0) {
        rte_pktmbuf_free(adapter->hoard[--adapter->hoard_count]);
    }
}

void sim_adapter_work(struct sim_adapter *adapter)
{
    int64_t now_ns = adapter->world->now.ns;
    if (adapter->speed > 0) {
        serve_rings(adapter);
    }
    if ((now_ns < adapter->down_until_ns) == (adapter->port.link_epoch % 2 == 1)) {
        adapter->port.link_epoch++;
    }
    if (now_ns >= adapter->starved_until_ns) {
        release_hoard(adapter);
        return;
    }
    struct rte_mbuf *mbuf;
    while ((mbuf = rte_pktmbuf_alloc(adapter->port.pool)) != NULL) {
        adapter->hoard[adapter->hoard_count++] = mbuf;
    }
}

unsigned sim_adapter_drain(struct sim_adapter *adapter)
{
    struct rte_mbuf *mbuf;
    while (receive(&adapter->port, &mbuf, 1) > 0) {
        rte_pktmbuf_free(mbuf);
    }
    release_hoard(adapter);
    return rte_mempool_in_use_count(adapter->port.pool);
}
