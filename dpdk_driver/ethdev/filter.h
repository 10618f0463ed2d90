/* The multicast filter of one ethdev, kept in the manner of its PMD's row. A group that is in the
 * filter stays there until it is left, whatever else is joined. */
#pragma once

#include "dpdk_driver/ethdev/device_config.h"
#include "dpdk_driver/ethdev/ethdev.h"

/* Starts as all zeros. */
struct rj_filter {
    struct rj_filter_entry *entries; /* in the order of their keys */
    size_t count;
};

enum rj_filter_result {
    RJ_FILTER_COMPLETE,
    RJ_FILTER_FULL,   /* some groups will come only if the device takes all multicast */
    RJ_FILTER_FAILED, /* some will not come at all, and the fault says why. Try again later */
};

/* Brings a started ethdev's filter to `groups`, which may have repeats. */
enum rj_filter_result rj_filter_update(struct rj_filter *filter, const struct rj_ethdev *ethdev,
                                       const struct rj_vlan_address *groups, size_t count,
                                       struct rj_fault *fault);

/* Before the ethdev is stopped. It asks nothing of the device, which may be dead; the flow rules of
 * an isolated one are the caller's to flush. */
void rj_filter_forget(struct rj_filter *filter, const struct rj_ethdev *ethdev);
