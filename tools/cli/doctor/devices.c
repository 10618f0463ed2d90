/* Each port's devices: that they exist, what drives them, and their IOMMU groups. */
#include <linux/capability.h>
#include <unistd.h>

#include "dpdk_driver/eal/pci.h"
#include "dpdk_driver/ethdev/device_string.h"
#include "tools/cli/doctor/doctor.h"

#define PCI "/sys/bus/pci/devices"
#define CLASS_NETWORK 0x02
#define CLASS_BRIDGE 0x06

static void need_capability(struct rj_doctor *doctor, const char *device, int capability,
                            const char *name)
{
    if (!rj_doctor_has_capability(doctor, capability)) {
        /* Another user may get it from a service's unit, which cannot be seen from here. */
        rj_doctor_find(doctor, doctor->is_another_user ? RJ_VERDICT_WARNING : RJ_VERDICT_ERROR,
                       "permissions", "%s needs %s, which %s does not have by default", device,
                       name, doctor->user);
        rj_doctor_cure(doctor, "Add %s to the service's AmbientCapabilities=, or run as root",
                       name);
    }
}

static void check_group_members(struct rj_doctor *doctor, const char *address, const char *group)
{
    glob_t members = rj_host_glob(doctor->root, "/sys/kernel/iommu_groups/%s/devices/*", group);
    bool is_viable = true;
    for (size_t index = 0; index < members.gl_pathc; index++) {
        const char *member = basename(members.gl_pathv[index]);
        struct rj_host_text driver = rj_host_link(doctor->root, PCI "/%s/driver", member);
        if (strcmp(member, address) == 0 || driver.text[0] == '\0' ||
            strcmp(driver.text, "vfio-pci") == 0 || strcmp(driver.text, "pci-stub") == 0 ||
            rj_host_number(doctor->root, 0, PCI "/%s/class", member) >> 16 == CLASS_BRIDGE) {
            continue;
        }
        is_viable = false;
        rj_doctor_find(doctor, RJ_VERDICT_ERROR, "iommu",
                       "%s shares IOMMU group %s with %s, which is bound to %s", address, group,
                       member, driver.text);
        rj_doctor_cure(doctor, "Bind %s to vfio-pci too, or move the NIC to another slot", member);
    }
    globfree(&members);
    if (is_viable) {
        rj_doctor_find(doctor, RJ_VERDICT_OK, "iommu", "%s is in IOMMU group %s", address, group);
    }
}

static void check_vfio_access(struct rj_doctor *doctor, const char *address, const char *node)
{
    const char *const paths[] = {"/dev/vfio/vfio", node};
    for (size_t index = 0; index < RJ_COUNT_OF(paths); index++) {
        if (!rj_doctor_may_access(doctor, paths[index], R_OK | W_OK)) {
            rj_doctor_find(doctor, RJ_VERDICT_ERROR, "permissions", "%s cannot open %s for %s",
                           doctor->user, paths[index], address);
            rj_doctor_cure(doctor, "ramjet-setup --user %s --device %s", doctor->user, address);
            return;
        }
    }
    rj_doctor_find(doctor, RJ_VERDICT_OK, "permissions", "%s can open %s", doctor->user, node);
}

static void check_iommu(struct rj_doctor *doctor, const char *address, const char *driver)
{
    struct rj_host_text group = rj_host_link(doctor->root, PCI "/%s/iommu_group", address);
    bool is_uio = strstr(driver, "uio") != NULL;
    char node[96];
    struct stat status;
    snprintf(node, sizeof(node), "/dev/vfio/noiommu-%s", group.text);
    bool is_bypassed = is_uio || rj_host_stat(doctor->root, &status, "%s", node);
    if (is_bypassed || group.text[0] == '\0') {
        rj_doctor_find(doctor, is_bypassed ? RJ_VERDICT_WARNING : RJ_VERDICT_ERROR, "iommu",
                       "%s has no IOMMU%s", address,
                       is_bypassed ? ", so it can write anywhere in memory" : "");
        rj_doctor_cure(doctor, "Turn on VT-d or AMD-Vi in the firmware, boot with intel_iommu=on "
                               "iommu=pt (on AMD, iommu=pt), and bind it to vfio-pci");
    } else {
        snprintf(node, sizeof(node), "/dev/vfio/%s", group.text);
        check_group_members(doctor, address, group.text);
    }
    if (is_bypassed) {
        doctor->needs_physical_addresses = true;
        need_capability(doctor, address, CAP_SYS_RAWIO, "CAP_SYS_RAWIO");
        need_capability(doctor, address, CAP_SYS_ADMIN, "CAP_SYS_ADMIN");
    }
    if (strcmp(driver, "vfio-pci") == 0 && group.text[0] != '\0') {
        doctor->uses_vfio |= !is_bypassed;
        check_vfio_access(doctor, address, node);
    }
}

static void check_pci(struct rj_doctor *doctor, int32_t path, const char *address)
{
    const char *root = doctor->root;
    if (rj_host_number(root, 0, PCI "/%s/class", address) >> 16 != CLASS_NETWORK) {
        rj_doctor_find(doctor, RJ_VERDICT_ERROR, "binding", "port %d: there is no NIC at %s", path,
                       address);
        rj_doctor_cure(doctor, "Set ramjet.port.%d.device from `dpdk-devbind.py --status-dev net`",
                       path);
        return;
    }
    if (doctor->port_nodes[path] < 0) {
        doctor->port_nodes[path] = (int)rj_host_number(root, -1, PCI "/%s/numa_node", address);
    }
    struct rj_host_text driver = rj_host_link(root, PCI "/%s/driver", address);
    const char *needed = rj_pci_kernel_driver(rj_host_number(root, 0, PCI "/%s/vendor", address),
                                              rj_host_number(root, 0, PCI "/%s/device", address));
    bool is_shared = needed != NULL;
    bool is_bound =
        is_shared ? strcmp(driver.text, needed) == 0
                  : strcmp(driver.text, "vfio-pci") == 0 || strstr(driver.text, "uio") != NULL;
    rj_doctor_find(doctor, is_bound ? RJ_VERDICT_OK : RJ_VERDICT_ERROR, "binding",
                   "port %d: %s is bound to %s", path, address,
                   driver.text[0] != '\0' ? driver.text : "no driver");
    if (!is_bound && is_shared) {
        rj_doctor_cure(doctor, "It needs its kernel driver: dpdk-devbind.py --bind %s %s", needed,
                       address);
    } else if (!is_bound) {
        rj_doctor_cure(doctor, "Bind it to vfio-pci: ramjet-setup --device %s", address);
    }
    if (is_shared) {
        need_capability(doctor, address, CAP_NET_RAW, "CAP_NET_RAW");
        need_capability(doctor, address, CAP_NET_ADMIN, "CAP_NET_ADMIN");
    } else {
        check_iommu(doctor, address, driver.text);
    }
}

static void check_interface(struct rj_doctor *doctor, int32_t path,
                            const struct rj_device_string *device)
{
    const char *name = rj_device_string_get(device, "iface");
    struct stat status;
    if (name == NULL || !rj_host_stat(doctor->root, &status, "/sys/class/net/%s", name)) {
        rj_doctor_find(doctor, RJ_VERDICT_ERROR, "binding", "port %d: there is no interface '%s'",
                       path, name != NULL ? name : "");
        rj_doctor_cure(doctor, "Set iface= in ramjet.port.%d.device from `ip link`", path);
        return;
    }
    rj_doctor_find(doctor, RJ_VERDICT_OK, "binding", "port %d: %s is on the kernel's interface %s",
                   path, device->name, name);
    need_capability(doctor, device->name, CAP_NET_RAW, "CAP_NET_RAW");
    /* DPDK sets the interface's flags whenever it starts the port. */
    need_capability(doctor, device->name, CAP_NET_ADMIN, "CAP_NET_ADMIN");
}

static void check_vmbus(struct rj_doctor *doctor, int32_t path, const char *uuid)
{
    struct rj_host_text driver =
        rj_host_link(doctor->root, "/sys/bus/vmbus/devices/%s/driver", uuid);
    bool is_bound = strcmp(driver.text, "uio_hv_generic") == 0;
    rj_doctor_find(doctor, is_bound ? RJ_VERDICT_OK : RJ_VERDICT_ERROR, "binding",
                   "port %d: %s is bound to %s", path, uuid,
                   driver.text[0] != '\0' ? driver.text : "no driver");
    if (!is_bound) {
        rj_doctor_cure(doctor, "driverctl -b vmbus set-override %s uio_hv_generic", uuid);
    }
}

static void check_port(struct rj_doctor *doctor, int32_t path, const char *text)
{
    struct rj_device_string whole;
    struct rj_device_string leaf;
    struct rj_fault fault;
    if (!rj_device_string_parse(&whole, text, &fault)) {
        rj_doctor_find(doctor, RJ_VERDICT_ERROR, "binding", "port %d: %s", path, fault.text);
        rj_doctor_cure(doctor, "Correct ramjet.port.%d.device", path);
        return;
    }
    if (rj_device_string_vf(&whole, &leaf)) {
        check_pci(doctor, path, leaf.name);
    }
    for (int index = 0; index < rj_device_string_leaf_count(&whole); index++) {
        rj_device_string_leaf(&whole, index, &leaf);
        if (leaf.kind == RJ_DEVICE_PCI) {
            check_pci(doctor, path, leaf.name);
        } else if (leaf.kind == RJ_DEVICE_VMBUS) {
            check_vmbus(doctor, path, leaf.name);
        } else if (leaf.kind == RJ_DEVICE_AF_PACKET || leaf.kind == RJ_DEVICE_AF_XDP) {
            check_interface(doctor, path, &leaf);
        } else {
            rj_doctor_find(doctor, RJ_VERDICT_OK, "binding", "port %d: %s is a virtual device",
                           path, leaf.name);
        }
    }
}

void rj_doctor_check_devices(struct rj_doctor *doctor)
{
    doctor->port_nodes[RJ_PATH_KERNEL] = -1;
    for (int32_t path = 0; path < RJ_MAX_PORTS; path++) {
        const struct rj_port_settings *port = &doctor->settings->network.ports[path];
        doctor->port_nodes[path] = -1;
        if (port->is_used) {
            check_port(doctor, path, port->device.device);
        }
    }
    if (!rj_settings_have_port(doctor->settings)) {
        rj_doctor_find(doctor, RJ_VERDICT_WARNING, "binding",
                       "there is no DPDK port, so all UDP goes through the kernel");
        rj_doctor_cure(doctor, "Set ramjet.port.0.device and ramjet.port.0.address");
    }
}
