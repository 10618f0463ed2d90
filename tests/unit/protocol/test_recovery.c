/* Loss recovery: the receiver's gaps, and the sender's repairs. */
#include "dpdk_driver/protocol/gaps.h"
#include "dpdk_driver/protocol/repairs.h"
#include "tests/support/check.h"

static bool is_in_a_gap(const struct rj_gaps *gaps, int64_t position)
{
    for (int32_t index = 0; index < gaps->count; index++) {
        if (position >= gaps->gaps[index].start && position < gaps->gaps[index].end) {
            return true;
        }
    }
    return false;
}

static void arrivals_trim_split_and_close_gaps(void **state)
{
    (void)state;
    struct rj_gaps gaps = {0};
    rj_gaps_add(&gaps, 100, 200, 50, 1);
    rj_gaps_add(&gaps, 300, 400, 60, 2);
    struct rj_gap_filling filling = rj_gaps_fill(&gaps, 140, 160, 9);
    assert_true(filling.bytes == 20 && filling.opened_ns == RJ_NEVER);
    assert_int_equal(gaps.count, 3);
    assert_int_equal(gaps.gaps[0].nak_ns, 1);
    filling = rj_gaps_fill(&gaps, 120, 320, 9);
    assert_true(filling.bytes == 80 && filling.opened_ns == 50);
    assert_int_equal(gaps.count, 2);
    assert_int_equal(gaps.gaps[0].end, 120);
    assert_int_equal(gaps.gaps[1].start, 320);
    assert_int_equal(gaps.gaps[1].nak_ns, 9);
    rj_gaps_fill(&gaps, 0, 400, 9);
    assert_int_equal(gaps.count, 0);
}

/* With far more holes than gaps, no hole is ever forgotten, and asking for the gaps ends them all.
 */
static void every_missing_byte_stays_in_a_gap(void **state)
{
    (void)state;
    enum {
        LENGTH = 1000
    };
    for (struct rj_random random = {0}; random.state < 20; random.state++) {
        struct rj_random dice = random;
        struct rj_gaps gaps = {0};
        bool has[LENGTH] = {false};
        int64_t high_water = 0;
        for (int arrival = 0; arrival < LENGTH; arrival++) {
            int64_t position = (int64_t)(rj_random_next(&dice) % (uint64_t)(arrival + 1));
            has[position] = true;
            if (position > high_water) {
                rj_gaps_add(&gaps, high_water, position, 0, 0);
            }
            rj_gaps_fill(&gaps, position, position + 1, 0);
            high_water = rj_max(high_water, position + 1);
        }
        for (int64_t position = 0; position < high_water; position++) {
            assert_true(has[position] || is_in_a_gap(&gaps, position));
        }
        for (int repairs = 0; gaps.count > 0; repairs++) {
            assert_true(repairs < LENGTH);
            rj_gaps_fill(&gaps, gaps.gaps[0].start, gaps.gaps[0].start + 1, 0);
        }
    }
}

static void unicast_retries_slow_down_to_a_bound(void **state)
{
    (void)state;
    struct rj_nak_timing timing = {.delay_ns = RJ_MICROSECOND, .retry_ns = 100 * RJ_MICROSECOND};
    assert_int_equal(rj_nak_delay(&timing, 0, NULL), RJ_MICROSECOND);
    assert_int_equal(rj_nak_delay(&timing, 1, NULL), 100 * RJ_MICROSECOND);
    assert_int_equal(rj_nak_delay(&timing, 3, NULL), 400 * RJ_MICROSECOND);
    assert_int_equal(rj_nak_delay(&timing, INT32_MAX, NULL), 4 * RJ_MILLISECOND);
    timing.retry_ns = INT64_MAX;
    assert_int_equal(rj_nak_delay(&timing, 5, NULL), INT64_MAX);
}

static void a_group_backs_off_by_three_quarters_on_average(void **state)
{
    (void)state;
    struct rj_nak_timing timing = {
        .is_group = true, .delay_ns = 10 * RJ_MILLISECOND, .group_size = 10};
    struct rj_random random = {1};
    int64_t total_ns = 0;
    for (int draw = 0; draw < 10000; draw++) {
        int64_t delay_ns = rj_nak_delay(&timing, draw % 3, &random);
        assert_in_range(delay_ns, 0, timing.delay_ns);
        total_ns += delay_ns;
    }
    assert_in_range(total_ns / 10000, 7200 * RJ_MICROSECOND, 7500 * RJ_MICROSECOND);
}

static struct rj_repair_request to_all(int64_t start, int64_t end)
{
    return (struct rj_repair_request){start, end, RJ_REPAIR_TO_ALL, 1};
}

static void send_due(struct rj_repairs *repairs, int64_t start, int64_t sent_to, int64_t now_ns)
{
    struct rj_repair *repair = rj_repairs_due(repairs, now_ns);
    assert_non_null(repair);
    assert_int_equal(repair->start, start);
    repair->next = sent_to;
    rj_repairs_finish(repairs, repair, now_ns);
}

static void a_repair_waits_is_sent_and_lingers(void **state)
{
    (void)state;
    struct rj_pool pool;
    struct rj_repairs repairs;
    rj_pool_init(&pool, sizeof(struct rj_repair), 8);
    rj_repairs_init(&repairs,
                    &(struct rj_repair_policy){.delay_ns = 5, .linger_ns = 100, .slots = 4}, &pool);
    assert_int_equal(rj_repairs_request(&repairs, to_all(1000, 2000), 10), RJ_REPAIR_TAKEN);
    assert_int_equal(rj_repairs_request(&repairs, to_all(1999, 5000), 11), RJ_REPAIR_REPEATED);
    assert_null(rj_repairs_due(&repairs, 14));
    send_due(&repairs, 1000, 1500, 15);
    assert_int_equal(rj_repairs_request(&repairs, to_all(1000, 2000), 114), RJ_REPAIR_REPEATED);
    /* That part was not sent. */
    assert_int_equal(rj_repairs_request(&repairs, to_all(1500, 2000), 114), RJ_REPAIR_TAKEN);
    assert_int_equal(rj_repairs_request(&repairs, to_all(1000, 1500), 115), RJ_REPAIR_TAKEN);
    assert_int_equal(repairs.unsent_count, 2);
    rj_repairs_clear(&repairs);
    assert_int_equal(pool.in_use, 0);
    rj_pool_destroy(&pool);
}

static void only_unicast_takes_a_lingering_slot(void **state)
{
    (void)state;
    struct rj_pool pool;
    struct rj_repairs repairs;
    rj_pool_init(&pool, sizeof(struct rj_repair), 8);
    for (int is_group = 0; is_group <= 1; is_group++) {
        rj_repairs_init(
            &repairs,
            &(struct rj_repair_policy){.linger_ns = 100, .slots = 1, .is_group = is_group}, &pool);
        assert_int_equal(rj_repairs_request(&repairs, to_all(0, 32), 1), RJ_REPAIR_TAKEN);
        assert_int_equal(rj_repairs_request(&repairs, to_all(64, 96), 1), RJ_REPAIR_NO_SLOT);
        send_due(&repairs, 0, 32, 1);
        assert_int_equal(rj_repairs_request(&repairs, to_all(64, 96), 2),
                         is_group ? RJ_REPAIR_NO_SLOT : RJ_REPAIR_TAKEN);
        rj_repairs_clear(&repairs);
    }
    rj_pool_destroy(&pool);
}

static void each_destination_is_repaired_alone_until_many_ask(void **state)
{
    (void)state;
    struct rj_pool pool;
    struct rj_repairs repairs;
    rj_pool_init(&pool, sizeof(struct rj_repair), 1024);
    rj_repairs_init(&repairs,
                    &(struct rj_repair_policy){.linger_ns = 100, .slots = 16, .is_group = true},
                    &pool);
    /* Far more losses than slots, within one linger. */
    for (int64_t id = 0; id < 2000; id++) {
        struct rj_repair_request request = {id * 32, id * 32 + 32, id, 2000};
        assert_int_equal(rj_repairs_request(&repairs, request, 1), RJ_REPAIR_TAKEN);
        assert_int_equal(rj_repairs_request(&repairs, request, 1), RJ_REPAIR_REPEATED);
        assert_int_equal(rj_repairs_due(&repairs, 1)->destination_id, id);
        send_due(&repairs, request.start, request.end, 1);
    }
    rj_repairs_clear(&repairs);
    for (int64_t id = 0; id < 40; id++) {
        assert_int_equal(rj_repairs_request(&repairs, (struct rj_repair_request){0, 32, id, 40}, 1),
                         id <= 10 ? RJ_REPAIR_TAKEN : RJ_REPAIR_REPEATED);
        assert_int_equal(repairs.unsent_count, id < 10 ? id + 1 : 1);
    }
    assert_int_equal(rj_repairs_due(&repairs, 1)->destination_id, RJ_REPAIR_TO_ALL);
    rj_repairs_clear(&repairs);
    rj_pool_destroy(&pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arrivals_trim_split_and_close_gaps),
        cmocka_unit_test(every_missing_byte_stays_in_a_gap),
        cmocka_unit_test(unicast_retries_slow_down_to_a_bound),
        cmocka_unit_test(a_group_backs_off_by_three_quarters_on_average),
        cmocka_unit_test(a_repair_waits_is_sent_and_lingers),
        cmocka_unit_test(only_unicast_takes_a_lingering_slot),
        cmocka_unit_test(each_destination_is_repaired_alone_until_many_ask),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
