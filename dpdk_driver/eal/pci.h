/* What the kernel says of one PCI device. It needs no EAL, and only reads. */
#pragma once

#include "shm/fault.h"

struct rj_pci_device {
    bool exists;
    bool is_network;
    bool is_shared_with_kernel; /* NVIDIA's NICs, which stay with their kernel driver */
    char driver[64];            /* empty if it has none */
    char iommu_group[64];       /* empty without an IOMMU */
    int numa_node;              /* or -1 */
};

/* `address` is in its full form, 0000:3b:00.0. */
struct rj_pci_device rj_pci_describe(const char *address);

/* False, with the cause and the cure, unless this user could drive the device now. It opens the
 * device's VFIO group for a moment, so a device that this process holds counts as busy. */
bool rj_pci_check(const char *address, struct rj_fault *fault);
