/* Carries on through a restart of the driver, with the same handles. It has no thread but this one,
 * so notices arrive inside rj_client_do_work(). */
#include "example.h"

static void on_notice(void *context, const struct rj_client_notice *notice)
{
    if (notice->kind == RJ_NOTICE_DISCONNECTED || notice->kind == RJ_NOTICE_ERROR) {
        printf("%s: %s\n", rj_error_name(notice->error->code), notice->error->message);
    } else if (notice->kind == RJ_NOTICE_RECONNECTED) {
        *(bool *)context = true;
    }
}

static void exchange(struct rj_client *client, struct rj_publication *publication,
                     struct rj_subscription *subscription, const char *text)
{
    time_t deadline = seconds_from_now(30);
    while (rj_offer_may_retry(rj_publication_offer(publication, text, strlen(text)))) {
        rj_client_do_work(client);
        rest(deadline, "a subscriber");
    }
    for (int count = 0; count == 0; rest(deadline, "a message")) {
        rj_client_do_work(client);
        rj_subscription_poll(subscription, print_message, &count, 1);
    }
}

int main(void)
{
    struct rj_error error;
    bool has_reconnected = false;
    struct rj_client_options options =
        RJ_CLIENT_OPTIONS(.reconnect = true, .is_application_driven = true, .on_notice = on_notice,
                          .notice_context = &has_reconnected);
    struct rj_client *client = rj_client_connect(&options, TIMEOUT, &error);
    require(client != NULL, &error);
    struct rj_subscription *subscription =
        rj_client_add_subscription(client, "aeron:ipc", STREAM_ID, TIMEOUT, &error);
    require(subscription != NULL, &error);
    struct rj_publication *publication =
        rj_client_add_publication(client, "aeron:ipc", STREAM_ID, TIMEOUT, &error);
    require(publication != NULL, &error);

    exchange(client, publication, subscription, "now restart the driver");
    time_t deadline = seconds_from_now(120);
    while (!has_reconnected) {
        rest(deadline, "a restart");
        rj_client_do_work(client);
    }
    /* The stream is new: this is where an application sends a snapshot, or asks for one. */
    exchange(client, publication, subscription, "on a new stream");

    rj_client_destroy(client);
    return EXIT_SUCCESS;
}
