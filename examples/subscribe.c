/* subscribe [CHANNEL]: prints messages until a publisher has come and gone. */
#include "example.h"

int main(int argc, char **argv)
{
    struct rj_error error;
    struct rj_client *client = rj_client_connect(NULL, TIMEOUT, &error);
    require(client != NULL, &error);
    struct rj_subscription *subscription = rj_client_add_subscription(
        client, argc > 1 ? argv[1] : "aeron:ipc", STREAM_ID, TIMEOUT, &error);
    require(subscription != NULL, &error);

    int count = 0;
    while (count == 0 || rj_subscription_image_count(subscription) > 0) {
        if (rj_subscription_poll(subscription, print_message, &count, 10) == 0) {
            require(rj_client_check(client, &error) || error.code == RJ_ERROR_DRIVER_STALLED,
                    &error);
            rest();
        }
    }
    printf("%d messages\n", count);
    rj_client_destroy(client);
    return EXIT_SUCCESS;
}
