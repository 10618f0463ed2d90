/* A device from its opening to its close: which ethdevs it has, their start and stop, and the way
 * back from a reset or a removal. Every call may block. One thread at a time makes them, while
 * others poll the port. */
#pragma once

#include "dpdk_driver/ethdev/addresses.h"
#include "dpdk_driver/ethdev/bond.h"
#include "dpdk_driver/ethdev/filter.h"
#include "dpdk_driver/ethdev/isolation.h"

/* An ethdev that carries packets: a bond's member, or else the device itself. */
struct rj_leaf {
    struct rj_ethdev ethdev;
    struct rj_filter filter;
    bool is_running;
};

struct rj_lifecycle {
    struct rj_bursts bursts;
    struct rj_setup setup;
    struct rj_ethdev *top; /* the one that is polled: `bond_ethdev`, or the only leaf's */
    struct rj_leaf leaves[RJ_DEVICE_MOST_MEMBERS];
    int leaf_count;
    bool has_link_interrupt;
    unsigned timer_lcore; /* whose timers the PMD uses; UINT_MAX if it has none */

    /* For some kinds only. */
    struct rj_ethdev bond_ethdev;
    struct rj_bond bond;
    struct rj_memif_link *memif;
    struct rj_copier copier;
    struct rj_address_rules address_rules;
};

/* `device` is all zeros. Events signal `wakeup`. Call rj_lifecycle_close() even after a failure. */
bool rj_lifecycle_open(struct rj_lifecycle *device, const struct rj_device_config *config,
                       struct rj_journal *journal, struct rj_wakeup *wakeup,
                       struct rj_fault *fault);
void rj_lifecycle_close(struct rj_lifecycle *device);

static inline bool rj_lifecycle_is_bond(const struct rj_lifecycle *device)
{
    return device->top == &device->bond_ethdev;
}

/* A memif has none, as it filters nothing. */
struct rj_serving rj_lifecycle_serving(const struct rj_lifecycle *device);

/* The calls below are for a thread that acts as `timer_lcore`, and not for a memif. */

/* Takes a running leaf out of service. One that was removed is given back to the kernel. */
void rj_lifecycle_take_down(struct rj_lifecycle *device, struct rj_leaf *leaf);

/* Resets a leaf that is down, or probes it again, and puts it in service with an empty filter.
 * After a failure it is still down, and the next call starts afresh. */
bool rj_lifecycle_bring_back(struct rj_lifecycle *device, struct rj_leaf *leaf,
                             struct rj_fault *fault);
