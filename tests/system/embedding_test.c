/* Drivers inside the test's own process, through the shared library's public API alone. */
#include <sched.h>
#include <stdio.h>

#include "include/ramjet_driver.h"
#include "tests/support/eal.h"
#include "tests/support/stream.h"

#define INVOKER "aeron.threading.mode", "INVOKER"

static struct rj_driver *drivers[2];
static struct rj_driver_error error;
static bool uses_own_eal;
static int ready_lines;

static void on_line(void *context, enum rj_driver_log_level level, const char *line)
{
    rj_fetch_add((int *)context, level == RJ_DRIVER_LOG_INFO && strstr(line, "is ready") != NULL);
}

/* `settings` is names and values in turn. */
static struct rj_driver *start(const char *name, const char *const *settings)
{
    const char *file = test_text("%s/common.properties", test_scratch());
    test_write_file(file, "ramjet.hugepages=off\naeron.term.buffer.length=64k\n"
                          "aeron.ipc.term.buffer.length=64k\n");
    struct rj_driver_options *options = rj_driver_options_create();
    assert_true(rj_driver_options_load_file(options, file, &error));
    assert_true(rj_driver_options_set(options, "aeron.dir",
                                      test_text("%s//./%s/", test_scratch(), name), &error));
    for (; settings != NULL && *settings != NULL; settings += 2) {
        assert_true(rj_driver_options_set(options, settings[0], settings[1], &error));
    }
    rj_driver_options_set_log(options, on_line, &ready_lines);
    if (uses_own_eal) {
        rj_driver_options_use_running_eal(options);
    }
    struct rj_driver *driver = rj_driver_start(options, &error);
    rj_driver_options_destroy(options);
    return driver;
}

static struct rj_driver *started(struct rj_driver *driver)
{
    if (driver == NULL) {
        fail_msg("%s", error.message);
    }
    return driver;
}

static int invoke_both(void *context)
{
    (void)context;
    return rj_driver_work(drivers[0]) + rj_driver_work(drivers[1]);
}

static int tear_down(void **state)
{
    test_clients_destroy();
    test_invoke = NULL;
    for (int index = 0; index < 2; index++) {
        rj_driver_close(drivers[index]);
        drivers[index] = NULL;
    }
    return test_daemons_tear_down(state);
}

static void errors_are_values(void **state)
{
    (void)state;
    struct rj_driver_options *options = rj_driver_options_create();
    assert_false(rj_driver_options_set(options, "ramjet.port.0.devise", "x", &error));
    assert_int_equal(error.code, RJ_DRIVER_ERROR_SETTING);
    assert_contains(error.message, "ramjet.port.0.device");
    assert_false(rj_driver_options_load_file(options, "/no/such/file", NULL));
    rj_driver_options_destroy(options);

    drivers[0] = started(start("a", NULL));
    assert_null(start("a", NULL));
    assert_int_equal(error.code, RJ_DRIVER_ERROR_DIRECTORY_IN_USE);
    assert_null(start("b", TEST_WORDS("ramjet.port.0.device", "net_af_packet0,iface=missing0",
                                      "ramjet.port.0.address", "10.99.0.1/24")));
    assert_int_equal(error.code, RJ_DRIVER_ERROR_DEVICE);
    assert_false(test_exists(test_text("%s/b", test_scratch())));
}

static void two_invoked_drivers_stream_over_memif_on_one_thread(void **state)
{
    (void)state;
    for (int end = 0; end < 2; end++) {
        const char *device = test_text("net_memif%d,role=%s,socket=%s/memif", end,
                                       end == 0 ? "server" : "client", test_scratch());
        drivers[end] = started(
            start(end == 0 ? "a" : "b",
                  TEST_WORDS(INVOKER, "ramjet.port.0.device", device, "ramjet.port.0.address",
                             end == 0 ? TEST_ADDRESS_A "/24" : TEST_ADDRESS_B "/24")));
    }
    assert_true(rj_driver_needs_invoking(drivers[0]));
    assert_string_equal(rj_driver_directory(drivers[0]), test_text("%s/a", test_scratch()));
    WAIT_UNTIL(rj_driver_link_is_up(drivers[0], 0) && rj_driver_link_is_up(drivers[1], 0));
    assert_false(rj_driver_link_is_up(drivers[0], 1));

    /* Nobody has run its agents yet, and a watchdog can tell. */
    WAIT_UNTIL(rj_driver_stalled_ns(drivers[0]) > 200 * RJ_MILLISECOND);
    WAIT_UNTIL(invoke_both(NULL) >= 0 && rj_driver_stalled_ns(drivers[0]) < 200 * RJ_MILLISECOND);

    test_invoke = invoke_both;
    test_check_channel(test_connect(rj_driver_directory(drivers[0])),
                       test_connect(rj_driver_directory(drivers[1])),
                       "aeron:udp?endpoint=" TEST_ADDRESS_B ":0", 1000);
    assert_false(rj_driver_is_terminating(drivers[0]));
}

static int count_of(const char *what)
{
    return test_count_matches(test_text("/proc/self/%s/*", what));
}

static void closing_gives_everything_back(void **state)
{
    cpu_set_t before;
    cpu_set_t after;
    sched_getaffinity(0, sizeof(before), &before);
    int threads = count_of("task");
    int descriptors = count_of("fd");
    int lines = ready_lines;
    for (int round = 0; round < 8; round++) {
        drivers[0] = started(start("a", NULL));
        assert_int_equal(rj_driver_work(drivers[0]), 0);
        struct rj_client *client = test_connect(rj_driver_directory(drivers[0]));
        test_check_channel(client, client, "aeron:udp?endpoint=127.0.0.1:0", 10);
        rj_driver_close(drivers[0]); /* with its streams open */
        drivers[0] = NULL;
        tear_down(state);
    }
    sched_getaffinity(0, sizeof(after), &after);
    assert_true(CPU_EQUAL(&before, &after));
    assert_int_equal(ready_lines - lines, 8);
    WAIT_UNTIL(count_of("task") == threads);
    assert_int_equal(count_of("fd"), descriptors);
    assert_null(strstr(test_read_file("/proc/self/maps"), "ramjet-test"));
}

#define TEST(name) cmocka_unit_test_teardown(name, tear_down)

int main(int count, char **arguments)
{
    uses_own_eal = count > 1 && strcmp(arguments[1], "--own-eal") == 0;
    if (uses_own_eal) {
        test_eal_start(512);
    }
    const struct CMUnitTest tests[] = {
        TEST(errors_are_values),
        TEST(two_invoked_drivers_stream_over_memif_on_one_thread),
        TEST(closing_gives_everything_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
