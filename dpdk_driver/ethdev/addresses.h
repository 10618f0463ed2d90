/* Has a device take what is sent to its port's addresses: their VLANs go in its filter, and an
 * isolated one gets a flow rule for each address. For the thread that may work the device. */
#pragma once

#include "dpdk_driver/ethdev/setup.h"

/* The flow rules of an isolated device, in the order of its addresses. */
struct rj_address_rules {
    struct rte_flow *rules[RJ_COUNT_OF(((struct rj_device_addresses *)NULL)->entries)];
};

/* The ethdevs of a device that are in service: a bond and its members, or the device alone. */
struct rj_serving {
    int count;
    const struct rj_ethdev *ethdevs[RJ_DEVICE_MOST_MEMBERS + 1];
};

/* After a start: lets the VLANs of setup->config in. A refusal draws a warning. */
void rj_addresses_admit_vlans(const struct rj_setup *setup, const struct rj_ethdev *ethdev);

/* After the start of an isolated device. The rules last until rte_flow_flush(). */
bool rj_addresses_claim(const struct rj_setup *setup, uint16_t id, struct rj_address_rules *rules,
                        struct rj_fault *fault);

/* Adds to setup->config and to the device those of `wanted` that they lack. If the device refuses
 * one, the earlier ones stay. */
bool rj_addresses_add(struct rj_setup *setup, const struct rj_serving *serving,
                      struct rj_address_rules *rules, const struct rj_device_addresses *wanted,
                      struct rj_fault *fault);

/* Removes from both whatever is not `wanted`. */
void rj_addresses_keep_only(struct rj_setup *setup, const struct rj_serving *serving,
                            struct rj_address_rules *rules,
                            const struct rj_device_addresses *wanted);
