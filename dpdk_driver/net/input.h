/* Checks and sorts what arrives, on the receiver's lane. Each function takes over its packets. */
#pragma once

#include "dpdk_driver/net/path.h"

struct rj_lane;

/* Ethernet frames from a DPDK port, or noted payloads from the kernel. */
void rj_input_burst(struct rj_lane *lane, const struct rj_path *path, struct rte_mbuf **packets,
                    int count);

/* A frame that this driver made, for its own address or group on `path`. */
void rj_input_local(struct rj_lane *lane, const struct rj_path *path, struct rte_mbuf *packet);
