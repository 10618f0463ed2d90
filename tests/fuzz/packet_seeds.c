/* Sound conversations with each of the streams in packets.h, and with the network stack. */
#include <rte_ether.h>
#include <rte_ip.h>

#include "dpdk_driver/names/announcement.h"
#include "tests/fuzz/packets.h"

#define IP_HEADERS (RTE_ETHER_HDR_LEN + sizeof(struct rte_ipv4_hdr))
#define FRAME 64
#define NEW_SESSION 99

static int32_t write_datagram(uint8_t *packet, const char *to, const void *payload, size_t length)
{
    struct rj_address source = sim_address(PEER);
    struct rj_address destination = sim_address(to);
    return sim_packet_write_udp(packet, &source, &destination, payload, (int32_t)length);
}

static void add_datagram(int32_t number, enum fuzz_pause pause, const void *payload, size_t length)
{
    uint8_t packet[SIM_MAX_PACKET];
    fuzz_seed_record(0, pause, packet,
                     (size_t)write_datagram(packet, stream_addresses[number], payload, length));
}

/* A frame of data or padding; with no length, a heartbeat. */
static void add_frame(int32_t number, uint16_t type, int flags, int32_t offset, int32_t length)
{
    struct rj_frame frames[2] = {{.length = length,
                                  .flags = (uint8_t)flags,
                                  .type = type,
                                  .term_offset = offset % RJ_TERM_MIN,
                                  .session_id = number,
                                  .stream_id = number,
                                  .term_id = rj_term_id_add(FIRST_TERM_ID, offset / RJ_TERM_MIN)}};
    bool has_payload = type == RJ_FRAME_DATA && length > 0;
    add_datagram(number, has_payload ? FUZZ_MICROSECONDS : FUZZ_MILLISECONDS, frames,
                 has_payload ? FRAME : RJ_FRAME_HEADER);
}

static void add_setup(int32_t number, int32_t session_id, int flags)
{
    struct rj_setup_frame setup = sim_setup_frame(&(struct sim_ledger){
        .stream_id = number, .session_id = session_id, .initial_term_id = FIRST_TERM_ID});
    setup.header.flags = (uint8_t)flags;
    add_datagram(number, FUZZ_MILLISECONDS, &setup, sizeof(setup));
}

static void add_rtt(int32_t number, int flags)
{
    struct rj_rtt_frame rtt = {RJ_WIRE_HEADER(RJ_FRAME_RTT, flags, sizeof(rtt)), number, number,
                               .echo_ns = RJ_SECOND};
    add_datagram(number, FUZZ_MICROSECONDS, &rtt, sizeof(rtt));
    fuzz_save_seed();
}

static void seed_publisher(int32_t number)
{
    add_setup(number, number, 0);
    add_frame(number, RJ_FRAME_DATA, RJ_FRAME_FLAG_END, FRAME, FRAME);
    add_frame(number, RJ_FRAME_DATA, RJ_FRAME_FLAG_BEGIN, 0, FRAME);
    add_frame(number, RJ_FRAME_DATA, RJ_HEARTBEAT_FLAG_END, 2 * FRAME, 0);
    fuzz_save_seed();
    add_frame(number, RJ_FRAME_PAD, RJ_FRAME_FLAGS_WHOLE, 0, RJ_TERM_MIN);
    add_frame(number, RJ_FRAME_DATA, 0, RJ_TERM_MIN + FRAME, 0);
    add_frame(number, RJ_FRAME_DATA, RJ_FRAME_FLAGS_WHOLE, RJ_TERM_MIN, FRAME);
    fuzz_save_seed();
    add_setup(number, NEW_SESSION, RJ_SETUP_FLAG_SEND_RESPONSE);
    fuzz_save_seed();
    add_rtt(number, 0);
}

static void add_status(int32_t number, int flags, int32_t offset)
{
    struct rj_status_frame status = {RJ_WIRE_HEADER(RJ_FRAME_STATUS, flags, sizeof(status)),
                                     number,
                                     number,
                                     FIRST_TERM_ID,
                                     offset,
                                     .window = RJ_TERM_MIN / 2,
                                     .receiver_id = 1,
                                     .group_tag = 1};
    add_datagram(number, FUZZ_MICROSECONDS, &status, sizeof(status));
}

static void seed_receiver(int32_t number)
{
    add_status(number, RJ_STATUS_FLAG_SEND_SETUP, 0);
    add_status(number, 0, FRAME);
    add_status(number, RJ_STATUS_FLAG_END, FRAME);
    fuzz_save_seed();
    struct rj_nak_frame nak = {RJ_WIRE_HEADER(RJ_FRAME_NAK, 0, sizeof(nak)), number, number,
                               FIRST_TERM_ID, .length = 1024};
    add_datagram(number, FUZZ_MILLISECONDS, &nak, sizeof(nak));
    fuzz_save_seed();
    struct {
        struct rj_error_frame frame;
        char text[8];
    } error = {{RJ_WIRE_HEADER(RJ_FRAME_ERROR, 0, sizeof(error)), number, number, .receiver_id = 1,
                .code = RJ_FAULT_IMAGE_REJECTED, .text_length = sizeof(error.text)},
               "not now"};
    add_status(number, 0, 0);
    add_datagram(number, FUZZ_MILLISECONDS, &error, sizeof(error));
    fuzz_save_seed();
    add_rtt(number, RJ_RTT_FLAG_REPLY);
}

static void seed_response(void)
{
    struct rj_response_setup_frame setup = {
        RJ_WIRE_HEADER(RJ_FRAME_RESPONSE_SETUP, 0, sizeof(setup)), OUT_UNICAST, OUT_UNICAST,
        IN_RESPONSE};
    add_datagram(OUT_UNICAST, FUZZ_MILLISECONDS, &setup, sizeof(setup));
    seed_publisher(IN_RESPONSE);
}

static void add_ip(const char *to, uint8_t protocol, int fragment, const void *body, size_t length)
{
    uint8_t packet[SIM_MAX_PACKET];
    write_datagram(packet, to, "", 0);
    struct rte_ipv4_hdr *ip = (struct rte_ipv4_hdr *)(packet + RTE_ETHER_HDR_LEN);
    ip->next_proto_id = protocol;
    ip->fragment_offset = rte_cpu_to_be_16((uint16_t)fragment);
    memcpy(packet + IP_HEADERS, body, length);
    fuzz_seed_record(0, FUZZ_MILLISECONDS, packet, IP_HEADERS + length);
}

static void seed_fragments(void)
{
    struct rj_setup_frame setup =
        sim_setup_frame(&(struct sim_ledger){.stream_id = IN_UNICAST, .session_id = NEW_SESSION});
    uint8_t packet[SIM_MAX_PACKET];
    const char *to = stream_addresses[IN_UNICAST];
    size_t length = (size_t)write_datagram(packet, to, &setup, sizeof(setup)) - IP_HEADERS;
    const size_t cut = 16;
    add_ip(to, IPPROTO_UDP, (int)cut / RTE_IPV4_HDR_OFFSET_UNITS, packet + IP_HEADERS + cut,
           length - cut);
    add_ip(to, IPPROTO_UDP, RTE_IPV4_HDR_MF_FLAG, packet + IP_HEADERS, cut);
    fuzz_save_seed();
}

static void seed_network(void)
{
    static const uint8_t ping[16] = {8};
    static const uint8_t group_query[8] = {0x11, 10, 0, 0, 239, 1, 1, 1};
    static const uint8_t general_query[12] = {0x11, 10};
    static const uint8_t report[8] = {0x16, 0, 0, 0, 239, 1, 1, 1};
    add_ip("10.0.0.1", IPPROTO_ICMP, 0, ping, sizeof(ping));
    fuzz_save_seed();
    add_ip("224.0.0.1", IPPROTO_IGMP, 0, general_query, sizeof(general_query));
    add_ip("239.1.1.1", IPPROTO_IGMP, 0, group_query, sizeof(group_query));
    add_ip("239.1.1.1", IPPROTO_IGMP, 0, report, sizeof(report));
    fuzz_save_seed();
    for (int is_reply = 0; is_reply <= 1; is_reply++) {
        uint8_t arp[SIM_ARP_LENGTH];
        sim_packet_write_arp(arp, is_reply, sim_address(PEER).ipv4, sim_address("10.0.0.1").ipv4);
        fuzz_seed_record(0, FUZZ_PAST_TIMEOUTS, arp, sizeof(arp));
        fuzz_save_seed();
    }
    struct rj_announcement names;
    rj_announcement_init(&names, RJ_ANNOUNCEMENT_MAX);
    rj_announcement_add(&names, &(struct rj_name_entry){rj_text_of("a-name"), sim_address(PEER)});
    add_datagram(IN_UNICAST, FUZZ_NO_PAUSE, names.bytes, (size_t)names.length);
    fuzz_save_seed();
}

void fuzz_make_seeds(void)
{
    for (int32_t number = IN_UNICAST; number < IN_RESPONSE; number++) {
        seed_publisher(number);
    }
    for (int32_t number = OUT_UNICAST; number < STREAM_END; number++) {
        seed_receiver(number);
    }
    seed_response();
    seed_fragments();
    seed_network();
}
