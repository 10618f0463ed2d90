/* subscribe [CHANNEL]: prints messages until a publisher has come and gone. Between them it
 * sleeps in a waiter. */
#include "example.h"

#define SILENCE_SECONDS 120

int main(int argc, char **argv)
{
    struct rj_error error;
    struct rj_client *client = rj_client_connect(NULL, TIMEOUT, &error);
    require(client != NULL, &error);
    struct rj_subscription *subscription = rj_client_add_subscription(
        client, argc > 1 ? argv[1] : "aeron:ipc", STREAM_ID, TIMEOUT, &error);
    require(subscription != NULL, &error);

    struct rj_waiter *waiter = rj_client_add_waiter(client, 0, &error);
    require(waiter != NULL && rj_waiter_add(waiter, subscription, &error), &error);

    int count = 0;
    time_t deadline = seconds_from_now(SILENCE_SECONDS);
    while (count == 0 || rj_subscription_is_connected(subscription)) {
        require(rj_waiter_wait(waiter, NULL, 0, RJ_CLIENT_MILLISECONDS(100), &error) >= 0, &error);
        if (rj_subscription_poll(subscription, print_message, &count, 10) > 0) {
            deadline = seconds_from_now(SILENCE_SECONDS);
        } else if (seconds_from_now(0) > deadline) {
            fprintf(stderr, "gave up waiting for a message\n");
            return EXIT_FAILURE;
        }
    }
    printf("%d messages\n", count);
    rj_client_destroy(client);
    return EXIT_SUCCESS;
}
