/* The steps that take one ethdev from its device string to a plan's configuration. Each may be done
 * again after a reset or a removal. */
#pragma once

#include "dpdk_driver/base/journal.h"
#include "dpdk_driver/ethdev/ethdev.h"
#include "dpdk_driver/ethdev/plan.h"

/* A port's settings, and what has been made of them. */
struct rj_setup {
    struct rj_device_config config;
    struct rj_device_plan plan;
    unsigned quirks;            /* of the PMD, or of all a bond's members */
    struct rj_journal *journal; /* for warnings */
};

/* Before af_packet or af_xdp is probed: opens ethdev->netdev, and fits the device's arguments and
 * the plan to it. False if the interface is missing, or has too low an MTU, or queue_count= is out
 * of range. */
bool rj_setup_interface(struct rj_setup *setup, struct rj_ethdev *ethdev, struct rj_fault *fault);

/* Before a memif is probed: fits its arguments and the plan to each other. */
void rj_setup_memif(struct rj_setup *setup, struct rj_device_string *string);

/* Configures a stopped ethdev and its queues, for `port`'s pool and NUMA node. Says in
 * `has_link_interrupt` whether a change of link will signal the ethdev's wake-up. */
bool rj_setup_configure(const struct rj_setup *setup, const struct rj_ethdev *ethdev,
                        const struct rj_port *port, bool *has_link_interrupt,
                        struct rj_fault *fault);

/* Has the ethdev receive for `mac`. A virtual function may come back from a reset with another. */
bool rj_setup_mac(const struct rj_ethdev *ethdev, const uint8_t mac[6], struct rj_fault *fault);

/* After a start: promiscuous mode and pause frames. A refusal draws a warning. */
void rj_setup_modes(const struct rj_setup *setup, const struct rj_ethdev *ethdev);

/* An LACP bond leaves each member its own address, while the switch may send by any of them. */
void rj_setup_share_mac(const struct rj_setup *setup, const struct rj_ethdev *member,
                        const uint8_t mac[6]);

/* One line of the log for each NIC: its PMD and its arguments, as DPDK has them. */
void rj_setup_report_nic(const struct rj_setup *setup, const struct rj_ethdev *ethdev);
