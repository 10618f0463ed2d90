/* Waiters, flushes and responders when things go wrong. tests/client has them on real drivers. */
#include "tests/unit/client/fixture.h"

static const struct rj_service service = {.request_stream_id = 1, .response_stream_id = 2};

static void ignore(void *context, const struct rj_fragment *message)
{
    (void)context;
    (void)message;
}

/* Takes the notices that would end a wait at once. */
static int wait_quietly(struct fixture *fixture, struct rj_waiter *waiter, int64_t timeout_ns)
{
    run_for(fixture, 1);
    return rj_waiter_wait(waiter, NULL, 0, timeout_ns, &fixture->error);
}

static void a_waiter_names_ready_subscriptions_in_turn(void **state)
{
    struct fixture *fixture = *state;
    struct rj_waiter *waiter = rj_client_add_waiter(fixture->client, 0, NULL);
    struct rj_subscription *subscriptions[3];
    for (int at = 0; at < 3; at++) {
        struct rj_publication *publication = publish(fixture, at);
        subscriptions[at] = subscribe(fixture, at);
        assert_true(rj_waiter_add(waiter, subscriptions[at], NULL));
        assert_true(rj_waiter_add(waiter, subscriptions[at], NULL));
        assert_true(rj_publication_offer(publication, "x", 1) > 0);
    }
    struct rj_subscription *ready[4];
    for (int turn = 0; turn < 6; turn++) {
        assert_int_equal(rj_waiter_wait(waiter, ready, 1, 0, NULL), 1);
        assert_ptr_equal(ready[0], subscriptions[turn % 3]);
    }
    assert_int_equal(rj_waiter_wait(waiter, ready, 4, 0, NULL), 3);
    assert_int_equal(rj_waiter_wait(waiter, ready, 0, 0, NULL), -1);
    rj_waiter_remove(waiter, subscriptions[0]);
    assert_true(rj_subscription_close(subscriptions[1], TIMEOUT, NULL));
    assert_int_equal(rj_waiter_wait(waiter, ready, 4, 0, NULL), 1);
    assert_int_equal(rj_subscription_poll(ready[0], ignore, NULL, 10), 1);

    int64_t start_ns = fixture->mock->now_ns;
    assert_int_equal(wait_quietly(fixture, waiter, TIMEOUT), 0);
    assert_int_equal(fixture->mock->now_ns - start_ns, RJ_MILLISECOND + TIMEOUT);
    rj_waiter_interrupt(waiter);
    assert_int_equal(rj_waiter_wait(waiter, NULL, 0, RJ_CLIENT_FOREVER, NULL), 0);
    assert_null(rj_client_add_waiter(fixture->client, RJ_SECOND, &fixture->error));
    assert_contains(fixture->error.message, "100 ms");
}

static void a_damaged_image_is_not_ready(void **state)
{
    struct fixture *fixture = *state;
    struct rj_waiter *waiter = rj_client_add_waiter(fixture->client, 0, NULL);
    struct rj_publication *publication = publish(fixture, 1);
    struct rj_subscription *subscription = subscribe(fixture, 1);
    assert_true(rj_waiter_add(waiter, subscription, NULL));
    assert_true(rj_publication_offer(publication, "x", 1) > 0);
    rj_log_frame(&mock_first(fixture->mock, MOCK_PUBLICATION)->log, 0)->length = 1;
    assert_int_equal(wait_quietly(fixture, waiter, 0), 1);
    assert_int_equal(rj_subscription_poll(subscription, ignore, NULL, 10), 0);
    assert_int_equal(wait_quietly(fixture, waiter, 0), 0);
}

static void a_wait_ends_with_the_driver_unless_the_client_reconnects(void **state)
{
    struct fixture *fixture = *state;
    for (int reconnects = 0; reconnects <= 1; reconnects++) {
        mock_start(fixture->mock);
        assert_true(connect_with(fixture, RJ_CLIENT_OPTIONS(.reconnect = reconnects)));
        struct rj_waiter *waiter = rj_client_add_waiter(fixture->client, 0, NULL);
        assert_true(rj_waiter_add(waiter, subscribe(fixture, 1), NULL));
        fixture->mock->is_alive = false;
        fixture->mock->is_stopped = true;
        assert_int_equal(wait_quietly(fixture, waiter, RJ_CLIENT_FOREVER), reconnects ? 0 : -1);
        assert_int_equal(fixture->error.code, RJ_ERROR_DRIVER_DEAD);
        fixture->mock->is_stopped = false;
        rj_client_close(fixture->client);
        assert_int_equal(rj_waiter_wait(waiter, NULL, 0, RJ_CLIENT_FOREVER, NULL), -1);
    }
}

static void a_flush_ends_with_its_driver(void **state)
{
    struct fixture *fixture = *state;
    assert_true(connect_with(fixture, RJ_CLIENT_OPTIONS(.reconnect = true)));
    struct rj_publication *publication = publish(fixture, 1);
    subscribe(fixture, 1);
    assert_true(rj_publication_offer(publication, "x", 1) > 0);
    assert_false(rj_publication_flush(publication, 0, TIMEOUT, &fixture->error));
    assert_int_equal(fixture->error.code, RJ_ERROR_INVALID_ARGUMENT);
    fixture->mock->is_alive = false;
    fixture->mock->is_stopped = true;
    assert_false(
        rj_publication_flush(publication, RJ_FLUSH_RECEIVED, RJ_CLIENT_FOREVER, &fixture->error));
    assert_int_equal(fixture->error.code, RJ_ERROR_DRIVER_DEAD);
}

/* A driver that stops sets the limit to the stream's end, whether or not anybody has read it. */
static void a_flush_takes_no_ended_stream_for_read(void **state)
{
    struct fixture *fixture = *state;
    struct rj_publication *publication = publish(fixture, 1);
    struct rj_subscription *subscription = subscribe(fixture, 1);
    int64_t end = rj_publication_offer(publication, "x", 1);
    assert_true(end > 0 && rj_subscription_close(subscription, TIMEOUT, NULL));
    const struct mock_item *item = mock_first(fixture->mock, MOCK_PUBLICATION);
    fixture->mock->is_stopped = true;
    item->log.metadata->is_connected = 0;
    item->log.metadata->end_position = end;
    rj_counter_set(item->counter, end);
    assert_false(rj_publication_flush(publication, RJ_FLUSH_RECEIVED, 0, NULL));
    fixture->mock->is_stopped = false;
}

static void an_outage_is_not_taken_for_a_stall(void **state)
{
    struct fixture *fixture = *state;
    struct rj_publication *publication = publish(fixture, 1);
    subscribe(fixture, 1);
    assert_true(rj_publication_offer(publication, "x", 1) > 0);
    fixture->mock->cnc.client_table->resume_ms = 10000;
    fixture->mock->is_alive = false;
    fixture->mock->is_stopped = true;
    assert_false(rj_publication_flush(publication, RJ_FLUSH_RECEIVED, TIMEOUT, &fixture->error));
    assert_int_equal(fixture->error.code, RJ_ERROR_DRIVER_STALLED);
    assert_contains(fixture->error.message, "waits 10000 ms for a successor");
}

static void a_bad_service_is_refused_with_its_cure(void **state)
{
    struct fixture *fixture = *state;
    const struct {
        struct rj_service service;
        const char *words;
    } cases[] = {
        {{"a:1", NULL, 1, 2}, "both of its addresses"},
        {{NULL, NULL, 1, 1}, "different stream ids"},
        {{"host", "a:2", 1, 2}, "request address must be host:port"},
        {{"a:1", "a:0", 1, 2}, "response address must be host:port"},
        {{"a:1|mtu=64:1", "a:2", 1, 2}, "must be host:port"},
        {{NULL, NULL, 1, 2, "mtu=1024|control-mode=manual"}, "cannot have control-mode"},
    };
    for (size_t at = 0; at < RJ_COUNT_OF(cases); at++) {
        struct rj_requester requester;
        assert_false(rj_client_add_requester(fixture->client, &cases[at].service, &requester,
                                             TIMEOUT, &fixture->error));
        assert_contains(fixture->error.message, cases[at].words);
        assert_null(rj_client_add_responder(fixture->client, &cases[at].service, NULL, NULL,
                                            TIMEOUT, NULL));
    }
    struct rj_requester requester;
    fixture->mock->refused_type = RJ_COMMAND_ADD_EXCLUSIVE_PUBLICATION;
    assert_false(rj_client_add_requester(fixture->client, &service, &requester, TIMEOUT, NULL));
    run_for(fixture, 1);
    assert_int_equal(mock_count(fixture->mock, MOCK_SUBSCRIPTION), 0);
}

static void requests_are_held_until_they_can_be_answered_but_not_for_ever(void **state)
{
    struct fixture *fixture = *state;
    struct rj_subscription *responder =
        rj_client_add_responder(fixture->client, &service, NULL, NULL, TIMEOUT, NULL);
    struct rj_publication *requests = publish(fixture, 1);
    run_for(fixture, 1900);
    assert_int_equal(mock_count(fixture->mock, MOCK_PUBLICATION), 2);
    assert_false(rj_subscription_is_connected(responder));
    run_for(fixture, 200);
    struct rj_image *image = rj_subscription_image_at(responder, 0);
    assert_int_equal(rj_image_respond(image, "x", 1), RJ_OFFER_NOT_CONNECTED);
    assert_false(
        rj_publication_close(rj_image_response_publication(image), TIMEOUT, &fixture->error));
    assert_contains(fixture->error.message, "ends with its requester");

    assert_true(rj_subscription_close(responder, TIMEOUT, NULL));
    run_for(fixture, 30);
    assert_int_equal(rj_image_respond(image, "x", 1), RJ_OFFER_CLOSED);
    assert_true(rj_publication_close(requests, TIMEOUT, NULL));
    assert_int_equal(mock_count(fixture->mock, MOCK_PUBLICATION), 0);
}

static void responses_end_quietly_with_their_driver(void **state)
{
    struct fixture *fixture = *state;
    assert_true(connect_with(fixture, RJ_CLIENT_OPTIONS(.reconnect = true)));
    struct rj_subscription *responder =
        rj_client_add_responder(fixture->client, &service, NULL, NULL, TIMEOUT, NULL);
    struct rj_requester requester;
    assert_true(rj_client_add_requester(fixture->client, &service, &requester, TIMEOUT, NULL));
    run_for(fixture, 30);
    struct rj_image *old = rj_subscription_image_at(responder, 0);
    assert_true(rj_image_respond(old, "x", 1) > 0);

    fixture->mock->is_alive = false;
    fixture->mock->is_stopped = true;
    run_for(fixture, 100);
    mock_start(fixture->mock);
    run_for(fixture, 3000);
    assert_int_equal(fixture->notices[RJ_NOTICE_ERROR], 0);
    assert_int_equal(mock_count(fixture->mock, MOCK_PUBLICATION), 2);
    assert_int_equal(rj_image_respond(old, "x", 1), RJ_OFFER_CLOSED);
    assert_true(rj_image_respond(rj_subscription_image_at(responder, 0), "y", 1) > 0);
    assert_int_equal(rj_subscription_poll(requester.responses, ignore, NULL, 10), 1);
}

int run_waiting_tests(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_waiter_names_ready_subscriptions_in_turn),
        TEST(a_damaged_image_is_not_ready),
        TEST(a_wait_ends_with_the_driver_unless_the_client_reconnects),
        TEST(a_flush_ends_with_its_driver),
        TEST(a_flush_takes_no_ended_stream_for_read),
        TEST(an_outage_is_not_taken_for_a_stall),
        TEST(a_bad_service_is_refused_with_its_cure),
        TEST(requests_are_held_until_they_can_be_answered_but_not_for_ever),
        TEST(responses_end_quietly_with_their_driver),
    };
    return cmocka_run_group_tests_name("waiting", tests, NULL, NULL);
}
