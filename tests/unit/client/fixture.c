#include "tests/unit/client/fixture.h"

#include <stdio.h>

static void record(void *context, const struct rj_client_notice *notice)
{
    struct fixture *fixture = context;
    fixture->notices[notice->kind]++;
    fixture->last[notice->kind] = *notice;
    if (notice->error != NULL) {
        fixture->noticed_error = *notice->error;
    }
    if (notice->source != NULL) {
        snprintf(fixture->noticed_source, sizeof(fixture->noticed_source), "%s", notice->source);
    }
}

bool connect_with(struct fixture *fixture, struct rj_client_options options)
{
    rj_client_destroy(fixture->client);
    options.directory = "/mock";
    options.is_application_driven = true;
    options.idle = mock_work;
    options.idle_context = fixture->mock;
    if (options.on_notice == NULL) {
        options.on_notice = record;
    }
    options.notice_context = fixture;
    fixture->client = rj_client_attach(&fixture->mock->platform, &options, 0, &fixture->error);
    return fixture->client != NULL;
}

void use_stock_driver(struct fixture *fixture)
{
    fixture->mock->is_stock = true;
    mock_start(fixture->mock);
    assert_true(connect_with(fixture, RJ_CLIENT_OPTIONS()));
}

int set_up(void **state)
{
    struct fixture *fixture = *state = calloc(1, sizeof(*fixture));
    fixture->mock = mock_new();
    mock_start(fixture->mock);
    return connect_with(fixture, RJ_CLIENT_OPTIONS()) ? 0 : -1;
}

int tear_down(void **state)
{
    struct fixture *fixture = *state;
    rj_client_destroy(fixture->client);
    int mapped = fixture->mock->mapped;
    mock_free(fixture->mock);
    free(fixture);
    return mapped;
}

void run_for(struct fixture *fixture, int64_t milliseconds)
{
    for (int64_t elapsed = 0; elapsed < milliseconds; elapsed++) {
        fixture->mock->now_ns += RJ_MILLISECOND;
        while (mock_work(fixture->mock) + rj_client_do_work(fixture->client) > 0) {
        }
    }
}

struct rj_publication *publish(struct fixture *fixture, int32_t stream_id)
{
    struct rj_publication *publication =
        rj_client_add_exclusive_publication(fixture->client, "aeron:ipc", stream_id, TIMEOUT, NULL);
    assert_non_null(publication);
    return publication;
}

struct rj_subscription *subscribe(struct fixture *fixture, int32_t stream_id)
{
    struct rj_subscription *subscription =
        rj_client_add_subscription(fixture->client, "aeron:ipc", stream_id, TIMEOUT, NULL);
    assert_non_null(subscription);
    return subscription;
}

int main(void)
{
    return run_connection_tests() + run_command_tests() + run_destination_tests() +
           run_linux_tests() + run_stream_tests() + run_block_tests() + run_waiting_tests();
}
