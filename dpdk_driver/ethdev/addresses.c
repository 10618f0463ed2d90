#include "dpdk_driver/ethdev/addresses.h"

#include <rte_ethdev.h>
#include <rte_flow.h>

#include "dpdk_driver/ethdev/isolation.h"
#include "shm/invariant.h"

/* Among the first `count`. */
static bool has_vlan(const struct rj_device_addresses *addresses, int32_t count, uint32_t vlan)
{
    for (int32_t index = 0; index < count; index++) {
        if (addresses->entries[index].vlan == vlan) {
            return true;
        }
    }
    return false;
}

static bool has(const struct rj_device_addresses *addresses, struct rj_vlan_address entry)
{
    for (int32_t index = 0; index < addresses->count; index++) {
        if (memcmp(&addresses->entries[index], &entry, sizeof(entry)) == 0) {
            return true;
        }
    }
    return false;
}

/* A NIC lets in only the VLANs that the kernel has an interface for, unless it is promiscuous. It
 * stays so until our socket is closed. */
static int admit_in_kernel(const struct rj_setup *setup, const struct rj_netdev *netdev,
                           uint32_t vlan)
{
    if (rj_netdev_has_vlan(netdev, (int32_t)vlan)) {
        return 0;
    }
    rj_journal_write(setup->journal, RJ_SEVERITY_INFO,
                     "port %d: %s is made promiscuous, so that VLAN %u gets in. To avoid that, run "
                     "`ip link add link %s up type vlan id %u`",
                     setup->config.number, netdev->name, vlan, netdev->name, vlan);
    return rj_netdev_filter(netdev, RJ_NETDEV_PROMISCUOUS, setup->config.mac, true) ? 0 : -errno;
}

/* A device that was started untagged has its filter off, which for some means that no tag gets in.
 * One that has no filter takes every VLAN. */
static int admit_in_device(uint16_t id, uint32_t vlan)
{
    struct rte_eth_dev_info info;
    int result = rte_eth_dev_info_get(id, &info);
    if (result != 0 || (info.rx_offload_capa & RTE_ETH_RX_OFFLOAD_VLAN_FILTER) == 0) {
        return result;
    }
    int offloads = rte_eth_dev_get_vlan_offload(id);
    if ((offloads & RTE_ETH_VLAN_FILTER_OFFLOAD) == 0) {
        result = rte_eth_dev_set_vlan_offload(id, offloads | RTE_ETH_VLAN_FILTER_OFFLOAD);
    }
    if (result == 0) {
        result = rte_eth_dev_vlan_filter(id, (uint16_t)vlan, 1);
    }
    return result == -ENOTSUP ? 0 : result;
}

static bool admit(const struct rj_setup *setup, const struct rj_ethdev *ethdev, uint32_t vlan,
                  struct rj_fault *fault)
{
    int result = vlan == 0                   ? 0
                 : ethdev->netdev.index != 0 ? admit_in_kernel(setup, &ethdev->netdev, vlan)
                                             : admit_in_device(ethdev->id, vlan);
    if (result < 0) {
        rj_fault_set(fault, RJ_FAULT_GENERIC, -result, "port %d: %s does not let VLAN %u in",
                     setup->config.number, ethdev->string.name, vlan);
        rj_fault_append(fault,
                        ". If it is a virtual function, take its port VLAN off and trust it: "
                        "`ip link set PF vf N vlan 0 trust on`");
    }
    return result >= 0;
}

static void shut_out(const struct rj_serving *serving, uint32_t vlan)
{
    for (int index = 0; vlan != 0 && index < serving->count; index++) {
        const struct rj_ethdev *ethdev = serving->ethdevs[index];
        if (ethdev->netdev.index == 0 &&
            (rte_eth_dev_get_vlan_offload(ethdev->id) & RTE_ETH_VLAN_FILTER_OFFLOAD) != 0) {
            rte_eth_dev_vlan_filter(ethdev->id, (uint16_t)vlan, 0);
        }
    }
}

void rj_addresses_admit_vlans(const struct rj_setup *setup, const struct rj_ethdev *ethdev)
{
    const struct rj_device_addresses *addresses = &setup->config.addresses;
    for (int32_t index = 0; index < addresses->count; index++) {
        uint32_t vlan = addresses->entries[index].vlan;
        struct rj_fault fault;
        if (!has_vlan(addresses, index, vlan) && !admit(setup, ethdev, vlan, &fault)) {
            rj_journal_write(setup->journal, RJ_SEVERITY_WARNING, "%s", fault.text);
        }
    }
}

bool rj_addresses_claim(const struct rj_setup *setup, uint16_t id, struct rj_address_rules *rules,
                        struct rj_fault *fault)
{
    for (int32_t index = 0; index < setup->config.addresses.count; index++) {
        rules->rules[index] = rj_isolation_claim(id, setup->config.addresses.entries[index], fault);
        if (rules->rules[index] == NULL) {
            return false;
        }
    }
    return true;
}

static bool has_rules(const struct rj_setup *setup, const struct rj_serving *serving)
{
    return (setup->quirks & RJ_PMD_ISOLATED) != 0 && serving->count > 0;
}

static bool add_one(struct rj_setup *setup, const struct rj_serving *serving,
                    struct rj_address_rules *rules, struct rj_vlan_address entry,
                    struct rj_fault *fault)
{
    struct rj_device_addresses *addresses = &setup->config.addresses;
    bool is_new_vlan = !has_vlan(addresses, addresses->count, entry.vlan);
    bool is_taken = true;
    RJ_ASSERT(addresses->count < (int32_t)RJ_COUNT_OF(addresses->entries));
    for (int index = 0; is_taken && is_new_vlan && index < serving->count; index++) {
        is_taken = admit(setup, serving->ethdevs[index], entry.vlan, fault);
    }
    if (is_taken && has_rules(setup, serving)) {
        rules->rules[addresses->count] = rj_isolation_claim(serving->ethdevs[0]->id, entry, fault);
        is_taken = rules->rules[addresses->count] != NULL;
    }
    if (is_taken) {
        addresses->entries[addresses->count++] = entry;
    } else if (is_new_vlan) {
        shut_out(serving, entry.vlan);
    }
    return is_taken;
}

bool rj_addresses_add(struct rj_setup *setup, const struct rj_serving *serving,
                      struct rj_address_rules *rules, const struct rj_device_addresses *wanted,
                      struct rj_fault *fault)
{
    for (int32_t index = 0; index < wanted->count; index++) {
        if (!has(&setup->config.addresses, wanted->entries[index]) &&
            !add_one(setup, serving, rules, wanted->entries[index], fault)) {
            return false;
        }
    }
    return true;
}

void rj_addresses_keep_only(struct rj_setup *setup, const struct rj_serving *serving,
                            struct rj_address_rules *rules,
                            const struct rj_device_addresses *wanted)
{
    struct rj_device_addresses *addresses = &setup->config.addresses;
    for (int32_t index = addresses->count - 1; index >= 0; index--) {
        struct rj_vlan_address entry = addresses->entries[index];
        if (has(wanted, entry)) {
            continue;
        }
        if (has_rules(setup, serving)) {
            rte_flow_destroy(serving->ethdevs[0]->id, rules->rules[index],
                             &(struct rte_flow_error){0});
        }
        addresses->count--;
        addresses->entries[index] = addresses->entries[addresses->count];
        rules->rules[index] = rules->rules[addresses->count];
        if (!has_vlan(addresses, addresses->count, entry.vlan)) {
            shut_out(serving, entry.vlan);
        }
    }
}
