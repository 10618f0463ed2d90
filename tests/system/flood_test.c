/* Floods on loopback at a real driver, whose logs take real pages and whose warnings are printed.
 * The simulator has the same floods, and those of NAKs and ARP, on a DPDK port. */
#include <arpa/inet.h>
#include <glob.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dpdk_driver/protocol/wire.h"
#include "tests/system/command_support.h"

#define MOST_PACKETS 20000
#define PACKETS_IN_A_BURST 20
#define REFUSALS 200
#define IMAGES 64
#define MOST_BYTES_PER_IMAGE (300 * 1024)

static void send_from_a_new_port(const char *address, const void *frame, size_t length)
{
    struct sockaddr_in to = {
        .sin_family = AF_INET,
        .sin_port = htons((uint16_t)strtol(strchr(address, ':') + 1, NULL, 10)),
        .sin_addr = {htonl(INADDR_LOOPBACK)},
    };
    int sender = socket(AF_INET, SOCK_DGRAM, 0);
    assert_true(sender >= 0);
    assert_int_equal(sendto(sender, frame, length, 0, (struct sockaddr *)&to, sizeof(to)), length);
    close(sender);
}

/* Sends `frame` over and over, with a new number at `serial`, until plenty have been refused. */
static void flood(const struct test_daemon *daemon, const char *address, const void *frame,
                  size_t length, void *serial)
{
    for (int32_t index = 1; test_driver_counter(daemon, RJ_DRIVER_LIMIT_REFUSALS) < REFUSALS;
         index++) {
        assert_true(index < MOST_PACKETS);
        memcpy(serial, &index, sizeof(index));
        send_from_a_new_port(address, frame, length);
        if (index % PACKETS_IN_A_BURST == 0) {
            test_sleep(10 * RJ_MILLISECOND);
        }
    }
}

static void assert_said_seldom(const struct test_daemon *daemon, const char *text, int64_t since_ns)
{
    WAIT_UNTIL(strstr(test_daemon_output(daemon), text) != NULL);
    int count = 0;
    for (const char *at = test_daemon_output(daemon); (at = strstr(at, text)) != NULL; at++) {
        count++;
    }
    assert_in_range(count, 1, 2 + (test_now_ns() - since_ns) / RJ_SECOND);
}

static int64_t bytes_in_images(const struct test_daemon *daemon)
{
    glob_t paths = {0};
    int64_t total = 0;
    glob(test_text("%s/images/*", daemon->directory), 0, NULL, &paths);
    for (size_t index = 0; index < paths.gl_pathc; index++) {
        struct stat status;
        total += stat(paths.gl_pathv[index], &status) == 0 ? status.st_blocks * 512 : 0;
    }
    globfree(&paths);
    return total;
}

static void setups_take_little_memory_and_few_log_lines(void **state)
{
    (void)state;
    int64_t start_ns = test_now_ns();
    struct test_daemon *daemon =
        test_daemon_start("a", TEST_WORDS(test_text("-Dramjet.limit.images=%d", IMAGES)));
    struct rj_client *client = test_connect(daemon->directory);
    struct rj_subscription *subscription = test_subscribe(client, "aeron:udp?endpoint=127.0.0.1:0");
    const char *channel = test_channel_to(subscription);
    struct rj_publication *publication = test_publish(client, channel);
    test_check_stream(publication, subscription, 10);
    struct rj_setup_frame setup = {
        .header = RJ_WIRE_HEADER(RJ_FRAME_SETUP, 0, sizeof(setup)),
        .stream_id = TEST_STREAM_ID,
        .term_length = 4 * 1024 * 1024,
        .mtu = 1408,
    };
    flood(daemon, strchr(channel, '='), &setup, sizeof(setup), &setup.session_id);
    WAIT_UNTIL(rj_subscription_image_count(subscription) == IMAGES);
    WAIT_UNTIL(bytes_in_images(daemon) <= (int64_t)IMAGES * MOST_BYTES_PER_IMAGE);
    assert_said_seldom(daemon, "ramjet.limit.images", start_ns);
    test_check_stream(publication, subscription, 200);
}

static void flood_with_receivers(const char *setting)
{
    int64_t start_ns = test_now_ns();
    struct test_daemon *daemon = test_daemon_start("a", TEST_WORDS(test_text("-D%s=4", setting)));
    struct rj_client *client = test_connect(daemon->directory);
    struct rj_publication *publication =
        test_publish(client, "aeron:udp?control=127.0.0.1:0|control-mode=dynamic");
    struct rj_client_address control;
    assert_int_equal(rj_publication_local_addresses(publication, &control, 1), 1);
    struct rj_subscription *subscription = test_subscribe(
        client, test_text("aeron:udp?endpoint=127.0.0.1:0|control=%s", control.text));
    test_check_stream(publication, subscription, 10);
    struct rj_status_frame status = {
        .header = RJ_WIRE_HEADER(RJ_FRAME_STATUS, 0, offsetof(struct rj_status_frame, group_tag)),
        .session_id = rj_publication_session_id(publication),
        .stream_id = TEST_STREAM_ID,
        .term_id = rj_publication_initial_term_id(publication),
    };
    flood(daemon, control.text, &status, (size_t)status.header.length, &status.receiver_id);
    assert_said_seldom(daemon, setting, start_ns);
    test_check_stream(publication, subscription, 200);
}

static void receivers_are_refused_by_name(void **state)
{
    (void)state;
    flood_with_receivers("ramjet.limit.receivers");
}

static void learnt_destinations_are_refused_by_name(void **state)
{
    (void)state;
    flood_with_receivers("ramjet.limit.destinations");
}

/* The drivers answer ports that the flood has closed, and those must not be another program's. */
static bool enter_private_network(void)
{
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    int handle = unshare(CLONE_NEWNET) == 0 ? socket(AF_INET, SOCK_DGRAM, 0) : -1;
    if (handle < 0 || ioctl(handle, SIOCSIFFLAGS, &loopback) != 0) {
        perror("a network namespace needs root");
        return false;
    }
    close(handle);
    return true;
}

#define TEST(name) cmocka_unit_test_teardown(name, test_streams_tear_down)

int main(void)
{
    if (!enter_private_network()) {
        return TEST_SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        TEST(setups_take_little_memory_and_few_log_lines),
        TEST(receivers_are_refused_by_name),
        TEST(learnt_destinations_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
