#include "dpdk_driver/ethdev/setup.h"

#include <rte_devargs.h>
#include <rte_ethdev.h>
#include <rte_version.h>

/* All of them, so that no flow is missed, unless that cannot be done or the user steers flows. */
static int default_xdp_queues(const struct rj_device_string *string, struct rj_netdev_queues queues)
{
    bool is_steered = queues.is_steered || rj_device_string_get(string, "start_queue") != NULL;
    bool takes_all = queues.combined == queues.count ||
                     (queues.combined == 0 && RTE_VERSION >= RTE_VERSION_NUM(25, 11, 0, 0));
    return !is_steered && takes_all && queues.count <= RJ_DEVICE_MOST_RX_QUEUES ? queues.count : 1;
}

static bool choose_xdp_queues(struct rj_setup *setup, struct rj_ethdev *ethdev,
                              struct rj_fault *fault)
{
    struct rj_device_string *string = &ethdev->string;
    const char *name = ethdev->netdev.name;
    struct rj_netdev_queues queues = rj_netdev_receive_queues(&ethdev->netdev);
    int64_t count =
        rj_device_string_number(string, "queue_count", default_xdp_queues(string, queues));
    if (count < 1 || count > RJ_DEVICE_MOST_RX_QUEUES) {
        return rj_fail(fault, RJ_FAULT_GENERIC, "%s has queue_count=%lld; give 1 to %d",
                       string->name, (long long)count, RJ_DEVICE_MOST_RX_QUEUES);
    }
    if (count < queues.count) {
        rj_journal_write(setup->journal, RJ_SEVERITY_WARNING,
                         "port %d reads %lld of the %d queues of %s, and misses what arrives on "
                         "the others. Steer its traffic with `ethtool --config-ntuple`, or run "
                         "`ethtool --set-channels %s combined 1`",
                         setup->config.number, (long long)count, queues.count, name, name);
    }
    rj_device_string_default(string, "queue_count", count);
    setup->plan.receive_queues = (uint16_t)rj_max(setup->plan.receive_queues, count);
    return true;
}

static bool prepare_af_xdp(struct rj_setup *setup, struct rj_ethdev *ethdev, struct rj_fault *fault)
{
    const struct rj_netdev *netdev = &ethdev->netdev;
    if (netdev->is_veth) {
        /* Busy polling drives a NIC's queue; on veth it only adds a system call. */
        rj_device_string_default(&ethdev->string, "busy_budget", 0);
    } else if (rj_device_is_tagged(&setup->config) && rj_netdev_strips_vlans(netdev)) {
        rj_journal_write(setup->journal, RJ_SEVERITY_WARNING,
                         "port %d: %s takes VLAN tags off before XDP sees them, so the port's VLAN "
                         "may not arrive. Run `ethtool --features %s rxvlan off`",
                         setup->config.number, netdev->name, netdev->name);
    }
    return choose_xdp_queues(setup, ethdev, fault);
}

bool rj_setup_interface(struct rj_setup *setup, struct rj_ethdev *ethdev, struct rj_fault *fault)
{
    struct rj_device_string *string = &ethdev->string;
    struct rj_device_plan *plan = &setup->plan;
    const char *name = rj_device_string_get(string, "iface");
    if (name == NULL) {
        return rj_fail(fault, RJ_FAULT_GENERIC, "%s needs an interface, as in %s,iface=eth1",
                       string->name, string->name);
    }
    if (!rj_netdev_open(&ethdev->netdev, name, fault)) {
        return false;
    }
    if (setup->config.mtu > ethdev->netdev.mtu) {
        return rj_fail(fault, RJ_FAULT_GENERIC,
                       "the interface %s has an MTU of %d. Lower the port's mtu, or run `ip link "
                       "set %s mtu %d`",
                       name, ethdev->netdev.mtu, name, setup->config.mtu);
    }
    plan->mtu = (uint16_t)rj_min(plan->mtu, ethdev->netdev.mtu);
    if (string->kind == RJ_DEVICE_AF_XDP) {
        return prepare_af_xdp(setup, ethdev, fault);
    }
    rj_device_string_default(string, "framesz", plan->frame_size);
    rj_device_string_default(string, "blocksz", rj_max(plan->frame_size, RTE_PGSIZE_64K));
    rj_device_string_default(string, "framecnt", rj_max(plan->receive_ring, 64));
    int64_t frames = rj_device_string_number(string, "framecnt", 0);
    plan->receive_ring = (uint16_t)rj_min(rj_max(frames, 1), UINT16_MAX);
    return rj_device_string_number(string, "qpairs", 1) == 1 ||
           rj_fail(fault, RJ_FAULT_GENERIC,
                   "one queue of %s gets all that the interface receives: remove qpairs",
                   string->name);
}

void rj_setup_memif(struct rj_setup *setup, struct rj_device_string *string)
{
    struct rj_device_plan *plan = &setup->plan;
    rj_device_string_default(string, "bsize", rj_min(plan->frame_size, UINT16_MAX));
    rj_device_string_default(string, "rsize", rj_min(rte_log2_u32(plan->receive_ring), 14));
    plan->receive_ring = (uint16_t)(1U << (rj_device_string_number(string, "rsize", 0) & 15));
    if (rj_device_string_get(string, "mac") == NULL && setup->config.addresses.count > 0) {
        /* The same after a restart, so that the peer's ARP entry stays true. */
        const uint8_t *address = (const uint8_t *)&setup->config.addresses.entries[0].address;
        rj_device_string_add(string, "mac", "02:52:%02x:%02x:%02x:%02x", address[0], address[1],
                             address[2], address[3]);
    }
}

static bool set_up_queues(const struct rj_device_plan *plan, uint16_t id,
                          const struct rj_port *port, struct rj_fault *fault)
{
    unsigned node = (unsigned)port->numa_node;
    int result = 0;
    for (uint16_t queue = 0; result == 0 && queue < plan->receive_queues; queue++) {
        result = rte_eth_rx_queue_setup(id, queue, plan->receive_ring, node, NULL, port->pool);
    }
    if (!rj_ethdev_check(result, "set up an RX queue", fault)) {
        return false;
    }
    int queues = plan->transmit_queues + plan->idle_transmit_queues;
    for (uint16_t queue = 0; result == 0 && queue < queues; queue++) {
        result = rte_eth_tx_queue_setup(id, queue, plan->transmit_ring, node, NULL);
    }
    return rj_ethdev_check(result, "set up a TX queue", fault);
}

bool rj_setup_configure(const struct rj_setup *setup, const struct rj_ethdev *ethdev,
                        const struct rj_port *port, bool *has_link_interrupt,
                        struct rj_fault *fault)
{
    const struct rj_device_plan *plan = &setup->plan;
    unsigned own_quirks = ethdev->pmd->quirks; /* a bond sets its members' MTU itself */
    struct rte_eth_dev_info info;
    if (!rj_ethdev_check(rte_eth_dev_info_get(ethdev->id, &info), "read the device's limits",
                         fault)) {
        return false;
    }
    *has_link_interrupt =
        ethdev->pmd->link == RJ_PMD_LINK_INTERRUPT && (*info.dev_flags & RTE_ETH_DEV_INTR_LSC) != 0;
    struct rte_eth_conf conf = {
        .rxmode.mtu = own_quirks & RJ_PMD_ANY_MTU ? RTE_ETHER_MTU : plan->mtu,
        .rxmode.offloads = plan->receive_offloads,
        .txmode.offloads = plan->transmit_offloads,
        .intr_conf.lsc = *has_link_interrupt,
        .intr_conf.rmv = (*info.dev_flags & RTE_ETH_DEV_INTR_RMV) != 0,
    };
    uint16_t transmit_queues = plan->transmit_queues + plan->idle_transmit_queues;
    return rj_ethdev_check(
               rte_eth_dev_configure(ethdev->id, plan->receive_queues, transmit_queues, &conf),
               "configure the device", fault) &&
           (!(own_quirks & RJ_PMD_SETS_MTU_APART) ||
            rj_ethdev_check(rte_eth_dev_set_mtu(ethdev->id, plan->mtu),
                            "give the device the port's mtu", fault)) &&
           set_up_queues(plan, ethdev->id, port, fault);
}

static bool has_mac(const struct rj_ethdev *ethdev, const uint8_t mac[6])
{
    struct rte_ether_addr own;
    return rte_eth_macaddr_get(ethdev->id, &own) == 0 && memcmp(&own, mac, sizeof(own)) == 0;
}

bool rj_setup_mac(const struct rj_ethdev *ethdev, const uint8_t mac[6], struct rj_fault *fault)
{
    if (has_mac(ethdev, mac) || ethdev->string.kind == RJ_DEVICE_MEMIF) {
        return true;
    }
    if (ethdev->netdev.index != 0) {
        return rj_netdev_filter(&ethdev->netdev, RJ_NETDEV_UNICAST, mac, true) ||
               rj_fail_os(fault, errno, "cannot add the MAC address");
    }
    struct rte_ether_addr address;
    memcpy(&address, mac, sizeof(address));
    return rj_ethdev_check(rte_eth_dev_default_mac_addr_set(ethdev->id, &address),
                           "set the MAC address", fault);
}

static void warn_unless_absent(const struct rj_setup *setup, int result, const char *action)
{
    if (result < 0 && result != -ENOTSUP) {
        rj_journal_write(setup->journal, RJ_SEVERITY_WARNING, "port %d: cannot %s: %s",
                         setup->config.number, action, strerror(-result));
    }
}

void rj_setup_modes(const struct rj_setup *setup, const struct rj_ethdev *ethdev)
{
    const struct rj_device_config *config = &setup->config;
    if (ethdev->netdev.index != 0) {
        /* The interface's own settings are its owner's business, and this ends with our socket. */
        if (config->is_promiscuous &&
            !rj_netdev_filter(&ethdev->netdev, RJ_NETDEV_PROMISCUOUS, config->mac, true)) {
            warn_unless_absent(setup, -errno, "set promiscuous mode");
        }
        return;
    }
    warn_unless_absent(setup,
                       config->is_promiscuous ? rte_eth_promiscuous_enable(ethdev->id)
                                              : rte_eth_promiscuous_disable(ethdev->id),
                       "set promiscuous mode");
    enum rte_eth_fc_mode wanted = config->allows_pause_frames ? RTE_ETH_FC_FULL : RTE_ETH_FC_NONE;
    struct rte_eth_fc_conf control = {0};
    if (rte_eth_dev_flow_ctrl_get(ethdev->id, &control) == 0 && control.mode != wanted) {
        control.mode = wanted;
        warn_unless_absent(setup, rte_eth_dev_flow_ctrl_set(ethdev->id, &control),
                           "set pause frames");
    }
}

void rj_setup_share_mac(const struct rj_setup *setup, const struct rj_ethdev *member,
                        const uint8_t mac[6])
{
    struct rte_ether_addr address;
    memcpy(&address, mac, sizeof(address));
    if (!has_mac(member, mac) && rte_eth_dev_mac_addr_add(member->id, &address, 0) != 0) {
        warn_unless_absent(setup, rte_eth_promiscuous_enable(member->id),
                           "give a member the bond's address");
    }
}

void rj_setup_report_nic(const struct rj_setup *setup, const struct rj_ethdev *ethdev)
{
    if (rj_device_string_is_nic(&ethdev->string)) {
        const struct rte_devargs *given = rte_dev_devargs(ethdev->device);
        bool has_any = given != NULL && given->args != NULL && given->args[0] != '\0';
        rj_journal_write(setup->journal, RJ_SEVERITY_INFO, "port %d: %s is driven by %s with %s",
                         setup->config.number, ethdev->string.name, ethdev->driver_name,
                         has_any ? given->args : "no arguments");
    }
    if (ethdev->pmd->name == NULL) {
        rj_journal_write(
            setup->journal, RJ_SEVERITY_INFO,
            "port %d: Ramjet does not know the driver %s, and makes safe choices for it",
            setup->config.number, ethdev->driver_name);
    }
}
