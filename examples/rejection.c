/* A subscriber turns a publisher away, and the publisher learns why. */
#include "example.h"

static void check_schema(void *context, const struct rj_fragment *message)
{
    (void)context;
    if (message->length < 2 || memcmp(message->data, "v2", 2) != 0) {
        struct rj_error error;
        struct rj_request *request =
            rj_image_reject_async(message->image, "only schema v2 is spoken", &error);
        require(request != NULL, &error);
        /* The polling thread does not wait. A later failure would come as a notice. */
        rj_request_detach(request);
    }
}

int main(void)
{
    struct rj_error error;
    struct rj_client *client = rj_client_connect(NULL, TIMEOUT, &error);
    require(client != NULL, &error);
    struct rj_subscription *subscription = rj_client_add_subscription(
        client, "aeron:udp?endpoint=127.0.0.1:0", STREAM_ID, TIMEOUT, &error);
    require(subscription != NULL, &error);
    struct channel channel = channel_to(subscription, 0);
    struct rj_publication *publication =
        rj_client_add_publication(client, channel.text, STREAM_ID, TIMEOUT, &error);
    require(publication != NULL, &error);

    send_text(publication, "v1 order");

    /* A notice handler would get RJ_NOTICE_PUBLICATION_REJECTED instead of asking. */
    time_t deadline = seconds_from_now(30);
    while (rj_publication_rejections(publication, &error) == 0) {
        rj_subscription_poll(subscription, check_schema, NULL, 10);
        rest(deadline, "the rejection");
    }
    printf("rejected: %s\n", error.message);

    rj_client_destroy(client);
    return EXIT_SUCCESS;
}
