#include "dpdk_driver/net/arp.h"

#include <rte_arp.h>

#include "dpdk_driver/net/packet.h"
#include "dpdk_driver/net/tx_queue.h"

static const uint8_t everyone[RJ_MAC_LENGTH] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff};

static void send_arp(struct rj_net_agent *agent, const struct rj_interface *interface,
                     uint16_t operation, uint32_t own, uint32_t address, const uint8_t *mac)
{
    const struct rj_path *path = &agent->paths[interface->path];
    struct rj_tx_queue *tx_queue = &agent->tx_queues[path->id];
    struct rte_mbuf *packet = rj_tx_queue_take(tx_queue);
    if (packet == NULL) {
        return;
    }
    struct rte_arp_hdr arp = {
        .arp_hardware = RTE_BE16(RTE_ARP_HRD_ETHER),
        .arp_protocol = RTE_BE16(RTE_ETHER_TYPE_IPV4),
        .arp_hlen = RJ_MAC_LENGTH,
        .arp_plen = sizeof(address),
        .arp_opcode = rte_cpu_to_be_16(operation),
        .arp_data = {.arp_sip = own, .arp_tip = address},
    };
    memcpy(&arp.arp_data.arp_sha, path->port->mac, RJ_MAC_LENGTH);
    bool is_reply = operation == RTE_ARP_OP_REPLY;
    if (is_reply) {
        memcpy(&arp.arp_data.arp_tha, mac, RJ_MAC_LENGTH);
    }
    rj_headers_set_link(rj_packet_headers(packet), path, interface->vlan, mac, RTE_ETHER_TYPE_ARP);
    memcpy(rj_packet_network(packet), &arp, sizeof(arp));
    rj_packet_seal(packet, sizeof(arp));
    rj_tx_queue_add_or_drop(agent, tx_queue, packet);
    rj_path_count(path, is_reply ? RJ_PORT_ARP_REPLIES_SENT : RJ_PORT_ARP_REQUESTS_SENT);
}

void rj_arp_request(struct rj_net_agent *agent, const struct rj_interface *interface,
                    uint32_t address, const uint8_t *mac)
{
    if (rj_path_is_up(&agent->paths[interface->path])) {
        uint32_t own = rj_interface_has(interface, address)
                           ? address
                           : rj_interface_source(interface, address);
        send_arp(agent, interface, RTE_ARP_OP_REQUEST, own, address, mac != NULL ? mac : everyone);
    }
}

static void report_conflict(struct rj_net_agent *agent, const struct rj_interface *interface,
                            const struct rte_arp_ipv4 *claim)
{
    rj_path_count(&agent->paths[interface->path], RJ_PORT_ADDRESS_CONFLICTS);
    if (rj_net_may_warn(agent, RJ_NET_WARNING_ADDRESS_CONFLICT)) {
        struct rj_address address = rj_address_ipv4(claim->arp_sip, 0);
        rj_journal_write(agent->journal, RJ_SEVERITY_WARNING,
                         "%s: " RTE_ETHER_ADDR_PRT_FMT " also claims %s; take the address from "
                         "that interface, or change %s.address",
                         rj_interface_name(interface).text, RTE_ETHER_ADDR_BYTES(&claim->arp_sha),
                         rj_address_format_host(&address).text,
                         rj_interface_setting(interface).text);
    }
}

static bool is_sound(const struct rte_arp_hdr *arp)
{
    return arp->arp_hardware == RTE_BE16(RTE_ARP_HRD_ETHER) &&
           arp->arp_protocol == RTE_BE16(RTE_ETHER_TYPE_IPV4) && arp->arp_hlen == RJ_MAC_LENGTH &&
           arp->arp_plen == sizeof(uint32_t) &&
           (arp->arp_opcode == RTE_BE16(RTE_ARP_OP_REQUEST) ||
            arp->arp_opcode == RTE_BE16(RTE_ARP_OP_REPLY)) &&
           rte_is_valid_assigned_ether_addr(&arp->arp_data.arp_sha);
}

bool rj_arp_input(struct rj_net_agent *agent, const struct rj_interface *interface,
                  const uint8_t *bytes, size_t length, struct rj_static_neighbour *heard)
{
    const struct rj_path *path = &agent->paths[interface->path];
    struct rte_arp_hdr arp;
    if (length < sizeof(arp) || !is_sound(memcpy(&arp, bytes, sizeof(arp)))) {
        rj_path_count(path, RJ_PORT_MALFORMED_PACKETS);
        return false;
    }
    const struct rte_arp_ipv4 *data = &arp.arp_data;
    if (memcmp(&data->arp_sha, path->port->mac, RJ_MAC_LENGTH) == 0) {
        return false; /* our own, reflected */
    }
    if (rj_interface_has(interface, data->arp_sip)) {
        report_conflict(agent, interface, data);
        return false;
    }
    if (arp.arp_opcode == RTE_BE16(RTE_ARP_OP_REQUEST) &&
        rj_interface_has(interface, data->arp_tip)) {
        send_arp(agent, interface, RTE_ARP_OP_REPLY, data->arp_tip, data->arp_sip,
                 data->arp_sha.addr_bytes);
    }
    heard->address = data->arp_sip;
    memcpy(heard->mac, &data->arp_sha, RJ_MAC_LENGTH);
    return true;
}
