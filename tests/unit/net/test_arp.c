#include "tests/unit/net/rig.h"

#define NEW_MAC UINT64_C(0x02aabbccddee)

static int count_sent(const struct rig *rig, uint64_t type)
{
    int count = 0;
    for (int index = 0; index < rig->ports[0]->sent_count; index++) {
        count += FIELD(&rig->ports[0]->sent[index], AT_TYPE, 2) == type;
    }
    return count;
}

static const struct frame *last_sent(const struct rig *rig)
{
    assert_true(rig->ports[0]->sent_count > 0);
    return &rig->ports[0]->sent[rig->ports[0]->sent_count - 1];
}

static void check_arp(const struct frame *frame, int operation, uint64_t mac, uint32_t target)
{
    struct frame expected = wire_arp(operation, wire_mac(OURS), OURS, target);
    wire_put(expected.bytes, 6, mac);
    assert_int_equal(frame->length, 60);
    assert_memory_equal(frame->bytes, expected.bytes, 60);
}

static void answer(struct rig *rig, uint32_t host)
{
    rig_arrive(rig, wire_arp(ARP_REPLY, wire_mac(host), host, OURS));
}

static struct rj_udp_route resolved_route(struct rig *rig, uint32_t host)
{
    struct rj_udp_route route = rig_sender_route(rig, 0, host);
    rig_send(rig, &route, 32);
    answer(rig, host);
    rig_forget(rig);
    return route;
}

/* The MAC that a datagram goes to now, or 0 if it does not go. */
static uint64_t mac_in_use(struct rig *rig, struct rj_udp_route *route)
{
    rig_forget(rig);
    rig_send(rig, route, 32);
    rig_settle(rig);
    return count_sent(rig, TYPE_IPV4) == 1 ? FIELD(last_sent(rig), 0, 6) : 0;
}

static void it_announces_at_start_and_at_link_up(void **state)
{
    struct rig *rig = *state;
    rig->ports[1]->port.link_epoch = 0;
    rig_create(rig);
    for (int round = 0; round < 2; round++) {
        rig_forget(rig);
        rig_advance(rig, 1);
        check_arp(last_sent(rig), ARP_REQUEST, EVERYONE, OURS);
        rig_advance(rig, 5000);
        assert_int_equal(rig->ports[0]->sent_count, 3);
        rig->ports[0]->port.link_epoch += 2; /* down and up again between two looks */
    }
    assert_int_equal(rig_counter(rig, 1, RJ_PORT_ARP_REQUESTS_SENT), 0);
}

static void it_answers_for_its_own_address_alone(void **state)
{
    struct rig *rig = rig_start(state);
    rig_arrive(rig, wire_arp(ARP_REQUEST, wire_mac(PEER), PEER, OURS + 5));
    rig_arrive(rig, wire_arp(ARP_REQUEST, wire_mac(PEER), PEER, OURS_ON_PORT_1));
    answer(rig, PEER);
    assert_int_equal(rig->ports[0]->sent_count, 0);
    rig_arrive(rig, wire_arp(ARP_REQUEST, wire_mac(PEER), PEER, OURS));
    check_arp(last_sent(rig), ARP_REPLY, wire_mac(PEER), PEER);
    rig_arrive(rig, wire_arp(ARP_REQUEST, wire_mac(PEER), 0, OURS)); /* a probe */
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_ARP_REPLIES_SENT), 2);
}

static void the_first_packets_wait_for_the_answer_on_every_agent(void **state)
{
    struct rig *rig = rig_start(state);
    for (enum rj_net_agent_id agent = 0; agent < RJ_NET_AGENT_COUNT; agent++) {
        rig_forget(rig);
        struct rj_socket socket = rig_socket(rig, agent, 0, (uint16_t)(3000 + agent), 0);
        struct rj_udp_route route = rig_route(rig, &socket, PEER + agent, 4000);
        for (int32_t length = 1; length <= 10; length++) {
            assert_true(rj_net_send(rig->agents[agent], &route, wire_pattern(), length));
        }
        rig_settle(rig);
        assert_int_equal(rig->ports[0]->sent_count, 1);
        check_arp(last_sent(rig), ARP_REQUEST, EVERYONE, PEER + agent);
        answer(rig, PEER + agent);
        assert_int_equal(rig->ports[0]->sent_count, 11);
        for (size_t length = 1; length <= 10; length++) {
            wire_check_udp(&rig->ports[0]->sent[length], length);
            assert_int_equal(FIELD(&rig->ports[0]->sent[length], 0, 6), wire_mac(PEER + agent));
        }
    }
}

static void a_lost_request_is_soon_repeated(void **state)
{
    struct rig *rig = rig_start(state);
    struct rj_udp_route route = rig_sender_route(rig, 0, PEER);
    rig_send(rig, &route, 32);
    rig_advance(rig, 31);
    assert_int_equal(count_sent(rig, TYPE_ARP), 3);
    answer(rig, PEER);
    assert_int_equal(count_sent(rig, TYPE_IPV4), 1);
}

static void dead_neighbours_never_delay_live_ones(void **state)
{
    struct rig *rig = rig_start(state);
    for (uint32_t host = 20; host < 40; host++) {
        struct rj_udp_route dead = rig_sender_route(rig, 0, IP(10, 0, 0, host));
        for (int index = 0; index < 500; index++) {
            assert_true(rj_net_is_ready(rig->agents[RJ_NET_SENDER], &dead));
            rig_send(rig, &dead, 32);
        }
    }
    assert_in_range(rig_mbufs_in_use(rig, 0), 20, 400);
    struct rj_udp_route live = rig_sender_route(rig, 0, PEER);
    rig_send(rig, &live, 32);
    answer(rig, PEER);
    assert_int_equal(count_sent(rig, TYPE_IPV4), 1);

    rig_advance(rig, 1500);
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_UNRESOLVED_DROPS), 20 * 500);
    rig_check_warning(rig, RJ_NET_RECEIVER, "10.0.0.20 does not answer ARP");
    rig_advance(rig, 4000);
    rig_forget(rig);
    rig_advance(rig, 3000);
    assert_int_equal(rig->ports[0]->sent_count, 0); /* nobody wants them any more */
}

static void a_dead_neighbour_is_asked_each_second_until_it_wakes(void **state)
{
    struct rig *rig = rig_start(state);
    struct rj_udp_route route = rig_sender_route(rig, 0, PEER);
    for (int second = 0; second < 300; second++) {
        assert_int_equal(mac_in_use(rig, &route), 0);
        rig_advance(rig, 1000);
        assert_true(second < 2 || count_sent(rig, TYPE_ARP) == 1);
    }
    rig_arrive(rig, wire_arp(ARP_REQUEST, wire_mac(PEER), PEER, PEER));
    assert_int_equal(mac_in_use(rig, &route), wire_mac(PEER));
}

static void an_entry_in_use_is_refreshed_with_no_gap(void **state)
{
    struct rig *rig = rig_start(state);
    struct rj_udp_route route = resolved_route(rig, PEER);
    int refreshes = 0;
    for (int step = 0; step < 1000; step++) {
        assert_int_equal(mac_in_use(rig, &route), wire_mac(PEER));
        rig_advance(rig, 100);
        if (count_sent(rig, TYPE_ARP) > 0) {
            check_arp(last_sent(rig), ARP_REQUEST, wire_mac(PEER), PEER);
            answer(rig, PEER);
            refreshes++;
        }
    }
    assert_int_equal(refreshes, 9);
}

static void a_changed_mac_is_followed(void **state)
{
    struct rig *rig = rig_start(state);
    struct rj_udp_route route = resolved_route(rig, PEER);
    assert_int_equal(mac_in_use(rig, &route), wire_mac(PEER));
    rig_arrive(rig, wire_arp(ARP_REQUEST, NEW_MAC, PEER, PEER));
    assert_int_equal(mac_in_use(rig, &route), NEW_MAC);
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_MAC_CHANGES), 1);

    /* It changes back without a word, so only a broadcast reaches it. */
    rig_advance(rig, 11500);
    check_arp(last_sent(rig), ARP_REQUEST, EVERYONE, PEER);
    answer(rig, PEER);
    assert_int_equal(mac_in_use(rig, &route), wire_mac(PEER));
}

static void a_silent_neighbour_expires(void **state)
{
    struct rig *rig = rig_start(state);
    struct rj_udp_route route = resolved_route(rig, PEER);
    rig_advance(rig, 19900);
    assert_int_equal(mac_in_use(rig, &route), wire_mac(PEER));
    rig_advance(rig, 400);
    assert_int_equal(mac_in_use(rig, &route), 0);
    answer(rig, PEER);
    assert_int_equal(mac_in_use(rig, &route), wire_mac(PEER));
}

static void link_up_asks_at_once(void **state)
{
    struct rig *rig = rig_start(state);
    rig->ports[0]->port.link_epoch++;
    struct rj_udp_route route = rig_sender_route(rig, 0, PEER);
    rig_send(rig, &route, 32);
    rig_advance(rig, 700);
    rig->ports[0]->port.link_epoch++;
    rig_advance(rig, 1);
    check_arp(last_sent(rig), ARP_REQUEST, EVERYONE, PEER);
    answer(rig, PEER);
    wire_check_udp(last_sent(rig), 32);
}

static void a_static_entry_cannot_be_changed(void **state)
{
    struct rig *rig = rig_start(state);
    struct rj_udp_route route = rig_sender_route(rig, 0, STATIC_PEER);
    rig_send(rig, &route, 32);
    rig_arrive(rig, wire_arp(ARP_REPLY, NEW_MAC, STATIC_PEER, OURS));
    rig_advance(rig, 30000);
    assert_int_equal(count_sent(rig, TYPE_ARP), 0);
    assert_int_equal(mac_in_use(rig, &route), wire_mac(STATIC_PEER));
}

static void floods_leave_working_entries_alone(void **state)
{
    struct rig *rig = *state;
    rig->interfaces.entries[0].addresses[0].prefix = 16;
    rig_start(state);
    struct rj_udp_route route = resolved_route(rig, PEER);
    struct rj_socket socket = rig_socket(rig, RJ_NET_SENDER, 0, 3001, 0);
    for (uint32_t host = IP(10, 0, 2, 0); host < IP(10, 0, 22, 0); host++) {
        rig_arrive(rig, wire_arp(ARP_REQUEST, wire_mac(host), host, OURS));
        struct rj_udp_route reply = rig_route(rig, &socket, host + 0x4000, 4000);
        rig_send(rig, &reply, 32);
        rig_advance(rig, 1);
        assert_int_equal(mac_in_use(rig, &route), wire_mac(PEER));
    }
    assert_in_range(rig_mbufs_in_use(rig, 0), 0, 256 + 2 * 32); /* waiting, and spare */
    rig_advance(rig, 10000);
    struct rj_udp_route newcomer = resolved_route(rig, PEER + 1);
    assert_int_equal(mac_in_use(rig, &newcomer), wire_mac(PEER + 1));
}

static void a_full_cache_gives_up_only_idle_entries(void **state)
{
    struct rig *rig = *state;
    rig->config.neighbour_limit = 2;
    rig_start(state);
    struct rj_udp_route busy = resolved_route(rig, PEER);
    resolved_route(rig, PEER + 1);
    struct rj_udp_route third = resolved_route(rig, PEER + 2);
    assert_int_equal(mac_in_use(rig, &third), 0);
    rig_check_warning(rig, RJ_NET_RECEIVER, "ramjet.limit.neighbours");
    assert_true(rig_counter(rig, 0, RJ_PORT_NEIGHBOUR_REFUSALS) > 0);
    rig_advance(rig, 3500);
    assert_int_equal(mac_in_use(rig, &busy), wire_mac(PEER));
    third = resolved_route(rig, PEER + 2);
    assert_int_equal(mac_in_use(rig, &third), wire_mac(PEER + 2));
    assert_int_equal(mac_in_use(rig, &busy), wire_mac(PEER));
}

static void a_rival_for_our_address_is_reported(void **state)
{
    struct rig *rig = rig_start(state);
    rig_arrive(rig, wire_arp(ARP_REQUEST, wire_mac(OURS), OURS, OURS));
    rig_arrive(rig, wire_arp(ARP_REQUEST, NEW_MAC, OURS, OURS));
    rig_arrive(rig, wire_arp(ARP_REQUEST, NEW_MAC, OURS, PEER));
    assert_int_equal(rig->ports[0]->sent_count, 0);
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_ADDRESS_CONFLICTS), 2);
    rig_check_warning(rig, RJ_NET_RECEIVER, "02:AA:BB:CC:DD:EE also claims 10.0.0.1");
}

static void malformed_arp_teaches_nothing(void **state)
{
    struct rig *rig = rig_start(state);
    struct rj_udp_route route = resolved_route(rig, PEER);
    for (int offset = AT_IP; offset <= AT_ARP_SENDER_MAC; offset++) {
        struct frame frame = wire_arp(ARP_REPLY, NEW_MAC, PEER, OURS);
        frame.bytes[offset] ^= 0x11;
        rig_arrive(rig, frame);
    }
    struct frame frame = wire_arp(ARP_REPLY, NEW_MAC, PEER, OURS);
    frame.length--;
    rig_arrive(rig, frame);
    rig_arrive(rig, wire_arp(ARP_REPLY, 0, PEER, OURS));
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_MALFORMED_PACKETS), 11);
    assert_int_equal(mac_in_use(rig, &route), wire_mac(PEER));
}

int run_arp_tests(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(it_announces_at_start_and_at_link_up),
        RIG_TEST(it_answers_for_its_own_address_alone),
        RIG_TEST(the_first_packets_wait_for_the_answer_on_every_agent),
        RIG_TEST(a_lost_request_is_soon_repeated),
        RIG_TEST(dead_neighbours_never_delay_live_ones),
        RIG_TEST(a_dead_neighbour_is_asked_each_second_until_it_wakes),
        RIG_TEST(an_entry_in_use_is_refreshed_with_no_gap),
        RIG_TEST(a_changed_mac_is_followed),
        RIG_TEST(a_silent_neighbour_expires),
        RIG_TEST(link_up_asks_at_once),
        RIG_TEST(a_static_entry_cannot_be_changed),
        RIG_TEST(floods_leave_working_entries_alone),
        RIG_TEST(a_full_cache_gives_up_only_idle_entries),
        RIG_TEST(a_rival_for_our_address_is_reported),
        RIG_TEST(malformed_arp_teaches_nothing),
    };
    return cmocka_run_group_tests_name("arp", tests, NULL, NULL);
}
