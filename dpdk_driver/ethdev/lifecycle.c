#define ALLOW_EXPERIMENTAL_API /* rte_eth_read_clock() */

#include "dpdk_driver/ethdev/lifecycle.h"

#include <limits.h>

#include <rte_ethdev.h>
#include <rte_flow.h>
#include <rte_mbuf_dyn.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/eal/eal_log.h"
#include "dpdk_driver/eal/lcore.h"
#include "dpdk_driver/eal/pci.h"
#include "dpdk_driver/ethdev/arguments.h"
#include "dpdk_driver/ethdev/memif_link.h"
#include "shm/invariant.h"

#define MOST_KERNEL_COPIES 256

static bool is_isolated(const struct rj_lifecycle *device)
{
    return (device->setup.quirks & RJ_PMD_ISOLATED) != 0;
}

static bool prepare(struct rj_lifecycle *device, struct rj_ethdev *ethdev, struct rj_fault *fault)
{
    switch (ethdev->string.kind) {
    case RJ_DEVICE_MEMIF:
        rj_setup_memif(&device->setup, &ethdev->string);
        device->memif = rj_memif_link_create(&ethdev->string, fault);
        return device->memif != NULL;
    case RJ_DEVICE_AF_PACKET:
    case RJ_DEVICE_AF_XDP:
        return rj_setup_interface(&device->setup, ethdev, fault);
    default:
        return true;
    }
}

static bool attach_leaf(struct rj_lifecycle *device, struct rj_ethdev *ethdev,
                        struct rj_fault *fault)
{
    const struct rj_setup *setup = &device->setup;
    const char *name = ethdev->string.name;
    if (rj_lifecycle_is_bond(device) && ethdev->string.kind == RJ_DEVICE_PCI &&
        rj_pci_describe(name).is_shared_with_kernel) {
        return rj_fail(fault, RJ_FAULT_GENERIC,
                       "in a bond, %s would take the kernel's traffic too. Bond such NICs in the "
                       "kernel, and name the first one's PCI address here",
                       name);
    }
    if ((!rj_ethdev_exists(ethdev) && !prepare(device, ethdev, fault)) ||
        !rj_ethdev_attach(ethdev, fault)) {
        return false;
    }
    rj_setup_report_nic(setup, ethdev);
    if (!(ethdev->pmd->quirks & RJ_PMD_ISOLATED)) {
        return true;
    }
    if (!rj_isolation_begin(ethdev, setup->config.number, setup->plan.mtu, fault)) {
        return false;
    }
    if (ethdev->netdev.is_bond_of_nic && !rj_pci_describe(name).is_bonded_in_hardware) {
        rj_journal_write(setup->journal, RJ_SEVERITY_WARNING,
                         "port %d: the NIC has not taken over the bond %s, so only what arrives by "
                         "%s is received. Bond the two ports of one NIC, and load mlx5_ib",
                         setup->config.number, ethdev->netdev.name, name);
    }
    return true;
}

static bool attach_bond(struct rj_lifecycle *device, struct rj_fault *fault)
{
    struct rj_ethdev *ethdev = &device->bond_ethdev;
    device->bond.bursts = &device->bursts;
    device->bond.is_lacp = rj_device_string_number(&ethdev->string, "mode", 0) == 4;
    rj_device_string_remove(&ethdev->string, "member");
    for (int index = 0; index < device->leaf_count; index++) {
        rj_bond_name_member(&device->bond, &ethdev->string, &device->leaves[index].ethdev);
    }
    return rj_ethdev_attach(ethdev, fault) && rj_bond_form(ethdev->id, fault);
}

static bool attach(struct rj_lifecycle *device, const struct rj_device_string *string,
                   struct rj_wakeup *wakeup, struct rj_fault *fault)
{
    device->bond_ethdev = (struct rj_ethdev){*string, wakeup, RJ_NO_ETHDEV};
    device->top = string->kind == RJ_DEVICE_BOND ? &device->bond_ethdev : &device->leaves[0].ethdev;
    while (device->leaf_count < rj_device_string_leaf_count(string)) {
        struct rj_ethdev *ethdev = &device->leaves[device->leaf_count].ethdev;
        *ethdev = (struct rj_ethdev){.wakeup = wakeup, .id = RJ_NO_ETHDEV};
        rj_device_string_leaf(string, device->leaf_count++, &ethdev->string);
        rj_device_add_latency_arguments(&ethdev->string, &device->setup.config);
        if (!attach_leaf(device, ethdev, fault)) {
            return false;
        }
        device->setup.quirks |= ethdev->pmd->quirks;
    }
    if (!rj_lifecycle_is_bond(device)) {
        return true;
    }
    device->setup.quirks &= ~(unsigned)RJ_PMD_ANY_MTU; /* the bond goes by what they claim */
    return attach_bond(device, fault);
}

/* Settles what the port promises, which then holds across resets. */
static bool settle(struct rj_lifecycle *device, struct rj_fault *fault)
{
    const struct rj_device_config *config = &device->setup.config;
    struct rj_device_plan *plan = &device->setup.plan;
    struct rj_bursts *bursts = &device->bursts;
    struct rj_port *port = &bursts->port;
    struct rte_eth_dev_info limits;
    if (!rj_ethdev_check(rte_eth_dev_info_get(device->top->id, &limits), "read the device's limits",
                         fault) ||
        !rj_device_choose(plan, config, device->setup.quirks, &limits, fault)) {
        return false;
    }
    int offset = 0;
    if ((plan->receive_offloads & RTE_ETH_RX_OFFLOAD_TIMESTAMP) != 0 &&
        rte_mbuf_dyn_rx_timestamp_register(&offset, &bursts->timestamp_flag) != 0) {
        plan->receive_offloads &= ~RTE_ETH_RX_OFFLOAD_TIMESTAMP;
    }
    bursts->timestamp_offset = (size_t)offset;
    bursts->receive_queues = plan->receive_queues;
    /* A bond prepares packets for its members itself. */
    bursts->needs_preparing = plan->transmit_offloads != 0 && !rj_lifecycle_is_bond(device);
    port->mtu = plan->mtu;
    port->receive_ring = plan->receive_ring;
    port->transmit_queues = plan->transmit_queues;
    port->offloads_ipv4_checksum = (plan->transmit_offloads & RTE_ETH_TX_OFFLOAD_IPV4_CKSUM) != 0;
    port->offloads_udp_checksum = (plan->transmit_offloads & RTE_ETH_TX_OFFLOAD_UDP_CKSUM) != 0;
    port->numa_node = rte_eth_dev_socket_id(device->leaves[0].ethdev.id);
    struct rte_ether_addr mac;
    memcpy(&mac, config->mac, sizeof(mac));
    if (rte_is_zero_ether_addr(&mac)) {
        rte_eth_macaddr_get(device->top->id, &mac);
    }
    memcpy(port->mac, &mac, sizeof(mac));
    if (is_isolated(device)) {
        bursts->kernel_copies =
            rj_queue_create(sizeof(struct rte_mbuf *), MOST_KERNEL_COPIES, RJ_ONE_WRITER);
        if (bursts->kernel_copies == NULL) {
            return rj_fail_memory(fault);
        }
    }
    port->pool =
        rj_packet_pool_create(rj_device_pool_shape(plan, config),
                              rj_eal_uses_huge_pages() ? port->numa_node : SOCKET_ID_ANY, fault);
    return port->pool != NULL;
}

static bool configure(struct rj_lifecycle *device, struct rj_fault *fault)
{
    const struct rj_port *port = &device->bursts.port;
    device->bursts.id = device->top->id;
    rj_eal_log_forget();
    return rj_setup_configure(&device->setup, device->top, port, &device->has_link_interrupt,
                              fault) &&
           (rj_lifecycle_is_bond(device) ? rj_bond_set_mac(device->top->id, port->mac, fault)
                                         : rj_setup_mac(device->top, port->mac, fault));
}

static bool start_ethdev(const struct rj_lifecycle *device, struct rj_fault *fault)
{
    return rj_ethdev_check(rte_eth_dev_start(device->top->id), "start the device", fault);
}

static void run_leaf(struct rj_lifecycle *device, struct rj_leaf *leaf)
{
    rj_setup_modes(&device->setup, &leaf->ethdev);
    rj_addresses_admit_vlans(&device->setup, &leaf->ethdev);
    if (device->bond.is_lacp) {
        rj_setup_share_mac(&device->setup, &leaf->ethdev, device->bursts.port.mac);
    }
    leaf->is_running = true;
}

/* From a started ethdev to one that is polled. */
static bool enter_service(struct rj_lifecycle *device, struct rj_fault *fault)
{
    struct rj_bursts *bursts = &device->bursts;
    if (is_isolated(device) &&
        (!rj_addresses_claim(&device->setup, bursts->id, &device->address_rules, fault) ||
         !rj_copier_start(&device->copier, &device->top->netdev, bursts->port.pool,
                          bursts->kernel_copies, fault))) {
        return false;
    }
    if (rj_lifecycle_is_bond(device)) {
        rj_setup_modes(&device->setup, device->top);
        rj_addresses_admit_vlans(&device->setup, device->top);
    }
    for (int index = 0; index < device->leaf_count; index++) {
        run_leaf(device, &device->leaves[index]);
    }
    rj_port_guard_open(&bursts->guard);
    if (rj_lifecycle_is_bond(device)) {
        rj_bond_watch(&device->bond);
    }
    return true;
}

static void stop(struct rj_lifecycle *device)
{
    if (rj_lifecycle_is_bond(device)) {
        rj_bond_unwatch(&device->bond);
    }
    rj_port_guard_shut(&device->bursts.guard);
    rj_bursts_set_link(&device->bursts, false);
    rj_copier_stop(&device->copier);
    if (device->top->id != RJ_NO_ETHDEV) {
        if (is_isolated(device)) {
            rte_flow_flush(device->top->id, &(struct rte_flow_error){0});
        }
        rte_eth_dev_stop(device->top->id);
    }
}

static bool start_memif(void *context)
{
    return start_ethdev(context, &(struct rj_fault){0});
}

static void stop_memif(void *context)
{
    rte_eth_dev_stop(((struct rj_lifecycle *)context)->top->id);
}

static bool is_memif_connected(void *context)
{
    return rj_ethdev_is_up(((struct rj_lifecycle *)context)->top, &(uint32_t){0});
}

static void set_memif_link(void *context, bool is_up)
{
    struct rj_lifecycle *device = context;
    if (is_up) {
        rj_port_guard_open(&device->bursts.guard);
    } else {
        rj_port_guard_shut(&device->bursts.guard);
    }
    rj_bursts_set_link(&device->bursts, is_up);
    rj_wakeup_signal(device->top->wakeup);
}

/* Ticks are of no use without the clock that made them, which mlx5 offers only once it is started.
 * Without it the offload is taken back, since it slows the receive path. */
static bool settle_timestamps(struct rj_lifecycle *device, struct rj_fault *fault)
{
    struct rj_setup *setup = &device->setup;
    bool is_offloaded = (setup->plan.receive_offloads & RTE_ETH_RX_OFFLOAD_TIMESTAMP) != 0;
    device->bursts.port.has_timestamps =
        is_offloaded && rte_eth_read_clock(device->top->id, &(uint64_t){0}) == 0;
    if (!setup->config.wants_timestamps || device->bursts.port.has_timestamps) {
        return true;
    }
    const char *advice = device->top->pmd->clock_advice;
    rj_journal_write(
        setup->journal, RJ_SEVERITY_WARNING,
        "port %d: %s offers no clock, so packets get the time at which they are polled. "
        "Remove ramjet.port.%d.timestamps%s%s",
        setup->config.number, device->top->driver_name, setup->config.number,
        advice != NULL ? ", or give it one. " : "", advice != NULL ? advice : "");
    if (!is_offloaded) {
        return true;
    }
    setup->plan.receive_offloads &= ~RTE_ETH_RX_OFFLOAD_TIMESTAMP;
    rte_eth_dev_stop(device->top->id);
    return configure(device, fault) && start_ethdev(device, fault);
}

static bool start_first(struct rj_lifecycle *device, struct rj_fault *fault)
{
    bool waits_for_server = device->memif != NULL && !rj_memif_link_is_server(device->memif);
    if ((!waits_for_server && !start_ethdev(device, fault)) || !settle_timestamps(device, fault)) {
        return false;
    }
    rj_bursts_choose_operations(&device->bursts, device->bond.is_lacp);
    if (device->memif == NULL) {
        return enter_service(device, fault);
    }
    device->leaves[0].is_running = true;
    struct rj_memif_hooks hooks = {device, start_memif, stop_memif, is_memif_connected,
                                   set_memif_link};
    return rj_memif_link_start(device->memif, hooks, fault);
}

bool rj_lifecycle_open(struct rj_lifecycle *device, const struct rj_device_config *config,
                       struct rj_journal *journal, struct rj_wakeup *wakeup, struct rj_fault *fault)
{
    device->timer_lcore = UINT_MAX;
    struct rj_device_string string;
    if (!rj_device_string_parse(&string, config->device, fault)) {
        return false;
    }
    device->setup = (struct rj_setup){*config, rj_device_plan(config, &string), 0, journal};
    if (!attach(device, &string, wakeup, fault) || !settle(device, fault)) {
        return false;
    }
    if (!configure(device, fault)) {
        if (device->setup.plan.xdp_sockets > 0) { /* it loads its program with its first queue */
            rj_fault_append(fault, ". Under systemd, add the drop-in af-xdp.conf");
        }
        return false;
    }
    if (device->setup.quirks & RJ_PMD_TIMERS) {
        device->timer_lcore = rj_lcore_borrow();
    }
    /* An error that matters goes into the fault; others are about interrupts that nobody uses. */
    rj_eal_log_limit(RJ_SEVERITY_INFO);
    unsigned own = rj_lcore_act_as(device->timer_lcore);
    bool has_started = start_first(device, fault);
    rj_lcore_act_as(own);
    rj_eal_log_limit(RJ_SEVERITY_ERROR);
    return has_started;
}

void rj_lifecycle_close(struct rj_lifecycle *device)
{
    if (device->top == NULL) {
        return;
    }
    rj_eal_log_limit(RJ_SEVERITY_TRACE); /* nothing could be done about it now */
    rj_memif_link_destroy(device->memif);
    stop(device);
    rj_ethdev_detach(&device->bond_ethdev);
    for (int index = 0; index < device->leaf_count; index++) {
        rj_filter_forget(&device->leaves[index].filter, &device->leaves[index].ethdev);
        rj_ethdev_detach(&device->leaves[index].ethdev);
    }
    rj_eal_log_limit(RJ_SEVERITY_ERROR);
    rj_lcore_return(device->timer_lcore);
    rj_queue_destroy(device->bursts.kernel_copies);
    rte_mempool_free(device->bursts.port.pool);
}

struct rj_serving rj_lifecycle_serving(const struct rj_lifecycle *device)
{
    struct rj_serving serving = {0};
    if (rj_lifecycle_is_bond(device)) {
        serving.ethdevs[serving.count++] = device->top;
    }
    for (int index = 0; device->memif == NULL && index < device->leaf_count; index++) {
        if (device->leaves[index].is_running) {
            serving.ethdevs[serving.count++] = &device->leaves[index].ethdev;
        }
    }
    return serving;
}

void rj_lifecycle_take_down(struct rj_lifecycle *device, struct rj_leaf *leaf)
{
    RJ_ASSERT(leaf->is_running && device->memif == NULL);
    leaf->is_running = false;
    rj_filter_forget(&leaf->filter, &leaf->ethdev);
    if (rj_lifecycle_is_bond(device)) {
        rj_bond_remove(&device->bond, &leaf->ethdev);
    } else {
        stop(device);
    }
    if (rj_load_acquire(&leaf->ethdev.is_removed)) {
        rj_ethdev_detach(&leaf->ethdev);
    }
}

static bool restart(struct rj_lifecycle *device, struct rj_leaf *leaf, struct rj_fault *fault)
{
    struct rj_ethdev *ethdev = &leaf->ethdev;
    bool is_new = ethdev->id == RJ_NO_ETHDEV;
    bool is_nic = rj_device_string_is_nic(&ethdev->string);
    rj_eal_log_forget();
    if (is_new && !attach_leaf(device, ethdev, fault)) {
        return false;
    }
    int result = is_nic && !is_new ? rte_eth_dev_reset(ethdev->id) : 0;
    if (result != -ENOTSUP && !rj_ethdev_check(result, "reset the device", fault)) {
        return false;
    }
    rj_store_relaxed(&ethdev->wants_reset, false); /* it may have asked again meanwhile */
    if (rj_lifecycle_is_bond(device)) {
        bool is_added = rj_bond_add(&device->bond, ethdev, fault);
        if (is_added) {
            run_leaf(device, leaf);
        }
        return is_added;
    }
    /* A virtual device keeps its configuration, and af_xdp cannot be given it twice. */
    return ((!is_new && !is_nic) || configure(device, fault)) && start_ethdev(device, fault) &&
           enter_service(device, fault);
}

bool rj_lifecycle_bring_back(struct rj_lifecycle *device, struct rj_leaf *leaf,
                             struct rj_fault *fault)
{
    RJ_ASSERT(!leaf->is_running);
    if (restart(device, leaf, fault)) {
        return true;
    }
    /* A PMD whose reset failed is left half made, and only a new probe is sure to mend it. */
    rj_ethdev_detach(&leaf->ethdev);
    return false;
}
