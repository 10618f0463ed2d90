/* What each PMD that cannot be run here demands, refuses and loses, as its source states it. These
 * are written apart from the driver's own table, so that a wrong row there fails against them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum rule {
    TCP_CHECKSUM_WITH_UDP = 1 << 0,     /* else a TX queue is refused */
    POWER_OF_TWO_RINGS = 1 << 1,        /* else the queue is refused */
    TX_RING_IN_32S = 1 << 2,            /* the same */
    SPREADS_OVER_PAIRS = 1 << 3,        /* it receives on as many queues as it has of either kind */
    EQUAL_POWER_OF_TWO_QUEUES = 1 << 4, /* else the configuration is refused */
    MTU_ONLY_BY_SETTING = 1 << 5,       /* that of the configuration is ignored */
    UNTRUSTED_MODES_IGNORED = 1 << 6,   /* all multicast "succeeds", and does nothing */
    SHARED_WITH_KERNEL = 1 << 7,        /* once isolated, it gets only what a flow rule claims */
    COSTLY_LINK = 1 << 8,               /* asking is a firmware command or several system calls */
    HAS_RESET = 1 << 9,
    HAS_ALL_MULTICAST = 1 << 10,
    PASSES_ALL_MULTICAST = 1 << 11, /* it has no filter */
    HAS_LINK_INTERRUPT = 1 << 12,
    HAS_REMOVAL_INTERRUPT = 1 << 13,
    FILTERS_VLANS = 1 << 14,
    ON_VMBUS = 1 << 15,             /* it is named by a UUID, and only EAL's start can probe it */
    POWER_OF_TWO_BUFFERS = 1 << 16, /* it uses no more of an mbuf, and chains a longer frame */
    ONE_TX_QUEUE = 1 << 17,
    DEAF_AFTER_LINK_LOSS = 1 << 18, /* until it is started again */
};

/* What rte_eth_dev_set_mc_addr_list() does. */
enum list_manner {
    NO_LIST,
    LIST_REFUSED_IF_LONG,
    LIST_EMPTIED_FIRST, /* and refused if long */
    LIST_CUT_SILENTLY,
    LIST_OR_ALL_IF_LONG,
    LIST_IGNORED,
};

enum clock_manner {
    NO_TIMESTAMPS,
    TIMESTAMPS_WITHOUT_CLOCK,
    TIMESTAMPS_WITH_HOSTS_CLOCK, /* rte_eth_read_clock() answers, but not in their ticks */
    TIMESTAMPS_WITH_CLOCK,
};

struct contract {
    const char *label;
    const char *driver_name;
    uint16_t vendor;
    uint16_t device;
    unsigned rules;
    uint16_t max_mtu; /* UINT16_MAX if it leaves that to ethdev */
    uint32_t max_rx_pktlen;
    uint16_t link_mtu; /* the most that a user may expect to set */
    uint16_t ring_step;
    uint16_t most_ring;
    enum list_manner list;
    int list_size;
    int mac_slots; /* for rte_eth_dev_mac_addr_add(), beside its own address; 0 if it has none */
    enum clock_manner clock;
    const char *keys; /* of the arguments that it accepts, of those that the tests may give */
};

/* Ends with {0}. */
extern const struct contract contracts[];

const struct contract *contract_of(const char *label);
