/* The types of setting that place a port in its network. */
#include <arpa/inet.h>

#include "dpdk_driver/ethdev/device_string.h"
#include "dpdk_driver/settings/table.h"

static bool parse_ipv4(struct rj_text text, uint32_t *address)
{
    struct rj_address parsed = {0};
    bool is_sound = rj_read_host(text, &parsed) && parsed.family == RJ_FAMILY_IPV4;
    *address = parsed.ipv4;
    return is_sound;
}

/* One that a single machine on a link can have. */
static bool parse_host_address(struct rj_text text, uint32_t *address)
{
    if (!parse_ipv4(text, address)) {
        return false;
    }
    uint32_t first = ntohl(*address) >> 24;
    return first != 0 && first != 127 && first < 224;
}

static uint32_t host_bits(uint32_t address, int64_t prefix)
{
    return (uint32_t)(ntohl(address) & (UINT64_C(0xffffffff) >> prefix));
}

static bool parse_mac(struct rj_text text, uint8_t mac[6])
{
    struct rj_text item;
    int count = 0;
    while (rj_items_next(&text, ":-", &item)) {
        int64_t value;
        if (count == 6 || item.length != 2 ||
            !rj_value_integer((struct rj_text){(char[]){'0', 'x', item.bytes[0], item.bytes[1]}, 4},
                              0, UINT8_MAX, &value)) {
            return false;
        }
        mac[count++] = (uint8_t)value;
    }
    return count == 6 && (mac[0] & 1) == 0;
}

static bool refuse_value(const struct rj_setting *setting, struct rj_fault *fault)
{
    return rj_refuse(fault, "expected %s", setting->type->name);
}

static bool add_address(const struct rj_setting *setting, struct rj_text text,
                        struct rj_interface *interface, struct rj_fault *fault)
{
    struct rj_text host;
    uint32_t address;
    int64_t prefix;
    rj_text_cut(&text, '/', &host);
    if (!parse_host_address(host, &address) ||
        !rj_value_integer(rj_text_trim(text), 1, 32, &prefix)) {
        return refuse_value(setting, fault);
    }
    uint32_t own = host_bits(address, prefix);
    if (prefix < 31 && (own == 0 || own == host_bits(UINT32_MAX, prefix))) {
        return rj_refuse(fault, "that is the subnet's own or broadcast address; give the port's");
    }
    if (interface->address_count > 0 && rj_interface_has(interface, address)) {
        return rj_refuse(fault, "%.*s is there twice; give it once", RJ_EXCERPT(host));
    }
    if (interface->address_count == RJ_MAX_ADDRESSES) {
        return rj_refuse(fault, "a VLAN takes at most %d addresses", RJ_MAX_ADDRESSES);
    }
    interface->addresses[interface->address_count++] =
        (struct rj_own_address){address, (int32_t)prefix};
    return true;
}

static bool read_port_address(const struct rj_setting *setting, struct rj_text text, void *field,
                              struct rj_fault *fault)
{
    struct rj_interface *interface = field;
    struct rj_text item;
    interface->address_count = 0;
    while (rj_items_next(&text, ",", &item)) {
        if (!add_address(setting, item, interface, fault)) {
            return false;
        }
    }
    return interface->address_count > 0 || refuse_value(setting, fault);
}

static bool read_ipv4(const struct rj_setting *setting, struct rj_text text, void *field,
                      struct rj_fault *fault)
{
    return parse_host_address(text, field) || refuse_value(setting, fault);
}

static bool read_mac(const struct rj_setting *setting, struct rj_text text, void *field,
                     struct rj_fault *fault)
{
    return parse_mac(text, field) || refuse_value(setting, fault);
}

/* "10.1.0.0/16 via 10.0.0.254" */
static bool parse_route(struct rj_text text, struct rj_route *route)
{
    struct rj_text subnet;
    struct rj_text network;
    struct rj_text word;
    int64_t prefix = 32;
    if (!rj_items_next(&text, " \t", &subnet) || !rj_items_next(&text, " \t", &word) ||
        !rj_text_is_any_case(word, "via") || !parse_host_address(text, &route->gateway) ||
        (rj_text_cut(&subnet, '/', &network) && !rj_value_integer(subnet, 0, 32, &prefix))) {
        return false;
    }
    route->prefix = (int32_t)prefix;
    return parse_ipv4(network, &route->network) && host_bits(route->network, prefix) == 0;
}

static bool read_routes(const struct rj_setting *setting, struct rj_text text, void *field,
                        struct rj_fault *fault)
{
    (void)setting;
    struct rj_interface *interface = field;
    struct rj_text item;
    for (interface->route_count = 0; rj_items_next(&text, ",", &item); interface->route_count++) {
        if (interface->route_count == RJ_MAX_ROUTES) {
            return rj_refuse(fault, "a port takes at most %d routes", RJ_MAX_ROUTES);
        }
        if (!parse_route(item, &interface->routes[interface->route_count])) {
            return rj_refuse(fault,
                             "\"%.*s\" is not a route such as 10.1.0.0/16 via 10.0.0.254, with "
                             "zeros after the prefix",
                             RJ_EXCERPT(item));
        }
    }
    return true;
}

static bool read_neighbours(const struct rj_setting *setting, struct rj_text text, void *field,
                            struct rj_fault *fault)
{
    (void)setting;
    struct rj_interface *interface = field;
    struct rj_text item;
    interface->neighbour_count = 0;
    while (rj_items_next(&text, ",", &item)) {
        if (interface->neighbour_count == RJ_MAX_STATIC_NEIGHBOURS) {
            return rj_refuse(fault, "a port takes at most %d", RJ_MAX_STATIC_NEIGHBOURS);
        }
        struct rj_static_neighbour *neighbour =
            &interface->neighbours[interface->neighbour_count++];
        struct rj_text mac = item;
        struct rj_text host;
        rj_text_cut(&mac, '=', &host);
        if (!parse_host_address(host, &neighbour->address) || !parse_mac(mac, neighbour->mac)) {
            return rj_refuse(fault, "\"%.*s\" is not a pair such as 10.0.0.2=02:00:00:00:00:02",
                             RJ_EXCERPT(item));
        }
    }
    return true;
}

static bool read_port_range(const struct rj_setting *setting, struct rj_text text, void *field,
                            struct rj_fault *fault)
{
    struct rj_text first;
    int64_t low;
    int64_t high;
    if (!rj_items_next(&text, " \t-,", &first) || !rj_value_integer(first, 0, UINT16_MAX, &low) ||
        !rj_value_integer(rj_text_trim(text), low, low > 0 ? UINT16_MAX : 0, &high)) {
        return refuse_value(setting, fault);
    }
    *(struct rj_port_range *)field = (struct rj_port_range){(uint16_t)low, (uint16_t)high};
    return true;
}

static bool read_path(const struct rj_setting *setting, struct rj_text text, void *field,
                      struct rj_fault *fault)
{
    int64_t path = RJ_PATH_KERNEL;
    if (!rj_text_is_any_case(text, "kernel") &&
        !rj_value_integer(text, 0, RJ_MAX_PORTS - 1, &path)) {
        return refuse_value(setting, fault);
    }
    *(int32_t *)field = (int32_t)path;
    return true;
}

const struct rj_setting_type rj_type_port_address = {
    "a unicast IPv4 address and its prefix, such as 10.0.0.1/24", read_port_address};
const struct rj_setting_type rj_type_ipv4 = {"a unicast IPv4 address", read_ipv4};
const struct rj_setting_type rj_type_mac = {"a unicast MAC address, such as 02:00:00:00:00:01",
                                            read_mac};
const struct rj_setting_type rj_type_routes = {"a list such as 10.1.0.0/16 via 10.0.0.254",
                                               read_routes};
const struct rj_setting_type rj_type_neighbours = {"a list such as 10.0.0.2=02:00:00:00:00:02",
                                                   read_neighbours};
const struct rj_setting_type rj_type_port_range = {
    "the lowest and highest UDP port, such as 20000 20999", read_port_range};
const struct rj_setting_type rj_type_path = {"a port's number, or kernel", read_path};

static bool read_device(const struct rj_setting *setting, struct rj_text text, void *field,
                        struct rj_fault *fault)
{
    struct rj_device_string device;
    return rj_type_text.read(setting, text, field, fault) &&
           rj_device_string_parse(&device, field, fault);
}

const struct rj_setting_type rj_type_device = {"a device", read_device};
