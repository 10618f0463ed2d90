#include "shm/broadcast.h"
#include "tests/unit/shm/groups.h"

#define CAPACITY 256

static _Alignas(8) uint8_t memory[CAPACITY + 128];
static struct rj_broadcast broadcast;
static struct rj_record header;
static char buffer[32];

static int set_up(void **state)
{
    (void)state;
    memset(memory, 0, sizeof(memory));
    rj_broadcast_init(&broadcast, memory, sizeof(memory));
    return 0;
}

static enum rj_broadcast_result read_at(int64_t *cursor)
{
    return rj_broadcast_read(&broadcast, cursor, &header, buffer, sizeof(buffer));
}

static void an_event_wraps_behind_padding(void **state)
{
    (void)state;
    int64_t cursor = CAPACITY - 8;
    assert_int_equal(read_at(&cursor), RJ_BROADCAST_EMPTY);
    assert_int_equal(rj_broadcast_write(&broadcast, cursor, 9, "hello", 5), CAPACITY + 16);
    assert_true(i32_at(memory, CAPACITY - 8) == 8 && i32_at(memory, CAPACITY - 4) == -1);
    assert_memory_equal(memory, "\15\0\0\0\11\0\0\0hello", 13);
    const int64_t trailer[] = {CAPACITY + 16, CAPACITY + 16, CAPACITY};
    assert_memory_equal(memory + CAPACITY, trailer, sizeof(trailer));

    int64_t other = cursor;
    assert_int_equal(read_at(&cursor), RJ_BROADCAST_EVENT);
    assert_true(header.type == 9 && header.length == 5 && cursor == CAPACITY + 16);
    assert_memory_equal(buffer, "hello", 5);
    assert_int_equal(read_at(&cursor), RJ_BROADCAST_EMPTY);
    assert_int_equal(rj_broadcast_read(&broadcast, &other, &header, buffer, 2), RJ_BROADCAST_EVENT);
    assert_true(header.length == 2 && other == cursor);
}

static void a_reader_is_lapped_once_the_writer_is_a_buffer_ahead(void **state)
{
    (void)state;
    for (int64_t tail = 0; tail < 3 * CAPACITY;) {
        int64_t cursor = 0;
        int64_t expected = rj_broadcast_tail_after(&broadcast, tail, 8);
        tail = rj_broadcast_write(&broadcast, tail, 1, &tail, 8);
        assert_int_equal(tail, expected);
        assert_int_equal(read_at(&cursor),
                         tail < CAPACITY ? RJ_BROADCAST_EVENT : RJ_BROADCAST_LAPPED);
        assert_int_equal(cursor, tail < CAPACITY ? 16 : 0);
    }
}

static void a_write_in_progress_laps_a_reader_too(void **state)
{
    (void)state;
    int64_t cursor = 0;
    rj_broadcast_write(&broadcast, 0, 1, "a", 1);
    broadcast.trailer->tail_intent = CAPACITY + 8;
    assert_int_equal(read_at(&cursor), RJ_BROADCAST_LAPPED);
}

static void junk_is_never_followed_out_of_the_buffer(void **state)
{
    (void)state;
    static const int32_t lengths[] = {0, 7, -16, INT32_MIN, INT32_MAX, CAPACITY + 1};
    rj_broadcast_write(&broadcast, 0, 1, "a", 1);
    for (size_t i = 0; i < RJ_COUNT_OF(lengths); i++) {
        int64_t cursor = 0;
        memcpy(memory, &lengths[i], sizeof(lengths[i]));
        assert_int_equal(read_at(&cursor), RJ_BROADCAST_LAPPED);
    }
    int64_t unaligned = 3;
    assert_int_equal(read_at(&unaligned), RJ_BROADCAST_LAPPED);
}

int run_broadcast_tests(void)
{
    const struct CMUnitTest events[] = {
        cmocka_unit_test_setup(an_event_wraps_behind_padding, set_up),
        cmocka_unit_test_setup(a_reader_is_lapped_once_the_writer_is_a_buffer_ahead, set_up),
        cmocka_unit_test_setup(a_write_in_progress_laps_a_reader_too, set_up),
        cmocka_unit_test_setup(junk_is_never_followed_out_of_the_buffer, set_up),
    };
    return cmocka_run_group_tests(events, NULL, NULL);
}
