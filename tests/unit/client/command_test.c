/* The command path: the queue, its errors, and what becomes of a command that was given up. */
#include <errno.h>
#include <stdio.h>

#include "tests/unit/client/fixture.h"

static void expect_failed_add(struct fixture *fixture, enum rj_error_code code, bool was_written)
{
    assert_null(
        rj_client_add_publication(fixture->client, "aeron:ipc", 1, TIMEOUT, &fixture->error));
    assert_int_equal(fixture->error.code, code);
    assert_int_equal(fixture->error.was_written, was_written);
    assert_contains(fixture->error.message, "add publication aeron:ipc: ");
}

static void a_full_ring_is_reported_with_its_figures(void **state)
{
    struct fixture *fixture = *state;
    struct mock *mock = fixture->mock;
    mock->is_deaf = true;
    mock_fill_ring(mock, true);
    int64_t used = rj_command_ring_used(&mock->cnc.commands);
    expect_failed_add(fixture, RJ_ERROR_RING_FULL, false);
    assert_int_equal(fixture->error.ring_capacity, MOCK_RING);
    assert_int_equal(fixture->error.ring_used, used);
    assert_int_equal(fixture->error.driver_pid, MOCK_PID);
    assert_in_range(fixture->error.heartbeat_age_ns, 0, 2 * RJ_MILLISECOND);
    mock->is_stopped = true;
    expect_failed_add(fixture, RJ_ERROR_DRIVER_STALLED, false);
    assert_int_equal(rj_client_pending(fixture->client, NULL, NULL), 0);

    mock->is_stopped = mock->is_deaf = false;
    run_for(fixture, 10);
    assert_int_equal(mock->command_counts[RJ_COMMAND_ADD_PUBLICATION], 0);
}

static void describe(void *context, const struct rj_request_status *status)
{
    char *text = context;
    snprintf(text + strlen(text), 100, "%s %s %d %s;", status->command, status->subject,
             status->stream_id, status->was_written ? "written" : "queued");
}

static void an_add_that_succeeds_late_is_undone(void **state)
{
    struct fixture *fixture = *state;
    struct mock *mock = fixture->mock;
    mock->is_deaf = true;
    expect_failed_add(fixture, RJ_ERROR_TIMED_OUT, true);
    char pending[256] = "";
    assert_int_equal(rj_client_pending(fixture->client, describe, pending), 2);
    assert_string_equal(pending, "add publication aeron:ipc 1 written;"
                                 "remove publication aeron:ipc 1 queued;");
    expect_failed_add(fixture, RJ_ERROR_BACKLOG, false);

    mock->is_deaf = false;
    run_for(fixture, 1);
    assert_int_equal(mock->command_counts[RJ_COMMAND_ADD_PUBLICATION], 1);
    assert_int_equal(mock->item_count, 0);
    assert_int_equal(rj_client_pending(fixture->client, NULL, NULL), 0);
    assert_int_equal(fixture->notices[RJ_NOTICE_ERROR], 0);
}

static void a_handle_that_was_never_taken_is_closed(void **state)
{
    struct fixture *fixture = *state;
    struct rj_request *left = rj_client_add_subscription_async(fixture->client, "a", 1, NULL);
    struct rj_request *taken = rj_client_add_subscription_async(fixture->client, "b", 2, NULL);
    assert_null(rj_request_subscription(taken));
    assert_int_equal(rj_request_wait(taken, TIMEOUT, NULL), RJ_REQUEST_DONE);
    assert_null(rj_request_publication(taken));
    assert_string_equal(rj_subscription_channel(rj_request_subscription(taken)), "b");
    rj_request_release(left);
    rj_request_release(taken);
    run_for(fixture, 1);
    assert_int_equal(fixture->mock->item_count, 1);
    assert_int_equal(mock_first(fixture->mock, MOCK_SUBSCRIPTION)->stream_id, 2);
}

static void removals_use_the_headroom_and_otherwise_stay_pending(void **state)
{
    struct fixture *fixture = *state;
    struct mock *mock = fixture->mock;
    struct rj_subscription *first = subscribe(fixture, 1);
    struct rj_subscription *second = subscribe(fixture, 2);
    mock->is_deaf = true;
    mock_fill_ring(mock, true);
    assert_false(rj_subscription_close(first, TIMEOUT, &fixture->error));
    assert_true(fixture->error.was_written);
    mock_fill_ring(mock, false);
    assert_false(rj_subscription_close(second, TIMEOUT, &fixture->error));
    assert_int_equal(fixture->error.code, RJ_ERROR_RING_FULL);
    assert_int_equal(rj_client_pending(fixture->client, NULL, NULL), 2);
    mock->is_deaf = false;
    run_for(fixture, 3);
    assert_int_equal(mock->item_count, 0);
    assert_int_equal(rj_client_pending(fixture->client, NULL, NULL), 0);
}

static void the_local_queue_is_bounded_and_keeps_order(void **state)
{
    struct fixture *fixture = *state;
    struct mock *mock = fixture->mock;
    assert_true(connect_with(fixture, RJ_CLIENT_OPTIONS(.queue_limit = 300)));
    mock->is_deaf = true;
    struct rj_request *requests[500];
    int count = 0;
    while ((requests[count] = rj_client_add_subscription_async(fixture->client, "aeron:ipc", count,
                                                               &fixture->error)) != NULL) {
        assert_in_range(++count, 0, 499);
    }
    assert_in_range(count, 301, 499);
    assert_int_equal(fixture->error.code, RJ_ERROR_RING_FULL);
    assert_contains(fixture->error.message, "300 commands fill the local queue");

    mock->is_deaf = false;
    for (int at = 0; at < count; at++) {
        assert_int_equal(rj_request_wait(requests[at], TIMEOUT, NULL), RJ_REQUEST_DONE);
        assert_int_equal(mock->history[at], at);
    }
}

static void fewer_commands_are_left_unanswered_than_the_driver_holds(void **state)
{
    struct fixture *fixture = *state;
    struct mock *mock = fixture->mock;
    mock->cnc.client_table->held_command_limit = 4;
    assert_true(connect_with(fixture, RJ_CLIENT_OPTIONS()));
    for (int32_t at = 0; at < 10; at++) {
        assert_non_null(rj_client_next_session_id_async(fixture->client, at, NULL));
    }
    mock_work(mock);
    assert_int_equal(mock->command_counts[RJ_COMMAND_NEXT_SESSION_ID], 3);
    int32_t session_id = 0;
    assert_true(rj_client_next_session_id(fixture->client, 5, &session_id, TIMEOUT, NULL));
    assert_int_equal(session_id, -5);
}

static void a_refusal_carries_the_drivers_code_and_text(void **state)
{
    struct fixture *fixture = *state;
    assert_null(rj_client_add_subscription(fixture->client, "bad%n", 1, TIMEOUT, &fixture->error));
    assert_int_equal(fixture->error.code, RJ_ERROR_REFUSED);
    assert_int_equal(fixture->error.driver_code, RJ_FAULT_INVALID_CHANNEL);
    assert_string_equal(fixture->error.message, "add subscription bad%n: the driver refused "
                                                "(invalid channel): the mock says no");
}

static void text_past_a_limit_is_refused_at_once(void **state)
{
    struct fixture *fixture = *state;
    struct rj_client *client = fixture->client;
    struct rj_error *error = &fixture->error;
    char text[5000] = "";
    memset(text, 'x', sizeof(text) - 1);
    assert_null(rj_client_add_publication_async(client, text, 1, error));
    assert_int_equal(error->code, RJ_ERROR_TOO_LONG);
    assert_int_equal(error->limit, RJ_CHANNEL_MAX);
    assert_null(rj_client_add_counter_async(client, 1000, text, 113, "", error));
    assert_int_equal(error->limit, 112);
    assert_null(rj_client_add_counter_async(client, 1000, NULL, 0, text, error));
    assert_int_equal(error->limit, 380);
    assert_null(rj_client_terminate_driver_async(client, text, 4097, error));
    assert_int_equal(error->limit, 4096);
    assert_null(rj_client_add_publication_async(client, NULL, 1, error));
    assert_int_equal(error->code, RJ_ERROR_INVALID_ARGUMENT);

    text[1000] = '\0';
    assert_null(rj_client_add_publication_async(client, text, 1, error));
    assert_int_equal(error->limit, MOCK_RING / 8 - 24);
    assert_int_equal(rj_command_ring_used(&fixture->mock->cnc.commands), 0);
    text[error->limit] = '\0';
    struct rj_publication *publication = rj_client_add_publication(client, text, 1, TIMEOUT, NULL);
    assert_non_null(publication);
    assert_null(rj_publication_remove_destination_async(publication, text, error));
    assert_int_equal(error->code, RJ_ERROR_TOO_LONG);
}

static void a_log_that_is_gone_is_not_fatal(void **state)
{
    struct fixture *fixture = *state;
    struct rj_subscription *subscription = subscribe(fixture, 1);
    fixture->mock->log_error = ENOENT;
    expect_failed_add(fixture, RJ_ERROR_SYSTEM, true);
    run_for(fixture, 1);
    assert_int_equal(mock_count(fixture->mock, MOCK_PUBLICATION), 0);
    assert_ptr_equal(fixture->last[RJ_NOTICE_ERROR].subscription, subscription);
    assert_int_equal(fixture->noticed_error.os_error, ENOENT);
    fixture->mock->log_error = 0;
    publish(fixture, 1);
    assert_int_equal(rj_subscription_image_count(subscription), 1);
}

static void count_status(void *context, const struct rj_request_status *status)
{
    *(int *)context += status->was_written;
}

static void a_repeated_id_loses_no_request(void **state)
{
    struct fixture *fixture = *state;
    for (int count = 0; count < 3; count++) {
        fixture->mock->cnc.commands.trailer->next_id = 77;
        assert_non_null(rj_client_next_session_id_async(fixture->client, 1, NULL));
    }
    int written = 0;
    assert_int_equal(rj_client_pending(fixture->client, count_status, &written), 3);
    assert_int_equal(written, 3);
}

static void junk_events_are_passed_over(void **state)
{
    struct fixture *fixture = *state;
    struct mock *mock = fixture->mock;
    struct rj_subscription *subscription = subscribe(fixture, 1);
    int64_t id = rj_subscription_registration_id(subscription);
    mock_emit(mock, (struct rj_event){0x0F7F, id});
    mock->event_tail =
        rj_broadcast_write(&mock->cnc.events, mock->event_tail, RJ_EVENT_AVAILABLE_IMAGE, "", 1);
    mock_emit(mock, (struct rj_event){RJ_EVENT_PUBLICATION_ERROR, id});
    mock_emit(mock, (struct rj_event){RJ_EVENT_AVAILABLE_IMAGE, 77, id, .counter_id = INT32_MAX});
    run_for(fixture, 1);
    assert_int_equal(fixture->notices[RJ_NOTICE_ERROR], 1);
    assert_int_equal(fixture->noticed_error.code, RJ_ERROR_DAMAGED);
    assert_true(rj_client_check(fixture->client, NULL));
}

static void sum_of_type(void *context, const struct rj_client_counter_reading *reading)
{
    if (reading->type == 1000) {
        assert_memory_equal(reading->key, "key", 4);
        assert_string_equal(reading->label, "orders");
        *(int64_t *)context += reading->value;
    }
}

static void counters_are_shared_and_static_ones_stay(void **state)
{
    struct fixture *fixture = *state;
    struct rj_client *client = fixture->client;
    struct rj_client_counter *plain =
        rj_client_add_counter(client, 1000, "key", 3, "orders", TIMEOUT, NULL);
    struct rj_client_counter *fixed =
        rj_client_add_static_counter(client, 1000, 5, "key", 3, "orders", TIMEOUT, NULL);
    rj_client_counter_set(plain, 30);
    rj_client_counter_add(fixed, 12);
    int64_t sum = 0;
    assert_true(rj_client_counters(client, sum_of_type, &sum) > 46);
    assert_int_equal(sum, 42);
    run_for(fixture, 1);
    assert_int_equal(fixture->last[RJ_NOTICE_COUNTER_AVAILABLE].counter_id,
                     rj_client_counter_id(plain));
    assert_true(rj_client_counter_close(plain, TIMEOUT, NULL));
    assert_true(rj_client_counter_close(fixed, TIMEOUT, NULL));
    assert_int_equal(fixture->mock->command_counts[RJ_COMMAND_REMOVE_COUNTER], 1);
}

static void a_termination_request_is_done_once_written(void **state)
{
    struct fixture *fixture = *state;
    assert_true(rj_client_terminate_driver(fixture->client, "token", 5, 0, NULL));
    assert_true(rj_client_terminate_driver(fixture->client, NULL, 0, 0, NULL));
    run_for(fixture, 1);
    assert_int_equal(fixture->mock->command_counts[RJ_COMMAND_TERMINATE_DRIVER], 2);
}

static void notices_that_overflow_are_counted(void **state)
{
    struct fixture *fixture = *state;
    for (int at = 0; at < 40000; at++) {
        mock_emit(fixture->mock, (struct rj_event){RJ_EVENT_UNAVAILABLE_COUNTER, at});
        if (at % 100 == 99) {
            assert_true(rj_client_check(fixture->client, NULL));
        }
    }
    run_for(fixture, 1);
    assert_int_equal(fixture->notices[RJ_NOTICE_COUNTER_UNAVAILABLE], 32768);
    assert_contains(fixture->noticed_error.message, "7232 notices were dropped");
}

int run_command_tests(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_full_ring_is_reported_with_its_figures),
        TEST(an_add_that_succeeds_late_is_undone),
        TEST(a_handle_that_was_never_taken_is_closed),
        TEST(removals_use_the_headroom_and_otherwise_stay_pending),
        TEST(the_local_queue_is_bounded_and_keeps_order),
        TEST(fewer_commands_are_left_unanswered_than_the_driver_holds),
        TEST(a_refusal_carries_the_drivers_code_and_text),
        TEST(text_past_a_limit_is_refused_at_once),
        TEST(a_log_that_is_gone_is_not_fatal),
        TEST(a_repeated_id_loses_no_request),
        TEST(junk_events_are_passed_over),
        TEST(counters_are_shared_and_static_ones_stay),
        TEST(a_termination_request_is_done_once_written),
        TEST(notices_that_overflow_are_counted),
    };
    return cmocka_run_group_tests_name("commands", tests, NULL, NULL);
}
