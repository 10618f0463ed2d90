#include "dpdk_driver/protocol/loss_filter.h"
#include "shm/log.h"
#include "tests/support/check.h"

#define STATUS_MESSAGE 3

static bool drops(struct rj_loss_filter *filter, struct rj_frame frame, int32_t length)
{
    uint8_t bytes[1 + sizeof(frame)];
    memcpy(bytes + 1, &frame, sizeof(frame));
    return rj_loss_filter_drops(filter, &(struct rj_datagram){bytes + 1, length});
}

static bool drops_data(struct rj_loss_filter *filter, int32_t session, int32_t term, int32_t offset)
{
    struct rj_frame frame = {1024, .type = RJ_FRAME_DATA, .term_offset = offset,
                             .session_id = session, .term_id = term};
    return drops(filter, frame, 1024);
}

static void nothing_is_made_when_every_kind_is_off(void **state)
{
    (void)state;
    assert_null(rj_loss_filter_create(&(struct rj_loss_config){.random.type_mask = 2}));
}

static void random_loss_keeps_to_its_rate_its_types_and_its_seed(void **state)
{
    (void)state;
    struct rj_loss_config config = {.random = {0.1, 7, 1 << RJ_FRAME_DATA}};
    struct rj_loss_filter *filter = rj_loss_filter_create(&config);
    struct rj_loss_filter *twin = rj_loss_filter_create(&config);
    int lost = 0;
    for (int i = 0; i < 10000; i++) {
        bool is_lost = drops_data(filter, 1, 1, 0);
        assert_int_equal(drops_data(twin, 1, 1, 0), is_lost);
        lost += is_lost;
        assert_false(drops(filter, (struct rj_frame){36, .type = STATUS_MESSAGE}, 36));
        assert_false(drops(filter, (struct rj_frame){32, .type = 0xffff}, 32));
        assert_false(drops(filter, (struct rj_frame){32, .type = RJ_FRAME_DATA}, 7));
    }
    assert_in_range(lost, 900, 1100);
    free(filter);
    free(twin);
}

static void a_fixed_range_is_lost_once_in_each_stream(void **state)
{
    (void)state;
    struct rj_loss_filter *filter =
        rj_loss_filter_create(&(struct rj_loss_config){.fixed = {5, 100, 3000}});
    assert_false(drops(filter, (struct rj_frame){.type = RJ_FRAME_DATA, .term_id = 5}, 32));
    for (int32_t session = 0; session < 2; session++) {
        for (int32_t offset = 0; offset < 8192; offset += 1024) {
            assert_false(drops_data(filter, session, 4, offset));
            assert_int_equal(drops_data(filter, session, 5, offset), offset < 3100);
            assert_false(drops_data(filter, session, 5, offset));
        }
    }
    free(filter);
}

static void evenly_spaced_gaps_are_lost_once(void **state)
{
    (void)state;
    struct rj_loss_filter *filter =
        rj_loss_filter_create(&(struct rj_loss_config){.gaps = {0, 4096, 100, 3}});
    for (int32_t offset = 0; offset < 32768; offset += 1024) {
        bool is_gap = offset == 4096 || offset == 8192 || offset == 12288;
        assert_int_equal(drops_data(filter, 1, 0, offset), is_gap);
        assert_false(drops_data(filter, 1, 0, offset));
    }
    assert_true(drops_data(filter, 2, 0, 4000));
    free(filter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_is_made_when_every_kind_is_off),
        cmocka_unit_test(random_loss_keeps_to_its_rate_its_types_and_its_seed),
        cmocka_unit_test(a_fixed_range_is_lost_once_in_each_stream),
        cmocka_unit_test(evenly_spaced_gaps_are_lost_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
