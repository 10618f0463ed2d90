#include "dpdk_driver/base/address.h"

#include <arpa/inet.h>

#include "dpdk_driver/base/text_buffer.h"

bool rj_address_same_host(const struct rj_address *a, const struct rj_address *b)
{
    return a->family == b->family && memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}

bool rj_address_is_wildcard(const struct rj_address *address)
{
    struct rj_address wildcard = rj_address_wildcard(address->family);
    return rj_address_same_host(address, &wildcard);
}

bool rj_address_is_multicast(const struct rj_address *address)
{
    return address->family == RJ_FAMILY_IPV6 ? address->bytes[0] == 0xff
                                             : (address->bytes[0] & 0xf0) == 0xe0;
}

bool rj_address_is_loopback(const struct rj_address *address)
{
    static const uint8_t ipv6_loopback[16] = {[15] = 1};
    return address->family == RJ_FAMILY_IPV6
               ? memcmp(address->bytes, ipv6_loopback, sizeof(ipv6_loopback)) == 0
               : address->bytes[0] == 127;
}

bool rj_address_in_subnet(const struct rj_address *address, const struct rj_address *subnet,
                          int prefix)
{
    size_t whole = (size_t)rj_min(prefix / 8, sizeof(address->bytes));
    if (address->family != subnet->family || memcmp(address->bytes, subnet->bytes, whole) != 0) {
        return false;
    }
    return whole == sizeof(address->bytes) ||
           (address->bytes[whole] ^ subnet->bytes[whole]) >> (8 - prefix % 8) == 0;
}

bool rj_address_parse_host(struct rj_address *address, const char *host, uint16_t port)
{
    bool is_ipv6 = strchr(host, ':') != NULL;
    struct rj_address parsed = rj_address_wildcard(is_ipv6 ? RJ_FAMILY_IPV6 : RJ_FAMILY_IPV4);
    if (inet_pton(is_ipv6 ? AF_INET6 : AF_INET, host, parsed.bytes) != 1) {
        return false;
    }
    parsed.port = port;
    *address = parsed;
    return true;
}

struct rj_address_text rj_address_format_host(const struct rj_address *address)
{
    struct rj_address_text result = {""};
    inet_ntop(address->family == RJ_FAMILY_IPV6 ? AF_INET6 : AF_INET, address->bytes, result.text,
              sizeof(result.text));
    return result;
}

struct rj_address_text rj_address_format(const struct rj_address *address)
{
    struct rj_address_text result;
    struct rj_text_buffer text_buffer = rj_text_buffer_on(result.text, sizeof(result.text));
    if (address->family == RJ_FAMILY_IPV6) {
        rj_text_buffer_character(&text_buffer, '[');
        rj_text_buffer_text(&text_buffer, rj_address_format_host(address).text);
        rj_text_buffer_text(&text_buffer, "]:");
    } else {
        for (int index = 0; index < 4; index++) {
            rj_text_buffer_number(&text_buffer, address->bytes[index]);
            rj_text_buffer_character(&text_buffer, index < 3 ? '.' : ':');
        }
    }
    rj_text_buffer_number(&text_buffer, address->port);
    return result;
}
