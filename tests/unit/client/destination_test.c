/* The client's list of destinations, which must always end up equal to the driver's. */
#include <stdio.h>

#include "tests/unit/client/fixture.h"

#define ONE "aeron:udp?endpoint=h:1"
#define TWO "aeron:udp?endpoint=h:2"
#define LIST_SIZE 256

static void describe(void *context, const struct rj_destination *destination)
{
    static const char *const states[] = {"adding", "active", "removing", "restoring"};
    char *text = context;
    snprintf(text + strlen(text), LIST_SIZE - strlen(text), "%s %s;",
             strrchr(destination->channel, '=') + 1, states[destination->state]);
}

static void expect_list(struct rj_subscription *subscription, const char *expected)
{
    char text[LIST_SIZE] = "";
    rj_subscription_destinations(subscription, describe, text);
    assert_string_equal(text, expected);
}

static void the_list_shows_each_state(void **state)
{
    struct fixture *fixture = *state;
    struct mock *mock = fixture->mock;
    assert_true(connect_with(fixture, RJ_CLIENT_OPTIONS(.reconnect = true)));
    struct rj_subscription *subscription = subscribe(fixture, 1);
    assert_true(rj_subscription_add_destination(subscription, ONE, TIMEOUT, NULL) > 0);
    mock->is_deaf = true;
    rj_request_detach(rj_subscription_add_destination_async(subscription, TWO, NULL));
    expect_list(subscription, "h:1 active;h:2 adding;");
    assert_false(rj_subscription_remove_destination(subscription, ONE, TIMEOUT, NULL));
    expect_list(subscription, "h:1 removing;h:2 adding;");
    mock->is_deaf = false;
    run_for(fixture, 1);
    expect_list(subscription, "h:2 active;");
    assert_string_equal(mock_first(mock, MOCK_DESTINATION)->text, TWO);
    mock->is_alive = false;
    run_for(fixture, 30);
    expect_list(subscription, "h:2 restoring;");
}

static void a_removal_may_spell_the_channel_differently(void **state)
{
    struct fixture *fixture = *state;
    struct rj_subscription *subscription = subscribe(fixture, 1);
    assert_true(rj_subscription_add_destination(subscription, ONE "|control=c:1", TIMEOUT, NULL) >
                0);
    assert_true(
        rj_subscription_remove_destination(subscription, ONE "|control=c:2", TIMEOUT, NULL));
    expect_list(subscription, "c:1 active;");
    assert_true(rj_subscription_remove_destination(
        subscription, "aeron:udp?control=c:1|alias=x|endpoint=h:1", TIMEOUT, NULL));
    expect_list(subscription, "");
    assert_int_equal(mock_count(fixture->mock, MOCK_DESTINATION), 0);
}

static void undoing_a_refused_duplicate_spares_the_original(void **state)
{
    struct fixture *fixture = *state;
    struct rj_subscription *subscription = subscribe(fixture, 1);
    assert_true(rj_subscription_add_destination(subscription, ONE, TIMEOUT, NULL) > 0);
    fixture->mock->is_deaf = true;
    assert_int_equal(rj_subscription_add_destination(subscription, ONE, TIMEOUT, NULL), -1);
    fixture->mock->is_deaf = false;
    run_for(fixture, 1);
    expect_list(subscription, "h:1 active;");
    assert_int_equal(mock_count(fixture->mock, MOCK_DESTINATION), 1);
}

static void a_retry_comes_after_the_undoing_of_the_first_try(void **state)
{
    struct fixture *fixture = *state;
    struct rj_subscription *subscription = subscribe(fixture, 1);
    fixture->mock->is_deaf = true;
    assert_int_equal(rj_subscription_add_destination(subscription, ONE, TIMEOUT, NULL), -1);
    fixture->mock->is_deaf = false;
    assert_true(rj_subscription_add_destination(subscription, ONE, TIMEOUT, NULL) > 0);
    expect_list(subscription, "h:1 active;");
    assert_int_equal(mock_count(fixture->mock, MOCK_DESTINATION), 1);
}

static void a_refused_removal_leaves_the_destination_listed(void **state)
{
    struct fixture *fixture = *state;
    struct rj_subscription *subscription = subscribe(fixture, 1);
    assert_true(rj_subscription_add_destination(subscription, ONE, TIMEOUT, NULL) > 0);
    fixture->mock->refused_type = RJ_COMMAND_REMOVE_RECEIVE_DESTINATION;
    rj_request_release(rj_subscription_remove_destination_async(subscription, ONE, NULL));
    run_for(fixture, 1);
    assert_contains(fixture->noticed_error.message, "remove receive destination " ONE);
    expect_list(subscription, "h:1 active;");
    fixture->mock->refused_type = 0;
    assert_true(rj_subscription_remove_destination(subscription, ONE, TIMEOUT, NULL));
    expect_list(subscription, "");
}

static void a_set_has_a_result_for_each(void **state)
{
    struct fixture *fixture = *state;
    struct rj_publication *publication = publish(fixture, 1);
    const char *channels[] = {ONE, "bad", NULL, TWO};
    struct rj_error results[4];
    assert_int_equal(rj_publication_add_destinations(publication, channels, 4, TIMEOUT, results),
                     2);
    assert_int_equal(results[0].code, RJ_ERROR_NONE);
    assert_int_equal(results[1].code, RJ_ERROR_REFUSED);
    assert_int_equal(results[2].code, RJ_ERROR_INVALID_ARGUMENT);
    assert_int_equal(results[3].code, RJ_ERROR_NONE);
    assert_int_equal(rj_publication_destinations(publication, NULL, NULL), 2);
    assert_int_equal(rj_publication_remove_destinations(publication, channels, 4, TIMEOUT, NULL),
                     2);
    assert_int_equal(mock_count(fixture->mock, MOCK_DESTINATION), 0);
}

static void a_set_may_be_larger_than_ring_and_queue(void **state)
{
    struct fixture *fixture = *state;
    assert_true(connect_with(fixture, RJ_CLIENT_OPTIONS(.queue_limit = 8)));
    struct rj_subscription *subscription = subscribe(fixture, 1);
    static char texts[1000][40];
    const char *channels[1000];
    for (int at = 0; at < 1000; at++) {
        snprintf(texts[at], sizeof(texts[at]), "aeron:udp?endpoint=h:%d", at);
        channels[at] = texts[at];
    }
    assert_int_equal(rj_subscription_add_destinations(subscription, channels, 1000, TIMEOUT, NULL),
                     1000);
    assert_int_equal(
        rj_subscription_remove_destinations(subscription, channels, 1000, TIMEOUT, NULL), 1000);
    assert_int_equal(mock_count(fixture->mock, MOCK_DESTINATION), 0);
}

static void count_in_both_lists(void *context, const struct rj_destination *destination)
{
    assert_int_equal(destination->state, RJ_DESTINATION_ACTIVE);
    ((int *)context)[destination->channel[strlen(destination->channel) - 1] - '0']++;
}

static void end_request(struct rj_request **request, unsigned choice)
{
    if (*request != NULL && choice % 3 == 0) {
        rj_request_poll(*request, NULL);
    }
    (choice % 4 == 0 ? rj_request_detach : rj_request_release)(*request);
    *request = NULL;
}

static void both_sides_agree_after_any_mix_of_commands(void **state)
{
    struct fixture *fixture = *state;
    struct mock *mock = fixture->mock;
    struct rj_publication *publication = publish(fixture, 1);
    struct rj_subscription *subscription = subscribe(fixture, 2);
    struct rj_request *requests[8] = {0};
    unsigned seed = 1;
    for (int step = 1; step <= 60000; step++) {
        char channel[40];
        snprintf(channel, sizeof(channel), "aeron:udp?endpoint=h:%d", rand_r(&seed) % 3);
        struct rj_request **request = &requests[rand_r(&seed) % 8];
        end_request(request, (unsigned)rand_r(&seed));
        int choice = rand_r(&seed) % 100;
        if (choice < 22) {
            *request = rj_publication_add_destination_async(publication, channel, NULL);
        } else if (choice < 44) {
            *request = rj_publication_remove_destination_async(publication, channel, NULL);
        } else if (choice < 70) {
            *request = rj_subscription_add_destination_async(subscription, channel, NULL);
        } else if (choice < 88) {
            *request = rj_subscription_remove_destination_async(subscription, channel, NULL);
        } else if (choice < 90) {
            mock_fill_ring(mock, choice == 88);
        } else {
            run_for(fixture, 1);
        }
        if (step % 20 == 0) {
            run_for(fixture, 3);
            int surplus[3] = {0};
            rj_publication_destinations(publication, count_in_both_lists, surplus);
            rj_subscription_destinations(subscription, count_in_both_lists, surplus);
            for (int at = 0; at < mock->item_count; at++) {
                const char *text = mock->items[at].text;
                if (mock->items[at].kind == MOCK_DESTINATION) {
                    surplus[text[strlen(text) - 1] - '0']--;
                }
            }
            assert_memory_equal(surplus, (int[3]){0}, sizeof(surplus));
        }
    }
}

int run_destination_tests(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_list_shows_each_state),
        TEST(a_removal_may_spell_the_channel_differently),
        TEST(undoing_a_refused_duplicate_spares_the_original),
        TEST(a_retry_comes_after_the_undoing_of_the_first_try),
        TEST(a_refused_removal_leaves_the_destination_listed),
        TEST(a_set_has_a_result_for_each),
        TEST(a_set_may_be_larger_than_ring_and_queue),
        TEST(both_sides_agree_after_any_mix_of_commands),
    };
    return cmocka_run_group_tests_name("destinations", tests, NULL, NULL);
}
