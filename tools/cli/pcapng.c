#include "tools/cli/pcapng.h"

#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include <string.h>

#include "version.h"

#define SECTION_BLOCK 0x0a0d0d0a
#define INTERFACE_BLOCK 1
#define PACKET_BLOCK 6
#define BYTE_ORDER_MARK 0x1a2b3c4d
#define LINK_ETHERNET 1
#define SECTION_APPLICATION 4
#define INTERFACE_NAME 2
#define INTERFACE_RESOLUTION 9
#define NANOSECONDS 9
#define PACKET_FLAGS 2
#define INBOUND 1
#define OUTBOUND 2
#define HOP_LIMIT 64

struct block {
    size_t length;
    uint8_t bytes[UINT16_MAX + 256];
};

static void put(struct block *block, const void *bytes, size_t length)
{
    memcpy(block->bytes + block->length, bytes, length);
    block->length += length;
}

static void put_16(struct block *block, uint16_t value)
{
    put(block, &value, sizeof(value));
}

static void put_32(struct block *block, uint32_t value)
{
    put(block, &value, sizeof(value));
}

static void pad(struct block *block)
{
    put(block, "\0\0", -block->length % 4);
}

static void put_option(struct block *block, uint16_t code, const void *value, size_t length)
{
    put_16(block, code);
    put_16(block, (uint16_t)length);
    put(block, value, length);
    pad(block);
}

static void open_block(struct block *block, uint32_t type)
{
    block->length = 0;
    put_32(block, type);
    put_32(block, 0); /* its length */
}

static void write_block(struct block *block, struct rj_pcapng *pcapng)
{
    put_32(block, 0); /* the end of the options */
    uint32_t length = (uint32_t)(block->length + sizeof(length));
    memcpy(block->bytes + sizeof(length), &length, sizeof(length));
    put_32(block, length);
    fwrite(block->bytes, 1, block->length, pcapng->output);
    pcapng->length += length;
}

static uint32_t interface_of(struct rj_pcapng *pcapng, uint8_t port)
{
    if (pcapng->interfaces[port] == 0) {
        pcapng->interfaces[port] = ++pcapng->interface_count;
        char name[16] = "kernel";
        if (port != RJ_CAPTURE_KERNEL) {
            snprintf(name, sizeof(name), "port%d", port);
        }
        struct block block;
        open_block(&block, INTERFACE_BLOCK);
        put_16(&block, LINK_ETHERNET);
        put_16(&block, 0);
        put_32(&block, pcapng->snap_length);
        put_option(&block, INTERFACE_NAME, name, strlen(name));
        put_option(&block, INTERFACE_RESOLUTION, &(uint8_t){NANOSECONDS}, 1);
        write_block(&block, pcapng);
    }
    return pcapng->interfaces[port] - 1;
}

void rj_pcapng_begin(struct rj_pcapng *pcapng, FILE *output, uint32_t snap_length)
{
    static const char application[] = "ramjet " RJ_RELEASE;
    *pcapng = (struct rj_pcapng){.output = output, .snap_length = snap_length};
    struct block block;
    open_block(&block, SECTION_BLOCK);
    put_32(&block, BYTE_ORDER_MARK);
    put_16(&block, 1); /* version 1.0 */
    put_16(&block, 0);
    put(&block, &(int64_t){-1}, sizeof(int64_t)); /* the section's length is not known */
    put_option(&block, SECTION_APPLICATION, application, strlen(application));
    write_block(&block, pcapng);
    interface_of(pcapng, RJ_CAPTURE_KERNEL); /* libpcap refuses a file that has none */
}

/* The Internet checksum's running sum, of bytes that start at an even offset. */
static uint64_t sum_of(const void *start, size_t length)
{
    const uint8_t *bytes = start;
    uint64_t sum = 0;
    for (size_t index = 0; index < length; index++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): it cannot follow bit fields. */
        sum += index % 2 == 0 ? (uint64_t)bytes[index] << 8 : bytes[index];
    }
    return sum;
}

/* In network order, and never 0. */
static uint16_t checksum_of(uint64_t sum)
{
    return htons((uint16_t)(UINT16_MAX - sum % UINT16_MAX));
}

static void put_ipv4(struct block *block, const struct rj_shared_address *source,
                     const struct rj_shared_address *destination, uint16_t length)
{
    struct iphdr header = {
        .version = IPVERSION,
        .ihl = sizeof(header) / 4,
        .tot_len = htons((uint16_t)(sizeof(header) + length)),
        .ttl = HOP_LIMIT,
        .protocol = IPPROTO_UDP,
    };
    /* An IPv6 socket may have an IPv4 peer. Its own address is then shown as 0.0.0.0. */
    memcpy(&header.saddr, source->bytes, source->ip_version == 4 ? sizeof(header.saddr) : 0);
    memcpy(&header.daddr, destination->bytes,
           destination->ip_version == 4 ? sizeof(header.daddr) : 0);
    uint16_t checksum = checksum_of(sum_of(&header, sizeof(header)));
    header.check = checksum != UINT16_MAX ? checksum : 0;
    put(block, &header, sizeof(header));
}

static void put_ipv6(struct block *block, const struct rj_shared_address *source,
                     const struct rj_shared_address *destination, uint16_t length)
{
    struct ip6_hdr header = {0};
    header.ip6_vfc = 6 << 4;
    header.ip6_plen = htons(length);
    header.ip6_nxt = IPPROTO_UDP;
    header.ip6_hlim = HOP_LIMIT;
    memcpy(&header.ip6_src, source->bytes, sizeof(header.ip6_src));
    memcpy(&header.ip6_dst, destination->bytes, sizeof(header.ip6_dst));
    put(block, &header, sizeof(header));
}

static void put_headers(struct block *block, const struct rj_capture_record *record,
                        const uint8_t *payload)
{
    const struct rj_shared_address *source = record->is_sent ? &record->local : &record->peer;
    const struct rj_shared_address *destination = record->is_sent ? &record->peer : &record->local;
    bool is_ipv6 = record->peer.ip_version == 6;
    uint16_t length = (uint16_t)(sizeof(struct udphdr) + record->length);
    struct ether_header link = {.ether_type = htons(is_ipv6 ? ETHERTYPE_IPV6 : ETHERTYPE_IP)};
    struct udphdr udp = {
        .source = htons(source->port), .dest = htons(destination->port), .len = htons(length)};
    put(block, &link, sizeof(link));
    if (is_ipv6) { /* which must have a UDP checksum */
        put_ipv6(block, source, destination, length);
        udp.check =
            checksum_of(sum_of(source->bytes, sizeof(source->bytes)) +
                        sum_of(destination->bytes, sizeof(destination->bytes)) + IPPROTO_UDP +
                        length + sum_of(&udp, sizeof(udp)) + sum_of(payload, record->length));
    } else {
        put_ipv4(block, source, destination, length);
    }
    put(block, &udp, sizeof(udp));
}

void rj_pcapng_make_frame(struct rj_pcapng_frame *frame, const struct rj_capture_record *record,
                          const uint8_t *packet)
{
    struct block headers;
    headers.length = 0;
    if (record->port == RJ_CAPTURE_KERNEL) {
        put_headers(&headers, record, packet);
        memcpy(frame->bytes, headers.bytes, headers.length);
    }
    memcpy(frame->bytes + headers.length, packet, record->length);
    frame->captured_length = (uint32_t)headers.length + record->length;
    frame->length = frame->captured_length + (uint16_t)record->cut_bytes;
}

void rj_pcapng_write(struct rj_pcapng *pcapng, const struct rj_capture_record *record,
                     const struct rj_pcapng_frame *frame)
{
    uint32_t interface = interface_of(pcapng, record->port);
    struct block block;
    open_block(&block, PACKET_BLOCK);
    put_32(&block, interface);
    put_32(&block, (uint32_t)((uint64_t)record->epoch_ns >> 32));
    put_32(&block, (uint32_t)record->epoch_ns);
    put_32(&block, frame->captured_length);
    put_32(&block, frame->length);
    put(&block, frame->bytes, frame->captured_length);
    pad(&block);
    uint32_t flags = record->is_sent ? OUTBOUND : INBOUND;
    put_option(&block, PACKET_FLAGS, &flags, sizeof(flags));
    write_block(&block, pcapng);
}
