/* Sending. A route holds finished headers, so a datagram costs one copy and a few stores. */
#include "dpdk_driver/net/arp_queue.h"
#include "dpdk_driver/net/binder.h"
#include "dpdk_driver/net/neighbours.h"
#include "dpdk_driver/net/net.h"
#include "dpdk_driver/net/packet.h"
#include "dpdk_driver/net/tx_queue.h"

enum way {
    NO_WAY,
    BY_KERNEL,
    BY_ARP,
    BY_FIXED_MAC, /* a static neighbour */
    TO_GROUP,
    TO_OURSELVES,
};

struct route_state {
    struct rj_headers headers; /* with no lengths, id or checksums */
    /* The agent's, while `headers` are ready to use. */
    uint64_t generation;
    uint64_t offloads; /* the mbuf flags for checksums that are not ours to work out */
    uint32_t longest_whole;
    uint16_t ip_sum;     /* of `headers.ip` */
    uint16_t pseudo_sum; /* of the pseudo-header, but for the length */
    uint32_t next_hop;
    uint32_t bucket; /* of the group's listeners */
    int32_t socket_index;
    uint32_t socket_generation;
    uint32_t own_address;   /* the socket's `interface` */
    uint32_t serial;        /* of the edition that the rest was worked out from */
    struct rj_link came_by; /* for a socket with no address: where the peer was heard */
    uint8_t way;
    uint8_t tx_queue;
    uint8_t arrival_path; /* another port's, for a datagram that turns round to it */
    bool has_warned;
    bool has_warned_of_vlan;
};
_Static_assert(sizeof(struct route_state) <= sizeof(((struct rj_udp_route *)NULL)->opaque),
               "rj_udp_route.opaque is too small");

static struct route_state *state_of(struct rj_udp_route *route)
{
    return (struct route_state *)route->opaque;
}

static uint64_t offloads_of(bool of_ipv4, bool of_udp)
{
    return (of_ipv4 ? RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IP_CKSUM : 0) |
           (of_udp ? RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_UDP_CKSUM : 0);
}

/* NULL if the socket's address has been removed, as it may be once the socket is closed. */
static const struct rj_interface *interface_for(const struct rj_trunks_edition *edition,
                                                struct rj_udp_route *route)
{
    const struct route_state *state = state_of(route);
    if (state->own_address != 0) {
        return rj_interfaces_owner(&edition->interfaces, state->own_address);
    }
    const struct rj_interface *heard =
        state->came_by.path == route->path
            ? rj_trunks_find(edition, route->path, state->came_by.vlan)
            : NULL;
    return heard != NULL && rj_interface_route(heard, route->remote.ipv4).prefix >= 0
               ? heard
               : rj_interfaces_towards(&edition->interfaces, route->path, route->remote.ipv4);
}

static enum way find_way(const struct rj_net_agent *agent, const struct rj_interface *interface,
                         const struct rj_address *remote, struct route_state *state)
{
    state->next_hop = remote->ipv4;
    if (rj_ipv4_is_multicast(remote->ipv4)) {
        state->bucket = rj_listeners_bucket(
            rj_path_key(rj_link_of(interface->path, interface->vlan), remote->ipv4, remote->port));
        return TO_GROUP;
    }
    const struct rj_interface *owner =
        rj_interfaces_owner(&agent->edition->interfaces, remote->ipv4);
    if (owner != NULL) {
        state->tx_queue = RJ_TX_QUEUE_LOCAL;
        state->arrival_path = owner->path;
        state->offloads = offloads_of(true, true); /* memory needs no checksum */
        rj_headers_set_link(&state->headers, &agent->paths[interface->path], owner->vlan,
                            (uint8_t[RJ_MAC_LENGTH]){0}, RTE_ETHER_TYPE_IPV4);
        return TO_OURSELVES;
    }
    struct rj_route hop = rj_interface_route(interface, remote->ipv4);
    if (hop.prefix < 0 || !rj_interface_is_host(interface, remote->ipv4)) {
        return NO_WAY;
    }
    state->next_hop = hop.gateway;
    const uint8_t *mac = rj_interface_static_mac(interface, state->next_hop);
    if (mac == NULL) {
        return BY_ARP;
    }
    rj_headers_set_mac(&state->headers, mac);
    return BY_FIXED_MAC;
}

/* Works out all that follows from the interfaces. It keeps the UDP header and the TTL. */
static void lay_route(const struct rj_net_agent *agent, struct rj_udp_route *route)
{
    struct route_state *state = state_of(route);
    const struct rj_path *path = &agent->paths[route->path];
    const struct rj_interface *interface =
        route->remote.family == RJ_FAMILY_IPV4 ? interface_for(agent->edition, route) : NULL;
    state->serial = agent->edition->serial;
    state->generation = 0;
    state->way = NO_WAY;
    state->has_warned = false;
    state->tx_queue = path->id;
    state->arrival_path = path->id;
    if (interface == NULL || interface->path != path->id) {
        return;
    }
    struct rte_udp_hdr udp = state->headers.udp;
    rj_headers_init(&state->headers, path, interface, route->remote.ipv4, IPPROTO_UDP,
                    state->headers.ip.time_to_live);
    state->headers.udp = udp;
    state->longest_whole = path->port->mtu - (uint32_t)RJ_IP_AND_TRANSPORT_LENGTH;
    state->offloads =
        offloads_of(path->port->offloads_ipv4_checksum, path->port->offloads_udp_checksum);
    state->way = (uint8_t)find_way(agent, interface, &route->remote, state);
    state->headers.ip.src_addr = state->own_address != 0
                                     ? state->own_address
                                     : rj_interface_source(interface, state->next_hop);
    state->ip_sum = rj_checksum_fold(rj_checksum_header(&state->headers.ip, RJ_IP_HEADER_LENGTH));
    state->pseudo_sum = rj_checksum_fold(rj_packet_pseudo_sum(&state->headers.ip));
}

/* A wildcard socket answers a peer by the way that it came. The path is RJ_PATH_COUNT if that is
 * not known. */
static struct rj_link way_back(const struct rj_net_agent *agent, const struct rj_socket *socket,
                               const struct rj_address *peer)
{
    struct rj_link link = rj_link_of(RJ_PATH_KERNEL, 0);
    bool is_known = socket->is_on_every_port && peer->family == RJ_FAMILY_IPV4 &&
                    (rj_address_is_loopback(peer) ||
                     rj_listeners_return_path(agent->listeners, peer->ipv4, peer->port, &link));
    return is_known && (link.path != RJ_PATH_KERNEL || socket->is_in_kernel)
               ? link
               : rj_link_of(RJ_PATH_COUNT, 0);
}

void rj_udp_route_init(struct rj_net_agent *agent, struct rj_udp_route *route,
                       const struct rj_socket *socket, const struct rj_address *remote)
{
    /* `remote` may be the route's own. */
    const struct rj_address peer = *remote;
    struct rj_link came_by = way_back(agent, socket, &peer);
    *route = (struct rj_udp_route){
        .remote = peer, .path = came_by.path < RJ_PATH_COUNT ? came_by.path : socket->path};
    struct route_state *state = state_of(route);
    if (route->path == RJ_PATH_KERNEL) {
        state->way = BY_KERNEL;
        state->tx_queue = RJ_PATH_KERNEL;
        state->arrival_path = RJ_PATH_KERNEL;
        state->socket_index = socket->index;
        state->socket_generation = socket->generation;
        return;
    }
    state->own_address = socket->interface;
    state->came_by = came_by;
    state->headers.ip.time_to_live =
        rj_ipv4_is_multicast(peer.ipv4) ? (uint8_t)rj_max(socket->ttl, 1) : RJ_UNICAST_TTL;
    state->headers.udp.src_port = rte_cpu_to_be_16(socket->local.port);
    state->headers.udp.dst_port = rte_cpu_to_be_16(peer.port);
    rj_net_follow_trunks(agent); /* the socket's address may have just been added */
    lay_route(agent, route);
}

static struct rj_link link_of(struct rj_udp_route *route)
{
    return rj_link_of(route->path, rj_headers_vlan(&state_of(route)->headers));
}

static bool may_turn_round(const struct rj_net_agent *agent, const struct route_state *state)
{
    return state->way == TO_GROUP &&
           rj_load_relaxed(&agent->listeners->group_sockets[state->bucket]) != 0;
}

/* Whether what is sent now has a class, and leaves the host. */
static bool takes_line(const struct rj_net_agent *agent, const struct rj_udp_route *route)
{
    const struct route_state *state = (const struct route_state *)route->opaque;
    return agent->traffic != NULL && state->tx_queue != RJ_TX_QUEUE_LOCAL &&
           !(state->way == BY_KERNEL && rj_address_is_loopback(&route->remote));
}

/* The index of the TX queue for what is sent now. */
static int tx_queue_of(const struct rj_net_agent *agent, const struct route_state *state)
{
    int priority = RJ_TX_QUEUE_PRIORITY(state->tx_queue);
    return agent->traffic != NULL && agent->traffic->values[RJ_TRAFFIC_PRIORITY] > 0 &&
                   state->tx_queue != RJ_TX_QUEUE_LOCAL && agent->tx_queues[priority].path != NULL
               ? priority
               : state->tx_queue;
}

bool rj_net_is_pacing(const struct rj_net_agent *agent, const struct rj_udp_route *route)
{
    return takes_line(agent, route) &&
           !rj_line_admits(&agent->lines[route->path], rj_traffic_level(agent->traffic),
                           agent->now_ns);
}

static bool is_turning_round_behind(const struct rj_net_agent *agent,
                                    const struct route_state *state)
{
    return may_turn_round(agent, state) && agent->tx_queues[RJ_TX_QUEUE_LOCAL].is_behind;
}

/* What is owed may join a queue that is behind, since higher priorities may keep it so. */
static __attribute__((noinline)) bool is_class_ready(const struct rj_net_agent *agent,
                                                     const struct rj_udp_route *route)
{
    const struct route_state *state = (const struct route_state *)route->opaque;
    const struct rj_tx_queue *tx_queue = &agent->tx_queues[tx_queue_of(agent, state)];
    if (agent->traffic == NULL || is_turning_round_behind(agent, state)) {
        return false;
    }
    return tx_queue->is_behind
               ? takes_line(agent, route) && rj_tx_queue_has_room(tx_queue, 1) &&
                     rj_line_owes(&agent->lines[route->path], rj_traffic_level(agent->traffic))
               : !rj_net_is_pacing(agent, route);
}

bool rj_net_is_ready(const struct rj_net_agent *agent, const struct rj_udp_route *route)
{
    const struct route_state *state = (const struct route_state *)route->opaque;
    if (rj_unlikely(agent->tx_queues[state->tx_queue].is_either)) {
        return is_class_ready(agent, route);
    }
    return !is_turning_round_behind(agent, state);
}

static void charge_line(struct rj_net_agent *agent, const struct rj_udp_route *route, int frames,
                        int64_t bytes)
{
    if (takes_line(agent, route)) {
        rj_line_charge(&agent->lines[route->path], rj_traffic_level(agent->traffic), frames, bytes,
                       agent->now_ns);
    }
}

static void warn_of_no_vlan(struct rj_net_agent *agent, struct rj_udp_route *route)
{
    if (!state_of(route)->has_warned_of_vlan && takes_line(agent, route) &&
        rj_net_may_warn(agent, RJ_NET_WARNING_NO_VLAN)) {
        state_of(route)->has_warned_of_vlan = true;
        rj_journal_write(agent->journal, RJ_SEVERITY_WARNING,
                         "vlan-priority has no effect on the way to %s, which %s; send from a DPDK "
                         "port's VLAN, or use dscp",
                         rj_address_format(&route->remote).text,
                         route->path == RJ_PATH_KERNEL ? "is the kernel's" : "has no VLAN tag");
    }
}

/* The publications of a channel share its routes, so their marks go on the finished frames. */
static void apply_class(struct rj_net_agent *agent, struct rj_udp_route *route,
                        struct rte_mbuf **packets, int count)
{
    const struct rj_traffic_class *traffic = agent->traffic;
    int64_t bytes = 0;
    for (int index = 0; index < count; index++) {
        struct rte_mbuf *packet = packets[index];
        struct rte_ipv4_hdr *ip = &rj_packet_headers(packet)->ip;
        bytes += packet->pkt_len;
        if (rj_traffic_has(traffic, RJ_TRAFFIC_DSCP)) {
            ip->type_of_service = (uint8_t)(traffic->values[RJ_TRAFFIC_DSCP] << 2);
            if ((packet->ol_flags & RTE_MBUF_F_TX_IP_CKSUM) == 0) {
                ip->hdr_checksum = 0;
                ip->hdr_checksum = rj_checksum_finish(rj_checksum_header(ip, RJ_IP_HEADER_LENGTH));
            }
        }
        if (!rj_traffic_has(traffic, RJ_TRAFFIC_VLAN_PRIORITY)) {
            continue;
        }
        if (packet->l2_len > RTE_ETHER_HDR_LEN) {
            /* The top three bits of the tag's control information. */
            uint8_t *control = rj_packet_network(packet) - RTE_VLAN_HLEN;
            *control =
                (uint8_t)((*control & 0x1f) | traffic->values[RJ_TRAFFIC_VLAN_PRIORITY] << 5);
        } else {
            warn_of_no_vlan(agent, route);
        }
    }
    charge_line(agent, route, count, bytes);
}

/* The kernel's frames are taken to be Ethernet's, with its usual MTU. */
static void apply_class_in_kernel(struct rj_net_agent *agent, struct rj_udp_route *route,
                                  struct rte_mbuf *packet)
{
    rj_note_of(packet)->dscp = (int32_t)agent->traffic->values[RJ_TRAFFIC_DSCP];
    if (rj_traffic_has(agent->traffic, RJ_TRAFFIC_VLAN_PRIORITY)) {
        warn_of_no_vlan(agent, route);
    }
    int ip_header = route->remote.family == RJ_FAMILY_IPV6 ? (int)sizeof(struct rte_ipv6_hdr)
                                                           : RJ_IP_HEADER_LENGTH;
    int length = RJ_TRANSPORT_HEADER_LENGTH + packet->data_len;
    int frames = 1 + (length - 1) / (RTE_ETHER_MTU - ip_header);
    charge_line(agent, route, frames, length + frames * (RTE_ETHER_HDR_LEN + ip_header));
}

/* `length` is the UDP length in network order, which the checksum covers twice. */
static inline uint16_t udp_checksum(const struct route_state *state, uint16_t length,
                                    uint64_t payload_sum)
{
    const struct rte_udp_hdr *udp = &state->headers.udp;
    uint16_t checksum = rj_checksum_finish(payload_sum + state->pseudo_sum + udp->src_port +
                                           udp->dst_port + 2 * (uint64_t)length);
    return checksum != 0 ? checksum : UINT16_MAX; /* 0 would mean that there is none */
}

RJ_INLINE void write_whole(struct rj_net_agent *agent, const struct route_state *state,
                           struct rte_mbuf *packet, const void *payload, uint32_t length)
{
    struct rj_headers *headers = rj_packet_headers(packet);
    uint16_t ip_length = rte_cpu_to_be_16((uint16_t)(length + RJ_IP_AND_TRANSPORT_LENGTH));
    uint16_t udp_length = rte_cpu_to_be_16((uint16_t)(length + RJ_TRANSPORT_HEADER_LENGTH));
    uint16_t id = rj_net_next_ip_id(agent);
    *headers = state->headers;
    headers->ip.total_length = ip_length;
    headers->ip.packet_id = id;
    headers->udp.dgram_len = udp_length;
    if ((state->offloads & RTE_MBUF_F_TX_IP_CKSUM) == 0) {
        headers->ip.hdr_checksum = rj_checksum_finish((uint64_t)state->ip_sum + ip_length + id);
    }
    packet->ol_flags = state->offloads;
    packet->port = state->arrival_path;
    rj_packet_seal(packet, length + RJ_IP_AND_TRANSPORT_LENGTH);
    if ((state->offloads & RTE_MBUF_F_TX_UDP_CKSUM) != 0) {
        /* The device starts from the pseudo-header's sum, not inverted. */
        headers->udp.dgram_cksum = rj_checksum_fold((uint64_t)state->pseudo_sum + udp_length);
        memcpy(headers + 1, payload, length);
    } else {
        headers->udp.dgram_cksum =
            udp_checksum(state, udp_length, agent->checksummer.copy(headers + 1, payload, length));
    }
}

static void write_fragments(struct rj_net_agent *agent, const struct rj_path *path,
                            const struct route_state *state, struct rte_mbuf **packets,
                            const void *payload, uint32_t length)
{
    struct rj_headers headers = state->headers;
    headers.ip.packet_id = rj_net_next_ip_id(agent);
    headers.udp.dgram_len = rte_cpu_to_be_16((uint16_t)(length + RJ_TRANSPORT_HEADER_LENGTH));
    headers.udp.dgram_cksum =
        udp_checksum(state, headers.udp.dgram_len, agent->checksummer.sum(payload, length));
    rj_packet_write_all(packets, path, &headers, payload, length);
    rj_path_count_shared(path, RJ_PORT_FRAGMENTED_DATAGRAMS, 1);
}

/* A copy and not a second reference, as a device may assume that it has the only one. */
static void turn_round_a_copy(struct rj_net_agent *agent, struct rj_tx_queue *source,
                              struct rte_mbuf *packet)
{
    struct rte_mbuf *copy = rj_tx_queue_take(source);
    if (copy != NULL) {
        size_t length = (size_t)(packet->data_len - packet->l2_len);
        memcpy(rj_packet_headers(copy), rj_packet_headers(packet),
               offsetof(struct rj_headers, ip) + length);
        rj_packet_seal(copy, length);
        rj_tx_queue_add_or_drop(agent, &agent->tx_queues[RJ_TX_QUEUE_LOCAL], copy);
    }
}

/* The count is published at the flush. */
static inline void count_sent(struct rj_net_agent *agent, struct rj_tx_queue *source)
{
    source->uncounted_datagrams++;
    agent->busy_tx_queues |= source->bit;
}

static bool make_room(struct rj_net_agent *agent, struct rj_tx_queue *tx_queue, int count)
{
    if (!rj_tx_queue_has_room(tx_queue, count)) {
        rj_tx_queue_drain(agent, tx_queue);
    }
    return rj_tx_queue_has_room(tx_queue, count);
}

static bool send_by_kernel(struct rj_net_agent *agent, struct rj_udp_route *route,
                           const void *payload, uint32_t length)
{
    struct rj_tx_queue *source = &agent->tx_queues[RJ_PATH_KERNEL];
    struct rj_tx_queue *tx_queue = &agent->tx_queues[tx_queue_of(agent, state_of(route))];
    struct rte_mbuf *packet = make_room(agent, tx_queue, 1) ? rj_tx_queue_take(source) : NULL;
    if (packet == NULL) {
        return false;
    }
    if (length > packet->buf_len) {
        rte_pktmbuf_free(packet);
        return false;
    }
    packet->data_off = 0;
    packet->data_len = (uint16_t)length;
    packet->pkt_len = length;
    memcpy(packet->buf_addr, payload, length);
    *rj_note_of(packet) = (struct rj_packet_note){
        .socket_index = state_of(route)->socket_index,
        .socket_generation = state_of(route)->socket_generation,
        .peer = route->remote,
    };
    if (agent->traffic != NULL) {
        apply_class_in_kernel(agent, route, packet);
    }
    count_sent(agent, source);
    rj_tx_queue_add(agent, tx_queue, packet);
    return true;
}

static void drop_unroutable(struct rj_net_agent *agent, struct rj_udp_route *route)
{
    rj_path_count_shared(&agent->paths[route->path], RJ_PORT_NO_ROUTE_DROPS, 1);
    const struct rj_interface *interface =
        state_of(route)->has_warned ? NULL : interface_for(agent->edition, route);
    if (interface != NULL && rj_net_may_warn(agent, RJ_NET_WARNING_NO_ROUTE)) {
        state_of(route)->has_warned = true;
        rj_journal_write(agent->journal, RJ_SEVERITY_WARNING,
                         "%s has no route to %s, so datagrams for it are dropped; set "
                         "%s.gateway, or give the channel another local address",
                         rj_interface_name(interface).text,
                         rj_address_format_host(&route->remote).text,
                         rj_interface_setting(interface).text);
    }
}

/* To a DPDK port or round to ourselves, in any number of frames. They may have to wait for ARP. */
static bool send_frames(struct rj_net_agent *agent, struct rj_udp_route *route, bool waits,
                        const void *payload, uint32_t length)
{
    struct route_state *state = state_of(route);
    struct rj_tx_queue *source = &agent->tx_queues[route->path];
    struct rj_tx_queue *tx_queue = &agent->tx_queues[tx_queue_of(agent, state)];
    int count = rj_packet_count(source->path, length);
    struct rte_mbuf *packets[RJ_MOST_FRAGMENTS];
    if ((!waits && !make_room(agent, tx_queue, count)) ||
        !rj_tx_queue_take_many(source, packets, count)) {
        return false;
    }
    if (count == 1) {
        write_whole(agent, state, packets[0], payload, length);
    } else {
        write_fragments(agent, source->path, state, packets, payload, length);
    }
    if (agent->traffic != NULL) {
        apply_class(agent, route, packets, count);
    }
    count_sent(agent, source);
    bool turns_round = may_turn_round(agent, state);
    for (int index = 0; index < count; index++) {
        packets[index]->port = state->arrival_path;
        if (turns_round) {
            turn_round_a_copy(agent, source, packets[index]);
        }
        if (waits) {
            rj_arp_queue_add(agent, state->next_hop, packets[index]);
        } else {
            rj_tx_queue_add(agent, tx_queue, packets[index]);
        }
    }
    return true;
}

static bool send_unresolved(struct rj_net_agent *agent, struct rj_udp_route *route,
                            enum rj_neighbour_state neighbour, const void *payload, uint32_t length)
{
    const struct rj_path *path = &agent->paths[route->path];
    uint32_t next_hop = state_of(route)->next_hop;
    int count = rj_packet_count(path, length);
    bool is_new = neighbour == RJ_NEIGHBOUR_UNUSED;
    if (is_new) {
        rj_neighbours_request(agent, link_of(route), next_hop);
    }
    if (neighbour != RJ_NEIGHBOUR_FAILED &&
        rj_arp_queue_has_room(agent->arp_queue, next_hop, is_new, count)) {
        return send_frames(agent, route, true, payload, length);
    }
    rj_path_count_shared(path, RJ_PORT_UNRESOLVED_DROPS, count);
    return true;
}

static __attribute__((noinline)) bool send_slowly(struct rj_net_agent *agent,
                                                  struct rj_udp_route *route, const void *payload,
                                                  uint32_t length)
{
    struct route_state *state = state_of(route);
    if (length > RJ_MAX_UDP_PAYLOAD) {
        return false;
    }
    if (state->way == BY_KERNEL) {
        return send_by_kernel(agent, route, payload, length);
    }
    if (state->serial != agent->edition->serial) {
        lay_route(agent, route);
    }
    if (state->way == NO_WAY) {
        drop_unroutable(agent, route);
        return true;
    }
    if (state->way == BY_ARP && state->generation != agent->generation) {
        union rj_neighbour_row neighbour =
            rj_neighbours_look_up(agent, link_of(route), state->next_hop);
        if (!rj_neighbour_has_mac(neighbour)) {
            return send_unresolved(agent, route, neighbour.state, payload, length);
        }
        rj_headers_set_mac(&state->headers, neighbour.mac);
        /* An answer that came during this duty cycle must not let this datagram overtake. */
        if (rj_load_relaxed(&agent->neighbours->generation) != agent->generation) {
            rj_arp_queue_release(agent);
        }
    }
    state->generation = agent->generation;
    return send_frames(agent, route, false, payload, length);
}

bool rj_net_send(struct rj_net_agent *agent, struct rj_udp_route *route, const void *payload,
                 int32_t length)
{
    struct route_state *state = state_of(route);
    struct rj_tx_queue *tx_queue = &agent->tx_queues[state->tx_queue];
    if (rj_unlikely(state->generation != agent->generation ||
                    (uint32_t)length > state->longest_whole ||
                    tx_queue->count >= tx_queue->plain_capacity || may_turn_round(agent, state))) {
        return send_slowly(agent, route, payload, (uint32_t)length);
    }
    struct rj_tx_queue *source = &agent->tx_queues[route->path];
    struct rte_mbuf *packet = rj_tx_queue_take(source);
    if (rj_unlikely(packet == NULL)) {
        return false;
    }
    write_whole(agent, state, packet, payload, (uint32_t)length);
    count_sent(agent, source);
    rj_tx_queue_add(agent, tx_queue, packet);
    return true;
}
