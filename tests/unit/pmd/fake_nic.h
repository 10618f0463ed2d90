/* NICs that keep a contract. fake_nic.c defines the functions of DPDK's ethdev library that the
 * driver calls, and what it reads of a PCI device, so the linker takes these in their place. EAL
 * and the mbuf pools are real. */
#pragma once

#include <rte_ethdev.h>

#include "tests/unit/pmd/contracts.h"

#define FAKE_INTERFACE "nic" /* the kernel's, for a NIC that is shared with it */
#define FAKE_MOST_QUEUES 8
#define FAKE_MOST_ADDRESSES 4096

/* What the hardware forgets at a reset. */
struct fake_state {
    struct rte_eth_conf conf;
    uint16_t receive_queues;
    uint16_t transmit_queues;
    uint16_t receive_ring;
    uint16_t mtu;
    struct rte_mempool *pool;
    bool is_started;
    bool is_deaf;
    bool is_isolated;
    bool takes_all_multicast;
    uint16_t vlan;
    struct rte_ether_addr mac;
    struct rte_ether_addr list[FAKE_MOST_ADDRESSES];
    int list_count;
    bool list_overflows;
    struct rte_ether_addr added[64];
    int added_count;
    uint32_t rules[FAKE_MOST_ADDRESSES]; /* each claims an address; 0 for none */
};

/* Use its fields under fake_lock() once a device is being tended. */
struct fake_nic {
    const struct contract *contract;
    char name[48];
    bool is_present;
    bool is_probed;
    char arguments[256];
    struct fake_state state;

    /* For a test to set. */
    bool is_untrusted;
    bool is_link_down;
    bool refuses_rules;
    bool holds_reset; /* a reset does not return until this is cleared */
    bool fails_reset;
    uint32_t watched_group;

    /* For a test to read. */
    int interruptions; /* of the watched group */
    int link_questions;
    int statistics_reads;
    int resets;
    int watchdog_runs;
    int calls_in_recovery;

    bool is_recovering;
    unsigned timer_lcore;
    uint32_t flags;
    int waiting[FAKE_MOST_QUEUES];
};

/* A NIC with an address of its own, or with `sibling` a further port of that one. */
struct fake_nic *fake_plug(const struct contract *contract, const struct fake_nic *sibling);
void fake_unplug_all(void);

void fake_lock(void);
void fake_unlock(void);

/* The value of an expression, taken under the lock. */
#define LOCKED(expression) (fake_lock(), fake_unlock_with((int64_t)(expression)))
int64_t fake_unlock_with(int64_t value);

/* Under the lock. */
bool fake_receives_group(const struct fake_nic *nic, uint32_t group);

/* One packet of each of `count` flows arrives, on the queues that the NIC would choose. */
void fake_deliver(struct fake_nic *nic, int count);

/* An interrupt reaches the driver only if its configuration asked for it. */
void fake_raise(struct fake_nic *nic, enum rte_eth_event_type event);

/* As VFIO does for a device that is being unbound. */
void fake_ask_back(struct fake_nic *nic);
