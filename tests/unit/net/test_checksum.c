#include "dpdk_driver/net/checksum.h"
#include "tests/unit/net/rig.h"

/* The buffers are exact, so that a sanitizer sees any step past their ends. */
static void check_all(const uint8_t *bytes, size_t length, size_t misalignment)
{
    uint16_t expected = htons(wire_sum(0, bytes, length));
    uint8_t *from = malloc(misalignment + length + 1);
    uint8_t *to = malloc(length + 2);
    assert_true(from != NULL && to != NULL);
    uint8_t *source = memcpy(from + misalignment + 1, bytes, length);
    for (int rank = 0; rj_checksummer(rank) != NULL; rank++) {
        const struct rj_checksummer *checksummer = rj_checksummer(rank);
        memset(to, 0x5a, length + 2);
        assert_int_equal(rj_checksum_fold(checksummer->sum(source, length)), expected);
        assert_int_equal(rj_checksum_fold(checksummer->copy(to + 1, source, length)), expected);
        assert_true(memcmp(to + 1, bytes, length) == 0);
        assert_true(to[0] == 0x5a && to[length + 1] == 0x5a);
    }
    free(from);
    free(to);
}

static void every_variant_matches_the_reference(void **state)
{
    (void)state;
    assert_non_null(rj_checksummer(0));
    for (size_t length = 0; length <= 1500; length++) {
        for (size_t misalignment = 0; misalignment < 4; misalignment++) {
            check_all(wire_pattern() + length, length, misalignment * 5);
        }
    }
}

static void the_longest_input_does_not_overflow(void **state)
{
    (void)state;
    static uint8_t bytes[UINT16_MAX];
    static const uint8_t fills[] = {0, 0x80, 0xfe, 0xff};
    for (size_t index = 0; index < RJ_COUNT_OF(fills); index++) {
        memset(bytes, fills[index], sizeof(bytes));
        check_all(bytes, sizeof(bytes), 0);
    }
    check_all(wire_pattern(), UINT16_MAX, 0);
}

static void folding_carries_round(void **state)
{
    (void)state;
    assert_int_equal(rj_checksum_fold(0), 0);
    assert_int_equal(rj_checksum_fold(0x1ffff), 1);
    assert_int_equal(rj_checksum_fold(UINT64_C(0x1ffffffff)), 1);
    assert_int_equal(rj_checksum_fold(UINT64_C(0xffffffff00000002)), 2);
    assert_int_equal(rj_checksum_fold(UINT64_MAX), 0xffff);
}

int run_checksum_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_variant_matches_the_reference),
        cmocka_unit_test(the_longest_input_does_not_overflow),
        cmocka_unit_test(folding_carries_round),
    };
    return cmocka_run_group_tests_name("checksum", tests, NULL, NULL);
}
