#include <stdlib.h>

#include <rte_ethdev.h>
#include <rte_flow.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/ethdev/device_internal.h"

#define ALL_HOSTS RTE_BE32(0xe0000001) /* 224.0.0.1, where IGMP's general queries go */

static struct rte_ether_addr mac_of(uint32_t group)
{
    const uint8_t *bytes = (const uint8_t *)&group;
    return (struct rte_ether_addr){{0x01, 0x00, 0x5e, bytes[1] & 0x7f, bytes[2], bytes[3]}};
}

static int compare_macs(const void *first, const void *second)
{
    return memcmp(first, second, sizeof(struct rte_ether_addr));
}

static bool set_list(struct rj_device *device)
{
    size_t count = (size_t)device->group_count + 1;
    struct rte_ether_addr *macs = rj_allocate(count * sizeof(*macs));
    for (size_t index = 0; index < count; index++) {
        macs[index] = mac_of(index == 0 ? ALL_HOSTS : device->groups[index - 1].address);
    }
    /* Thirty-two groups share each MAC address, and some drivers refuse a repeat. */
    qsort(macs, count, sizeof(*macs), compare_macs);
    uint32_t distinct = 1;
    for (size_t index = 1; index < count; index++) {
        if (compare_macs(&macs[index], &macs[distinct - 1]) != 0) {
            macs[distinct++] = macs[index];
        }
    }
    int result = rte_eth_dev_set_mc_addr_list(device->id, macs, distinct);
    free(macs);
    return result == 0;
}

static void update_hardware_filter(struct rj_device *device)
{
    /* Otherwise an LACP bond drops all that is not unicast, ARP requests too, whatever its list. */
    bool needs_all = (!set_list(device) && device->group_count > 0) || device->is_lacp;
    if (needs_all == device->takes_all_multicast) {
        return;
    }
    device->takes_all_multicast = needs_all;
    if (!needs_all) {
        rte_eth_allmulticast_disable(device->id);
    } else if (rte_eth_allmulticast_enable(device->id) != 0 &&
               rte_eth_promiscuous_get(device->id) != 1 && device->ethdev.kind == RJ_DEVICE_PCI) {
        rj_journal_write(device->journal, RJ_SEVERITY_WARNING,
                         "port %d: the device takes neither a list of %d groups nor all multicast. "
                         "If it is a virtual function, trust it: `ip link set PF vf N trust on`",
                         device->config.number, device->group_count);
    }
}

static void claim_group(struct rj_device *device, struct rj_group *group)
{
    struct rj_fault fault;
    group->rule = rj_device_claim(device, group->address, &fault);
    if (group->rule == NULL) {
        rj_journal_write(device->journal, RJ_SEVERITY_WARNING, "port %d: %s", device->config.number,
                         fault.text);
    }
}

static void filter_in_kernel(const struct rj_device *device, uint32_t group, bool is_wanted)
{
    struct rte_ether_addr mac = mac_of(group);
    for (int index = -1; index < device->member_count; index++) {
        const struct rj_ethdev *ethdev = index < 0 ? &device->ethdev : &device->members[index];
        if (ethdev->netdev.index != 0) {
            rj_netdev_filter(&ethdev->netdev, RJ_NETDEV_MULTICAST, mac.addr_bytes, is_wanted);
        }
    }
}

static bool has_hardware_filter(const struct rj_device *device)
{
    return device->ethdev.netdev.index == 0 && device->memif == NULL && !device->is_broken;
}

void rj_device_restore_filter(struct rj_device *device)
{
    device->takes_all_multicast = false;
    if (has_hardware_filter(device)) {
        update_hardware_filter(device);
    }
    for (int32_t index = 0; device->is_isolated && index < device->group_count; index++) {
        claim_group(device, &device->groups[index]);
    }
}

static struct rj_group *find_group(const struct rj_device *device, uint32_t address)
{
    for (int32_t index = 0; index < device->group_count; index++) {
        if (device->groups[index].address == address) {
            return &device->groups[index];
        }
    }
    return NULL;
}

void rj_device_join(struct rj_device *device, uint32_t group)
{
    struct rj_group *entry = find_group(device, group);
    if (entry != NULL) {
        entry->users++;
        return;
    }
    size_t size = (size_t)device->group_count * sizeof(*entry);
    struct rj_group *groups = rj_allocate(size + sizeof(*entry));
    if (size > 0) {
        memcpy(groups, device->groups, size);
    }
    free(device->groups);
    device->groups = groups;
    entry = &groups[device->group_count++];
    *entry = (struct rj_group){.address = group, .users = 1};
    filter_in_kernel(device, group, true);
    if (has_hardware_filter(device)) {
        update_hardware_filter(device);
    } else if (device->is_isolated && !device->is_broken) {
        claim_group(device, entry);
    }
}

void rj_device_leave(struct rj_device *device, uint32_t group)
{
    struct rj_group *entry = find_group(device, group);
    if (entry == NULL || --entry->users > 0) {
        return;
    }
    if (entry->rule != NULL) {
        rte_flow_destroy(device->id, entry->rule, &(struct rte_flow_error){0});
    }
    *entry = device->groups[--device->group_count];
    filter_in_kernel(device, group, false);
    if (has_hardware_filter(device)) {
        update_hardware_filter(device);
    }
}
