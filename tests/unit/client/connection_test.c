/* Attaching, losing the driver, reconnecting and closing. */
#include <errno.h>
#include <stdio.h>

#include "shm/system_counters.h"
#include "tests/unit/client/fixture.h"

#define DESTINATION "aeron:udp?endpoint=10.0.0.2:1"

static void expect_no_client(struct fixture *fixture, enum rj_error_code code, const char *text)
{
    assert_false(connect_with(fixture, RJ_CLIENT_OPTIONS()));
    assert_int_equal(fixture->error.code, code);
    assert_contains(fixture->error.message, text);
}

static void each_failure_to_attach_has_its_own_error(void **state)
{
    struct fixture *fixture = *state;
    struct mock *mock = fixture->mock;
    mock->cnc_error = ENOENT;
    expect_no_client(fixture, RJ_ERROR_NO_DRIVER, "/mock");
    mock->cnc_error = EACCES;
    expect_no_client(fixture, RJ_ERROR_NO_PERMISSION, "driver's user");
    mock->cnc_error = 0;
    mock->is_alive = false;
    expect_no_client(fixture, RJ_ERROR_DRIVER_DEAD, "pid 4242");
    mock->cnc.commands.trailer->heartbeat_epoch_ms = RJ_HEARTBEAT_SHUT_DOWN;
    expect_no_client(fixture, RJ_ERROR_DRIVER_SHUT_DOWN, "shut down");
    mock->cnc.header->broadcast_length = 7;
    expect_no_client(fixture, RJ_ERROR_DAMAGED, "section lengths");
    mock->cnc.header->version = RJ_SEMVER(1, 0, 0);
    expect_no_client(fixture, RJ_ERROR_INCOMPATIBLE, "1.0.0");
    mock->cnc.header->version = 0;
    expect_no_client(fixture, RJ_ERROR_NO_DRIVER, "not ready");
}

static void options_are_checked(void **state)
{
    struct fixture *fixture = *state;
    assert_false(connect_with(fixture, (struct rj_client_options){0}));
    assert_contains(fixture->error.message, "RJ_CLIENT_OPTIONS");
    assert_false(connect_with(fixture, RJ_CLIENT_OPTIONS(.queue_limit = -1)));
    assert_int_equal(fixture->error.code, RJ_ERROR_INVALID_ARGUMENT);

    struct {
        struct rj_client_options known;
        int64_t later;
    } options = {{.size = sizeof(options), .is_application_driven = true}, 1};
    assert_null(rj_client_attach(&fixture->mock->platform, &options.known, 0, &fixture->error));
    assert_int_equal(fixture->error.code, RJ_ERROR_INCOMPATIBLE);
    options.later = 0;
    fixture->client = rj_client_attach(&fixture->mock->platform, &options.known, 0, NULL);
    assert_non_null(fixture->client);
}

static void it_keeps_its_slot_and_heartbeat_fresh(void **state)
{
    struct fixture *fixture = *state;
    struct mock *mock = fixture->mock;
    assert_true(connect_with(fixture, RJ_CLIENT_OPTIONS(.name = "100%s")));
    subscribe(fixture, 1);
    run_for(fixture, 3000);
    int32_t slot = rj_client_table_find(mock->cnc.client_table, rj_client_id(fixture->client));
    assert_int_equal(mock->cnc.client_table->slots[slot].event_position, mock->event_tail);
    assert_in_range(mock->platform.epoch_ms(mock) - mock->heartbeats[0]->value, 0, 10);
    char label[RJ_COUNTER_LABEL_SIZE + 1];
    rj_counters_label(&mock->cnc.counters, rj_counter_id(&mock->cnc.counters, mock->heartbeats[0]),
                      label);
    assert_contains(label, "name=100%s version=");
}

static void mapping_many_logs_does_not_stop_the_heartbeat(void **state)
{
    struct fixture *fixture = *state;
    struct mock *mock = fixture->mock;
    for (int at = 0; at < 20; at++) {
        assert_non_null(rj_client_add_publication_async(fixture->client, "aeron:ipc", at, NULL));
    }
    mock_work(mock);
    mock->map_ns = RJ_SECOND;
    run_for(fixture, 1);
    assert_int_equal(mock->mapped, 21);
    assert_in_range(mock->longest_silence_ms, 1000, 1100);
}

static void a_stopped_driver_is_waited_for_and_a_dead_one_is_not(void **state)
{
    struct fixture *fixture = *state;
    struct rj_publication *publication = publish(fixture, 1);
    struct rj_subscription *subscription = subscribe(fixture, 1);
    fixture->mock->is_stopped = true;
    run_for(fixture, 30000);
    assert_false(rj_client_check(fixture->client, &fixture->error));
    assert_int_equal(fixture->error.code, RJ_ERROR_DRIVER_STALLED);
    assert_int_equal(fixture->error.heartbeat_age_ns, 30 * RJ_SECOND);
    assert_true(rj_publication_offer(publication, "x", 1) > 0);

    fixture->mock->is_alive = false;
    run_for(fixture, 11);
    assert_int_equal(fixture->notices[RJ_NOTICE_DISCONNECTED], 1);
    assert_int_equal(fixture->notices[RJ_NOTICE_IMAGE_UNAVAILABLE], 1);
    assert_int_equal(fixture->noticed_error.code, RJ_ERROR_DRIVER_DEAD);
    assert_int_equal(rj_publication_offer(publication, "x", 1), RJ_OFFER_CLOSED);
    assert_int_equal(rj_subscription_channel_status(subscription), RJ_CLIENT_CHANNEL_DETACHED);
    assert_false(rj_subscription_close(subscription, TIMEOUT, &fixture->error));
    assert_int_equal(fixture->error.code, RJ_ERROR_DRIVER_DEAD);

    run_for(fixture, 1100);
    assert_int_equal(fixture->mock->retired, 2); /* cnc.dat and the log */
}

static void a_stock_driver_is_judged_by_its_heartbeat(void **state)
{
    struct fixture *fixture = *state;
    use_stock_driver(fixture);
    subscribe(fixture, 1);
    fixture->mock->is_stopped = true;
    run_for(fixture, 1500);
    assert_true(rj_client_check(fixture->client, NULL));
    run_for(fixture, 1500);
    assert_false(rj_client_check(fixture->client, &fixture->error));
    assert_int_equal(fixture->error.code, RJ_ERROR_DRIVER_STALLED);
    run_for(fixture, 7100);
    assert_int_equal(fixture->noticed_error.code, RJ_ERROR_DRIVER_DEAD);

    /* It was only stopped, and now learns that the client has left. */
    fixture->mock->is_stopped = false;
    run_for(fixture, 1);
    assert_int_equal(mock_count(fixture->mock, MOCK_SUBSCRIPTION), 0);
}

static void an_old_driver_is_not_sent_what_it_cannot_answer(void **state)
{
    struct fixture *fixture = *state;
    struct mock *mock = fixture->mock;
    struct rj_error *error = &fixture->error;
    use_stock_driver(fixture);
    mock->cnc.counters.values[RJ_SYSTEM_AERON_VERSION].value = RJ_SEMVER(1, 44, 1);
    mock->cnc.counters.values[RJ_SYSTEM_CONTROL_PROTOCOL_VERSION].registration_id = 0;
    assert_true(connect_with(fixture, RJ_CLIENT_OPTIONS()));
    struct rj_publication *publication = publish(fixture, 1);
    struct rj_image *image = rj_subscription_image_at(subscribe(fixture, 1), 0);

    assert_false(rj_image_reject(image, "no", TIMEOUT, error));
    assert_int_equal(error->code, RJ_ERROR_INCOMPATIBLE);
    assert_contains(error->message, "1.47.0 or later, and the driver is of 1.44.1");
    assert_false(rj_publication_revoke(publication, TIMEOUT, error));
    assert_contains(error->message, "1.48.0");
    assert_null(rj_client_next_session_id_async(fixture->client, 1, error));
    assert_contains(error->message, "1.49.0");
    assert_null(
        rj_client_add_static_counter(fixture->client, 1000, 1, NULL, 0, "", TIMEOUT, error));
    assert_contains(error->message, "1.45.0");

    int64_t id = rj_publication_add_destination(publication, DESTINATION, TIMEOUT, NULL);
    assert_true(rj_publication_remove_destination_by_id(publication, id, TIMEOUT, NULL));
    assert_int_equal(mock->command_counts[RJ_COMMAND_REMOVE_SEND_DESTINATION], 1);
    assert_int_equal(mock_count(mock, MOCK_DESTINATION), 0);
}

static void a_timed_out_client_is_told_and_its_offers_stop(void **state)
{
    struct fixture *fixture = *state;
    struct rj_publication *publication = publish(fixture, 1);
    subscribe(fixture, 1);
    mock_emit(fixture->mock, (struct rj_event){RJ_EVENT_CLIENT_TIMEOUT, 9999});
    run_for(fixture, 1);
    assert_true(rj_publication_offer(publication, "x", 1) > 0);
    mock_time_out(fixture->mock, rj_client_id(fixture->client));
    run_for(fixture, 1);
    assert_int_equal(fixture->noticed_error.code, RJ_ERROR_CLIENT_TIMED_OUT);
    assert_int_equal(rj_publication_offer(publication, "x", 1), RJ_OFFER_CLOSED);
}

static void a_lapped_client_leaves_and_can_come_back(void **state)
{
    struct fixture *fixture = *state;
    assert_true(connect_with(fixture, RJ_CLIENT_OPTIONS(.reconnect = true)));
    subscribe(fixture, 1);
    while (fixture->mock->event_tail < 2 * fixture->mock->cnc.events.capacity) {
        mock_emit(fixture->mock, (struct rj_event){RJ_EVENT_SUCCESS, 9999});
    }
    run_for(fixture, 1);
    assert_int_equal(fixture->noticed_error.code, RJ_ERROR_EVENTS_LOST);
    assert_int_equal(mock_count(fixture->mock, MOCK_SUBSCRIPTION), 0);
    run_for(fixture, 100);
    assert_int_equal(fixture->notices[RJ_NOTICE_RECONNECTED], 1);
    assert_int_equal(mock_count(fixture->mock, MOCK_SUBSCRIPTION), 1);
}

static void ignore(void *context, const struct rj_fragment *message)
{
    (void)context;
    (void)message;
}

static void reconnecting_restores_what_is_still_wanted(void **state)
{
    struct fixture *fixture = *state;
    struct mock *mock = fixture->mock;
    assert_true(connect_with(fixture, RJ_CLIENT_OPTIONS(.reconnect = true)));
    struct rj_publication *publication = publish(fixture, 1);
    struct rj_subscription *subscription = subscribe(fixture, 1);
    struct rj_subscription *unwanted = subscribe(fixture, 2);
    struct rj_client_counter *counter =
        rj_client_add_counter(fixture->client, 1000, NULL, 0, "kept", TIMEOUT, NULL);
    int64_t id = rj_publication_add_destination(publication, DESTINATION, TIMEOUT, NULL);
    assert_true(rj_subscription_add_destination(subscription, DESTINATION, TIMEOUT, NULL) > 0);
    assert_true(rj_subscription_add_destination(subscription, DESTINATION "0", TIMEOUT, NULL) > 0);
    struct rj_image *old_image = rj_subscription_image_at(subscription, 0);
    assert_int_equal(rj_publication_offer(publication, "x", 1), 64);
    rj_client_counter_set(counter, 40);

    mock->is_alive = false;
    run_for(fixture, 200);
    assert_int_equal(rj_publication_offer(publication, "x", 1), RJ_OFFER_NOT_CONNECTED);
    assert_null(rj_client_add_publication(fixture->client, "aeron:ipc", 3, 0, &fixture->error));
    assert_int_equal(fixture->error.code, RJ_ERROR_DRIVER_DEAD);
    assert_true(rj_subscription_close(unwanted, TIMEOUT, NULL));
    assert_true(rj_subscription_remove_destination(subscription, DESTINATION "0", TIMEOUT, NULL));
    rj_client_counter_add(counter, 2);

    mock_start(mock);
    run_for(fixture, 100);
    assert_int_equal(fixture->notices[RJ_NOTICE_RESTORED], 3);
    assert_int_equal(fixture->notices[RJ_NOTICE_RECONNECTED], 1);
    assert_int_equal(mock_count(mock, MOCK_SUBSCRIPTION), 1);
    assert_int_equal(mock_count(mock, MOCK_DESTINATION), 2);
    assert_int_equal(mock_first(mock, MOCK_COUNTER)->counter->value, 42);
    assert_int_equal(rj_publication_generation(publication), 1);
    assert_int_equal(rj_publication_offer(publication, "x", 1), 64);
    assert_int_equal(rj_subscription_poll(subscription, ignore, NULL, 10), 1);
    assert_true(rj_publication_remove_destination_by_id(publication, id, TIMEOUT, NULL));
    assert_int_equal(mock_count(mock, MOCK_DESTINATION), 1);
    assert_true(rj_image_is_closed(old_image));
    assert_false(rj_image_reject(old_image, "too late", TIMEOUT, NULL));
}

static void a_refused_restoration_is_reported_once_and_tried_again(void **state)
{
    struct fixture *fixture = *state;
    struct mock *mock = fixture->mock;
    assert_true(connect_with(fixture, RJ_CLIENT_OPTIONS(.reconnect = true)));
    struct rj_publication *publication = publish(fixture, 1);
    assert_true(rj_publication_add_destination(publication, DESTINATION, TIMEOUT, NULL) > 0);
    mock_start(mock);
    mock->refused_type = RJ_COMMAND_ADD_EXCLUSIVE_PUBLICATION;
    run_for(fixture, 3500);
    assert_int_equal(fixture->notices[RJ_NOTICE_RECONNECTED], 1);
    assert_int_equal(fixture->notices[RJ_NOTICE_ERROR], 2); /* it and its destination */
    assert_ptr_equal(fixture->last[RJ_NOTICE_ERROR].publication, publication);

    mock->refused_type = 0;
    mock->log_error = ENOMEM;
    run_for(fixture, 2000);
    assert_int_equal(mock_count(mock, MOCK_PUBLICATION), 0);
    mock->log_error = 0;
    run_for(fixture, 1100);
    assert_int_equal(fixture->notices[RJ_NOTICE_RESTORED], 1);
    assert_int_equal(mock_count(mock, MOCK_PUBLICATION), 1);
    assert_int_equal(mock_count(mock, MOCK_DESTINATION), 1);
}

static void reconnecting_keeps_the_mappings_of_one_lost_driver_at_most(void **state)
{
    struct fixture *fixture = *state;
    assert_true(connect_with(fixture, RJ_CLIENT_OPTIONS(.reconnect = true)));
    struct rj_publication *publication = publish(fixture, 1);
    struct rj_image *retained = rj_subscription_image_at(subscribe(fixture, 1), 0);
    for (int restarts = 1; restarts <= 10; restarts++) {
        mock_start(fixture->mock);
        run_for(fixture, restarts % 2 == 0 ? 1300 : 200);
        assert_int_equal(rj_publication_generation(publication), restarts);
    }
    /* cnc.dat and a log for each of the last two drivers, and the retained image's log. */
    assert_int_equal(fixture->mock->mapped, 5);
    assert_false(rj_image_is_revoked(retained));
    rj_image_release(retained);
    run_for(fixture, 200);
    assert_int_equal(fixture->mock->mapped, 4);
}

static void without_a_handler_errors_go_to_stderr(void **state)
{
    struct fixture *fixture = *state;
    struct rj_client_options options = RJ_CLIENT_OPTIONS(.is_application_driven = true);
    rj_client_destroy(fixture->client);
    fixture->client = rj_client_attach(&fixture->mock->platform, &options, 0, NULL);
    char text[2048] = "";
    FILE *real = stderr;
    stderr = fmemopen(text, sizeof(text) - 1, "w");
    rj_client_add_subscription_async(fixture->client, "aeron:ipc", 1, NULL);
    rj_client_add_publication_async(fixture->client, "aeron:ipc", 1, NULL);
    fixture->mock->log_error = EMFILE;
    run_for(fixture, 1);
    fixture->mock->is_alive = false;
    run_for(fixture, 30);
    fclose(stderr);
    stderr = real;
    assert_contains(text, "libramjet: system error: cannot read stream 1");
    assert_contains(text, "\nlibramjet: driver dead: ");
}

static void closing_thousands_of_handles_takes_one_command(void **state)
{
    struct fixture *fixture = *state;
    struct mock *mock = fixture->mock;
    use_stock_driver(fixture);
    for (int32_t stream_id = 0; stream_id < 2000; stream_id++) {
        subscribe(fixture, stream_id);
    }
    mock->is_deaf = true;
    mock_fill_ring(mock, true);
    int64_t before_ns = mock->now_ns;
    rj_client_close(fixture->client);
    assert_int_equal(mock->now_ns, before_ns);
    mock->is_deaf = false;
    run_for(fixture, 1);
    assert_int_equal(mock_count(mock, MOCK_SUBSCRIPTION), 0);
    assert_int_equal(mock->command_counts[RJ_COMMAND_REMOVE_SUBSCRIPTION], 0);
}

static void close_sends_queued_rejections_and_drops_queued_adds(void **state)
{
    struct fixture *fixture = *state;
    struct mock *mock = fixture->mock;
    struct rj_client *client = fixture->client;
    struct rj_publication *publication = publish(fixture, 1);
    struct rj_publication *other = publish(fixture, 3);
    struct rj_image *image = rj_subscription_image_at(subscribe(fixture, 1), 0);
    struct rj_request *written =
        rj_publication_add_destination_async(publication, DESTINATION, NULL);
    mock_fill_ring(mock, false);
    struct rj_request *queued = rj_client_add_subscription_async(client, "aeron:ipc", 2, NULL);
    rj_request_release(rj_image_reject_async(image, "goodbye", NULL));

    rj_client_close(client);
    rj_client_close(client);
    run_for(fixture, 1);
    assert_int_equal(mock->command_counts[RJ_COMMAND_REJECT_IMAGE], 1);
    assert_int_equal(mock->command_counts[RJ_COMMAND_ADD_SUBSCRIPTION], 1);
    assert_int_equal(mock->command_counts[RJ_COMMAND_REMOVE_SEND_DESTINATION_BY_ID], 1);
    assert_int_equal(mock->item_count, 0);
    assert_int_equal(rj_request_poll(queued, &fixture->error), RJ_REQUEST_FAILED);
    assert_int_equal(fixture->error.code, RJ_ERROR_CLOSING);
    assert_int_equal(rj_request_poll(written, &fixture->error), RJ_REQUEST_FAILED);
    assert_true(fixture->error.was_written);
    assert_int_equal(rj_publication_offer(publication, "x", 1), RJ_OFFER_CLOSED);
    assert_false(rj_publication_remove_destination(publication, DESTINATION, 0, &fixture->error));
    assert_int_equal(fixture->error.code, RJ_ERROR_CLOSING);
    assert_true(rj_publication_close(other, TIMEOUT, NULL));
    assert_false(rj_publication_revoke(publication, TIMEOUT, &fixture->error));
    assert_int_equal(fixture->error.code, RJ_ERROR_CLOSING);
}

int run_connection_tests(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_failure_to_attach_has_its_own_error),
        TEST(options_are_checked),
        TEST(it_keeps_its_slot_and_heartbeat_fresh),
        TEST(mapping_many_logs_does_not_stop_the_heartbeat),
        TEST(a_stopped_driver_is_waited_for_and_a_dead_one_is_not),
        TEST(a_stock_driver_is_judged_by_its_heartbeat),
        TEST(an_old_driver_is_not_sent_what_it_cannot_answer),
        TEST(a_timed_out_client_is_told_and_its_offers_stop),
        TEST(a_lapped_client_leaves_and_can_come_back),
        TEST(reconnecting_restores_what_is_still_wanted),
        TEST(a_refused_restoration_is_reported_once_and_tried_again),
        TEST(reconnecting_keeps_the_mappings_of_one_lost_driver_at_most),
        TEST(without_a_handler_errors_go_to_stderr),
        TEST(closing_thousands_of_handles_takes_one_command),
        TEST(close_sends_queued_rejections_and_drops_queued_adds),
    };
    return cmocka_run_group_tests_name("connection", tests, NULL, NULL);
}
