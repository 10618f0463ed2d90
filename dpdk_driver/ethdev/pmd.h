/* What each of DPDK's poll mode drivers (PMDs) needs, beyond what it reports of itself. It needs no
 * EAL.
 *
 * A quirk is a bit in a PMD's row of pmd.c. To add a kind, act on it where it matters: in plan.c
 * for queues, sizes and offloads, setup.c and lifecycle.c for a start or reset, filter.c for
 * groups, and device.c for link events. `pmd->quirks` are one device's, and `setup.quirks` those of
 * all a bond's members. Then have the double in tests/unit/pmd enforce it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A bond has those of all its members. */
enum rj_pmd_quirk {
    /* Offloads */
    RJ_PMD_CHECKSUMS_GO_TOGETHER = 1 << 0, /* UDP's can be on only with TCP's */
    RJ_PMD_FALSE_CLOCK = 1 << 1, /* rte_eth_read_clock() is not the clock of its timestamps */
    /* Queues */
    RJ_PMD_POWER_OF_TWO_RINGS = 1 << 2, /* which its limits do not say */
    RJ_PMD_PAIRED_QUEUES = 1 << 3, /* each TX queue brings an RX queue, which may get packets */
    RJ_PMD_ONE_TX_QUEUE = 1 << 4,  /* whatever it claims */
    /* MTU */
    RJ_PMD_SETS_MTU_APART = 1 << 5,       /* it ignores the MTU of rte_eth_dev_configure() */
    RJ_PMD_ANY_MTU = 1 << 6,              /* it claims 1500, and carries whatever fits its slots */
    RJ_PMD_POWER_OF_TWO_BUFFERS = 1 << 7, /* it uses no more of an mbuf, and chains the rest */
    /* The rest */
    RJ_PMD_ISOLATED = 1 << 8, /* the kernel goes on using the NIC; see isolation.h */
    RJ_PMD_TIMERS = 1 << 9,   /* it needs rte_timer_manage() on the lcore that started it */
    /* A virtual function. If it is not trusted, all multicast is refused without a word. */
    RJ_PMD_NEEDS_TRUST = 1 << 10,
    /* Its link comes back even if its physical port has disabled it meanwhile. */
    RJ_PMD_RESET_WHEN_LINK_RETURNS = 1 << 11,
};

/* How multicast groups are let in. Past `most_groups`, the device is asked for all multicast. */
enum rj_pmd_filter {
    RJ_PMD_FILTER_ALL,  /* it has no filter to be trusted, so any group asks for all multicast */
    RJ_PMD_FILTER_LIST, /* rte_eth_dev_set_mc_addr_list() */
    RJ_PMD_FILTER_EACH, /* rte_eth_dev_mac_addr_add(), which leaves the other groups alone */
    RJ_PMD_FILTER_NONE, /* it filters nothing, or its kernel interface does */
};

enum rj_pmd_link {
    RJ_PMD_LINK_POLLED,
    RJ_PMD_LINK_INTERRUPT, /* asking takes firmware commands or system calls */
    RJ_PMD_LINK_FIXED,     /* it says "up" whenever it is started, so it is asked once */
};

#define RJ_PMD_ANY_GROUPS INT32_MAX

struct rj_pmd {
    const char *name; /* as rte_eth_dev_info has it; NULL in the row for unknown PMDs */
    unsigned quirks;
    enum rj_pmd_filter filter;
    int32_t most_groups; /* MAC addresses, with that of 224.0.0.1 */
    enum rj_pmd_link link;
    /* "key=value,key=value". They are given before the PMD can be asked its name, so a row that has
     * any also lists its NICs: a vendor, and ranges of device ids that end with {0}. */
    const char *latency_arguments;
    uint16_t vendor;
    const uint16_t (*devices)[2];
    const char *clock_advice; /* what its clock needs; NULL if there is nothing to try */
};

/* Neither returns NULL: what is unknown gets a row of safe choices. */
const struct rj_pmd *rj_pmd_named(const char *name);
const struct rj_pmd *rj_pmd_of_pci_id(uint16_t vendor, uint16_t device);
