#include "dpdk_driver/net/reassembly.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/base/now.h"
#include "dpdk_driver/net/packet.h"

#define LONGEST_PAYLOAD (UINT16_MAX - RJ_IP_HEADER_LENGTH)
#define BUFFER_SIZE (UINT16_MAX + 1)
/* A fast sender comes round to the same id well within the timeout (RFC 4963). So a datagram is
 * also given up once this many fragments have arrived since its own last one. */
#define MOST_FRAGMENTS_BETWEEN 4096
/* One that has taken longer than this has probably lost a fragment. */
#define OVERDUE_NS (10 * RJ_MILLISECOND)

enum state {
    FREE,
    FILLING,
    LENT, /* an mbuf points at the buffer */
};

struct extent {
    uint16_t start;
    uint16_t end;
};

struct assembly {
    enum state state;
    uint32_t source;
    uint32_t destination;
    uint16_t id;
    uint16_t vlan;
    uint8_t protocol;
    uint32_t length; /* 0 until the last fragment has come */
    uint32_t received;
    uint32_t furthest;
    int64_t started_ns;
    uint64_t first_arrival;
    uint64_t last_arrival;
    int piece_count;
    struct extent pieces[RJ_MOST_FRAGMENTS];
    struct rte_mbuf_ext_shared_info loan;
    uint8_t *buffer;
};

struct rj_reassembly {
    const struct rj_path *path;
    uint64_t arrivals;
    int64_t due_ns;
    uint8_t *buffers;
    struct assembly assemblies[RJ_REASSEMBLY_BUFFERS];
};

static void take_back(void *buffer, void *context)
{
    (void)buffer;
    struct assembly *assembly = context;
    /* Pairs with the acquire in state_of(): the reader has finished with the buffer. */
    rj_store_release(&assembly->state, FREE);
}

static enum state state_of(const struct assembly *assembly)
{
    return rj_load_acquire(&assembly->state);
}

struct rj_reassembly *rj_reassembly_create(const struct rj_path *path)
{
    struct rj_reassembly *reassembly = rj_allocate_lines(sizeof(*reassembly));
    /* Left untouched, since most ports never see a fragment. */
    uint8_t *buffers = rj_allocate_reserve((size_t)RJ_REASSEMBLY_BUFFERS * BUFFER_SIZE);
    if (reassembly == NULL || buffers == NULL) {
        free(reassembly);
        free(buffers);
        return NULL;
    }
    reassembly->path = path;
    reassembly->due_ns = RJ_NEVER;
    reassembly->buffers = buffers;
    for (size_t index = 0; index < RJ_REASSEMBLY_BUFFERS; index++) {
        struct assembly *assembly = &reassembly->assemblies[index];
        assembly->buffer = reassembly->buffers + index * BUFFER_SIZE;
        assembly->loan.free_cb = take_back;
        assembly->loan.fcb_opaque = assembly;
    }
    return reassembly;
}

void rj_reassembly_destroy(struct rj_reassembly *reassembly)
{
    if (reassembly != NULL) {
        free(reassembly->buffers);
        free(reassembly);
    }
}

static void abandon(struct rj_reassembly *reassembly, struct assembly *assembly)
{
    rj_path_count(reassembly->path, RJ_PORT_REASSEMBLY_FAILURES);
    assembly->state = FREE;
}

static bool belongs(const struct assembly *assembly, const struct rte_ipv4_hdr *ip)
{
    return assembly->id == ip->packet_id && assembly->source == ip->src_addr &&
           assembly->destination == ip->dst_addr && assembly->protocol == ip->next_proto_id;
}

static struct assembly *find(struct rj_reassembly *reassembly, uint16_t vlan,
                             const struct rte_ipv4_hdr *ip)
{
    for (int index = 0; index < RJ_REASSEMBLY_BUFFERS; index++) {
        struct assembly *assembly = &reassembly->assemblies[index];
        if (state_of(assembly) != FILLING || assembly->vlan != vlan || !belongs(assembly, ip)) {
            continue;
        }
        if (reassembly->arrivals - assembly->last_arrival <= MOST_FRAGMENTS_BETWEEN) {
            return assembly;
        }
        abandon(reassembly, assembly);
    }
    return NULL;
}

/* A free buffer, or else one that is given up; NULL if all are lent. That is the oldest of those
 * that look abandoned, and failing that the newest: giving up the oldest would lose every datagram
 * once more senders than buffers take turns. */
static struct assembly *claim(struct rj_reassembly *reassembly, uint32_t source, int64_t now_ns)
{
    struct assembly *abandoned = NULL;
    struct assembly *newest = NULL;
    for (int index = 0; index < RJ_REASSEMBLY_BUFFERS; index++) {
        struct assembly *assembly = &reassembly->assemblies[index];
        enum state state = state_of(assembly);
        if (state == FREE) {
            return assembly;
        }
        if (state == LENT) {
            continue;
        }
        if ((assembly->source == source || now_ns - assembly->started_ns > OVERDUE_NS) &&
            (abandoned == NULL || assembly->last_arrival < abandoned->last_arrival)) {
            abandoned = assembly;
        }
        if (newest == NULL || assembly->first_arrival > newest->first_arrival) {
            newest = assembly;
        }
    }
    rj_path_count(reassembly->path, RJ_PORT_REASSEMBLY_FAILURES);
    return abandoned != NULL ? abandoned : newest;
}

static struct assembly *begin(struct rj_reassembly *reassembly, uint16_t vlan,
                              const struct rte_ipv4_hdr *ip, int64_t now_ns)
{
    struct assembly *assembly = claim(reassembly, ip->src_addr, now_ns);
    if (assembly == NULL) {
        return NULL;
    }
    assembly->state = FILLING;
    assembly->source = ip->src_addr;
    assembly->destination = ip->dst_addr;
    assembly->vlan = vlan;
    assembly->id = ip->packet_id;
    assembly->protocol = ip->next_proto_id;
    assembly->length = 0;
    assembly->received = 0;
    assembly->furthest = 0;
    assembly->piece_count = 0;
    assembly->started_ns = now_ns;
    assembly->first_arrival = reassembly->arrivals;
    reassembly->due_ns = rj_min(reassembly->due_ns, now_ns + RJ_REASSEMBLY_TIMEOUT_NS);
    return assembly;
}

/* False if the fragment contradicts the others. An exact repeat is passed over. */
static bool place(struct assembly *assembly, struct extent piece, bool is_last,
                  const uint8_t *bytes)
{
    for (int index = 0; index < assembly->piece_count; index++) {
        struct extent other = assembly->pieces[index];
        if (piece.start < other.end && other.start < piece.end) {
            return piece.start == other.start && piece.end == other.end;
        }
    }
    if (assembly->piece_count == RJ_MOST_FRAGMENTS || (is_last && assembly->length != 0)) {
        return false;
    }
    if (is_last) {
        assembly->length = piece.end;
    }
    uint32_t size = (uint32_t)(piece.end - piece.start);
    memcpy(assembly->buffer + piece.start, bytes, size);
    assembly->pieces[assembly->piece_count++] = piece;
    assembly->received += size;
    assembly->furthest = (uint32_t)rj_max(assembly->furthest, piece.end);
    return assembly->length == 0 || assembly->furthest == assembly->length;
}

static struct rte_mbuf *lend(struct rj_reassembly *reassembly, struct assembly *assembly)
{
    struct rte_mbuf *packet = rte_pktmbuf_alloc(reassembly->path->port->pool);
    if (packet == NULL) {
        abandon(reassembly, assembly);
        return NULL;
    }
    assembly->state = LENT;
    rte_mbuf_ext_refcnt_set(&assembly->loan, 1);
    rte_pktmbuf_attach_extbuf(packet, assembly->buffer, RTE_BAD_IOVA, UINT16_MAX, &assembly->loan);
    packet->data_len = (uint16_t)assembly->length;
    packet->pkt_len = assembly->length;
    rj_path_count(reassembly->path, RJ_PORT_REASSEMBLED_DATAGRAMS);
    return packet;
}

struct rte_mbuf *rj_reassembly_add(struct rj_reassembly *reassembly, uint16_t vlan,
                                   const struct rte_ipv4_hdr *ip, const uint8_t *bytes,
                                   size_t length, int64_t now_ns)
{
    uint16_t field = rte_be_to_cpu_16(ip->fragment_offset);
    bool is_last = (field & RTE_IPV4_HDR_MF_FLAG) == 0;
    size_t start = (size_t)(field & RTE_IPV4_HDR_OFFSET_MASK) * RTE_IPV4_HDR_OFFSET_UNITS;
    if (length == 0 || start + length > LONGEST_PAYLOAD ||
        (!is_last && length % RTE_IPV4_HDR_OFFSET_UNITS != 0)) {
        rj_path_count(reassembly->path, RJ_PORT_MALFORMED_PACKETS);
        return NULL;
    }
    reassembly->arrivals++;
    struct assembly *assembly = find(reassembly, vlan, ip);
    if (assembly == NULL) {
        assembly = begin(reassembly, vlan, ip, now_ns);
    }
    if (assembly == NULL) {
        return NULL;
    }
    assembly->last_arrival = reassembly->arrivals;
    if (!place(assembly, (struct extent){(uint16_t)start, (uint16_t)(start + length)}, is_last,
               bytes)) {
        abandon(reassembly, assembly);
        return NULL;
    }
    return assembly->received == assembly->length ? lend(reassembly, assembly) : NULL;
}

void rj_reassembly_tick(struct rj_reassembly *reassembly, int64_t now_ns)
{
    if (now_ns < reassembly->due_ns) {
        return;
    }
    reassembly->due_ns = RJ_NEVER;
    for (int index = 0; index < RJ_REASSEMBLY_BUFFERS; index++) {
        struct assembly *assembly = &reassembly->assemblies[index];
        if (state_of(assembly) != FILLING) {
            continue;
        }
        int64_t deadline_ns = assembly->started_ns + RJ_REASSEMBLY_TIMEOUT_NS;
        if (now_ns >= deadline_ns) {
            abandon(reassembly, assembly);
        } else {
            reassembly->due_ns = rj_min(reassembly->due_ns, deadline_ns);
        }
    }
}
