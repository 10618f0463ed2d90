/* Frames: from a log to a datagram, and from a datagram to a log. */
#include "dpdk_driver/protocol/batch.h"
#include "tests/support/check.h"

#define TERM RJ_TERM_MIN
#define MTU 256

struct logs {
    struct rj_log sent;
    struct rj_log received;
};

static void make_log(struct rj_log *log)
{
    int64_t length = rj_log_file_length(TERM, RJ_PAGE_MIN);
    struct rj_log_metadata metadata = {
        .term_length = TERM, .mtu = MTU, .initial_term_id = INT32_MAX};
    rj_log_format(log, calloc(1, (size_t)length), length, &metadata, 0);
}

static int set_up(void **state)
{
    static struct logs logs;
    make_log(&logs.sent);
    make_log(&logs.received);
    *state = &logs;
    return 0;
}

static int tear_down(void **state)
{
    struct logs *logs = *state;
    free(logs->sent.terms);
    free(logs->received.terms);
    return 0;
}

/* Returns the position after it. */
static int64_t append(const struct rj_log *log, int64_t position, int32_t payload)
{
    struct rj_frame *frame = rj_log_frame(log, position);
    rj_log_write_padding(log, position, RJ_FRAME_HEADER + payload);
    frame->type = RJ_FRAME_DATA;
    memset(frame + 1, (int)(1 + position / RJ_FRAME_ALIGNMENT), (size_t)payload);
    return position + rj_align(frame->length, RJ_FRAME_ALIGNMENT);
}

static const uint8_t *bytes_at(const struct rj_log *log, int64_t position)
{
    return (const uint8_t *)rj_log_frame(log, position);
}

static void whole_frames_are_cut_to_the_mtu_and_the_limit(void **state)
{
    const struct rj_log *log = &((struct logs *)*state)->sent;
    struct rj_batch batch;
    assert_int_equal(rj_batch_cut(&batch, log, 0, TERM), RJ_BATCH_NO_MORE);
    assert_int_equal(batch.length, 0);
    append(log, append(log, append(log, 0, 33), 64), 64);
    assert_int_equal(rj_batch_cut(&batch, log, 0, TERM), RJ_BATCH_FULL);
    assert_int_equal(batch.length, 192);
    assert_int_equal(rj_batch_cut(&batch, log, 0, 191), RJ_BATCH_FULL);
    assert_int_equal(batch.length, 96);
    assert_int_equal(rj_batch_cut(&batch, log, 0, -5), RJ_BATCH_FULL);
    assert_int_equal(batch.length, 0);
    assert_int_equal(rj_batch_cut(&batch, log, 192, TERM), RJ_BATCH_NO_MORE);
    assert_int_equal(batch.span, 96);
}

static void only_the_header_of_padding_travels(void **state)
{
    const struct logs *logs = *state;
    int64_t start = TERM - 4096;
    rj_log_write_padding(&logs->sent, append(&logs->sent, start, 0), 4096 - 32);
    struct rj_batch cut;
    struct rj_batch checked;
    rj_batch_cut(&cut, &logs->sent, start, 64);
    assert_int_equal(cut.length, 64);
    assert_int_equal(cut.span, 4096);
    assert_true(rj_batch_check(&checked, &logs->received, (int32_t)start,
                               bytes_at(&logs->sent, start), 64));
    assert_int_equal(checked.span, 4096);
    assert_false(rj_batch_check(&checked, &logs->received, (int32_t)start,
                                bytes_at(&logs->sent, start), 96));
}

static void junk_in_a_log_is_never_sent(void **state)
{
    const struct rj_log *log = &((struct logs *)*state)->sent;
    struct rj_frame *second = rj_log_frame(log, append(log, 0, 8));
    const int32_t lengths[] = {1, 31, MTU + 1, TERM, INT32_MAX};
    for (size_t index = 0; index < RJ_COUNT_OF(lengths); index++) {
        *second = (struct rj_frame){.length = lengths[index], .type = RJ_FRAME_DATA};
        struct rj_batch batch;
        assert_int_equal(rj_batch_cut(&batch, log, 0, TERM), RJ_BATCH_DAMAGED);
        assert_int_equal(batch.length, 64);
    }
}

static void a_frame_as_long_as_the_longest_term_is_refused(void **state)
{
    (void)state;
    const struct rj_log log = {.term_length = 1 << 30, .mtu = 1408};
    const struct rj_frame frame = {.length = 1 << 30, .type = RJ_FRAME_DATA};
    struct rj_batch batch;
    assert_false(rj_batch_check(&batch, &log, 0, (const uint8_t *)&frame, sizeof(frame)));
}

static void a_datagram_is_checked_to_its_last_frame(void **state)
{
    const struct logs *logs = *state;
    const uint8_t *datagram = bytes_at(&logs->sent, 0);
    struct rj_frame *second = rj_log_frame(&logs->sent, 64);
    struct rj_batch batch;
    append(&logs->sent, append(&logs->sent, 0, 32), 32);
    assert_true(rj_batch_check(&batch, &logs->received, 0, datagram, 128));
    assert_false(rj_batch_check(&batch, &logs->received, 0, datagram, 96));
    assert_false(rj_batch_check(&batch, &logs->received, 0, datagram, 127));
    assert_false(rj_batch_check(&batch, &logs->received, 32, datagram, 128));

    const struct rj_frame sound = *second;
    const struct rj_frame faults[] = {
        {.length = 65, .type = RJ_FRAME_DATA, .term_offset = 64},
        {.length = 0, .type = RJ_FRAME_DATA, .term_offset = 64},
        {.length = -64, .type = RJ_FRAME_DATA, .term_offset = 64},
        {.length = 64, .type = RJ_FRAME_SETUP, .term_offset = 64},
        {.length = 64, .type = RJ_FRAME_DATA, .term_offset = 96},
        {.length = TERM, .type = RJ_FRAME_PAD, .term_offset = 64},
    };
    for (size_t index = 0; index < RJ_COUNT_OF(faults); index++) {
        *second = faults[index];
        assert_false(rj_batch_check(&batch, &logs->received, 0, datagram, 128));
    }
    *second = sound;
}

static void the_first_copy_of_each_frame_wins(void **state)
{
    const struct logs *logs = *state;
    append(&logs->sent, append(&logs->sent, append(&logs->sent, 0, 32), 32), 32);
    rj_batch_insert(&logs->received, 0, bytes_at(&logs->sent, 0), 64, 0, NULL);
    rj_log_frame(&logs->sent, 0)->reserved_value = 99;
    /* Another path has batched the same frames differently. */
    rj_batch_insert(&logs->received, 0, bytes_at(&logs->sent, 0), 192, 0, NULL);
    assert_int_equal(rj_log_frame(&logs->received, 0)->reserved_value, 0);
    assert_memory_equal(bytes_at(&logs->received, 64), bytes_at(&logs->sent, 64), 128);
}

static void nothing_is_written_behind_the_complete_position(void **state)
{
    const struct logs *logs = *state;
    append(&logs->sent, append(&logs->sent, 0, 32), 32);
    rj_batch_insert(&logs->received, 0, bytes_at(&logs->sent, 0), 128, 64, NULL);
    assert_int_equal(rj_log_frame(&logs->received, 0)->length, 0);
    assert_int_equal(rj_log_frame(&logs->received, 64)->length, 64);
}

static void a_stamp_stays_inside_the_first_message(void **state)
{
    const struct logs *logs = *state;
    append(&logs->sent, append(&logs->sent, 0, 16), 32);
    struct rj_stamps stamps = {.offsets = {RJ_TIMESTAMP_RESERVED, 9}, .epoch_ns = {1234, -1}};
    rj_batch_insert(&logs->received, 0, bytes_at(&logs->sent, 0), 128, 0, &stamps);
    assert_int_equal(rj_log_frame(&logs->received, 0)->reserved_value, 1234);
    assert_memory_equal(bytes_at(&logs->received, 32), bytes_at(&logs->sent, 32), 96);
}

static void short_and_lying_control_frames_are_refused(void **state)
{
    (void)state;
    union rj_wire_frame frame;
    struct rj_status_frame status = {.header = RJ_WIRE_HEADER(RJ_FRAME_STATUS, 0, sizeof(status)),
                                     .group_tag = 5};
    assert_true(rj_wire_read(&frame, (const uint8_t *)&status, sizeof(status)));
    assert_true(rj_status_has_group_tag(&frame.status));
    assert_int_equal(frame.status.group_tag, 5);
    for (int32_t length = 0; length < (int32_t)sizeof(status); length++) {
        assert_false(rj_wire_read(&frame, (const uint8_t *)&status, length));
    }
    status.header.version = 1;
    assert_false(rj_wire_read(&frame, (const uint8_t *)&status, sizeof(status)));
    struct rj_error_frame error = {.header = RJ_WIRE_HEADER(RJ_FRAME_ERROR, 0, sizeof(error)),
                                   .text_length = 1};
    assert_false(rj_wire_read(&frame, (const uint8_t *)&error, sizeof(error)));
}

#define LOG_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        LOG_TEST(whole_frames_are_cut_to_the_mtu_and_the_limit),
        LOG_TEST(only_the_header_of_padding_travels),
        LOG_TEST(junk_in_a_log_is_never_sent),
        LOG_TEST(a_datagram_is_checked_to_its_last_frame),
        LOG_TEST(a_frame_as_long_as_the_longest_term_is_refused),
        LOG_TEST(the_first_copy_of_each_frame_wins),
        LOG_TEST(nothing_is_written_behind_the_complete_position),
        LOG_TEST(a_stamp_stays_inside_the_first_message),
        cmocka_unit_test(short_and_lying_control_frames_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
