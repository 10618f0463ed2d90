#include "dpdk_driver/net/input.h"

#include <rte_icmp.h>
#include <rte_prefetch.h>

#include "dpdk_driver/net/arp.h"
#include "dpdk_driver/net/neighbours.h"
#include "dpdk_driver/net/packet.h"
#include "dpdk_driver/net/reassembly.h"
#include "dpdk_driver/net/tx_queue.h"

#define FRAGMENT_FIELDS RTE_BE16(RTE_IPV4_HDR_MF_FLAG | RTE_IPV4_HDR_OFFSET_MASK)
#define ECHO_REPLY 0
#define ECHO_REQUEST 8

/* The way of a datagram is one function once compiled; all else is kept out of it. */
#define COLD static __attribute__((noinline))

/* A packet on its way up. `bytes` and `length` are what is still to be read. */
struct arrival {
    struct rj_net_agent *agent;
    const struct rj_path *path;
    const struct rj_interface *interface;
    struct rte_mbuf *packet;
    const uint8_t *bytes;
    size_t length;
    const struct rte_ipv4_hdr *ip;
    const uint8_t *source_mac; /* NULL if it comes from this driver */
    /* The mbuf's. A device's "bad" is checked again, as some say it of packets that they cannot
     * parse. "None", which has the "good" bit, means sound data with the checksum left out. */
    uint64_t flags;
    int64_t epoch_ns;
};

COLD void discard(const struct rj_path *path, struct rte_mbuf *packet, enum rj_port_counter reason)
{
    rj_path_count(path, reason);
    rte_pktmbuf_free(packet);
}

/* Warns of the first. On a virtual link the cause is usually a setting, and every datagram fails.
 */
COLD void discard_corrupt(struct rj_net_agent *agent, const struct rj_path *path,
                          struct rte_mbuf *packet, uint32_t source)
{
    if (rj_counter_get(&path->counters[RJ_PORT_BAD_CHECKSUMS]) == 0) {
        struct rj_address address = rj_address_ipv4(source, 0);
        rj_journal_write(agent->journal, RJ_SEVERITY_WARNING,
                         "port%d dropped a datagram from %s with a bad checksum; if that host "
                         "sends on a veth or tap, run `ethtool -K DEVICE tx off` there",
                         path->id, rj_address_format_host(&address).text);
    }
    discard(path, packet, RJ_PORT_BAD_CHECKSUMS);
}

/* DPDK's af_packet driver cuts a packet to its frame size. Every try at such a datagram fails
 * alike, so it warns. */
COLD void discard_cut_short(struct rj_net_agent *agent, const struct rj_path *path,
                            struct rte_mbuf *packet, size_t length)
{
    if (packet->data_len > path->port->mtu && rj_net_may_warn(agent, RJ_NET_WARNING_CUT_SHORT)) {
        rj_journal_write(agent->journal, RJ_SEVERITY_WARNING,
                         "port%d got only part of an IP packet of %zu bytes; lower the sender's "
                         "mtu, or with net_af_packet add a larger framesz to ramjet.port.%d.device",
                         path->id, length, path->id);
    }
    discard(path, packet, RJ_PORT_MALFORMED_PACKETS);
}

/* Hands on the agent's next datagram, and takes over one reference to its packet. */
RJ_INLINE void deliver(struct rj_net_agent *agent, const struct rj_path *path,
                       const struct rj_listener *listener, struct rte_mbuf *packet)
{
    struct rj_datagram *datagram = rj_net_next_datagram(agent);
    datagram->tag = listener->tag;
    if (rj_likely(listener->agent == RJ_NET_RECEIVER)) {
        if (rj_likely(agent->datagram_count < RJ_NET_MOST_DATAGRAMS)) {
            rj_net_keep_datagram(agent, packet);
            return;
        }
    } else {
        struct rj_net_message message = {RJ_NET_MESSAGE_DATAGRAM, path->id, packet,
                                         .datagram = *datagram};
        if (rj_net_hand_over(agent, listener->agent, &message)) {
            agent->moved++;
            return;
        }
    }
    discard(path, packet, RJ_PORT_HANDOVER_DROPS);
}

RJ_INLINE bool has_sound_checksum(const struct arrival *in, const struct rte_udp_hdr *udp,
                                  size_t length)
{
    if ((in->flags & RTE_MBUF_F_RX_L4_CKSUM_GOOD) != 0 || udp->dgram_cksum == 0) {
        return true;
    }
    return rj_checksum_holds(rj_packet_pseudo_sum(in->ip) + udp->dgram_len +
                             rj_checksum_header(udp, sizeof(*udp)) +
                             in->agent->checksummer.sum(in->bytes + sizeof(*udp), length));
}

/* A socket that listens on every port is to answer by the way that its peer came. */
COLD const struct rj_listener *find_wildcard(struct rj_net_agent *agent, struct rj_link link,
                                             const struct rte_ipv4_hdr *ip, struct rte_udp_hdr udp,
                                             const struct rj_listener *of_this_port)
{
    const struct rj_listener *listener =
        of_this_port != NULL
            ? of_this_port
            : rj_listeners_find_wildcard(agent->listeners, rte_be_to_cpu_16(udp.dst_port));
    if (listener != NULL) {
        rj_listeners_set_return_path(agent->listeners, ip->src_addr, rte_be_to_cpu_16(udp.src_port),
                                     link);
    }
    return listener;
}

/* The first, or NULL. */
RJ_INLINE const struct rj_listener *find_listener(const struct arrival *in, struct rte_udp_hdr udp)
{
    const struct rj_listeners *listeners = in->agent->listeners;
    uint32_t destination = in->ip->dst_addr;
    uint16_t port = rte_be_to_cpu_16(udp.dst_port);
    struct rj_link link = rj_link_of(in->path->id, in->interface->vlan);
    struct rj_link whole_port = rj_link_of(in->path->id, 0);
    if (rj_ipv4_is_multicast(destination)) {
        return rj_listeners_taking(
            rj_listeners_find(listeners, rj_path_key(link, destination, port)), in->ip->src_addr);
    }
    const struct rj_listener *listener =
        rj_listeners_find(listeners, rj_path_key(whole_port, destination, port));
    if (rj_likely(listener != NULL)) {
        return listener;
    }
    listener = rj_listeners_find(listeners, rj_path_key(whole_port, 0, port));
    bool needs_no_note = listener != NULL && (!listener->is_on_every_port ||
                                              in->agent->edition->counts[in->path->id] == 1);
    return needs_no_note ? listener : find_wildcard(in->agent, link, in->ip, udp, listener);
}

RJ_INLINE void input_udp(const struct arrival *in)
{
    const struct rj_path *path = in->path;
    struct rte_udp_hdr udp = {0};
    if (rj_likely(in->length >= sizeof(udp))) {
        memcpy(&udp, in->bytes, sizeof(udp));
    }
    size_t length = rte_be_to_cpu_16(udp.dgram_len);
    if (rj_unlikely(length < sizeof(udp) || length > in->length)) {
        discard(path, in->packet, RJ_PORT_MALFORMED_PACKETS);
        return;
    }
    length -= sizeof(udp);
    const struct rj_listener *listener = find_listener(in, udp);
    if (rj_unlikely(listener == NULL)) {
        bool is_group = rj_ipv4_is_multicast(in->ip->dst_addr);
        discard(path, in->packet, is_group ? RJ_PORT_IGNORED_PACKETS : RJ_PORT_NO_SOCKET_DROPS);
        return;
    }
    if (rj_unlikely(!has_sound_checksum(in, &udp, length))) {
        discard_corrupt(in->agent, path, in->packet, in->ip->src_addr);
        return;
    }
    rj_path_count(path, RJ_PORT_RECEIVED_DATAGRAMS);
    if (in->source_mac == NULL) {
        rj_path_count(path, RJ_PORT_LOCAL_DATAGRAMS);
    }
    do {
        const struct rj_listener *next =
            listener->group != 0
                ? rj_listeners_taking(rj_listeners_match(listener->next, listener->key),
                                      in->ip->src_addr)
                : NULL;
        if (next != NULL) {
            /* Before delivering, since another agent may free its reference at once. */
            rte_mbuf_refcnt_update(in->packet, 1);
        }
        struct rj_datagram *datagram = rj_net_next_datagram(in->agent);
        datagram->payload = in->bytes + sizeof(udp);
        datagram->length = (int32_t)length;
        datagram->epoch_ns = in->epoch_ns;
        rj_address_set_ipv4(&datagram->source, in->ip->src_addr, rte_be_to_cpu_16(udp.src_port));
        deliver(in->agent, path, listener, in->packet);
        listener = next;
    } while (listener != NULL);
}

/* The reply goes back the way that the request came, so a ping never adds to the ARP cache. */
static void answer_echo(const struct arrival *in)
{
    struct rj_net_agent *agent = in->agent;
    struct rj_tx_queue *tx_queue = &agent->tx_queues[in->path->id];
    struct rte_icmp_hdr echo;
    const uint8_t *body = in->bytes + sizeof(echo);
    size_t length = in->length - sizeof(echo);
    int count = rj_packet_count(in->path, length);
    struct rte_mbuf *packets[RJ_MOST_FRAGMENTS];
    if (tx_queue->is_behind || !rj_tx_queue_has_room(tx_queue, count) ||
        !rj_tx_queue_take_many(tx_queue, packets, count)) {
        return;
    }
    memcpy(&echo, in->bytes, sizeof(echo));
    echo.icmp_type = ECHO_REPLY;
    echo.icmp_cksum = 0;
    echo.icmp_cksum = rj_checksum_finish(rj_checksum_header(&echo, sizeof(echo)) +
                                         agent->checksummer.sum(body, length));
    struct rj_headers headers;
    rj_headers_init(&headers, in->path, in->interface, in->ip->src_addr, IPPROTO_ICMP,
                    RJ_UNICAST_TTL);
    rj_headers_set_mac(&headers, in->source_mac);
    headers.ip.src_addr = in->ip->dst_addr;
    headers.ip.packet_id = rj_net_next_ip_id(agent);
    memcpy(&headers.udp, &echo, sizeof(echo));
    rj_packet_write_all(packets, in->path, &headers, body, length);
    for (int index = 0; index < count; index++) {
        rj_tx_queue_add(agent, tx_queue, packets[index]);
    }
    rj_path_count(in->path, RJ_PORT_ECHO_REPLIES_SENT);
}

static void input_control(const struct arrival *in)
{
    const struct rj_path *path = in->path;
    uint8_t protocol = in->ip->next_proto_id;
    if (in->length < sizeof(struct rte_icmp_hdr)) {
        rj_path_count(path, RJ_PORT_MALFORMED_PACKETS);
    } else if (!rj_checksum_holds(in->agent->checksummer.sum(in->bytes, in->length))) {
        rj_path_count(path, RJ_PORT_BAD_CHECKSUMS);
    } else if (protocol == IPPROTO_IGMP) {
        rj_igmp_input(&in->agent->input[path->id].igmp, in->agent, in->interface->vlan, in->bytes,
                      in->length);
    } else if (in->bytes[0] == ECHO_REQUEST && in->source_mac != NULL &&
               (in->source_mac[0] & RTE_ETHER_GROUP_ADDR) == 0 &&
               !rj_ipv4_is_multicast(in->ip->dst_addr)) {
        answer_echo(in);
    } else {
        rj_path_count(path, RJ_PORT_IGNORED_PACKETS);
    }
    rte_pktmbuf_free(in->packet);
}

static void input_whole(const struct arrival *in)
{
    if (in->ip->next_proto_id == IPPROTO_UDP) {
        input_udp(in);
    } else {
        input_control(in);
    }
}

static void input_fragment(const struct arrival *in)
{
    struct rj_input *input = &in->agent->input[in->path->id];
    uint32_t destination = in->ip->dst_addr;
    if (rj_ipv4_is_multicast(destination) &&
        !rj_igmp_is_member(&input->igmp, in->interface->vlan, destination, in->ip->src_addr)) {
        discard(in->path, in->packet, RJ_PORT_IGNORED_PACKETS);
        return;
    }
    struct arrival whole = *in;
    whole.packet = rj_reassembly_add(input->reassembly, in->interface->vlan, in->ip, in->bytes,
                                     in->length, in->agent->now_ns);
    if (whole.packet != NULL) {
        whole.bytes = rte_pktmbuf_mtod(whole.packet, const uint8_t *);
        whole.length = whole.packet->data_len;
        whole.flags = 0; /* the device saw only pieces */
        input_whole(&whole);
    }
    rte_pktmbuf_free(in->packet);
}

/* It takes a copy, so that the caller's can stay in registers. */
COLD void input_unusual(struct arrival in)
{
    uint8_t protocol = in.ip->next_proto_id;
    if (protocol != IPPROTO_UDP && protocol != IPPROTO_ICMP && protocol != IPPROTO_IGMP) {
        discard(in.path, in.packet, RJ_PORT_IGNORED_PACKETS);
    } else if ((in.ip->fragment_offset & FRAGMENT_FIELDS) != 0) {
        input_fragment(&in);
    } else {
        input_control(&in);
    }
}

/* A reply to such a source would go to many hosts, or pass for one of our own. A switch that has no
 * address sends its IGMP queries from 0.0.0.0. */
RJ_INLINE bool is_martian(const struct arrival *in)
{
    uint32_t source = in->ip->src_addr;
    uint32_t first_byte = rte_be_to_cpu_32(source) >> 24;
    if (first_byte == 0) {
        return in->ip->next_proto_id != IPPROTO_IGMP;
    }
    return first_byte == IN_LOOPBACKNET || rj_ipv4_is_multicast(source) || source == UINT32_MAX ||
           (rj_interface_has(in->interface, source) && in->source_mac != NULL);
}

RJ_INLINE void input_ipv4(struct arrival *in)
{
    const struct rj_path *path = in->path;
    if (rj_unlikely(in->length < RJ_IP_HEADER_LENGTH)) {
        discard(path, in->packet, RJ_PORT_MALFORMED_PACKETS);
        return;
    }
    const struct rte_ipv4_hdr *ip = (const struct rte_ipv4_hdr *)in->bytes;
    uint8_t version_and_length = ip->version_ihl;
    size_t header_length = (size_t)(version_and_length & RTE_IPV4_HDR_IHL_MASK) * 4;
    size_t length = rte_be_to_cpu_16(ip->total_length);
    if (rj_unlikely(version_and_length >> 4 != 4 || header_length < RJ_IP_HEADER_LENGTH ||
                    length < header_length)) {
        discard(path, in->packet, RJ_PORT_MALFORMED_PACKETS);
        return;
    }
    if (rj_unlikely(length > in->length)) {
        discard_cut_short(in->agent, path, in->packet, length);
        return;
    }
    if ((in->flags & RTE_MBUF_F_RX_IP_CKSUM_GOOD) == 0) {
        uint64_t sum = rj_likely(header_length == RJ_IP_HEADER_LENGTH)
                           ? rj_checksum_header(ip, RJ_IP_HEADER_LENGTH)
                           : in->agent->checksummer.sum(ip, header_length);
        if (rj_unlikely(!rj_checksum_holds(sum))) {
            discard(path, in->packet, RJ_PORT_BAD_CHECKSUMS);
            return;
        }
    }
    in->ip = ip;
    in->bytes += header_length;
    in->length = length - header_length;
    bool is_ours =
        rj_interface_has(in->interface, ip->dst_addr) || rj_ipv4_is_multicast(ip->dst_addr);
    if (rj_unlikely(!is_ours || is_martian(in))) {
        discard(path, in->packet, RJ_PORT_IGNORED_PACKETS);
    } else if (rj_likely(ip->next_proto_id == IPPROTO_UDP &&
                         (ip->fragment_offset & FRAGMENT_FIELDS) == 0)) {
        input_udp(in);
    } else {
        input_unusual(*in);
    }
}

COLD void input_arp(struct rj_net_agent *agent, const struct rj_interface *interface,
                    const uint8_t *bytes, size_t length)
{
    struct rj_static_neighbour heard;
    if (rj_arp_input(agent, interface, bytes, length, &heard)) {
        rj_neighbours_learn(agent, interface, &heard);
    }
}

RJ_INLINE uint16_t read_16(const uint8_t *bytes)
{
    return (uint16_t)(bytes[0] << 8 | bytes[1]);
}

RJ_INLINE int64_t timestamp_of(const struct rj_path *path, struct rte_mbuf *packet)
{
    return path->port->has_timestamps ? rj_note_of(packet)->epoch_ns : 0;
}

RJ_INLINE void input_frame(struct rj_net_agent *agent, const struct rj_path *path,
                           struct rte_mbuf *packet)
{
    const uint8_t *frame = rte_pktmbuf_mtod(packet, const uint8_t *);
    size_t length = packet->data_len;
    if (rj_unlikely(length < RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN)) {
        discard(path, packet, RJ_PORT_MALFORMED_PACKETS);
        return;
    }
    size_t header_length = RTE_ETHER_HDR_LEN;
    uint16_t type = read_16(frame + header_length - RTE_ETHER_TYPE_LEN);
    uint16_t tag = 0;
    if ((packet->ol_flags & RTE_MBUF_F_RX_VLAN_STRIPPED) != 0) {
        tag = packet->vlan_tci;
    } else if (type == RTE_ETHER_TYPE_VLAN) {
        tag = read_16(frame + header_length);
        header_length += RTE_VLAN_HLEN;
        type = read_16(frame + header_length - RTE_ETHER_TYPE_LEN);
    }
    const struct rj_interface *interface =
        rj_trunks_find(agent->edition, path->id, tag & RJ_VLAN_ID_MASK);
    bool is_ours = interface != NULL && (memcmp(frame, path->port->mac, RJ_MAC_LENGTH) == 0 ||
                                         (frame[0] & RTE_ETHER_GROUP_ADDR) != 0);
    if (rj_likely(is_ours && type == RTE_ETHER_TYPE_IPV4)) {
        input_ipv4(&(struct arrival){
            .agent = agent,
            .path = path,
            .interface = interface,
            .packet = packet,
            .bytes = frame + header_length,
            .length = length - header_length,
            .source_mac = frame + RJ_MAC_LENGTH,
            .flags = packet->ol_flags,
            .epoch_ns = timestamp_of(path, packet),
        });
    } else if (is_ours && type == RTE_ETHER_TYPE_ARP) {
        input_arp(agent, interface, frame + header_length, length - header_length);
        rte_pktmbuf_free(packet);
    } else {
        discard(path, packet, RJ_PORT_IGNORED_PACKETS);
    }
}

static void input_from_kernel(struct rj_net_agent *agent, const struct rj_path *path,
                              struct rte_mbuf *packet)
{
    const struct rj_packet_note *note = rj_note_of(packet);
    const struct rj_listener *listener = rj_listeners_at(agent->listeners, note->socket_index);
    if (listener == NULL || listener->generation != note->socket_generation) {
        discard(path, packet, RJ_PORT_NO_SOCKET_DROPS);
        return;
    }
    if (listener->path != RJ_PATH_KERNEL) {
        rj_listeners_set_return_path(agent->listeners, note->peer.ipv4, note->peer.port,
                                     rj_link_of(path->id, 0));
    }
    *rj_net_next_datagram(agent) = (struct rj_datagram){
        .payload = rte_pktmbuf_mtod(packet, const uint8_t *),
        .length = packet->data_len,
        .source = note->peer,
        .epoch_ns = timestamp_of(path, packet),
    };
    rj_path_count(path, RJ_PORT_RECEIVED_DATAGRAMS);
    deliver(agent, path, listener, packet);
}

void rj_input_burst(struct rj_net_agent *agent, const struct rj_path *path,
                    struct rte_mbuf **packets, int count)
{
    if (path->id == RJ_PATH_KERNEL) {
        for (int index = 0; index < count; index++) {
            input_from_kernel(agent, path, packets[index]);
        }
        return;
    }
    for (int index = 1; index < count; index++) {
        rte_prefetch0(rte_pktmbuf_mtod(packets[index], void *));
    }
    for (int index = 0; index < count; index++) {
        input_frame(agent, path, packets[index]);
    }
}

void rj_input_local(struct rj_net_agent *agent, const struct rj_path *path, struct rte_mbuf *packet)
{
    rj_net_follow_trunks(agent); /* its sender may know of a newer address */
    const struct rj_interface *interface =
        rj_trunks_find(agent->edition, path->id, rj_headers_vlan(rj_packet_headers(packet)));
    if (rj_unlikely(interface == NULL)) {
        discard(path, packet, RJ_PORT_IGNORED_PACKETS);
        return;
    }
    input_ipv4(&(struct arrival){
        .agent = agent,
        .path = path,
        .interface = interface,
        .packet = packet,
        .bytes = rte_pktmbuf_mtod_offset(packet, const uint8_t *, packet->l2_len),
        .length = (size_t)(packet->data_len - packet->l2_len),
        .flags = RTE_MBUF_F_RX_IP_CKSUM_GOOD | RTE_MBUF_F_RX_L4_CKSUM_GOOD,
    });
}
