#include "dpdk_driver/net/binder.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/base/random.h"
#include "shm/invariant.h"
#include "shm/list.h"
#include "shm/table.h"

/* Linux's default, which firewalls expect. */
#define EPHEMERAL_RANGE ((struct rj_binder_range){32768, 60999})

/* A range whose ports are handed out in turn. */
struct rotation {
    struct rj_binder_range range;
    uint32_t next; /* counted from range.low */
};

struct slot {
    struct rj_list link; /* while it is free */
    uint32_t generation;
    bool is_open;
    int32_t path;
    uint32_t interface; /* these two as in the socket */
    uint16_t vlan;
    uint32_t source; /* the address that its one peer knows it by, or 0 */
    uint16_t port;
    bool holds_port;
};

struct rj_binder {
    struct rj_routing routing;
    struct rotation ranges[RJ_NET_AGENT_COUNT];
    struct rotation ephemeral;
    int32_t receive_packets[RJ_MAX_PORTS];
    /* The slots that hold a UDP port, by holding_key(). The kernel's only spare it binds that would
     * fail. */
    struct rj_table *held;
    struct rj_list free_slots;
    int32_t socket_limit;
    struct slot slots[];
};

/* NULL if there is no such port. */
static const struct rj_interface *first_interface(const struct rj_routing *routing, int32_t path)
{
    RJ_EACH_INTERFACE (interface, &routing->interfaces) {
        if (interface->path == path) {
            return interface;
        }
    }
    return NULL;
}

void rj_binder_set_interfaces(struct rj_binder *binder, const struct rj_interfaces *interfaces,
                              int32_t default_path)
{
    struct rj_routing *routing = &binder->routing;
    rj_interfaces_copy(&routing->interfaces, interfaces);
    routing->default_path = default_path;
    if (default_path != RJ_PATH_KERNEL && first_interface(routing, default_path) == NULL) {
        routing->default_path = interfaces->count > 0 ? interfaces->entries->path : RJ_PATH_KERNEL;
    }
}

bool rj_binder_can_take(const struct rj_binder *binder, const struct rj_interfaces *interfaces,
                        struct rj_fault *fault)
{
    for (const struct slot *slot = binder->slots; slot < binder->slots + binder->socket_limit;
         slot++) {
        uint32_t address = slot->interface != 0 ? slot->interface : slot->source;
        if (!slot->is_open || address == 0) {
            continue;
        }
        const struct rj_interface *next = rj_interfaces_owner(interfaces, address);
        if (next == NULL || next->path != slot->path ||
            (slot->interface != 0 && next->vlan != slot->vlan)) {
            struct rj_address bound = rj_address_ipv4(address, slot->port);
            return rj_fail(
                fault, RJ_FAULT_GENERIC,
                "%s would %s %s, but a channel has the socket %s. Close the channels that use that "
                "address first%s",
                rj_address_format_host(&bound).text,
                next == NULL ? "be removed from" : "move to another VLAN or port than that of",
                rj_interface_name(rj_routing_owner(&binder->routing, &bound)).text,
                rj_address_format(&bound).text,
                next == NULL ? "; a new address can stand beside it meanwhile"
                             : ", or use `ramjetd --take-over`");
        }
    }
    return true;
}

struct rj_binder *rj_binder_create(const struct rj_binder_config *config)
{
    struct rj_binder *binder =
        rj_allocate_lines(sizeof(*binder) + sizeof(struct slot) * (size_t)config->socket_limit);
    if (binder == NULL || (binder->held = rj_table_create(config->socket_limit, 0)) == NULL) {
        free(binder);
        return NULL;
    }
    rj_binder_set_interfaces(binder, config->interfaces, config->default_path);
    binder->routing.allows_kernel_path = config->allows_kernel_path;
    memcpy(binder->receive_packets, config->receive_packets, sizeof(binder->receive_packets));
    binder->ranges[RJ_NET_SENDER].range = config->sender_range;
    binder->ranges[RJ_NET_RECEIVER].range = config->receiver_range;
    /* A restarted driver should not get the ports that its peers still send to. */
    struct rj_random random = {config->seed};
    binder->ephemeral = (struct rotation){EPHEMERAL_RANGE, (uint16_t)rj_random_next(&random)};
    binder->socket_limit = config->socket_limit;
    rj_list_init(&binder->free_slots);
    for (int32_t index = 0; index < config->socket_limit; index++) {
        rj_list_append(&binder->free_slots, &binder->slots[index].link);
    }
    return binder;
}

void rj_binder_destroy(struct rj_binder *binder)
{
    if (binder != NULL) {
        rj_table_destroy(binder->held);
        free(binder);
    }
}

void rj_binder_set_kernel_subnets(struct rj_binder *binder, const struct rj_kernel_subnet *subnets,
                                  int32_t count)
{
    binder->routing.kernel_subnet_count = (int32_t)rj_min(count, RJ_MAX_KERNEL_SUBNETS);
    for (int32_t index = 0; index < binder->routing.kernel_subnet_count; index++) {
        binder->routing.kernel_subnets[index] = subnets[index];
    }
}

int32_t rj_binder_route(const struct rj_binder *binder, const struct rj_address *local,
                        const struct rj_address *peer, struct rj_fault *fault)
{
    return rj_routing_choose(&binder->routing, local, peer, fault);
}

int32_t rj_binder_reach(const struct rj_binder *binder, const struct rj_socket *socket,
                        const struct rj_address *peer, struct rj_fault *fault)
{
    return rj_routing_reach(&binder->routing, socket, peer, fault);
}

bool rj_binder_find_named(const struct rj_binder *binder, const char *name, uint16_t family,
                          struct rj_address *address)
{
    RJ_EACH_INTERFACE (interface, &binder->routing.interfaces) {
        char port_name[16];
        char vlan_name[16];
        snprintf(port_name, sizeof(port_name), "port%d", interface->path);
        snprintf(vlan_name, sizeof(vlan_name), "port%d.%d", interface->path, interface->vlan);
        if (family != RJ_FAMILY_IPV6 &&
            (strcmp(name, port_name) == 0 || strcmp(name, vlan_name) == 0)) {
            *address = rj_address_ipv4(interface->addresses[0].address, 0);
            return true;
        }
    }
    return false;
}

/* Among the addresses in a subnet, the one with the longest netmask; or NULL. */
static const struct rj_own_address *find_own(const struct rj_interfaces *interfaces,
                                             uint32_t network, int32_t prefix)
{
    const struct rj_own_address *best = NULL;
    RJ_EACH_INTERFACE (interface, interfaces) {
        for (int32_t index = 0; index < interface->address_count; index++) {
            const struct rj_own_address *own = &interface->addresses[index];
            if (rj_ipv4_in_subnet(own->address, network, prefix) &&
                (best == NULL || own->prefix > best->prefix)) {
                best = own;
            }
        }
    }
    return best;
}

bool rj_binder_find_in_subnet(const struct rj_binder *binder, const struct rj_address *subnet,
                              int32_t prefix, struct rj_address *address)
{
    const struct rj_routing *routing = &binder->routing;
    const struct rj_interface *usual = first_interface(routing, routing->default_path);
    const struct rj_own_address *found = usual != NULL ? usual->addresses : NULL;
    if (prefix != 0) {
        found = find_own(&routing->interfaces, subnet->ipv4, prefix < 0 ? 32 : prefix);
    }
    if (found == NULL || subnet->family != RJ_FAMILY_IPV4) {
        return false;
    }
    *address = rj_address_ipv4(found->address, 0);
    return true;
}

bool rj_binder_find_for_group(const struct rj_binder *binder, uint32_t group,
                              struct rj_address *address)
{
    int32_t longest = 0;
    RJ_EACH_INTERFACE (interface, &binder->routing.interfaces) {
        struct rj_route route = rj_interface_route(interface, group);
        if (route.prefix > longest) {
            longest = route.prefix;
            *address = rj_address_ipv4(rj_interface_source(interface, route.gateway), 0);
        }
    }
    return longest > 0;
}

static struct rj_key holding_key(int32_t path, uint32_t interface, uint16_t port)
{
    return (struct rj_key){port, (int64_t)path << 32 | interface};
}

static bool has_holder(const struct rj_binder *binder, int32_t path, uint32_t interface,
                       uint16_t port)
{
    return rj_table_get(binder->held, holding_key(path, interface, port)) != NULL;
}

/* Each address of a DPDK port has its own UDP ports, and a socket with no address needs them all.
 */
static bool is_held(const struct rj_binder *binder, int32_t path, uint32_t interface, uint16_t port)
{
    bool is_taken = has_holder(binder, path, 0, port);
    if (interface != 0) {
        return is_taken || has_holder(binder, path, interface, port);
    }
    RJ_EACH_INTERFACE (other, &binder->routing.interfaces) {
        for (int32_t index = 0; other->path == path && index < other->address_count; index++) {
            is_taken |= has_holder(binder, path, other->addresses[index].address, port);
        }
    }
    return is_taken;
}

static void hold(struct rj_binder *binder, struct slot *slot, uint16_t port)
{
    if (!slot->holds_port && port != 0 && !has_holder(binder, slot->path, slot->interface, port)) {
        RJ_ASSERT(rj_table_put(binder->held, holding_key(slot->path, slot->interface, port), slot));
        slot->port = port;
        slot->holds_port = true;
    }
}

/* Only held ports are passed over, so the search is bounded by the socket limit. */
static bool pick_port(const struct rj_binder *binder, struct rotation *rotation,
                      struct rj_socket *socket, struct rj_fault *fault)
{
    struct rj_binder_range range = rotation->range;
    uint32_t size = range.high >= range.low ? range.high - range.low + 1U : 0;
    for (uint32_t tries = 0; tries < size; tries++) {
        uint32_t place = rotation->next % size;
        rotation->next = place + 1;
        if (!is_held(binder, socket->path, socket->interface, (uint16_t)(range.low + place))) {
            socket->local.port = (uint16_t)(range.low + place);
            return true;
        }
    }
    const char *cure = rotation == &binder->ephemeral ? "name a port in the channel"
                       : socket->agent == RJ_NET_SENDER
                           ? "widen aeron.sender.wildcard.port.range"
                           : "widen aeron.receiver.wildcard.port.range";
    return rj_fail(fault, RJ_FAULT_GENERIC,
                   "no available ports in range %d %d; close a channel, or %s", range.low,
                   range.high, cure);
}

/* Multicast sockets share the ports that they name, as with SO_REUSEADDR. */
static bool shares_port(const struct rj_socket_request *request)
{
    return rj_address_is_set(&request->group) && request->local.port != 0;
}

static bool settle_port(struct rj_binder *binder, const struct rj_socket_request *request,
                        struct rj_socket *socket, struct rj_fault *fault)
{
    struct rotation *range = &binder->ranges[request->agent];
    uint16_t port = request->local.port;
    if (port == 0 && request->uses_port_range && range->range.low != 0) {
        return pick_port(binder, range, socket, fault);
    }
    if (request->path == RJ_PATH_KERNEL) {
        return true;
    }
    if (port == 0) {
        return pick_port(binder, &binder->ephemeral, socket, fault);
    }
    if (shares_port(request) || !is_held(binder, request->path, socket->interface, port)) {
        return true;
    }
    rj_fault_set(fault, RJ_FAULT_GENERIC, EADDRINUSE, "cannot bind %s on port%d",
                 rj_address_format(&socket->local).text, request->path);
    rj_fault_append(fault, "; another channel of this driver has that UDP port. Close it, or "
                           "choose another port");
    return false;
}

static bool check_path(const struct rj_routing *routing, const struct rj_socket_request *request,
                       struct rj_fault *fault)
{
    const struct rj_address *local = &request->local;
    int32_t path = request->path;
    if (path == RJ_PATH_KERNEL) {
        return rj_routing_check_kernel(routing, local, fault);
    }
    if (first_interface(routing, path) == NULL) {
        return rj_fail(fault, RJ_FAULT_GENERIC, "there is no port%d; set ramjet.port.%d.device",
                       path, path);
    }
    if (local->family == RJ_FAMILY_IPV6 || request->group.family == RJ_FAMILY_IPV6) {
        return rj_fail(fault, RJ_FAULT_GENERIC,
                       "port%d carries only IPv4; for IPv6, use a kernel interface", path);
    }
    const struct rj_interface *owner = rj_routing_owner(routing, local);
    return rj_address_is_wildcard(local) || (owner != NULL && owner->path == path) ||
           rj_routing_refuse_address(routing, local, fault);
}

/* Gives a socket on a DPDK port its address, unless it is a unicast one that names none. */
static void place_on_port(const struct rj_binder *binder, struct rj_socket *socket)
{
    const struct rj_interface *interface = rj_routing_owner(&binder->routing, &socket->local);
    socket->local.family = RJ_FAMILY_IPV4;
    socket->receive_packets = binder->receive_packets[socket->path];
    socket->interface = socket->local.ipv4;
    if (interface == NULL && rj_address_is_set(&socket->group)) {
        interface =
            rj_interfaces_towards(&binder->routing.interfaces, socket->path, socket->group.ipv4);
        socket->interface = interface->addresses[0].address;
    }
    socket->vlan = interface != NULL ? interface->vlan : 0;
}

/* The address that `peer` will see, while the routes stay as they are. */
static uint32_t source_for(const struct rj_routing *routing, const struct rj_socket *socket,
                           uint32_t peer)
{
    const struct rj_interface *interface =
        rj_interfaces_towards(&routing->interfaces, socket->path, peer);
    bool is_ours = rj_interfaces_owner(&routing->interfaces, peer) != NULL;
    return socket->interface != 0
               ? socket->interface
               : rj_interface_source(interface,
                                     is_ours ? peer : rj_interface_route(interface, peer).gateway);
}

static bool waits_for_any_peer(const struct rj_socket_request *request)
{
    return rj_address_is_wildcard(&request->local) && request->local.family != RJ_FAMILY_IPV6 &&
           !rj_address_is_set(&request->group) && !rj_address_is_set(&request->peer) &&
           !request->has_control && (request->uses_port_range || request->agent == RJ_NET_NAMES);
}

bool rj_binder_open(struct rj_binder *binder, const struct rj_socket_request *request,
                    struct rj_socket *socket, struct rj_fault *fault)
{
    if (!check_path(&binder->routing, request, fault)) {
        return false;
    }
    struct slot *slot = RJ_LIST_FIRST(&binder->free_slots, struct slot, link);
    if (slot == NULL) {
        rj_fault_set(fault, RJ_FAULT_GENERIC, 0,
                     "all %d sockets are in use; close a channel, or raise ramjet.limit.sockets",
                     binder->socket_limit);
        fault->os_error = EMFILE;
        return false;
    }
    struct rj_socket opened = {
        .index = (int32_t)(slot - binder->slots),
        .generation = slot->generation + 1,
        .agent = request->agent,
        .path = request->path,
        .local = request->local,
        .group = request->group,
        .sources = request->sources,
        .ttl = request->ttl,
        .is_on_every_port = waits_for_any_peer(request),
        .is_in_kernel = request->path == RJ_PATH_KERNEL ||
                        (waits_for_any_peer(request) && binder->routing.allows_kernel_path),
        .max_payload = RJ_MAX_UDP_PAYLOAD,
    };
    if (request->path != RJ_PATH_KERNEL) {
        place_on_port(binder, &opened);
    }
    if (!settle_port(binder, request, &opened, fault)) {
        return false;
    }
    if (request->path != RJ_PATH_KERNEL && rj_address_is_set(&request->peer)) {
        opened.source = rj_address_ipv4(source_for(&binder->routing, &opened, request->peer.ipv4),
                                        opened.local.port);
    }
    rj_list_remove(&slot->link);
    slot->generation = opened.generation;
    slot->is_open = true;
    slot->path = opened.path;
    slot->interface = opened.interface;
    slot->vlan = opened.vlan;
    slot->source = opened.source.ipv4;
    slot->port = opened.local.port;
    if (!shares_port(request)) {
        hold(binder, slot, opened.local.port);
    }
    *socket = opened;
    return true;
}

static struct slot *open_slot(struct rj_binder *binder, const struct rj_socket *socket)
{
    if (socket->index < 0 || socket->index >= binder->socket_limit) {
        return NULL;
    }
    struct slot *slot = &binder->slots[socket->index];
    return slot->is_open && slot->generation == socket->generation ? slot : NULL;
}

void rj_binder_kernel_bound(struct rj_binder *binder, const struct rj_socket *socket,
                            const struct rj_address *peer, struct rj_fault *warning)
{
    rj_routing_warn_of_router(&binder->routing, &socket->local, peer, warning);
    struct slot *slot = open_slot(binder, socket);
    if (slot != NULL) {
        hold(binder, slot, socket->local.port);
    }
}

void rj_binder_kernel_refused(struct rj_binder *binder, const struct rj_socket *socket,
                              struct rj_fault *fault)
{
    if (fault->os_error == EADDRNOTAVAIL) {
        rj_routing_explain_addresses(&binder->routing, fault);
    }
    rj_binder_close(binder, socket);
}

void rj_binder_kernel_tried(const struct rj_binder *binder, struct rj_socket *socket, bool is_bound)
{
    const struct slot *slot = &binder->slots[socket->index];
    RJ_ASSERT(slot->is_open && slot->path != RJ_PATH_KERNEL);
    socket->path = slot->path;
    socket->receive_packets = binder->receive_packets[slot->path];
    socket->is_in_kernel = is_bound;
}

void rj_binder_close(struct rj_binder *binder, const struct rj_socket *socket)
{
    struct slot *slot = open_slot(binder, socket);
    if (slot == NULL) {
        return;
    }
    if (slot->holds_port) {
        rj_table_remove(binder->held, holding_key(slot->path, slot->interface, slot->port));
    }
    slot->holds_port = false;
    slot->is_open = false;
    rj_list_append(&binder->free_slots, &slot->link);
}
