/* ramjetd's helper threads: they sleep while there is no work, and one that is blocked holds up no
 * other. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/stream.h"

#define LONG_TERMS "term-length=4m"
#define MESSAGES 6000 /* more than such a log starts with pages for */
/* Timers wake them about 20 times a second. Polling every 10 ms would be 100. */
#define MOST_WAKES_A_SECOND 60

static void fill(int pipe)
{
    while (write(pipe, "\n", 1) == 1) {
    }
}

static bool holds(int pipe, const char *text)
{
    static char contents[128 * 1024];
    ssize_t length = read(pipe, contents, sizeof(contents) - 1);
    contents[rj_max(length, 0)] = '\0';
    return strstr(contents, text) != NULL;
}

static void an_unread_log_loses_lines_and_stops_nothing(void **state)
{
    (void)state;
    const char *output = test_text("%s/1.out", test_scratch());
    assert_int_equal(mkfifo(output, 0600), 0);
    int pipe = open(output, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    struct test_daemon *daemon = test_daemon_start("a", TEST_WORDS("-Dramjet.trace=on"));
    assert_string_equal(daemon->output_path, output);
    WAIT_UNTIL(holds(pipe, "is ready"));

    fill(pipe);
    struct rj_client *client = test_connect(daemon->directory);
    test_check_channel(client, client, "aeron:ipc?" LONG_TERMS, MESSAGES);
    test_check_channel(client, client, "aeron:udp?endpoint=localhost:0", 10);
    WAIT_UNTIL(test_driver_counter(daemon, RJ_DRIVER_JOURNAL_DROPS) > 0);

    WAIT_UNTIL(test_subscribe(client, "aeron:ipc") != NULL && holds(pipe, "log lines were lost"));
    fill(pipe);
    assert_int_equal(test_daemon_stop(daemon), 0);
    close(pipe);
}

static int64_t sleeps_of(const char *thread)
{
    static const char field[] = "\nvoluntary_ctxt_switches:";
    assert_non_null(thread);
    const char *status = test_read_file(test_text("%s/status", thread));
    return strtoll(strstr(status, field) + strlen(field), NULL, 10);
}

static int64_t sleeps_of_helpers(const struct test_daemon *daemon)
{
    int64_t count = 0;
    const char *const *name =
        TEST_WORDS("ramjetd", "rj-housekeeper", "rj-logs", "rj-net-jobs", "rj-logger");
    for (; *name != NULL; name++) {
        count += sleeps_of(test_daemon_thread(daemon, *name));
    }
    return count;
}

static void helpers_sleep_while_a_stream_flows(void **state)
{
    (void)state;
    struct test_daemon *daemon = test_daemon_start("a", NULL);
    struct rj_client *client = test_connect(daemon->directory);
    struct rj_subscription *subscription = test_subscribe(client, "aeron:udp?endpoint=127.0.0.1:0");
    struct rj_publication *publication = test_publish(client, test_channel_to(subscription));
    test_check_stream(publication, subscription, 200);

    int64_t start_ns = test_now_ns();
    int64_t before = sleeps_of_helpers(daemon);
    while (test_now_ns() - start_ns < RJ_SECOND) {
        test_check_stream(publication, subscription, 50);
    }
    int64_t wakes = sleeps_of_helpers(daemon) - before;
    assert_in_range(wakes * RJ_SECOND / (test_now_ns() - start_ns), 0, MOST_WAKES_A_SECOND);
}

#define TEST(name) cmocka_unit_test_teardown(name, test_streams_tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(an_unread_log_loses_lines_and_stops_nothing),
        TEST(helpers_sleep_while_a_stream_flows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
