/* A port on a DPDK Ethernet device.
 *
 * Each device is tended by a thread of its own, which does all that may block: it follows the link,
 * keeps the multicast filter, reads statistics, resets a device that asks for it, and takes back
 * one that was removed. So a slow device holds up no other. */
#pragma once

#include <sched.h>

#include "dpdk_driver/base/journal.h"
#include "dpdk_driver/ethdev/device_config.h"
#include "dpdk_driver/port/port.h"
#include "shm/fault.h"

struct rj_device;

/* Needs rj_eal_start(), after rj_device_declare(). Returns with the device started; its link may
 * come up later. What was chosen, and later events, go to `journal`, which is NULL or shared
 * (rj_journal_share()). NULL if the device is missing, unbound, busy or cannot do what is asked. */
struct rj_device *rj_device_open(const struct rj_device_config *config, struct rj_journal *journal,
                                 struct rj_fault *fault);

/* No thread may be using the port, or hold one of its mbufs. NULL is ignored. */
void rj_device_close(struct rj_device *device);

struct rj_port *rj_device_port(struct rj_device *device);

/* Such as "net_ice". */
const char *rj_device_driver_name(const struct rj_device *device);

/* Starts the device's thread on `cpus`, or with NULL on the caller's. It publishes to `counters`,
 * the path's RJ_PORT_COUNTER_COUNT, until it is stopped. False if there can be no more threads. */
bool rj_device_start_tending(struct rj_device *device, struct rj_counter *counters,
                             const cpu_set_t *cpus, struct rj_fault *fault);

/* Waits for a reset that is under way. Harmless if there is no thread. NULL is ignored. */
void rj_device_stop_tending(struct rj_device *device);

/* Has an IPv4 group (network order) let through the device's filter soon, or no longer. Calls are
 * counted for each group and VLAN. Any thread but a polling one may call these; they do not wait
 * for the device. Other groups are not interrupted, and a group that may not arrive is reported. */
void rj_device_join(struct rj_device *device, uint16_t vlan, uint32_t group);
void rj_device_leave(struct rj_device *device, uint16_t vlan, uint32_t group);

/* The two halves of a change of addresses, between which the device takes both the old and the new.
 * They wait for the device, and for a reset that is under way, and interrupt no other address. A
 * device that is away gets them when it is back. False if the device refuses one. */
bool rj_device_add_addresses(struct rj_device *device, const struct rj_device_addresses *addresses,
                             struct rj_fault *fault);
void rj_device_keep_addresses(struct rj_device *device,
                              const struct rj_device_addresses *addresses);

/* Has the device, or a bond's members one after another, reset soon. Any thread may call it. */
void rj_device_request_reset(struct rj_device *device);
