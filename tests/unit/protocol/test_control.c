/* Flow control at the sender, and congestion control at the receiver. */
#include "dpdk_driver/base/random.h"
#include "dpdk_driver/protocol/congestion.h"
#include "dpdk_driver/protocol/flow_control.h"
#include "tests/support/check.h"

#define WINDOW 1000
#define TIMEOUT_NS 500
#define POOLED_RECEIVERS 3

static struct rj_flow_control_store store;
static struct rj_flow_control control;

static void begin(enum rj_flow_control_strategy strategy, int32_t group_size)
{
    struct rj_flow_control_options options = {.strategy = strategy,
                                              .group_tag = 7,
                                              .group_size = group_size,
                                              .receiver_timeout_ns = TIMEOUT_NS};
    assert_true(rj_flow_control_store_init(&store, POOLED_RECEIVERS, 1));
    rj_flow_control_init(&control, &options, TIMEOUT_NS, 0, &store);
}

static int end(void **state)
{
    (void)state;
    rj_flow_control_clear(&control);
    int32_t left = store.pool.in_use + rj_table_count(store.by_id);
    rj_flow_control_store_destroy(&store);
    return left;
}

static struct rj_flow_control_report at(int64_t receiver_id, int64_t position)
{
    return (struct rj_flow_control_report){
        .receiver_id = receiver_id, .position = position, .window = WINDOW};
}

static int64_t limit_after(struct rj_flow_control_report report, int64_t now_ns)
{
    assert_true(rj_flow_control_on_status(&control, &report, now_ns));
    return control.limit;
}

static void max_follows_the_fastest_and_never_falls(void **state)
{
    (void)state;
    begin(RJ_FLOW_CONTROL_MAX, 0);
    assert_false(rj_flow_control_is_connected(&control));
    assert_int_equal(limit_after(at(1, 500), 1), 1500);
    assert_int_equal(limit_after(at(2, 0), 1), 1500);
    assert_true(rj_flow_control_is_connected(&control));
    rj_flow_control_expire(&control, 2 + TIMEOUT_NS);
    assert_false(rj_flow_control_is_connected(&control));
    assert_int_equal(control.limit, 1500);
}

static void what_was_received_follows_the_slowest_that_lives(void **state)
{
    (void)state;
    begin(RJ_FLOW_CONTROL_MAX, 0);
    limit_after(at(1, 100), 1);
    assert_int_equal(control.received, 100);
    limit_after(at(2, 200), 1);
    limit_after(at(1, 500), 400);
    assert_int_equal(control.received, 100);
    rj_flow_control_expire(&control, 400);
    assert_int_equal(control.received, 200);
    rj_flow_control_expire(&control, 2 + TIMEOUT_NS);
    assert_int_equal(control.received, 500);

    struct rj_flow_control_report last = at(2, 900);
    last.is_leaving = true;
    limit_after(last, 600);
    assert_int_equal(control.received, 500);
    last.receiver_id = 1;
    limit_after(last, 600);
    rj_flow_control_expire(&control, 700);
    assert_int_equal(control.received, 900);
    assert_int_equal(control.widest_window, WINDOW);
}

static void min_follows_the_slowest_until_it_falls_silent(void **state)
{
    (void)state;
    begin(RJ_FLOW_CONTROL_MIN, 0);
    assert_int_equal(limit_after(at(1, 0), 1), 1000);
    assert_int_equal(limit_after(at(2, 0), 1), 1000);
    assert_int_equal(limit_after(at(2, 900), 400), 1000);
    rj_flow_control_expire(&control, 2 + TIMEOUT_NS);
    assert_int_equal(control.limit, 1900);
    assert_int_equal(control.tracked_count, 1);
}

static void min_leaves_out_a_receiver_that_is_far_behind(void **state)
{
    (void)state;
    begin(RJ_FLOW_CONTROL_MIN, 0);
    assert_int_equal(limit_after(at(1, 5000), 1), 6000);
    assert_int_equal(limit_after(at(2, 3999), 1), 6000);
    assert_int_equal(limit_after(at(2, 4000), 1), 5000);
}

static void a_newcomer_outlives_the_one_whose_place_it_took(void **state)
{
    (void)state;
    begin(RJ_FLOW_CONTROL_MIN, 0);
    struct rj_flow_control_report leaving = at(1, 0);
    leaving.is_leaving = true;
    limit_after(at(1, 0), 1);
    limit_after(leaving, 2);
    limit_after(at(2, 0), 3);
    rj_flow_control_expire(&control, 4);
    assert_true(rj_flow_control_is_live(&control, 2));
    assert_int_equal(control.tracked_count, 1);
}

static void a_joining_receiver_holds_the_limit_for_a_bounded_time(void **state)
{
    (void)state;
    begin(RJ_FLOW_CONTROL_MIN, 0);
    struct rj_flow_control_report joiner = at(2, 0);
    limit_after(at(1, 0), 1);
    rj_flow_control_on_join(&control, &joiner, 1);
    rj_flow_control_on_join(&control, &joiner, 400);
    assert_int_equal(limit_after(at(1, 800), 400), 1000);
    rj_flow_control_expire(&control, 2 + TIMEOUT_NS);
    assert_int_equal(control.limit, 1800);
}

static void tagged_waits_for_its_group_and_ignores_the_rest(void **state)
{
    (void)state;
    begin(RJ_FLOW_CONTROL_TAGGED, 2);
    struct rj_flow_control_report member = at(1, 200);
    member.has_group_tag = true;
    member.group_tag = 7;
    assert_int_equal(limit_after(member, 1), 0);
    assert_int_equal(limit_after(at(3, 0), 1), 0);
    assert_false(rj_flow_control_is_connected(&control));
    member.receiver_id = 2;
    assert_int_equal(limit_after(member, 1), 1200);
    assert_true(rj_flow_control_is_connected(&control));

    struct rj_flow_control_report one_too_many = at(POOLED_RECEIVERS + 1, 0);
    assert_false(rj_flow_control_on_status(&control, &one_too_many, 1));
}

static void min_follows_the_slowest_of_many_in_any_order(void **state)
{
    (void)state;
    enum {
        MANY = 300
    };
    int64_t edges[MANY] = {0}; /* 0 for one that is not there */
    struct rj_random random = {1};
    struct rj_flow_control_options options = {.strategy = RJ_FLOW_CONTROL_MIN};
    assert_true(rj_flow_control_store_init(&store, MANY, 1));
    rj_flow_control_init(&control, &options, TIMEOUT_NS, 0, &store);
    for (int step = 0; step < 20000; step++) {
        int64_t id = (int64_t)(rj_random_next(&random) % MANY);
        struct rj_flow_control_report report =
            at(id, step + (int64_t)(rj_random_next(&random) % 500));
        report.is_in_reach = true;
        report.is_leaving = step > MANY && rj_random_next(&random) % 8 == 0;
        edges[id] = report.is_leaving ? 0 : report.position + WINDOW;
        int64_t nearest = INT64_MAX;
        for (int other = 0; other < MANY; other++) {
            nearest = edges[other] != 0 ? rj_min(nearest, edges[other]) : nearest;
        }
        assert_int_equal(limit_after(report, 1), nearest);
        assert_int_equal(edges[rj_flow_control_pacemaker(&control)->id], nearest);
    }
}

static void cubic_backs_off_on_loss_and_recovers(void **state)
{
    (void)state;
    struct rj_cubic_config config = {.initial_rtt_ns = 100 * RJ_MICROSECOND, .measures_rtt = true};
    struct rj_congestion congestion;
    rj_congestion_init(&congestion, RJ_CONGESTION_CUBIC, &config, 100 * 1408, 1408, RJ_SECOND);
    assert_int_equal(congestion.window, 10 * 1408);
    rj_congestion_update(&congestion, 10 * RJ_SECOND);
    assert_int_equal(congestion.window, 100 * 1408);
    rj_congestion_on_loss(&congestion, 10 * RJ_SECOND);
    assert_int_equal(congestion.window, 80 * 1408);
    /* Recovery takes the cube root of 50 seconds: 3.7. */
    rj_congestion_update(&congestion, 11 * RJ_SECOND);
    assert_int_equal(congestion.window, 92 * 1408);
    for (int loss = 0; loss < 50; loss++) {
        rj_congestion_on_loss(&congestion, 11 * RJ_SECOND);
    }
    assert_int_equal(congestion.window, 1408);
    assert_true(rj_congestion_take_probe(&congestion, 12 * RJ_SECOND));
    assert_false(rj_congestion_take_probe(&congestion, 12 * RJ_SECOND + 399 * RJ_MICROSECOND));

    rj_congestion_init(&congestion, RJ_CONGESTION_STATIC, &config, 5000, 1408, RJ_SECOND);
    rj_congestion_on_loss(&congestion, RJ_SECOND);
    assert_int_equal(congestion.window, 5000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(max_follows_the_fastest_and_never_falls, end),
        cmocka_unit_test_teardown(what_was_received_follows_the_slowest_that_lives, end),
        cmocka_unit_test_teardown(min_follows_the_slowest_until_it_falls_silent, end),
        cmocka_unit_test_teardown(min_leaves_out_a_receiver_that_is_far_behind, end),
        cmocka_unit_test_teardown(a_newcomer_outlives_the_one_whose_place_it_took, end),
        cmocka_unit_test_teardown(a_joining_receiver_holds_the_limit_for_a_bounded_time, end),
        cmocka_unit_test_teardown(tagged_waits_for_its_group_and_ignores_the_rest, end),
        cmocka_unit_test_teardown(min_follows_the_slowest_of_many_in_any_order, end),
        cmocka_unit_test(cubic_backs_off_on_loss_and_recovers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
