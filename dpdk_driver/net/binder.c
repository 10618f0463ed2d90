#include "dpdk_driver/net/binder.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/base/random.h"
#include "shm/invariant.h"
#include "shm/list.h"

#define WORD_BITS 64
#define UDP_PORT_WORDS ((UINT16_MAX + 1) / WORD_BITS)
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
    uint16_t held_port; /* 0 if it holds none */
};

struct rj_binder {
    struct rj_routing routing;
    struct rotation ranges[RJ_NET_AGENT_COUNT];
    struct rotation ephemeral;
    /* A bit for each UDP port. The kernel's only spares it binds that would fail. */
    uint64_t held[RJ_PATH_COUNT][UDP_PORT_WORDS];
    struct rj_list free_slots;
    int32_t socket_limit;
    struct slot slots[];
};

static void init_routing(struct rj_routing *routing, const struct rj_binder_config *config)
{
    memcpy(routing->ports, config->ports, sizeof(routing->ports));
    routing->allows_kernel_path = config->allows_kernel_path;
    routing->default_path = RJ_PATH_KERNEL;
    for (int32_t path = 0; config->default_path != RJ_PATH_KERNEL && path < RJ_MAX_PORTS; path++) {
        if (config->ports[path].is_present &&
            (routing->default_path == RJ_PATH_KERNEL || path == config->default_path)) {
            routing->default_path = path;
        }
    }
}

struct rj_binder *rj_binder_create(const struct rj_binder_config *config)
{
    struct rj_binder *binder =
        rj_allocate_lines(sizeof(*binder) + sizeof(struct slot) * (size_t)config->socket_limit);
    if (binder == NULL) {
        return NULL;
    }
    init_routing(&binder->routing, config);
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
    free(binder);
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
    for (int32_t path = 0; family != RJ_FAMILY_IPV6 && path < RJ_MAX_PORTS; path++) {
        const struct rj_binder_port *port = &binder->routing.ports[path];
        char port_name[16];
        snprintf(port_name, sizeof(port_name), "port%d", path);
        if (port->is_present && strcmp(name, port_name) == 0) {
            *address = rj_address_ipv4(port->interface.address, 0);
            return true;
        }
    }
    return false;
}

bool rj_binder_find_in_subnet(const struct rj_binder *binder, const struct rj_address *subnet,
                              int32_t prefix, struct rj_address *address)
{
    const struct rj_interface *best = NULL;
    for (int32_t path = 0; subnet->family == RJ_FAMILY_IPV4 && path < RJ_MAX_PORTS; path++) {
        const struct rj_binder_port *port = &binder->routing.ports[path];
        bool matches = prefix == 0 ? path == binder->routing.default_path
                                   : rj_ipv4_in_subnet(port->interface.address, subnet->ipv4,
                                                       prefix < 0 ? 32 : prefix);
        if (port->is_present && matches &&
            (best == NULL || port->interface.prefix > best->prefix)) {
            best = &port->interface;
        }
    }
    if (best != NULL) {
        *address = rj_address_ipv4(best->address, 0);
    }
    return best != NULL;
}

static uint64_t port_bit(uint16_t port)
{
    return UINT64_C(1) << port % WORD_BITS;
}

static bool is_held(const struct rj_binder *binder, int32_t path, uint16_t port)
{
    return (binder->held[path][port / WORD_BITS] & port_bit(port)) != 0;
}

static void hold(struct rj_binder *binder, struct slot *slot, uint16_t port)
{
    if (slot->held_port == 0 && port != 0 && !is_held(binder, slot->path, port)) {
        binder->held[slot->path][port / WORD_BITS] |= port_bit(port);
        slot->held_port = port;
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
        if (!is_held(binder, socket->path, (uint16_t)(range.low + place))) {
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
    if (shares_port(request) || !is_held(binder, request->path, port)) {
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
    if (path < 0 || path >= RJ_MAX_PORTS || !routing->ports[path].is_present) {
        return rj_fail(fault, RJ_FAULT_GENERIC, "there is no port%d; set ramjet.port.%d.device",
                       path, path);
    }
    if (local->family == RJ_FAMILY_IPV6 || request->group.family == RJ_FAMILY_IPV6) {
        return rj_fail(fault, RJ_FAULT_GENERIC,
                       "port%d carries only IPv4; for IPv6, use a kernel interface", path);
    }
    return rj_address_is_wildcard(local) || rj_routing_owner(routing, local) == path ||
           rj_routing_refuse_address(routing, local, fault);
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
        .ttl = request->ttl,
        .is_on_every_port = waits_for_any_peer(request),
        .is_in_kernel = request->path == RJ_PATH_KERNEL ||
                        (waits_for_any_peer(request) && binder->routing.allows_kernel_path),
        .max_payload = RJ_MAX_UDP_PAYLOAD,
    };
    if (request->path != RJ_PATH_KERNEL) {
        opened.local.family = RJ_FAMILY_IPV4;
        opened.receive_packets = binder->routing.ports[request->path].receive_packets;
    }
    if (!settle_port(binder, request, &opened, fault)) {
        return false;
    }
    if (request->path != RJ_PATH_KERNEL && rj_address_is_set(&request->peer)) {
        opened.source = rj_address_ipv4(binder->routing.ports[request->path].interface.address,
                                        opened.local.port);
    }
    rj_list_remove(&slot->link);
    slot->generation = opened.generation;
    slot->is_open = true;
    slot->path = opened.path;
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
    socket->receive_packets = binder->routing.ports[slot->path].receive_packets;
    socket->is_in_kernel = is_bound;
}

void rj_binder_close(struct rj_binder *binder, const struct rj_socket *socket)
{
    struct slot *slot = open_slot(binder, socket);
    if (slot == NULL) {
        return;
    }
    /* Port 0 is never held, so clearing its bit does no harm. */
    binder->held[slot->path][slot->held_port / WORD_BITS] &= ~port_bit(slot->held_port);
    slot->held_port = 0;
    slot->is_open = false;
    rj_list_append(&binder->free_slots, &slot->link);
}
