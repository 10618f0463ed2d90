/* Marks and lines. The simulator's test_classes.c has whole streams. */
#include "dpdk_driver/net/line.h"
#include "tests/unit/net/rig.h"

#define MARKS (1U << RJ_TRAFFIC_DSCP | 1U << RJ_TRAFFIC_VLAN_PRIORITY)
#define AT_TAG_CONTROL 14

static const struct rj_traffic_class marked = {
    MARKS, {[RJ_TRAFFIC_DSCP] = 46, [RJ_TRAFFIC_VLAN_PRIORITY] = 5}};

/* Sends while the route is ready, up to `most` datagrams, and returns how many. */
static int send_as(struct rig *rig, struct rj_udp_route *route,
                   const struct rj_traffic_class *traffic, int32_t length, int most)
{
    struct rj_net_agent *agent = rig->agents[RJ_NET_SENDER];
    rj_net_begin_classes(agent);
    rj_net_use_class(agent, traffic);
    int sent = 0;
    for (; sent < most && rj_net_is_ready(agent, route); sent++) {
        rig_send(rig, route, length);
    }
    rj_net_end_classes(agent);
    rj_net_flush(agent, rig->now);
    return sent;
}

static void every_fragment_is_marked_and_the_route_is_not(void **state)
{
    struct rig *rig = *state;
    rig->interfaces.entries[0].vlan = 0xabc;
    rig_start(state);
    struct rj_udp_route route = rig_sender_route(rig, 0, STATIC_PEER);
    send_as(rig, &route, &marked, 2000, 1);
    rig_send(rig, &route, 100);
    rig_settle(rig);
    assert_int_equal(rig->ports[0]->sent_count, 3);
    for (int index = 0; index < 3; index++) {
        const struct frame *frame = &rig->ports[0]->sent[index];
        assert_int_equal(FIELD(frame, AT_TAG_CONTROL, 2), index < 2 ? 5 << 13 | 0xabc : 0xabc);
        assert_int_equal(frame->bytes[AT_TOS + 4], index < 2 ? 46 << 2 : 0);
    }
}

static void a_mark_leaves_the_checksums_sound(void **state)
{
    struct rig *rig = rig_start(state);
    struct rj_udp_route route = rig_sender_route(rig, 0, STATIC_PEER);
    send_as(rig, &route, &marked, 333, 1);
    wire_check_udp(&rig->ports[0]->sent[0], 333);
    assert_int_equal(rig->ports[0]->sent[0].bytes[AT_TOS], 46 << 2);
    rig_check_warning(rig, RJ_NET_SENDER, "has no VLAN tag");
}

static void the_kernel_path_has_marks_and_a_line_but_for_loopback(void **state)
{
    struct rig *rig = rig_start(state);
    struct rj_lines_config lines = {.rates[RJ_PATH_KERNEL] = 8000000, .queue_ns = 3500000};
    rj_net_set_lines(rig->agents[RJ_NET_SENDER], &lines);
    struct rj_udp_route far = rig_sender_route(rig, RJ_PATH_KERNEL, PEER);
    struct rj_udp_route near = rig_sender_route(rig, RJ_PATH_KERNEL, IP(127, 0, 0, 1));
    assert_int_equal(send_as(rig, &far, &marked, 934, 10), 4); /* each takes 1 ms */
    assert_int_equal(rig->ports[RJ_PATH_KERNEL]->last_note.dscp, 46);
    assert_int_equal(send_as(rig, &near, &marked, 934, 10), 10);
    rig_check_warning(rig, RJ_NET_SENDER, "is the kernel's");
}

static void a_line_forgets_a_priority_that_has_gone(void **state)
{
    (void)state;
    struct rj_line line = {0};
    rj_line_review(&line, 8000000, 0);
    for (int level = 0; level < 2; level++) {
        rj_line_charge(&line, 1, 1, 1000, 0);
        assert_true(rj_line_admits(&line, 1, 0)); /* alone, it is not paced */
    }
    rj_line_charge(&line, 2, 1, 1000, 0);
    assert_false(rj_line_admits(&line, 1, 0));
    int64_t later_ns = 2 * RJ_SECOND;
    rj_line_review(&line, 8000000, later_ns);
    rj_line_charge(&line, 1, 1, 1000, later_ns);
    assert_true(rj_line_admits(&line, 1, later_ns));
}

static void a_pacer_is_exact_at_every_rate(void **state)
{
    (void)state;
    for (int64_t rate = RJ_PACER_LEAST_RATE; rate <= RJ_PACER_MOST_RATE; rate = rate * 3 + 1) {
        for (int64_t length = 64; length <= 65536; length *= 32) {
            struct rj_pacer pacer = {0};
            rj_pacer_set_rate(&pacer, rate);
            for (int count = 0; count < 100000; count++) {
                rj_pacer_add(&pacer, 0, length);
            }
            double ideal_ns = 1e14 * (double)length / (double)rate;
            assert_true((double)pacer.due_ns <= ideal_ns * 1.000001 &&
                        (double)pacer.due_ns + 1 >= ideal_ns * 0.9999);
        }
    }
}

int run_class_tests(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(every_fragment_is_marked_and_the_route_is_not),
        RIG_TEST(a_mark_leaves_the_checksums_sound),
        RIG_TEST(the_kernel_path_has_marks_and_a_line_but_for_loopback),
        cmocka_unit_test(a_line_forgets_a_priority_that_has_gone),
        cmocka_unit_test(a_pacer_is_exact_at_every_rate),
    };
    return cmocka_run_group_tests_name("classes", tests, NULL, NULL);
}
