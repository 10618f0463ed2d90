#include "dpdk_driver/names/announcement.h"

#define FRAME_TYPE 7
#define ENTRY_IPV4 1
#define ENTRY_IPV6 2
#define FLAG_SELF 0x80
#define ENTRY_ALIGNMENT 8

struct frame_header {
    int32_t length;
    uint8_t version;
    uint8_t flags;
    uint16_t type;
};
RJ_ASSERT_SIZE(frame_header, 8);

/* The address, a 16-bit length and the name follow. */
struct entry_header {
    uint8_t type;
    uint8_t flags;
    uint16_t port;
    int32_t age_ms;
};
RJ_ASSERT_SIZE(entry_header, 8);

static size_t address_size(const struct entry_header *header)
{
    return header->type == ENTRY_IPV6 ? 16 : 4;
}

static int32_t name_offset(const struct entry_header *header)
{
    return (int32_t)(sizeof(*header) + address_size(header) + sizeof(int16_t));
}

static void set_length(struct rj_announcement *announcement, int32_t length)
{
    struct frame_header header = {.length = length, .type = FRAME_TYPE};
    memcpy(announcement->bytes, &header, sizeof(header));
    announcement->length = length;
}

void rj_announcement_init(struct rj_announcement *announcement, int32_t capacity)
{
    memset(announcement->bytes, 0, sizeof(announcement->bytes));
    announcement->capacity = (int32_t)rj_min(capacity, RJ_ANNOUNCEMENT_MAX);
    set_length(announcement, sizeof(struct frame_header));
}

bool rj_announcement_add(struct rj_announcement *announcement, const struct rj_name_entry *entry)
{
    struct entry_header header = {
        .type = entry->address.family == RJ_FAMILY_IPV6 ? ENTRY_IPV6 : ENTRY_IPV4,
        .flags = entry->is_self ? FLAG_SELF : 0,
        .port = entry->address.port,
        .age_ms = entry->age_ms,
    };
    int64_t end =
        announcement->length + rj_align(name_offset(&header) + entry->name.length, ENTRY_ALIGNMENT);
    if (end > announcement->capacity) {
        return false;
    }
    uint8_t *start = announcement->bytes + announcement->length;
    int16_t name_length = (int16_t)entry->name.length;
    memcpy(start, &header, sizeof(header));
    memcpy(start + sizeof(header), entry->address.bytes, address_size(&header));
    memcpy(start + sizeof(header) + address_size(&header), &name_length, sizeof(name_length));
    memcpy(start + name_offset(&header), entry->name.bytes, (size_t)name_length);
    set_length(announcement, (int32_t)end);
    return true;
}

struct rj_text rj_announcement_entries(const uint8_t *payload, int32_t length)
{
    const int32_t header_size = sizeof(struct frame_header);
    struct frame_header header = {0};
    if (length >= header_size) {
        memcpy(&header, payload, sizeof(header));
    }
    if (header.type != FRAME_TYPE || header.version != 0 || header.length < header_size ||
        header.length > length) {
        return (struct rj_text){"", 0};
    }
    return (struct rj_text){(const char *)payload + header_size, header.length - header_size};
}

bool rj_announcement_next(struct rj_text *entries, struct rj_name_entry *entry)
{
    struct entry_header header;
    int16_t name_length;
    if (entries->length < (int32_t)sizeof(header)) {
        return false;
    }
    memcpy(&header, entries->bytes, sizeof(header));
    int32_t offset = name_offset(&header);
    if ((header.type != ENTRY_IPV4 && header.type != ENTRY_IPV6) || entries->length < offset) {
        return false;
    }
    memcpy(&name_length, entries->bytes + offset - sizeof(name_length), sizeof(name_length));
    if (name_length < 0 || name_length > entries->length - offset) {
        return false;
    }
    *entry = (struct rj_name_entry){
        .name = {entries->bytes + offset, name_length},
        .address = rj_address_wildcard(header.type == ENTRY_IPV6 ? RJ_FAMILY_IPV6 : RJ_FAMILY_IPV4),
        .age_ms = header.age_ms,
        .is_self = (header.flags & FLAG_SELF) != 0,
    };
    entry->address.port = header.port;
    memcpy(entry->address.bytes, entries->bytes + sizeof(header), address_size(&header));
    int32_t taken =
        (int32_t)rj_min(rj_align(offset + name_length, ENTRY_ALIGNMENT), entries->length);
    *entries = (struct rj_text){entries->bytes + taken, entries->length - taken};
    return true;
}
