/* What the kernel says of one PCI device. It needs no EAL, and only reads. */
#pragma once

#include "shm/fault.h"

struct rj_pci_device {
    bool exists;
    bool is_network;
    uint16_t vendor;
    uint16_t id;
    bool is_shared_with_kernel;
    bool is_bonded_in_hardware; /* an NVIDIA NIC that has taken over the kernel's bond of its ports
                                 */
    char driver[64];            /* empty if it has none */
    char iommu_group[64];       /* empty without an IOMMU */
    int numa_node;              /* or -1 */
};

/* The kernel's driver that DPDK works through, for a NIC that stays with one; otherwise NULL. */
static inline const char *rj_pci_kernel_driver(int64_t vendor, int64_t id)
{
    if (vendor == 0x15b3) { /* NVIDIA. ConnectX-3 has the low ids */
        return id >= 0x1003 && id <= 0x1007 ? "mlx4_core" : "mlx5_core";
    }
    return vendor == 0x1414 && id == 0x00ba ? "mana" : NULL;
}

/* `address` is in its full form, 0000:3b:00.0. */
struct rj_pci_device rj_pci_describe(const char *address);

/* False, with the cause and the cure, unless this user could drive the device now. It opens the
 * device's VFIO group for a moment, so a device that this process holds counts as busy. */
bool rj_pci_check(const char *address, struct rj_fault *fault);
