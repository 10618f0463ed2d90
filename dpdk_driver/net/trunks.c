#include "dpdk_driver/net/trunks.h"

#include "shm/invariant.h"

void rj_trunks_publish(struct rj_trunks *trunks, const struct rj_interfaces *interfaces)
{
    uint32_t serial = trunks->latest != NULL ? trunks->latest->serial + 1 : 1;
    struct rj_trunks_edition *edition = &trunks->editions[serial % 2];
    RJ_EACH_INTERFACE (old, &edition->interfaces) {
        edition->numbers[old->path][old->vlan] = 0;
        edition->counts[old->path] = 0;
    }
    edition->serial = serial;
    rj_interfaces_copy(&edition->interfaces, interfaces);
    RJ_EACH_INTERFACE (interface, interfaces) {
        RJ_ASSERT(interface->address_count > 0 && interfaces->arp_rates[interface->path] > 0);
        edition->numbers[interface->path][interface->vlan] =
            (uint8_t)(interface - interfaces->entries + 1);
        edition->counts[interface->path]++;
    }
    rj_store_release(&trunks->latest, edition); /* pairs with rj_net_follow_trunks() */
}

static bool has_new_address(const struct rj_interface *interface, const struct rj_interface *old)
{
    bool is_new = old == NULL;
    for (int32_t index = 0; !is_new && index < interface->address_count; index++) {
        is_new = !rj_interface_has(old, interface->addresses[index].address);
    }
    return is_new;
}

uint16_t rj_trunks_grown_ports(const struct rj_trunks_edition *edition,
                               const struct rj_trunks_edition *old)
{
    uint16_t ports = 0;
    RJ_EACH_INTERFACE (interface, &edition->interfaces) {
        if (has_new_address(interface, rj_trunks_find(old, interface->path, interface->vlan))) {
            ports |= (uint16_t)(1U << interface->path);
        }
    }
    return ports;
}
