/* Clients and drivers that come, go, pause and die, and the examples. */
#include <grp.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/system/command_support.h"

#define NOBODY 65534
#define SHORT_LIVENESS "-Daeron.client.liveness.timeout=4s"

static struct rj_client *client;
static int notices[RJ_NOTICE_RECONNECTED + 1];
static bool holds_handler;

static int tear_down(void **state)
{
    rj_store_release(&holds_handler, false);
    rj_client_destroy(client);
    client = NULL;
    memset(notices, 0, sizeof(notices));
    return test_streams_tear_down(state);
}

static void count_notice(void *context, const struct rj_client_notice *notice)
{
    (void)context;
    rj_fetch_add(&notices[notice->kind], 1);
    while (rj_load_acquire(&holds_handler)) {
        test_sleep(RJ_MILLISECOND);
    }
}

static int noticed(enum rj_client_notice_kind kind)
{
    return rj_load_acquire(&notices[kind]);
}

static void the_wrong_directory_is_told_from_a_driver_that_has_gone(void **state)
{
    (void)state;
    struct test_daemon *daemon = start_driver(NULL);
    struct rj_error error;
    const char *wrong = test_text("%s/drivr/", test_scratch());
    assert_null(rj_client_connect(&RJ_CLIENT_OPTIONS(.directory = wrong), 0, &error));
    assert_int_equal(error.code, RJ_ERROR_NO_DRIVER);
    assert_contains(error.message, test_text("Drivers are running in: %s", daemon->directory));

    struct rj_client_options options = RJ_CLIENT_OPTIONS(.directory = daemon->directory);
    test_daemon_kill(daemon);
    assert_null(rj_client_connect(&options, 0, &error));
    assert_int_equal(error.code, RJ_ERROR_DRIVER_DEAD);

    daemon = start_driver(NULL);
    client = connect_to(daemon, options);
    assert_int_equal(test_daemon_stop(daemon), 0);
    assert_false(rj_client_check(client, &error));
    assert_int_equal(error.code, RJ_ERROR_DRIVER_SHUT_DOWN);
}

static int connect_as_nobody(void *argument)
{
    struct rj_error error = {0};
    if (setgroups(0, NULL) != 0 || setgid(NOBODY) != 0 || setuid(NOBODY) != 0) {
        return TEST_SKIPPED;
    }
    rj_client_connect(&RJ_CLIENT_OPTIONS(.directory = argument), PATIENT, &error);
    return (int)error.code;
}

static void another_user_is_told_of_the_permissions(void **state)
{
    (void)state;
    int status = await_child(start_child(connect_as_nobody, (void *)start_driver(NULL)->directory));
    if (status == TEST_SKIPPED) {
        skip();
    }
    assert_int_equal(status, RJ_ERROR_NO_PERMISSION);
}

static void streams_flow_through_the_same_handles_after_each_restart(void **state)
{
    (void)state;
    struct test_daemon *daemon = start_driver(NULL);
    client = connect_to(daemon, RJ_CLIENT_OPTIONS(.reconnect = true, .on_notice = count_notice));
    struct rj_subscription *probe = test_subscribe(client, "aeron:udp?endpoint=127.0.0.3:0");
    const char *path = test_channel_to(probe);
    assert_true(rj_subscription_close(probe, PATIENT, NULL));
    struct rj_subscription *merge = test_subscribe(client, "aeron:udp?control-mode=manual");
    struct rj_publication *cast = test_publish(client, "aeron:udp?control-mode=manual");
    assert_true(rj_subscription_add_destination(merge, path, PATIENT, NULL) >= 0);
    assert_true(rj_publication_add_destination(cast, path, PATIENT, NULL) >= 0);
    test_check_stream(cast, merge, 200);

    for (int restarts = 1; restarts <= 2; restarts++) {
        if (restarts == 1) {
            test_daemon_kill(daemon);
        } else {
            assert_int_equal(test_daemon_stop(daemon), 0);
        }
        daemon = start_driver(NULL);
        WAIT_UNTIL(noticed(RJ_NOTICE_RECONNECTED) == restarts);
        assert_int_equal(noticed(RJ_NOTICE_DISCONNECTED), restarts);
        assert_int_equal(noticed(RJ_NOTICE_RESTORED), 2 * restarts);
        assert_int_equal(rj_publication_generation(cast), restarts);
        assert_int_equal(rj_publication_position(cast), 0);
        test_check_stream(cast, merge, 200);
    }
    assert_int_equal(noticed(RJ_NOTICE_ERROR), 0);

    /* The old drivers' pages are given back. */
    WAIT_UNTIL(strstr(test_read_file("/proc/self/maps"), ".logbuffer (deleted)") == NULL);
}

static void a_slow_handler_is_not_timed_out_and_a_silent_client_is_told(void **state)
{
    (void)state;
    struct test_daemon *daemon = start_driver(SHORT_LIVENESS);
    rj_store_release(&holds_handler, true);
    client = connect_to(daemon, RJ_CLIENT_OPTIONS(.on_notice = count_notice));
    struct rj_subscription *subscription = test_subscribe(client, "aeron:ipc");
    WAIT_UNTIL(noticed(RJ_NOTICE_COUNTER_AVAILABLE) == 1);

    /* The handler is stuck from before this client's last sign of life until after its end. */
    struct rj_client *silent = connect_to(daemon, RJ_CLIENT_OPTIONS(.is_application_driven = true));
    struct rj_publication *publication = test_publish(silent, "aeron:ipc");
    WAIT_UNTIL(test_system_counter(daemon, RJ_SYSTEM_CLIENT_TIMEOUTS) > 0);
    WAIT_UNTIL(!rj_publication_is_connected(publication));
    assert_true(rj_publication_offer(publication, "x", 1) < 0);
    struct rj_error error;
    assert_false(rj_client_check(silent, &error));
    assert_int_equal(error.code, RJ_ERROR_CLIENT_TIMED_OUT);
    assert_int_equal(rj_publication_offer(publication, "x", 1), RJ_OFFER_CLOSED);
    rj_client_destroy(silent);

    WAIT_UNTIL(rj_subscription_image_count(subscription) == 0);
    test_check_stream(test_publish(client, "aeron:ipc"), subscription, 10);
    assert_int_equal(noticed(RJ_NOTICE_COUNTER_AVAILABLE), 1);
    assert_int_equal(test_system_counter(daemon, RJ_SYSTEM_CLIENT_TIMEOUTS), 1);
}

static int stay_until_the_driver_dies(void *argument)
{
    struct rj_error error;
    struct rj_client *own = rj_client_connect(
        &RJ_CLIENT_OPTIONS(.directory = argument, .driver_timeout_ns = RJ_CLIENT_FOREVER), 0,
        &error);
    REQUIRE(own != NULL && getpid() == 1, &error);
    REQUIRE(rj_client_add_counter(own, 1001, NULL, 0, "", PATIENT, &error) != NULL ||
                error.code == RJ_ERROR_DRIVER_DEAD,
            &error);
    while (rj_client_check(own, &error) || error.code == RJ_ERROR_DRIVER_STALLED) {
        test_sleep(RJ_MILLISECOND);
    }
    return (int)error.code;
}

static int enter_pid_namespace(void *argument)
{
    if (unshare(CLONE_NEWPID) != 0 && unshare(CLONE_NEWUSER | CLONE_NEWPID) != 0) {
        return TEST_SKIPPED;
    }
    return argument != NULL ? await_child(start_child(stay_until_the_driver_dies, argument)) : 0;
}

/* Both timeouts are far beyond the test's patience, so only the locks can tell. */
static void death_is_seen_at_once_across_pid_namespaces(void **state)
{
    (void)state;
    if (await_child(start_child(enter_pid_namespace, NULL)) == TEST_SKIPPED) {
        skip();
    }
    struct test_daemon *daemon = start_driver(NULL);
    pid_t child = start_child(enter_pid_namespace, (void *)daemon->directory);
    WAIT_UNTIL(count_counters(daemon, 1001) == 1);
    kill(child, SIGKILL);
    await_child(child);
    WAIT_UNTIL(count_counters(daemon, 1001) == 0);

    child = start_child(enter_pid_namespace, (void *)daemon->directory);
    WAIT_UNTIL(count_counters(daemon, 1001) == 1);
    test_daemon_kill(daemon);
    assert_int_equal(await_child(child), RJ_ERROR_DRIVER_DEAD);
}

static void add_all(struct rj_client *owner, const char *channel, int count, bool publishes)
{
    struct rj_request **requests = calloc((size_t)count, sizeof(struct rj_request *));
    for (int32_t at = 0; at < count; at++) {
        requests[at] = publishes ? rj_client_add_publication_async(owner, channel, at, NULL)
                                 : rj_client_add_subscription_async(owner, channel, at, NULL);
    }
    for (int32_t at = 0; at < count; at++) {
        assert_int_equal(rj_request_wait(requests[at], PATIENT, NULL), RJ_REQUEST_DONE);
    }
    free(requests); /* the client frees the requests themselves */
}

static void thousands_of_handles_come_and_go_against_many_publishers(void **state)
{
    (void)state;
    struct test_daemon *daemon = start_driver(NULL);
    struct rj_client *publisher = test_connect(daemon->directory);
    struct rj_subscription *anchor = rj_client_add_subscription(
        publisher, "aeron:udp?endpoint=127.0.0.1:0|tags=9", -1, PATIENT, NULL);
    add_all(publisher, test_channel_to(anchor), 150, true);
    for (int round = 0; round < 3; round++) {
        client = connect_to(daemon, RJ_CLIENT_OPTIONS());
        add_all(client, "aeron:udp?tags=9", 3000, false);
        if (round == 0) {
            WAIT_UNTIL(count_counters(daemon, RJ_COUNTER_TYPE_SUBSCRIBER_POSITION) == 150);
        }
        rj_client_destroy(client);
        client = NULL;
    }
    WAIT_UNTIL(count_counters(daemon, RJ_COUNTER_TYPE_CLIENT_HEARTBEAT) == 1);
    WAIT_UNTIL(count_counters(daemon, RJ_COUNTER_TYPE_SUBSCRIBER_POSITION) == 0);
}

static void a_channel_can_be_added_again_straight_after_its_removal(void **state)
{
    (void)state;
    client = connect_to(start_driver(NULL), RJ_CLIENT_OPTIONS());
    struct rj_subscription *subscription = test_subscribe(client, "aeron:udp?endpoint=127.0.0.4:0");
    const char *channel = test_channel_to(subscription);
    for (int round = 0; round < 50; round++) {
        rj_request_detach(rj_subscription_close_async(subscription, NULL));
        subscription = test_subscribe(client, channel);
    }
    test_check_stream(test_publish(client, channel), subscription, 10);
}

static const char *output_path(const char *example)
{
    return test_text("%s/%s.out", test_scratch(), example);
}

static int become_example(void *argument)
{
    const char *name = argument;
    REQUIRE(freopen(output_path(name), "w", stdout) != NULL, NULL);
    setenv("AERON_DIR", test_text("%s/driver", test_scratch()), 1);
    alarm(PATIENT / RJ_SECOND);
    return execl(test_text(TEST_EXAMPLES "/%s", name), name, NULL);
}

static pid_t start_example(const char *name)
{
    return start_child(become_example, (void *)name);
}

static void expect_output(pid_t example, const char *name, const char *text)
{
    assert_int_equal(await_child(example), 0);
    assert_contains(test_read_file(output_path(name)), text);
}

static void the_examples_run(void **state)
{
    (void)state;
    struct test_daemon *daemon = start_driver(NULL);
    pid_t subscriber = start_example("subscribe");
    expect_output(start_example("publish"), "publish", "success");
    expect_output(subscriber, "subscribe",
                  "copied\nreceived: gathered from parts\nreceived: written in place\n3 messages");
    expect_output(start_example("mdc"), "mdc", "to both\nreceived: to both\n");
    expect_output(start_example("mds"), "mds", "images: 1, paths: 2\nreceived: by one path\n");
    expect_output(start_example("rejection"), "rejection", "rejected: only schema v2 is spoken");

    pid_t survivor = start_example("reconnect");
    WAIT_UNTIL(strstr(test_read_file(output_path("reconnect")), "now restart") != NULL);
    test_daemon_kill(daemon);
    start_driver(NULL);
    expect_output(survivor, "reconnect", "received: on a new stream");
}

int main(void)
{
#define TEST(name) cmocka_unit_test_teardown(name, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(the_wrong_directory_is_told_from_a_driver_that_has_gone),
        TEST(another_user_is_told_of_the_permissions),
        TEST(streams_flow_through_the_same_handles_after_each_restart),
        TEST(a_slow_handler_is_not_timed_out_and_a_silent_client_is_told),
        TEST(death_is_seen_at_once_across_pid_namespaces),
        TEST(thousands_of_handles_come_and_go_against_many_publishers),
        TEST(a_channel_can_be_added_again_straight_after_its_removal),
        TEST(the_examples_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
