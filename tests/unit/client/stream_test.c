/* The data path: offers, claims, polls, reassembly and images. */
#include "tests/unit/client/fixture.h"

#define PAYLOAD (MOCK_MTU - RJ_FRAME_HEADER)
#define LONGEST (MOCK_TERM / 8)

struct inbox {
    int count;
    struct rj_fragment last;
    uint8_t bytes[LONGEST];
    enum rj_fragment_action action;
    struct rj_subscription *to_close;
};

static void keep(void *context, const struct rj_fragment *message)
{
    struct inbox *inbox = context;
    if (inbox->to_close != NULL) {
        assert_true(rj_subscription_close(inbox->to_close, TIMEOUT, NULL));
    }
    inbox->count++;
    inbox->last = *message;
    memcpy(inbox->bytes, message->data, message->length);
}

static enum rj_fragment_action keep_and_act(void *context, const struct rj_fragment *message)
{
    keep(context, message);
    return ((struct inbox *)context)->action;
}

static const uint8_t *pattern(size_t start)
{
    static uint8_t bytes[2 * LONGEST];
    if (bytes[1] == 0) {
        for (size_t at = 0; at < sizeof(bytes); at++) {
            bytes[at] = (uint8_t)(at % 251);
        }
    }
    return bytes + start % 251;
}

static void drain(struct rj_subscription *subscription, struct inbox *inbox)
{
    /* A poll that only passes a term's padding returns 0 too. */
    for (int empty_polls = 0; empty_polls < 2;) {
        empty_polls += rj_subscription_poll(subscription, keep, inbox, 2) == 0;
    }
}

static void send_every_length(struct fixture *fixture, struct rj_publication *publication)
{
    struct rj_subscription *subscription = subscribe(fixture, 1);
    struct inbox inbox = {0};
    for (size_t length = 0; length <= LONGEST; length++) {
        size_t cut = length / 3;
        struct iovec parts[] = {{(void *)pattern(length), cut},
                                {NULL, 0},
                                {(void *)(pattern(length) + cut), length - cut}};
        for (int64_t is_vector = 0; is_vector <= 1; is_vector++) {
            int64_t position = is_vector
                                   ? rj_publication_offer_vector(publication, parts, 3, 1)
                                   : rj_publication_offer(publication, pattern(length), length);
            inbox.count = 0;
            drain(subscription, &inbox);
            assert_int_equal(inbox.count, 1);
            assert_int_equal(inbox.last.position, position);
            assert_int_equal(inbox.last.length, length);
            assert_int_equal(inbox.last.reserved_value, is_vector);
            assert_true(inbox.last.is_first && inbox.last.is_last);
            assert_true(memcmp(inbox.bytes, pattern(length), length) == 0);
            assert_int_equal(rj_publication_position(publication), position);
            mock_work(fixture->mock);
        }
    }
    assert_int_equal(inbox.last.session_id, rj_publication_session_id(publication));
    assert_int_equal(rj_publication_offer(publication, pattern(0), LONGEST + 1), RJ_OFFER_TOO_LONG);
    struct iovec huge[] = {{NULL, SIZE_MAX}, {NULL, 2}};
    assert_int_equal(rj_publication_offer_vector(publication, huge, 2, 0), RJ_OFFER_TOO_LONG);
}

static void every_length_passes_through_an_exclusive_publication(void **state)
{
    send_every_length(*state, publish(*state, 1));
}

static void every_length_passes_through_a_shared_publication(void **state)
{
    struct fixture *fixture = *state;
    send_every_length(fixture,
                      rj_client_add_publication(fixture->client, "aeron:ipc", 1, TIMEOUT, NULL));
}

static void an_offer_says_why_it_was_held_back(void **state)
{
    struct fixture *fixture = *state;
    struct rj_client *client = fixture->client;
    struct rj_publication *publications[] = {
        rj_client_add_publication(client, "last-term", 0, TIMEOUT, NULL),
        rj_client_add_exclusive_publication(client, "last-term", 1, TIMEOUT, NULL),
    };
    for (int32_t at = 0; at < 2; at++) {
        struct rj_publication *publication = publications[at];
        assert_int_equal(rj_publication_offer(publication, "", 0), RJ_OFFER_NOT_CONNECTED);
        struct rj_subscription *subscription = subscribe(fixture, at);
        assert_true(rj_publication_is_connected(publication));
        int64_t result;
        while ((result = rj_publication_offer(publication, pattern(0), 1000)) > 0) {
        }
        assert_int_equal(result, RJ_OFFER_BACK_PRESSURED);
        assert_true(rj_publication_position(publication) >= rj_publication_limit(publication));
        struct inbox inbox = {0};
        do {
            drain(subscription, &inbox);
            mock_work(fixture->mock);
        } while ((result = rj_publication_offer(publication, pattern(0), 1000)) > 0);
        assert_int_equal(result, RJ_OFFER_MAX_POSITION);
        assert_int_equal(rj_publication_offer(publication, "", 0), RJ_OFFER_MAX_POSITION);
        assert_int_equal(inbox.count, MOCK_TERM / 1056);
    }
}

static void a_claim_holds_readers_until_it_ends(void **state)
{
    struct rj_publication *publication = publish(*state, 1);
    struct rj_subscription *subscription = subscribe(*state, 1);
    struct inbox inbox = {0};
    struct rj_claim aborted;
    struct rj_claim committed;
    assert_int_equal(rj_publication_claim(publication, PAYLOAD + 1, &aborted), RJ_OFFER_TOO_LONG);
    assert_int_equal(rj_publication_claim(publication, PAYLOAD, &aborted), MOCK_MTU);
    assert_int_equal(rj_publication_claim(publication, 2, &committed), MOCK_MTU + 64);
    memcpy(committed.data, "h", 2);
    committed.reserved_value = -9;
    rj_claim_commit(&committed);
    assert_int_equal(rj_subscription_poll(subscription, keep, &inbox, 10), 0);
    rj_claim_abort(&aborted);
    assert_int_equal(rj_subscription_poll(subscription, keep, &inbox, 10), 1);
    assert_string_equal((char *)inbox.bytes, "h");
    assert_int_equal(inbox.last.reserved_value, -9);
}

static void a_controlled_poll_obeys_its_handler(void **state)
{
    struct fixture *fixture = *state;
    struct rj_publication *publication = publish(fixture, 1);
    struct rj_subscription *subscription = subscribe(fixture, 1);
    const struct rj_counter *position = mock_first(fixture->mock, MOCK_IMAGE)->counter;
    int64_t end = rj_publication_offer(publication, pattern(5), 3000);
    rj_publication_offer(publication, "a", 1);
    rj_publication_offer(publication, "b", 1);

    struct inbox inbox = {.action = RJ_FRAGMENT_ABORT};
    assert_int_equal(rj_subscription_poll_controlled(subscription, keep_and_act, &inbox, 10), 2);
    assert_int_equal(rj_subscription_poll_controlled(subscription, keep_and_act, &inbox, 10), 0);
    inbox.action = RJ_FRAGMENT_BREAK;
    assert_int_equal(rj_subscription_poll_controlled(subscription, keep_and_act, &inbox, 10), 1);
    assert_int_equal(inbox.count, 3);
    assert_int_equal(inbox.last.length, 3000);
    assert_memory_equal(inbox.bytes, pattern(5), 3000);
    assert_int_equal(position->value, end);
    inbox.action = RJ_FRAGMENT_COMMIT;
    assert_int_equal(rj_subscription_poll_controlled(subscription, keep_and_act, &inbox, 10), 2);
    assert_int_equal(position->value, end + 128);
}

static void a_message_whose_start_was_missed_is_dropped(void **state)
{
    struct rj_publication *publication = publish(*state, 1);
    struct rj_image *image = rj_subscription_image_at(subscribe(*state, 1), 0);
    struct inbox inbox = {0};
    rj_publication_offer(publication, pattern(0), 3000);
    rj_publication_offer(publication, "a", 1);
    assert_int_equal(rj_image_poll_fragments(image, keep_and_act, &inbox, 1), 1);
    assert_true(inbox.last.is_first && !inbox.last.is_last);
    assert_int_equal(inbox.last.length, PAYLOAD);
    assert_int_equal(rj_image_poll(image, keep, &inbox, 10), 3);
    assert_int_equal(inbox.count, 2);
    assert_int_equal(inbox.last.length, 1);
    rj_image_release(image);
}

static void images_are_served_in_turn_and_reassembled_apart(void **state)
{
    struct rj_subscription *subscription = subscribe(*state, 1);
    struct rj_publication *publications[] = {publish(*state, 1), publish(*state, 1)};
    mock_work(((struct fixture *)*state)->mock);
    struct inbox inbox = {0};
    for (size_t at = 0; at < 2; at++) {
        assert_true(rj_publication_offer(publications[at], pattern(at), 2000) > 0);
    }
    rj_subscription_poll(subscription, keep, &inbox, 1);
    rj_subscription_poll(subscription, keep, &inbox, 1);
    assert_int_equal(inbox.count, 0);
    for (size_t at = 0; at < 2; at++) {
        rj_subscription_poll(subscription, keep, &inbox, 1);
        assert_int_equal(inbox.last.session_id, rj_publication_session_id(publications[at]));
        assert_memory_equal(inbox.bytes, pattern(at), 2000);
    }
}

static void impossible_lengths_are_reported_and_never_followed(void **state)
{
    struct fixture *fixture = *state;
    struct rj_publication *publication = publish(fixture, 1);
    struct rj_subscription *subscription = subscribe(fixture, 1);
    const struct rj_log *log = &mock_first(fixture->mock, MOCK_PUBLICATION)->log;
    struct inbox inbox = {0};
    int64_t end = 0;
    for (int at = 0; at < 8; at++) {
        struct rj_frame *frame = rj_log_frame(log, end);
        end = rj_publication_offer(publication, pattern(0), PAYLOAD);
        frame->flags = at == 0 ? RJ_FRAME_FLAG_BEGIN : at == 7 ? RJ_FRAME_FLAG_END : 0;
    }
    drain(subscription, &inbox);
    run_for(fixture, 11);
    assert_contains(fixture->noticed_error.message, "was skipped");

    const int32_t lengths[] = {1, 31, MOCK_TERM, INT32_MAX};
    for (size_t at = 0; at < RJ_COUNT_OF(lengths); at++) {
        *rj_log_frame(log, end) = (struct rj_frame){.length = lengths[at],
                                                    .flags = RJ_FRAME_FLAGS_WHOLE,
                                                    .type = RJ_FRAME_DATA,
                                                    .term_id = rj_log_term_id(log, end)};
        assert_int_equal(rj_subscription_poll(subscription, keep, &inbox, 10), 0);
    }
    run_for(fixture, 11);
    assert_int_equal(inbox.count, 0);
    assert_int_equal(fixture->notices[RJ_NOTICE_ERROR], 2);
    assert_contains(fixture->noticed_error.message, "impossible length");
}

static void the_middle_of_a_later_message_is_reported_as_a_lap(void **state)
{
    struct fixture *fixture = *state;
    publish(fixture, 1);
    struct rj_subscription *subscription = subscribe(fixture, 1);
    const struct rj_log *log = &mock_first(fixture->mock, MOCK_PUBLICATION)->log;
    memset(rj_log_frame(log, 0), 'x', RJ_FRAME_HEADER);
    assert_int_equal(rj_subscription_poll(subscription, keep, &(struct inbox){0}, 10), 0);
    run_for(fixture, 11);
    assert_contains(fixture->noticed_error.message, "lapped");
}

static void an_image_tells_how_it_ended_and_is_then_unmapped(void **state)
{
    struct fixture *fixture = *state;
    struct rj_subscription *subscription = subscribe(fixture, 1);
    struct rj_publication *publication = publish(fixture, 1);
    struct rj_image *image =
        rj_subscription_image_of_session(subscription, rj_publication_session_id(publication));
    struct inbox inbox = {0};
    assert_string_equal(rj_image_source(image), "aeron:ipc");
    assert_int_equal(rj_image_end_position(image), INT64_MAX);
    rj_publication_offer(publication, "a", 1);
    drain(subscription, &inbox);
    assert_ptr_equal(inbox.last.image, image);
    rj_publication_offer(publication, "b", 1);

    assert_true(rj_publication_revoke(publication, TIMEOUT, NULL));
    run_for(fixture, 100);
    assert_ptr_equal(fixture->last[RJ_NOTICE_IMAGE_UNAVAILABLE].image, image);
    assert_true(rj_image_is_closed(image) && rj_image_is_revoked(image));
    assert_false(rj_image_is_end_of_stream(image));
    assert_int_equal(rj_image_position(image), 64);
    assert_int_equal(rj_image_poll(image, keep, &inbox, 10), 0);
    assert_int_equal(fixture->mock->mapped, 2);
    rj_image_release(image);
    assert_int_equal(fixture->mock->mapped, 1);
}

static void a_handler_may_close_its_subscription(void **state)
{
    struct fixture *fixture = *state;
    struct inbox inbox = {.to_close = subscribe(fixture, 1)};
    struct rj_publication *publication = publish(fixture, 1);
    rj_publication_offer(publication, "a", 1);
    rj_publication_offer(publication, "b", 1);
    assert_int_equal(rj_subscription_poll(inbox.to_close, keep, &inbox, 10), 1);
    assert_true(rj_publication_close(publication, TIMEOUT, NULL));
    run_for(fixture, 11);
    assert_int_equal(fixture->notices[RJ_NOTICE_IMAGE_AVAILABLE], 0);
    assert_int_equal(fixture->mock->mapped, 1);
}

static void a_rejection_reaches_the_publisher(void **state)
{
    struct fixture *fixture = *state;
    struct rj_publication *publication = publish(fixture, 1);
    struct rj_image *image = rj_subscription_image_at(subscribe(fixture, 1), 0);
    assert_int_equal(rj_publication_rejections(publication, NULL), 0);
    assert_true(rj_image_reject(image, "wrong %s schema", TIMEOUT, NULL));
    run_for(fixture, 1);
    assert_ptr_equal(fixture->last[RJ_NOTICE_PUBLICATION_REJECTED].publication, publication);
    assert_int_equal(fixture->last[RJ_NOTICE_PUBLICATION_REJECTED].receiver_id, 7);
    assert_string_equal(fixture->noticed_source, "10.0.0.2:9");
    assert_int_equal(rj_publication_rejections(publication, &fixture->error), 1);
    assert_int_equal(fixture->error.code, RJ_ERROR_REJECTED);
    assert_string_equal(fixture->error.message, "wrong %s schema");
}

static void a_wildcard_port_can_be_read_back(void **state)
{
    struct fixture *fixture = *state;
    struct rj_subscription *subscription =
        rj_client_add_subscription(fixture->client, "aeron:udp?endpoint=h:0", 1, TIMEOUT, NULL);
    struct rj_client_address address;
    assert_int_equal(rj_subscription_local_addresses(subscription, NULL, 0), 1);
    assert_int_equal(rj_subscription_local_addresses(subscription, &address, 1), 1);
    assert_string_equal(address.text, "10.0.0.1:4567");
    mock_first(fixture->mock, MOCK_SUBSCRIPTION)->counter->value = RJ_ENDPOINT_ERRORED;
    assert_int_equal(rj_subscription_channel_status(subscription), RJ_CLIENT_CHANNEL_ERRORED);
    assert_int_equal(rj_subscription_local_addresses(subscription, &address, 1), 0);
    assert_int_equal(rj_publication_channel_status(publish(fixture, 2)), RJ_CLIENT_CHANNEL_ACTIVE);
}

int run_stream_tests(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_length_passes_through_an_exclusive_publication),
        TEST(every_length_passes_through_a_shared_publication),
        TEST(an_offer_says_why_it_was_held_back),
        TEST(a_claim_holds_readers_until_it_ends),
        TEST(a_controlled_poll_obeys_its_handler),
        TEST(a_message_whose_start_was_missed_is_dropped),
        TEST(images_are_served_in_turn_and_reassembled_apart),
        TEST(impossible_lengths_are_reported_and_never_followed),
        TEST(the_middle_of_a_later_message_is_reported_as_a_lap),
        TEST(an_image_tells_how_it_ended_and_is_then_unmapped),
        TEST(a_handler_may_close_its_subscription),
        TEST(a_rejection_reaches_the_publisher),
        TEST(a_wildcard_port_can_be_read_back),
    };
    return cmocka_run_group_tests_name("streams", tests, NULL, NULL);
}
