/* Each table and queue of the net at its limit, and far past it. */
#include "tests/unit/net/rig.h"

#define NEIGHBOURS 1024
#define FIRST_HOST IP(10, 0, 2, 0)
#define MOST_HOSTS (10 * NEIGHBOURS)
#define HEARTBEAT_MS 100
#define ARP_RATE 1000
#define SOCKETS 4096
#define GROUP IP(239, 1, 0, 0)

static struct rj_udp_route routes[MOST_HOSTS];

/* Hosts that the sender sends to, as an idle MDC publication does. */
struct crowd {
    struct rig *rig;
    uint32_t count;
    uint32_t first_live; /* those before it never answer ARP */
    int broadcasts;
    uint32_t reached_count;
    bool is_reached[MOST_HOSTS];
};

static struct crowd *gather(void **state, uint32_t count, uint32_t first_live)
{
    static struct crowd crowd;
    struct rig *rig = *state;
    rig->interfaces.entries[0].addresses[0].prefix = 16;
    rig->config.neighbour_limit = (int32_t)rj_max(rig->config.neighbour_limit, NEIGHBOURS);
    crowd = (struct crowd){rig_start(state), count, first_live};
    struct rj_socket socket = rig_socket(rig, RJ_NET_SENDER, 0, 3000, 0);
    for (uint32_t index = 0; index < count; index++) {
        routes[index] = rig_route(rig, &socket, FIRST_HOST + index, 4000);
    }
    return &crowd;
}

static void hear(struct crowd *crowd)
{
    struct mock_port *port = crowd->rig->ports[0];
    assert_in_range(port->sent_count, 0, RIG_MOST_FRAMES);
    for (const struct frame *frame = port->sent; frame < port->sent + port->sent_count; frame++) {
        bool is_arp = FIELD(frame, AT_TYPE, 2) == TYPE_ARP;
        uint32_t host = (uint32_t)FIELD(frame, is_arp ? AT_ARP_TARGET : AT_DESTINATION, 4);
        crowd->broadcasts += FIELD(frame, 0, 6) == EVERYONE;
        if (is_arp && host >= FIRST_HOST + crowd->first_live) {
            struct frame reply = wire_arp(ARP_REPLY, wire_mac(host), host, OURS);
            rig_queue(crowd->rig, 0, &reply);
        } else if (!is_arp) {
            assert_int_equal(FIELD(frame, 0, 6), wire_mac(host));
            crowd->reached_count += !crowd->is_reached[host - FIRST_HOST];
            crowd->is_reached[host - FIRST_HOST] = true;
        }
    }
    port->sent_count = 0;
}

static void run(struct crowd *crowd, int milliseconds)
{
    for (int elapsed = 0; elapsed < milliseconds; elapsed++) {
        for (uint32_t index = 0; elapsed % HEARTBEAT_MS == 0 && index < crowd->count; index++) {
            rig_send(crowd->rig, &routes[index], 32);
            hear(crowd);
        }
        rig_advance(crowd->rig, 1);
        hear(crowd);
    }
}

static int count_warnings(struct rig *rig, const char *fragment)
{
    int count = 0;
    struct rj_journal_line line;
    for (int agent = 0; agent < RJ_NET_AGENT_COUNT; agent++) {
        while (rj_journal_read(rig->config.journals[agent], &line)) {
            count += strstr(line.text, fragment) != NULL;
        }
    }
    return count;
}

static void check_storm(void **state, uint32_t hosts, const char *setting)
{
    struct crowd *crowd = gather(state, hosts, hosts);
    run(crowd, 4000);
    assert_in_range(crowd->broadcasts, ARP_RATE, 4 * ARP_RATE + ARP_RATE / 4);
    assert_true(count_warnings(crowd->rig, setting) > 0);
}

static void silent_hosts_are_asked_at_the_port_s_rate(void **state)
{
    check_storm(state, 1000, "ramjet.port.0.arp.rate");
}

static void so_are_more_than_the_table_holds(void **state)
{
    check_storm(state, 1200, "ramjet.limit.neighbours");
}

static void so_are_ten_times_as_many(void **state)
{
    check_storm(state, MOST_HOSTS, "ramjet.limit.neighbours");
}

static void a_flapping_link_keeps_to_the_rate_too(void **state)
{
    struct crowd *crowd = gather(state, 1000, 0);
    for (int flap = 0; flap < 40; flap++) {
        crowd->rig->ports[0]->port.link_epoch += 2;
        run(crowd, 100);
    }
    assert_in_range(crowd->broadcasts, ARP_RATE, 4 * ARP_RATE + ARP_RATE / 4);
    assert_int_equal(crowd->reached_count, 1000);
}

static void a_new_host_is_asked_at_once_while_silent_ones_use_up_the_rate(void **state)
{
    struct crowd *crowd = gather(state, 1001, 1000);
    crowd->count = 1000;
    run(crowd, 2000);
    crowd->count = 1001;
    run(crowd, 2);
    assert_int_equal(crowd->reached_count, 1);
}

static void live_hosts_behind_a_table_of_silent_ones_get_their_turn(void **state)
{
    struct crowd *crowd = gather(state, 3 * NEIGHBOURS + 20, 3 * NEIGHBOURS);
    for (int seconds = 0; seconds < 60 && crowd->reached_count < 20; seconds++) {
        run(crowd, 1000);
    }
    assert_int_equal(crowd->reached_count, 20);
}

static void a_large_table_of_live_hosts_loses_nothing_to_its_refreshes(void **state)
{
    ((struct rig *)*state)->config.neighbour_limit = 4 * NEIGHBOURS;
    struct crowd *crowd = gather(state, 4 * NEIGHBOURS, 0);
    run(crowd, 4500);
    assert_int_equal(crowd->reached_count, crowd->count);
    run(crowd, 1500);
    int64_t drops = rig_counter(crowd->rig, 0, RJ_PORT_UNRESOLVED_DROPS);
    run(crowd, 22000);
    assert_int_equal(rig_counter(crowd->rig, 0, RJ_PORT_UNRESOLVED_DROPS), drops);
    assert_int_equal(crowd->broadcasts, crowd->count);
}

static void agents_share_an_entry_and_keep_their_own_room(void **state)
{
    struct crowd *crowd = gather(state, NEIGHBOURS, 0);
    struct rig *rig = crowd->rig;
    run(crowd, 1500);
    struct rj_socket socket = rig_socket(rig, RJ_NET_RECEIVER, 0, 3001, 0);
    for (uint32_t host = FIRST_HOST + NEIGHBOURS - 1; host <= FIRST_HOST + NEIGHBOURS; host++) {
        struct rj_udp_route route = rig_route(rig, &socket, host, 4000);
        assert_true(rj_net_send(rig->agents[RJ_NET_RECEIVER], &route, wire_pattern(), 32));
    }
    run(crowd, 10);
    assert_int_equal(crowd->reached_count, NEIGHBOURS + 1);
    assert_int_equal(crowd->broadcasts, NEIGHBOURS + 1);
}

static void warnings_thin_out_and_one_kind_hides_no_other(void **state)
{
    struct rig *rig = rig_start(state);
    for (int second = 0; second < 200; second++) {
        rj_net_warn_of_limit(rig->agents[RJ_NET_SENDER], "receivers", "ramjet.limit.receivers");
        rig_advance(rig, 1000);
    }
    assert_in_range(count_warnings(rig, "ramjet.limit.receivers"), 5, 10);
    rig_advance(rig, 60000);
    struct rj_udp_route route = rig_sender_route(rig, 0, IP(192, 0, 2, 1));
    rj_net_warn_of_limit(rig->agents[RJ_NET_SENDER], "receivers", "ramjet.limit.receivers");
    rig_send(rig, &route, 32);
    assert_int_equal(count_warnings(rig, "no route to 192.0.2.1"), 1);
}

static void what_the_kernel_cannot_send_is_warned_of(void **state)
{
    struct rig *rig = rig_start(state);
    rj_counter_add(&rig->ports[RJ_PATH_KERNEL]->counters[RJ_PORT_DEVICE_SEND_ERRORS], 3);
    rig_advance(rig, 5000);
    rig_check_warning(rig, RJ_NET_RECEIVER, "the kernel has no route");
}

static void every_socket_of_a_full_driver_gets_its_datagrams(void **state)
{
    struct rig *rig = *state;
    rig->config.socket_limit = 10 * SOCKETS;
    rig_start(state);
    for (int index = 0; index < 10 * SOCKETS; index++) {
        rig_socket(rig, RJ_NET_RECEIVER, 0, (uint16_t)(1 + index), 0);
    }
    for (int index = 0; index < 10 * SOCKETS; index++) {
        rig_forget(rig);
        rig_arrive(rig, wire_udp(PEER, OURS, (uint16_t)(1 + index), 8));
        assert_int_equal(rig->received_count[RJ_NET_RECEIVER], 1);
        assert_int_equal(rig->received[RJ_NET_RECEIVER][0].datagram.tag, 100 + index);
    }
}

static void a_burst_reaches_each_of_many_sockets_on_one_group(void **state)
{
    struct rig *rig = rig_start(state);
    for (int index = 0; index < 250; index++) {
        rig_socket(rig, RJ_NET_RECEIVER, 0, 4000, GROUP);
    }
    struct frame frame = wire_udp(PEER, GROUP, 4000, 32);
    for (int index = 0; index < 100; index++) {
        rig_queue(rig, 0, &frame);
    }
    rig_settle(rig);
    assert_int_equal(rig->received_count[RJ_NET_RECEIVER], 100 * 250);
}

/* The rig's pool has 2047 mbufs. */
static void feedback_waits_for_a_busy_sender_in_a_quarter_of_the_pool(void **state)
{
    struct rig *rig = rig_start(state);
    rig_socket(rig, RJ_NET_SENDER, 0, 3000, 0);
    struct frame status = wire_udp(PEER, OURS, 3000, 36);
    for (int index = 0; index < 5000; index++) {
        rig_queue(rig, 0, &status);
        rig_cycle_agent(rig, RJ_NET_RECEIVER);
    }
    rig_settle(rig);
    assert_int_equal(rig->received_count[RJ_NET_SENDER], 511);
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_HANDOVER_DROPS), 5000 - 511);
}

static void every_group_of_a_full_driver_is_reported_in_time(void **state)
{
    struct rig *rig = *state;
    rig->config.socket_limit = SOCKETS;
    rig_start(state);
    for (uint32_t index = 0; index < SOCKETS; index++) {
        rig_socket(rig, RJ_NET_RECEIVER, 0, 4000, GROUP + index * 7919 % SOCKETS);
    }
    rig_advance(rig, 1200);
    int64_t reports = rig_counter(rig, 0, RJ_PORT_IGMP_REPORTS_SENT);
    uint8_t query[8] = {0x11, 10}; /* version 2, within a second */
    wire_put(query + 2, 2, (uint16_t)~wire_sum(0, query, sizeof(query)));
    rig_arrive(rig, wire_ip(0, IP(224, 0, 0, 1), IPPROTO_IGMP, query, sizeof(query)));
    rig_advance(rig, 1000);
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_IGMP_REPORTS_SENT), reports + SOCKETS);
}

static void more_interleaved_datagrams_than_buffers_lose_only_the_excess(void **state)
{
    struct rig *rig = *state;
    rig->interfaces.entries[0].addresses[0].prefix = 16;
    rig_start(state);
    rig_socket(rig, RJ_NET_RECEIVER, 0, 4000, 0);
    static const uint32_t senders[] = {32, 40, 320};
    for (size_t round = 0; round < RJ_COUNT_OF(senders); round++) {
        for (uint32_t index = 0; index < 3 * senders[round]; index++) {
            uint32_t source = FIRST_HOST + index % senders[round];
            size_t piece = index / senders[round];
            uint8_t body[3000];
            wire_udp_body(body, source, OURS, 4000, sizeof(body) - 8);
            struct frame frame = wire_ip(source, OURS, IPPROTO_UDP, body + piece * 1000, 1000);
            wire_put(frame.bytes + AT_FRAGMENT, 2, piece * 125 | (piece < 2 ? MORE_FRAGMENTS : 0));
            wire_redo_ip_checksum(&frame);
            rig_arrive(rig, frame);
        }
        assert_in_range(rig->received_count[RJ_NET_RECEIVER], 31, 32);
        rig_advance(rig, 1100);
        rig_forget(rig);
    }
}

int run_limit_tests(void)
{
    const struct CMUnitTest limits[] = {
        RIG_TEST(silent_hosts_are_asked_at_the_port_s_rate),
        RIG_TEST(so_are_more_than_the_table_holds),
        RIG_TEST(so_are_ten_times_as_many),
        RIG_TEST(a_flapping_link_keeps_to_the_rate_too),
        RIG_TEST(a_new_host_is_asked_at_once_while_silent_ones_use_up_the_rate),
        RIG_TEST(live_hosts_behind_a_table_of_silent_ones_get_their_turn),
        RIG_TEST(a_large_table_of_live_hosts_loses_nothing_to_its_refreshes),
        RIG_TEST(agents_share_an_entry_and_keep_their_own_room),
        RIG_TEST(warnings_thin_out_and_one_kind_hides_no_other),
        RIG_TEST(what_the_kernel_cannot_send_is_warned_of),
        RIG_TEST(every_socket_of_a_full_driver_gets_its_datagrams),
        RIG_TEST(a_burst_reaches_each_of_many_sockets_on_one_group),
        RIG_TEST(feedback_waits_for_a_busy_sender_in_a_quarter_of_the_pool),
        RIG_TEST(every_group_of_a_full_driver_is_reported_in_time),
        RIG_TEST(more_interleaved_datagrams_than_buffers_lose_only_the_excess),
    };
    return cmocka_run_group_tests(limits, NULL, NULL);
}
