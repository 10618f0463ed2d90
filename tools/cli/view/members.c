#include "tools/cli/view/members.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <inttypes.h>

struct rj_snapshot_key rj_snapshot_key(int64_t id)
{
    struct rj_snapshot_key key;
    snprintf(key.text, sizeof(key.text), "%" PRId64, id);
    return key;
}

struct rj_snapshot_key rj_snapshot_field(const char *constant)
{
    struct rj_snapshot_key key = {""};
    for (size_t index = 0; constant[index] != '\0'; index++) {
        key.text[index] = (char)tolower(constant[index]);
    }
    return key;
}

json_t *rj_snapshot_address(const struct rj_shared_address *address)
{
    char host[INET6_ADDRSTRLEN];
    bool is_ipv6 = address->ip_version == 6;
    inet_ntop(is_ipv6 ? AF_INET6 : AF_INET, address->bytes, host, sizeof(host));
    return json_sprintf(is_ipv6 ? "[%s]:%d" : "%s:%d", host, address->port);
}
