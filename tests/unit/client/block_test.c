/* The edges of batches, blocks, padding, bounds and peeks. tests/client has them on real drivers.
 */
#include "tests/unit/client/fixture.h"

#define PAYLOAD (MOCK_MTU - RJ_FRAME_HEADER)
#define LONGEST (MOCK_TERM / 8)

static uint8_t bytes[LONGEST + 256];

struct tally {
    int count;
    size_t lengths[256];
    int abort_at; /* the count at which to abort, or 0 */
};

static void note(void *context, const struct rj_fragment *message)
{
    struct tally *tally = context;
    tally->lengths[tally->count++] = message->length;
}

static void note_whole(void *context, const struct rj_fragment *message)
{
    assert_true(memcmp(message->data, bytes + message->length % 256, message->length) == 0);
    note(context, message);
}

static enum rj_fragment_action note_or_abort(void *context, const struct rj_fragment *fragment)
{
    struct tally *tally = context;
    note(tally, fragment);
    return tally->count == tally->abort_at ? RJ_FRAGMENT_ABORT : RJ_FRAGMENT_CONTINUE;
}

static struct iovec message_of(size_t length)
{
    return (struct iovec){bytes + length % 256, length};
}

static int64_t offer(struct rj_publication *publication, size_t length)
{
    return rj_publication_offer(publication, message_of(length).iov_base, length);
}

static struct tally drain(struct fixture *fixture, struct rj_subscription *subscription)
{
    struct tally tally = {0};
    for (int empty_polls = 0; empty_polls < 2;) {
        empty_polls += rj_subscription_poll(subscription, note_whole, &tally, 7) == 0;
    }
    mock_work(fixture->mock);
    return tally;
}

static void send_batches(struct fixture *fixture, struct rj_publication *publication)
{
    struct rj_subscription *subscription = subscribe(fixture, 1);
    for (size_t round = 0; round < 400; round++) {
        struct iovec batch[5];
        size_t count = 1 + round % RJ_COUNT_OF(batch);
        for (size_t at = 0; at < count; at++) {
            batch[at] = message_of(at == round % 3 ? round * 11 : (round + at * 17) % 70);
        }
        int64_t position = rj_publication_offer_batch(publication, batch, count);
        assert_int_equal(position, rj_publication_position(publication));
        struct tally tally = drain(fixture, subscription);
        assert_int_equal(tally.count, count);
        for (size_t at = 0; at < count; at++) {
            assert_int_equal(tally.lengths[at], batch[at].iov_len);
        }
    }
    int64_t position = rj_publication_position(publication);
    assert_true(position > 3 * MOCK_TERM);
    struct iovec many[LONGEST / 32 + 1] = {0};
    assert_int_equal(rj_publication_offer_batch(publication, many, RJ_COUNT_OF(many)),
                     RJ_OFFER_TOO_LONG);
    assert_int_equal(rj_publication_offer_batch(publication, &(struct iovec){NULL, SIZE_MAX}, 1),
                     RJ_OFFER_TOO_LONG);
    assert_int_equal(rj_publication_offer_batch(publication, NULL, 0), position);
    assert_true(rj_publication_offer_batch(publication, many, RJ_COUNT_OF(many) - 1) > position);
    assert_int_equal(drain(fixture, subscription).count, LONGEST / 32);
}

static void batches_pass_through_an_exclusive_publication(void **state)
{
    send_batches(*state, publish(*state, 1));
}

static void batches_pass_through_a_shared_publication(void **state)
{
    struct fixture *fixture = *state;
    send_batches(fixture,
                 rj_client_add_publication(fixture->client, "aeron:ipc", 1, TIMEOUT, NULL));
}

static void check_offsets(void *context, const struct rj_block *block)
{
    for (size_t at = 0; at < block->length; ++*(int *)context) {
        const struct rj_frame *frame = (const struct rj_frame *)((const uint8_t *)block->data + at);
        assert_int_equal(frame->term_offset, (size_t)block->term_offset + at);
        assert_int_equal(frame->session_id, block->session_id);
        assert_int_equal(frame->stream_id, block->stream_id);
        at += (size_t)rj_align(frame->length, RJ_FRAME_ALIGNMENT);
    }
}

static void each_frame_of_a_batch_has_its_own_header(void **state)
{
    struct rj_publication *publication = publish(*state, 1);
    struct rj_subscription *subscription = subscribe(*state, 1);
    struct iovec batch[] = {message_of(PAYLOAD + 1), message_of(5), message_of(2 * PAYLOAD)};
    assert_true(offer(publication, 1) > 0 && rj_publication_offer_batch(publication, batch, 3) > 0);
    int frames = 0;
    rj_subscription_poll_blocks(subscription, check_offsets, &frames, MOCK_TERM);
    assert_int_equal(frames, 6);
}

static void a_batch_that_is_held_back_writes_nothing(void **state)
{
    struct fixture *fixture = *state;
    struct rj_publication *publication = publish(fixture, 1);
    struct iovec batch[] = {message_of(1), message_of(2)};
    struct rj_claim claims[2] = {{.length = 1}, {.length = PAYLOAD + 1}};
    assert_int_equal(rj_publication_offer_batch(publication, batch, 2), RJ_OFFER_NOT_CONNECTED);
    assert_int_equal(rj_publication_claim_batch(publication, claims, 1), RJ_OFFER_NOT_CONNECTED);
    assert_int_equal(rj_publication_append_padding(publication, 1), RJ_OFFER_NOT_CONNECTED);
    assert_int_equal(rj_publication_claim_batch(publication, claims, 2), RJ_OFFER_TOO_LONG);
    assert_int_equal(rj_publication_append_padding(publication, LONGEST + 1), RJ_OFFER_TOO_LONG);
    assert_int_equal(rj_publication_position(publication), 0);
    rj_client_close(fixture->client);
    assert_int_equal(rj_publication_offer_batch(publication, batch, 2), RJ_OFFER_CLOSED);
    assert_int_equal(rj_publication_claim_batch(publication, claims, 1), RJ_OFFER_CLOSED);
}

static void the_claims_of_a_batch_can_end_apart(void **state)
{
    struct fixture *fixture = *state;
    struct rj_publication *publication = publish(fixture, 1);
    struct rj_subscription *subscription = subscribe(fixture, 1);
    struct rj_claim claims[] = {{.length = 0}, {.length = 40}, {.length = PAYLOAD}};
    assert_int_equal(rj_publication_claim_batch(publication, claims, 3), 32 + 96 + MOCK_MTU);
    memcpy(claims[2].data, message_of(PAYLOAD).iov_base, PAYLOAD);
    rj_claim_commit(&claims[2]);
    rj_claim_abort(&claims[1]);
    assert_int_equal(drain(fixture, subscription).count, 0);
    rj_claim_commit(&claims[0]);
    struct tally tally = drain(fixture, subscription);
    assert_int_equal(tally.count, 2);
    assert_int_equal(tally.lengths[1], PAYLOAD);
}

static void relay(void *publication, const struct rj_block *block)
{
    const struct rj_frame *first = block->data;
    assert_int_equal(block->is_padding, first->type == RJ_FRAME_PAD);
    assert_int_equal(block->term_offset, first->term_offset);
    assert_int_equal(block->term_id, first->term_id);
    assert_int_equal(rj_publication_offer_block(publication, block->data, block->length),
                     block->position);
}

static void blocks_relay_a_stream_with_its_positions(void **state)
{
    struct fixture *fixture = *state;
    struct rj_publication *source = publish(fixture, 1);
    struct rj_publication *copy = publish(fixture, 2);
    struct rj_subscription *recorder = subscribe(fixture, 1);
    struct rj_subscription *reader = subscribe(fixture, 2);
    for (size_t length = 0; length < 3000; length += 13) {
        assert_true(offer(source, length) > 0);
        assert_true(rj_publication_append_padding(source, length % 100) > 0);
        assert_true(offer(source, 9) > 0);
        while (rj_subscription_poll_blocks(recorder, relay, copy, 1 + (int)length) > 0) {
        }
        assert_int_equal(rj_publication_position(copy), rj_publication_position(source));
        struct tally tally = drain(fixture, reader);
        assert_int_equal(tally.count, 2);
        assert_int_equal(tally.lengths[0], length);
    }
    assert_true(rj_publication_position(copy) > 3 * MOCK_TERM);
}

static void a_block_that_does_not_continue_the_stream_is_refused(void **state)
{
    struct fixture *fixture = *state;
    struct rj_publication *publication = publish(fixture, 1);
    struct rj_publication *shared =
        rj_client_add_publication(fixture->client, "aeron:ipc", 1, TIMEOUT, NULL);
    subscribe(fixture, 1);
    static struct rj_frame block[2 * MOCK_MTU / RJ_FRAME_HEADER];
    const struct rj_frame good = {.length = 32,
                                  .flags = RJ_FRAME_FLAGS_WHOLE,
                                  .type = RJ_FRAME_DATA,
                                  .term_offset = 32,
                                  .term_id = rj_publication_initial_term_id(publication)};
    block[0] = good;
    block[0].term_offset = 0;
    struct rj_frame bad[] = {good, good, good, good, good, good};
    bad[0].length = 31;
    bad[1].length = 33;
    bad[2].term_id++;
    bad[3].term_offset = 0;
    bad[4].type = 5;
    bad[5].version = 1;
    for (size_t at = 0; at < RJ_COUNT_OF(bad); at++) {
        block[1] = bad[at];
        assert_int_equal(rj_publication_offer_block(publication, block, 64), RJ_OFFER_INVALID);
    }
    block[1] = good;
    block[1].length = MOCK_MTU + 32;
    assert_int_equal(rj_publication_offer_block(publication, block, MOCK_MTU + 64),
                     RJ_OFFER_INVALID);
    block[1] = good;
    assert_int_equal(rj_publication_offer_block(publication, block, 0), RJ_OFFER_INVALID);
    assert_int_equal(rj_publication_offer_block(publication, block, 63), RJ_OFFER_INVALID);
    assert_int_equal(rj_publication_offer_block(publication, block, SIZE_MAX), RJ_OFFER_INVALID);
    assert_int_equal(rj_publication_offer_block(shared, block, 64), RJ_OFFER_INVALID);
    assert_int_equal(rj_publication_offer_block(publication, block, 64), 64);
}

/* As when its log is cleaned under an untethered subscriber. Here the offer itself does it: the
 * block's second header lies where its first is written. */
static void a_block_that_changes_under_the_offer_ends_in_padding(void **state)
{
    struct fixture *fixture = *state;
    struct rj_publication *publication = publish(fixture, 1);
    struct rj_subscription *subscription = subscribe(fixture, 1);
    int64_t start = offer(publication, 32);
    assert_int_equal(drain(fixture, subscription).count, 1);
    const struct rj_log *log = &mock_first(fixture->mock, MOCK_PUBLICATION)->log;
    struct rj_frame *block = rj_log_frame(log, start - RJ_FRAME_HEADER);
    for (int32_t at = 0; at < 2; at++) {
        block[at] = (struct rj_frame){.length = 32 + 32 * at,
                                      .flags = RJ_FRAME_FLAGS_WHOLE,
                                      .type = RJ_FRAME_DATA,
                                      .term_offset = (int32_t)start + 32 * at,
                                      .term_id = log->initial_term_id};
    }
    assert_int_equal(rj_publication_offer_block(publication, block, 96), RJ_OFFER_INVALID);
    assert_int_equal(rj_publication_position(publication), start + 96);
    assert_true(offer(publication, 9) > 0);
    struct tally tally = drain(fixture, subscription);
    assert_int_equal(tally.count, 2);
    assert_int_equal(tally.lengths[1], 9);
}

static void a_peek_ends_on_a_whole_message_and_consumes_nothing(void **state)
{
    struct fixture *fixture = *state;
    struct rj_publication *publication = publish(fixture, 1);
    struct rj_image *image = rj_subscription_image_at(subscribe(fixture, 1), 0);
    int64_t first = offer(publication, 100);
    int64_t second = offer(publication, PAYLOAD + 1);
    struct tally tally = {.abort_at = 3};
    assert_int_equal(rj_image_peek(image, 0, note_or_abort, &tally, INT64_MAX), first);
    assert_int_equal(rj_image_peek(image, 0, note_or_abort, &tally, first + 1), first);
    assert_int_equal(rj_image_peek(image, first, note_or_abort, &tally, INT64_MAX), second);
    assert_int_equal(tally.count, 7);
    assert_int_equal(rj_image_position(image), 0);

    const int64_t impossible[] = {-32, 1, 32, second + 32, INT64_MAX, INT64_MIN};
    for (size_t at = 0; at < RJ_COUNT_OF(impossible); at++) {
        assert_int_equal(rj_image_peek(image, impossible[at], note_or_abort, &tally, INT64_MAX),
                         -1);
        assert_false(rj_image_set_position(image, impossible[at]));
    }
    assert_true(rj_image_set_position(image, first));
    assert_false(rj_image_set_position(image, 0));
    assert_int_equal(rj_counter_get(mock_first(fixture->mock, MOCK_IMAGE)->counter), first);

    /* A bound in the middle of a message leaves it to be finished by a later poll. */
    tally = (struct tally){0};
    assert_int_equal(rj_image_poll_bounded(image, note_whole, &tally, first, 10), 0);
    assert_int_equal(rj_image_poll_bounded(image, note_whole, &tally, first + 1, 10), 1);
    assert_int_equal(tally.count, 0);
    assert_int_equal(rj_image_poll_bounded_controlled(image, note_or_abort, &tally, second, 10), 1);
    assert_int_equal(tally.lengths[0], PAYLOAD + 1);
}

static void a_peek_goes_on_into_the_next_term(void **state)
{
    struct fixture *fixture = *state;
    struct rj_publication *publication = publish(fixture, 1);
    struct rj_image *image = rj_subscription_image_at(subscribe(fixture, 1), 0);
    for (int round = 0; round < 100; round++) {
        struct tally tally = {0};
        int64_t end = offer(publication, 3000);
        assert_int_equal(
            rj_image_peek(image, rj_image_position(image), note_or_abort, &tally, INT64_MAX), end);
        assert_int_equal(tally.count, 3);
        assert_true(rj_image_set_position(image, end));
        mock_work(fixture->mock);
    }
}

int run_block_tests(void)
{
    for (size_t at = 0; at < sizeof(bytes); at++) {
        bytes[at] = (uint8_t)(at % 251);
    }
    const struct CMUnitTest tests[] = {
        TEST(batches_pass_through_an_exclusive_publication),
        TEST(batches_pass_through_a_shared_publication),
        TEST(each_frame_of_a_batch_has_its_own_header),
        TEST(a_batch_that_is_held_back_writes_nothing),
        TEST(the_claims_of_a_batch_can_end_apart),
        TEST(blocks_relay_a_stream_with_its_positions),
        TEST(a_block_that_does_not_continue_the_stream_is_refused),
        TEST(a_block_that_changes_under_the_offer_ends_in_padding),
        TEST(a_peek_ends_on_a_whole_message_and_consumes_nothing),
        TEST(a_peek_goes_on_into_the_next_term),
    };
    return cmocka_run_group_tests_name("blocks", tests, NULL, NULL);
}
