#include "dpdk_driver/ethdev/burst.h"

#include <rte_ethdev.h>
#include <rte_mbuf_dyn.h>

#include "shm/invariant.h"

static struct rj_bursts *bursts_of(struct rj_port *port)
{
    _Static_assert(offsetof(struct rj_bursts, port) == 0, "the port comes first");
    return (struct rj_bursts *)port;
}

static uint16_t receive_plainly(struct rj_port *port, struct rte_mbuf **packets, uint16_t most)
{
    struct rj_bursts *bursts = bursts_of(port);
    if (!rj_port_guard_enter(&bursts->guard, RJ_PORT_GUARD_RECEIVE)) {
        return 0;
    }
    uint16_t count = rte_eth_rx_burst(bursts->id, 0, packets, most);
    rj_port_guard_leave(&bursts->guard, RJ_PORT_GUARD_RECEIVE);
    return count;
}

/* The queues take turns to be first, so that a busy one starves no other. */
static uint16_t receive_from_each_queue(struct rj_bursts *bursts, struct rte_mbuf **packets,
                                        uint16_t most)
{
    if (!rj_port_guard_enter(&bursts->guard, RJ_PORT_GUARD_RECEIVE)) {
        return 0;
    }
    uint16_t count = 0;
    for (uint16_t left = bursts->receive_queues; left > 0 && count == 0; left--) {
        uint16_t queue = bursts->next_queue;
        bursts->next_queue = queue + 1 < bursts->receive_queues ? queue + 1 : 0;
        count = rte_eth_rx_burst(bursts->id, queue, packets, most);
    }
    rj_port_guard_leave(&bursts->guard, RJ_PORT_GUARD_RECEIVE);
    return count;
}

/* For a device with several RX queues or timestamps, or one that is shared with the kernel. */
static uint16_t receive_with_extras(struct rj_port *port, struct rte_mbuf **packets, uint16_t most)
{
    struct rj_bursts *bursts = bursts_of(port);
    uint16_t count = receive_from_each_queue(bursts, packets, most);
    if (bursts->kernel_copies != NULL && count < most) {
        count += rj_queue_pop(bursts->kernel_copies, &packets[count]);
    }
    for (uint16_t index = 0; port->has_timestamps && index < count; index++) {
        struct rte_mbuf *packet = packets[index];
        struct rj_packet_note *note = rte_mbuf_to_priv(packet);
        uint64_t ticks =
            *RTE_MBUF_DYNFIELD(packet, bursts->timestamp_offset, rte_mbuf_timestamp_t *);
        note->epoch_ns = packet->ol_flags & bursts->timestamp_flag
                             ? rj_device_clock_convert(&bursts->clock, ticks)
                             : 0;
    }
    return count;
}

/* Each driver wants its own seed in the checksum field, and ena wants flags changed as well. */
static uint16_t prepare_and_send(struct rj_bursts *bursts, uint16_t queue,
                                 struct rte_mbuf **packets, uint16_t count)
{
    uint16_t sound = rte_eth_tx_prepare(bursts->id, queue, packets, count);
    uint16_t taken = rte_eth_tx_burst(bursts->id, queue, packets, sound);
    if (rj_unlikely(taken == sound && sound < count)) { /* it would be refused for ever */
        rte_pktmbuf_free(packets[taken++]);
        rj_fetch_add(&bursts->refused, 1);
    }
    return taken;
}

/* With no link, packets are lost as on a cut cable, so that nothing waits for this port. */
static uint16_t transmit_plainly(struct rj_port *port, uint16_t queue, struct rte_mbuf **packets,
                                 uint16_t count)
{
    struct rj_bursts *bursts = bursts_of(port);
    RJ_ASSERT_DATA_PATH(queue < port->transmit_queues);
    if (rj_unlikely((rj_load_relaxed(&port->link_epoch) & 1) == 0 ||
                    !rj_port_guard_enter(&bursts->guard, queue))) {
        rte_pktmbuf_free_bulk(packets, count);
        rj_fetch_add(&bursts->unsent, count);
        return count;
    }
    uint16_t taken = bursts->needs_preparing ? prepare_and_send(bursts, queue, packets, count)
                                             : rte_eth_tx_burst(bursts->id, queue, packets, count);
    rj_port_guard_leave(&bursts->guard, queue);
    return taken;
}

/* rj_bursts_send_lacp() borrows the first queue. Whoever finds it taken tries again later. */
static uint16_t transmit_beside_lacp(struct rj_port *port, uint16_t queue,
                                     struct rte_mbuf **packets, uint16_t count)
{
    struct rj_bursts *bursts = bursts_of(port);
    if (queue != 0) {
        return transmit_plainly(port, queue, packets, count);
    }
    if (__atomic_exchange_n(&bursts->is_first_queue_taken, true, __ATOMIC_ACQUIRE)) {
        return 0;
    }
    uint16_t taken = transmit_plainly(port, queue, packets, count);
    rj_store_release(&bursts->is_first_queue_taken, false);
    return taken;
}

void rj_bursts_send_lacp(struct rj_bursts *bursts)
{
    struct rte_mbuf *none = NULL;
    transmit_beside_lacp(&bursts->port, 0, &none, 0);
}

void rj_bursts_choose_operations(struct rj_bursts *bursts, bool is_lacp)
{
    static const struct rj_port_operations operations[2][2] = {
        {{receive_plainly, transmit_plainly}, {receive_plainly, transmit_beside_lacp}},
        {{receive_with_extras, transmit_plainly}, {receive_with_extras, transmit_beside_lacp}},
    };
    bool has_extras =
        bursts->receive_queues > 1 || bursts->port.has_timestamps || bursts->kernel_copies != NULL;
    bursts->port.operations = &operations[has_extras][is_lacp];
}

void rj_bursts_set_link(struct rj_bursts *bursts, bool is_up)
{
    uint32_t epoch = rj_load_relaxed(&bursts->port.link_epoch);
    if ((epoch & 1) != is_up) {
        rj_store_release(&bursts->port.link_epoch, epoch + 1);
    }
}
