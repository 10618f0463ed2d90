/* What the examples share. Each attaches to the driver in $AERON_DIR, or in the usual place. */
#pragma once

#include <ramjet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define STREAM_ID 1001
#define TIMEOUT RJ_CLIENT_SECONDS(10)

static inline void require(bool is_well, const struct rj_error *error)
{
    if (!is_well) {
        fprintf(stderr, "%s: %s\n", rj_error_name(error->code), error->message);
        exit(EXIT_FAILURE);
    }
}

static inline time_t seconds_from_now(int seconds)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + seconds;
}

/* Every wait has a deadline. A program that cares for latency would spin in place of the sleep. */
static inline void rest(time_t deadline, const char *awaited)
{
    if (seconds_from_now(0) > deadline) {
        fprintf(stderr, "gave up waiting for %s\n", awaited);
        exit(EXIT_FAILURE);
    }
    usleep(1000);
}

#define WAIT_FOR(condition, awaited)                                                        \
    for (time_t deadline = seconds_from_now(30); !(condition); rest(deadline, (awaited))) { \
    }

static inline void require_offered(int64_t result)
{
    if (result < 0) {
        fprintf(stderr, "cannot offer: %s\n", rj_offer_name(result));
        exit(EXIT_FAILURE);
    }
}

/* Tries until there is a subscriber, and room. */
static inline void send_text(struct rj_publication *publication, const char *text)
{
    int64_t result;
    WAIT_FOR(!rj_offer_may_retry(result = rj_publication_offer(publication, text, strlen(text))),
             "a subscriber");
    require_offered(result);
}

/* A fragment handler. Its context counts the messages. */
static inline void print_message(void *context, const struct rj_fragment *message)
{
    ++*(int *)context;
    printf("received: %.*s\n", (int)message->length, (const char *)message->data);
    fflush(stdout);
}

static inline void receive_one(struct rj_subscription *subscription)
{
    int count = 0;
    WAIT_FOR(rj_subscription_poll(subscription, print_message, &count, 1) > 0 && count > 0,
             "a message");
}

struct channel {
    char text[128];
};

/* The channel that reaches one of a subscription's sockets, whose port the driver chose. */
static inline struct channel channel_to(struct rj_subscription *subscription, int socket)
{
    struct rj_client_address addresses[2];
    WAIT_FOR(rj_subscription_local_addresses(subscription, addresses, 2) > socket, "a port");
    struct channel channel;
    snprintf(channel.text, sizeof(channel.text), "aeron:udp?endpoint=%s", addresses[socket].text);
    return channel;
}
