#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "tools/demo/demo.h"

#define STREAM_ID 1001

void demo_fail(const char *what, const char *why)
{
    fprintf(stderr, "ramjet-demo: %s: %s\n", what, why);
    exit(EXIT_FAILURE);
}

int64_t demo_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return RJ_CLIENT_SECONDS(now.tv_sec) + now.tv_nsec;
}

void demo_idle(int64_t since_ns, const char *waiting_for)
{
    if (demo_now_ns() - since_ns > DEMO_TIMEOUT) {
        demo_fail("gave up waiting for", waiting_for);
    }
    sched_yield();
}

struct demo_channel demo_endpoint(const struct demo_host *host, int port)
{
    struct demo_channel channel;
    snprintf(channel.text, sizeof(channel.text), "aeron:udp?endpoint=%s:%d", host->address, port);
    return channel;
}

struct rj_publication *demo_publish(const struct demo_host *host, const char *channel)
{
    struct rj_error error;
    struct rj_publication *publication =
        rj_client_add_exclusive_publication(host->client, channel, STREAM_ID, DEMO_TIMEOUT, &error);
    if (publication == NULL) {
        demo_fail(channel, error.message);
    }
    return publication;
}

struct rj_subscription *demo_subscribe(const struct demo_host *host, const char *channel)
{
    struct rj_error error;
    struct rj_subscription *subscription =
        rj_client_add_subscription(host->client, channel, STREAM_ID, DEMO_TIMEOUT, &error);
    if (subscription == NULL) {
        demo_fail(channel, error.message);
    }
    return subscription;
}

bool demo_offer(struct rj_publication *publication, const void *message, size_t length)
{
    int64_t result = rj_publication_offer(publication, message, length);
    if (result < 0 && !rj_offer_may_retry(result)) {
        demo_fail("cannot offer", rj_offer_name(result));
    }
    return result >= 0;
}

static struct demo_host connect_host(const char *directory, const char *address)
{
    struct rj_error error;
    struct rj_client_options options = RJ_CLIENT_OPTIONS(.directory = directory, .name = "demo");
    struct rj_client *client = rj_client_connect(&options, DEMO_TIMEOUT, &error);
    if (client == NULL) {
        demo_fail(address, error.message);
    }
    return (struct demo_host){.client = client, .address = address};
}

int main(int argc, char **argv)
{
    if (argc != 5 && argc != 6) {
        demo_fail("usage", "ramjet-demo DIRECTORY ADDRESS DIRECTORY ADDRESS [COMMAND], for two "
                           "running drivers. deploy/quickstart.sh demo starts them for you");
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    struct demo_host near = connect_host(argv[1], argv[2]);
    struct demo_host far = connect_host(argv[3], argv[4]);
    demo_cast(&near, &far, argv[5]);
    demo_round_trips(&near, &far);
    rj_client_destroy(near.client);
    rj_client_destroy(far.client);
    return EXIT_SUCCESS;
}
