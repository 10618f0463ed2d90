/* Port 0 as a trunk: untagged as ever, with two addresses on VLAN 200, and VLAN 300 on a subnet
 * that overlaps one of those. */
#include "tests/unit/net/rig.h"

#define ON_200 IP(10, 2, 0, 1)
#define SECOND_ON_200 IP(10, 9, 0, 1)
#define ON_300 IP(10, 2, 0, 3)
#define NEAR IP(10, 2, 0, 2)
#define ROUTER IP(10, 9, 0, 254)
#define FAR IP(172, 16, 0, 5)
#define GROUP IP(239, 1, 2, 3)
#define TAG_LENGTH 4

enum {
    AT_200 = 1, /* in the table */
    AT_300,
};

static struct rig *describe_trunk(void **state)
{
    struct rig *rig = *state;
    struct rj_interface *entries = rig->interfaces.entries;
    entries[3] = entries[1];
    entries[AT_200] = (struct rj_interface){
        0,
        true,
        200,
        2,
        {{htonl(ON_200), 24}, {htonl(SECOND_ON_200), 24}},
        .dscp = 46,
        .route_count = 1,
        .routes = {{htonl(IP(172, 16, 0, 0)), 16, htonl(ROUTER)}},
    };
    entries[AT_300] = (struct rj_interface){
        0, true, 300, 1, {{htonl(ON_300), 24}}, .gateway = htonl(IP(10, 2, 0, 254))};
    rig->interfaces.count = 4;
    return rig;
}

static struct rig *start_trunk(void **state)
{
    describe_trunk(state);
    return rig_start(state);
}

static struct rj_socket bind_to(struct rig *rig, enum rj_net_agent_id agent, uint32_t address,
                                uint16_t vlan, uint32_t group)
{
    struct rj_socket socket = {
        .index = rig->socket_count++,
        .agent = agent,
        .local = rj_address_ipv4(htonl(address), 4000),
        .group = group != 0 ? rj_address_ipv4(htonl(group), 4000) : (struct rj_address){0},
        .interface = htonl(address),
        .vlan = vlan,
        .is_on_every_port = address == 0,
    };
    rj_net_attach(rig->net, &socket, 100 + (uint64_t)socket.index, rig->now);
    return socket;
}

static void arrive_on(struct rig *rig, uint16_t vlan, struct frame frame)
{
    if ((frame.bytes[0] & 1) == 0) {
        wire_put(frame.bytes, 6, wire_mac(OURS));
    }
    wire_tag(&frame, vlan);
    rig_arrive(rig, frame);
}

/* A frame that port 0 sent on `vlan`, without its tag. */
static struct frame sent_on(const struct rig *rig, int index, uint16_t vlan)
{
    assert_in_range(index, 0, rig->ports[0]->sent_count - 1);
    struct frame frame = rig->ports[0]->sent[index];
    assert_int_equal(FIELD(&frame, AT_TYPE, 4), (uint32_t)TYPE_VLAN << 16 | vlan);
    frame.length -= TAG_LENGTH;
    memmove(frame.bytes + AT_TYPE, frame.bytes + AT_TYPE + TAG_LENGTH, frame.length - AT_TYPE);
    return frame;
}

static void check_arp(struct frame frame, int operation, uint32_t sender, uint32_t target)
{
    assert_int_equal(FIELD(&frame, AT_TYPE, 2), TYPE_ARP);
    assert_int_equal(FIELD(&frame, AT_ARP_OPERATION, 2), operation);
    assert_int_equal(FIELD(&frame, AT_ARP_SENDER, 4), sender);
    assert_int_equal(FIELD(&frame, AT_ARP_TARGET, 4), target);
}

/* Sends a datagram, and answers the request for `hop` that `asker` must make. Returns the frame. */
static struct frame resolve(struct rig *rig, struct rj_udp_route *route, uint16_t vlan,
                            uint32_t asker, uint32_t hop)
{
    rig_forget(rig);
    rig_send(rig, route, 32);
    rig_settle(rig);
    assert_int_equal(rig->ports[0]->sent_count, 1);
    check_arp(sent_on(rig, 0, vlan), ARP_REQUEST, asker, hop);
    arrive_on(rig, vlan, wire_arp(ARP_REPLY, wire_mac(hop) + vlan, hop, asker));
    struct frame frame = sent_on(rig, 1, vlan);
    wire_check_udp(&frame, 32);
    assert_int_equal(FIELD(&frame, 0, 6), wire_mac(hop) + vlan);
    return frame;
}

static void each_address_is_announced_and_answers_on_its_vlan_alone(void **state)
{
    struct rig *rig = describe_trunk(state);
    rig_create(rig);
    rig_advance(rig, 2100);
    assert_int_equal(rig->ports[0]->sent_count, 3 * 4);
    check_arp(rig->ports[0]->sent[0], ARP_REQUEST, OURS, OURS);
    check_arp(sent_on(rig, 1, 200), ARP_REQUEST, ON_200, ON_200);
    check_arp(sent_on(rig, 2, 200), ARP_REQUEST, SECOND_ON_200, SECOND_ON_200);
    check_arp(sent_on(rig, 3, 300), ARP_REQUEST, ON_300, ON_300);
    rig_forget(rig);
    for (uint16_t vlan = 0; vlan <= 400; vlan += 100) {
        arrive_on(rig, vlan, wire_arp(ARP_REQUEST, wire_mac(ROUTER), ROUTER, SECOND_ON_200));
    }
    assert_int_equal(rig->ports[0]->sent_count, 1);
    check_arp(sent_on(rig, 0, 200), ARP_REPLY, SECOND_ON_200, ROUTER);
    arrive_on(rig, 300, wire_arp(ARP_REQUEST, wire_mac(NEAR), ON_300, NEAR));
    rig_check_warning(rig, RJ_NET_RECEIVER, "ramjet.port.0.vlan.300.address");
}

static void a_datagram_needs_the_address_and_its_vlan(void **state)
{
    struct rig *rig = start_trunk(state);
    bind_to(rig, RJ_NET_RECEIVER, SECOND_ON_200, 200, 0);
    bind_to(rig, RJ_NET_RECEIVER, ON_300, 300, 0);
    arrive_on(rig, 300, wire_udp(NEAR, ON_300, 4000, 32));
    arrive_on(rig, 200, wire_udp(NEAR, SECOND_ON_200, 4000, 32));
    arrive_on(rig, 200, wire_udp(NEAR, ON_300, 4000, 32));
    arrive_on(rig, 200, wire_udp(NEAR, ON_200, 4000, 32));
    assert_int_equal(rig->received_count[RJ_NET_RECEIVER], 2);
    assert_int_equal(rig->received[RJ_NET_RECEIVER][0].datagram.tag, 101);
    assert_int_equal(rig->received[RJ_NET_RECEIVER][1].datagram.tag, 100);
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_IGNORED_PACKETS), 1);
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_NO_SOCKET_DROPS), 1);
}

static void each_vlan_has_its_own_neighbours_and_marks(void **state)
{
    struct rig *rig = start_trunk(state);
    struct rj_socket first = bind_to(rig, RJ_NET_SENDER, ON_200, 200, 0);
    struct rj_socket second = bind_to(rig, RJ_NET_SENDER, ON_300, 300, 0);
    struct rj_udp_route route = rig_route(rig, &first, NEAR, 4000);
    assert_int_equal(resolve(rig, &route, 200, ON_200, NEAR).bytes[AT_TOS], 46 << 2);
    route = rig_route(rig, &second, NEAR, 4000);
    assert_int_equal(resolve(rig, &route, 300, ON_300, NEAR).bytes[AT_TOS], 0);
    route = rig_route(rig, &first, FAR, 4000);
    struct frame frame = resolve(rig, &route, 200, SECOND_ON_200, ROUTER);
    assert_int_equal(FIELD(&frame, AT_SOURCE, 4), ON_200);
    route = rig_route(rig, &first, IP(8, 8, 8, 8), 4000);
    rig_send(rig, &route, 32);
    rig_check_warning(rig, RJ_NET_SENDER, "ramjet.port.0.vlan.200.gateway");
}

static void a_wildcard_socket_goes_by_route_or_the_way_that_its_peer_came(void **state)
{
    struct rig *rig = start_trunk(state);
    struct rj_socket socket = bind_to(rig, RJ_NET_SENDER, 0, 0, 0);
    struct rj_udp_route route = rig_route(rig, &socket, FAR, 5000);
    struct frame frame = resolve(rig, &route, 200, SECOND_ON_200, ROUTER);
    assert_int_equal(FIELD(&frame, AT_SOURCE, 4), SECOND_ON_200);
    arrive_on(rig, 300, wire_udp(FAR, ON_300, 4000, 32));
    assert_int_equal(rig->received_count[RJ_NET_SENDER], 1);
    route = rig_route(rig, &socket, FAR, 5000);
    frame = resolve(rig, &route, 300, ON_300, IP(10, 2, 0, 254));
    assert_int_equal(FIELD(&frame, AT_SOURCE, 4), ON_300);
}

static void a_group_is_joined_on_one_vlan(void **state)
{
    struct rig *rig = start_trunk(state);
    bind_to(rig, RJ_NET_RECEIVER, ON_200, 200, GROUP);
    uint8_t old_query[8] = {0x11, 10, 0xee, 0xf5};
    arrive_on(rig, 300, wire_ip(0, IP(224, 0, 0, 1), IPPROTO_IGMP, old_query, sizeof(old_query)));
    struct rj_socket other = bind_to(rig, RJ_NET_SENDER, ON_300, 300, GROUP);
    rig_settle(rig);
    struct frame reports[] = {sent_on(rig, 0, 200), sent_on(rig, 1, 300)};
    assert_int_equal(FIELD(&reports[0], AT_SOURCE, 8), (uint64_t)ON_200 << 32 | IP(224, 0, 0, 22));
    assert_int_equal(FIELD(&reports[1], AT_SOURCE, 8), (uint64_t)ON_300 << 32 | GROUP);
    arrive_on(rig, 0, wire_udp(NEAR, GROUP, 4000, 32));
    arrive_on(rig, 200, wire_udp(NEAR, GROUP, 4000, 32));
    struct rj_udp_route route = rig_route(rig, &other, GROUP, 4000);
    rig_send(rig, &route, 2000);
    rig_settle(rig);
    assert_true(rig->received_count[RJ_NET_RECEIVER] == 1 &&
                rig->received_count[RJ_NET_SENDER] == 1);
    assert_int_equal(rig->received[RJ_NET_SENDER][0].datagram.length, 2000);
}

static void a_datagram_between_two_vlans_turns_round(void **state)
{
    struct rig *rig = start_trunk(state);
    bind_to(rig, RJ_NET_RECEIVER, ON_300, 300, 0);
    struct rj_socket socket = bind_to(rig, RJ_NET_SENDER, OURS, 0, 0);
    struct rj_udp_route route = rig_route(rig, &socket, ON_300, 4000);
    rig_send(rig, &route, 32);
    rig_settle(rig);
    assert_true(rig->received[RJ_NET_RECEIVER][0].is_pattern && rig->ports[0]->sent_count == 0);
    assert_int_equal(rig->received[RJ_NET_RECEIVER][0].datagram.source.ipv4, htonl(OURS));
}

static void change(struct rig *rig)
{
    rj_net_set_interfaces(rig->net, &rig->interfaces);
    assert_false(rj_net_has_settled(rig->net));
    rig_advance(rig, 2100);
    assert_true(rj_net_has_settled(rig->net));
}

static void routes_follow_a_change_and_the_others_keep_their_neighbours(void **state)
{
    struct rig *rig = rig_start(state);
    struct rj_udp_route near = rig_sender_route(rig, 0, PEER);
    struct rj_udp_route far = rig_sender_route(rig, 0, FAR);
    rig_send(rig, &near, 32);
    rig_send(rig, &far, 32);
    rig_settle(rig);
    rig_arrive(rig, wire_arp(ARP_REPLY, wire_mac(PEER), PEER, OURS));
    rig_forget(rig);

    change(describe_trunk(state));
    check_arp(sent_on(rig, 3, 300), ARP_REQUEST, ON_300, ON_300);
    assert_int_equal(rig->ports[1]->sent_count, 0);
    resolve(rig, &far, 200, SECOND_ON_200, ROUTER);
    struct rj_interface *interface = &rig->interfaces.entries[AT_200];
    interface->neighbours[interface->neighbour_count++] =
        (struct rj_static_neighbour){htonl(ROUTER), {2, 0, 0, 0, 0, 7}};
    rig_forget(rig);
    change(rig);
    rig_send(rig, &near, 32);
    rig_send(rig, &far, 32);
    rig_settle(rig);
    assert_int_equal(rig->ports[0]->sent_count, 2);
    wire_check_udp(&rig->ports[0]->sent[0], 32);
    assert_int_equal(FIELD(&rig->ports[0]->sent[1], 0, 6), UINT64_C(0x020000000007));
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_NO_ROUTE_DROPS), 1);
}

static void a_vlan_may_go_while_work_for_it_is_under_way(void **state)
{
    struct rig *rig = start_trunk(state);
    struct rj_socket member = bind_to(rig, RJ_NET_RECEIVER, ON_300, 300, GROUP);
    struct rj_socket socket = bind_to(rig, RJ_NET_SENDER, ON_300, 300, 0);
    struct rj_udp_route route = rig_route(rig, &socket, NEAR, 4000);
    rig_send(rig, &route, 32);
    rig_settle(rig);
    rig_forget(rig);
    rig->interfaces.entries[AT_300] = rig->interfaces.entries[--rig->interfaces.count];
    rj_net_set_interfaces(rig->net, &rig->interfaces);
    rig_advance(rig, 1);
    rj_net_detach(rig->net, &member, rig->now);
    rig_send(rig, &route, 32);
    arrive_on(rig, 300, wire_udp(NEAR, ON_300, 4000, 32));
    rig_advance(rig, 3000);
    assert_true(rig->ports[0]->sent_count == 0 && rig->received_count[RJ_NET_SENDER] == 0);
    assert_int_equal(rig_counter(rig, 0, RJ_PORT_GROUPS), 0);
}

static void a_new_address_serves_before_any_tick(void **state)
{
    struct rig *rig = rig_start(state);
    rj_net_set_interfaces(rig->net, &describe_trunk(state)->interfaces);
    struct rj_socket socket = {.agent = RJ_NET_SENDER, .interface = htonl(ON_300), .vlan = 300};
    struct rj_udp_route route = rig_route(rig, &socket, NEAR, 4000);
    rig_send(rig, &route, 32);
    rig_settle(rig);
    check_arp(sent_on(rig, 0, 300), ARP_REQUEST, ON_300, NEAR);
}

int run_trunk_tests(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(each_address_is_announced_and_answers_on_its_vlan_alone),
        RIG_TEST(a_datagram_needs_the_address_and_its_vlan),
        RIG_TEST(each_vlan_has_its_own_neighbours_and_marks),
        RIG_TEST(a_wildcard_socket_goes_by_route_or_the_way_that_its_peer_came),
        RIG_TEST(a_group_is_joined_on_one_vlan),
        RIG_TEST(a_datagram_between_two_vlans_turns_round),
        RIG_TEST(routes_follow_a_change_and_the_others_keep_their_neighbours),
        RIG_TEST(a_vlan_may_go_while_work_for_it_is_under_way),
        RIG_TEST(a_new_address_serves_before_any_tick),
    };
    return cmocka_run_group_tests_name("trunks", tests, NULL, NULL);
}
