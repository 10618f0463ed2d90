/* What tools are shown: the tap, and the copy of the ARP table. */
#include "dpdk_driver/net/tap.h"
#include "shm/neighbour_table.h"
#include "tests/unit/net/rig.h"

#define NEIGHBOURS 4

struct tally {
    struct rj_tap tap;
    int counts[2]; /* received, sent */
};

static void count_burst(struct rj_tap *tap, const struct rj_tap_burst *burst)
{
    ((struct tally *)tap)->counts[burst->is_sent] += burst->count;
}

static void a_packet_is_shown_once_however_often_it_is_refused(void **state)
{
    struct rig *rig = rig_start(state);
    struct tally tally = {{count_burst}};
    struct rj_udp_route route = rig_sender_route(rig, 0, STATIC_PEER);
    rj_net_set_tap(rig->net, &tally.tap);
    for (int index = 0; index < 100; index++) {
        rig->ports[0]->transmit_room = index % 3 == 0;
        rig_send(rig, &route, 32);
        rig_cycle_agent(rig, RJ_NET_SENDER);
    }
    rig->ports[0]->transmit_room = RIG_ENDLESS;
    rig_arrive(rig, wire_udp(PEER, OURS, 3000, 8));
    assert_int_equal(rig->ports[0]->sent_count, 100);
    rj_net_set_tap(rig->net, NULL);
    rig_send(rig, &route, 32);
    rig_arrive(rig, wire_udp(PEER, OURS, 3000, 8));
    assert_int_equal(tally.counts[0], 1);
    assert_int_equal(tally.counts[1], 100);
}

static void so_is_one_that_changes_agents_or_is_copied_for_a_group(void **state)
{
    struct rig *rig = *state;
    rig->ports[0]->port.transmit_queues = 1;
    rig_start(state);
    rig_socket(rig, RJ_NET_RECEIVER, 0, 4000, IP(239, 1, 1, 1));
    struct rj_udp_route route = rig_sender_route(rig, 0, IP(239, 1, 1, 1));
    rig_advance(rig, 5000);
    rig_forget(rig);
    struct tally tally = {{count_burst}};
    rj_net_set_tap(rig->net, &tally.tap);
    rig_send(rig, &route, 32);
    rig_arrive(rig, wire_arp(ARP_REQUEST, wire_mac(PEER), PEER, OURS));
    rj_net_set_tap(rig->net, NULL);
    assert_int_equal(rig->received_count[RJ_NET_RECEIVER], 1);
    assert_int_equal(rig->ports[0]->sent_count, 2);
    assert_int_equal(tally.counts[1], 2);
}

static void a_row_follows_its_neighbour(void **state)
{
    static union rj_neighbour_row rows[RJ_NET_AGENT_COUNT][NEIGHBOURS];
    const union rj_neighbour_row *row = rows[RJ_NET_SENDER];
    struct rig *rig = *state;
    rig->config.neighbour_limit = NEIGHBOURS;
    rig->config.neighbour_rows = rows[0];
    rig_start(state);
    struct rj_udp_route route = rig_sender_route(rig, 0, PEER);
    rig_send(rig, &route, 32);
    rig_settle(rig);
    assert_int_equal(ntohl(row->address), PEER);
    assert_int_equal(row->state, RJ_NEIGHBOUR_ASKING);
    rig_arrive(rig, wire_arp(ARP_REPLY, wire_mac(PEER), PEER, OURS));
    assert_int_equal(row->state, RJ_NEIGHBOUR_REACHABLE);
    for (int second = 1; second <= 25; second++) {
        rig_send(rig, &route, 32);
        rig_advance(rig, 1000);
        if (second == 15) {
            assert_int_equal(row->state, RJ_NEIGHBOUR_SILENT);
        }
    }
    assert_int_equal(row->state, RJ_NEIGHBOUR_FAILED);
    rig_advance(rig, 5000);
    assert_false(rj_neighbour_row_read(row, &(union rj_neighbour_row){0}));
}

int run_watching_tests(void)
{
    const struct CMUnitTest watching[] = {
        RIG_TEST(a_packet_is_shown_once_however_often_it_is_refused),
        RIG_TEST(so_is_one_that_changes_agents_or_is_copied_for_a_group),
        RIG_TEST(a_row_follows_its_neighbour),
    };
    return cmocka_run_group_tests(watching, NULL, NULL);
}
