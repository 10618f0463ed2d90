/* How outgoing Ethernet frames are laid out and written.
 *
 * A UDP payload starts exactly at the end of the mbuf's headroom, on a cache line, and the headers
 * lie before it. So the IP header is always in one place, with or without a VLAN tag. */
#pragma once

#include <rte_ether.h>
#include <rte_ip.h>
#include <rte_mbuf.h>
#include <rte_udp.h>

#include "dpdk_driver/net/path.h"
#include "dpdk_driver/net/trunks.h"

#define RJ_IP_HEADER_LENGTH 20
#define RJ_TRANSPORT_HEADER_LENGTH 8 /* UDP's, and that of an ICMP echo */
#define RJ_IP_AND_TRANSPORT_LENGTH (RJ_IP_HEADER_LENGTH + RJ_TRANSPORT_HEADER_LENGTH)
#define RJ_LEAST_ETHERNET_PAYLOAD 46
#define RJ_LEAST_MTU 576
#define RJ_MOST_FRAGMENTS 120 /* of the longest datagram, at the least MTU */
#define RJ_UNICAST_TTL 64

/* All that precedes a payload. The link header is at the end of `link`. */
struct rj_headers {
    uint8_t link_length; /* Ethernet, and any VLAN tag */
    uint8_t link[19];
    struct rte_ipv4_hdr ip;
    struct rte_udp_hdr udp;
};
RJ_ASSERT_SIZE(rj_headers, 48);
_Static_assert(RTE_PKTMBUF_HEADROOM >= sizeof(struct rj_headers), "DPDK's headroom is too small");

static inline struct rj_headers *rj_packet_headers(struct rte_mbuf *packet)
{
    return (struct rj_headers *)((uint8_t *)packet->buf_addr + RTE_PKTMBUF_HEADROOM) - 1;
}

/* Where the IP or ARP header goes. */
static inline uint8_t *rj_packet_network(struct rte_mbuf *packet)
{
    return (uint8_t *)rj_packet_headers(packet) + offsetof(struct rj_headers, ip);
}

/* Sets the mbuf's bounds around its link header and `length` bytes more, and pads it. */
static inline void rj_packet_seal(struct rte_mbuf *packet, size_t length)
{
    uint8_t link_length = rj_packet_headers(packet)->link_length;
    if (rj_unlikely(length < RJ_LEAST_ETHERNET_PAYLOAD)) {
        memset(rj_packet_network(packet) + length, 0, RJ_LEAST_ETHERNET_PAYLOAD - length);
        length = RJ_LEAST_ETHERNET_PAYLOAD;
    }
    packet->data_off = (uint16_t)(RTE_PKTMBUF_HEADROOM - RJ_IP_AND_TRANSPORT_LENGTH - link_length);
    packet->data_len = (uint16_t)(length + link_length);
    packet->pkt_len = packet->data_len;
    packet->tx_offload = rte_mbuf_tx_offload(link_length, RJ_IP_HEADER_LENGTH, 0, 0, 0, 0, 0);
}

static inline bool rj_ipv4_is_multicast(uint32_t address)
{
    return rte_be_to_cpu_32(address) >> 28 == 0xe;
}

/* The sum of UDP's pseudo-header, but for the length. */
static inline uint64_t rj_packet_pseudo_sum(const struct rte_ipv4_hdr *ip)
{
    return (uint64_t)ip->src_addr + ip->dst_addr + RTE_BE16(IPPROTO_UDP);
}

static inline void rj_headers_set_mac(struct rj_headers *headers, const uint8_t *mac)
{
    memcpy(headers->link + sizeof(headers->link) - headers->link_length, mac, RJ_MAC_LENGTH);
}

/* 0 if they are untagged. */
static inline uint16_t rj_headers_vlan(const struct rj_headers *headers)
{
    const uint8_t *tag = headers->link + sizeof(headers->link) - RTE_VLAN_HLEN;
    return (uint16_t)(headers->link_length > RTE_ETHER_HDR_LEN
                          ? (tag[0] << 8 | tag[1]) & RJ_VLAN_ID_MASK
                          : 0);
}

/* Writes the link header alone. `type` is in host order. */
void rj_headers_set_link(struct rj_headers *headers, const struct rj_path *path, uint16_t vlan,
                         const uint8_t *mac, uint16_t type);

/* Starts an IPv4 packet from the interface's first address. Its lengths, id, checksums and
 * transport header are zero, and so is the destination MAC unless `destination` is a group. */
void rj_headers_init(struct rj_headers *headers, const struct rj_path *path,
                     const struct rj_interface *interface, uint32_t destination, uint8_t protocol,
                     uint8_t ttl);

/* The number of frames that carry a transport header and `length` bytes more. */
int rj_packet_count(const struct rj_path *path, size_t length);

/* Writes them. `headers` has the id, and a finished transport header. */
void rj_packet_write_all(struct rte_mbuf **packets, const struct rj_path *path,
                         const struct rj_headers *headers, const uint8_t *body, size_t length);
