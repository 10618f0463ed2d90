#include "dpdk_driver/base/address.h"
#include "dpdk_driver/base/journal.h"
#include "dpdk_driver/base/poll_set.h"
#include "dpdk_driver/base/pool.h"
#include "dpdk_driver/base/queue.h"
#include "dpdk_driver/base/table.h"
#include "dpdk_driver/base/text_buffer.h"
#include "tests/support/check.h"
#include "tests/support/eal.h"

static struct rj_address host(const char *text)
{
    struct rj_address address;
    assert_true(rj_address_parse_host(&address, text, 9000));
    return address;
}

static void addresses_are_read_and_written(void **state)
{
    (void)state;
    struct rj_address address = host("10.1.2.3");
    assert_string_equal(rj_address_format(&address).text, "10.1.2.3:9000");
    address = host("fd00:0::1");
    assert_string_equal(rj_address_format(&address).text, "[fd00::1]:9000");
    assert_false(rj_address_parse_host(&address, "localhost", 1));
    assert_false(rj_address_parse_host(&address, "10.1.2", 1));
    assert_int_equal(address.port, 9000);
}

static void subnets_end_on_any_bit(void **state)
{
    (void)state;
    struct rj_address subnet = host("10.1.2.0");
    struct rj_address inside = host("10.1.3.255");
    struct rj_address other_family = host("a01:200::");
    assert_true(rj_address_in_subnet(&inside, &subnet, 23));
    assert_false(rj_address_in_subnet(&inside, &subnet, 24));
    assert_true(rj_address_in_subnet(&inside, &subnet, 0));
    assert_true(rj_address_in_subnet(&other_family, &other_family, 128));
    assert_false(rj_address_in_subnet(&other_family, &subnet, 8));
}

static void a_pool_is_bounded_and_gives_zeroed_objects(void **state)
{
    (void)state;
    struct rj_pool pool;
    rj_pool_init(&pool, 3 * sizeof(int64_t), 2);
    int64_t *first = rj_pool_take(&pool);
    assert_non_null(first);
    assert_non_null(rj_pool_take(&pool));
    assert_null(rj_pool_take(&pool));
    assert_int_equal((uintptr_t)first % RJ_CACHE_LINE, 0);
    first[2] = 7;
    rj_pool_give(&pool, first);
    int64_t *again = rj_pool_take(&pool);
    assert_ptr_equal(again, first);
    assert_int_equal(again[2], 0);
    rj_pool_destroy(&pool);
}

static void a_queue_keeps_order_and_refuses_when_full(void **state)
{
    (void)state;
    struct rj_queue *queue = rj_queue_create(3 * sizeof(int32_t), 5, RJ_ONE_WRITER);
    int32_t item[3] = {0};
    while (rj_queue_push(queue, item)) {
        item[2]++;
    }
    int32_t count = item[2];
    assert_in_range(count, 5, 15);
    assert_int_equal(rj_queue_count(queue), count);
    for (int32_t index = 0; index < count; index++) {
        assert_true(rj_queue_pop(queue, item));
        assert_int_equal(item[2], index);
    }
    assert_false(rj_queue_pop(queue, item));
    rj_queue_destroy(queue);
}

static void a_table_holds_its_whole_capacity(void **state)
{
    (void)state;
    enum {
        CAPACITY = 1000
    };
    static int values[CAPACITY];
    struct rj_table *table = rj_table_create(CAPACITY, 0);
    for (int round = 0; round < 3; round++) {
        for (int index = 0; index < CAPACITY; index++) {
            assert_true(rj_table_put(table, rj_stream_key(round, -index, index), &values[index]));
        }
        assert_int_equal(rj_table_count(table), CAPACITY);
        for (int index = 0; index < CAPACITY; index++) {
            assert_ptr_equal(rj_table_get(table, rj_stream_key(round, -index, index)),
                             &values[index]);
            rj_table_remove(table, rj_stream_key(round, -index, index));
        }
        assert_null(rj_table_get(table, rj_stream_key(round, 0, 0)));
    }
    rj_table_destroy(table);
}

static void a_table_that_is_given_room_keeps_its_keys(void **state)
{
    (void)state;
    static int values[1000];
    struct rj_table *table = rj_table_create(1, 0);
    for (int index = 0; index < 1000; index++) {
        assert_true(rj_table_make_room(&table));
        assert_true(rj_table_put(table, rj_id_key(index), &values[index]));
        rj_table_remove(table, rj_id_key(index % 2 == 1 ? index - 1 : -1));
    }
    for (int index = 0; index < 1000; index++) {
        assert_ptr_equal(rj_table_get(table, rj_id_key(index)),
                         index % 2 == 1 ? &values[index] : NULL);
    }
    rj_table_destroy(table);
}

static void a_full_table_refuses_only_new_keys(void **state)
{
    (void)state;
    int values[2];
    struct rj_table *table = rj_table_create(1, 0);
    assert_true(rj_table_put(table, rj_id_key(7), &values[0]));
    assert_false(rj_table_put(table, rj_id_key(9), &values[0]));
    assert_true(rj_table_put(table, rj_id_key(7), &values[1]));
    rj_table_remove(table, rj_id_key(9));
    assert_ptr_equal(rj_table_get(table, rj_id_key(7)), &values[1]);
    assert_null(rj_table_get(table, rj_id_key(9)));
    rj_table_destroy(table);
}

static void sessions_that_differ_in_high_bits_alone_are_spread_out(void **state)
{
    (void)state;
    enum {
        CAPACITY = 1024
    };
    struct rj_table *table = rj_table_create(CAPACITY, 5);
    for (int32_t index = 0; index < CAPACITY; index++) {
        rj_table_put(table, rj_stream_key(1, index << 20, 1), table);
    }
    int used_chains = 0;
    for (int index = 0; index < CAPACITY; index++) {
        used_chains += table->chains[index] != 0;
    }
    assert_true(used_chains > CAPACITY / 4);
    rj_table_destroy(table);
}

static void a_text_buffer_cuts_what_does_not_fit(void **state)
{
    (void)state;
    char text[8];
    struct rj_text_buffer text_buffer = rj_text_buffer_on(text, sizeof(text));
    rj_text_buffer_number(&text_buffer, 0);
    rj_text_buffer_text(&text_buffer, "ab");
    rj_text_buffer_number(&text_buffer, UINT32_MAX);
    rj_text_buffer_text(&text_buffer, "more");
    assert_string_equal(text, "0ab4294");
}

static void a_full_journal_counts_what_it_drops(void **state)
{
    (void)state;
    struct rj_counter drops = {0};
    struct rj_journal *journal = rj_journal_create(&drops);
    for (int index = 0; index < 1000; index++) {
        rj_journal_write(journal, RJ_SEVERITY_INFO, "line %d", index);
    }
    struct rj_journal_line line;
    assert_true(rj_journal_read(journal, &line));
    assert_string_equal(line.text, "line 0");
    int kept = 1;
    while (rj_journal_read(journal, &line)) {
        kept++;
    }
    assert_true(drops.value > 0);
    assert_int_equal(kept + drops.value, 1000);
    rj_journal_destroy(journal);
}

struct stream {
    struct rj_poll_set_entry entry;
    int visits;
    int work;
};

static int visit(void *context, struct rj_poll_set_entry *entry)
{
    (void)context;
    struct stream *stream = RJ_CONTAINER(entry, struct stream, entry);
    stream->visits++;
    return stream->work;
}

static void idle_streams_take_turns_beside_a_busy_one(void **state)
{
    (void)state;
    enum {
        COUNT = 101
    };
    struct stream streams[COUNT] = {[0].work = 1};
    struct rj_poll_set poll_set;
    rj_poll_set_init(&poll_set);
    for (int index = 0; index < COUNT; index++) {
        rj_poll_set_add(&poll_set, &streams[index].entry, 1);
    }
    int64_t now_ns = 2 * RJ_POLL_SET_COOLING_NS;
    const struct rj_poll_set_pace pace = {.pass_ns = 10, .cold_visit_ns = 100};
    rj_poll_set_pass(&poll_set, pace, now_ns, visit, NULL);
    assert_false(rj_poll_set_is_due(&poll_set, now_ns + 9));
    assert_true(rj_poll_set_is_due(&poll_set, now_ns + 10));
    assert_int_equal(poll_set.cold_count, COUNT - 1);

    for (int index = 0; index < COUNT; index++) {
        streams[index].visits = 0;
    }
    streams[50].work = 1;
    int passes = 2 * (COUNT - 1);
    for (int pass = 0; pass < passes; pass++) {
        now_ns += pace.cold_visit_ns * RJ_POLL_SET_BUSY_SHARE / 2;
        rj_poll_set_pass(&poll_set, pace, now_ns, visit, NULL);
    }
    assert_int_equal(streams[0].visits, passes);
    assert_int_equal(streams[1].visits, 1);
    assert_int_equal(streams[COUNT - 1].visits, 1);
    assert_true(streams[50].visits > 1);
    assert_int_equal(poll_set.cold_count, COUNT - 2);
}

int main(void)
{
    test_eal_start(64);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(addresses_are_read_and_written),
        cmocka_unit_test(subnets_end_on_any_bit),
        cmocka_unit_test(a_pool_is_bounded_and_gives_zeroed_objects),
        cmocka_unit_test(a_queue_keeps_order_and_refuses_when_full),
        cmocka_unit_test(a_table_holds_its_whole_capacity),
        cmocka_unit_test(a_table_that_is_given_room_keeps_its_keys),
        cmocka_unit_test(a_full_table_refuses_only_new_keys),
        cmocka_unit_test(sessions_that_differ_in_high_bits_alone_are_spread_out),
        cmocka_unit_test(a_text_buffer_cuts_what_does_not_fit),
        cmocka_unit_test(a_full_journal_counts_what_it_drops),
        cmocka_unit_test(idle_streams_take_turns_beside_a_busy_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
