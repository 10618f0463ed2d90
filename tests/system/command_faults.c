/* The five commands that stock clients fail blindly, each in every kind of trouble. Each test
 * checks the typed result, and that client and driver agree afterwards. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>

#include "shm/commands.h"
#include "tests/system/command_support.h"

#define BRIEF RJ_CLIENT_MILLISECONDS(100)
#define CAST "aeron:udp?control-mode=manual|tags=1"
#define MERGE "aeron:udp?control-mode=manual|tags=2"
#define NEAR "aeron:udp?endpoint=127.0.0.1:0"
#define STREAM 7

enum command {
    ADD_PUBLICATION,
    ADD_RECEIVE_DESTINATION,
    REMOVE_RECEIVE_DESTINATION,
    REMOVE_SEND_DESTINATION,
    REJECT_IMAGE,
    COMMAND_COUNT,
};

struct scene {
    enum command command;
    struct test_daemon *daemon;
    struct rj_client *client;
    struct rj_publication *cast;
    struct rj_subscription *merge;
    struct rj_image *image;
    const char *far;
    int64_t measure_before;

    /* Shares the channels, so that their destinations outlast the client. */
    struct rj_client *witness;
    struct rj_publication *rejected;

    pthread_t thread;
    bool has_succeeded;
    struct rj_error error;
};

static bool is_removal(const struct scene *scene)
{
    return scene->command >= REMOVE_RECEIVE_DESTINATION;
}

static bool issue(struct scene *scene, int64_t timeout_ns)
{
    struct rj_error *error = &scene->error;
    *error = (struct rj_error){0};
    switch (scene->command) {
    case ADD_PUBLICATION:
        return rj_client_add_publication(scene->client, "aeron:ipc", STREAM + 1, timeout_ns, error);
    case ADD_RECEIVE_DESTINATION:
        return rj_subscription_add_destination(scene->merge, NEAR, timeout_ns, error) >= 0;
    case REMOVE_RECEIVE_DESTINATION:
        return rj_subscription_remove_destination(scene->merge, NEAR, timeout_ns, error);
    case REMOVE_SEND_DESTINATION:
        return rj_publication_remove_destination(scene->cast, scene->far, timeout_ns, error);
    default:
        return rj_image_reject(scene->image, "not wanted", timeout_ns, error);
    }
}

static void *issue_patiently(void *argument)
{
    struct scene *scene = argument;
    scene->has_succeeded = issue(scene, PATIENT);
    return NULL;
}

/* A number in the driver's counters that the command raises by one. */
static int64_t measure(const struct scene *scene)
{
    switch (scene->command) {
    case ADD_PUBLICATION:
        return count_counters(scene->daemon, RJ_COUNTER_TYPE_PUBLISHER_LIMIT);
    case ADD_RECEIVE_DESTINATION:
        return count_counters(scene->daemon, RJ_COUNTER_TYPE_LOCAL_ADDRESS);
    case REMOVE_RECEIVE_DESTINATION:
        return -count_counters(scene->daemon, RJ_COUNTER_TYPE_LOCAL_ADDRESS);
    case REMOVE_SEND_DESTINATION:
        return -sum_counters(scene->daemon, RJ_COUNTER_TYPE_DESTINATIONS);
    default:
        return test_system_counter(scene->daemon, RJ_SYSTEM_IMAGES_REJECTED);
    }
}

static void join_channels(struct rj_client *client, struct rj_publication **cast,
                          struct rj_subscription **merge)
{
    *cast = rj_client_add_publication(client, CAST, STREAM, PATIENT, NULL);
    *merge = rj_client_add_subscription(client, MERGE, STREAM, PATIENT, NULL);
    assert_non_null(*cast);
    assert_non_null(*merge);
}

static void set_scene(struct scene *scene, struct rj_client_options options)
{
    scene->daemon = start_driver(NULL);
    scene->witness = connect_to(scene->daemon, RJ_CLIENT_OPTIONS(.reconnect = options.reconnect));
    join_channels(scene->witness, &scene->cast, &scene->merge);
    scene->far = test_channel_to(test_subscribe(scene->witness, "aeron:udp?endpoint=127.0.0.2:0"));
    scene->rejected = test_publish(scene->witness, "aeron:ipc");

    scene->client = connect_to(scene->daemon, options);
    join_channels(scene->client, &scene->cast, &scene->merge);
    struct rj_subscription *subscription = test_subscribe(scene->client, "aeron:ipc");
    WAIT_UNTIL((scene->image = rj_subscription_image_at(subscription, 0)) != NULL);
    assert_true(rj_publication_add_destination(scene->cast, scene->far, PATIENT, NULL) >= 0);
    if (scene->command != ADD_RECEIVE_DESTINATION) {
        assert_true(rj_subscription_add_destination(scene->merge, NEAR, PATIENT, NULL) >= 0);
    }
    WAIT_UNTIL(sum_counters(scene->daemon, RJ_COUNTER_TYPE_DESTINATIONS) == 1);
    scene->measure_before = measure(scene);
}

static int clear_scene(void **state)
{
    struct scene *scene = *state;
    if (scene->daemon != NULL && scene->daemon->pid != 0) {
        kill(scene->daemon->pid, SIGCONT);
    }
    rj_client_destroy(scene->client);
    rj_client_destroy(scene->witness);
    *scene = (struct scene){.command = scene->command};
    return test_daemons_tear_down(state);
}

static void expect_in_driver(struct scene *scene, bool has_effect)
{
    WAIT_UNTIL(rj_command_ring_used(&scene->daemon->cnc.commands) == 0);
    WAIT_UNTIL(measure(scene) == scene->measure_before + has_effect);
}

static void expect_agreement(struct scene *scene, bool has_effect)
{
    WAIT_UNTIL(rj_client_pending(scene->client, NULL, NULL) == 0);
    expect_in_driver(scene, has_effect);
    int merged = rj_subscription_destinations(scene->merge, NULL, NULL);
    int cast = rj_publication_destinations(scene->cast, NULL, NULL);
    WAIT_UNTIL(rj_subscription_local_addresses(scene->merge, NULL, 0) == merged);
    WAIT_UNTIL(sum_counters(scene->daemon, RJ_COUNTER_TYPE_DESTINATIONS) == cast);
    if (scene->command == REJECT_IMAGE && has_effect) {
        WAIT_UNTIL(rj_image_is_closed(scene->image));
        WAIT_UNTIL(rj_publication_rejections(scene->rejected, &scene->error) == 1);
        assert_string_equal(scene->error.message, "not wanted");
    }
}

static void expect_failure(struct scene *scene, enum rj_error_code code, bool was_written)
{
    assert_false(scene->has_succeeded);
    assert_string_equal(rj_error_name(scene->error.code), rj_error_name(code));
    assert_int_equal(scene->error.was_written, was_written);
}

/* A slow producer holds the oldest claim, so the driver runs and yet the ring fills. */
static void ring_full(void **state)
{
    struct scene *scene = *state;
    set_scene(scene, RJ_CLIENT_OPTIONS(.stall_ns = PATIENT));
    struct rj_command_writer writer = {.ring = &scene->daemon->cnc.commands};
    int32_t length = sizeof(struct rj_command_header);
    void *oldest = rj_command_ring_claim(&writer, RJ_COMMAND_KEEPALIVE, length, 0);
    void *message;
    while ((message = rj_command_ring_claim(&writer, RJ_COMMAND_KEEPALIVE, length, 0)) != NULL) {
        rj_command_ring_commit(message);
    }

    scene->has_succeeded = issue(scene, BRIEF);
    expect_failure(scene, RJ_ERROR_RING_FULL, false);
    assert_int_equal(scene->error.ring_capacity, 4096);
    assert_in_range(scene->error.ring_used, 4096 - 64, 4096);
    assert_int_equal(rj_client_pending(scene->client, NULL, NULL), is_removal(scene));

    rj_command_ring_commit(oldest);
    expect_agreement(scene, is_removal(scene));
}

static void driver_stopped_then_continued(void **state)
{
    struct scene *scene = *state;
    set_scene(scene, RJ_CLIENT_OPTIONS(.stall_ns = BRIEF / 2));
    stop_driver(scene->daemon);
    scene->has_succeeded = issue(scene, BRIEF);
    expect_failure(scene, RJ_ERROR_DRIVER_STALLED, true);
    assert_int_equal(scene->error.driver_pid, scene->daemon->pid);
    assert_true(scene->error.heartbeat_age_ns >= BRIEF - RJ_MILLISECOND);
    assert_int_equal(rj_client_pending(scene->client, NULL, NULL), is_removal(scene) ? 1 : 2);

    continue_driver(scene->daemon);
    expect_agreement(scene, is_removal(scene));
    if (!is_removal(scene)) {
        assert_true(issue(scene, PATIENT));
        expect_agreement(scene, true);
    }
}

static void issue_to_stopped_driver(struct scene *scene)
{
    stop_driver(scene->daemon);
    assert_int_equal(pthread_create(&scene->thread, NULL, issue_patiently, scene), 0);
    WAIT_UNTIL(rj_client_pending(scene->client, NULL, NULL) == 1);
}

static void driver_killed(void **state)
{
    struct scene *scene = *state;
    set_scene(scene, RJ_CLIENT_OPTIONS(.driver_timeout_ns = RJ_CLIENT_FOREVER));
    issue_to_stopped_driver(scene);
    test_daemon_kill(scene->daemon);
    pthread_join(scene->thread, NULL);
    expect_failure(scene, RJ_ERROR_DRIVER_DEAD, true);
    scene->has_succeeded = issue(scene, PATIENT);
    expect_failure(scene, RJ_ERROR_DRIVER_DEAD, false);

    /* A dead driver holds nothing, and the client claims nothing. */
    assert_int_equal(rj_client_pending(scene->client, NULL, NULL), 0);
    assert_int_equal(rj_subscription_destinations(scene->merge, NULL, NULL), 0);
    assert_int_equal(rj_publication_destinations(scene->cast, NULL, NULL), 0);
    assert_int_equal(rj_publication_offer(scene->cast, "x", 1), RJ_OFFER_CLOSED);
    assert_true(rj_image_is_closed(scene->image));
}

static void driver_killed_and_replaced(void **state)
{
    struct scene *scene = *state;
    set_scene(scene, RJ_CLIENT_OPTIONS(.reconnect = true));
    issue_to_stopped_driver(scene);
    test_daemon_kill(scene->daemon);
    pthread_join(scene->thread, NULL);
    bool has_effect = is_removal(scene) && scene->command != REJECT_IMAGE;
    assert_int_equal(scene->has_succeeded, has_effect);
    assert_int_equal(scene->error.code, has_effect ? RJ_ERROR_NONE : RJ_ERROR_DRIVER_DEAD);

    scene->daemon = start_driver(NULL);
    WAIT_UNTIL(rj_client_check(scene->client, NULL) && rj_client_check(scene->witness, NULL));
    expect_agreement(scene, has_effect);
}

static void expect_agreement_after_close(struct scene *scene)
{
    assert_true(scene->has_succeeded || scene->error.code == RJ_ERROR_CLOSING);
    bool has_effect = scene->has_succeeded || (is_removal(scene) && scene->error.was_written);
    WAIT_UNTIL(count_counters(scene->daemon, RJ_COUNTER_TYPE_CLIENT_HEARTBEAT) == 1);
    expect_in_driver(scene, has_effect && scene->command != ADD_PUBLICATION);
    assert_int_equal(rj_client_pending(scene->client, NULL, NULL), 0);
}

static void closed_while_unanswered(void **state)
{
    struct scene *scene = *state;
    set_scene(scene, RJ_CLIENT_OPTIONS());
    issue_to_stopped_driver(scene);
    rj_client_close(scene->client);
    pthread_join(scene->thread, NULL);
    expect_failure(scene, RJ_ERROR_CLOSING, true);
    continue_driver(scene->daemon);
    expect_agreement_after_close(scene);
}

static void race_with_close(void **state)
{
    struct scene *scene = *state;
    set_scene(scene, RJ_CLIENT_OPTIONS());
    assert_int_equal(pthread_create(&scene->thread, NULL, issue_patiently, scene), 0);
    test_sleep(test_now_ns() % (200 * RJ_MICROSECOND));
    rj_client_close(scene->client);
    pthread_join(scene->thread, NULL);
    expect_agreement_after_close(scene);
}

int main(void)
{
    static const char *const names[] = {"add publication", "add receive destination",
                                        "remove receive destination", "remove send destination",
                                        "reject image"};
    static struct scene scene;
    int failures = 0;
    for (scene.command = 0; scene.command < COMMAND_COUNT; scene.command++) {
#define TEST(name) cmocka_unit_test_prestate_setup_teardown(name, NULL, clear_scene, &scene)
        const struct CMUnitTest tests[] = {
            TEST(ring_full),
            TEST(driver_stopped_then_continued),
            TEST(driver_killed),
            TEST(driver_killed_and_replaced),
            TEST(closed_while_unanswered),
            TEST(race_with_close),
        };
        printf("%s\n", names[scene.command]);
        failures += cmocka_run_group_tests_name(names[scene.command], tests, NULL, NULL);
    }
    return failures;
}
