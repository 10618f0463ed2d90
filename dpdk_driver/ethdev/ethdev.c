#define ALLOW_EXPERIMENTAL_API /* rte_dev_event_callback_register() */

#include "dpdk_driver/ethdev/ethdev.h"

#include <pthread.h>
#include <stdio.h>

#include <rte_dev.h>
#include <rte_ethdev.h>

#include "dpdk_driver/eal/eal_log.h"
#include "dpdk_driver/eal/pci.h"
#include "dpdk_driver/ethdev/pmd_insides.h"
#include "shm/invariant.h"

/* For all the drivers of the process. DPDK's hot plugging is for one thread at a time. */
static pthread_mutex_t probing = PTHREAD_MUTEX_INITIALIZER;
/* Written under both locks. Events take only the second, since a probe may wait for their thread.
 */
static struct rj_ethdev *owners[RTE_MAX_ETHPORTS];
static pthread_mutex_t owning = PTHREAD_MUTEX_INITIALIZER;

static void set_owner(uint16_t id, struct rj_ethdev *owner)
{
    pthread_mutex_lock(&owning);
    RJ_ASSERT((owners[id] == NULL) != (owner == NULL));
    owners[id] = owner;
    pthread_mutex_unlock(&owning);
}

/* On a thread of DPDK's, which must not stop a device itself. */
static int note_port_event(uint16_t id, enum rte_eth_event_type event, void *context, void *result)
{
    (void)context;
    (void)result;
    pthread_mutex_lock(&owning);
    struct rj_ethdev *owner = owners[id];
    if (owner != NULL) {
        if (event == RTE_ETH_EVENT_INTR_RESET) {
            rj_store_release(&owner->wants_reset, true);
        } else if (event == RTE_ETH_EVENT_INTR_RMV || event == RTE_ETH_EVENT_RECOVERY_FAILED) {
            rj_store_release(&owner->is_removed, true);
        } else if (event != RTE_ETH_EVENT_INTR_LSC) {
            rj_store_release(&owner->is_recovering, event == RTE_ETH_EVENT_ERR_RECOVERING);
        }
        rj_wakeup_signal(owner->wakeup);
    }
    pthread_mutex_unlock(&owning);
    return 0;
}

/* VFIO asks for a device that is being unplugged or unbound, and waits until it is given back. */
static void note_bus_event(const char *name, enum rte_dev_event_type event, void *context)
{
    (void)context;
    pthread_mutex_lock(&owning);
    for (int id = 0; event == RTE_DEV_EVENT_REMOVE && id < RTE_MAX_ETHPORTS; id++) {
        if (owners[id] != NULL && strcmp(owners[id]->string.name, name) == 0) {
            rj_store_release(&owners[id]->is_removed, true);
            rj_wakeup_signal(owners[id]->wakeup);
        }
    }
    pthread_mutex_unlock(&owning);
}

static void listen_to_events(void)
{
    static const enum rte_eth_event_type events[] = {
        RTE_ETH_EVENT_INTR_LSC,       RTE_ETH_EVENT_INTR_RESET,       RTE_ETH_EVENT_INTR_RMV,
        RTE_ETH_EVENT_ERR_RECOVERING, RTE_ETH_EVENT_RECOVERY_SUCCESS, RTE_ETH_EVENT_RECOVERY_FAILED,
    };
    for (size_t index = 0; index < RJ_COUNT_OF(events); index++) {
        rte_eth_dev_callback_register(RTE_ETH_ALL, events[index], note_port_event, NULL);
    }
    rte_dev_event_callback_register(NULL, note_bus_event, NULL);
}

/* A NIC's ports may have other names than its address, and mana's differ only in their MAC. */
static bool is_port_of(uint16_t id, const struct rj_device_string *nic)
{
    struct rte_eth_dev_info info;
    /* Another thread may be resetting a port that has an owner. */
    const struct rte_device *device = owners[id] != NULL                     ? owners[id]->device
                                      : rte_eth_dev_info_get(id, &info) == 0 ? info.device
                                                                             : NULL;
    if (device == NULL || strcmp(rte_dev_name(device), nic->name) != 0) {
        return false;
    }
    const char *text = rj_device_string_get(nic, "mac");
    struct rte_ether_addr wanted;
    struct rte_ether_addr own;
    return text == NULL ||
           (rte_ether_unformat_addr(text, &wanted) == 0 && rte_eth_macaddr_get(id, &own) == 0 &&
            rte_is_same_ether_addr(&wanted, &own));
}

static uint16_t find_named(const char *name)
{
    uint16_t id;
    return rte_eth_dev_get_port_by_name(name, &id) == 0 ? id : RJ_NO_ETHDEV;
}

static uint16_t find(const struct rj_device_string *string)
{
    bool is_nic = rj_device_string_is_nic(string);
    uint16_t named = is_nic || string->count == 0 ? find_named(string->name) : RJ_NO_ETHDEV;
    for (uint16_t id = 0; is_nic && named == RJ_NO_ETHDEV && id < RTE_MAX_ETHPORTS; id++) {
        if (rte_eth_dev_is_valid_port(id) && is_port_of(id, string)) {
            return id;
        }
    }
    return named;
}

bool rj_ethdev_exists(const struct rj_ethdev *ethdev)
{
    pthread_mutex_lock(&probing);
    bool exists = find(&ethdev->string) != RJ_NO_ETHDEV;
    pthread_mutex_unlock(&probing);
    return exists;
}

static void explain_failed_probe(const struct rj_device_string *string, struct rj_fault *fault)
{
    rj_fault_set(fault, RJ_FAULT_GENERIC, 0, "DPDK cannot drive the device %s", string->name);
    rj_eal_log_explain(fault);
    if (string->kind == RJ_DEVICE_VMBUS) {
        rj_fault_append(fault, ". Bind it with `driverctl -b vmbus set-override %s uio_hv_generic`",
                        string->name);
    } else if (string->kind == RJ_DEVICE_PCI) {
        rj_fault_append(fault, ". See that its poll mode driver is installed, that `ulimit -l` is "
                               "unlimited, and that DPDK was not started earlier with --no-pci");
    } else if (string->kind == RJ_DEVICE_AF_XDP &&
               rj_device_string_number(string, "queue_count", 1) > 1) {
        rj_fault_append(fault,
                        ". Leave %s one queue with `ethtool --set-channels`, or steer the port's "
                        "traffic to one and give queue_count=1",
                        rj_device_string_get(string, "iface"));
    } else {
        rj_fault_append(fault, ". Check its name and arguments against DPDK's guide to that "
                               "driver, and see that the driver is installed");
    }
    if (string->kind == RJ_DEVICE_VMBUS ||
        (string->kind == RJ_DEVICE_PCI && strstr(rj_pci_describe(string->name).driver, "uio"))) {
        rj_fault_append(fault, ". Under systemd, add the drop-in uio.conf");
    }
}

static uint16_t probe(const struct rj_device_string *string, struct rj_fault *fault)
{
    bool is_nic = rj_device_string_is_nic(string);
    if (string->kind == RJ_DEVICE_PCI && !rj_pci_check(string->name, fault)) {
        return RJ_NO_ETHDEV;
    }
    char name[RTE_ETH_NAME_MAX_LEN];
    snprintf(name, sizeof(name), "%s", string->name);
    for (int serial = 2; !is_nic && find_named(name) != RJ_NO_ETHDEV; serial++) {
        snprintf(name, sizeof(name), "%s_%d", string->name, serial);
    }
    char arguments[2 * RJ_DEVICE_TEXT_SIZE];
    rj_device_string_join(string, arguments, sizeof(arguments));
    if (!is_nic) { /* for a NIC, EAL's first try may have said why */
        rj_eal_log_forget();
    }
    /* Errors go into the fault, and memif warns whenever there can be no secondary process. */
    rj_eal_log_limit(is_nic ? RJ_SEVERITY_INFO : RJ_SEVERITY_TRACE);
    bool is_probed = string->kind != RJ_DEVICE_VMBUS &&
                     rte_eal_hotplug_add(is_nic ? "pci" : "vdev", name, arguments) == 0;
    rj_eal_log_limit(RJ_SEVERITY_ERROR);
    uint16_t id = !is_probed ? RJ_NO_ETHDEV : is_nic ? find(string) : find_named(name);
    if (id == RJ_NO_ETHDEV) {
        explain_failed_probe(string, fault);
    }
    return id;
}

static bool attach(struct rj_ethdev *ethdev, struct rj_fault *fault)
{
    const struct rj_device_string *string = &ethdev->string;
    uint16_t id = find(string);
    ethdev->stays_probed = id != RJ_NO_ETHDEV && string->kind != RJ_DEVICE_PCI;
    if (id != RJ_NO_ETHDEV && owners[id] != NULL) {
        return rj_fail(fault, RJ_FAULT_GENERIC,
                       "the device %s is busy: another port of this process has it. Give each port "
                       "a device of its own",
                       string->name);
    }
    id = id != RJ_NO_ETHDEV ? id : probe(string, fault);
    struct rte_eth_dev_info info;
    if (id == RJ_NO_ETHDEV ||
        !rj_ethdev_check(rte_eth_dev_info_get(id, &info), "read the device's limits", fault)) {
        return false;
    }
    ethdev->id = id;
    ethdev->device = info.device;
    ethdev->driver_name = info.driver_name;
    ethdev->pmd = rj_pmd_named(info.driver_name);
    rj_store_relaxed(&ethdev->is_removed, false);
    rj_store_relaxed(&ethdev->is_recovering, false);
    set_owner(id, ethdev);
    if (string->kind == RJ_DEVICE_AF_PACKET && !ethdev->stays_probed) {
        ethdev->netdev.ring_socket = rj_insides_replace_packet_socket(
            ethdev->netdev.index, (unsigned)rj_device_string_number(string, "blocksz", 0),
            (unsigned)rj_device_string_number(string, "framesz", 0));
    }
    return true;
}

bool rj_ethdev_attach(struct rj_ethdev *ethdev, struct rj_fault *fault)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    RJ_ASSERT(ethdev->id == RJ_NO_ETHDEV);
    pthread_once(&once, listen_to_events);
    pthread_mutex_lock(&probing);
    bool is_attached = attach(ethdev, fault);
    pthread_mutex_unlock(&probing);
    return is_attached;
}

static bool has_owned_port(const struct rte_device *device)
{
    for (int id = 0; id < RTE_MAX_ETHPORTS; id++) {
        if (owners[id] != NULL && owners[id]->device == device) {
            return true;
        }
    }
    return false;
}

static void remove_device(void *context)
{
    const struct rj_ethdev *ethdev = context;
    rte_eth_dev_close(ethdev->id);
    rte_dev_remove(ethdev->device);
}

void rj_ethdev_detach(struct rj_ethdev *ethdev)
{
    pthread_mutex_lock(&probing);
    if (ethdev->id != RJ_NO_ETHDEV) {
        set_owner(ethdev->id, NULL);
        rte_eth_dev_stop(ethdev->id);
        /* Removing a device closes all its ports, so the last of their owners does it. */
        if (!ethdev->stays_probed && !has_owned_port(ethdev->device)) {
            if (ethdev->string.kind == RJ_DEVICE_AF_XDP) {
                rj_insides_close_af_xdp(remove_device, ethdev);
            } else {
                remove_device(ethdev);
            }
        }
        ethdev->id = RJ_NO_ETHDEV;
    }
    pthread_mutex_unlock(&probing);
    rj_netdev_close(&ethdev->netdev);
}

bool rj_ethdev_is_up(const struct rj_ethdev *ethdev, uint32_t *speed)
{
    *speed = 0;
    /* af_packet and af_xdp always say yes, and mlx5 speaks for one member of the kernel's bond. */
    if (ethdev->netdev.index != 0 &&
        (ethdev->string.kind != RJ_DEVICE_PCI || ethdev->netdev.is_bond_of_nic)) {
        return rj_netdev_is_up(&ethdev->netdev);
    }
    struct rte_eth_link link = {0};
    bool is_up = rte_eth_link_get_nowait(ethdev->id, &link) == 0 && link.link_status;
    *speed = is_up && link.link_speed != RTE_ETH_SPEED_NUM_UNKNOWN ? link.link_speed : 0;
    return is_up;
}

bool rj_ethdev_check(int result, const char *action, struct rj_fault *fault)
{
    if (result >= 0) {
        return true;
    }
    rj_fault_set(fault, RJ_FAULT_GENERIC, -result, "cannot %s", action);
    rj_eal_log_explain(fault);
    return false;
}
