/* Multi-destination cast: one publication sends to two subscribers, and then to one. */
#include "example.h"

static void print_destination(void *context, const struct rj_destination *destination)
{
    (void)context;
    printf("destination: %s\n", destination->channel);
}

int main(void)
{
    struct rj_error error;
    struct rj_client *client = rj_client_connect(NULL, TIMEOUT, &error);
    require(client != NULL, &error);

    /* These would be on other hosts. Tags keep the two wildcard channels apart. */
    const char *listeners[] = {"aeron:udp?endpoint=127.0.0.1:0|tags=1",
                               "aeron:udp?endpoint=127.0.0.1:0|tags=2"};
    struct rj_subscription *subscriptions[2];
    struct channel channels[2];
    for (int at = 0; at < 2; at++) {
        subscriptions[at] =
            rj_client_add_subscription(client, listeners[at], STREAM_ID, TIMEOUT, &error);
        require(subscriptions[at] != NULL, &error);
        channels[at] = channel_to(subscriptions[at], 0);
    }

    struct rj_publication *publication = rj_client_add_publication(
        client, "aeron:udp?control-mode=manual|fc=min", STREAM_ID, TIMEOUT, &error);
    require(publication != NULL, &error);
    const char *destinations[] = {channels[0].text, channels[1].text};
    struct rj_error results[2];
    rj_publication_add_destinations(publication, destinations, 2, TIMEOUT, results);
    for (int at = 0; at < 2; at++) {
        require(results[at].code == RJ_ERROR_NONE, &results[at]);
        WAIT_FOR(rj_subscription_is_connected(subscriptions[at]), "an image");
    }
    send_text(publication, "to both");
    receive_one(subscriptions[0]);
    receive_one(subscriptions[1]);

    require(rj_publication_remove_destination(publication, destinations[0], TIMEOUT, &error),
            &error);
    rj_publication_destinations(publication, print_destination, NULL);
    send_text(publication, "to one");
    receive_one(subscriptions[1]);

    rj_client_destroy(client);
    return EXIT_SUCCESS;
}
