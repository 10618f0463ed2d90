#include "tests/unit/net/wire.h"

#include <netinet/in.h>

#include "dpdk_driver/base/random.h"
#include "tests/support/check.h"

uint64_t wire_get(const uint8_t *bytes, int size)
{
    uint64_t value = 0;
    for (int index = 0; index < size; index++) {
        value = value << 8 | bytes[index];
    }
    return value;
}

void wire_put(uint8_t *bytes, int size, uint64_t value)
{
    for (int index = size - 1; index >= 0; index--, value >>= 8) {
        bytes[index] = (uint8_t)value;
    }
}

uint16_t wire_sum(uint32_t start, const uint8_t *bytes, size_t length)
{
    uint64_t sum = start;
    for (size_t index = 0; index < length; index++) {
        sum += index % 2 == 0 ? bytes[index] * 256U : bytes[index];
    }
    while (sum > 0xffff) {
        sum = (sum & 0xffff) + (sum >> 16);
    }
    return (uint16_t)sum;
}

uint16_t wire_pseudo_sum(uint32_t source, uint32_t destination, size_t udp_length)
{
    uint8_t pseudo[12];
    wire_put(pseudo, 4, source);
    wire_put(pseudo + 4, 4, destination);
    wire_put(pseudo + 8, 2, IPPROTO_UDP);
    wire_put(pseudo + 10, 2, udp_length);
    return wire_sum(0, pseudo, sizeof(pseudo));
}

uint64_t wire_mac(uint32_t address)
{
    return IN_MULTICAST(address) ? UINT64_C(0x01005e000000) | (address & 0x7fffff)
                                 : UINT64_C(0x020000000000) | address;
}

const uint8_t *wire_pattern(void)
{
    static uint8_t pattern[65536];
    static struct rj_random random;
    if (random.state == 0) {
        for (size_t index = 0; index < sizeof(pattern); index++) {
            pattern[index] = (uint8_t)rj_random_next(&random);
        }
    }
    return pattern;
}

static size_t ip_header_length(const struct frame *frame)
{
    return (size_t)(frame->bytes[AT_IP] & 0xf) * 4;
}

void wire_redo_ip_checksum(struct frame *frame)
{
    wire_put(frame->bytes + AT_IP_CHECKSUM, 2, 0);
    wire_put(frame->bytes + AT_IP_CHECKSUM, 2,
             (uint16_t)~wire_sum(0, frame->bytes + AT_IP, ip_header_length(frame)));
}

struct frame wire_ip(uint32_t source, uint32_t destination, uint8_t protocol, const uint8_t *body,
                     size_t length)
{
    struct frame frame = {.length = AT_TRANSPORT + length};
    wire_put(frame.bytes, 6, wire_mac(destination));
    wire_put(frame.bytes + AT_SOURCE_MAC, 6, wire_mac(source));
    wire_put(frame.bytes + AT_TYPE, 2, TYPE_IPV4);
    frame.bytes[AT_IP] = 0x45;
    wire_put(frame.bytes + AT_IP_LENGTH, 2, 20 + length);
    frame.bytes[AT_TTL] = 64;
    frame.bytes[AT_PROTOCOL] = protocol;
    wire_put(frame.bytes + AT_SOURCE, 4, source);
    wire_put(frame.bytes + AT_DESTINATION, 4, destination);
    memcpy(frame.bytes + AT_TRANSPORT, body, length);
    wire_redo_ip_checksum(&frame);
    return frame;
}

void wire_udp_body(uint8_t *body, uint32_t source, uint32_t destination, uint16_t port,
                   size_t length)
{
    wire_put(body, 2, 5000);
    wire_put(body + 2, 2, port);
    wire_put(body + 4, 2, 8 + length);
    wire_put(body + 6, 2, 0);
    memcpy(body + 8, wire_pattern(), length);
    uint16_t sum = wire_sum(wire_pseudo_sum(source, destination, 8 + length), body, 8 + length);
    wire_put(body + 6, 2, sum == 0xffff ? sum : (uint16_t)~sum);
}

struct frame wire_udp(uint32_t source, uint32_t destination, uint16_t port, size_t length)
{
    uint8_t body[LONGEST_FRAME];
    wire_udp_body(body, source, destination, port, length);
    return wire_ip(source, destination, IPPROTO_UDP, body, 8 + length);
}

struct frame wire_arp(int operation, uint64_t sender_mac, uint32_t sender, uint32_t target)
{
    struct frame frame = {.length = 42};
    wire_put(frame.bytes, 6, operation == ARP_REPLY ? wire_mac(target) : EVERYONE);
    wire_put(frame.bytes + AT_SOURCE_MAC, 6, sender_mac);
    wire_put(frame.bytes + AT_TYPE, 8, UINT64_C(0x0806000108000604));
    wire_put(frame.bytes + AT_ARP_OPERATION, 2, (uint64_t)operation);
    wire_put(frame.bytes + AT_ARP_SENDER_MAC, 6, sender_mac);
    wire_put(frame.bytes + AT_ARP_SENDER, 4, sender);
    wire_put(frame.bytes + AT_ARP_TARGET_MAC, 6, operation == ARP_REPLY ? wire_mac(target) : 0);
    wire_put(frame.bytes + AT_ARP_TARGET, 4, target);
    return frame;
}

void wire_insert(struct frame *frame, size_t offset, size_t length)
{
    memmove(frame->bytes + offset + length, frame->bytes + offset, frame->length - offset);
    memset(frame->bytes + offset, 0, length);
    frame->length += length;
}

void wire_tag(struct frame *frame, uint16_t tag)
{
    wire_insert(frame, AT_TYPE, 4);
    wire_put(frame->bytes + AT_TYPE, 2, TYPE_VLAN);
    wire_put(frame->bytes + AT_TYPE + 2, 2, tag);
}

void wire_check_ip(const struct frame *frame)
{
    assert_int_equal(FIELD(frame, AT_TYPE, 2), TYPE_IPV4);
    assert_int_equal(frame->bytes[AT_IP] >> 4, 4);
    assert_int_equal(wire_sum(0, frame->bytes + AT_IP, ip_header_length(frame)), 0xffff);
    size_t end = AT_IP + FIELD(frame, AT_IP_LENGTH, 2);
    assert_int_equal(frame->length, end < 60 ? 60 : end);
    for (; end < frame->length; end++) {
        assert_int_equal(frame->bytes[end], 0);
    }
}

void wire_check_udp(const struct frame *frame, size_t length)
{
    wire_check_ip(frame);
    assert_int_equal(frame->bytes[AT_PROTOCOL], IPPROTO_UDP);
    assert_int_equal(FIELD(frame, AT_FRAGMENT, 2), 0);
    assert_int_equal(FIELD(frame, AT_IP_LENGTH, 2), 28 + length);
    assert_int_equal(FIELD(frame, AT_UDP_LENGTH, 2), 8 + length);
    assert_int_not_equal(FIELD(frame, AT_UDP_CHECKSUM, 2), 0);
    uint16_t pseudo = wire_pseudo_sum((uint32_t)FIELD(frame, AT_SOURCE, 4),
                                      (uint32_t)FIELD(frame, AT_DESTINATION, 4), 8 + length);
    assert_int_equal(wire_sum(pseudo, frame->bytes + AT_TRANSPORT, 8 + length), 0xffff);
    assert_memory_equal(frame->bytes + AT_PAYLOAD, wire_pattern(), length);
}
