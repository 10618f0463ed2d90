#include <stdlib.h>

#include "shm/log.h"
#include "tests/unit/shm/groups.h"

#define TERM INT64_C(65536)
#define FIRST_TERM_ID (INT32_MAX - 1) /* so that term ids wrap */

static _Alignas(64) uint8_t file[3 * TERM + 4096];
static struct rj_log stream;

static void format(int64_t position)
{
    struct rj_log_metadata metadata = {
        .registration_id = 9,
        .initial_term_id = FIRST_TERM_ID,
        .mtu = 1408,
        .term_length = TERM,
        .page_size = 4096,
        .default_header = {.session_id = 5, .stream_id = 6},
    };
    memset(file, 0, sizeof(file));
    rj_log_format(&stream, file, sizeof(file), &metadata, position);
}

/* What a publisher does first. */
static void claim(int64_t length)
{
    stream.metadata->raw_tails[stream.metadata->active_term_count % 3] += length;
}

static void expect_padding(int64_t position, int64_t length)
{
    struct rj_frame padding = {(int32_t)length,
                               0,
                               0xc0,
                               0,
                               (int32_t)(position % TERM),
                               5,
                               6,
                               rj_term_id_add(FIRST_TERM_ID, position / TERM)};
    assert_memory_equal(file + position % (3 * TERM), &padding, sizeof(padding));
}

static void a_new_log_has_aerons_layout(void **state)
{
    (void)state;
    const uint8_t *metadata = file + 3 * TERM;
    format(4 * TERM + 96);
    const int32_t tails[] = {0, INT32_MIN + 1, 96, INT32_MIN + 2, 0, INT32_MIN, 4};
    assert_memory_equal(metadata, tails, sizeof(tails));
    assert_true(i64_at(metadata, 128) == INT64_MAX && i64_at(metadata, 256) == 9);
    const int32_t constants[] = {FIRST_TERM_ID, 32, 1408, TERM, 4096};
    assert_memory_equal(metadata + 264, constants, sizeof(constants));
    const int32_t header[] = {0, 0x0001c000, 0, 5, 6, FIRST_TERM_ID, 0, 0};
    assert_memory_equal(metadata + 320, header, sizeof(header));
    assert_int_equal(rj_log_publisher_position(&stream), 4 * TERM + 96);
    assert_int_equal(rj_log_position(&stream, INT32_MIN + 2, 96), 4 * TERM + 96);
    assert_int_equal(rj_log_position(&stream, FIRST_TERM_ID - 1, 32), 32 - TERM);
    assert_int_equal(rj_log_file_length(TERM, 2 << 20), 2 << 20);
}

static void a_client_checks_what_it_maps(void **state)
{
    (void)state;
    struct rj_log view;
    struct rj_fault fault;
    format(0);
    assert_true(rj_log_attach(&view, file, sizeof(file), &fault));
    assert_true(view.term_shift == 16 && view.session_id == 5 && view.stream_id == 6);
    assert_false(rj_log_attach(&view, file, 4096, &fault));
    static const int32_t junk[] = {0, -1, INT32_MIN, TERM + 32, 2 * TERM};
    for (size_t i = 0; i < RJ_COUNT_OF(junk); i++) {
        format(0);
        stream.metadata->term_length = junk[i];
        assert_false(rj_log_attach(&view, file, sizeof(file), &fault));
        format(0);
        stream.metadata->mtu = junk[i];
        assert_false(rj_log_attach(&view, file, sizeof(file), &fault));
    }
}

static void rotation_happens_once_however_many_try(void **state)
{
    (void)state;
    format(0);
    for (int32_t count = 0; count < 7; count++) {
        claim(TERM + 4096);
        assert_int_equal(rj_log_publisher_position(&stream), (count + 1) * TERM);
        rj_log_rotate(&stream, count);
        claim(64);
        for (int32_t late = 0; late <= count; late++) {
            rj_log_rotate(&stream, late);
        }
        assert_int_equal(rj_log_publisher_position(&stream), (count + 1) * TERM + 64);
    }
}

static void cleaning_a_long_log_keeps_to_its_range(void **state)
{
    (void)state;
    const int64_t term = 8 << 20;
    const int64_t length = 3 * term + 4096;
    uint8_t *memory = memset(aligned_alloc(4096, (size_t)length), 0, (size_t)length);
    struct rj_log_metadata metadata = {
        .mtu = 1408, .term_length = (int32_t)term, .page_size = 4096};
    struct rj_log log;
    rj_log_format(&log, memory, length, &metadata, 0);
    assert_true(rj_log_outgrows_cache(&log));
    memset(memory + term - 512, 0xff, 1024);
    assert_int_equal(rj_log_clean(&log, term - 480, 2 * term, 100), term - 384);
    assert_true(memory[term - 481] == 0xff && memory[term - 384] == 0xff);
    assert_int_equal(rj_log_clean(&log, term - 384, 2 * term, term), term);
    assert_zeroed(memory + term - 480, 480);
    assert_int_equal(memory[term], 0xff);
    free(memory);
}

static void cleaning_keeps_to_its_range_and_its_term(void **state)
{
    (void)state;
    format(0);
    memset(file, 0xff, 3 * TERM);
    assert_int_equal(rj_log_clean(&stream, 64, 32, TERM), 64);
    assert_int_equal(rj_log_clean(&stream, 6 * TERM - 256, 7 * TERM, 64), 6 * TERM - 192);
    assert_int_equal(file[3 * TERM - 192], 0xff);
    assert_int_equal(rj_log_clean(&stream, 6 * TERM - 192, 7 * TERM, TERM), 6 * TERM);
    assert_zeroed(file + 3 * TERM - 256, 256);
    assert_true(file[3 * TERM - 257] == 0xff && file[0] == 0xff && file[64] == 0xff);
    assert_int_equal(rj_log_publisher_position(&stream), 0);
}

static void a_sound_log_is_not_unblocked(void **state)
{
    (void)state;
    format(TERM);
    assert_false(rj_log_unblock(&stream, TERM));
    claim(64);
    rj_log_frame(&stream, TERM)->length = 40;
    assert_false(rj_log_unblock(&stream, TERM));
    assert_false(rj_log_unblock(&stream, TERM + 64));
    rj_log_frame(&stream, TERM)->length = INT32_MIN;
    assert_false(rj_log_unblock(&stream, TERM));
}

static void a_dead_publishers_claim_is_padded(void **state)
{
    (void)state;
    format(2 * TERM);
    claim(128 + 96 + 64 + 160);
    rj_log_frame(&stream, 2 * TERM)->length = -100;
    rj_log_frame(&stream, 2 * TERM + 224)->length = 40;
    assert_true(rj_log_unblock(&stream, 2 * TERM));
    expect_padding(2 * TERM, 100);
    assert_true(rj_log_unblock(&stream, 2 * TERM + 128));
    expect_padding(2 * TERM + 128, 96);
    assert_true(rj_log_unblock(&stream, 2 * TERM + 288));
    expect_padding(2 * TERM + 288, 160);
    assert_int_equal(rj_log_publisher_position(&stream), 2 * TERM + 448);
}

static void a_dead_publishers_rotation_is_finished(void **state)
{
    (void)state;
    format(2 * TERM - 64);
    claim(128);
    assert_true(rj_log_unblock(&stream, 2 * TERM - 64));
    expect_padding(2 * TERM - 64, 64);
    assert_int_equal(stream.metadata->active_term_count, 2);

    format(2 * TERM - 64);
    claim(128);
    rj_log_write_padding(&stream, 2 * TERM - 64, 64);
    assert_true(rj_log_unblock(&stream, 2 * TERM));
    assert_int_equal(stream.metadata->raw_tails[2], rj_raw_tail(INT32_MIN, 0));
    assert_false(rj_log_unblock(&stream, 2 * TERM));
}

int run_log_tests(void)
{
    const struct CMUnitTest logs[] = {
        cmocka_unit_test(a_new_log_has_aerons_layout),
        cmocka_unit_test(a_client_checks_what_it_maps),
        cmocka_unit_test(rotation_happens_once_however_many_try),
        cmocka_unit_test(cleaning_keeps_to_its_range_and_its_term),
        cmocka_unit_test(cleaning_a_long_log_keeps_to_its_range),
        cmocka_unit_test(a_sound_log_is_not_unblocked),
        cmocka_unit_test(a_dead_publishers_claim_is_padded),
        cmocka_unit_test(a_dead_publishers_rotation_is_finished),
    };
    return cmocka_run_group_tests(logs, NULL, NULL);
}
