#include "dpdk_driver/base/random.h"
#include "tests/unit/net/rig.h"

static struct rig *start_listening(void **state)
{
    struct rig *rig = rig_start(state);
    rig_socket(rig, RJ_NET_RECEIVER, 0, 4000, 0);
    return rig;
}

static void check_taken(struct rig *rig, struct frame frame, int32_t length)
{
    rig_forget(rig);
    rig_arrive(rig, frame);
    assert_int_equal(rig->received_count[RJ_NET_RECEIVER], 1);
    assert_int_equal(rig->received[RJ_NET_RECEIVER][0].datagram.length, length);
    assert_true(rig->received[RJ_NET_RECEIVER][0].is_pattern);
}

static void check_dropped(struct rig *rig, struct frame frame, enum rj_port_counter reason)
{
    int64_t before = rig_counter(rig, 0, reason);
    rig_forget(rig);
    rig_arrive(rig, frame);
    assert_int_equal(rig->received_count[RJ_NET_RECEIVER], 0);
    assert_int_equal(rig->ports[0]->sent_count, 0);
    assert_int_equal(rig_counter(rig, 0, reason), before + 1);
}

/* A sound datagram of 32 bytes but for one field. */
static struct frame altered(int offset, int size, uint64_t value)
{
    struct frame frame = wire_udp(PEER, OURS, 4000, 32);
    wire_put(frame.bytes + offset, size, value);
    if (offset != AT_IP_CHECKSUM) {
        wire_redo_ip_checksum(&frame);
    }
    return frame;
}

static void datagrams_of_any_length_arrive(void **state)
{
    struct rig *rig = start_listening(state);
    for (int32_t length = 0; length <= 1472; length++) {
        struct frame frame = wire_udp(PEER, OURS, 4000, (size_t)length);
        memset(frame.bytes + frame.length, 0xee, 18);
        frame.length = (size_t)rj_max((int64_t)frame.length, 60);
        check_taken(rig, frame, length);
    }
    const struct rj_datagram *datagram = &rig->received[RJ_NET_RECEIVER][0].datagram;
    struct rj_address source = rj_address_ipv4(htonl(PEER), 5000);
    assert_true(rj_address_equal(&datagram->source, &source));
    assert_int_equal(datagram->tag, 100);
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_RECEIVED_DATAGRAMS), 1473);
}

static void ip_options_and_a_missing_checksum_are_allowed(void **state)
{
    struct rig *rig = start_listening(state);
    check_taken(rig, altered(AT_UDP_CHECKSUM, 2, 0), 32);
    check_taken(rig, altered(AT_FRAGMENT, 2, 0x4000), 32);
    struct frame frame = altered(AT_IP_LENGTH, 2, 68);
    wire_insert(&frame, AT_TRANSPORT, 8);
    memset(frame.bytes + AT_TRANSPORT, 1, 8);
    frame.bytes[AT_IP] = 0x47;
    wire_redo_ip_checksum(&frame);
    check_taken(rig, frame, 32);
}

static void bad_checksums_are_dropped(void **state)
{
    struct rig *rig = start_listening(state);
    for (size_t offset = 0; offset < 201; offset++) {
        struct frame frame = wire_udp(PEER, OURS, 4000, 201);
        frame.bytes[AT_PAYLOAD + offset] ^= 0x10;
        check_dropped(rig, frame, RJ_PORT_BAD_CHECKSUMS);
    }
    rig_check_warning(rig, RJ_NET_RECEIVER, "from 10.0.0.2 with a bad checksum");
    check_dropped(rig, altered(AT_IP_CHECKSUM, 2, 1), RJ_PORT_BAD_CHECKSUMS);
    check_dropped(rig, altered(AT_SOURCE, 4, PEER + 1), RJ_PORT_BAD_CHECKSUMS);
}

static void a_device_is_believed_only_when_it_says_good(void **state)
{
    struct rig *rig = start_listening(state);
    struct frame frame = altered(AT_UDP_CHECKSUM, 2, 1);
    frame.flags = mbuf_flags.checksums_good;
    check_taken(rig, frame, 32);
    frame.flags = mbuf_flags.udp_checksum_left_out;
    check_taken(rig, frame, 32);
    frame.flags = mbuf_flags.checksums_bad;
    check_dropped(rig, frame, RJ_PORT_BAD_CHECKSUMS);
    frame = wire_udp(PEER, OURS, 4000, 32);
    frame.flags = mbuf_flags.checksums_bad;
    check_taken(rig, frame, 32);
}

static void lengths_that_lie_are_malformed(void **state)
{
    struct rig *rig = start_listening(state);
    for (struct frame frame = wire_udp(PEER, OURS, 4000, 32); frame.length-- > 0;) {
        check_dropped(rig, frame, RJ_PORT_MALFORMED_PACKETS);
    }
    static const int lies[][3] = {
        {AT_IP, 1, 0x65},       {AT_IP, 1, 0x44},          {AT_IP, 1, 0x4f},
        {AT_IP_LENGTH, 2, 19},  {AT_IP_LENGTH, 2, 27},     {AT_IP_LENGTH, 2, 59},
        {AT_IP_LENGTH, 2, 61},  {AT_IP_LENGTH, 2, 0xffff}, {AT_UDP_LENGTH, 2, 7},
        {AT_UDP_LENGTH, 2, 41}, {AT_UDP_LENGTH, 2, 0},     {AT_FRAGMENT, 2, 0x1fff},
    };
    for (size_t index = 0; index < RJ_COUNT_OF(lies); index++) {
        struct frame frame = altered(lies[index][0], lies[index][1], (uint64_t)lies[index][2]);
        frame.flags = mbuf_flags.checksums_good;
        check_dropped(rig, frame, RJ_PORT_MALFORMED_PACKETS);
    }
}

static void a_long_packet_that_the_device_cut_draws_one_warning(void **state)
{
    struct rig *rig = start_listening(state);
    struct frame frame = altered(AT_IP_LENGTH, 2, 8220);
    frame.length = LONGEST_FRAME;
    check_dropped(rig, frame, RJ_PORT_MALFORMED_PACKETS);
    check_dropped(rig, frame, RJ_PORT_MALFORMED_PACKETS);
    rig_check_warning(rig, RJ_NET_RECEIVER, "framesz");
}

static void what_is_not_for_us_is_ignored(void **state)
{
    struct rig *rig = start_listening(state);
    check_dropped(rig, altered(0, 6, wire_mac(PEER + 1)), RJ_PORT_IGNORED_PACKETS);
    check_dropped(rig, altered(AT_TYPE, 2, 0x86dd), RJ_PORT_IGNORED_PACKETS);
    check_dropped(rig, altered(AT_PROTOCOL, 1, IPPROTO_TCP), RJ_PORT_IGNORED_PACKETS);
    check_dropped(rig, altered(AT_DESTINATION, 4, OURS_ON_PORT_1), RJ_PORT_IGNORED_PACKETS);
    check_dropped(rig, wire_udp(PEER, IP(239, 1, 1, 1), 4000, 32), RJ_PORT_IGNORED_PACKETS);
    check_dropped(rig, wire_udp(PEER, OURS, 4001, 32), RJ_PORT_NO_SOCKET_DROPS);
    static const uint32_t martians[] = {0, OURS, IP(127, 0, 0, 1), IP(239, 1, 1, 1), UINT32_MAX};
    for (size_t index = 0; index < RJ_COUNT_OF(martians); index++) {
        check_dropped(rig, wire_udp(martians[index], OURS, 4000, 32), RJ_PORT_IGNORED_PACKETS);
    }
}

static struct frame tagged(uint16_t tag)
{
    struct frame frame = wire_udp(PEER, OURS, 4000, 32);
    wire_tag(&frame, tag);
    return frame;
}

static struct frame stripped(uint16_t tag)
{
    struct frame frame = wire_udp(PEER, OURS, 4000, 32);
    frame.flags = mbuf_flags.vlan_stripped;
    frame.stripped_tag = tag;
    return frame;
}

static void a_vlan_port_takes_only_its_vlan(void **state)
{
    struct rig *rig = *state;
    rig->interfaces.entries[0].vlan = 300;
    start_listening(state);
    check_taken(rig, tagged(0xa000 | 300), 32);
    check_taken(rig, stripped(300), 32);
    check_dropped(rig, tagged(301), RJ_PORT_IGNORED_PACKETS);
    check_dropped(rig, stripped(301), RJ_PORT_IGNORED_PACKETS);
    check_dropped(rig, wire_udp(PEER, OURS, 4000, 32), RJ_PORT_IGNORED_PACKETS);
}

static void an_untagged_port_takes_only_priority_tags(void **state)
{
    struct rig *rig = start_listening(state);
    check_taken(rig, tagged(0xa000), 32);
    check_dropped(rig, tagged(300), RJ_PORT_IGNORED_PACKETS);
    check_dropped(rig, stripped(300), RJ_PORT_IGNORED_PACKETS);
}

static void timestamps_come_from_ports_that_have_them(void **state)
{
    struct rig *rig = start_listening(state);
    struct frame frame = wire_udp(PEER, OURS, 4000, 32);
    for (int has_them = 0; has_them < 2; has_them++) {
        rig->ports[0]->port.has_timestamps = has_them;
        rig_queue(rig, 0, &frame)->epoch_ns = 777;
        rig_settle(rig);
        assert_int_equal(rig->received[RJ_NET_RECEIVER][has_them].datagram.epoch_ns,
                         has_them * 777);
    }
}

static struct frame ping(uint32_t destination, size_t length)
{
    uint8_t body[LONGEST_FRAME] = {8, 0, 0, 0, 0x12, 0x34, 0, 7};
    memcpy(body + 8, wire_pattern(), length);
    wire_put(body + 2, 2, (uint16_t)~wire_sum(0, body, 8 + length));
    return wire_ip(PEER, destination, IPPROTO_ICMP, body, 8 + length);
}

static void a_ping_is_answered_without_arp(void **state)
{
    struct rig *rig = rig_start(state);
    static const size_t lengths[] = {0, 1, 56, 1472};
    for (size_t index = 0; index < RJ_COUNT_OF(lengths); index++) {
        rig_forget(rig);
        struct frame request = ping(OURS, lengths[index]);
        rig_arrive(rig, request);
        const struct frame *reply = &rig->ports[0]->sent[0];
        assert_int_equal(rig->ports[0]->sent_count, 1);
        wire_check_ip(reply);
        assert_int_equal(FIELD(reply, 0, 6), wire_mac(PEER));
        assert_int_equal(FIELD(reply, AT_SOURCE, 8), (uint64_t)OURS << 32 | PEER);
        assert_int_equal(FIELD(reply, AT_TRANSPORT, 2), 0);
        assert_int_equal(wire_sum(0, reply->bytes + AT_TRANSPORT, 8 + lengths[index]), 0xffff);
        assert_memory_equal(reply->bytes + 38, request.bytes + 38, 4 + lengths[index]);
    }
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_ECHO_REPLIES_SENT), 4);
    check_dropped(rig, ping(IP(224, 0, 0, 1), 8), RJ_PORT_IGNORED_PACKETS);
    struct frame corrupt = ping(OURS, 8);
    corrupt.bytes[AT_PAYLOAD]++;
    check_dropped(rig, corrupt, RJ_PORT_BAD_CHECKSUMS);
}

/* The sanitizers and the rig's count of mbufs do most of the judging. */
static void mutated_frames_do_no_harm(void **state)
{
    struct rig *rig = start_listening(state);
    rig_socket(rig, RJ_NET_SENDER, 0, 4000, IP(239, 1, 1, 1));
    static const uint8_t query[12] = {0x11, 1, 0xee, 0xfe};
    const struct frame seeds[] = {
        altered(AT_UDP_CHECKSUM, 2, 0),
        altered(AT_FRAGMENT, 2, MORE_FRAGMENTS),
        altered(AT_FRAGMENT, 2, 5),
        wire_udp(PEER, IP(239, 1, 1, 1), 4000, 9),
        wire_ip(PEER, IP(224, 0, 0, 1), IPPROTO_IGMP, query, sizeof(query)),
        wire_arp(ARP_REQUEST, wire_mac(PEER), PEER, OURS),
        ping(OURS, 16),
        tagged(0),
    };
    struct rj_random random = {1};
    for (int round = 0; round < 50000; round++) {
        struct frame frame = seeds[rj_random_next(&random) % RJ_COUNT_OF(seeds)];
        for (uint64_t edits = rj_random_next(&random) % 4; edits > 0; edits--) {
            uint64_t choice = rj_random_next(&random);
            frame.bytes[AT_TYPE + choice % 36] ^= (uint8_t)(1U << (choice >> 32) % 8);
        }
        frame.length -= round % 5 == 0 ? rj_random_next(&random) % frame.length : 0;
        frame.flags = round % 4 != 0 ? mbuf_flags.checksums_good : 0;
        rig->now.ns += 100 * RJ_MICROSECOND;
        rig_forget(rig);
        rig_arrive(rig, frame);
        if (rig->received_count[RJ_NET_RECEIVER] > 0) {
            assert_in_range(rig->received[RJ_NET_RECEIVER][0].datagram.length, 0, 80);
        }
    }
    check_taken(rig, wire_udp(PEER, OURS, 4000, 32), 32);
}

int run_input_tests(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(datagrams_of_any_length_arrive),
        RIG_TEST(ip_options_and_a_missing_checksum_are_allowed),
        RIG_TEST(bad_checksums_are_dropped),
        RIG_TEST(a_device_is_believed_only_when_it_says_good),
        RIG_TEST(lengths_that_lie_are_malformed),
        RIG_TEST(a_long_packet_that_the_device_cut_draws_one_warning),
        RIG_TEST(what_is_not_for_us_is_ignored),
        RIG_TEST(a_vlan_port_takes_only_its_vlan),
        RIG_TEST(an_untagged_port_takes_only_priority_tags),
        RIG_TEST(timestamps_come_from_ports_that_have_them),
        RIG_TEST(a_ping_is_answered_without_arp),
        RIG_TEST(mutated_frames_do_no_harm),
    };
    return cmocka_run_group_tests_name("input", tests, NULL, NULL);
}
