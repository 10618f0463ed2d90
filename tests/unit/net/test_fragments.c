#include "dpdk_driver/base/random.h"
#include "tests/unit/net/rig.h"

#define PIECE ((size_t)1480)

static uint8_t body[65536];

static struct rig *start_listening(void **state, size_t length)
{
    struct rig *rig = rig_start(state);
    rig_socket(rig, RJ_NET_RECEIVER, 0, 4000, 0);
    wire_udp_body(body, PEER, OURS, 4000, length - 8);
    return rig;
}

static struct frame fragment(int id, size_t start, size_t length, bool is_last)
{
    struct frame frame = wire_ip(PEER, OURS, IPPROTO_UDP, body + start, length);
    wire_put(frame.bytes + AT_IP_ID, 2, (uint64_t)id);
    wire_put(frame.bytes + AT_FRAGMENT, 2, start / 8 | (is_last ? 0 : MORE_FRAGMENTS));
    wire_redo_ip_checksum(&frame);
    return frame;
}

/* Of a body that is `total` bytes long. */
static struct frame nth_fragment(int id, size_t index, size_t total)
{
    size_t start = index * PIECE;
    bool is_last = start + PIECE >= total;
    return fragment(id, start, is_last ? total - start : PIECE, is_last);
}

static void check_received(struct rig *rig, enum rj_net_agent_id agent, int count, int32_t length)
{
    assert_int_equal(rig->received_count[agent], count);
    for (int index = 0; index < count; index++) {
        assert_int_equal(rig->received[agent][index].datagram.length, length);
        assert_true(rig->received[agent][index].is_pattern);
    }
    rig_forget(rig);
}

/* Puts together all that port 0 sent, and returns its length. */
static size_t join_sent(const struct rig *rig, uint8_t *whole)
{
    const struct mock_port *port = rig->ports[0];
    size_t length = 0;
    for (int index = 0; index < port->sent_count; index++) {
        const struct frame *frame = &port->sent[index];
        wire_check_ip(frame);
        assert_int_equal(frame->flags, 0);
        assert_true(FIELD(frame, AT_IP_LENGTH, 2) <= port->port.mtu);
        assert_int_equal(FIELD(frame, AT_IP_ID, 2), FIELD(&port->sent[0], AT_IP_ID, 2));
        assert_int_equal(length % 8, 0);
        assert_int_equal(FIELD(frame, AT_FRAGMENT, 2),
                         length / 8 | (index + 1 < port->sent_count ? MORE_FRAGMENTS : 0));
        size_t size = FIELD(frame, AT_IP_LENGTH, 2) - 20;
        memcpy(whole + length, frame->bytes + AT_TRANSPORT, size);
        length += size;
    }
    return length;
}

static void a_datagram_above_the_mtu_is_sent_in_fragments(void **state)
{
    struct rig *rig = *state;
    rig->ports[0]->port.mtu = 576;
    rig->ports[0]->port.offloads_ipv4_checksum = true;
    rig->ports[0]->port.offloads_udp_checksum = true;
    rig_start(state);
    struct rj_socket socket = rig_socket(rig, RJ_NET_SENDER, 0, 5000, 0);
    struct rj_udp_route route = rig_route(rig, &socket, STATIC_PEER, 4000);
    static const size_t lengths[] = {549, 1096, 1097, 8192, 65504};
    static uint8_t whole[sizeof(body)];
    for (size_t index = 0; index < RJ_COUNT_OF(lengths); index++) {
        rig_forget(rig);
        rig_send(rig, &route, (int32_t)lengths[index]);
        rig_settle(rig);
        wire_udp_body(body, OURS, STATIC_PEER, 4000, lengths[index]);
        assert_int_equal(join_sent(rig, whole), 8 + lengths[index]);
        assert_memory_equal(whole, body, 8 + lengths[index]);
    }
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_FRAGMENTED_DATAGRAMS), 5);
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_SENT_DATAGRAMS), 5);
}

static void all_of_a_first_datagram_waits_for_arp(void **state)
{
    struct rig *rig = rig_start(state);
    struct rj_udp_route route = rig_sender_route(rig, 0, PEER);
    rig_send(rig, &route, 65504);
    rig_settle(rig);
    rig_forget(rig);
    rig_arrive(rig, wire_arp(ARP_REPLY, wire_mac(PEER), PEER, OURS));
    assert_int_equal(join_sent(rig, body), 65512);
    assert_int_equal(FIELD(&rig->ports[0]->sent[44], 0, 6), wire_mac(PEER));
}

static void the_longest_datagram_is_reassembled_in_any_order(void **state)
{
    struct rig *rig = start_listening(state, 65515);
    struct rj_random random = {3};
    size_t order[45];
    for (int id = 0; id < 50; id++) {
        for (size_t index = 0; index < RJ_COUNT_OF(order); index++) {
            size_t other = rj_random_next(&random) % (index + 1);
            order[index] = index == other ? index : order[other];
            order[other] = index;
        }
        for (size_t index = 0; index < RJ_COUNT_OF(order); index++) {
            rig_arrive(rig, nth_fragment(id, order[index / 2], 65515)); /* a repeat, mostly */
            rig_arrive(rig, nth_fragment(id, order[index], 65515));
        }
        check_received(rig, RJ_NET_RECEIVER, 1, 65507);
    }
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_REASSEMBLY_FAILURES), 0);
}

static void interleaved_datagrams_in_full_bursts_all_arrive(void **state)
{
    struct rig *rig = start_listening(state, 2000);
    for (int index = 0; index < 800; index++) {
        struct frame frame =
            nth_fragment(index / 32 * 16 + index % 16, (size_t)index / 16 % 2, 2000);
        rig_queue(rig, 0, &frame);
    }
    rig_settle(rig);
    check_received(rig, RJ_NET_RECEIVER, 400, 1992);
}

static void contradictions_spoil_the_datagram(void **state)
{
    struct rig *rig = start_listening(state, 64);
    const struct frame pairs[][2] = {
        {fragment(1, 0, 32, false), fragment(1, 24, 40, true)},  /* they overlap */
        {fragment(2, 32, 32, true), fragment(2, 64, 32, false)}, /* past the end */
        {fragment(3, 64, 32, false), fragment(3, 32, 32, true)},
        {fragment(4, 32, 16, true), fragment(4, 48, 16, true)}, /* two ends */
    };
    for (size_t index = 0; index < RJ_COUNT_OF(pairs); index++) {
        rig_arrive(rig, pairs[index][0]);
        rig_arrive(rig, pairs[index][1]);
        assert_int_equal(rig_counter(rig, 0, RJ_PORT_REASSEMBLY_FAILURES), index + 1);
    }
    rig_arrive(rig, fragment(5, 0, 31, false));
    rig_arrive(rig, fragment(5, 32, 0, true));
    rig_arrive(rig, fragment(5, 65512, 4, true));
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_MALFORMED_PACKETS), 3);
    for (size_t start = 0; start < 1024; start += 8) {
        rig_arrive(rig, fragment(6, start, 8, false));
    }
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_REASSEMBLY_FAILURES), 5);
    check_received(rig, RJ_NET_RECEIVER, 0, 0);
}

static void the_whole_is_checked_whatever_the_device_says(void **state)
{
    struct rig *rig = start_listening(state, 2000);
    body[1999]++;
    for (size_t index = 0; index < 2; index++) {
        struct frame frame = nth_fragment(1, index, 2000);
        frame.flags = mbuf_flags.checksums_good;
        rig_arrive(rig, frame);
    }
    check_received(rig, RJ_NET_RECEIVER, 0, 0);
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_BAD_CHECKSUMS), 1);
}

static void an_unfinished_datagram_times_out(void **state)
{
    struct rig *rig = start_listening(state, 2000);
    rig_arrive(rig, nth_fragment(1, 0, 2000));
    rig_arrive(rig, nth_fragment(2, 0, 2000));
    rig_advance(rig, 999);
    rig_arrive(rig, nth_fragment(1, 1, 2000));
    check_received(rig, RJ_NET_RECEIVER, 1, 1992);
    rig_advance(rig, 2);
    rig_arrive(rig, nth_fragment(2, 1, 2000));
    check_received(rig, RJ_NET_RECEIVER, 0, 0);
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_REASSEMBLY_FAILURES), 1);
}

static void an_id_that_comes_round_again_starts_afresh(void **state)
{
    struct rig *rig = start_listening(state, 2000);
    struct frame stale = nth_fragment(0, 1, 2000);
    stale.bytes[AT_PAYLOAD]++;
    rig_arrive(rig, stale);
    for (int id = 3000; id >= 0; id--) {
        rig_arrive(rig, nth_fragment(id, 0, 2000));
        rig_arrive(rig, nth_fragment(id, 1, 2000));
        check_received(rig, RJ_NET_RECEIVER, 1, 1992);
    }
}

static void a_flood_of_halves_holds_no_mbuf_and_stops_nothing(void **state)
{
    struct rig *rig = start_listening(state, 2000);
    unsigned before = rig_mbufs_in_use(rig, 0);
    for (int id = 0; id < 1000; id++) {
        rig_arrive(rig, nth_fragment(id, 0, 2000));
    }
    assert_int_equal(rig_mbufs_in_use(rig, 0), before);
    rig_arrive(rig, nth_fragment(1000, 0, 2000));
    rig_arrive(rig, nth_fragment(1000, 1, 2000));
    check_received(rig, RJ_NET_RECEIVER, 1, 1992);
}

static void a_buffer_is_not_used_again_while_another_agent_has_it(void **state)
{
    struct rig *rig = rig_start(state);
    rig_socket(rig, RJ_NET_SENDER, 0, 4000, 0);
    wire_udp_body(body, PEER, OURS, 4000, 1992);
    for (int index = 0; index < 100; index++) {
        body[100] ^= index == 64; /* what comes after the 32 buffers are lent would show */
        struct frame frame = nth_fragment(index / 2, (size_t)index % 2, 2000);
        rig_queue(rig, 0, &frame);
        rig_cycle_agent(rig, RJ_NET_RECEIVER);
    }
    rig_settle(rig);
    check_received(rig, RJ_NET_SENDER, 32, 1992);
    body[100] ^= 1;
    rig_arrive(rig, nth_fragment(99, 0, 2000));
    rig_arrive(rig, nth_fragment(99, 1, 2000));
    check_received(rig, RJ_NET_SENDER, 1, 1992);
}

static void a_long_ping_is_answered_in_fragments(void **state)
{
    struct rig *rig = rig_start(state);
    memcpy(body, wire_pattern(), 4000);
    wire_put(body, 4, 8 << 24);
    wire_put(body + 2, 2, (uint16_t)~wire_sum(0, body, 4000));
    for (size_t index = 0; index < 3; index++) {
        struct frame frame = nth_fragment(1, index, 4000);
        frame.bytes[AT_PROTOCOL] = IPPROTO_ICMP;
        wire_redo_ip_checksum(&frame);
        rig_arrive(rig, frame);
    }
    memset(body, 0, 4000);
    assert_int_equal(join_sent(rig, body), 4000);
    assert_int_equal(wire_sum(0, body, 4000), 0xffff);
    assert_memory_equal(body + 4, wire_pattern() + 4, 3996);
}

int run_fragment_tests(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_datagram_above_the_mtu_is_sent_in_fragments),
        RIG_TEST(all_of_a_first_datagram_waits_for_arp),
        RIG_TEST(the_longest_datagram_is_reassembled_in_any_order),
        RIG_TEST(interleaved_datagrams_in_full_bursts_all_arrive),
        RIG_TEST(contradictions_spoil_the_datagram),
        RIG_TEST(the_whole_is_checked_whatever_the_device_says),
        RIG_TEST(an_unfinished_datagram_times_out),
        RIG_TEST(an_id_that_comes_round_again_starts_afresh),
        RIG_TEST(a_flood_of_halves_holds_no_mbuf_and_stops_nothing),
        RIG_TEST(a_buffer_is_not_used_again_while_another_agent_has_it),
        RIG_TEST(a_long_ping_is_answered_in_fragments),
    };
    return cmocka_run_group_tests_name("fragments", tests, NULL, NULL);
}
