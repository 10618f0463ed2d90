/* Real threads on the command ring, the broadcast, the logs and the client, for ThreadSanitizer
 * above all. Workers count what goes wrong, since cmocka asserts only on the main thread. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>

#include "tests/support/check.h"
#include "tests/unit/client/mock_driver.h"

#define TIMEOUT RJ_CLIENT_SECONDS(60)
#define WORKERS 4
#define MESSAGES 5000

struct world {
    struct mock *mock;
    pthread_t driver;
    bool is_over;
    struct rj_client *client;
    struct rj_publication *publication;
    int next_worker;
    int progress;
    int faults;
    int64_t expected[WORKERS];
};

static void *drive(void *argument)
{
    struct world *world = argument;
    while (!rj_load_acquire(&world->is_over)) {
        if (mock_work(world->mock) == 0) {
            rj_client_linux.pause(NULL, 20 * RJ_MICROSECOND);
        }
    }
    while (mock_work(world->mock) > 0) {
    }
    return NULL;
}

static void touch_image(void *context, const struct rj_client_notice *notice)
{
    struct world *world = context;
    if (notice->kind == RJ_NOTICE_ERROR || notice->kind == RJ_NOTICE_DISCONNECTED ||
        (notice->image != NULL && rj_image_position(notice->image) < 0)) {
        rj_fetch_add(&world->faults, 1);
    }
}

static struct rj_client *attach(struct world *world)
{
    return rj_client_attach(&world->mock->platform,
                            &RJ_CLIENT_OPTIONS(.on_notice = touch_image, .notice_context = world),
                            0, NULL);
}

static int set_up(void **state)
{
    struct world *world = *state = calloc(1, sizeof(*world));
    world->mock = mock_new();
    world->mock->has_real_clock = true;
    mock_start(world->mock);
    world->client = attach(world);
    return pthread_create(&world->driver, NULL, drive, world);
}

static int tear_down(void **state)
{
    struct world *world = *state;
    rj_client_destroy(world->client);
    rj_store_release(&world->is_over, true);
    pthread_join(world->driver, NULL);
    assert_int_equal(world->faults, 0);
    assert_int_equal(world->mock->item_count, 0);
    assert_int_equal(world->mock->mapped, 0);
    mock_free(world->mock);
    free(world);
    return 0;
}

static void start(pthread_t threads[WORKERS], void *(*run)(void *), struct world *world)
{
    for (int at = 0; at < WORKERS; at++) {
        assert_int_equal(pthread_create(&threads[at], NULL, run, world), 0);
    }
}

static void join(const pthread_t threads[WORKERS])
{
    for (int at = 0; at < WORKERS; at++) {
        pthread_join(threads[at], NULL);
    }
}

/* Half of the workers share a client, and the others have their own. */
static void *send_commands(void *argument)
{
    struct world *world = argument;
    int worker = rj_fetch_add(&world->next_worker, 1);
    struct rj_client *client = worker % 2 == 0 ? world->client : attach(world);
    struct rj_subscription *subscription =
        rj_client_add_subscription(client, "aeron:ipc", worker, TIMEOUT, NULL);
    char texts[100][40];
    const char *channels[100];
    for (int at = 0; at < 100; at++) {
        snprintf(texts[at], sizeof(texts[at]), "aeron:udp?endpoint=h:%d", at);
        channels[at] = texts[at];
    }
    for (int round = 0; round < 30; round++) {
        rj_request_release(rj_client_add_subscription_async(client, "aeron:ipc", worker, NULL));
        if (rj_subscription_add_destinations(subscription, channels, 100, TIMEOUT, NULL) != 100 ||
            rj_subscription_remove_destinations(subscription, channels, 100, TIMEOUT, NULL) !=
                100) {
            rj_fetch_add(&world->faults, 1);
        }
    }
    if (client != world->client) {
        rj_client_destroy(client);
    }
    return NULL;
}

static void many_threads_and_clients_share_a_small_ring(void **state)
{
    pthread_t threads[WORKERS];
    start(threads, send_commands, *state);
    join(threads);
    assert_int_equal(rj_client_pending(((struct world *)*state)->client, NULL, NULL), 0);
}

static void *offer_numbers(void *argument)
{
    struct world *world = argument;
    int64_t message[400] = {rj_fetch_add(&world->next_worker, 1)};
    for (; message[1] < MESSAGES; message[1]++) {
        size_t length = message[1] % 50 == 0 ? sizeof(message) : 16;
        while (rj_offer_may_retry(rj_publication_offer(world->publication, message, length))) {
            rj_client_linux.pause(NULL, 50 * RJ_MICROSECOND);
        }
    }
    return NULL;
}

static void check_order(void *context, const struct rj_fragment *message)
{
    struct world *world = context;
    const int64_t *numbers = message->data;
    assert_int_equal(numbers[1], world->expected[numbers[0]]++);
    world->progress++;
}

static void *come_and_go(void *argument)
{
    struct world *world = argument;
    for (int round = 0; round < 100; round++) {
        struct rj_publication *publication =
            rj_client_add_exclusive_publication(world->client, "aeron:ipc", 1, TIMEOUT, NULL);
        if (publication == NULL || !rj_publication_close(publication, TIMEOUT, NULL)) {
            rj_fetch_add(&world->faults, 1);
        }
    }
    return NULL;
}

static void publishers_keep_their_order_while_images_come_and_go(void **state)
{
    struct world *world = *state;
    struct rj_subscription *subscription =
        rj_client_add_subscription(world->client, "aeron:ipc", 1, TIMEOUT, NULL);
    world->publication = rj_client_add_publication(world->client, "aeron:ipc", 1, TIMEOUT, NULL);
    pthread_t threads[WORKERS];
    pthread_t churn;
    start(threads, offer_numbers, world);
    assert_int_equal(pthread_create(&churn, NULL, come_and_go, world), 0);
    while (world->progress < WORKERS * MESSAGES) {
        if (rj_subscription_poll(subscription, check_order, world, 10) == 0) {
            rj_client_linux.pause(NULL, 20 * RJ_MICROSECOND);
        }
    }
    join(threads);
    pthread_join(churn, NULL);
}

static void *add_until_closed(void *argument)
{
    struct world *world = argument;
    struct rj_error error;
    struct rj_publication *publication;
    while ((publication = rj_client_add_publication(world->client, "aeron:ipc", 1, TIMEOUT,
                                                    &error)) != NULL) {
        rj_publication_add_destination(publication, "aeron:udp?endpoint=h:1", TIMEOUT, NULL);
        rj_publication_offer(publication, "x", 1);
        rj_publication_close(publication, TIMEOUT, NULL);
        rj_fetch_add(&world->progress, 1);
    }
    rj_fetch_add(&world->faults, error.code != RJ_ERROR_CLOSING);
    return NULL;
}

static void close_races_with_adds(void **state)
{
    struct world *world = *state;
    for (int round = 0; round < 20; round++) {
        pthread_t threads[WORKERS];
        world->progress = 0;
        start(threads, add_until_closed, world);
        while (rj_load_acquire(&world->progress) < round % 5) {
            sched_yield();
        }
        rj_client_close(world->client);
        join(threads);
        rj_client_destroy(world->client);
        world->client = attach(world);
        assert_non_null(world->client);
    }
}

static void calls_go_on_while_a_log_is_being_mapped(void **state)
{
    struct world *world = *state;
    struct mock *mock = world->mock;
    rj_store_release(&mock->holds_mappings, true);
    struct rj_request *request =
        rj_client_add_publication_async(world->client, "aeron:ipc", 1, NULL);
    for (int left_ms = 20000; left_ms > 0 && rj_load_acquire(&mock->held_mappings) == 0;
         left_ms--) {
        rj_client_linux.pause(NULL, RJ_MILLISECOND);
    }
    assert_non_null(rj_client_add_subscription_async(world->client, "aeron:ipc", 1, NULL));
    rj_client_do_work(world->client);
    assert_int_equal(rj_request_poll(request, NULL), RJ_REQUEST_PENDING);
    rj_client_close(world->client);
    assert_int_equal(rj_request_poll(request, NULL), RJ_REQUEST_FAILED);
    assert_int_equal(rj_load_acquire(&mock->held_mappings), 1);
    rj_store_release(&mock->holds_mappings, false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(many_threads_and_clients_share_a_small_ring, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(publishers_keep_their_order_while_images_come_and_go,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(calls_go_on_while_a_log_is_being_mapped, set_up, tear_down),
        cmocka_unit_test_setup_teardown(close_races_with_adds, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
