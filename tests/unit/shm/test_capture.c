#include "shm/capture.h"
#include "tests/unit/shm/groups.h"

static struct rj_capture_ring ring;
static uint8_t packet[UINT16_MAX];

static int set_up(void **state)
{
    (void)state;
    ring.written = ring.read = ring.drops = 0;
    return 0;
}

static void write_one(int number, uint16_t length)
{
    memset(packet, number, length);
    rj_capture_write(&ring, &(struct rj_capture_record){number, length}, packet);
}

static void read_one(int number, uint16_t length)
{
    struct rj_capture_record record;
    const uint8_t *bytes = rj_capture_peek(&ring, ring.written, &record);
    assert_non_null(bytes);
    assert_int_equal(record.epoch_ns, number);
    assert_int_equal(record.length, length);
    memset(packet, number, length);
    assert_memory_equal(bytes, packet, length);
    rj_capture_consume(&ring, &record);
}

static uint16_t length_of(int number)
{
    return (uint16_t)(UINT16_MAX - number % 7 * 1001);
}

static void a_full_ring_keeps_the_oldest_through_every_wrap(void **state)
{
    (void)state;
    int next = 0;
    int oldest = 0;
    for (int64_t round = 1; round <= 300; round++) {
        for (; ring.drops < round; next++) {
            write_one(next, length_of(next));
        }
        next--;
        for (int last = oldest + 2; oldest < last; oldest++) {
            read_one(oldest, length_of(oldest));
        }
    }
    for (; oldest < next; oldest++) {
        read_one(oldest, length_of(oldest));
    }
    assert_null(rj_capture_peek(&ring, ring.written, &(struct rj_capture_record){0}));
    assert_true(ring.written > 4 * RJ_CAPTURE_CAPACITY);
}

static void junk_positions_lead_nowhere_outside(void **state)
{
    (void)state;
    static const int64_t junk[] = {-1, INT64_MIN, INT64_MAX, RJ_CAPTURE_CAPACITY - 1};
    for (size_t index = 0; index < RJ_COUNT_OF(junk); index++) {
        ring.read = ring.written = junk[index];
        write_one(1, UINT16_MAX);
        read_one(1, UINT16_MAX);
        ring.read = ring.written / 2 + 2 * RJ_CAPTURE_CAPACITY;
        write_one(2, 8);
        assert_int_equal(ring.drops, index + 1);
    }
}

int run_capture_tests(void)
{
    const struct CMUnitTest capture[] = {
        cmocka_unit_test_setup(a_full_ring_keeps_the_oldest_through_every_wrap, set_up),
        cmocka_unit_test_setup(junk_positions_lead_nowhere_outside, set_up),
    };
    return cmocka_run_group_tests(capture, NULL, NULL);
}
