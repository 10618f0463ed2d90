/* cnc.dat and the logs on huge pages, and what happens when pages or space run out. */
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "tests/support/huge_pages.h"
#include "tests/support/stream.h"

#define PAGES 46
#define CNC_PAGES 19 /* with the counters below */
#define SMALL_CNC "-Daeron.counters.buffer.length=1m"
#define REQUIRE "-Dramjet.hugepages=require"
#define PREFER "-Dramjet.hugepages=prefer"
#define NO_POOL "-Dramjet.log.pool=none"

/* As the kernel reports it, for the daemon's mapping of the first file that matches. */
static void assert_mapped_huge(const struct test_daemon *daemon, const char *pattern)
{
    char *path = realpath(test_first_match(test_text("%s/%s", daemon->directory, pattern)), NULL);
    assert_non_null(path);
    const char *entry = strstr(test_read_file(test_text("/proc/%d/smaps", daemon->pid)), path);
    free(path);
    assert_non_null(entry);
    assert_int_equal(strtol(strstr(entry, "KernelPageSize:") + strlen("KernelPageSize:"), NULL, 10),
                     2048);
}

static const char *refusal(const char *name, const char *const *arguments)
{
    struct test_daemon *daemon = test_daemon_spawn(name, arguments, NULL);
    assert_int_equal(test_daemon_wait(daemon), 1);
    assert_false(test_exists(daemon->directory));
    return test_daemon_errors(daemon);
}

static const char *refused_publication(struct rj_client *client, const char *channel)
{
    struct rj_error error;
    assert_null(rj_client_add_exclusive_publication(client, channel, 1, TEST_PATIENCE_NS, &error));
    assert_int_equal(error.driver_code, RJ_FAULT_STORAGE_SPACE);
    return test_text("%s", error.message);
}

static void ring_and_logs_are_on_huge_pages_and_the_conductor_is_pinned(void **state)
{
    (void)state;
    const char *mount = test_huge_pages_mount("huge", PAGES);
    int cpu = sched_getcpu();
    struct test_daemon *daemon = test_daemon_start(
        "a", TEST_WORDS(REQUIRE, SMALL_CNC, test_text("-Daeron.conductor.cpu.affinity=%d", cpu)));
    assert_int_equal(test_driver_counter(daemon, RJ_DRIVER_LOGS_POOLED), 2);
    struct rj_client *client = test_connect(daemon->directory);
    test_check_channel(client, client, "aeron:udp?endpoint=127.0.0.1:0", 200);
    test_publish(client, "aeron:ipc?term-length=1m");
    WAIT_UNTIL(test_count_matches(test_text("%s/*/*.logbuffer", daemon->directory)) == 3);
    assert_mapped_huge(daemon, "cnc.dat");
    assert_mapped_huge(daemon, "publications/*");
    assert_mapped_huge(daemon, "images/*");
    assert_int_equal(test_driver_counter(daemon, RJ_DRIVER_HUGE_PAGE_FALLBACKS), 0);
    assert_int_equal(test_driver_counter(daemon, RJ_DRIVER_LOG_POOL_MISSES), 1);
    assert_contains(
        test_read_file(test_text("%s/status", test_daemon_thread(daemon, "rj-conductor"))),
        test_text("Cpus_allowed_list:\t%d\n", cpu));

    /* What stays behind can still be read, and holds no huge page. */
    assert_int_equal(test_daemon_stop(daemon), 0);
    test_clients_destroy();
    rj_mapping_close(&daemon->mapping);
    assert_int_equal(test_count_matches(test_text("%s/*", mount)), 0);
    struct rj_fault fault;
    assert_true(rj_mapping_open(&daemon->mapping, test_text("%s/cnc.dat", daemon->directory),
                                RJ_MAP_READ_ONLY, &fault));
    assert_int_equal(
        rj_cnc_attach(&daemon->cnc, daemon->mapping.memory, daemon->mapping.length, &fault),
        RJ_CNC_READY);
    assert_true(test_system_counter(daemon, RJ_SYSTEM_BYTES_SENT) > 0);
}

static void the_directory_itself_can_be_on_hugetlbfs(void **state)
{
    (void)state;
    const char *mount = test_huge_pages_mount("huge", PAGES);
    const char *directory = test_text("%s/ramjet-feeds", mount);
    assert_contains(refusal(directory, NULL), "ramjet.hugepages is off");
    struct test_daemon *daemon = test_daemon_start(directory, TEST_WORDS(PREFER, SMALL_CNC));
    struct rj_client *client = test_connect(directory);
    test_check_channel(client, client, "aeron:ipc", 200);
    WAIT_UNTIL(test_count_matches(test_text("%s/publications/*", directory)) == 1);
    assert_mapped_huge(daemon, "cnc.dat");
    assert_int_equal(test_daemon_stop(daemon), 0);

    /* It is not taken for a dead driver's leavings. */
    test_daemon_start("b", TEST_WORDS(REQUIRE, SMALL_CNC, NO_POOL));
    assert_true(test_exists(test_text("%s/cnc.dat", directory)));
}

static void require_refuses_to_start_without_pages(void **state)
{
    (void)state;
    assert_contains(refusal("a", TEST_WORDS(REQUIRE)), "no hugetlbfs is mounted");
    assert_contains(refusal("a", TEST_WORDS(REQUIRE, "-Dramjet.hugepages.dir=/dev/shm")),
                    "not on a hugetlbfs");
    const char *mount = test_huge_pages_mount("huge", CNC_PAGES);
    assert_contains(refusal("a", TEST_WORDS(REQUIRE)), "vm.nr_hugepages");
    assert_contains(refusal("a", TEST_WORDS(REQUIRE, SMALL_CNC, "-Dramjet.log.pool=64k:1")),
                    "ramjet.log.pool");
    assert_int_equal(test_count_matches(test_text("%s/*", mount)), 0);
}

static void require_refuses_a_log_and_goes_on(void **state)
{
    (void)state;
    test_huge_pages_mount("huge", CNC_PAGES + 1);
    struct test_daemon *daemon = test_daemon_start("a", TEST_WORDS(REQUIRE, SMALL_CNC, NO_POOL));
    struct rj_client *client = test_connect(daemon->directory);
    assert_contains(refused_publication(client, "aeron:ipc?term-length=1m"), "vm.nr_hugepages");
    assert_int_equal(test_count_matches(test_text("%s/*/*", daemon->directory)), 0);
    test_check_channel(client, client, "aeron:ipc", 100);
}

static void prefer_falls_back_says_so_once_and_counts(void **state)
{
    (void)state;
    test_huge_pages_mount("huge", CNC_PAGES);
    struct test_daemon *daemon = test_daemon_start("a", TEST_WORDS(PREFER, SMALL_CNC));
    struct rj_client *client = test_connect(daemon->directory);
    test_check_channel(client, client, "aeron:udp?endpoint=127.0.0.1:0", 100);
    assert_int_equal(test_driver_counter(daemon, RJ_DRIVER_HUGE_PAGE_FALLBACKS), 2);
    assert_int_equal(test_daemon_stop(daemon), 0); /* so that its log is whole */
    const char *first = strstr(test_daemon_output(daemon), "using ordinary pages");
    assert_non_null(first);
    assert_null(strstr(first + 1, "using ordinary pages"));
}

static void a_dead_drivers_pages_are_reclaimed_and_a_live_ones_are_not(void **state)
{
    (void)state;
    const char *mount = test_huge_pages_mount("huge", PAGES);
    const char *const *arguments = TEST_WORDS(REQUIRE, SMALL_CNC, "-Dramjet.log.pool=64k:1");
    struct test_daemon *live = test_daemon_start("live", arguments);
    const char *const *names = TEST_WORDS("a", "a", "b");
    for (struct test_daemon *daemon = NULL; *names != NULL; names++) {
        if (daemon != NULL) {
            test_daemon_kill(daemon);
            rj_mapping_close(&daemon->mapping);
        }
        daemon = test_daemon_start(*names, arguments);
        assert_int_equal(test_huge_pages_used(mount), 2 * (CNC_PAGES + 1));
    }
    struct rj_client *client = test_connect(live->directory);
    test_check_channel(client, client, "aeron:ipc", 10);
}

static void a_full_file_system_refuses_logs_and_goes_on(void **state)
{
    (void)state;
    const char *small = test_text("%s/small", test_scratch());
    assert_int_equal(mkdir(small, 0755), 0);
    assert_int_equal(mount("none", small, "tmpfs", 0, "size=1m"), 0);
    assert_contains(refusal("small/a", NULL), "no room for cnc.dat");
    assert_int_equal(mount("none", small, "tmpfs", MS_REMOUNT, "size=80m"), 0);
    struct rj_client *checked = test_connect(test_daemon_start("small/a", NULL)->directory);
    assert_contains(refused_publication(checked, "aeron:ipc?term-length=16m|sparse=true"),
                    "no room");
    test_check_channel(checked, checked, "aeron:ipc", 100);
    struct test_daemon *unchecked =
        test_daemon_start("small/b", TEST_WORDS("-Daeron.perform.storage.checks=false"));
    refused_publication(test_connect(unchecked->directory),
                        "aeron:ipc?term-length=16m|sparse=false");
    assert_int_equal(test_count_matches(test_text("%s/*/*", unchecked->directory)), 0);
    assert_int_equal(umount2(small, MNT_DETACH), 0);
}

static int tear_down(void **state)
{
    test_huge_pages_unmount();
    return test_streams_tear_down(state);
}

#define TEST(name) cmocka_unit_test_teardown(name, tear_down)

int main(void)
{
    if (!test_huge_pages_reserve(PAGES) || !test_private_mounts()) {
        return TEST_SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        TEST(ring_and_logs_are_on_huge_pages_and_the_conductor_is_pinned),
        TEST(the_directory_itself_can_be_on_hugetlbfs),
        TEST(require_refuses_to_start_without_pages),
        TEST(require_refuses_a_log_and_goes_on),
        TEST(prefer_falls_back_says_so_once_and_counts),
        TEST(a_dead_drivers_pages_are_reclaimed_and_a_live_ones_are_not),
        TEST(a_full_file_system_refuses_logs_and_goes_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
