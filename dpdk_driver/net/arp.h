/* ARP's packets (RFC 826), with announcements and the detection of conflicts (RFC 5227). */
#pragma once

#include "dpdk_driver/net/path.h"

struct rj_net_agent;

/* On any agent. A NULL `mac` asks everyone. */
void rj_arp_request(struct rj_net_agent *agent, const struct rj_path *path, uint32_t address,
                    const uint8_t *mac);

/* The rest are for the receiver. */
void rj_arp_input(struct rj_net_agent *agent, const struct rj_path *path, const uint8_t *bytes,
                  size_t length);
void rj_arp_link_up(struct rj_net_agent *agent, const struct rj_path *path);
void rj_arp_tick(struct rj_net_agent *agent, const struct rj_path *path);
