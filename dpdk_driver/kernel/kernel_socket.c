#include "dpdk_driver/kernel/kernel_socket.h"

#include <errno.h>
#include <unistd.h>

#include "dpdk_driver/port/system.h"

socklen_t rj_address_to_kernel(const struct rj_kernel_socket *socket,
                               const struct rj_address *address, union rj_kernel_address *out)
{
    /* An IPv6 socket takes an IPv4 peer in this form too. */
    if (address->family != RJ_FAMILY_IPV6) {
        out->ipv4 = (struct sockaddr_in){
            .sin_family = AF_INET, .sin_port = htons(address->port), .sin_addr = {address->ipv4}};
        return sizeof(out->ipv4);
    }
    out->ipv6 = (struct sockaddr_in6){
        .sin6_family = AF_INET6, .sin6_port = htons(address->port), .sin6_scope_id = socket->scope};
    memcpy(&out->ipv6.sin6_addr, address->bytes, sizeof(address->bytes));
    return sizeof(out->ipv6);
}

static bool set_option(int descriptor, int level, int name, int value)
{
    return setsockopt(descriptor, level, name, &value, sizeof(value)) == 0;
}

static uint32_t interface_with(const struct rj_address *address)
{
    struct rj_kernel_interfaces interfaces;
    struct rj_fault unused;
    uint32_t index = 0;
    rj_kernel_interfaces_read(&interfaces, &unused);
    for (int32_t at = 0; at < interfaces.count && index == 0; at++) {
        if (rj_address_same_host(&interfaces.entries[at].address, address)) {
            index = interfaces.entries[at].index;
        }
    }
    rj_kernel_interfaces_free(&interfaces);
    return index;
}

static bool fail_to_bind(const struct rj_address *address, struct rj_fault *fault)
{
    int error = errno;
    rj_fault_set(fault, RJ_FAULT_GENERIC, error, "cannot bind %s", rj_address_format(address).text);
    rj_fault_append(fault, "%s",
                    error == EADDRINUSE ? ". Choose another port, or close the channel or program "
                                          "that has this one"
                    : error == EADDRNOTAVAIL
                        ? ". Use an address of this host, or one that a ramjet.port.N.address gives"
                    : error == EACCES ? ". Choose a port above 1023"
                                      : "");
    return false;
}

static bool open_bound(struct rj_kernel_socket *socket_pair, int which,
                       const struct rj_socket_request *request, const struct rj_address *address,
                       struct rj_fault *fault)
{
    bool is_ipv6 = socket_pair->family == RJ_FAMILY_IPV6;
    int descriptor =
        socket(is_ipv6 ? AF_INET6 : AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (descriptor < 0) {
        rj_fault_set(fault, RJ_FAULT_GENERIC, errno, "cannot make a socket for %s",
                     rj_address_format(address).text);
        rj_fault_append(fault, "%s", fault->os_error == EMFILE ? ". Raise `ulimit -n`" : "");
        return false;
    }
    socket_pair->descriptors[which] = descriptor;
    if (request->send_buffer > 0) {
        set_option(descriptor, SOL_SOCKET, SO_SNDBUF, request->send_buffer);
    }
    if (request->receive_buffer > 0) {
        set_option(descriptor, SOL_SOCKET, SO_RCVBUF, request->receive_buffer);
    }
    set_option(descriptor, SOL_SOCKET, SO_TIMESTAMPNS, request->wants_timestamps);
    set_option(descriptor, SOL_SOCKET, SO_RXQ_OVFL, 1);
    set_option(descriptor, SOL_SOCKET, SO_REUSEADDR, rj_address_is_multicast(address));
    /* Or it would get every group that any socket of this host has joined. */
    set_option(descriptor, IPPROTO_IP, IP_MULTICAST_ALL, 0);
    if (is_ipv6) {
        set_option(descriptor, IPPROTO_IPV6, IPV6_MULTICAST_ALL, 0);
    }
    union rj_kernel_address name;
    socklen_t length = rj_address_to_kernel(socket_pair, address, &name);
    return bind(descriptor, &name.any, length) == 0 || fail_to_bind(address, fault);
}

static bool join_sources(int listener, const struct rj_socket_request *request)
{
    bool is_joined = true;
    for (int32_t index = 0; is_joined && index < request->sources.count; index++) {
        struct ip_mreq_source membership = {
            .imr_multiaddr = {request->group.ipv4},
            .imr_interface = {request->local.ipv4},
            .imr_sourceaddr = {request->sources.addresses[index]},
        };
        is_joined = setsockopt(listener, IPPROTO_IP, IP_ADD_SOURCE_MEMBERSHIP, &membership,
                               sizeof(membership)) == 0;
    }
    return is_joined;
}

static bool join_ipv4(int sender, int listener, const struct rj_socket_request *request, int ttl)
{
    struct ip_mreqn membership = {{request->group.ipv4}, {request->local.ipv4}, 0};
    bool is_joined = request->sources.count > 0
                         ? join_sources(listener, request)
                         : setsockopt(listener, IPPROTO_IP, IP_ADD_MEMBERSHIP, &membership,
                                      sizeof(membership)) == 0;
    return is_joined &&
           setsockopt(sender, IPPROTO_IP, IP_MULTICAST_IF, &membership, sizeof(membership)) == 0 &&
           set_option(sender, IPPROTO_IP, IP_MULTICAST_TTL, ttl);
}

static bool join_ipv6(int sender, int listener, const struct rj_socket_request *request, int ttl,
                      uint32_t interface)
{
    struct ipv6_mreq membership = {.ipv6mr_interface = interface};
    memcpy(&membership.ipv6mr_multiaddr, request->group.bytes, sizeof(request->group.bytes));
    return setsockopt(listener, IPPROTO_IPV6, IPV6_JOIN_GROUP, &membership, sizeof(membership)) ==
               0 &&
           set_option(sender, IPPROTO_IPV6, IPV6_MULTICAST_IF, (int)interface) &&
           set_option(sender, IPPROTO_IPV6, IPV6_MULTICAST_HOPS, ttl);
}

/* Bound to the group's own address, a listener gets no other group that uses the same port. What
 * is sent loops back by default, for subscribers on this host. */
static bool open_multicast(struct rj_kernel_socket *socket, const struct rj_socket_request *request,
                           const struct rj_address *local, struct rj_fault *fault)
{
    int listening = request->agent != RJ_NET_RECEIVER;
    if (!open_bound(socket, listening, request, &request->group, fault) ||
        (listening != 0 && !open_bound(socket, 0, request, local, fault))) {
        return false;
    }
    int sender = socket->descriptors[0];
    int listener = socket->descriptors[listening];
    int ttl = request->ttl != 0 ? request->ttl : 1;
    if (socket->family == RJ_FAMILY_IPV6 ? join_ipv6(sender, listener, request, ttl, socket->scope)
                                         : join_ipv4(sender, listener, request, ttl)) {
        return true;
    }
    rj_fault_set(fault, RJ_FAULT_GENERIC, errno, "cannot join the group %s on %s",
                 rj_address_format_host(&request->group).text, rj_address_format_host(local).text);
    rj_fault_append(fault, "%s",
                    fault->os_error == ENOBUFS
                        ? ". Raise net.ipv4.igmp_max_msf, or net.core.optmem_max"
                        : ". Name an interface that can multicast, with the channel's interface=");
    return false;
}

bool rj_kernel_socket_open(struct rj_kernel_socket *socket, const struct rj_socket_request *request,
                           struct rj_address *local, struct rj_fault *fault)
{
    bool is_multicast = rj_address_is_set(&request->group);
    *local = request->local;
    if (!rj_address_is_set(local)) {
        local->family = is_multicast ? request->group.family : RJ_FAMILY_IPV4;
    }
    *socket = (struct rj_kernel_socket){.descriptors = {-1, -1}, .family = local->family};
    if (is_multicast && request->group.family != local->family) {
        return rj_fail(fault, RJ_FAULT_INVALID_CHANNEL,
                       "the group %s needs an IPv%u interface, not %s",
                       rj_address_format_host(&request->group).text, request->group.family,
                       rj_address_format_host(local).text);
    }
    if (local->family == RJ_FAMILY_IPV6 && !rj_address_is_wildcard(local)) {
        socket->scope = interface_with(local);
    }
    if (!(is_multicast ? open_multicast(socket, request, local, fault)
                       : open_bound(socket, 0, request, local, fault))) {
        rj_kernel_socket_close(socket);
        return false;
    }
    union rj_kernel_address name = {0};
    socklen_t length = sizeof(name);
    getsockname(socket->descriptors[0], &name.any, &length);
    local->port = rj_address_from_kernel(&name.any).port;
    return true;
}

struct rj_address rj_kernel_socket_source(const struct rj_kernel_socket *open,
                                          const struct rj_address *local,
                                          const struct rj_address *peer)
{
    struct rj_address source = {0};
    if (!rj_address_is_set(peer) || !rj_address_is_wildcard(local)) {
        return source;
    }
    /* Connecting sends nothing. The real socket stays unconnected, since a name may move. */
    union rj_kernel_address name;
    socklen_t length = rj_address_to_kernel(open, peer, &name);
    int probe = socket(name.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (probe >= 0 && connect(probe, &name.any, length) == 0 &&
        getsockname(probe, &name.any, &length) == 0) {
        source = rj_address_from_kernel(&name.any);
        source.port = local->port;
    }
    rj_port_close_descriptor(&probe);
    return source;
}

void rj_kernel_socket_close(struct rj_kernel_socket *socket)
{
    rj_port_close_descriptor(&socket->descriptors[0]);
    rj_port_close_descriptor(&socket->descriptors[1]);
}

struct rj_socket_buffers rj_kernel_socket_buffers(void)
{
    struct rj_socket_buffers buffers = {
        .most_send = (int32_t)rj_port_read_number(0, "/proc/sys/net/core/wmem_max"),
        .most_receive = (int32_t)rj_port_read_number(0, "/proc/sys/net/core/rmem_max"),
    };
    int descriptor = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (descriptor >= 0) {
        socklen_t size = sizeof(int32_t);
        getsockopt(descriptor, SOL_SOCKET, SO_SNDBUF, &buffers.default_send, &size);
        getsockopt(descriptor, SOL_SOCKET, SO_RCVBUF, &buffers.default_receive, &size);
        close(descriptor);
    }
    return buffers;
}
