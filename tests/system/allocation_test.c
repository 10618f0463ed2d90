/* An embedded driver whose allocations fail, each in turn. The linker sends the driver's calls of
 * the heap here; those of libc, DPDK and the client library are left alone. */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#include "include/ramjet_driver.h"
#include "tests/support/stream.h"

#define MOST_BLOCKS 4096

static struct {
    pthread_mutex_t lock;
    int countdown; /* the allocation that takes it to 0 fails */
    void *blocks[MOST_BLOCKS];
    int block_count;
} heap = {PTHREAD_MUTEX_INITIALIZER};

static struct rj_driver *driver;

void *real_malloc(size_t size) __asm__("__real_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *real_aligned_alloc(size_t alignment, size_t size) __asm__("__real_aligned_alloc");
void real_free(void *block) __asm__("__real_free");
void *test_malloc_instead(size_t size) __asm__("__wrap_malloc");
void *test_calloc_instead(size_t count, size_t size) __asm__("__wrap_calloc");
void *test_aligned_alloc_instead(size_t alignment, size_t size) __asm__("__wrap_aligned_alloc");
void test_free_instead(void *block) __asm__("__wrap_free");

static _Thread_local bool is_exempt; /* the test's own allocations */

static void *grant(void *block)
{
    if (is_exempt) {
        return block;
    }
    pthread_mutex_lock(&heap.lock);
    if (rj_fetch_add(&heap.countdown, -1) == 1 || heap.block_count == MOST_BLOCKS) {
        real_free(block);
        block = NULL;
    } else {
        heap.blocks[heap.block_count++] = block;
    }
    pthread_mutex_unlock(&heap.lock);
    return block;
}

void *test_malloc_instead(size_t size)
{
    return grant(real_malloc(size));
}

void *test_calloc_instead(size_t count, size_t size)
{
    return grant(real_calloc(count, size));
}

void *test_aligned_alloc_instead(size_t alignment, size_t size)
{
    return grant(real_aligned_alloc(alignment, size));
}

void test_free_instead(void *block)
{
    pthread_mutex_lock(&heap.lock);
    for (int index = 0; index < heap.block_count; index++) {
        if (heap.blocks[index] == block) {
            heap.blocks[index] = heap.blocks[--heap.block_count];
            break;
        }
    }
    pthread_mutex_unlock(&heap.lock);
    real_free(block);
}

static int blocks_held(void)
{
    pthread_mutex_lock(&heap.lock);
    int count = heap.block_count;
    pthread_mutex_unlock(&heap.lock);
    return count;
}

/* Whether the allocation that was to fail has been reached. None fails afterwards. */
static bool disarm(void)
{
    return __atomic_exchange_n(&heap.countdown, 0, __ATOMIC_RELAXED) <= 0;
}

static void ignore_line(void *context, enum rj_driver_log_level level, const char *line)
{
    (void)context;
    (void)level;
    (void)line;
}

static const char *directory(void)
{
    return test_text("%s/a", test_scratch());
}

/* They turn on every part that allocates. */
static const char *write_settings(void)
{
    const char *path = test_text("%s/a.properties", test_scratch());
    test_write_file(
        path, test_text("aeron.dir=%s\naeron.dir.delete.on.shutdown=true\nramjet.hugepages=off\n"
                        "ramjet.port.0.device=net_memif0,role=client,socket=%s/memif\n"
                        "ramjet.port.0.address=" TEST_ADDRESS_A "/24\n"
                        "aeron.term.buffer.length=64k\naeron.ipc.term.buffer.length=64k\n"
                        "ramjet.log.pool=64k:1\naeron.threading.mode=SHARED_NETWORK\n"
                        "aeron.sender.cpu.affinity=%d\naeron.sharednetwork.idle.strategy=backoff\n"
                        "aeron.driver.resource.free.limit=1\n"
                        "aeron.name.resolver.supplier=driver\naeron.driver.resolver.name=a\n"
                        "aeron.driver.resolver.interface=localhost:0\n",
                        directory(), test_scratch(), sched_getcpu()));
    return path;
}

static bool start(const char *settings, int failing_allocation, struct rj_driver_error *error)
{
    is_exempt = false;
    rj_store_relaxed(&heap.countdown, failing_allocation);
    struct rj_driver_options *options = rj_driver_options_create();
    rj_driver_options_set_log(options, ignore_line, NULL);
    rj_driver_options_set_eal_arguments(options, 1, TEST_WORDS("--no-pci"));
    driver = rj_driver_options_load_file(options, settings, error) ? rj_driver_start(options, error)
                                                                   : NULL;
    rj_driver_options_destroy(options);
    is_exempt = true;
    return driver != NULL;
}

static void close_driver(void)
{
    test_clients_destroy();
    rj_driver_close(driver);
    driver = NULL;
}

static int count_of(const char *what)
{
    return test_count_matches(test_text("/proc/self/%s/*", what));
}

static void a_start_fails_with_an_error_and_leaves_nothing(void **state)
{
    (void)state;
    const char *settings = write_settings();
    struct rj_driver_error error;
    /* EAL starts once, and keeps what it took. */
    if (!start(settings, 0, &error)) {
        fail_msg("%s", error.message);
    }
    close_driver();
    int blocks = blocks_held();
    int threads = count_of("task");
    int descriptors = count_of("fd");
    int refusals = 0;
    for (int allocation = 1, is_reached = true; is_reached; allocation++) {
        bool is_started = start(settings, allocation, &error);
        is_reached = disarm();
        if (!is_started &&
            (!is_reached || error.code != RJ_DRIVER_ERROR_MEMORY || error.os_error != ENOMEM)) {
            fail_msg("allocation %d: error %d: %s", allocation, error.code, error.message);
        }
        refusals += !is_started;
        close_driver();
        WAIT_UNTIL(blocks_held() <= blocks && count_of("task") <= threads);
        assert_int_equal(count_of("fd"), descriptors);
        assert_false(test_exists(directory()));
    }
    assert_true(refusals > 50);
}

/* Whether it was added. If not, the client was told to try again. */
static bool is_added(const void *resource, const struct rj_error *error)
{
    if (resource == NULL &&
        (error->code != RJ_ERROR_REFUSED || error->driver_code != RJ_FAULT_TRY_AGAIN)) {
        fail_msg("error %d, driver's code %d: %s", error->code, error->driver_code, error->message);
    }
    return resource != NULL;
}

/* The channel takes a name, an interface, kernel sockets, two logs and an image. */
static void a_running_driver_refuses_a_command_and_goes_on(void **state)
{
    (void)state;
    struct rj_driver_error start_error;
    int blocks = blocks_held();
    assert_true(start(write_settings(), 0, &start_error));
    int refusals = 0;
    for (int allocation = 1, is_reached = true; is_reached; allocation++) {
        struct rj_client *client = test_connect(directory());
        struct rj_error error;
        rj_store_relaxed(&heap.countdown, allocation);
        struct rj_subscription *subscription = rj_client_add_subscription(
            client, "aeron:udp?endpoint=localhost:0", TEST_STREAM_ID, TEST_PATIENCE_NS, &error);
        struct rj_publication *publication = NULL;
        if (is_added(subscription, &error)) {
            publication = rj_client_add_publication(
                client, test_text("%s|interface=127.0.0.0/8", test_channel_to(subscription)),
                TEST_STREAM_ID, TEST_PATIENCE_NS, &error);
        }
        if (is_added(publication, &error)) {
            WAIT_UNTIL(rj_subscription_image_count(subscription) > 0);
            test_check_stream(publication, subscription, 10);
        }
        refusals += publication == NULL;
        is_reached = disarm();
        test_clients_destroy();
    }
    assert_true(refusals > 5);
    close_driver();
    WAIT_UNTIL(blocks_held() <= blocks);
}

static int tear_down(void **state)
{
    disarm();
    close_driver();
    return test_daemons_tear_down(state);
}

int main(void)
{
    is_exempt = true;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_start_fails_with_an_error_and_leaves_nothing, tear_down),
        cmocka_unit_test_teardown(a_running_driver_refuses_a_command_and_goes_on, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
