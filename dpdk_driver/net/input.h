/* The receiver's side of the net: it checks and sorts what arrives, and keeps each port's state. */
#pragma once

#include "dpdk_driver/net/igmp.h"

/* By DPDK port. */
struct rj_input {
    uint32_t link_epoch;
    struct rj_igmp igmp;
    struct rj_reassembly *reassembly;
};

/* Takes over Ethernet frames from a DPDK port, or noted payloads from the kernel. */
void rj_input_burst(struct rj_net_agent *agent, const struct rj_path *path,
                    struct rte_mbuf **packets, int count);

/* Takes over a frame that this driver made, for its own address or group on `path`. Its link
 * header has the VLAN. */
void rj_input_local(struct rj_net_agent *agent, const struct rj_path *path,
                    struct rte_mbuf *packet);
