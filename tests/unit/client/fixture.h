/* One application-driven client and a mock driver in one thread, on a fake clock. */
#pragma once

#include "tests/support/check.h"
#include "tests/unit/client/mock_driver.h"

#define TIMEOUT RJ_CLIENT_SECONDS(1)
#define NOTICE_KINDS (RJ_NOTICE_RESUMED + 1)

struct fixture {
    struct mock *mock;
    struct rj_client *client;
    struct rj_error error;
    int notices[NOTICE_KINDS]; /* how many of each */
    struct rj_client_notice last[NOTICE_KINDS];
    struct rj_error noticed_error;
    char noticed_source[64];
};

int set_up(void **state);

/* Also checks that the client has let go of every mapping. */
int tear_down(void **state);

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

/* Replaces the client. Returns whether it could attach. */
bool connect_with(struct fixture *fixture, struct rj_client_options options);

/* Replaces the driver with a stock one, and the client. */
void use_stock_driver(struct fixture *fixture);

/* Runs both sides for some fake time. */
void run_for(struct fixture *fixture, int64_t milliseconds);

struct rj_publication *publish(struct fixture *fixture, int32_t stream_id);
struct rj_subscription *subscribe(struct fixture *fixture, int32_t stream_id);

int run_connection_tests(void);
int run_command_tests(void);
int run_destination_tests(void);
int run_linux_tests(void);
int run_stream_tests(void);
int run_block_tests(void);
int run_waiting_tests(void);
