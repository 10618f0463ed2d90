#include "dpdk_driver/net/packet.h"

#include "dpdk_driver/net/checksum.h"

static uint8_t *put_16(uint8_t *at, uint16_t value)
{
    at[0] = (uint8_t)(value >> 8);
    at[1] = (uint8_t)value;
    return at + 2;
}

void rj_headers_set_link(struct rj_headers *headers, const struct rj_path *path, uint16_t vlan,
                         const uint8_t *mac, uint16_t type)
{
    headers->link_length = RTE_ETHER_HDR_LEN + (vlan != 0 ? RTE_VLAN_HLEN : 0);
    rj_headers_set_mac(headers, mac);
    uint8_t *at = headers->link + sizeof(headers->link) - headers->link_length + RJ_MAC_LENGTH;
    memcpy(at, path->port->mac, RJ_MAC_LENGTH);
    at += RJ_MAC_LENGTH;
    if (vlan != 0) {
        at = put_16(at, RTE_ETHER_TYPE_VLAN);
        at = put_16(at, vlan);
    }
    put_16(at, type);
}

void rj_headers_init(struct rj_headers *headers, const struct rj_path *path,
                     const struct rj_interface *interface, uint32_t destination, uint8_t protocol,
                     uint8_t ttl)
{
    memset(headers, 0, sizeof(*headers));
    uint8_t mac[RJ_MAC_LENGTH] = {0};
    if (rj_ipv4_is_multicast(destination)) {
        /* 01:00:5e, and the low 23 bits of the group (RFC 1112). */
        uint32_t group = rte_be_to_cpu_32(destination);
        put_16(put_16(put_16(mac, 0x0100), 0x5e00 | (group >> 16 & 0x7f)), (uint16_t)group);
    }
    rj_headers_set_link(headers, path, interface->vlan, mac, RTE_ETHER_TYPE_IPV4);
    /* "Don't fragment" stays clear: with no path MTU discovery, routers must be free to. */
    headers->ip.version_ihl = RTE_IPV4_VHL_DEF;
    headers->ip.type_of_service = (uint8_t)(interface->dscp << 2);
    headers->ip.time_to_live = ttl;
    headers->ip.next_proto_id = protocol;
    headers->ip.src_addr = interface->addresses[0].address;
    headers->ip.dst_addr = destination;
}

/* The bytes of a datagram in each of its frames. */
static size_t piece_length(const struct rj_path *path, size_t total)
{
    size_t room = path->port->mtu - (size_t)RJ_IP_HEADER_LENGTH;
    return total <= room ? total : room - room % RTE_IPV4_HDR_OFFSET_UNITS;
}

int rj_packet_count(const struct rj_path *path, size_t length)
{
    size_t total = RJ_TRANSPORT_HEADER_LENGTH + length;
    size_t piece = piece_length(path, total);
    return (int)((total + piece - 1) / piece);
}

void rj_packet_write_all(struct rte_mbuf **packets, const struct rj_path *path,
                         const struct rj_headers *headers, const uint8_t *body, size_t length)
{
    size_t total = RJ_TRANSPORT_HEADER_LENGTH + length;
    size_t piece = piece_length(path, total);
    for (size_t offset = 0; offset < total; offset += piece) {
        struct rte_mbuf *packet = *packets++;
        bool is_last = offset + piece >= total;
        size_t size = is_last ? total - offset : piece;
        *rj_packet_headers(packet) = *headers;
        /* After the first fragment, the body takes the transport header's place. */
        size_t header = offset == 0 ? RJ_TRANSPORT_HEADER_LENGTH : 0;
        memcpy(rj_packet_network(packet) + RJ_IP_HEADER_LENGTH + header,
               body + (offset + header - RJ_TRANSPORT_HEADER_LENGTH), size - header);

        struct rte_ipv4_hdr *ip = &rj_packet_headers(packet)->ip;
        ip->total_length = rte_cpu_to_be_16((uint16_t)(RJ_IP_HEADER_LENGTH + size));
        ip->fragment_offset = rte_cpu_to_be_16(
            (uint16_t)(offset / RTE_IPV4_HDR_OFFSET_UNITS | (is_last ? 0 : RTE_IPV4_HDR_MF_FLAG)));
        ip->hdr_checksum = rj_checksum_finish(rj_checksum_header(ip, RJ_IP_HEADER_LENGTH));
        rj_packet_seal(packet, RJ_IP_HEADER_LENGTH + size);
    }
}
