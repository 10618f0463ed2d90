/* The file system fills up, or huge pages run out, under streams that are running. Nothing may get
 * SIGBUS, and all must go on when there is room again. */
#include <fcntl.h>
#include <glob.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/huge_pages.h"
#include "tests/system/crowd.h"

#define PAGES 58
#define NO_PAGES "for the pages of a sparse log"
#define LONG_TERMS "term-length=4m"
#define MESSAGES 10000 /* more than such a log holds */
#define MIB (1024 * 1024)

static const char *directory_of(int driver)
{
    return test_text("%s/%c", test_scratch(), 'a' + driver);
}

static void gather_on_small_file_systems(void)
{
    for (int driver = 0; driver < 2; driver++) {
        assert_int_equal(mkdir(directory_of(driver), 0700), 0);
        assert_int_equal(mount("none", directory_of(driver), "tmpfs", 0, "size=98m,mode=0700"), 0);
    }
    crowd_gather(TEST_WORDS("-Daeron.low.file.store.warning.threshold=0"));
}

static void fill(int driver)
{
    int file = open(test_text("%s/ballast", directory_of(driver)), O_WRONLY | O_CREAT, 0600);
    assert_true(file >= 0);
    off_t length = 0;
    for (off_t step = MIB; step >= 4096; step /= 16) {
        while (fallocate(file, 0, length, step) == 0) {
            length += step;
        }
    }
    close(file);
}

static void make_room(int driver)
{
    assert_int_equal(unlink(test_text("%s/ballast", directory_of(driver))), 0);
}

static void hold_up(int full_driver, int to, struct member plan, int64_t messages)
{
    gather_on_small_file_systems();
    plan.stream_id = 10;
    plan.quota = 1;
    plan.pause_ns = 50 * RJ_MICROSECOND;
    struct feed feed = crowd_add_feed(0, to, plan);
    WAIT_UNTIL(rj_load_relaxed(&feed.subscriber->count) == 1);
    fill(full_driver);
    rj_store_relaxed(&feed.publisher->quota, messages);
    int64_t received = 0;
    do {
        received = rj_load_relaxed(&feed.subscriber->count);
        crowd_check_bystanders();
        member_assert_alive(feed.publisher);
        member_assert_alive(feed.subscriber);
    } while (rj_load_relaxed(&feed.subscriber->count) > received);
    WAIT_UNTIL(test_daemon_error_count(crowd.drivers[full_driver], NO_PAGES) == 1);
    assert_true(received < messages);

    make_room(full_driver);
    WAIT_UNTIL(rj_load_relaxed(&feed.subscriber->count) == messages);
    assert_int_equal(feed.subscriber->wrong, 0);
    assert_int_equal(feed.subscriber->sources, 1);
    assert_int_equal(test_system_counter(crowd.drivers[full_driver], RJ_SYSTEM_ERRORS), 1);
}

static void an_ipc_stream_waits_for_room(void **state)
{
    (void)state;
    hold_up(0, 0, (struct member){.channel = "aeron:ipc?" LONG_TERMS}, MESSAGES);
}

static void a_sender_that_starts_at_the_end_of_its_log_waits_for_room(void **state)
{
    (void)state;
    const char *channel = CROWD_TO_B "|" LONG_TERMS "|init-term-id=5|term-id=7|term-offset=4000000";
    hold_up(0, 1, (struct member){.channel = channel, .is_exclusive = true}, MESSAGES);
}

static void a_receiver_waits_for_room(void **state)
{
    (void)state;
    hold_up(1, 1, (struct member){.channel = CROWD_TO_B "|" LONG_TERMS}, MESSAGES);
}

/* The first ends just below the limit, and the second takes twice its length in the log. */
static void the_longest_message_at_the_limit_has_room(void **state)
{
    (void)state;
    hold_up(0, 0, (struct member){.channel = "aeron:ipc?term-length=8m|mtu=64", .length = MIB - 32},
            16);
}

static void adds_are_refused_and_errors_still_recorded(void **state)
{
    (void)state;
    gather_on_small_file_systems();
    struct rj_client *client = test_connect(directory_of(0));
    fill(0);
    struct rj_error error;
    assert_null(rj_client_add_publication(client, "aeron:ipc", 10, PATIENT, &error));
    assert_int_equal(error.driver_code, RJ_FAULT_STORAGE_SPACE);
    while (rj_client_add_counter(client, 1001, "", 0, "filler", PATIENT, &error) != NULL) {
    }
    assert_contains(error.message, "no room for more counters");
    for (int index = 0; index < 100; index++) {
        const char *channel = test_text("aeron:ipc?alias=%03000d|sparse=perhaps", index);
        assert_null(rj_client_add_subscription(client, channel, 10, PATIENT, NULL));
    }
    assert_int_equal(test_daemon_error_count(crowd.drivers[0], "perhaps"), 100);
    crowd_check_bystanders();

    make_room(0);
    WAIT_UNTIL(rj_client_add_counter(client, 1001, "", 0, "more", PATIENT, NULL) != NULL);
    test_check_channel(client, client, "aeron:ipc", 100);
}

static int64_t bytes_in_logs(void)
{
    glob_t logs;
    int64_t total = 0;
    glob(test_text("%s/publications/*", directory_of(0)), 0, NULL, &logs);
    for (size_t index = 0; index < logs.gl_pathc; index++) {
        struct stat status;
        assert_int_equal(stat(logs.gl_pathv[index], &status), 0);
        total += status.st_blocks * 512;
    }
    globfree(&logs);
    return total;
}

static void an_idle_publication_takes_pages_only_once_it_is_connected(void **state)
{
    (void)state;
    assert_int_equal(mkdir(directory_of(0), 0700), 0);
    assert_int_equal(mount("none", directory_of(0), "tmpfs", 0, "size=160m,mode=0700"), 0);
    test_daemon_start("a", TEST_WORDS("-Dramjet.hugepages=off"));
    struct rj_client *client = test_connect(directory_of(0));
    const char *channels[] = {"aeron:ipc?term-length=16m",
                              "aeron:udp?endpoint=127.0.0.1:24680|term-length=16m"};
    for (size_t kind = 0; kind < RJ_COUNT_OF(channels); kind++) {
        int64_t before = bytes_in_logs();
        for (int32_t stream_id = 100; stream_id < 150; stream_id++) {
            assert_non_null(
                rj_client_add_publication(client, channels[kind], stream_id, PATIENT, NULL));
        }
        assert_in_range((bytes_in_logs() - before) / 50, 1, 16 * 1024);
    }
    struct rj_publication *publication = test_publish(client, channels[0]);
    int64_t before = bytes_in_logs();
    struct rj_subscription *subscription = test_subscribe(client, "aeron:ipc");
    WAIT_UNTIL(rj_subscription_image_count(subscription) == 1);
    assert_true(rj_publication_offer(publication, "", 0) > 0);
    assert_in_range(bytes_in_logs() - before, 2 * MIB, 5 * MIB / 2);
}

static void a_publication_that_connects_in_a_full_file_system_waits_for_room(void **state)
{
    (void)state;
    gather_on_small_file_systems();
    struct rj_client *client = test_connect(directory_of(0));
    struct rj_publication *publication = test_publish(client, "aeron:ipc?" LONG_TERMS);
    fill(0);
    struct rj_subscription *subscription = test_subscribe(client, "aeron:ipc");
    WAIT_UNTIL(test_daemon_error_count(crowd.drivers[0], NO_PAGES) == 1);
    assert_true(rj_publication_offer(publication, "", 0) < 0);
    make_room(0);
    test_check_stream(publication, subscription, 100);
}

static void huge_pages_run_out_and_come_back(void **state)
{
    (void)state;
    test_huge_pages_mount("huge", PAGES);
    crowd_gather(TEST_WORDS("-Dramjet.hugepages=require", "-Dramjet.log.pool=none"));
    struct rj_client *client = test_connect(directory_of(0));
    struct rj_subscription *subscription =
        test_subscribe(test_connect(directory_of(1)), CROWD_TO_B);
    struct rj_publication *spare = test_publish(client, "aeron:ipc");
    struct rj_error error;
    while (rj_client_add_exclusive_publication(client, "aeron:ipc", 10, PATIENT, &error) != NULL) {
    }
    assert_contains(error.message, "vm.nr_hugepages");

    /* With one page free there is a log for the publication, and none for its image. */
    assert_true(rj_publication_close(spare, PATIENT, NULL));
    struct rj_publication *publication;
    WAIT_UNTIL((publication = rj_client_add_publication(client, CROWD_TO_B, TEST_STREAM_ID, PATIENT,
                                                        NULL)) != NULL);
    WAIT_UNTIL(test_daemon_error_count(crowd.drivers[1], "vm.nr_hugepages") > 0);
    crowd_check_bystanders();
    member_kill(crowd.bystanders[IPC_ON_A].publisher);
    member_kill(crowd.bystanders[IPC_ON_A].subscriber);
    WAIT_UNTIL(rj_subscription_image_count(subscription) == 1);
    test_check_stream(publication, subscription, 100);
}

static int tear_down(void **state)
{
    umount2(directory_of(0), MNT_DETACH);
    umount2(directory_of(1), MNT_DETACH);
    test_huge_pages_unmount();
    return crowd_tear_down(state);
}

#define TEST(name) cmocka_unit_test_teardown(name, tear_down)

int main(void)
{
    if (!test_huge_pages_reserve(PAGES + CROWD_PORT_PAGES) || !test_private_mounts()) {
        return TEST_SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        TEST(an_ipc_stream_waits_for_room),
        TEST(a_sender_that_starts_at_the_end_of_its_log_waits_for_room),
        TEST(a_receiver_waits_for_room),
        TEST(the_longest_message_at_the_limit_has_room),
        TEST(adds_are_refused_and_errors_still_recorded),
        TEST(an_idle_publication_takes_pages_only_once_it_is_connected),
        TEST(a_publication_that_connects_in_a_full_file_system_waits_for_room),
        TEST(huge_pages_run_out_and_come_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
