#include "dpdk_driver/eal/pci.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <linux/vfio.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "dpdk_driver/port/system.h"

#define DEVICES "/sys/bus/pci/devices"
#define CLASS_NETWORK 0x02

static void read_link_name(const char *address, const char *link, char *name, size_t size)
{
    char path[PATH_MAX];
    char target[PATH_MAX] = {0};
    snprintf(path, sizeof(path), DEVICES "/%s/%s", address, link);
    const char *slash =
        readlink(path, target, sizeof(target) - 1) > 0 ? strrchr(target, '/') : NULL;
    snprintf(name, size, "%s", slash != NULL ? slash + 1 : "");
}

/* Its RDMA device is then named for the bond. */
static bool is_bonded_in_hardware(const char *address)
{
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof(pattern), DEVICES "/%s/infiniband/*bond*", address);
    glob_t names;
    bool is_found = glob(pattern, 0, NULL, &names) == 0;
    globfree(&names);
    return is_found;
}

struct rj_pci_device rj_pci_describe(const char *address)
{
    int64_t vendor = rj_port_read_number(-1, DEVICES "/%s/vendor", address);
    int64_t id = rj_port_read_number(0, DEVICES "/%s/device", address);
    struct rj_pci_device device = {
        .exists = vendor >= 0,
        .is_network = rj_port_read_number(0, DEVICES "/%s/class", address) >> 16 == CLASS_NETWORK,
        .vendor = (uint16_t)vendor,
        .id = (uint16_t)id,
        .is_shared_with_kernel = rj_pci_kernel_driver(vendor, id) != NULL,
        .is_bonded_in_hardware = is_bonded_in_hardware(address),
        .numa_node = (int)rj_port_read_number(-1, DEVICES "/%s/numa_node", address),
    };
    read_link_name(address, "driver", device.driver, sizeof(device.driver));
    read_link_name(address, "iommu_group", device.iommu_group, sizeof(device.iommu_group));
    return device;
}

static bool check_vfio_group(const char *address, const char *group, struct rj_fault *fault)
{
    char path[96];
    snprintf(path, sizeof(path), "/dev/vfio/noiommu-%s", group);
    if (access(path, F_OK) != 0) {
        snprintf(path, sizeof(path), "/dev/vfio/%s", group);
    }
    int descriptor = open(path, O_RDWR | O_CLOEXEC);
    if (descriptor < 0 && errno == EBUSY) {
        return rj_fail(fault, RJ_FAULT_GENERIC,
                       "the device %s is busy: another program holds %s. Stop that program, which "
                       "`fuser -v %s` names",
                       address, path, path);
    }
    if (descriptor < 0) {
        rj_fault_set(fault, RJ_FAULT_GENERIC, errno, "cannot open %s for the device %s", path,
                     address);
        rj_fault_append(
            fault, ". Give this user access with `ramjet-setup --user USER --device %s`", address);
        return false;
    }
    struct vfio_group_status status = {.argsz = sizeof(status)};
    bool is_viable = ioctl(descriptor, VFIO_GROUP_GET_STATUS, &status) != 0 ||
                     (status.flags & VFIO_GROUP_FLAGS_VIABLE) != 0;
    close(descriptor);
    return is_viable ||
           rj_fail(fault, RJ_FAULT_GENERIC,
                   "the device %s shares IOMMU group %s with a device that the kernel drives. Bind "
                   "each one in /sys/kernel/iommu_groups/%s/devices, or use another slot",
                   address, group, group);
}

bool rj_pci_check(const char *address, struct rj_fault *fault)
{
    struct rj_pci_device device = rj_pci_describe(address);
    if (!device.exists || !device.is_network) {
        return rj_fail(fault, RJ_FAULT_GENERIC,
                       "there is no %s device %s. `dpdk-devbind.py --status-dev net` lists this "
                       "host's NICs",
                       device.exists ? "network" : "PCI", address);
    }
    const char *needed = rj_pci_kernel_driver(device.vendor, device.id);
    if (needed != NULL) {
        return strcmp(device.driver, needed) == 0 ||
               rj_fail(fault, RJ_FAULT_GENERIC,
                       "the device %s works only through its kernel driver. Give it back with "
                       "`dpdk-devbind.py --bind %s %s`",
                       address, needed, address);
    }
    if (strcmp(device.driver, "vfio-pci") == 0) {
        return check_vfio_group(address, device.iommu_group, fault);
    }
    return strstr(device.driver, "uio") != NULL ||
           rj_fail(fault, RJ_FAULT_GENERIC,
                   "the device %s is bound to %s, not to vfio-pci. Bind it with `ramjet-setup "
                   "--device %s`",
                   address, device.driver[0] != '\0' ? device.driver : "no driver", address);
}
