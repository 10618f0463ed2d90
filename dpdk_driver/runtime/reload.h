/* Applies the live settings to a running driver, all or nothing.
 *
 *   1. What can fail or block is done first, beside what is in use: the devices take the new
 *      addresses as well as the old, and the logs that the new pool lacks are made.
 *   2. In one step on the conductor's thread, it is checked that no socket loses its address, and
 *      every part is switched over. So no command sees half of the change.
 *   3. Once the agents have followed, the side that lost is given up: the old, or after a refusal
 *      the new.
 *
 * driver->settings keeps the values that the driver started with. */
#pragma once

#include "dpdk_driver/runtime/driver.h"

enum rj_reload_result {
    RJ_RELOAD_APPLIED,
    RJ_RELOAD_FAILED,  /* for a device, memory or time */
    RJ_RELOAD_REFUSED, /* the settings do not fit the driver */
};

/* `before` is in force, and `after` differs from it only in live settings. For one thread at a
 * time, which is not an agent's. Unless it is applied, the fault says why. If it is, a fault with a
 * code holds a warning. */
enum rj_reload_result rj_reload(struct rj_driver *driver, const struct rj_settings *before,
                                const struct rj_settings *after, struct rj_fault *fault);
