#define ALLOW_EXPERIMENTAL_API /* rte_eth_read_clock() */

#include <limits.h>

#include <rte_ethdev.h>
#include <rte_flow.h>
#include <rte_mbuf_dyn.h>

#include "dpdk_driver/eal/eal.h"
#include "dpdk_driver/eal/eal_log.h"
#include "dpdk_driver/ethdev/device_internal.h"
#include "dpdk_driver/ethdev/memif_link.h"

/* `result` is DPDK's: negative for an errno. */
static bool check(int result, const char *action, struct rj_fault *fault)
{
    if (result >= 0) {
        return true;
    }
    rj_fault_set(fault, RJ_FAULT_GENERIC, -result, "cannot %s", action);
    rj_eal_log_explain(fault);
    return false;
}

/* A bond has the quirks of its members. */
static bool is_driven_by(const struct rj_device *device, const char *name)
{
    bool is_found = strcmp(device->driver_name, name) == 0;
    for (int index = 0; index < device->member_count; index++) {
        struct rte_eth_dev_info info;
        is_found |= rte_eth_dev_info_get(device->members[index].id, &info) == 0 &&
                    strcmp(info.driver_name, name) == 0;
    }
    return is_found;
}

/* These two report a limit of 1500, but carry whatever fits their slots. */
static bool ignores_mtu(const struct rj_device *device)
{
    return device->ethdev.kind == RJ_DEVICE_MEMIF || device->ethdev.kind == RJ_DEVICE_AF_PACKET;
}

static bool choose_mtu(struct rj_device *device, const struct rte_eth_dev_info *info,
                       struct rte_eth_conf *conf, struct rj_fault *fault)
{
    int64_t most =
        rj_min(info->max_mtu, (int64_t)info->max_rx_pktlen - RTE_ETHER_HDR_LEN - RTE_ETHER_CRC_LEN);
    if (ignores_mtu(device)) {
        most = device->plan.pool.buffer_size - RTE_PKTMBUF_HEADROOM - RTE_ETHER_HDR_LEN -
               RTE_VLAN_HLEN;
    }
    uint16_t mtu = device->plan.mtu;
    if (mtu > most || mtu < info->min_mtu) {
        return rj_fail(fault, RJ_FAULT_GENERIC,
                       "%s cannot have an MTU of %u: set ramjet.port.%d.mtu between %u and %lld",
                       info->driver_name, mtu, device->config.number, info->min_mtu,
                       (long long)most);
    }
    device->port.mtu = mtu;
    conf->rxmode.mtu = ignores_mtu(device) ? RTE_ETHER_MTU : mtu;
    return true;
}

static void choose_offloads(struct rj_device *device, const struct rte_eth_dev_info *info,
                            struct rte_eth_conf *conf)
{
    const struct rj_device_config *config = &device->config;
    uint64_t receive =
        config->vlan != 0 && !device->is_isolated ? RTE_ETH_RX_OFFLOAD_VLAN_FILTER : 0;
    if (!config->disables_checksum_offload) {
        receive |= RTE_ETH_RX_OFFLOAD_IPV4_CKSUM | RTE_ETH_RX_OFFLOAD_UDP_CKSUM;
        conf->txmode.offloads =
            info->tx_offload_capa & (RTE_ETH_TX_OFFLOAD_IPV4_CKSUM | RTE_ETH_TX_OFFLOAD_UDP_CKSUM);
    }
    int offset;
    if (config->wants_timestamps && (info->rx_offload_capa & RTE_ETH_RX_OFFLOAD_TIMESTAMP) &&
        rte_mbuf_dyn_rx_timestamp_register(&offset, &device->timestamp_flag) == 0) {
        device->timestamp_offset = (size_t)offset;
        receive |= RTE_ETH_RX_OFFLOAD_TIMESTAMP;
    }
    conf->rxmode.offloads = receive & info->rx_offload_capa;
}

static bool set_up_queues(struct rj_device *device, const struct rte_eth_dev_info *info,
                          uint16_t transmit_queues, struct rj_fault *fault)
{
    uint16_t receive_ring = device->plan.receive_ring;
    uint16_t transmit_ring = device->plan.transmit_ring;
    if (is_driven_by(device, "net_ena") || is_driven_by(device, "net_sfc_efx")) {
        receive_ring = (uint16_t)rte_align32prevpow2(receive_ring); /* which they do not report */
        transmit_ring = (uint16_t)rte_align32prevpow2(transmit_ring);
    }
    if (!check(rte_eth_dev_adjust_nb_rx_tx_desc(device->id, &receive_ring, &transmit_ring),
               "size the rings", fault)) {
        return false;
    }
    struct rte_eth_rxconf receive = info->default_rxconf;
    unsigned node = (unsigned)device->port.numa_node;
    if (!check(
            rte_eth_rx_queue_setup(device->id, 0, receive_ring, node, &receive, device->port.pool),
            "set up the RX queue", fault)) {
        return false;
    }
    for (uint16_t queue = 0; queue < transmit_queues; queue++) {
        if (!check(rte_eth_tx_queue_setup(device->id, queue, transmit_ring, node, NULL),
                   "set up a TX queue", fault)) {
            return false;
        }
    }
    if (device->port.receive_ring == 0) {
        device->port.receive_ring = receive_ring;
    }
    return true;
}

/* The first configuration settles what the port promises. */
static bool settle(struct rj_device *device, const struct rte_eth_dev_info *info,
                   struct rte_eth_conf *conf, struct rj_fault *fault)
{
    struct rj_port *port = &device->port;
    if (!choose_mtu(device, info, conf, fault)) {
        return false;
    }
    choose_offloads(device, info, conf);
    port->transmit_queues = (uint16_t)rj_min(device->plan.transmit_queues, info->max_tx_queues);
    if (is_driven_by(device, "net_e1000_em")) {
        port->transmit_queues = 1; /* it claims two for every model, and most have one */
    }
    port->offloads_ipv4_checksum = (conf->txmode.offloads & RTE_ETH_TX_OFFLOAD_IPV4_CKSUM) != 0;
    port->offloads_udp_checksum = (conf->txmode.offloads & RTE_ETH_TX_OFFLOAD_UDP_CKSUM) != 0;
    port->has_timestamps = (conf->rxmode.offloads & RTE_ETH_RX_OFFLOAD_TIMESTAMP) != 0;
    /* A bond prepares packets for its members itself. */
    device->needs_preparing = conf->txmode.offloads != 0 && device->member_count == 0;
    port->numa_node =
        rte_eth_dev_socket_id(device->member_count > 0 ? device->members[0].id : device->id);
    port->pool = rj_packet_pool_create(
        device->plan.pool, rj_eal_uses_huge_pages() ? port->numa_node : SOCKET_ID_ANY, fault);
    return port->pool != NULL;
}

/* What some drivers need before anything else. */
static bool meet_demands(struct rj_device *device, struct rj_fault *fault)
{
    struct rte_eth_dev_info info;
    /* A bond takes its members on, and so learns their limits, when it is first configured. */
    if ((device->member_count > 0 &&
         !check(rte_eth_dev_configure(device->id, 1, 1, &(struct rte_eth_conf){0}), "form the bond",
                fault)) ||
        !check(rte_eth_dev_info_get(device->id, &info), "read the device's limits", fault)) {
        return false;
    }
    device->driver_name = info.driver_name;
    if (strcmp(info.driver_name, "net_ena") == 0) {
        /* Its watchdog, which is what asks for a reset, is a timer of the lcore that starts it. */
        device->timer_lcore = rj_eal_borrow_lcore();
    }
    return strstr(info.driver_name, "mlx") == NULL ||
           rj_device_isolate(device, info.if_index, fault);
}

static bool set_mac(struct rj_device *device, struct rj_fault *fault)
{
    struct rte_ether_addr mac;
    memcpy(&mac, device->config.mac, sizeof(mac));
    if (rte_is_zero_ether_addr(&mac)) {
        /* A virtual function may come back from a reset with a new address. */
        memcpy(&mac, device->port.mac, sizeof(mac));
        struct rte_ether_addr own = {0};
        rte_eth_macaddr_get(device->id, &own);
        if (rte_is_zero_ether_addr(&mac)) {
            memcpy(device->port.mac, &own, sizeof(own));
            return true;
        }
        if (rte_is_same_ether_addr(&mac, &own)) {
            return true;
        }
    } else if (rte_is_zero_ether_addr((const struct rte_ether_addr *)device->port.mac)) {
        memcpy(device->port.mac, &mac, sizeof(mac));
    }
    if (device->ethdev.netdev.index != 0) {
        return check(
            rj_netdev_filter(&device->ethdev.netdev, RJ_NETDEV_UNICAST, mac.addr_bytes, true)
                ? 0
                : -errno,
            "add the MAC address", fault);
    }
    return device->ethdev.kind == RJ_DEVICE_MEMIF ||
           check(rte_eth_dev_default_mac_addr_set(device->id, &mac), "set the MAC address", fault);
}

/* ena ignores the MTU in its configuration. */
static bool set_mtu(const struct rj_device *device, struct rj_fault *fault)
{
    return strcmp(device->driver_name, "net_ena") != 0 ||
           check(rte_eth_dev_set_mtu(device->id, device->port.mtu), "set the MTU", fault);
}

bool rj_device_configure(struct rj_device *device, struct rj_fault *fault)
{
    bool is_first = device->port.pool == NULL;
    rj_eal_log_forget();
    if (is_first && !meet_demands(device, fault)) {
        return false;
    }
    struct rte_eth_dev_info info;
    struct rte_eth_conf conf = {0};
    if (!check(rte_eth_dev_info_get(device->id, &info), "read the device's limits", fault) ||
        (is_first && !settle(device, &info, &conf, fault))) {
        return false;
    }
    if (is_first) {
        device->chosen =
            (struct rj_device_choice){conf.rxmode.mtu, conf.rxmode.offloads, conf.txmode.offloads};
    }
    conf.rxmode.mtu = device->chosen.mtu;
    conf.rxmode.offloads = device->chosen.receive_offloads;
    conf.txmode.offloads = device->chosen.transmit_offloads;
    uint16_t queues = device->port.transmit_queues;
    return check(rte_eth_dev_configure(device->id, 1, queues, &conf), "configure the device",
                 fault) &&
           set_mtu(device, fault) && set_up_queues(device, &info, queues, fault) &&
           set_mac(device, fault);
}

static void warn_unless_absent(struct rj_device *device, int result, const char *action)
{
    if (result < 0 && result != -ENOTSUP) {
        rj_journal_write(device->journal, RJ_SEVERITY_WARNING, "port %d: cannot %s: %s",
                         device->config.number, action, strerror(-result));
    }
}

static void set_pause_frames(struct rj_device *device, uint16_t id)
{
    enum rte_eth_fc_mode wanted =
        device->config.allows_pause_frames ? RTE_ETH_FC_FULL : RTE_ETH_FC_NONE;
    struct rte_eth_fc_conf control = {0};
    if (rte_eth_dev_flow_ctrl_get(id, &control) == 0 && control.mode != wanted) {
        control.mode = wanted;
        warn_unless_absent(device, rte_eth_dev_flow_ctrl_set(id, &control), "set pause frames");
    }
}

/* An LACP bond leaves each member its own address, while the switch may send by any of them. */
static void share_mac(struct rj_device *device, uint16_t member)
{
    struct rte_ether_addr mac;
    memcpy(&mac, device->port.mac, sizeof(mac));
    struct rte_ether_addr own = {0};
    rte_eth_macaddr_get(member, &own);
    if (!rte_is_same_ether_addr(&mac, &own) && rte_eth_dev_mac_addr_add(member, &mac, 0) != 0) {
        warn_unless_absent(device, rte_eth_promiscuous_enable(member),
                           "give a member the bond's address");
    }
}

static void set_modes(struct rj_device *device)
{
    const struct rj_device_config *config = &device->config;
    const struct rj_netdev *netdev = &device->ethdev.netdev;
    if (netdev->index != 0) { /* the interface's own settings are its owner's business */
        if (config->is_promiscuous) {
            rj_netdev_filter(netdev, RJ_NETDEV_PROMISCUOUS, device->port.mac, true);
        }
        return;
    }
    warn_unless_absent(device,
                       config->is_promiscuous ? rte_eth_promiscuous_enable(device->id)
                                              : rte_eth_promiscuous_disable(device->id),
                       "set promiscuous mode");
    if (device->chosen.receive_offloads & RTE_ETH_RX_OFFLOAD_VLAN_FILTER) {
        warn_unless_absent(device, rte_eth_dev_vlan_filter(device->id, (uint16_t)config->vlan, 1),
                           "add the VLAN to the filter");
    }
    set_pause_frames(device, device->id);
    for (int index = 0; index < device->member_count; index++) {
        set_pause_frames(device, device->members[index].id);
        if (device->is_lacp) {
            share_mac(device, device->members[index].id);
        }
    }
}

/* Ticks are of no use without the clock that made them, which mlx5 offers only once configured. */
static void check_clock(struct rj_device *device)
{
    uint64_t ticks;
    if (device->config.wants_timestamps &&
        (!device->port.has_timestamps || rte_eth_read_clock(device->id, &ticks) != 0)) {
        rj_journal_write(device->journal, RJ_SEVERITY_WARNING,
                         "port %d: %s offers no clock, so packets get the time at which they are "
                         "polled. Remove ramjet.port.%d.timestamps",
                         device->config.number, device->driver_name, device->config.number);
    }
}

static int call_with_timers(struct rj_device *device, int (*call)(uint16_t id))
{
    unsigned own =
        rj_eal_act_as(device->timer_lcore != UINT_MAX ? device->timer_lcore : rte_lcore_id());
    int result = call(device->id);
    rj_eal_act_as(own);
    return result;
}

static bool start_memif(void *context)
{
    return rte_eth_dev_start(((struct rj_device *)context)->id) == 0;
}

static void stop_memif(void *context)
{
    rte_eth_dev_stop(((struct rj_device *)context)->id);
}

static bool is_memif_connected(void *context)
{
    struct rte_eth_link link;
    return rte_eth_link_get_nowait(((struct rj_device *)context)->id, &link) == 0 &&
           link.link_status;
}

static void set_memif_link(void *context, bool is_up)
{
    struct rj_device *device = context;
    if (is_up) {
        rj_port_guard_open(&device->guard);
    } else {
        rj_port_guard_shut(&device->guard);
    }
    rj_device_set_link(device, is_up);
}

bool rj_device_start(struct rj_device *device, struct rj_fault *fault)
{
    if ((device->memif == NULL || rj_memif_link_is_server(device->memif)) &&
        !check(call_with_timers(device, rte_eth_dev_start), "start the device", fault)) {
        return false;
    }
    check_clock(device);
    if (device->memif != NULL) {
        struct rj_memif_hooks hooks = {device, start_memif, stop_memif, is_memif_connected,
                                       set_memif_link};
        return rj_memif_link_start(device->memif, hooks, fault);
    }
    if (device->is_isolated && rj_device_claim(device, device->config.address, fault) == NULL) {
        return false;
    }
    set_modes(device);
    rj_device_restore_filter(device);
    rj_port_guard_open(&device->guard);
    rj_device_watch_link(device);
    return true;
}

void rj_device_stop(struct rj_device *device)
{
    rj_port_guard_shut(&device->guard);
    rj_device_forget_link(device);
    if (device->is_isolated) {
        rte_flow_flush(device->id, &(struct rte_flow_error){0});
        for (int32_t index = 0; index < device->group_count; index++) {
            device->groups[index].rule = NULL;
        }
    }
    call_with_timers(device, rte_eth_dev_stop);
}
