/* One port of DPDK's: a whole device, a bond, or a bond's member. This finds or probes it, hears
 * its events, and gives it back. One thread at a time uses each. */
#pragma once

#include "dpdk_driver/base/wakeup.h"
#include "dpdk_driver/ethdev/device_string.h"
#include "dpdk_driver/ethdev/netdev.h"
#include "dpdk_driver/ethdev/pmd.h"

#define RJ_NO_ETHDEV UINT16_MAX

struct rte_device;

struct rj_ethdev {
    /* The owner sets these, and `id` to RJ_NO_ETHDEV, before it is first attached. */
    struct rj_device_string string;
    struct rj_wakeup *wakeup; /* signalled at each event */

    uint16_t id;
    const struct rj_pmd *pmd;
    const char *driver_name;
    struct rte_device *device;
    bool stays_probed;       /* somebody else made it, or its bus cannot probe it again */
    struct rj_netdev netdev; /* the owner opens it, if there is one; it is closed on detachment */

    /* Set on DPDK's threads, each with a release. The owner clears the first. */
    bool wants_reset;
    bool is_removed;
    bool is_recovering; /* by itself; it takes no command meanwhile */
};

/* Whether the string names a port that exists, and so needs no probing. A bare virtual name may
 * mean a device that EAL's arguments or the application made. */
bool rj_ethdev_exists(const struct rj_ethdev *ethdev);

/* False if the device is missing, unbound, in use, or refused by its PMD. */
bool rj_ethdev_attach(struct rj_ethdev *ethdev, struct rj_fault *fault);

/* No thread may be in a burst on it. Harmless if it is not attached. */
void rj_ethdev_detach(struct rj_ethdev *ethdev);

/* `speed` is in Mbit/s, and 0 if unknown. */
bool rj_ethdev_is_up(const struct rj_ethdev *ethdev, uint32_t *speed);

/* True unless `result`, a DPDK call's, is negative. The fault has what DPDK logged meanwhile. */
bool rj_ethdev_check(int result, const char *action, struct rj_fault *fault);
