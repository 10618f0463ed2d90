#include "dpdk_driver/ethdev/device_string.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "shm/invariant.h"

#define MOST_WRITTEN (RJ_DEVICE_MOST_ARGUMENTS - 8)
#define EXAMPLES                                                            \
    "give a PCI address such as 0000:3b:00.0, or a virtual device such as " \
    "net_af_packet0,iface=eth1"

/* Copies without the spaces at either end. False if it does not fit. */
static bool copy_trimmed(char *to, size_t size, const char *from, size_t length)
{
    while (length > 0 && isspace((unsigned char)from[0])) {
        from++;
        length--;
    }
    while (length > 0 && isspace((unsigned char)from[length - 1])) {
        length--;
    }
    return (size_t)snprintf(to, size, "%.*s", (int)length, from) < size;
}

/* Reads hexadecimal digits and the character after them. */
static bool read_field(const char **text, char end, unsigned long most, unsigned long *field)
{
    char *after;
    *field = strtoul(*text, &after, 16);
    bool is_sound = isxdigit((unsigned char)**text) && *after == end && *field <= most;
    *text = after + 1;
    return is_sound;
}

static bool complete_pci_address(struct rj_device_string *string)
{
    const char *text = string->name;
    unsigned long domain = 0;
    unsigned long bus;
    unsigned long slot;
    unsigned long function;
    bool has_domain = strchr(text, ':') != strrchr(text, ':');
    if ((has_domain && !read_field(&text, ':', UINT32_MAX, &domain)) ||
        !read_field(&text, ':', 0xff, &bus) || !read_field(&text, '.', 0x1f, &slot) ||
        !read_field(&text, '\0', 7, &function)) {
        return false;
    }
    snprintf(string->name, sizeof(string->name), "%04lx:%02lx:%02lx.%lx", domain, bus, slot,
             function);
    return true;
}

/* DPDK has a UUID in lower case. */
static bool complete_uuid(struct rj_device_string *string)
{
    static const char shape[] = "00000000-0000-0000-0000-000000000000";
    for (size_t at = 0; at < sizeof(shape); at++) {
        unsigned char letter = (unsigned char)string->name[at];
        if (shape[at] == '0' ? !isxdigit(letter) : string->name[at] != shape[at]) {
            return false;
        }
        string->name[at] = (char)tolower(letter);
    }
    return true;
}

static bool classify(struct rj_device_string *string)
{
    static const struct {
        const char *prefix;
        enum rj_device_kind kind;
    } kinds[] = {
        {"net_memif", RJ_DEVICE_MEMIF},   {"net_af_packet", RJ_DEVICE_AF_PACKET},
        {"net_af_xdp", RJ_DEVICE_AF_XDP}, {"net_bonding", RJ_DEVICE_BOND},
        {"net_", RJ_DEVICE_OTHER},        {"virtio_user", RJ_DEVICE_OTHER},
    };
    for (size_t index = 0; index < RJ_COUNT_OF(kinds); index++) {
        if (strncmp(string->name, kinds[index].prefix, strlen(kinds[index].prefix)) == 0) {
            string->kind = kinds[index].kind;
            return true;
        }
    }
    string->kind = complete_uuid(string) ? RJ_DEVICE_VMBUS : RJ_DEVICE_PCI;
    return string->kind == RJ_DEVICE_VMBUS || complete_pci_address(string);
}

static bool parse_argument(struct rj_device_string *string, const char *text, size_t length,
                           struct rj_fault *fault)
{
    if (string->count == MOST_WRITTEN) {
        return rj_fail(fault, RJ_FAULT_GENERIC, "%s has more than %d arguments", string->name,
                       MOST_WRITTEN);
    }
    char *key = string->arguments[string->count].key;
    char *value = string->arguments[string->count].value;
    size_t key_length = strcspn(text, "=");
    key_length = key_length < length ? key_length : length;
    size_t skipped = key_length + (key_length < length);
    if (!copy_trimmed(key, sizeof(string->arguments[0].key), text, key_length) ||
        !copy_trimmed(value, sizeof(string->arguments[0].value), text + skipped,
                      length - skipped)) {
        return rj_fail(fault, RJ_FAULT_GENERIC, "the argument \"%.*s\" of %s is too long",
                       (int)length, text, string->name);
    }
    if (strcmp(key, "slave") == 0) { /* DPDK's word until 23.11 */
        snprintf(key, sizeof(string->arguments[0].key), "member");
    }
    string->count += key[0] != '\0' || value[0] != '\0';
    return true;
}

static bool parse(struct rj_device_string *string, const char *text, const char *separator,
                  struct rj_fault *fault)
{
    string->count = 0;
    size_t length = strcspn(text, separator);
    if (!copy_trimmed(string->name, sizeof(string->name), text, length) || !classify(string)) {
        return rj_fail(fault, RJ_FAULT_GENERIC, "\"%.*s\" is not a device: " EXAMPLES, (int)length,
                       text);
    }
    while (text[length] != '\0') {
        text += length + 1;
        length = strcspn(text, separator);
        if (!parse_argument(string, text, length, fault)) {
            return false;
        }
    }
    return true;
}

static const char *member_text(const struct rj_device_string *bond, int index)
{
    for (int at = 0; at < bond->count; at++) {
        if (strcmp(bond->arguments[at].key, "member") == 0 && index-- == 0) {
            return bond->arguments[at].value;
        }
    }
    return "";
}

static bool check_vf(const struct rj_device_string *string, struct rj_fault *fault)
{
    const char *text = rj_device_string_get(string, "vf");
    struct rj_device_string vf;
    return text == NULL || (parse(&vf, text, ";", fault) && vf.kind == RJ_DEVICE_PCI) ||
           rj_fail(fault, RJ_FAULT_GENERIC, "vf= needs a PCI address, such as vf=7870:00:00.0");
}

static bool check_bond(const struct rj_device_string *string, struct rj_fault *fault)
{
    int64_t mode = rj_device_string_number(string, "mode", -1);
    if (mode != 1 && mode != 4) {
        return rj_fail(fault, RJ_FAULT_GENERIC, "%s needs mode=1 (active-backup) or mode=4 (LACP)",
                       string->name);
    }
    int count = rj_device_string_leaf_count(string);
    if (count < 1 || count > RJ_DEVICE_MOST_MEMBERS) {
        return rj_fail(fault, RJ_FAULT_GENERIC,
                       "%s needs 1 to %d members, such as member=0000:3b:00.0", string->name,
                       RJ_DEVICE_MOST_MEMBERS);
    }
    for (int index = 0; index < count; index++) {
        struct rj_device_string member;
        if (!parse(&member, member_text(string, index), ";", fault)) {
            return false;
        }
        if (member.kind == RJ_DEVICE_BOND || member.kind == RJ_DEVICE_MEMIF ||
            member.kind == RJ_DEVICE_VMBUS) {
            return rj_fail(fault, RJ_FAULT_GENERIC, "%s cannot be a member of a bond: use PCI NICs",
                           member.name);
        }
    }
    return true;
}

bool rj_device_string_parse(struct rj_device_string *string, const char *text,
                            struct rj_fault *fault)
{
    return parse(string, text, ",", fault) &&
           (string->kind != RJ_DEVICE_BOND || check_bond(string, fault)) &&
           (string->kind != RJ_DEVICE_VMBUS || check_vf(string, fault));
}

const char *rj_device_string_get(const struct rj_device_string *string, const char *key)
{
    for (int index = 0; index < string->count; index++) {
        if (strcmp(string->arguments[index].key, key) == 0) {
            return string->arguments[index].value;
        }
    }
    return NULL;
}

int64_t rj_device_string_number(const struct rj_device_string *string, const char *key,
                                int64_t otherwise)
{
    const char *value = rj_device_string_get(string, key);
    return value != NULL ? strtoll(value, NULL, 10) : otherwise;
}

void rj_device_string_add(struct rj_device_string *string, const char *key, const char *format, ...)
{
    RJ_ASSERT(string->count < RJ_DEVICE_MOST_ARGUMENTS);
    snprintf(string->arguments[string->count].key, sizeof(string->arguments[0].key), "%s", key);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(string->arguments[string->count].value, sizeof(string->arguments[0].value), format,
              arguments);
    va_end(arguments);
    string->count++;
}

void rj_device_string_put_first(struct rj_device_string *string, const char *defaults)
{
    const struct rj_device_string own = *string;
    string->count = 0;
    for (const char *next = defaults; *next != '\0'; next += *next == ',') {
        size_t length = strcspn(next, ",");
        parse_argument(string, next, length, &(struct rj_fault){0});
        string->count -=
            rj_device_string_get(&own, string->arguments[string->count - 1].key) != NULL;
        next += length;
    }
    for (int index = 0; index < own.count; index++) {
        rj_device_string_add(string, own.arguments[index].key, "%s", own.arguments[index].value);
    }
}

void rj_device_string_default(struct rj_device_string *string, const char *key, int64_t value)
{
    if (rj_device_string_get(string, key) == NULL) {
        rj_device_string_add(string, key, "%lld", (long long)value);
    }
}

void rj_device_string_remove(struct rj_device_string *string, const char *key)
{
    int kept = 0;
    for (int index = 0; index < string->count; index++) {
        if (strcmp(string->arguments[index].key, key) != 0) {
            string->arguments[kept++] = string->arguments[index];
        }
    }
    string->count = kept;
}

void rj_device_string_join(const struct rj_device_string *string, char *text, size_t size)
{
    text[0] = '\0';
    for (int index = 0; index < string->count; index++) {
        size_t used = strlen(text);
        const char *value = string->arguments[index].value;
        snprintf(text + used, size - used, "%s%s%s%s", index > 0 ? "," : "",
                 string->arguments[index].key, value[0] != '\0' ? "=" : "", value);
    }
}

int rj_device_string_leaf_count(const struct rj_device_string *string)
{
    if (string->kind != RJ_DEVICE_BOND) {
        return 1;
    }
    int count = 0;
    for (int index = 0; index < string->count; index++) {
        count += strcmp(string->arguments[index].key, "member") == 0;
    }
    return count;
}

void rj_device_string_leaf(const struct rj_device_string *string, int index,
                           struct rj_device_string *leaf)
{
    if (string->kind == RJ_DEVICE_BOND) {
        bool is_sound = parse(leaf, member_text(string, index), ";", &(struct rj_fault){0});
        RJ_ASSERT(is_sound);
    } else {
        *leaf = *string;
    }
}

bool rj_device_string_vf(const struct rj_device_string *string, struct rj_device_string *vf)
{
    const char *text = rj_device_string_get(string, "vf");
    return string->kind == RJ_DEVICE_VMBUS && text != NULL &&
           parse(vf, text, ";", &(struct rj_fault){0});
}
