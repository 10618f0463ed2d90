/* An input is a script of Ethernet frames for a driver with streams of every kind. Afterwards the
 * driver must still carry a new stream, and must free all that it held. */
#include "tests/fuzz/packets.h"

#include <inttypes.h>

#include <rte_ether.h>
#include <rte_ip.h>
#include <rte_udp.h>

#include "dpdk_driver/names/announcement.h"
#include "tests/fuzz/live.h"

#define CHECKSUM_OFFSET 2 /* in ICMP and IGMP */
#define FRAGMENT_FIELDS RTE_BE16(RTE_IPV4_HDR_MF_FLAG | RTE_IPV4_HDR_OFFSET_MASK)

const char *const stream_addresses[STREAM_END] = {
    [IN_UNICAST] = "10.0.0.1:9001",    [IN_MULTICAST] = "239.1.1.1:9002",
    [IN_MERGED] = "10.0.0.1:9003",     [IN_RESPONSE] = "10.0.0.1:9004",
    [OUT_UNICAST] = "10.0.0.1:9005",   [OUT_DYNAMIC] = "10.0.0.1:9006",
    [OUT_MULTICAST] = "239.1.1.4:9007"};

static struct sim_ledger *ledger_of(struct sim_world *world, int32_t number)
{
    return sim_ledger(world, number, number, FIRST_TERM_ID);
}

/* Returns the id of the subscription to responses. */
static int64_t subscribe_to_all(struct sim_app *app, struct sim_peer *peer)
{
    static const char *const channels[] = {
        [IN_UNICAST] = "aeron:udp?endpoint=10.0.0.1:9001|channel-rcv-ts-offset=8",
        [IN_MULTICAST] = "aeron:udp?endpoint=239.1.1.1:9002|cc=cubic",
        [IN_MERGED] = "aeron:udp?control-mode=manual|reliable=false",
        [IN_RESPONSE] =
            ("aeron:udp?control-mode=response|control=" PEER "|endpoint=10.0.0.1:9004")};
    struct sim_reader *readers[STREAM_END];
    for (int32_t number = IN_UNICAST; number <= IN_RESPONSE; number++) {
        readers[number] = fuzz_subscribe(app, channels[number], number);
    }
    struct rj_subscription *merged = readers[IN_MERGED]->subscription;
    rj_request_detach(
        rj_subscription_add_destination_async(merged, "aeron:udp?endpoint=10.0.0.1:9003", NULL));
    rj_request_detach(rj_subscription_add_destination_async(
        merged, "aeron:udp?endpoint=10.0.0.1:9013|control=" PEER, NULL));
    SIM_AWAIT(app->world, RJ_SECOND, rj_client_pending(app->client, NULL, NULL) == 0);
    for (int32_t number = IN_UNICAST; number < IN_RESPONSE; number++) {
        sim_peer_set_up(peer, stream_addresses[number], ledger_of(app->world, number));
        SIM_AWAIT(app->world, RJ_SECOND, readers[number]->images_begun == 1);
    }
    return rj_subscription_registration_id(readers[IN_RESPONSE]->subscription);
}

static void publish_to_all(struct sim_app *app, struct sim_peer *peer, int64_t response_id)
{
    struct sim_world *world = app->world;
    const char *const parameters[] = {
        [OUT_UNICAST] = sim_text(
            world, "endpoint=" PEER "|control=10.0.0.1:9005|response-correlation-id=%" PRId64,
            response_id),
        [OUT_DYNAMIC] = "control=10.0.0.1:9006|control-mode=dynamic|fc=min",
        [OUT_MULTICAST] = "endpoint=239.1.1.3:9007|fc=tagged,g:1"};
    for (int32_t number = OUT_UNICAST; number < STREAM_END; number++) {
        const char *channel =
            sim_text(world, "aeron:udp?%s|session-id=%d|init-term-id=%d|term-id=%d|term-offset=0",
                     parameters[number], number, FIRST_TERM_ID, FIRST_TERM_ID);
        struct sim_writer *writer = fuzz_publish(app, channel, number);
        sim_run(world, 10 * RJ_MICROSECOND);
        sim_peer_report(peer, stream_addresses[number], writer->ledger, 0, 2048, 0);
        writer->shortest = 500;
        writer->unsent = 4;
        SIM_AWAIT(world, RJ_SECOND, writer->unsent < 4);
    }
}

static void mend_transport(struct rte_ipv4_hdr *ip, uint8_t *body, size_t length, uint8_t kind)
{
    bool is_whole = (ip->fragment_offset & FRAGMENT_FIELDS) == 0;
    if (length < sizeof(struct rte_udp_hdr) || !is_whole) {
        return;
    }
    struct rte_udp_hdr *udp = (struct rte_udp_hdr *)body;
    if (ip->next_proto_id == IPPROTO_UDP && (kind & KEEPS_LENGTHS) == 0) {
        udp->dgram_len = rte_cpu_to_be_16((uint16_t)length);
    }
    if ((kind & KEEPS_CHECKSUMS) != 0) {
        return;
    }
    if (ip->next_proto_id == IPPROTO_UDP) {
        udp->dgram_cksum = 0;
    } else {
        memset(body + CHECKSUM_OFFSET, 0, sizeof(uint16_t));
        uint16_t checksum = (uint16_t)~rte_raw_cksum(body, length);
        memcpy(body + CHECKSUM_OFFSET, &checksum, sizeof(checksum));
    }
}

static void mend(uint8_t *packet, size_t length, uint8_t kind)
{
    if (length < RTE_ETHER_HDR_LEN + sizeof(struct rte_ipv4_hdr) || !sim_packet_is_ipv4(packet)) {
        return;
    }
    struct rte_ipv4_hdr *ip = (struct rte_ipv4_hdr *)(packet + RTE_ETHER_HDR_LEN);
    size_t ip_length = length - RTE_ETHER_HDR_LEN;
    size_t header_length = rte_ipv4_hdr_len(ip);
    if (header_length > ip_length) {
        return;
    }
    if ((kind & KEEPS_LENGTHS) == 0) {
        ip->total_length = rte_cpu_to_be_16((uint16_t)ip_length);
    }
    if ((kind & KEEPS_CHECKSUMS) == 0) {
        ip->hdr_checksum = 0;
        ip->hdr_checksum = rte_ipv4_cksum(ip);
    }
    mend_transport(ip, (uint8_t *)ip + header_length, ip_length - header_length, kind);
}

/* The simulated driver has no resolver, so its parser is called here. */
static void read_as_announcement(const uint8_t *packet, int32_t length)
{
    if (length > SIM_UDP_HEADERS) {
        struct rj_text entries =
            rj_announcement_entries(packet + SIM_UDP_HEADERS, length - SIM_UDP_HEADERS);
        for (struct rj_name_entry entry; rj_announcement_next(&entries, &entry);) {
            fuzz_touch(entry.name.bytes, (size_t)entry.name.length);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct sim_node *node = fuzz_node();
    struct sim_world *world = node->world;
    struct sim_peer *peer = sim_peer(world, PEER);
    struct sim_app *app = sim_app(node);
    publish_to_all(app, peer, subscribe_to_all(app, peer));

    struct sim_nic *card = &node->adapters[0]->nic;
    struct fuzz_script script = {bytes, length};
    for (struct fuzz_record record; fuzz_next_record(&script, &record);) {
        _Alignas(int64_t) uint8_t packet[SIM_MAX_PACKET];
        int32_t packet_length = (int32_t)rj_min(record.length, sizeof(packet));
        memcpy(packet, record.bytes, (size_t)packet_length);
        mend(packet, (size_t)packet_length, record.kind);
        card->receive(card, packet, packet_length);
        read_as_announcement(record.bytes, record.length);
        sim_run(world, record.pause_ns);
    }
    sim_run(world, RJ_MILLISECOND);
    fuzz_check_service(node, "aeron:udp?endpoint=10.0.0.1:9999");
    sim_wind_up(world, FUZZ_PATIENCE_NS);
    sim_world_destroy(world);
    return 0;
}
