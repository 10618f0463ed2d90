/* ARP's packets (RFC 826), with announcements and the detection of conflicts (RFC 5227). */
#pragma once

#include "dpdk_driver/net/path.h"

struct rj_lane;

/* On any lane. A NULL `mac` asks everyone. */
void rj_arp_request(struct rj_lane *lane, const struct rj_path *path, uint32_t address,
                    const uint8_t *mac);

/* The rest are for the receiver's lane. */
void rj_arp_input(struct rj_lane *lane, const struct rj_path *path, const uint8_t *bytes,
                  size_t length);
void rj_arp_link_up(struct rj_lane *lane, const struct rj_path *path);
void rj_arp_tick(struct rj_lane *lane, const struct rj_path *path);
