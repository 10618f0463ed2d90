#include "tests/unit/net/rig.h"

static const struct frame *send_one(struct rig *rig, struct rj_udp_route *route, int32_t length)
{
    rig_forget(rig);
    rig_send(rig, route, length);
    assert_int_equal(rj_net_flush(rig->agents[RJ_NET_SENDER], rig->now), 1);
    assert_int_equal(rig->ports[route->path]->sent_count, 1);
    return &rig->ports[route->path]->sent[0];
}

static void a_lone_datagram_of_any_length_leaves_at_the_flush(void **state)
{
    struct rig *rig = *state;
    rig->interfaces.entries[0].dscp = 46;
    rig_start(state);
    struct rj_udp_route route = rig_sender_route(rig, 0, STATIC_PEER);
    uint64_t last_id = UINT64_MAX;
    for (int32_t length = 0; length <= 1472; length++) {
        const struct frame *frame = send_one(rig, &route, length);
        wire_check_udp(frame, (size_t)length);
        assert_int_equal(FIELD(frame, 0, 6), wire_mac(STATIC_PEER));
        assert_int_equal(FIELD(frame, AT_SOURCE_MAC, 6), wire_mac(OURS));
        assert_int_equal(FIELD(frame, AT_SOURCE, 8), (uint64_t)OURS << 32 | STATIC_PEER);
        assert_int_equal(FIELD(frame, AT_TRANSPORT, 4), 3000 << 16 | 4000);
        assert_int_equal(frame->bytes[AT_TOS], 46 << 2);
        assert_int_equal(frame->bytes[AT_TTL], 64);
        assert_int_equal(frame->flags, 0);
        assert_int_not_equal(FIELD(frame, AT_IP_ID, 2), last_id);
        last_id = FIELD(frame, AT_IP_ID, 2);
    }
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_SENT_DATAGRAMS), 1473);
    assert_int_equal(rj_net_flush(rig->agents[RJ_NET_SENDER], rig->now), 0);
}

static void a_checksum_of_zero_is_sent_as_all_ones(void **state)
{
    struct rig *rig = rig_start(state);
    struct rj_udp_route route = rig_sender_route(rig, 0, STATIC_PEER);
    uint8_t payload[2] = {0};
    for (int round = 0; round < 2; round++) {
        assert_true(rj_net_send(rig->agents[RJ_NET_SENDER], &route, payload, sizeof(payload)));
        rig_settle(rig);
        memcpy(payload, rig->ports[0]->sent[round].bytes + AT_UDP_CHECKSUM, sizeof(payload));
    }
    assert_int_equal(wire_get(payload, 2), 0xffff);
}

static void offloaded_checksums_are_seeded(void **state)
{
    struct rig *rig = *state;
    rig->ports[0]->port.offloads_ipv4_checksum = true;
    rig->ports[0]->port.offloads_udp_checksum = true;
    rig->ports[1]->port.offloads_udp_checksum = true;
    rig_start(state);
    for (int path = 0; path < 2; path++) {
        struct rj_udp_route route = rig_sender_route(rig, path, IP(10, 0, path, 9));
        struct frame frame = *send_one(rig, &route, 333);
        assert_int_equal(frame.flags,
                         mbuf_flags.offload_udp | (path == 0 ? mbuf_flags.offload_ipv4 : 0));
        assert_int_equal(FIELD(&frame, AT_UDP_CHECKSUM, 2),
                         wire_pseudo_sum(IP(10, 0, path, 1), IP(10, 0, path, 9), 341));
        /* Now do as the device would. */
        wire_put(frame.bytes + AT_UDP_CHECKSUM, 2,
                 (uint16_t)~wire_sum(0, frame.bytes + AT_TRANSPORT, 341));
        if (path == 0) {
            assert_int_equal(FIELD(&frame, AT_IP_CHECKSUM, 2), 0);
            wire_redo_ip_checksum(&frame);
        }
        wire_check_udp(&frame, 333);
    }
}

static void a_vlan_port_tags_everything(void **state)
{
    struct rig *rig = *state;
    rig->interfaces.entries[0].vlan = 300;
    rig_start(state);
    struct rj_udp_route route = rig_sender_route(rig, 0, PEER);
    rig_send(rig, &route, 4);
    struct frame answer = wire_arp(ARP_REPLY, wire_mac(PEER), PEER, OURS);
    wire_tag(&answer, 300);
    rig_arrive(rig, answer);
    assert_int_equal(rig->ports[0]->sent_count, 2);
    assert_int_equal(FIELD(&rig->ports[0]->sent[0], AT_TYPE, 6), UINT64_C(0x8100012c0806));
    struct frame *frame = &rig->ports[0]->sent[1];
    assert_int_equal(FIELD(frame, 0, 6), wire_mac(PEER));
    assert_int_equal(FIELD(frame, AT_TYPE, 4), 0x8100012c);
    frame->length -= 4;
    memmove(frame->bytes + AT_TYPE, frame->bytes + AT_TYPE + 4, frame->length);
    wire_check_udp(frame, 4);
}

static void the_longest_route_names_the_next_hop(void **state)
{
    struct rig *rig = *state;
    struct rj_interface *interface = &rig->interfaces.entries[0];
    interface->gateway = htonl(IP(10, 0, 0, 254));
    interface->routes[0] = (struct rj_route){htonl(IP(172, 16, 5, 0)), 24, htonl(IP(10, 0, 0, 5))};
    interface->routes[1] = (struct rj_route){htonl(IP(172, 16, 0, 0)), 16, htonl(IP(10, 0, 0, 6))};
    interface->routes[2] = (struct rj_route){htonl(IP(172, 17, 0, 0)), 16, 0};
    interface->route_count = 3;
    rig_start(state);
    static const uint32_t hops[][2] = {
        {IP(172, 16, 5, 1), IP(10, 0, 0, 5)},     {IP(172, 16, 6, 1), IP(10, 0, 0, 6)},
        {IP(172, 17, 0, 1), IP(172, 17, 0, 1)},   {IP(10, 0, 0, 7), IP(10, 0, 0, 7)},
        {IP(198, 51, 100, 1), IP(10, 0, 0, 254)},
    };
    for (size_t index = 0; index < RJ_COUNT_OF(hops); index++) {
        uint32_t hop = hops[index][1];
        struct rj_udp_route route = rig_sender_route(rig, 0, hops[index][0]);
        rig_forget(rig);
        rig_send(rig, &route, 32);
        rig_settle(rig);
        assert_int_equal(rig->ports[0]->sent_count, 1);
        assert_int_equal(FIELD(&rig->ports[0]->sent[0], AT_ARP_TARGET, 4), hop);
        rig_arrive(rig, wire_arp(ARP_REPLY, wire_mac(hop), hop, OURS));
        assert_int_equal(FIELD(&rig->ports[0]->sent[1], 0, 6), wire_mac(hop));
        assert_int_equal(FIELD(&rig->ports[0]->sent[1], AT_DESTINATION, 4), hops[index][0]);
    }
}

static void no_route_is_counted_and_explained(void **state)
{
    struct rig *rig = rig_start(state);
    static const uint32_t nowhere[] = {IP(198, 51, 100, 1), IP(10, 0, 0, 255), IP(127, 0, 0, 1), 0};
    for (size_t index = 0; index < RJ_COUNT_OF(nowhere); index++) {
        struct rj_udp_route route = rig_sender_route(rig, 0, nowhere[index]);
        rig_send(rig, &route, 32);
        rig_send(rig, &route, 0);
    }
    rig_settle(rig);
    assert_int_equal(rig->ports[0]->sent_count, 0);
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_NO_ROUTE_DROPS), 8);
    rig_check_warning(rig, RJ_NET_SENDER, "ramjet.port.0.gateway");
}

static void what_a_full_ring_refuses_is_kept_in_order(void **state)
{
    struct rig *rig = rig_start(state);
    struct rj_net_agent *agent = rig->agents[RJ_NET_SENDER];
    struct rj_udp_route route = rig_sender_route(rig, 0, STATIC_PEER);
    rig->ports[0]->transmit_room = 5;
    int32_t taken = 0;
    while (rj_net_send(agent, &route, wire_pattern(), taken)) {
        assert_true(++taken < 1000);
    }
    assert_false(rj_net_is_ready(agent, &route));
    /* Slow, but moving: this takes much longer than a stall. */
    while (!rj_net_is_ready(agent, &route)) {
        rig->ports[0]->transmit_room = 7;
        rig_advance(rig, 60);
    }
    assert_int_equal(rig->ports[0]->sent_count, taken);
    for (int32_t index = 0; index < taken; index++) {
        wire_check_udp(&rig->ports[0]->sent[index], (size_t)index);
    }
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_TRANSMIT_FULL), 1);
}

static void a_port_that_never_drains_stops_holding_up_its_senders(void **state)
{
    struct rig *rig = rig_start(state);
    struct rj_net_agent *agent = rig->agents[RJ_NET_SENDER];
    struct rj_udp_route stuck = rig_sender_route(rig, 0, STATIC_PEER);
    struct rj_udp_route other = rig_sender_route(rig, 1, STATIC_PEER_ON_PORT_1);
    rig->ports[0]->transmit_room = 0;
    rig_send(rig, &stuck, 32);
    rig_advance(rig, 50);
    assert_false(rj_net_is_ready(agent, &stuck));
    assert_true(rj_net_is_ready(agent, &other));
    send_one(rig, &other, 32);
    rig_advance(rig, 60);
    for (int index = 0; index < 3000; index++) {
        assert_true(rj_net_is_ready(agent, &stuck));
        rig_send(rig, &stuck, 32);
    }
    rig_settle(rig);
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_STALLED_DROPS), 3001);

    rig->ports[0]->transmit_room = 1;
    send_one(rig, &stuck, 32);
    rig_send(rig, &stuck, 32);
    rig_settle(rig);
    assert_false(rj_net_is_ready(agent, &stuck));
}

static void a_link_that_is_down_drops_at_once(void **state)
{
    struct rig *rig = rig_start(state);
    struct rj_udp_route route = rig_sender_route(rig, 0, STATIC_PEER);
    rig->ports[0]->port.link_epoch++;
    for (int index = 0; index < 3000; index++) {
        rig_send(rig, &route, 32);
        assert_true(rj_net_is_ready(rig->agents[RJ_NET_SENDER], &route));
    }
    rig_settle(rig);
    assert_int_equal(rig->ports[0]->sent_count, 0);
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_LINK_DOWN_DROPS), 3000);
    rig->ports[0]->port.link_epoch++;
    wire_check_udp(send_one(rig, &route, 32), 32);
}

static void an_empty_pool_is_counted_and_survived(void **state)
{
    struct rig *rig = rig_start(state);
    struct rj_net_agent *agent = rig->agents[RJ_NET_SENDER];
    struct rj_udp_route route = rig_sender_route(rig, 0, STATIC_PEER);
    rig_empty_pool(rig, 0, 2);
    assert_false(rj_net_send(agent, &route, wire_pattern(), 4000)); /* it needs three */
    rig_send(rig, &route, 1);
    rig_send(rig, &route, 2);
    assert_false(rj_net_send(agent, &route, wire_pattern(), 3));
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_POOL_EMPTY), 2);
    rig_settle(rig);
    assert_int_equal(rig->ports[0]->sent_count, 2);
    wire_check_udp(send_one(rig, &route, 3), 3);
}

static void the_kernel_path_takes_bare_payloads(void **state)
{
    struct rig *rig = rig_start(state);
    rig->socket_count = 5;
    struct rj_udp_route route = rig_sender_route(rig, RJ_PATH_KERNEL, IP(127, 0, 0, 1));
    const struct frame *frame = send_one(rig, &route, 65504);
    assert_int_equal(frame->length, 65504);
    assert_memory_equal(frame->bytes, wire_pattern(), LONGEST_FRAME);
    const struct rj_packet_note *note = &rig->ports[RJ_PATH_KERNEL]->last_note;
    assert_int_equal(note->socket_index, 5);
    assert_int_equal(note->socket_generation, 1);
    assert_string_equal(rj_address_format(&note->peer).text, "127.0.0.1:4000");
    assert_false(rj_net_send(rig->agents[RJ_NET_SENDER], &route, wire_pattern(), 65505));
    assert_false(rj_net_send(rig->agents[RJ_NET_SENDER], &route, wire_pattern(), -1));
}

static void an_mtu_that_cannot_work_is_refused(void **state)
{
    struct rig *rig = *state;
    static const uint16_t mtus[] = {575, 9000};
    for (size_t index = 0; index < RJ_COUNT_OF(mtus); index++) {
        struct rj_fault fault;
        rig->ports[1]->port.mtu = mtus[index];
        assert_null(rj_net_create(&rig->config, &fault));
        assert_contains(fault.text, "ramjet.port.1.mtu");
    }
}

int run_sending_tests(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_lone_datagram_of_any_length_leaves_at_the_flush),
        RIG_TEST(a_checksum_of_zero_is_sent_as_all_ones),
        RIG_TEST(offloaded_checksums_are_seeded),
        RIG_TEST(a_vlan_port_tags_everything),
        RIG_TEST(the_longest_route_names_the_next_hop),
        RIG_TEST(no_route_is_counted_and_explained),
        RIG_TEST(what_a_full_ring_refuses_is_kept_in_order),
        RIG_TEST(a_port_that_never_drains_stops_holding_up_its_senders),
        RIG_TEST(a_link_that_is_down_drops_at_once),
        RIG_TEST(an_empty_pool_is_counted_and_survived),
        RIG_TEST(the_kernel_path_takes_bare_payloads),
        RIG_TEST(an_mtu_that_cannot_work_is_refused),
    };
    return cmocka_run_group_tests_name("sending", tests, NULL, NULL);
}
