#include "dpdk_driver/protocol/channel/value.h"

#include <strings.h>

struct unit {
    const char *suffix;
    int64_t factor;
};

bool rj_text_is_any_case(struct rj_text text, const char *word)
{
    return (size_t)text.length == strlen(word) && strncasecmp(text.bytes, word, strlen(word)) == 0;
}

bool rj_text_cut(struct rj_text *text, char separator, struct rj_text *head)
{
    const char *found = memchr(text->bytes, separator, (size_t)text->length);
    int32_t length = found != NULL ? (int32_t)(found - text->bytes) : text->length;
    int32_t taken = found != NULL ? length + 1 : length;
    *head = (struct rj_text){text->bytes, length};
    *text = (struct rj_text){text->bytes + taken, text->length - taken};
    return found != NULL;
}

static unsigned digit_value(char character)
{
    if (character >= '0' && character <= '9') {
        return (unsigned)(character - '0');
    }
    int lower = character | 0x20;
    return lower >= 'a' && lower <= 'f' ? (unsigned)(lower - 'a' + 10) : 16;
}

/* Removes the digits at the start. The number saturates. False if there are none. */
static bool take_digits(struct rj_text *text, unsigned base, uint64_t *number)
{
    int32_t count = 0;
    uint64_t sum = 0;
    for (; count < text->length && digit_value(text->bytes[count]) < base; count++) {
        if (__builtin_mul_overflow(sum, base, &sum) ||
            __builtin_add_overflow(sum, digit_value(text->bytes[count]), &sum)) {
            sum = UINT64_MAX;
        }
    }
    *text = (struct rj_text){text->bytes + count, text->length - count};
    *number = sum;
    return count > 0;
}

static bool keep_within(int64_t number, int64_t least, int64_t most, int64_t *value)
{
    if (number < least || number > most) {
        return false;
    }
    *value = number;
    return true;
}

bool rj_value_integer(struct rj_text text, int64_t least, int64_t most, int64_t *value)
{
    bool is_negative = rj_text_take_prefix(&text, "-");
    if (!is_negative) {
        rj_text_take_prefix(&text, "+");
    }
    bool is_hex = rj_text_take_prefix(&text, "0x") || rj_text_take_prefix(&text, "0X");
    uint64_t magnitude;
    if (!take_digits(&text, is_hex ? 16 : 10, &magnitude) || text.length > 0 ||
        magnitude > (uint64_t)INT64_MAX + is_negative) {
        return false;
    }
    return keep_within((int64_t)(is_negative ? 0 - magnitude : magnitude), least, most, value);
}

/* A number and one of `units`, saturating. */
static bool read_quantity(struct rj_text text, const struct unit *units, size_t unit_count,
                          int64_t *value)
{
    uint64_t number;
    if (!take_digits(&text, 10, &number)) {
        return false;
    }
    for (size_t i = 0; i < unit_count; i++) {
        if (rj_text_is_any_case(text, units[i].suffix)) {
            if (__builtin_mul_overflow(number, units[i].factor, value)) {
                *value = INT64_MAX;
            }
            return true;
        }
    }
    return false;
}

bool rj_value_size(struct rj_text text, int64_t least, int64_t most, int64_t *value)
{
    static const struct unit units[] = {
        {"", 1},          {"k", 1 << 10},   {"m", 1 << 20},  {"g", 1 << 30},
        {"kb", 1 << 10},  {"mb", 1 << 20},  {"gb", 1 << 30}, {"kib", 1 << 10},
        {"mib", 1 << 20}, {"gib", 1 << 30}, {"b", 1},
    };
    int64_t size;
    return read_quantity(text, units, RJ_COUNT_OF(units), &size) &&
           keep_within(size, least, most, value);
}

bool rj_value_duration(struct rj_text text, int64_t *value_ns)
{
    static const struct unit units[] = {
        {"", 1}, {"s", RJ_SECOND}, {"ms", RJ_MILLISECOND}, {"us", RJ_MICROSECOND}, {"ns", 1},
    };
    return read_quantity(text, units, RJ_COUNT_OF(units), value_ns);
}

static const char *copy_host(struct rj_text host, struct rj_host_port *where)
{
    if (host.length == 0) {
        return "the host is missing";
    }
    if (host.length >= RJ_HOST_SIZE) {
        return "the host is longer than 383 bytes";
    }
    for (int32_t i = 0; i < host.length; i++) {
        if ((uint8_t)host.bytes[i] <= ' ' || host.bytes[i] == 0x7f) {
            return "the host holds a space or a control character";
        }
        where->host[i] = host.bytes[i];
    }
    where->host[host.length] = '\0';
    where->address = rj_address_wildcard(RJ_FAMILY_NONE);
    return NULL;
}

/* `text` is all that follows the host: nothing, or a colon and a port. */
static const char *read_port(struct rj_text text, bool is_required, uint16_t *port)
{
    uint64_t number = 0;
    if (text.length == 0) {
        *port = 0;
        return is_required ? "the port is missing; write host:port" : NULL;
    }
    if (!rj_text_take_prefix(&text, ":")) {
        return "only a colon and a port may follow the host";
    }
    if (memchr(text.bytes, ':', (size_t)text.length) != NULL) {
        return "there is more than one colon; an IPv6 address goes in brackets, as in [::1]:40123";
    }
    if (!take_digits(&text, 10, &number) || number > UINT16_MAX) {
        return "the port must be a number from 0 to 65535";
    }
    *port = (uint16_t)number;
    return text.length > 0 ? "there is stray text after the port" : NULL;
}

static const char *read_address(struct rj_text text, bool needs_port, struct rj_host_port *where)
{
    struct rj_text host;
    bool is_ipv6 = rj_text_take_prefix(&text, "[");
    if (is_ipv6) {
        struct rj_text scoped;
        if (!rj_text_cut(&text, ']', &scoped)) {
            return "the closing bracket is missing";
        }
        rj_text_cut(&scoped, '%', &host);
    } else if (rj_text_cut(&text, ':', &host)) {
        text = (struct rj_text){text.bytes - 1, text.length + 1};
    }
    const char *wrong = read_port(text, needs_port, &where->port);
    wrong = wrong != NULL ? wrong : copy_host(host, where);
    if (wrong != NULL) {
        return wrong;
    }
    rj_address_parse_host(&where->address, where->host, where->port);
    return is_ipv6 && where->address.family != RJ_FAMILY_IPV6
               ? "only an IPv6 address goes in brackets"
               : NULL;
}

const char *rj_value_host_port(struct rj_text text, struct rj_host_port *where)
{
    return read_address(text, true, where);
}

const char *rj_value_interface(struct rj_text text, struct rj_interface_pattern *pattern)
{
    struct rj_text head;
    pattern->is_given = true;
    pattern->prefix = -1;
    pattern->is_name = rj_text_take_prefix(&text, "{");
    if (pattern->is_name) {
        if (!rj_text_cut(&text, '}', &head)) {
            return "the closing brace is missing";
        }
        const char *wrong = copy_host(head, &pattern->where);
        return wrong != NULL ? wrong : read_port(text, false, &pattern->where.port);
    }
    bool has_prefix = rj_text_cut(&text, '/', &head);
    const char *wrong = read_address(head, false, &pattern->where);
    if (wrong != NULL || !has_prefix) {
        return wrong;
    }
    int64_t prefix;
    int64_t most = pattern->where.address.family == RJ_FAMILY_IPV4 ? 32 : 128;
    if (!rj_value_integer(text, 0, most, &prefix)) {
        return "the prefix must be a number from 0 to 32, or to 128 for IPv6";
    }
    pattern->prefix = (int32_t)prefix;
    return NULL;
}

const char *rj_value_sources(struct rj_text text, struct rj_sources *sources)
{
    _Static_assert(RJ_MAX_SOURCES == 8, "the message below says so");
    *sources = (struct rj_sources){0};
    while (text.length > 0) {
        struct rj_text item;
        struct rj_host_port source = {0};
        rj_text_cut(&text, ',', &item);
        while (rj_text_take_prefix(&item, " ")) {
        }
        uint32_t first_byte = copy_host(item, &source) == NULL &&
                                      rj_address_parse_host(&source.address, source.host, 0) &&
                                      source.address.family == RJ_FAMILY_IPV4
                                  ? source.address.bytes[0]
                                  : 0;
        if (first_byte == 0 || first_byte >= 224) {
            return "it must be hosts' IPv4 addresses between commas, such as 10.0.0.7,10.0.0.8";
        }
        uint32_t *place = sources->addresses;
        uint32_t *end = place + sources->count;
        while (place < end && memcmp(place, &source.address.ipv4, sizeof(*place)) < 0) {
            place++;
        }
        if (place < end && *place == source.address.ipv4) {
            continue;
        }
        if (sources->count++ == RJ_MAX_SOURCES) {
            return "a channel takes at most 8; for more, add destinations to a manual subscription";
        }
        memmove(place + 1, place, (size_t)(end - place) * sizeof(*place));
        *place = source.address.ipv4;
    }
    return NULL;
}
