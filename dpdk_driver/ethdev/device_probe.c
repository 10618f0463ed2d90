#include <stdio.h>

#include <rte_dev.h>
#include <rte_ethdev.h>
#include <rte_version.h>

#include "dpdk_driver/eal/eal_log.h"
#include "dpdk_driver/eal/pci.h"
#include "dpdk_driver/ethdev/device_internal.h"
#include "dpdk_driver/ethdev/memif_link.h"
#include "dpdk_driver/ethdev/packet_ring.h"
#include "dpdk_driver/port/system.h"

#if RTE_VERSION >= RTE_VERSION_NUM(23, 11, 0, 0)
#define MEMBER_KEY "member"
#else
#define MEMBER_KEY "slave"
#endif

#define FRAME_OVERHEAD (RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN + RTE_ETHER_CRC_LEN)
#define AF_PACKET_HEADER 96
#define AF_XDP_HELD 4096 /* its fill and completion rings, whatever is asked */
/* For threads' caches, the agents' queues, fragments, and packets that wait for ARP. */
#define SPARE_MBUFS 4096
#define MOST_RING 32768

/* Opening and closing, in all of the process's drivers. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_in_use[RTE_MAX_ETHPORTS];

static uint16_t ring_size(int32_t wanted, int32_t otherwise)
{
    return (uint16_t)rj_min(wanted > 0 ? wanted : otherwise, MOST_RING);
}

struct rj_device_plan rj_device_plan(const struct rj_device_config *config,
                                     const struct rj_device_string *string)
{
    bool is_software = string->kind == RJ_DEVICE_MEMIF || string->kind == RJ_DEVICE_AF_PACKET;
    struct rj_device_plan plan = {
        .mtu = (uint16_t)(config->mtu > 0 ? rj_min(config->mtu, UINT16_MAX) : RTE_ETHER_MTU),
        .receive_ring = ring_size(config->receive_ring, is_software ? 1024 : 2048),
        .transmit_ring = ring_size(config->transmit_ring, 512),
        .transmit_queues = (uint16_t)(config->transmit_queues > 0
                                          ? rj_min(config->transmit_queues, RJ_NET_AGENT_COUNT)
                                          : RJ_NET_AGENT_COUNT),
        .pool.memory = RJ_POOL_FOR_COPY,
    };
    /* Some NICs fill buffers in steps of 1 KiB, and some pad the frame. */
    plan.frame_size = (uint32_t)rj_max(rj_align(plan.mtu + FRAME_OVERHEAD + 256, 1024), 2048);
    uint32_t held = 0;
    for (int index = 0; index < rj_device_string_leaf_count(string); index++) {
        struct rj_device_string leaf;
        struct rj_fault unused;
        rj_device_string_leaf(string, index, &leaf, &unused);
        if (leaf.kind == RJ_DEVICE_AF_PACKET) {
            uint32_t least =
                rte_align32pow2((uint32_t)plan.mtu + FRAME_OVERHEAD + AF_PACKET_HEADER);
            plan.frame_size =
                (uint32_t)rj_max(rj_device_string_number(&leaf, "framesz", least), 2048);
        } else if (leaf.kind != RJ_DEVICE_MEMIF) {
            held += plan.receive_ring + (uint32_t)plan.transmit_queues * plan.transmit_ring;
        }
        held += leaf.kind == RJ_DEVICE_AF_XDP ? AF_XDP_HELD : 0;
        if (leaf.kind == RJ_DEVICE_PCI || leaf.kind == RJ_DEVICE_OTHER ||
            rj_device_string_get(&leaf, "zero-copy") != NULL) {
            plan.pool.memory = RJ_POOL_FOR_DMA;
        }
    }
    if (is_software || string->kind == RJ_DEVICE_AF_XDP) {
        plan.receive_ring = (uint16_t)rte_align32pow2(plan.receive_ring);
        plan.transmit_queues = 1; /* each of their queues is a pair, and only one is read */
    }
    plan.pool.buffer_size = (uint32_t)rj_min(plan.frame_size + RTE_PKTMBUF_HEADROOM, UINT16_MAX);
    plan.pool.count = config->mbufs > 0 ? (uint32_t)config->mbufs : held + SPARE_MBUFS - 1;
    return plan;
}

static bool prepare_kernel_backed(struct rj_device *device, struct rj_ethdev *ethdev,
                                  struct rj_device_string *string, struct rj_fault *fault)
{
    const char *name = rj_device_string_get(string, "iface");
    if (name == NULL) {
        return rj_fail(fault, RJ_FAULT_GENERIC, "%s needs an interface, as in %s,iface=eth1",
                       string->name, string->name);
    }
    if (!rj_netdev_open(&ethdev->netdev, name, fault)) {
        return false;
    }
    struct rj_device_plan *plan = &device->plan;
    if (device->config.mtu > ethdev->netdev.mtu) {
        return rj_fail(fault, RJ_FAULT_GENERIC,
                       "the interface %s has an MTU of %d. Lower the port's mtu, or run `ip link "
                       "set %s mtu %d`",
                       name, ethdev->netdev.mtu, name, device->config.mtu);
    }
    plan->mtu = (uint16_t)rj_min(plan->mtu, ethdev->netdev.mtu);
    if (string->kind == RJ_DEVICE_AF_PACKET) {
        rj_device_string_default(string, "framesz", plan->frame_size);
        rj_device_string_default(string, "blocksz", rj_max(plan->frame_size, RTE_PGSIZE_64K));
        rj_device_string_default(string, "framecnt", rj_max(plan->receive_ring, 64));
        plan->receive_ring = ring_size((int32_t)rj_device_string_number(string, "framecnt", 0), 1);
    } else if (ethdev->netdev.is_veth) {
        /* Busy polling drives a NIC's queue; on veth it only adds a system call. */
        rj_device_string_default(string, "busy_budget", 0);
    }
    return (rj_device_string_number(string, "qpairs", 1) == 1 &&
            rj_device_string_number(string, "queue_count", 1) == 1) ||
           rj_fail(fault, RJ_FAULT_GENERIC,
                   "only one queue of %s is read: remove qpairs or queue_count", string->name);
}

static bool prepare_memif(struct rj_device *device, struct rj_device_string *string,
                          struct rj_fault *fault)
{
    /* The driver ignores all its arguments if it does not know one. */
    static const char *const known[] = {"id",  "role",      "bsize",  "rsize",          "socket",
                                        "mac", "zero-copy", "secret", "socket-abstract"};
    for (int index = 0; index < string->count; index++) {
        bool is_known = false;
        for (size_t at = 0; at < RJ_COUNT_OF(known); at++) {
            is_known = is_known || strcmp(string->arguments[index].key, known[at]) == 0;
        }
        if (!is_known) {
            return rj_fail(fault, RJ_FAULT_GENERIC,
                           "memif has no argument \"%s\"; the usual ones are role and socket",
                           string->arguments[index].key);
        }
    }
    struct rj_device_plan *plan = &device->plan;
    rj_device_string_default(string, "bsize", rj_min(plan->frame_size, UINT16_MAX));
    rj_device_string_default(string, "rsize", rj_min(rte_log2_u32(plan->receive_ring), 14));
    plan->receive_ring = (uint16_t)(1U << (rj_device_string_number(string, "rsize", 0) & 15));
    if (rj_device_string_get(string, "mac") == NULL && device->config.address != 0) {
        /* The same after a restart, so that the peer's ARP entry stays true. */
        const uint8_t *address = (const uint8_t *)&device->config.address;
        rj_device_string_add(string, "mac", "02:52:%02x:%02x:%02x:%02x", address[0], address[1],
                             address[2], address[3]);
    }
    device->memif = rj_memif_link_create(string, fault);
    return device->memif != NULL;
}

static bool prepare(struct rj_device *device, struct rj_ethdev *ethdev,
                    struct rj_device_string *string, struct rj_fault *fault)
{
    switch (string->kind) {
    case RJ_DEVICE_PCI:
        return rj_pci_check(string->name, fault);
    case RJ_DEVICE_MEMIF:
        return prepare_memif(device, string, fault);
    case RJ_DEVICE_AF_PACKET:
    case RJ_DEVICE_AF_XDP:
        return prepare_kernel_backed(device, ethdev, string, fault);
    default:
        return true;
    }
}

/* A PCI device's ports may have other names than its address. */
static uint16_t find(const char *name)
{
    uint16_t id;
    if (rte_eth_dev_get_port_by_name(name, &id) == 0) {
        return id;
    }
    for (id = 0; id < RTE_MAX_ETHPORTS; id++) {
        struct rte_eth_dev_info info;
        if (rte_eth_dev_is_valid_port(id) && rte_eth_dev_info_get(id, &info) == 0 &&
            strcmp(rte_dev_name(info.device), name) == 0) {
            return id;
        }
    }
    return RJ_NO_ETHDEV;
}

static bool probe(struct rj_ethdev *ethdev, const struct rj_device_string *string,
                  struct rj_fault *fault)
{
    bool is_pci = string->kind == RJ_DEVICE_PCI;
    char name[RTE_ETH_NAME_MAX_LEN];
    snprintf(name, sizeof(name), "%s", string->name);
    for (int serial = 2; !is_pci && find(name) != RJ_NO_ETHDEV; serial++) {
        snprintf(name, sizeof(name), "%s_%d", string->name, serial);
    }
    char arguments[2 * RJ_DEVICE_TEXT_SIZE];
    rj_device_string_join(string, arguments, sizeof(arguments));
    if (!is_pci) { /* for a NIC, EAL's first try may have said why */
        rj_eal_log_forget();
    }
    /* Errors go into the fault, and memif warns whenever there can be no secondary process. */
    rj_eal_log_limit(is_pci ? RJ_SEVERITY_INFO : RJ_SEVERITY_TRACE);
    int result = rte_eal_hotplug_add(is_pci ? "pci" : "vdev", name, arguments);
    rj_eal_log_limit(RJ_SEVERITY_ERROR);
    ethdev->id = find(name);
    if (result == 0 && ethdev->id != RJ_NO_ETHDEV) {
        return true;
    }
    rj_fault_set(fault, RJ_FAULT_GENERIC, 0, "DPDK cannot drive the device %s", string->name);
    rj_eal_log_explain(fault);
    rj_fault_append(fault,
                    is_pci ? ". See that its poll mode driver is installed, that `ulimit -l` is "
                             "unlimited, and that DPDK was not started earlier with --no-pci"
                           : ". Check its name and arguments against DPDK's guide to that driver, "
                             "and see that the driver is installed");
    return false;
}

static bool attach_one(struct rj_device *device, struct rj_ethdev *ethdev,
                       struct rj_device_string *string, struct rj_fault *fault)
{
    ethdev->kind = string->kind;
    /* A bare name may mean a device that EAL's arguments or the application made. */
    bool may_exist = string->kind == RJ_DEVICE_PCI || string->count == 0;
    uint16_t id = may_exist ? find(string->name) : RJ_NO_ETHDEV;
    if (id == RJ_NO_ETHDEV) {
        if (!prepare(device, ethdev, string, fault) || !probe(ethdev, string, fault)) {
            return false;
        }
    } else if (is_in_use[id]) {
        return rj_fail(fault, RJ_FAULT_GENERIC,
                       "the device %s is busy: another port of this process has it. Give each port "
                       "a device of its own",
                       string->name);
    } else {
        ethdev->id = id;
        ethdev->is_borrowed = string->kind != RJ_DEVICE_PCI;
    }
    is_in_use[ethdev->id] = true;
    if (ethdev->kind == RJ_DEVICE_AF_PACKET && !ethdev->is_borrowed) {
        ethdev->netdev.ring_socket = rj_packet_ring_adopt(
            ethdev->netdev.index, (unsigned)rj_device_string_number(string, "blocksz", 0),
            (unsigned)rj_device_string_number(string, "framesz", 0));
    }
    return true;
}

/* A bond polls the links of members that claim no interrupt for them. The claim is often empty:
 * under VFIO, in a guest above all, the interrupt may never come. */
static void hide_link_interrupt(uint16_t id)
{
    struct rte_eth_dev_info info;
    if (rte_eth_dev_info_get(id, &info) == 0) {
        *(uint32_t *)info.dev_flags &= ~(uint32_t)RTE_ETH_DEV_INTR_LSC;
    }
}

/* Attaches a bond's members, and names them in its arguments by their port ids. */
static bool attach_members(struct rj_device *device, struct rj_device_string *bond,
                           struct rj_fault *fault)
{
    int count = rj_device_string_leaf_count(bond);
    for (int index = 0; index < count; index++) {
        struct rj_device_string member;
        struct rj_ethdev *ethdev = &device->members[device->member_count++];
        ethdev->id = RJ_NO_ETHDEV;
        if (!rj_device_string_leaf(bond, index, &member, fault)) {
            return false;
        }
        if (member.kind == RJ_DEVICE_PCI && rj_pci_describe(member.name).is_shared_with_kernel) {
            return rj_fail(fault, RJ_FAULT_GENERIC,
                           "in a bond, %s would take the kernel's traffic too. Bond such NICs in "
                           "the kernel, and name the first one's PCI address here",
                           member.name);
        }
        if (!attach_one(device, ethdev, &member, fault)) {
            return false;
        }
        hide_link_interrupt(ethdev->id);
    }
    rj_device_string_remove(bond, "member");
    for (int index = 0; index < count; index++) {
        rj_device_string_add(bond, MEMBER_KEY, "%u", device->members[index].id);
    }
    int node = rte_eth_dev_socket_id(device->members[0].id);
    if (node >= 0) {
        rj_device_string_default(bond, "socket_id", node);
    }
    device->is_lacp = rj_device_string_number(bond, "mode", 0) == 4;
    return true;
}

bool rj_device_attach(struct rj_device *device, struct rj_device_string *string,
                      struct rj_fault *fault)
{
    pthread_mutex_lock(&lock);
    bool is_attached = (string->kind != RJ_DEVICE_BOND || attach_members(device, string, fault)) &&
                       attach_one(device, &device->ethdev, string, fault);
    pthread_mutex_unlock(&lock);
    device->id = device->ethdev.id;
    return is_attached;
}

static void detach_one(struct rj_ethdev *ethdev)
{
    struct rte_eth_dev_info info;
    if (ethdev->id != RJ_NO_ETHDEV) {
        is_in_use[ethdev->id] = false;
        if (!ethdev->is_borrowed && rte_eth_dev_info_get(ethdev->id, &info) == 0) {
            rte_eth_dev_stop(ethdev->id);
            rte_eth_dev_close(ethdev->id);
            rte_dev_remove(info.device);
        }
    }
    rj_netdev_close(&ethdev->netdev);
}

void rj_device_detach(struct rj_device *device)
{
    pthread_mutex_lock(&lock);
    detach_one(&device->ethdev);
    for (int index = 0; index < device->member_count; index++) {
        detach_one(&device->members[index]);
    }
    pthread_mutex_unlock(&lock);
}
