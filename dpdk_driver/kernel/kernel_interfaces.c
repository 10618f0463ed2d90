#include "dpdk_driver/kernel/kernel_interfaces.h"

#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"

static bool is_ip(const struct ifaddrs *entry)
{
    return entry->ifa_addr != NULL && entry->ifa_netmask != NULL &&
           (entry->ifa_addr->sa_family == AF_INET || entry->ifa_addr->sa_family == AF_INET6);
}

struct rj_address rj_address_from_kernel(const struct sockaddr *address)
{
    const union rj_kernel_address *from = (const union rj_kernel_address *)address;
    if (address->sa_family == AF_INET) {
        return rj_address_ipv4(from->ipv4.sin_addr.s_addr, ntohs(from->ipv4.sin_port));
    }
    const struct in6_addr *host = &from->ipv6.sin6_addr;
    if (IN6_IS_ADDR_V4MAPPED(host)) {
        return rj_address_ipv4(host->s6_addr32[3], ntohs(from->ipv6.sin6_port));
    }
    struct rj_address result = {.family = RJ_FAMILY_IPV6, .port = ntohs(from->ipv6.sin6_port)};
    memcpy(result.bytes, host, sizeof(result.bytes));
    return result;
}

static struct rj_kernel_interface describe(const struct ifaddrs *entry)
{
    struct rj_kernel_interface interface = {
        .index = if_nametoindex(entry->ifa_name),
        .address = rj_address_from_kernel(entry->ifa_addr),
        .is_up = (entry->ifa_flags & IFF_UP) != 0,
        .is_loopback = (entry->ifa_flags & IFF_LOOPBACK) != 0,
        .has_multicast = (entry->ifa_flags & IFF_MULTICAST) != 0,
    };
    snprintf(interface.name, sizeof(interface.name), "%s", entry->ifa_name);
    struct rj_address mask = rj_address_from_kernel(entry->ifa_netmask);
    for (size_t index = 0; index < sizeof(mask.bytes); index++) {
        interface.prefix += __builtin_popcount(mask.bytes[index]);
    }
    return interface;
}

bool rj_kernel_interfaces_read(struct rj_kernel_interfaces *interfaces, struct rj_fault *fault)
{
    *interfaces = (struct rj_kernel_interfaces){0};
    struct ifaddrs *first;
    if (getifaddrs(&first) != 0) {
        return rj_fail_os(fault, errno, "cannot list the network interfaces");
    }
    size_t count = 0;
    for (const struct ifaddrs *entry = first; entry != NULL; entry = entry->ifa_next) {
        count += is_ip(entry);
    }
    interfaces->entries = rj_allocate((count + 1) * sizeof(*interfaces->entries));
    if (interfaces->entries == NULL) {
        freeifaddrs(first);
        return rj_fail_memory(fault);
    }
    for (const struct ifaddrs *entry = first; entry != NULL; entry = entry->ifa_next) {
        if (is_ip(entry)) {
            interfaces->entries[interfaces->count++] = describe(entry);
        }
    }
    freeifaddrs(first);
    return true;
}

void rj_kernel_interfaces_free(struct rj_kernel_interfaces *interfaces)
{
    free(interfaces->entries);
    *interfaces = (struct rj_kernel_interfaces){0};
}

static const struct rj_kernel_interface *by_name(const struct rj_kernel_interfaces *interfaces,
                                                 const char *name, uint16_t family)
{
    for (int32_t index = 0; index < interfaces->count; index++) {
        const struct rj_kernel_interface *entry = &interfaces->entries[index];
        if (entry->is_up && entry->address.family == family && strcmp(entry->name, name) == 0) {
            return entry;
        }
    }
    return NULL;
}

/* Best is one that can multicast, with the longest netmask; then loopback; then any other. */
static const struct rj_kernel_interface *by_subnet(const struct rj_kernel_interfaces *interfaces,
                                                   const struct rj_address *subnet, int prefix)
{
    const struct rj_kernel_interface *best = NULL;
    int best_rank = -1;
    for (int32_t index = 0; index < interfaces->count; index++) {
        const struct rj_kernel_interface *entry = &interfaces->entries[index];
        int rank = entry->is_loopback ? 1 : entry->has_multicast ? 2 + entry->prefix : 0;
        if (entry->is_up && rank > best_rank &&
            rj_address_in_subnet(&entry->address, subnet, prefix)) {
            best = entry;
            best_rank = rank;
        }
    }
    return best;
}

static bool fail_unknown(const struct rj_kernel_interfaces *interfaces,
                         const struct rj_interface_pattern *pattern, uint16_t family,
                         struct rj_fault *fault)
{
    rj_fault_set(fault, RJ_FAULT_INVALID_CHANNEL, 0, "unknown interface %s",
                 pattern->is_given ? pattern->where.host : "for multicast");
    if (pattern->is_given && !pattern->is_name && pattern->prefix >= 0) {
        rj_fault_append(fault, "/%d", pattern->prefix);
    }
    rj_fault_append(
        fault,
        ": name a port's address, or one of the kernel's IPv%u interfaces that are up:", family);
    for (int32_t index = 0; index < interfaces->count; index++) {
        const struct rj_kernel_interface *entry = &interfaces->entries[index];
        if (entry->is_up && entry->address.family == family) {
            rj_fault_append(fault, " %s (%s/%d)", entry->name,
                            rj_address_format_host(&entry->address).text, entry->prefix);
        }
    }
    return false;
}

bool rj_kernel_interfaces_find(const struct rj_kernel_interfaces *interfaces,
                               const struct rj_interface_pattern *pattern, uint16_t family,
                               bool is_multicast, struct rj_address *address,
                               struct rj_fault *fault)
{
    family = family != RJ_FAMILY_NONE ? family : RJ_FAMILY_IPV4;
    uint16_t port = pattern->is_given ? pattern->where.port : 0;
    const struct rj_kernel_interface *found;
    if (pattern->is_given && pattern->is_name) {
        found = by_name(interfaces, pattern->where.host, family);
    } else {
        struct rj_address subnet =
            pattern->is_given ? pattern->where.address : rj_address_wildcard(family);
        bool is_wildcard = rj_address_is_set(&subnet) && rj_address_is_wildcard(&subnet);
        if (is_wildcard && !is_multicast) {
            *address = subnet;
            address->port = port;
            return true;
        }
        int whole = subnet.family == RJ_FAMILY_IPV6 ? 128 : 32;
        found = by_subnet(interfaces, &subnet,
                          is_wildcard            ? 0
                          : pattern->prefix >= 0 ? pattern->prefix
                                                 : whole);
    }
    if (found == NULL) {
        return fail_unknown(interfaces, pattern, family, fault);
    }
    *address = found->address;
    address->port = port;
    return true;
}
