/* Gathers the ports and their VLANs into the table of interfaces, and checks them. */
#include "dpdk_driver/settings/reader.h"
#include "dpdk_driver/settings/table.h"

struct conclusion {
    struct rj_draft *draft;
    struct rj_network_settings *network;
    const struct rj_settings_reader *reader;
    struct rj_fault *fault;
};

static bool refuse(const struct conclusion *work, struct rj_setting_key first, const char *relation,
                   struct rj_setting_key second)
{
    return rj_settings_refuse_pair(work->reader, first, relation, second, work->fault);
}

/* The interface's setting that ends in `word`. */
static struct rj_setting_key key_in(const struct rj_interface *interface, const char *word)
{
    char name[RJ_SETTING_NAME_SIZE];
    snprintf(name, sizeof(name), "%s.%s", rj_interface_setting(interface).text, word);
    return rj_setting_find(rj_text_of(name));
}

/* The first of these rows that was given for a port, or for one of its VLANs; or none. */
static struct rj_setting_key first_given(const struct conclusion *work,
                                         const struct rj_setting *rows, int32_t port, int32_t vlan)
{
    for (const struct rj_setting *row = rows; row->name != NULL; row++) {
        struct rj_setting_key key = {row, port, vlan};
        if (rj_settings_given(work->reader, key).value != NULL) {
            return key;
        }
    }
    return (struct rj_setting_key){NULL};
}

/* Clouds give a host a /32, and a gateway outside it. */
static bool is_next_hop(const struct rj_interface *interface, uint32_t address)
{
    return interface->addresses[0].prefix == 32 ||
           (!rj_interface_has(interface, address) &&
            rj_interface_subnet(interface, address) != NULL);
}

static bool check_routes(const struct conclusion *work, const struct rj_interface *interface)
{
    const char *wrong =
        interface->gateway != 0 && !is_next_hop(interface, interface->gateway) ? "gateway" : NULL;
    for (int32_t index = 0; wrong == NULL && index < interface->route_count; index++) {
        wrong = is_next_hop(interface, interface->routes[index].gateway) ? NULL : "routes";
    }
    return wrong == NULL || refuse(work, key_in(interface, wrong),
                                   "needs a next hop that is another host in the subnet of",
                                   key_in(interface, "address"));
}

static bool add_interface(const struct conclusion *work, const struct rj_interface *interface)
{
    struct rj_interfaces *interfaces = &work->network->interfaces;
    struct rj_device_addresses *on_device = &work->network->ports[interface->path].device.addresses;
    if (interfaces->count == RJ_MAX_INTERFACES) {
        return rj_refuse(work->fault,
                         "%s is one too many: a driver takes %d VLANs and ports together",
                         rj_interface_setting(interface).text, RJ_MAX_INTERFACES);
    }
    for (int32_t index = 0; index < interface->address_count; index++) {
        uint32_t address = interface->addresses[index].address;
        const struct rj_interface *other = rj_interfaces_owner(interfaces, address);
        if (other != NULL) {
            return refuse(work, key_in(interface, "address"), "must differ from",
                          key_in(other, "address"));
        }
        on_device->entries[on_device->count++] = (struct rj_vlan_address){address, interface->vlan};
    }
    interfaces->entries[interfaces->count++] = *interface;
    return check_routes(work, interface);
}

/* A port with VLANs need not have an address of its own, and then nothing that goes with one. */
static bool add_own(const struct conclusion *work, const struct rj_interface *own, bool has_vlans,
                    struct rj_setting_key given)
{
    if (own->address_count > 0) {
        return add_interface(work, own);
    }
    const char *idle = own->vlan != 0             ? "vlan"
                       : own->gateway != 0        ? "gateway"
                       : own->route_count > 0     ? "routes"
                       : own->neighbour_count > 0 ? "neighbours"
                                                  : NULL;
    return (has_vlans && idle == NULL) || refuse(work, has_vlans ? key_in(own, idle) : given,
                                                 "also needs", key_in(own, "address"));
}

static bool add_vlan(const struct conclusion *work, const struct rj_interface *own, int32_t vlan)
{
    struct rj_interface *interface = &work->draft->vlan;
    struct rj_setting_key given = first_given(work, rj_vlan_rows, own->path, vlan);
    *interface = (struct rj_interface){
        .path = own->path, .is_named_by_vlan = true, .vlan = (uint16_t)vlan, .dscp = own->dscp};
    for (const struct rj_setting *row = rj_vlan_rows; row->name != NULL; row++) {
        struct rj_setting_key key = {row, own->path, vlan};
        const char *value = rj_settings_given(work->reader, key).value;
        if (value != NULL && !rj_draft_apply(work->draft, key, rj_text_of(value), work->fault)) {
            return false;
        }
    }
    if (vlan == own->vlan) {
        refuse(work, given, "is for the same VLAN as", key_in(own, "vlan"));
        rj_fault_append(work->fault, "; list that VLAN's addresses in ramjet.port.%d.address",
                        own->path);
        return false;
    }
    return interface->address_count > 0
               ? add_interface(work, interface)
               : refuse(work, given, "also needs", key_in(interface, "address"));
}

/* A device is what comes before its arguments. */
static bool is_same_device(const char *a, const char *b)
{
    size_t length = strcspn(a, ",");
    /* mana's ports share a PCI address, and are told apart by their MAC addresses. */
    bool has_two_macs = strstr(a, "mac=") != NULL && strstr(b, "mac=") != NULL && strcmp(a, b) != 0;
    return length == strcspn(b, ",") && strncmp(a, b, length) == 0 && !has_two_macs;
}

static bool check_device(const struct conclusion *work, struct rj_setting_key given)
{
    const struct rj_port_settings *ports = work->network->ports;
    const char *name = ports[given.port].device.device;
    struct rj_setting_key device = rj_setting_key_of("ramjet.port.N.device", given.port);
    if (name[0] == '\0') {
        return refuse(work, given, "also needs", device);
    }
    for (int32_t other = 0; other < given.port; other++) {
        if (is_same_device(ports[other].device.device, name)) {
            refuse(work, device, "must differ from",
                   (struct rj_setting_key){device.setting, other});
            rj_fault_append(work->fault,
                            "; for another VLAN on that device, set ramjet.port.%d.vlan.V.address",
                            other);
            return false;
        }
    }
    return true;
}

/* A datagram that is longer than the port's MTU comes in several packets. */
static int32_t window_packets(const struct rj_settings *settings, int32_t port_mtu)
{
    const struct rj_channel_options *options = &settings->conductor.channel.options;
    return (int32_t)(options->receiver_window / rj_max(rj_min(options->mtu, port_mtu), 1));
}

static bool conclude_port(const struct conclusion *work, int32_t number)
{
    struct rj_port_settings *port = &work->network->ports[number];
    int32_t vlan = rj_settings_next_vlan(work->reader, number, 0);
    struct rj_setting_key given = first_given(work, rj_port_rows, number, 0);
    if (given.setting == NULL) {
        given = first_given(work, rj_vlan_rows, number, vlan);
    }
    port->is_used = given.setting != NULL;
    port->interface.path = (uint8_t)number;
    port->interface.vlan = (uint16_t)port->vlan;
    port->device.number = number;
    port->device.window_packets = window_packets(&work->draft->settings, port->device.mtu);
    work->network->interfaces.arp_rates[number] = port->arp_rate;
    bool is_sound = !port->is_used || (check_device(work, given) &&
                                       add_own(work, &port->interface, vlan != 0, given));
    for (; is_sound && vlan != 0; vlan = rj_settings_next_vlan(work->reader, number, vlan)) {
        is_sound = add_vlan(work, &port->interface, vlan);
    }
    return is_sound;
}

bool rj_draft_conclude_network(struct rj_draft *draft, const struct rj_settings_reader *reader,
                               struct rj_fault *fault)
{
    struct rj_network_settings *network = &draft->settings.network;
    struct conclusion work = {draft, network, reader, fault};
    for (int32_t number = 0; number < RJ_MAX_PORTS; number++) {
        if (!conclude_port(&work, number)) {
            return false;
        }
    }
    struct rj_setting_key usual = rj_setting_key_of("ramjet.default.port", 0);
    if (rj_settings_given(reader, usual).value == NULL) {
        network->default_path =
            network->interfaces.count > 0 ? network->interfaces.entries->path : RJ_PATH_KERNEL;
        return true;
    }
    if (network->default_path == RJ_PATH_KERNEL) {
        return network->has_kernel_path ||
               refuse(&work, usual, "cannot go with", rj_setting_key_of("ramjet.kernel.path", 0));
    }
    return network->ports[network->default_path].is_used ||
           refuse(&work, usual, "also needs",
                  rj_setting_key_of("ramjet.port.N.device", network->default_path));
}
