#include "dpdk_driver/ethdev/arguments.h"

#include <stdio.h>
#include <string.h>

#include "dpdk_driver/eal/pci.h"
#include "dpdk_driver/ethdev/plan.h"
#include "dpdk_driver/ethdev/pmd.h"
#include "shm/invariant.h"

void rj_device_add_latency_arguments(struct rj_device_string *leaf,
                                     const struct rj_device_config *config)
{
    if (leaf->kind != RJ_DEVICE_PCI || config->disables_latency_arguments) {
        return;
    }
    struct rj_pci_device pci = rj_pci_describe(leaf->name);
    const char *arguments = rj_pmd_of_pci_id(pci.vendor, pci.id)->latency_arguments;
    if (arguments != NULL) {
        rj_device_string_put_first(leaf, arguments);
    }
}

/* Ports that share an address, as mana's do, share an entry with the arguments of them all. */
static void allow(struct rj_eal_devices *devices, struct rj_device_string *nic,
                  const struct rj_device_config *config)
{
    struct rj_eal_nic *entry = devices->nics;
    while (entry < devices->nics + devices->nic_count && strcmp(entry->name, nic->name) != 0) {
        entry++;
    }
    if (entry == devices->nics + devices->nic_count) {
        RJ_ASSERT(devices->nic_count < RJ_EAL_MOST_NICS);
        devices->nic_count++;
        *entry = (struct rj_eal_nic){.port = config->number, .is_pci = nic->kind == RJ_DEVICE_PCI};
        memcpy(entry->name, nic->name, sizeof(entry->name));
        rj_device_add_latency_arguments(nic, config);
    }
    size_t used = strlen(entry->arguments);
    if (used > 0 && nic->count > 0 && used + 1 < sizeof(entry->arguments)) {
        entry->arguments[used++] = ',';
    }
    rj_device_string_join(nic, entry->arguments + used, sizeof(entry->arguments) - used);
}

void rj_device_declare(const struct rj_device_config *config, struct rj_eal_devices *devices)
{
    devices->count++;
    devices->heap_bytes += rj_device_heap_bytes(config);
    struct rj_device_string string;
    struct rj_device_string leaf;
    if (!rj_device_string_parse(&string, config->device, &(struct rj_fault){0})) {
        return;
    }
    /* netvsc takes over the virtual function that has its MAC address, if EAL has probed it. */
    if (rj_device_string_vf(&string, &leaf)) {
        allow(devices, &leaf, config);
        rj_device_string_remove(&string, "vf");
    }
    for (int index = 0; index < rj_device_string_leaf_count(&string); index++) {
        rj_device_string_leaf(&string, index, &leaf);
        if (rj_device_string_is_nic(&leaf)) {
            allow(devices, &leaf, config);
        }
    }
}
