#include <stdio.h>

#include "tests/unit/net/rig.h"

#define GROUP IP(239, 129, 2, 3)
#define AT_IGMP (AT_TRANSPORT + 4)

enum {
    IS_EXCLUDE = 2,
    TO_INCLUDE = 3,
    TO_EXCLUDE = 4,
};

static struct frame query(size_t length, uint8_t code, uint32_t group)
{
    uint8_t body[12] = {0x11, code};
    wire_put(body + 4, 4, group);
    wire_put(body + 2, 2, (uint16_t)~wire_sum(0, body, length));
    return wire_ip(0, group != 0 ? group : IP(224, 0, 0, 1), IPPROTO_IGMP, body, length);
}

static void check_igmp(const struct frame *frame, uint8_t type, uint32_t destination)
{
    wire_check_ip(frame);
    assert_int_equal(FIELD(frame, 0, 6), wire_mac(destination));
    assert_int_equal(frame->bytes[AT_IP], 0x46);
    assert_int_equal(FIELD(frame, AT_TTL, 2), 1 << 8 | IPPROTO_IGMP);
    assert_int_equal(FIELD(frame, AT_SOURCE, 8), (uint64_t)OURS << 32 | destination);
    assert_int_equal(FIELD(frame, AT_TRANSPORT, 4), 0x94040000);
    assert_int_equal(frame->bytes[AT_IGMP], type);
    assert_int_equal(wire_sum(0, frame->bytes + AT_IGMP, FIELD(frame, AT_IP_LENGTH, 2) - 24),
                     0xffff);
}

/* All that was sent is `count` version 3 reports, each with this one record. */
static void check_reports(struct rig *rig, int count, uint8_t type, uint32_t group)
{
    assert_int_equal(rig->ports[0]->sent_count, count);
    for (int index = 0; index < count; index++) {
        const struct frame *frame = &rig->ports[0]->sent[index];
        check_igmp(frame, 0x22, IP(224, 0, 0, 22));
        assert_int_equal(FIELD(frame, AT_IGMP + 4, 4), 1);
        assert_int_equal(FIELD(frame, AT_IGMP + 8, 8), (uint64_t)type << 56 | group);
    }
    rig_forget(rig);
}

static struct rj_socket join_quietly(struct rig *rig, enum rj_net_agent_id agent, uint32_t group)
{
    struct rj_socket socket = rig_socket(rig, agent, 0, 4000, group);
    rig_advance(rig, 1100);
    rig_forget(rig);
    return socket;
}

static void the_first_join_and_the_last_leave_are_each_reported_twice(void **state)
{
    struct rig *rig = rig_start(state);
    struct rj_socket first = rig_socket(rig, RJ_NET_RECEIVER, 0, 4000, GROUP);
    struct rj_socket second = rig_socket(rig, RJ_NET_SENDER, 0, 4001, GROUP);
    rig_settle(rig);
    check_reports(rig, 1, TO_EXCLUDE, GROUP);
    rj_net_detach(rig->net, &first, rig->now);
    rig_advance(rig, 5000);
    check_reports(rig, 1, TO_EXCLUDE, GROUP);
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_GROUPS), 1);
    rj_net_detach(rig->net, &second, rig->now);
    rig_arrive(rig, query(12, 10, 0));
    rig_advance(rig, 5000);
    check_reports(rig, 2, TO_INCLUDE, GROUP);
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_GROUPS), 0);
    assert_int_equal(rig->ports[1]->sent_count, 0);
}

static void a_join_cancels_a_leave(void **state)
{
    struct rig *rig = rig_start(state);
    struct rj_socket socket = join_quietly(rig, RJ_NET_RECEIVER, GROUP);
    rj_net_detach(rig->net, &socket, rig->now);
    rig_settle(rig);
    check_reports(rig, 1, TO_INCLUDE, GROUP);
    rj_net_attach(rig->net, &socket, 1, rig->now);
    rig_advance(rig, 5000);
    check_reports(rig, 2, TO_EXCLUDE, GROUP);
}

static void every_socket_of_a_group_gets_the_datagram(void **state)
{
    struct rig *rig = rig_start(state);
    rig_socket(rig, RJ_NET_RECEIVER, 0, 4000, GROUP);
    rig_socket(rig, RJ_NET_SENDER, 0, 4000, GROUP);
    rig_socket(rig, RJ_NET_RECEIVER, 0, 4000, GROUP);
    /* None of these: another port, a group with the same MAC, unicast, another path. */
    rig_socket(rig, RJ_NET_RECEIVER, 0, 4001, GROUP);
    rig_socket(rig, RJ_NET_RECEIVER, 0, 4000, IP(239, 1, 2, 3));
    rig_socket(rig, RJ_NET_RECEIVER, 0, 4000, 0);
    rig_socket(rig, RJ_NET_RECEIVER, 1, 4000, GROUP);
    rig_arrive(rig, wire_udp(PEER, GROUP, 4000, 100));
    assert_int_equal(rig->received_count[RJ_NET_RECEIVER], 2);
    const struct received *received = rig->received[RJ_NET_RECEIVER];
    assert_int_equal(received[0].datagram.tag + received[1].datagram.tag, 100 + 102);
    assert_int_equal(rig->received_count[RJ_NET_SENDER], 1);
    assert_true(rig->received[RJ_NET_SENDER][0].is_pattern);
}

static void what_overflows_a_cycle_is_counted(void **state)
{
    struct rig *rig = *state;
    rig->config.socket_limit = 300;
    rig_start(state);
    for (int index = 0; index < 300; index++) {
        rig_socket(rig, RJ_NET_RECEIVER, 0, 4000, GROUP);
    }
    struct frame frame = wire_udp(PEER, GROUP, 4000, 32);
    for (int index = 0; index < 64; index++) {
        rig_queue(rig, 0, &frame);
    }
    rig_settle(rig);
    assert_int_equal(rig->received_count[RJ_NET_RECEIVER], 64 * 256);
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_HANDOVER_DROPS), 64 * (300 - 256));
}

static void a_group_send_turns_round_only_while_it_is_joined_here(void **state)
{
    struct rig *rig = *state;
    rig->ports[0]->port.offloads_udp_checksum = true;
    rig_start(state);
    struct rj_socket socket = join_quietly(rig, RJ_NET_SENDER, GROUP + 1);
    struct rj_udp_route route = rig_route(rig, &socket, GROUP, 4000);
    rig_send(rig, &route, 32);
    rig_settle(rig);
    assert_int_equal(FIELD(&rig->ports[0]->sent[0], 0, 6), UINT64_C(0x01005e010203));
    assert_int_equal(rig->ports[0]->sent[0].bytes[AT_TTL], 1);

    socket.ttl = 8;
    route = rig_route(rig, &socket, GROUP, 4000);
    struct rj_socket member = join_quietly(rig, RJ_NET_RECEIVER, GROUP);
    rig_send(rig, &route, 3);
    rig_send(rig, &route, 2000);
    rig_settle(rig);
    assert_int_equal(rig->ports[0]->sent_count, 3);
    assert_int_equal(rig->ports[0]->sent[0].bytes[AT_TTL], 8);
    /* A hub may send them back. They must not come twice. */
    for (int index = 0; index < 3; index++) {
        rig_arrive(rig, rig->ports[0]->sent[index]);
    }
    assert_int_equal(rig->received_count[RJ_NET_RECEIVER], 2);
    const struct received *received = rig->received[RJ_NET_RECEIVER];
    assert_true(received[0].is_pattern && received[0].datagram.length == 3);
    assert_true(received[1].is_pattern && received[1].datagram.length == 2000);

    rj_net_detach(rig->net, &member, rig->now);
    rig_send(rig, &route, 32);
    rig_settle(rig);
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_LOCAL_DATAGRAMS), 2);
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_IGNORED_PACKETS), 3);
}

static void a_general_query_is_answered_in_time_for_every_group(void **state)
{
    struct rig *rig = rig_start(state);
    for (uint32_t index = 0; index < 200; index++) {
        rig_socket(rig, RJ_NET_RECEIVER, 0, 4000, GROUP + index);
    }
    join_quietly(rig, RJ_NET_RECEIVER, IP(224, 0, 0, 1));
    rig_arrive(rig, query(12, 0x80, 0));
    rig_advance(rig, 12800);
    assert_int_equal(rig->ports[0]->sent_count, 4);
    uint64_t next = GROUP;
    for (int index = 0; index < 4; index++) {
        const struct frame *frame = &rig->ports[0]->sent[index];
        check_igmp(frame, 0x22, IP(224, 0, 0, 22));
        for (uint64_t record = 1; record <= FIELD(frame, AT_IGMP + 6, 2); record++) {
            assert_int_equal(FIELD(frame, AT_IGMP + 8 * record, 8),
                             (uint64_t)IS_EXCLUDE << 56 | next++);
        }
    }
    assert_int_equal(next, GROUP + 200);
}

static void a_group_query_is_answered_for_that_group(void **state)
{
    struct rig *rig = rig_start(state);
    join_quietly(rig, RJ_NET_RECEIVER, GROUP);
    join_quietly(rig, RJ_NET_SENDER, GROUP + 1);
    rig_arrive(rig, query(12, 10, GROUP + 1));
    rig_arrive(rig, query(12, 10, GROUP + 2));
    rig_arrive(rig, query(10, 10, GROUP));
    rig_advance(rig, 1000);
    check_reports(rig, 1, IS_EXCLUDE, GROUP + 1);
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_IGMP_QUERIES), 2);
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_MALFORMED_PACKETS), 1);
}

static void a_version_2_querier_is_answered_in_kind_until_it_goes(void **state)
{
    struct rig *rig = rig_start(state);
    struct rj_socket socket = join_quietly(rig, RJ_NET_RECEIVER, GROUP);
    rig_arrive(rig, query(8, 20, 0));
    rig_advance(rig, 2000);
    rj_net_detach(rig->net, &socket, rig->now);
    rig_advance(rig, 2000);
    const struct frame *sent = rig->ports[0]->sent;
    assert_int_equal(rig->ports[0]->sent_count, 3);
    check_igmp(&sent[0], 0x16, GROUP);
    check_igmp(&sent[1], 0x17, IP(224, 0, 0, 2));
    assert_int_equal(FIELD(&sent[0], AT_IGMP + 4, 4), GROUP);
    assert_int_equal(FIELD(&sent[1], AT_IGMP + 4, 4), GROUP);
    rig->now.ns += 260 * RJ_SECOND;
    rig_forget(rig);
    rj_net_attach(rig->net, &socket, 1, rig->now);
    rig_settle(rig);
    check_reports(rig, 1, TO_EXCLUDE, GROUP);
}

static void a_version_1_querier_hears_no_leave(void **state)
{
    struct rig *rig = rig_start(state);
    struct rj_socket socket = join_quietly(rig, RJ_NET_RECEIVER, GROUP);
    rig_arrive(rig, query(8, 0, 0));
    rig_advance(rig, 10000);
    rj_net_detach(rig->net, &socket, rig->now);
    rig_advance(rig, 2000);
    assert_int_equal(rig->ports[0]->sent_count, 1);
    check_igmp(&rig->ports[0]->sent[0], 0x12, GROUP);
}

static void joins_outlast_a_lost_link_and_an_empty_pool(void **state)
{
    struct rig *rig = *state;
    rig_empty_pool(rig, 0, 0);
    rig_start(state);
    join_quietly(rig, RJ_NET_RECEIVER, GROUP);
    rig_refill_pool();
    rig_advance(rig, 2000);
    check_reports(rig, 2, TO_EXCLUDE, GROUP);
    rig->ports[0]->port.link_epoch++;
    rig_advance(rig, 10);
    rig->ports[0]->port.link_epoch++;
    rig_advance(rig, 2000);
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_IGMP_REPORTS_SENT), 4);
}

static void groups_can_change_faster_than_their_leaves_go_out(void **state)
{
    struct rig *rig = *state;
    rig->config.socket_limit = 2;
    rig_start(state);
    join_quietly(rig, RJ_NET_RECEIVER, GROUP);
    for (uint32_t index = 1; index <= 50; index++) {
        rig->socket_count = 1; /* attaching at an index replaces what was there */
        rig_socket(rig, RJ_NET_RECEIVER, 0, 4000, GROUP + index);
    }
    rig_advance(rig, 1100);
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_GROUPS), 2);
    rig_forget(rig);
    rig_arrive(rig, query(12, 1, GROUP));
    rig_advance(rig, 100);
    check_reports(rig, 1, IS_EXCLUDE, GROUP);
}

/* From the hosts `first` to `last` of port 0's subnet. */
static struct rj_socket join_sources(struct rig *rig, uint32_t group, int first, int last)
{
    struct rj_socket socket = {.index = rig->socket_count++,
                               .group = rj_address_ipv4(htonl(group), 4000)};
    for (int host = first; host <= last; host++) {
        socket.sources.addresses[socket.sources.count++] = htonl(IP(10, 0, 0, host));
    }
    rj_net_attach(rig->net, &socket, 100 + (uint64_t)socket.index, rig->now);
    return socket;
}

/* What is sent in the next 2 s is `count` equal reports, with records such as "allow 2 3". */
static void check_records(struct rig *rig, int count, const char *expected)
{
    static const char *const types[] = {"", "is-in", "is-ex", "to-in", "to-ex", "allow", "block"};
    rig_advance(rig, 2000);
    assert_int_equal(rig->ports[0]->sent_count, count);
    for (const struct frame *frame = rig->ports[0]->sent; count-- > 0; frame++) {
        char text[200] = "";
        int length = 0;
        const uint8_t *at = frame->bytes + AT_IGMP + 8;
        check_igmp(frame, 0x22, IP(224, 0, 0, 22));
        for (uint64_t records = FIELD(frame, AT_IGMP + 6, 2); records > 0; records--) {
            uint64_t sources = wire_get(at + 2, 2);
            assert_int_equal(wire_get(at + 4, 4), GROUP);
            length += sprintf(text + length, " %s", types[at[0]]);
            for (at += 8; sources-- > 0; at += 4) {
                length += sprintf(text + length, " %d", at[3]);
            }
        }
        assert_string_equal(text + 1, expected);
        assert_int_equal(at - frame->bytes, AT_IP + FIELD(frame, AT_IP_LENGTH, 2));
    }
    rig_forget(rig);
}

static void the_switch_hears_the_union_of_the_sockets_sources(void **state)
{
    struct rig *rig = rig_start(state);
    struct rj_socket first = join_sources(rig, GROUP, 2, 3);
    check_records(rig, 2, "allow 2 3");
    struct rj_socket second = join_sources(rig, GROUP, 3, 4);
    check_records(rig, 2, "allow 4");
    rig_arrive(rig, query(12, 10, 0));
    check_records(rig, 1, "is-in 2 3 4");
    struct rj_socket any = rig_socket(rig, RJ_NET_RECEIVER, 0, 4000, GROUP);
    check_records(rig, 2, "to-ex");
    rj_net_detach(rig->net, &first, rig->now);
    rig_arrive(rig, query(12, 10, GROUP));
    check_records(rig, 1, "is-ex");
    rj_net_detach(rig->net, &any, rig->now);
    check_records(rig, 2, "to-in 3 4");
    rig->ports[0]->port.link_epoch += 2;
    rig_advance(rig, 3000);
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_IGMP_REPORTS_SENT), 12);
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_GROUPS), 1);
    rig_forget(rig);
    rj_net_detach(rig->net, &second, rig->now);
    check_records(rig, 2, "block 3 4");
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_GROUPS), 0);
}

static void each_socket_gets_only_its_sources(void **state)
{
    struct rig *rig = rig_start(state);
    join_sources(rig, GROUP, 2, 3);
    join_sources(rig, GROUP, 3, 4);
    const uint64_t tags[] = {0, 0, 100, 100 + 101, 101, 0};
    for (int host = 2; host <= 5; host++) {
        rig_forget(rig);
        rig_arrive(rig, wire_udp(IP(10, 0, 0, host), GROUP, 4000, 32));
        uint64_t sum = 0;
        for (int index = 0; index < rig->received_count[RJ_NET_RECEIVER]; index++) {
            sum += rig->received[RJ_NET_RECEIVER][index].datagram.tag;
        }
        assert_int_equal(sum, tags[host]);
    }
    struct frame fragment = wire_udp(IP(10, 0, 0, 5), GROUP, 4000, 32);
    wire_put(fragment.bytes + AT_FRAGMENT, 2, MORE_FRAGMENTS);
    wire_redo_ip_checksum(&fragment);
    rig_arrive(rig, fragment);
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_IGNORED_PACKETS), 2);
}

static void a_version_2_querier_hears_of_the_group_while_any_source_is_wanted(void **state)
{
    struct rig *rig = rig_start(state);
    rig_arrive(rig, query(8, 20, 0));
    struct rj_socket sockets[] = {join_sources(rig, GROUP, 2, 5), join_sources(rig, GROUP, 6, 6)};
    for (int index = 0; index < 2; index++) {
        rig_advance(rig, 2000);
        rig_forget(rig);
        rj_net_detach(rig->net, &sockets[index], rig->now);
        rig_settle(rig);
        assert_int_equal(rig->ports[0]->sent_count, 1);
        check_igmp(rig->ports[0]->sent, index == 0 ? 0x16 : 0x17,
                   index == 0 ? GROUP : IP(224, 0, 0, 2));
    }
}

static void many_sources_are_spread_over_reports_that_fit_any_mtu(void **state)
{
    struct rig *rig = rig_start(state);
    for (int first = 2; first < 242; first += RJ_MAX_SOURCES) {
        join_sources(rig, GROUP, first, first + RJ_MAX_SOURCES - 1);
    }
    rig_advance(rig, 2000);
    rig_forget(rig);
    rig_arrive(rig, query(12, 10, 0));
    rig_advance(rig, 1000);
    const struct frame *sent = rig->ports[0]->sent;
    assert_true(rig->ports[0]->sent_count == 2 && FIELD(sent, AT_IP_LENGTH, 2) <= 576);
    assert_int_equal(FIELD(&sent[0], AT_IGMP + 10, 2) + FIELD(&sent[1], AT_IGMP + 10, 2), 240);
}

int run_multicast_tests(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(the_first_join_and_the_last_leave_are_each_reported_twice),
        RIG_TEST(a_join_cancels_a_leave),
        RIG_TEST(the_switch_hears_the_union_of_the_sockets_sources),
        RIG_TEST(each_socket_gets_only_its_sources),
        RIG_TEST(a_version_2_querier_hears_of_the_group_while_any_source_is_wanted),
        RIG_TEST(many_sources_are_spread_over_reports_that_fit_any_mtu),
        RIG_TEST(every_socket_of_a_group_gets_the_datagram),
        RIG_TEST(what_overflows_a_cycle_is_counted),
        RIG_TEST(a_group_send_turns_round_only_while_it_is_joined_here),
        RIG_TEST(a_general_query_is_answered_in_time_for_every_group),
        RIG_TEST(a_group_query_is_answered_for_that_group),
        RIG_TEST(a_version_2_querier_is_answered_in_kind_until_it_goes),
        RIG_TEST(a_version_1_querier_hears_no_leave),
        RIG_TEST(joins_outlast_a_lost_link_and_an_empty_pool),
        RIG_TEST(groups_can_change_faster_than_their_leaves_go_out),
    };
    return cmocka_run_group_tests_name("multicast", tests, NULL, NULL);
}
