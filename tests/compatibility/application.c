/* A user's program: application PUBLISHING_DIRECTORY SUBSCRIBING_DIRECTORY SUBSCRIBING_HOST.
 *
 * It checks every byte and the order of an IPC stream, a unicast one, and one from MDC to MDS, and
 * uses each other kind of command. It prints the library's release, and exits 0 if all held. */
#include <ramjet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PATIENCE RJ_CLIENT_SECONDS(60)
#define STREAM_ID 7
#define MESSAGES 500 /* five laps of a log with 64k terms */
#define LONGEST 4000 /* three fragments */

#define REQUIRE(condition) require((condition), #condition, __LINE__)

static struct rj_error error;
static int available_images;

static void require(bool holds, const char *condition, int line)
{
    if (!holds) {
        fprintf(stderr, "application.c:%d: not %s. %s\n", line, condition, error.message);
        exit(EXIT_FAILURE);
    }
}

static size_t compose(int number, uint8_t message[LONGEST])
{
    size_t length = (size_t)number * 37 % LONGEST;
    for (size_t i = 0; i < length; i++) {
        message[i] = (uint8_t)((size_t)number + i * 7);
    }
    return length;
}

static void check_message(void *context, const struct rj_fragment *message)
{
    int *received = context;
    uint8_t expected[LONGEST];
    REQUIRE(message->length == compose((*received)++, expected));
    REQUIRE(memcmp(message->data, expected, message->length) == 0);
    REQUIRE(message->stream_id == STREAM_ID && message->is_first && message->is_last);
    REQUIRE(message->session_id == rj_image_session_id(message->image));
}

/* The caller of the program bounds these waits. */
static void check_stream(struct rj_publication *publication, struct rj_subscription *subscription)
{
    int sent = 0;
    int received = 0;
    while (received < MESSAGES) {
        if (sent < MESSAGES) {
            uint8_t message[LONGEST];
            int64_t result = rj_publication_offer(publication, message, compose(sent, message));
            REQUIRE(result > 0 || rj_offer_may_retry(result));
            sent += result > 0;
        }
        if (rj_subscription_poll(subscription, check_message, &received, 10) == 0) {
            usleep(10);
        }
    }
    struct rj_image *image = rj_subscription_image_at(subscription, 0);
    REQUIRE(image != NULL && rj_image_position(image) == rj_publication_position(publication));
    rj_image_release(image);
}

static struct rj_subscription *subscribe(struct rj_client *client, const char *channel)
{
    struct rj_subscription *subscription =
        rj_client_add_subscription(client, channel, STREAM_ID, PATIENCE, &error);
    REQUIRE(subscription != NULL);
    return subscription;
}

static struct rj_publication *publish(struct rj_client *client, const char *channel)
{
    struct rj_publication *publication =
        rj_client_add_publication(client, channel, STREAM_ID, PATIENCE, &error);
    REQUIRE(publication != NULL);
    return publication;
}

static const char *channel_to(struct rj_subscription *subscription)
{
    static char channel[100];
    struct rj_client_address address;
    while (rj_subscription_local_addresses(subscription, &address, 1) < 1) {
        usleep(1000);
    }
    snprintf(channel, sizeof(channel), "aeron:udp?endpoint=%s", address.text);
    return channel;
}

static void check_plain_streams(struct rj_client *from, struct rj_client *to, const char *wildcard)
{
    struct rj_subscription *subscription = subscribe(to, "aeron:ipc");
    check_stream(publish(to, "aeron:ipc"), subscription);

    subscription = subscribe(to, wildcard);
    struct rj_publication *publication = publish(from, channel_to(subscription));
    check_stream(publication, subscription);
    REQUIRE(rj_publication_close(publication, PATIENCE, &error));
    while (rj_subscription_image_count(subscription) > 0) {
        usleep(1000);
    }
    REQUIRE(rj_subscription_close(subscription, PATIENCE, &error));
}

static void check_destinations(struct rj_client *from, struct rj_client *to, const char *wildcard)
{
    struct rj_subscription *subscription = subscribe(to, "aeron:udp?control-mode=manual");
    struct rj_publication *publication = rj_client_add_exclusive_publication(
        from, "aeron:udp?control-mode=manual", STREAM_ID, PATIENCE, &error);
    REQUIRE(publication != NULL);
    REQUIRE(rj_subscription_add_destination(subscription, wildcard, PATIENCE, &error) >= 0);
    const char *channel = channel_to(subscription);
    REQUIRE(rj_publication_add_destination(publication, channel, PATIENCE, &error) >= 0);
    check_stream(publication, subscription);
    REQUIRE(rj_publication_remove_destination(publication, channel, PATIENCE, &error));
    REQUIRE(rj_subscription_remove_destination(subscription, wildcard, PATIENCE, &error));
    REQUIRE(rj_publication_revoke(publication, PATIENCE, &error));
}

static void find_counter(void *context, const struct rj_client_counter_reading *reading)
{
    if (strcmp(reading->label, "orders") == 0) {
        *(int64_t *)context = reading->value;
    }
}

static void check_other_commands(struct rj_client *client)
{
    struct rj_client_counter *counter =
        rj_client_add_counter(client, 1001, NULL, 0, "orders", PATIENCE, &error);
    REQUIRE(counter != NULL);
    rj_client_counter_set(counter, 42);
    int64_t value = 0;
    REQUIRE(rj_client_counters(client, find_counter, &value) > 0 && value == 42);
    REQUIRE(rj_client_counter_close(counter, PATIENCE, &error));

    int32_t session_id;
    REQUIRE(rj_client_next_session_id(client, STREAM_ID, &session_id, PATIENCE, &error));
    REQUIRE(rj_client_add_publication(client, "aeron:ipc?mtu=7", 1, PATIENCE, &error) == NULL);
    REQUIRE(error.code == RJ_ERROR_REFUSED && error.driver_code == 1);
    REQUIRE(strstr(error.message, "mtu") != NULL && rj_client_check(client, &error));
}

static void on_notice(void *context, const struct rj_client_notice *notice)
{
    (void)context;
    if (notice->kind == RJ_NOTICE_IMAGE_AVAILABLE) {
        REQUIRE(rj_subscription_stream_id(notice->subscription) == STREAM_ID);
        __atomic_add_fetch(&available_images, 1, __ATOMIC_RELAXED);
    }
}

int main(int count, char **arguments)
{
    REQUIRE(count == 4);
    struct rj_client *from = rj_client_connect(
        &RJ_CLIENT_OPTIONS(.directory = arguments[1], .stall_ns = PATIENCE), PATIENCE, &error);
    struct rj_client *to = rj_client_connect(
        &RJ_CLIENT_OPTIONS(.directory = arguments[2], .on_notice = on_notice, .stall_ns = PATIENCE),
        PATIENCE, &error);
    REQUIRE(from != NULL && to != NULL);
    char wildcard[100];
    snprintf(wildcard, sizeof(wildcard), "aeron:udp?endpoint=%s:0", arguments[3]);

    check_plain_streams(from, to, wildcard);
    check_destinations(from, to, wildcard);
    check_other_commands(from);
    while (__atomic_load_n(&available_images, __ATOMIC_RELAXED) == 0) {
        usleep(1000);
    }
    rj_client_destroy(from);
    rj_client_destroy(to);
    puts(rj_client_version());
    return EXIT_SUCCESS;
}
