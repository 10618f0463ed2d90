/* Frames written and read a byte at a time, sharing nothing with the code under test.
 * Addresses and all other values here are in host order. */
#pragma once

#include "shm/atomic.h"

#define IP(a, b, c, d) ((uint32_t)(a) << 24 | (uint32_t)((b) << 16 | (c) << 8 | (d)))
#define EVERYONE UINT64_C(0xffffffffffff)
#define LONGEST_FRAME 1536

/* Offsets in an untagged frame with no IP options. */
enum {
    AT_SOURCE_MAC = 6,
    AT_TYPE = 12,
    AT_IP = 14,
    AT_TOS = 15,
    AT_IP_LENGTH = 16,
    AT_IP_ID = 18,
    AT_FRAGMENT = 20,
    AT_TTL = 22,
    AT_PROTOCOL = 23,
    AT_IP_CHECKSUM = 24,
    AT_SOURCE = 26,
    AT_DESTINATION = 30,
    AT_TRANSPORT = 34,
    AT_UDP_DESTINATION = 36,
    AT_UDP_LENGTH = 38,
    AT_UDP_CHECKSUM = 40,
    AT_PAYLOAD = 42,
    AT_ARP_OPERATION = 20,
    AT_ARP_SENDER_MAC = 22,
    AT_ARP_SENDER = 28,
    AT_ARP_TARGET_MAC = 32,
    AT_ARP_TARGET = 38,
};

enum {
    TYPE_IPV4 = 0x0800,
    TYPE_ARP = 0x0806,
    TYPE_VLAN = 0x8100,
    ARP_REQUEST = 1,
    ARP_REPLY = 2,
    MORE_FRAGMENTS = 0x2000,
};

struct frame {
    size_t length;
    uint64_t flags; /* the mbuf's */
    uint16_t stripped_tag;
    int queue;
    uint8_t bytes[LONGEST_FRAME];
};

/* Big-endian fields of `size` bytes. */
uint64_t wire_get(const uint8_t *bytes, int size);
void wire_put(uint8_t *bytes, int size, uint64_t value);
#define FIELD(frame, offset, size) wire_get((frame)->bytes + (offset), (size))

/* RFC 1071, folded and not inverted. */
uint16_t wire_sum(uint32_t start, const uint8_t *bytes, size_t length);
uint16_t wire_pseudo_sum(uint32_t source, uint32_t destination, size_t udp_length);

/* Every unicast host's MAC follows from its address, and so does a group's. */
uint64_t wire_mac(uint32_t address);

/* Bytes that depend on their offset, of which there are 65536. */
const uint8_t *wire_pattern(void);

struct frame wire_ip(uint32_t source, uint32_t destination, uint8_t protocol, const uint8_t *body,
                     size_t length);
void wire_redo_ip_checksum(struct frame *frame);

/* Writes a UDP header and `length` bytes of the pattern, from port 5000. */
void wire_udp_body(uint8_t *body, uint32_t source, uint32_t destination, uint16_t port,
                   size_t length);
struct frame wire_udp(uint32_t source, uint32_t destination, uint16_t port, size_t length);
struct frame wire_arp(int operation, uint64_t sender_mac, uint32_t sender, uint32_t target);

/* Opens a gap of zeros. */
void wire_insert(struct frame *frame, size_t offset, size_t length);
void wire_tag(struct frame *frame, uint16_t tag);

/* Assert that a frame is sound, and that it holds `length` bytes of the pattern. */
void wire_check_ip(const struct frame *frame);
void wire_check_udp(const struct frame *frame, size_t length);
