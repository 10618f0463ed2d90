/* A network card: a struct rj_port with real mbufs on one side, and the switch on the other. */
#pragma once

#include "dpdk_driver/port/port.h"
#include "tests/sim/network.h"

#define SIM_TX_RING 128

struct sim_tx_ring {
    uint32_t head;
    uint32_t tail;
    struct {
        int64_t queued_ns;
        int32_t length;
        uint8_t packet[SIM_MAX_PACKET];
    } slots[SIM_TX_RING];
};

struct sim_adapter {
    struct rj_port port;
    struct sim_nic nic;
    struct sim_world *world;
    bool is_on;               /* a driver has it open */
    int64_t jammed_until_ns;  /* it takes nothing to transmit */
    int64_t starved_until_ns; /* its pool is empty */
    int64_t down_until_ns;    /* its link is down */
    double refusal_chance;    /* that it takes only part of a burst */
    int64_t missed;           /* packets that found the receive ring full, or no mbuf */

    /* See sim_adapter_set_speed(). */
    int64_t speed;
    int64_t wire_free_ns;
    int next_tx_ring;
    struct sim_tx_ring *tx_rings;

    struct rte_mbuf **ring;
    uint32_t ring_head;
    uint32_t ring_tail;
    struct rte_mbuf **hoard;
    uint32_t hoard_count;
};

struct sim_adapter *sim_adapter_create(struct sim_world *world, uint32_t address,
                                       uint16_t receive_ring, uint16_t transmit_queues);

/* Gives its link a speed in bits a second, where packets left at once. Each TX queue then has a
 * ring, and the rings take turns packet by packet. */
void sim_adapter_set_speed(struct sim_adapter *adapter, int64_t speed);

/* Starts and ends the faults that the deadlines above describe. */
void sim_adapter_work(struct sim_adapter *adapter);

/* Empties the receive ring, and returns how many mbufs the driver still has. */
unsigned sim_adapter_drain(struct sim_adapter *adapter);
