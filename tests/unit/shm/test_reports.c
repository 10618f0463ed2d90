/* The error log and the loss report. */
#include <stdio.h>

#include "shm/error_log.h"
#include "shm/loss_report.h"
#include "tests/unit/shm/groups.h"

static _Alignas(64) uint8_t memory[65536];

static int set_up(void **state)
{
    (void)state;
    memset(memory, 0, sizeof(memory));
    return 0;
}

static void an_error_is_kept_once_and_counted(void **state)
{
    (void)state;
    struct rj_error_writer writer = {.log = {memory, 64}};
    assert_true(rj_error_log_record(&writer, rj_text_of("first"), 10));
    assert_true(rj_error_log_record(&writer, rj_text_of("second"), 20));
    assert_true(rj_error_log_record(&writer, rj_text_of("no room"), 25));
    assert_false(rj_error_log_record(&writer, rj_text_of("no room"), 26));
    assert_false(rj_error_log_record(&writer, rj_text_of("first"), 30));
    assert_true(i32_at(memory, 0) == 29 && i32_at(memory, 4) == 2 && i32_at(memory, 32) == 30);
    assert_true(i64_at(memory, 8) == 30 && i64_at(memory, 16) == 10);
    assert_memory_equal(memory + 24, "first", 5);
    assert_zeroed(memory + 64, 64);

    int64_t offset = 0;
    struct rj_error_entry entry;
    assert_true(rj_error_log_next(&writer.log, &offset, &entry));
    assert_true(entry.count == 2 && entry.first_epoch_ms == 10 && entry.last_epoch_ms == 30);
    assert_true(rj_error_log_next(&writer.log, &offset, &entry));
    assert_true(entry.text.length == 6 && memcmp(entry.text.bytes, "second", 6) == 0);
    assert_false(rj_error_log_next(&writer.log, &offset, &entry));

    offset = 0;
    memory[0] = 65;
    assert_false(rj_error_log_next(&writer.log, &offset, &entry));
}

static void a_recurring_error_stays_one_entry_among_many_others(void **state)
{
    (void)state;
    struct rj_error_writer writer = {.log = {memory, sizeof(memory)}};
    for (int i = 0; i < 10000; i++) {
        char text[32];
        snprintf(text, sizeof(text), "command %d failed", i);
        assert_int_equal(rj_error_log_record(&writer, rj_text_of("recurring"), i), i == 0);
        assert_true(rj_error_log_record(&writer, rj_text_of(text), i));
    }
    assert_int_equal(i32_at(memory, 4), 10000);
}

static void a_loss_record_has_aerons_layout(void **state)
{
    (void)state;
    struct rj_loss_report report = {memory, 127};
    struct rj_loss_entry entry = {{1, 100, 10, 10, 5, 6}, rj_text_of("aeron"), rj_text_of("a:1")};
    struct rj_loss_record *record = rj_loss_report_add(&report, &entry);
    assert_ptr_equal(record, memory);
    assert_null(rj_loss_report_add(&report, &entry));
    rj_loss_record_observe(record, 2, 50, 20);
    const int64_t fields[] = {3, 150, 10, 20};
    assert_memory_equal(memory, fields, sizeof(fields));
    assert_memory_equal(memory + 32, "\5\0\0\0\6\0\0\0\5\0\0\0aeron\0\0\0\3\0\0\0a:1", 27);

    report.offset = 0;
    memory[40] = 200;
    assert_false(rj_loss_report_next(&report, &entry));
}

static void both_stock_readers_find_every_loss_record(void **state)
{
    (void)state;
    static const char letters[] = "abcdefghijklmnopqrstuvwxyz";
    struct rj_loss_report report = {memory, sizeof(memory)};
    struct rj_loss_report reading = report;
    for (int32_t i = 0; i < 400; i++) {
        struct rj_loss_entry entry = {{i + 1}, {letters, i / 20}, {letters, i % 20}};
        const struct rj_loss_record *record = rj_loss_report_add(&report, &entry);
        assert_non_null(record);
        int64_t channel = i32_at(record, 40);
        int64_t space = report.offset - reading.offset;
        assert_int_equal(rj_align(48 + rj_align(channel, 4) + i % 20, 64), space); /* Java */
        assert_int_equal(rj_align(48 + channel + i % 20, 64), space);              /* C */
        assert_true(rj_loss_report_next(&reading, &entry));
        assert_true(entry.record.count == i + 1 && entry.source.length == i % 20);
        assert_false(rj_loss_report_next(&reading, &entry));
    }
}

int run_report_tests(void)
{
    const struct CMUnitTest reports[] = {
        cmocka_unit_test_setup(an_error_is_kept_once_and_counted, set_up),
        cmocka_unit_test_setup(a_recurring_error_stays_one_entry_among_many_others, set_up),
        cmocka_unit_test_setup(a_loss_record_has_aerons_layout, set_up),
        cmocka_unit_test_setup(both_stock_readers_find_every_loss_record, set_up),
    };
    return cmocka_run_group_tests(reports, NULL, NULL);
}
