#include "tests/sim/packet.h"

#include <arpa/inet.h>
#include <net/ethernet.h>
#include <netinet/if_ether.h>
#include <netinet/ip.h>
#include <netinet/udp.h>
#include <stdio.h>
#include <stdlib.h>

#define TIME_TO_LIVE 64

struct __attribute__((packed)) udp_packet {
    struct ether_header ethernet;
    struct iphdr ip;
    struct udphdr udp;
};

struct __attribute__((packed)) arp_packet {
    struct ether_header ethernet;
    struct ether_arp arp;
};

struct rj_address sim_address(const char *text)
{
    char host[INET_ADDRSTRLEN];
    size_t host_length = strcspn(text, ":");
    snprintf(host, sizeof(host), "%.*s", (int)host_length, text);
    long port = text[host_length] == ':' ? strtol(text + host_length + 1, NULL, 10) : 0;
    return rj_address_ipv4(inet_addr(host), (uint16_t)port);
}

void sim_mac_of(uint32_t ipv4, uint8_t *mac)
{
    memcpy(mac + 2, &ipv4, sizeof(ipv4));
    bool is_group = IN_MULTICAST(ntohl(ipv4));
    mac[0] = is_group ? 0x01 : 0x02;
    mac[1] = 0;
    if (is_group) {
        mac[2] = 0x5e;
        mac[3] &= 0x7f;
    }
}

bool sim_packet_is_ipv4(const uint8_t *packet)
{
    return ((const struct ether_header *)packet)->ether_type == htons(ETHERTYPE_IP);
}

static enum sim_kind kind_of(const struct rj_wire_header *header)
{
    switch (header->type) {
    case RJ_FRAME_PAD:
    case RJ_FRAME_DATA:
        return header->length == 0 ? SIM_HEARTBEAT : SIM_DATA;
    case RJ_FRAME_SETUP:
        return SIM_SETUP;
    case RJ_FRAME_STATUS:
        return (header->flags & RJ_STATUS_FLAG_SEND_SETUP) != 0 ? SIM_SETUP_REQUEST : SIM_STATUS;
    case RJ_FRAME_NAK:
        return SIM_NAK;
    case RJ_FRAME_ERROR:
        return SIM_ERROR;
    case RJ_FRAME_RTT:
        return SIM_RTT;
    case RJ_FRAME_RESPONSE_SETUP:
        return SIM_RESPONSE_SETUP;
    default:
        return SIM_UNKNOWN;
    }
}

bool sim_packet_read(const uint8_t *packet, int32_t length, struct sim_datagram *datagram)
{
    const struct udp_packet *headers = (const struct udp_packet *)packet;
    if (length < SIM_UDP_HEADERS || !sim_packet_is_ipv4(packet) ||
        headers->ip.protocol != IPPROTO_UDP || (ntohs(headers->ip.frag_off) & IP_OFFMASK) != 0) {
        return false;
    }
    *datagram = (struct sim_datagram){
        .source = rj_address_ipv4(headers->ip.saddr, ntohs(headers->udp.source)),
        .destination = rj_address_ipv4(headers->ip.daddr, ntohs(headers->udp.dest)),
        .length = ntohs(headers->udp.len) - (int32_t)sizeof(headers->udp),
        .dscp = headers->ip.tos >> 2,
    };
    int64_t present = rj_min(datagram->length, length - SIM_UDP_HEADERS);
    memcpy(&datagram->frame, packet + SIM_UDP_HEADERS,
           (size_t)rj_min(present, sizeof(datagram->frame)));
    datagram->kind = kind_of(&datagram->frame.header);
    return true;
}

static uint16_t checksum(const uint8_t *bytes, size_t length)
{
    uint32_t sum = 0;
    for (size_t at = 0; at < length; at += 2) {
        sum += (uint32_t)(bytes[at] << 8 | bytes[at + 1]);
    }
    sum = (sum & UINT16_MAX) + (sum >> 16);
    return htons((uint16_t) ~(sum + (sum >> 16)));
}

int32_t sim_packet_write_udp(uint8_t *packet, const struct rj_address *source,
                             const struct rj_address *destination, const void *payload,
                             int32_t length)
{
    struct udp_packet *headers = (struct udp_packet *)packet;
    int32_t total = SIM_UDP_HEADERS + length;
    *headers = (struct udp_packet){
        .ethernet.ether_type = htons(ETHERTYPE_IP),
        .ip = {.version = IPVERSION,
               .ihl = sizeof(struct iphdr) / sizeof(uint32_t),
               .tot_len = htons((uint16_t)(total - SIM_ETHERNET_HEADER)),
               .ttl = TIME_TO_LIVE,
               .protocol = IPPROTO_UDP,
               .saddr = source->ipv4,
               .daddr = destination->ipv4},
    };
    headers->udp.source = htons(source->port);
    headers->udp.dest = htons(destination->port);
    headers->udp.len = htons((uint16_t)(sizeof(struct udphdr) + (size_t)length));
    headers->ip.check = checksum(packet + SIM_ETHERNET_HEADER, sizeof(struct iphdr));
    sim_mac_of(destination->ipv4, packet);
    sim_mac_of(source->ipv4, packet + SIM_MAC_LENGTH);
    memcpy(packet + SIM_UDP_HEADERS, payload, (size_t)length);
    return total;
}

uint32_t sim_packet_arp_question(const uint8_t *packet, int32_t length, uint32_t *asker)
{
    const struct arp_packet *question = (const struct arp_packet *)packet;
    uint32_t target = 0;
    if (length >= (int32_t)sizeof(*question) &&
        question->ethernet.ether_type == htons(ETHERTYPE_ARP) &&
        question->arp.arp_op == htons(ARPOP_REQUEST)) {
        memcpy(&target, question->arp.arp_tpa, sizeof(target));
        memcpy(asker, question->arp.arp_spa, sizeof(*asker));
    }
    return target;
}

void sim_packet_write_arp(uint8_t *packet, bool is_reply, uint32_t source, uint32_t target)
{
    struct arp_packet *frame = memset(packet, 0, SIM_ARP_LENGTH);
    frame->ethernet.ether_type = htons(ETHERTYPE_ARP);
    frame->arp.ea_hdr =
        (struct arphdr){htons(ARPHRD_ETHER), htons(ETHERTYPE_IP), SIM_MAC_LENGTH, sizeof(source),
                        htons(is_reply ? ARPOP_REPLY : ARPOP_REQUEST)};
    sim_mac_of(target, frame->ethernet.ether_dhost);
    sim_mac_of(source, frame->ethernet.ether_shost);
    sim_mac_of(source, frame->arp.arp_sha);
    sim_mac_of(target, frame->arp.arp_tha);
    memcpy(frame->arp.arp_spa, &source, sizeof(source));
    memcpy(frame->arp.arp_tpa, &target, sizeof(target));
}

void sim_datagram_describe(const struct sim_datagram *datagram, char *text, size_t size)
{
    static const char *const names[] = {"",       "DATA",           "HEARTBEAT", "SETUP",
                                        "STATUS", "SETUP REQUEST",  "NAK",       "ERROR",
                                        "RTT",    "RESPONSE SETUP", "UNKNOWN"};
    const union rj_wire_frame *frame = &datagram->frame;
    struct rj_nak_frame shown = frame->nak; /* a status message has its fields in the same places */
    if (datagram->kind == SIM_DATA || datagram->kind == SIM_HEARTBEAT ||
        datagram->kind == SIM_SETUP) {
        shown.session_id = frame->data.session_id;
        shown.stream_id = frame->data.stream_id;
        shown.term_id = datagram->kind == SIM_SETUP ? frame->setup.term_id : frame->data.term_id;
        shown.term_offset = frame->data.term_offset;
        shown.length = datagram->length;
    }
    snprintf(text, size, "%s > %s %s %02x stream %d session %d at %d:%d +%d",
             rj_address_format(&datagram->source).text,
             rj_address_format(&datagram->destination).text, names[datagram->kind],
             frame->header.flags, shown.stream_id, shown.session_id, shown.term_id,
             shown.term_offset, shown.length);
}
