/* Multi-destination subscription: one stream comes by two paths, is read once, and outlives the
 * loss of a path. */
#include "example.h"

/* These would be on separate networks. */
#define PATH_A "aeron:udp?endpoint=127.0.0.1:0"
#define PATH_B "aeron:udp?endpoint=127.0.0.2:0"

int main(void)
{
    struct rj_error error;
    struct rj_client *client = rj_client_connect(NULL, TIMEOUT, &error);
    require(client != NULL, &error);

    struct rj_subscription *subscription = rj_client_add_subscription(
        client, "aeron:udp?control-mode=manual", STREAM_ID, TIMEOUT, &error);
    require(subscription != NULL, &error);
    require(rj_subscription_add_destination(subscription, PATH_A, TIMEOUT, &error) >= 0, &error);
    require(rj_subscription_add_destination(subscription, PATH_B, TIMEOUT, &error) >= 0, &error);

    struct rj_publication *publication = rj_client_add_publication(
        client, "aeron:udp?control-mode=manual", STREAM_ID, TIMEOUT, &error);
    require(publication != NULL, &error);
    for (int at = 0; at < 2; at++) {
        struct channel path = channel_to(subscription, at);
        require(rj_publication_add_destination(publication, path.text, TIMEOUT, &error) >= 0,
                &error);
    }

    struct rj_image *image;
    WAIT_FOR((image = rj_subscription_image_at(subscription, 0)) != NULL, "an image");
    send_text(publication, "by two paths");
    receive_one(subscription);
    WAIT_FOR(rj_image_transport_count(image) == 2, "the second path");
    printf("images: %d, paths: %d\n", rj_subscription_image_count(subscription),
           rj_image_transport_count(image));
    rj_image_release(image);

    require(rj_subscription_remove_destination(subscription, PATH_A, TIMEOUT, &error), &error);
    send_text(publication, "by one path");
    receive_one(subscription);

    rj_client_destroy(client);
    return EXIT_SUCCESS;
}
