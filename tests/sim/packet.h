/* Ethernet frames as the simulator reads and writes them, with no code shared with the net. */
#pragma once

#include "dpdk_driver/base/address.h"
#include "dpdk_driver/protocol/wire.h"

#define SIM_MAC_LENGTH 6
#define SIM_ETHERNET_HEADER 14
#define SIM_IP_HEADERS (SIM_ETHERNET_HEADER + 20)
#define SIM_UDP_HEADERS (SIM_IP_HEADERS + 8)
#define SIM_MAX_PACKET 1518
#define SIM_ARP_LENGTH 60

/* Aeron's frames, told apart further than their types do. */
enum sim_kind {
    SIM_ANY,
    SIM_DATA, /* or padding */
    SIM_HEARTBEAT,
    SIM_SETUP,
    SIM_STATUS,
    SIM_SETUP_REQUEST, /* an eliciting status message */
    SIM_NAK,
    SIM_ERROR,
    SIM_RTT,
    SIM_RESPONSE_SETUP,
    SIM_UNKNOWN,
};

struct sim_datagram {
    struct rj_address source;
    struct rj_address destination;
    enum sim_kind kind;
    int32_t length;
    int dscp;
    union rj_wire_frame frame; /* the first */
};

/* From "a.b.c.d" or "a.b.c.d:port". */
struct rj_address sim_address(const char *text);

/* Every NIC's MAC follows from its IP address. */
void sim_mac_of(uint32_t ipv4, uint8_t *mac);

bool sim_packet_is_ipv4(const uint8_t *packet);

/* False unless the packet is a UDP datagram, or the first fragment of one. */
bool sim_packet_read(const uint8_t *packet, int32_t length, struct sim_datagram *datagram);

/* Returns the packet's length. */
int32_t sim_packet_write_udp(uint8_t *packet, const struct rj_address *source,
                             const struct rj_address *destination, const void *payload,
                             int32_t length);

/* The address that an ARP request asks for, or 0. `asker` is given its sender's. */
uint32_t sim_packet_arp_question(const uint8_t *packet, int32_t length, uint32_t *asker);
void sim_packet_write_arp(uint8_t *packet, bool is_reply, uint32_t source, uint32_t target);

void sim_datagram_describe(const struct sim_datagram *datagram, char *text, size_t size);
