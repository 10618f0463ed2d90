/* The arguments that Ramjet adds to a NIC's own, and what EAL is told of each port beforehand.
 * These read /sys, and need no EAL. */
#pragma once

#include "dpdk_driver/eal/eal.h"
#include "dpdk_driver/ethdev/device_string.h"

/* Puts the arguments for latency of a PCI device's PMD before the user's own, leaving out those
 * that the user gave. Any other device is left as it is. */
void rj_device_add_latency_arguments(struct rj_device_string *leaf,
                                     const struct rj_device_config *config);

/* Before rj_eal_start(): adds what the device needs of EAL. At most RJ_MAX_PORTS times. A fault in
 * `config` is left for rj_device_open() to report. */
void rj_device_declare(const struct rj_device_config *config, struct rj_eal_devices *devices);
