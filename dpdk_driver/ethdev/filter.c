#include "dpdk_driver/ethdev/filter.h"

#include <stdlib.h>

#include <rte_ethdev.h>
#include <rte_flow.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/ethdev/isolation.h"

#define ALL_HOSTS RTE_BE32(0xe0000001) /* 224.0.0.1, where IGMP's general queries go */
#define BITS_IN_MAC RTE_BE32(0x007fffff)

struct rj_filter_entry {
    /* A group. In a NIC's own filter it has no VLAN, and only the bits that make its MAC address,
     * which 32 groups share: some PMDs refuse a repeat. */
    struct rj_vlan_address key;
    struct rte_flow *rule; /* if the device is isolated */
};

static struct rte_ether_addr mac_of(struct rj_vlan_address group)
{
    const uint8_t *bytes = (const uint8_t *)&group.address;
    return (struct rte_ether_addr){{0x01, 0x00, 0x5e, bytes[1] & 0x7f, bytes[2], bytes[3]}};
}

static int compare(const void *first, const void *second)
{
    return memcmp(&((const struct rj_filter_entry *)first)->key,
                  &((const struct rj_filter_entry *)second)->key, sizeof(struct rj_vlan_address));
}

static bool holds(const struct rj_filter *filter, const struct rj_filter_entry *entry)
{
    return filter->count > 0 &&
           bsearch(entry, filter->entries, filter->count, sizeof(*entry), compare) != NULL;
}

static bool is_in_kernel(const struct rj_ethdev *ethdev)
{
    return ethdev->netdev.index != 0;
}

static bool add(const struct rj_ethdev *ethdev, struct rj_filter_entry *entry,
                struct rj_fault *fault)
{
    struct rte_ether_addr mac = mac_of(entry->key);
    if (!is_in_kernel(ethdev)) {
        return ethdev->pmd->filter != RJ_PMD_FILTER_EACH ||
               rte_eth_dev_mac_addr_add(ethdev->id, &mac, 0) == 0;
    }
    if (!rj_netdev_filter(&ethdev->netdev, RJ_NETDEV_MULTICAST, mac.addr_bytes, true)) {
        return rj_fail_os(fault, errno, "cannot add a group to the interface %s",
                          ethdev->netdev.name);
    }
    if ((ethdev->pmd->quirks & RJ_PMD_ISOLATED) != 0) {
        entry->rule = rj_isolation_claim(ethdev->id, entry->key, fault);
        if (entry->rule == NULL) {
            rj_netdev_filter(&ethdev->netdev, RJ_NETDEV_MULTICAST, mac.addr_bytes, false);
            return false;
        }
    }
    return true;
}

static void drop(const struct rj_ethdev *ethdev, const struct rj_filter_entry *entry)
{
    struct rte_ether_addr mac = mac_of(entry->key);
    if (entry->rule != NULL) {
        rte_flow_destroy(ethdev->id, entry->rule, &(struct rte_flow_error){0});
    }
    if (is_in_kernel(ethdev)) {
        rj_netdev_filter(&ethdev->netdev, RJ_NETDEV_MULTICAST, mac.addr_bytes, false);
    } else if (ethdev->pmd->filter == RJ_PMD_FILTER_EACH) {
        rte_eth_dev_mac_addr_remove(ethdev->id, &mac);
    }
}

static bool set_list(const struct rj_ethdev *ethdev, const struct rj_filter *filter)
{
    struct rte_ether_addr *macs = rj_allocate(filter->count * sizeof(*macs));
    for (size_t index = 0; macs != NULL && index < filter->count; index++) {
        macs[index] = mac_of(filter->entries[index].key);
    }
    bool is_set = macs != NULL &&
                  rte_eth_dev_set_mc_addr_list(ethdev->id, macs, (uint32_t)filter->count) == 0;
    free(macs);
    return is_set;
}

/* `wanted` has room for one more than `count`. */
static void list_wanted(struct rj_filter *wanted, const struct rj_ethdev *ethdev,
                        const struct rj_vlan_address *groups, size_t count)
{
    struct rj_filter_entry *entries = wanted->entries;
    for (size_t index = 0; index < count; index++) {
        entries[index].key = is_in_kernel(ethdev)
                                 ? groups[index]
                                 : (struct rj_vlan_address){groups[index].address & BITS_IN_MAC};
    }
    if (!is_in_kernel(ethdev)) {
        entries[count++].key = (struct rj_vlan_address){ALL_HOSTS & BITS_IN_MAC};
    }
    qsort(entries, count, sizeof(*entries), compare);
    for (size_t index = 0; index < count; index++) {
        if (index == 0 || compare(&entries[index], &entries[wanted->count - 1]) != 0) {
            entries[wanted->count++] = entries[index];
        }
    }
}

/* Fills `next` with the entries that stay, and then with as many new ones as the device takes. */
static void change(struct rj_filter *next, const struct rj_filter *old,
                   const struct rj_filter *wanted, const struct rj_ethdev *ethdev,
                   struct rj_fault *fault)
{
    for (size_t index = 0; index < old->count; index++) {
        if (holds(wanted, &old->entries[index])) {
            next->entries[next->count++] = old->entries[index];
        } else {
            drop(ethdev, &old->entries[index]);
        }
    }
    size_t most = is_in_kernel(ethdev) ? SIZE_MAX : (size_t)ethdev->pmd->most_groups;
    for (size_t index = 0; index < wanted->count && next->count < most; index++) {
        struct rj_filter_entry entry = wanted->entries[index];
        if (holds(old, &entry)) {
            continue;
        }
        if (add(ethdev, &entry, fault)) {
            next->entries[next->count++] = entry;
        } else if (!is_in_kernel(ethdev)) {
            break; /* its table is smaller than the row says, as an untrusted function's is */
        }
    }
    qsort(next->entries, next->count, sizeof(*next->entries), compare);
}

enum rj_filter_result rj_filter_update(struct rj_filter *filter, const struct rj_ethdev *ethdev,
                                       const struct rj_vlan_address *groups, size_t count,
                                       struct rj_fault *fault)
{
    enum rj_pmd_filter manner = ethdev->pmd->filter;
    if (!is_in_kernel(ethdev) && (manner == RJ_PMD_FILTER_NONE || manner == RJ_PMD_FILTER_ALL)) {
        return manner == RJ_PMD_FILTER_ALL && count > 0 ? RJ_FILTER_FULL : RJ_FILTER_COMPLETE;
    }
    size_t size = (count + 1) * sizeof(struct rj_filter_entry);
    struct rj_filter wanted = {rj_allocate(size)};
    struct rj_filter next = {rj_allocate(size)};
    if (wanted.entries == NULL || next.entries == NULL) {
        free(wanted.entries);
        free(next.entries);
        rj_fail_memory(fault);
        return RJ_FILTER_FAILED;
    }
    list_wanted(&wanted, ethdev, groups, count);
    change(&next, filter, &wanted, ethdev, fault);
    free(wanted.entries);
    free(filter->entries);
    *filter = next;
    if (is_in_kernel(ethdev)) {
        return filter->count == wanted.count ? RJ_FILTER_COMPLETE : RJ_FILTER_FAILED;
    }
    bool is_set = manner != RJ_PMD_FILTER_LIST || set_list(ethdev, filter);
    return count == 0 || (is_set && filter->count == wanted.count) ? RJ_FILTER_COMPLETE
                                                                   : RJ_FILTER_FULL;
}

void rj_filter_forget(struct rj_filter *filter, const struct rj_ethdev *ethdev)
{
    for (size_t index = 0; is_in_kernel(ethdev) && index < filter->count; index++) {
        drop(ethdev, &(struct rj_filter_entry){filter->entries[index].key});
    }
    free(filter->entries);
    *filter = (struct rj_filter){0};
}
