/* libramjet clients and checked streams for system tests. Any failure fails the running test. */
#pragma once

#include "include/ramjet.h"
#include "tests/support/daemon.h"

#define TEST_STREAM_ID 1001

/* If set, it is called in every wait here: for drivers that the test's own thread has to run. */
extern int (*test_invoke)(void *context);

/* The tear-down destroys it. */
struct rj_client *test_connect(const char *directory);

struct rj_publication *test_publish(struct rj_client *client, const char *channel);
struct rj_subscription *test_subscribe(struct rj_client *client, const char *channel);

/* The channel that reaches a subscription, whose port may have been a wildcard. */
const char *test_channel_to(struct rj_subscription *subscription);

/* Sends `count` messages of many lengths, some in fragments, and checks each byte and the order. */
void test_check_stream(struct rj_publication *publication, struct rj_subscription *subscription,
                       int count);

/* Subscribes to `channel`, publishes to that subscription, and checks a stream. */
void test_check_channel(struct rj_client *from, struct rj_client *to, const char *channel,
                        int count);

void test_clients_destroy(void);

/* A cmocka tear-down: the above, and test_daemons_tear_down(). */
int test_streams_tear_down(void **state);
