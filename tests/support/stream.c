#include "tests/support/stream.h"

#define MOST_CLIENTS 64
#define LONGEST_MESSAGE 3000
#define POLL_LIMIT 64

int (*test_invoke)(void *context);

static struct rj_client *clients[MOST_CLIENTS];
static int client_count;

static void *checked(void *result, const struct rj_error *error)
{
    if (result == NULL) {
        fail_msg("%s", error->message);
    }
    return result;
}

struct rj_client *test_connect(const char *directory)
{
    struct rj_error error;
    struct rj_client_options options =
        RJ_CLIENT_OPTIONS(.directory = directory, .is_application_driven = test_invoke != NULL,
                          .idle = test_invoke);
    assert_true(client_count < MOST_CLIENTS);
    struct rj_client *client =
        checked(rj_client_connect(&options, TEST_PATIENCE_NS, &error), &error);
    clients[client_count++] = client;
    return client;
}

struct rj_publication *test_publish(struct rj_client *client, const char *channel)
{
    struct rj_error error;
    return checked(rj_client_add_exclusive_publication(client, channel, TEST_STREAM_ID,
                                                       TEST_PATIENCE_NS, &error),
                   &error);
}

struct rj_subscription *test_subscribe(struct rj_client *client, const char *channel)
{
    struct rj_error error;
    return checked(
        rj_client_add_subscription(client, channel, TEST_STREAM_ID, TEST_PATIENCE_NS, &error),
        &error);
}

const char *test_channel_to(struct rj_subscription *subscription)
{
    struct rj_client_address address;
    if (rj_subscription_local_addresses(subscription, &address, 1) < 1) {
        return rj_subscription_channel(subscription);
    }
    return test_text("aeron:udp?endpoint=%s", address.text);
}

static size_t compose(uint8_t message[LONGEST_MESSAGE], int number)
{
    size_t length = sizeof(number) + (size_t)number * 131 % (LONGEST_MESSAGE - sizeof(number));
    for (size_t index = 0; index < length; index++) {
        message[index] = (uint8_t)(index * 7 + (size_t)number);
    }
    memcpy(message, &number, sizeof(number));
    return length;
}

struct tally {
    int received;
    int wrong;
};

static void check_message(void *context, const struct rj_fragment *message)
{
    struct tally *tally = context;
    uint8_t expected[LONGEST_MESSAGE];
    size_t length = compose(expected, tally->received++);
    tally->wrong += message->length != length || memcmp(message->data, expected, length) != 0;
}

static int invoke_all(void)
{
    int work = 0;
    for (int index = 0; test_invoke != NULL && index < client_count; index++) {
        work += test_invoke(NULL) + rj_client_do_work(clients[index]);
    }
    return work;
}

void test_check_stream(struct rj_publication *publication, struct rj_subscription *subscription,
                       int count)
{
    struct tally tally = {0};
    int64_t deadline_ns = test_now_ns() + TEST_PATIENCE_NS;
    for (int sent = 0; tally.received < count;) {
        int work = invoke_all();
        uint8_t message[LONGEST_MESSAGE];
        if (sent < count &&
            rj_publication_offer(publication, message, compose(message, sent)) > 0) {
            sent++;
            work++;
        }
        work += rj_subscription_poll(subscription, check_message, &tally, POLL_LIMIT);
        assert_int_equal(tally.wrong, 0);
        if (test_now_ns() > deadline_ns) {
            fail_msg("of %d messages, %d were sent and %d received", count, sent, tally.received);
        }
        if (work == 0) {
            test_sleep(100 * RJ_MICROSECOND);
        }
    }
    assert_int_equal(tally.received, count);
}

void test_check_channel(struct rj_client *from, struct rj_client *to, const char *channel,
                        int count)
{
    struct rj_subscription *subscription = test_subscribe(to, channel);
    test_check_stream(test_publish(from, test_channel_to(subscription)), subscription, count);
}

void test_clients_destroy(void)
{
    while (client_count > 0) {
        rj_client_destroy(clients[--client_count]);
    }
}

int test_streams_tear_down(void **state)
{
    test_clients_destroy();
    return test_daemons_tear_down(state);
}
