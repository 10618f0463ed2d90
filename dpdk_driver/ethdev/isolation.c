#include "dpdk_driver/ethdev/isolation.h"

#include <net/if.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <rte_ethdev.h>
#include <rte_flow.h>

#include "dpdk_driver/port/system.h"

static const char *reason(const struct rte_flow_error *error)
{
    return error->message != NULL ? error->message : "no reason given";
}

static bool open_interface(struct rj_netdev *netdev, unsigned index, struct rj_fault *fault)
{
    char name[IF_NAMESIZE];
    if (if_indextoname(index, name) == NULL) {
        return rj_fail(fault, RJ_FAULT_GENERIC,
                       "the device's kernel interface is not in this network namespace: start the "
                       "driver in the namespace that has it");
    }
    return rj_netdev_open(netdev, name, fault);
}

/* ARP may come in by any member of a bond, and the link is up while any member's is. */
static bool open_interface_or_bond(struct rj_ethdev *ethdev, struct rj_fault *fault)
{
    struct rte_eth_dev_info info;
    if (!rj_ethdev_check(rte_eth_dev_info_get(ethdev->id, &info), "find the interface", fault) ||
        !open_interface(&ethdev->netdev, info.if_index, fault)) {
        return false;
    }
    int bond = rj_netdev_bond(&ethdev->netdev);
    if (bond == 0) {
        return true;
    }
    rj_netdev_close(&ethdev->netdev);
    bool is_open = open_interface(&ethdev->netdev, (unsigned)bond, fault);
    ethdev->netdev.is_bond_of_nic = true;
    return is_open;
}

bool rj_isolation_begin(struct rj_ethdev *ethdev, int32_t port, int mtu, struct rj_fault *fault)
{
    struct rte_flow_error error = {0};
    if (rte_flow_isolate(ethdev->id, 1, &error) != 0) {
        return rj_fail(fault, RJ_FAULT_GENERIC, "cannot share the device with the kernel: %s",
                       reason(&error));
    }
    if (!open_interface_or_bond(ethdev, fault)) {
        return false;
    }
    /* Older PMDs leave the interface's MTU alone, and newer ones would change it under the kernel.
     */
    const struct rj_netdev *netdev = &ethdev->netdev;
    if (netdev->mtu != mtu) {
        return rj_fail(
            fault, RJ_FAULT_GENERIC,
            "the device shares its MTU with the interface %s. Set ramjet.port.%d.mtu=%d, "
            "or run `ip link set %s mtu %d`",
            netdev->name, port, netdev->mtu, netdev->name, mtu);
    }
    return rj_netdev_copy_control(netdev, fault);
}

struct rte_flow *rj_isolation_claim(uint16_t id, struct rj_vlan_address wanted,
                                    struct rj_fault *fault)
{
    struct rj_address destination = rj_address_ipv4(wanted.address, 0);
    struct rte_flow_item_vlan vlan = {.hdr.vlan_tci = rte_cpu_to_be_16((uint16_t)wanted.vlan)};
    struct rte_flow_item_vlan vlan_mask = {.hdr.vlan_tci = RTE_BE16(RTE_ETHER_MAX_VLAN_ID)};
    struct rte_flow_item_ipv4 ip = {.hdr.dst_addr = wanted.address};
    struct rte_flow_item_ipv4 ip_mask = {.hdr.dst_addr = UINT32_MAX};
    if (rj_address_is_multicast(&destination)) {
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
    if (wanted.vlan != 0) {
        pattern[1] = (struct rte_flow_item){
            .type = RTE_FLOW_ITEM_TYPE_VLAN, .spec = &vlan, .mask = &vlan_mask};
    }
    struct rte_flow_action_queue queue = {.index = 0};
    struct rte_flow_action actions[] = {
        {.type = RTE_FLOW_ACTION_TYPE_QUEUE, .conf = &queue},
        {.type = RTE_FLOW_ACTION_TYPE_END},
    };
    struct rte_flow_error error = {0};
    struct rte_flow *rule =
        rte_flow_create(id, &(struct rte_flow_attr){.ingress = 1}, pattern, actions, &error);
    if (rule == NULL) {
        rj_fault_set(fault, RJ_FAULT_GENERIC, 0,
                     "the device refused a flow rule for %s: %s. The driver needs the capabilities "
                     "CAP_NET_RAW and CAP_NET_ADMIN",
                     rj_address_format_host(&destination).text, reason(&error));
    }
    return rule;
}

/* A frame is read even if there is no room for it, or it would wake the thread again at once. */
static void copy_frame(const struct rj_copier *copier)
{
    uint8_t frame[RTE_ETHER_MAX_VLAN_FRAME_LEN + RTE_VLAN_HLEN];
    size_t length = rj_netdev_read_control(copier->netdev, frame, sizeof(frame));
    struct rte_mbuf *packet = length > 0 ? rte_pktmbuf_alloc(copier->pool) : NULL;
    if (packet != NULL) {
        memcpy(rte_pktmbuf_append(packet, (uint16_t)length), frame, length);
        if (!rj_queue_push(copier->copies, &packet)) {
            rte_pktmbuf_free(packet);
        }
    }
}

static void *run_copier(void *argument)
{
    const struct rj_copier *copier = argument;
    struct pollfd waits[] = {{copier->stop, POLLIN}, {copier->netdev->socket, POLLIN}};
    while (poll(waits, RJ_COUNT_OF(waits), -1) < 0 || waits[0].revents == 0) {
        copy_frame(copier);
    }
    return NULL;
}

bool rj_copier_start(struct rj_copier *copier, const struct rj_netdev *netdev,
                     struct rte_mempool *pool, struct rj_queue *copies, struct rj_fault *fault)
{
    *copier = (struct rj_copier){netdev, pool, copies, eventfd(0, EFD_CLOEXEC)};
    if (copier->stop < 0) {
        return rj_fail_os(fault, errno, "cannot listen to ARP on %s", netdev->name);
    }
    if (!rj_thread_start(&copier->thread, "rj-arp", NULL, run_copier, copier, fault)) {
        rj_port_close_descriptor(&copier->stop);
    }
    return copier->thread.is_started;
}

void rj_copier_stop(struct rj_copier *copier)
{
    if (copier->thread.is_started) {
        eventfd_write(copier->stop, 1);
        rj_thread_join(&copier->thread);
        rj_port_close_descriptor(&copier->stop);
    }
}
