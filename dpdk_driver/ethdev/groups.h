/* The multicast groups that a port's sockets have joined. Any thread but a polling one may use it,
 * and none waits for a device. */
#pragma once

#include <pthread.h>

#include "dpdk_driver/ethdev/device_config.h"

/* Starts as all zeros. Each join has an entry, so a group may be there several times. */
struct rj_groups {
    pthread_mutex_t lock;
    struct rj_vlan_address *addresses;
    size_t count;
    bool has_changed;
};

/* False if memory is short. */
bool rj_groups_join(struct rj_groups *groups, struct rj_vlan_address address);
void rj_groups_leave(struct rj_groups *groups, struct rj_vlan_address address);

/* Whether there has been a join or a leave since the last call. */
bool rj_groups_take_change(struct rj_groups *groups);

/* A copy, to be released with free(). NULL if memory is short. */
struct rj_vlan_address *rj_groups_copy(struct rj_groups *groups, size_t *count);

void rj_groups_free(struct rj_groups *groups);
