/* Checks and sorts what arrives, on the receiver. Each function takes over its packets. */
#pragma once

#include "dpdk_driver/net/path.h"

struct rj_net_agent;

/* Ethernet frames from a DPDK port, or noted payloads from the kernel. */
void rj_input_burst(struct rj_net_agent *agent, const struct rj_path *path,
                    struct rte_mbuf **packets, int count);

/* A frame that this driver made, for its own address or group on `path`. */
void rj_input_local(struct rj_net_agent *agent, const struct rj_path *path,
                    struct rte_mbuf *packet);
