/* ARP's packets (RFC 826), and the detection of conflicts (RFC 5227). For the receiver. */
#pragma once

#include "dpdk_driver/net/agent.h"

/* A NULL `mac` broadcasts it, and one for our own address announces that. With no link, mbuf or
 * room, the request is lost. */
void rj_arp_request(struct rj_net_agent *agent, const struct rj_interface *interface,
                    uint32_t address, const uint8_t *mac);

/* Answers a request for an address of the interface. True if the packet gave another host's MAC. */
bool rj_arp_input(struct rj_net_agent *agent, const struct rj_interface *interface,
                  const uint8_t *bytes, size_t length, struct rj_static_neighbour *heard);
