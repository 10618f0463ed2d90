/* NVIDIA's NICs stay with the kernel, and DPDK gets only what a flow rule claims: here, IPv4 to the
 * port's address and UDP to its groups. No rule can pick ARP or IGMP by the address asked about,
 * and the kernel needs its own, so those go to the kernel and we read copies from a socket. */
#include <net/if.h>

#include <rte_ethdev.h>
#include <rte_flow.h>

#include "dpdk_driver/ethdev/device_internal.h"

#define MOST_COPIES 64

static const char *reason(const struct rte_flow_error *error)
{
    return error->message != NULL ? error->message : "no reason given";
}

/* Older drivers leave the interface's MTU alone, and newer ones would change it under the kernel.
 */
static bool check_mtu(const struct rj_device *device, struct rj_fault *fault)
{
    const struct rj_netdev *netdev = &device->ethdev.netdev;
    return netdev->mtu == device->plan.mtu ||
           rj_fail(fault, RJ_FAULT_GENERIC,
                   "the device shares its MTU with the interface %s. Set ramjet.port.%d.mtu=%d, or "
                   "run `ip link set %s mtu %d`",
                   netdev->name, device->config.number, netdev->mtu, netdev->name,
                   device->plan.mtu);
}

bool rj_device_isolate(struct rj_device *device, unsigned interface_index, struct rj_fault *fault)
{
    struct rte_flow_error error = {0};
    if (rte_flow_isolate(device->id, 1, &error) != 0) {
        return rj_fail(fault, RJ_FAULT_GENERIC, "cannot share the device with the kernel: %s",
                       reason(&error));
    }
    device->is_isolated = true;
    char name[IF_NAMESIZE];
    if (if_indextoname(interface_index, name) == NULL) {
        return rj_fail(fault, RJ_FAULT_GENERIC,
                       "the device's kernel interface is not in this network namespace: start the "
                       "driver in the namespace that has it");
    }
    device->kernel_copies = rj_queue_create(sizeof(struct rte_mbuf *), MOST_COPIES, RJ_ONE_WRITER);
    return rj_netdev_open(&device->ethdev.netdev, name, fault) && check_mtu(device, fault) &&
           rj_netdev_copy_control(&device->ethdev.netdev, fault);
}

struct rte_flow *rj_device_claim(struct rj_device *device, uint32_t address, struct rj_fault *fault)
{
    struct rj_address target = rj_address_ipv4(address, 0);
    struct rte_flow_item_vlan vlan = {.hdr.vlan_tci =
                                          rte_cpu_to_be_16((uint16_t)device->config.vlan)};
    struct rte_flow_item_vlan vlan_mask = {.hdr.vlan_tci = RTE_BE16(RTE_ETHER_MAX_VLAN_ID)};
    struct rte_flow_item_ipv4 ip = {.hdr.dst_addr = address};
    struct rte_flow_item_ipv4 ip_mask = {.hdr.dst_addr = UINT32_MAX};
    if (rj_address_is_multicast(&target)) {
        /* By the protocol's number, since a UDP item would miss later fragments. */
        ip.hdr.next_proto_id = IPPROTO_UDP;
        ip_mask.hdr.next_proto_id = UINT8_MAX;
    }
    struct rte_flow_item pattern[] = {
        {.type = RTE_FLOW_ITEM_TYPE_ETH},
        {.type = RTE_FLOW_ITEM_TYPE_VOID},
        {.type = RTE_FLOW_ITEM_TYPE_IPV4, .spec = &ip, .mask = &ip_mask},
        {.type = RTE_FLOW_ITEM_TYPE_END},
    };
    if (device->config.vlan != 0) {
        pattern[1] = (struct rte_flow_item){
            .type = RTE_FLOW_ITEM_TYPE_VLAN, .spec = &vlan, .mask = &vlan_mask};
    }
    struct rte_flow_action_queue queue = {.index = 0};
    struct rte_flow_action actions[] = {
        {.type = RTE_FLOW_ACTION_TYPE_QUEUE, .conf = &queue},
        {.type = RTE_FLOW_ACTION_TYPE_END},
    };
    struct rte_flow_error error = {0};
    struct rte_flow *rule = rte_flow_create(device->id, &(struct rte_flow_attr){.ingress = 1},
                                            pattern, actions, &error);
    if (rule == NULL) {
        rj_fault_set(fault, RJ_FAULT_GENERIC, 0,
                     "the device refused a flow rule for %s: %s. The driver needs the capabilities "
                     "CAP_NET_RAW and CAP_NET_ADMIN",
                     rj_address_format_host(&target).text, reason(&error));
    }
    return rule;
}

void rj_device_copy_from_kernel(struct rj_device *device)
{
    for (int count = 0; count < MOST_COPIES; count++) {
        struct rte_mbuf *packet = rte_pktmbuf_alloc(device->port.pool);
        if (packet == NULL) {
            return;
        }
        size_t length =
            rj_netdev_read_control(&device->ethdev.netdev, rte_pktmbuf_mtod(packet, uint8_t *),
                                   rte_pktmbuf_tailroom(packet));
        rte_pktmbuf_append(packet, (uint16_t)length);
        if (length == 0 || !rj_queue_push(device->kernel_copies, &packet)) {
            rte_pktmbuf_free(packet);
            return;
        }
    }
}
