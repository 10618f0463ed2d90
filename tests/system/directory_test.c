/* The driver directory: who has it, what a successor does, and who may use it. */
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/stream.h"

#define STRANGER 65534

static const char *inside(const struct test_daemon *daemon, const char *name)
{
    return test_text("%s/%s", daemon->directory, name);
}

static const char *scratch(const char *name)
{
    return test_text("%s/%s", test_scratch(), name);
}

static const char *refusal(const char *const *arguments)
{
    struct test_daemon *daemon = test_daemon_spawn("a", arguments, NULL);
    assert_int_equal(test_daemon_wait(daemon), 1);
    return test_daemon_errors(daemon);
}

static void assert_mode(const char *path, unsigned mode)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(status.st_mode & ALLPERMS, mode);
}

static void a_live_driver_keeps_its_directory(void **state)
{
    (void)state;
    struct test_daemon *first = test_daemon_start("a", NULL);
    struct rj_client *client = test_connect(first->directory);
    kill(first->pid, SIGSTOP);
    const char *errors =
        refusal(TEST_WORDS("-Daeron.dir.delete.on.start=true", "-Daeron.driver.timeout=1"));
    kill(first->pid, SIGCONT);
    assert_contains(errors, test_text("in use by a live driver (pid %d)", first->pid));
    assert_contains(errors, "aeron.dir");
    test_check_channel(client, client, "aeron:ipc", 10);
}

static void a_successor_starts_at_once_after_a_kill(void **state)
{
    (void)state;
    const char *const *patient = TEST_WORDS("-Daeron.driver.timeout=600000");
    struct test_daemon *first = test_daemon_start("a", patient);
    struct rj_client *client = test_connect(first->directory);
    test_publish(client, "aeron:ipc");
    assert_null(rj_client_add_subscription(client, "aeron:mistake", 1, TEST_PATIENCE_NS, NULL));
    WAIT_UNTIL(test_system_counter(first, RJ_SYSTEM_ERRORS) == 1);
    kill(first->pid, SIGKILL);

    struct test_daemon *second = test_daemon_start("a", patient);
    assert_int_equal(first->cnc.commands.trailer->heartbeat_epoch_ms, RJ_HEARTBEAT_SHUT_DOWN);
    assert_int_equal(test_count_matches(inside(second, "publications/*")), 0);
    assert_contains(test_read_file(test_first_match(scratch("a-*-error.log"))), "aeron:mistake");
    WAIT_UNTIL(!rj_client_check(client, NULL));
    client = test_connect(second->directory);
    test_check_channel(client, client, "aeron:ipc", 10);
}

/* A stock driver's directory is one of ours without the lock file. */
static void a_driver_without_a_lock_is_judged_by_its_heartbeat(void **state)
{
    (void)state;
    struct test_daemon *stock = test_daemon_start("a", NULL);
    assert_int_equal(unlink(inside(stock, "ramjet.lock")), 0);
    assert_contains(refusal(NULL), "in use by a live driver");
    assert_contains(refusal(TEST_WORDS("-Daeron.dir.delete.on.start=true")), "live driver");
    assert_false(test_exists(inside(stock, "ramjet.lock")));

    test_daemon_kill(stock);
    assert_contains(refusal(TEST_WORDS("-Daeron.driver.timeout=600000")), "If it has just died");
    stock->cnc.commands.trailer->heartbeat_epoch_ms -= 11000;
    test_daemon_start("a", NULL);
}

static void files_are_closed_to_others_unless_a_group_is_named(void **state)
{
    (void)state;
    assert_int_equal(mkdir(scratch("a"), 0), 0);
    assert_int_equal(chmod(scratch("a"), 0777), 0);
    struct test_daemon *daemon = test_daemon_start("a", NULL);
    test_publish(test_connect(daemon->directory), "aeron:ipc");
    assert_mode(daemon->directory, 0700);
    assert_mode(inside(daemon, "cnc.dat"), 0600);
    assert_mode(test_first_match(inside(daemon, "publications/*")), 0600);

    gid_t group = geteuid() == 0 ? STRANGER : getegid();
    daemon = test_daemon_start("b", TEST_WORDS(test_text("-Dramjet.client.group=%u", group)));
    test_publish(test_connect(daemon->directory), "aeron:ipc");
    assert_mode(daemon->directory, 0750);
    assert_mode(inside(daemon, "images"), 0750);
    const char *const *files =
        TEST_WORDS("cnc.dat", "ramjet.lock", "loss-report.dat", "publications/*");
    for (; *files != NULL; files++) {
        const char *path = test_first_match(inside(daemon, *files));
        struct stat status;
        assert_mode(path, 0660);
        assert_int_equal(stat(path, &status), 0);
        assert_int_equal(status.st_gid, group);
    }
}

static void it_deletes_only_its_own_files(void **state)
{
    (void)state;
    assert_int_equal(mkdir(scratch("a"), 0755), 0);
    assert_int_equal(mkdir(scratch("a/images"), 0755), 0);
    assert_int_equal(chmod(scratch("a"), 0755), 0);
    test_write_file(scratch("a/notes.txt"), "mine");
    test_write_file(scratch("a/images/cat.png"), "mine");
    test_write_file(scratch("a/images/7.logbuffer"), "stale");
    struct test_daemon *daemon = test_daemon_start(
        "a", TEST_WORDS("-Daeron.dir.delete.on.start=true", "-Daeron.dir.delete.on.shutdown=true"));
    assert_false(test_exists(scratch("a/images/7.logbuffer")));
    assert_int_equal(test_daemon_stop(daemon), 0);
    assert_int_equal(test_count_matches(scratch("a/*")), 2);
    assert_string_equal(test_read_file(scratch("a/notes.txt")), "mine");
    assert_string_equal(test_read_file(scratch("a/images/cat.png")), "mine");
    assert_mode(daemon->directory, 0755);
}

static void links_in_the_directory_are_not_followed(void **state)
{
    (void)state;
    struct test_daemon *victim = test_daemon_start("victim", NULL);
    test_publish(test_connect(victim->directory), "aeron:ipc");
    test_daemon_kill(victim);
    assert_int_equal(mkdir(scratch("a"), 0700), 0);

    assert_int_equal(symlink(scratch("elsewhere"), scratch("a/ramjet.lock")), 0);
    assert_contains(refusal(NULL), "ramjet.lock");
    assert_false(test_exists(scratch("elsewhere")));
    assert_int_equal(unlink(scratch("a/ramjet.lock")), 0);

    test_write_file(scratch("a/ramjet.lock"), "");
    assert_int_equal(symlink(inside(victim, "publications"), scratch("a/publications")), 0);
    assert_int_equal(symlink(inside(victim, "cnc.dat"), scratch("a/cnc.dat")), 0);
    assert_contains(refusal(NULL), "publications is not a directory");
    assert_int_equal(test_count_matches(inside(victim, "publications/*")), 1);
    assert_true(victim->cnc.commands.trailer->heartbeat_epoch_ms > 0);
}

static void what_another_user_prepared_is_refused(void **state)
{
    (void)state;
    if (geteuid() != 0) {
        skip();
    }
    assert_int_equal(mkdir(scratch("target"), 0755), 0);
    assert_int_equal(symlink(scratch("target"), scratch("a")), 0);
    assert_int_equal(lchown(scratch("a"), STRANGER, STRANGER), 0);
    assert_contains(refusal(NULL), "will not follow");
    assert_int_equal(test_count_matches(scratch("target/*")), 0);

    assert_int_equal(unlink(scratch("a")), 0);
    assert_int_equal(mkdir(scratch("a"), 0755), 0);
    assert_int_equal(chown(scratch("a"), STRANGER, STRANGER), 0);
    assert_contains(refusal(NULL), "belongs to user 65534");
    assert_int_equal(test_count_matches(scratch("a/*")), 0);
}

static bool is_allocated(const struct test_daemon *daemon, const char *pattern)
{
    struct stat status;
    assert_int_equal(stat(test_first_match(inside(daemon, pattern)), &status), 0);
    return status.st_blocks * 512 >= status.st_size;
}

static void ordinary_files_are_sparse_unless_told_otherwise(void **state)
{
    (void)state;
    for (int is_sparse = 0; is_sparse < 2; is_sparse++) {
        struct test_daemon *daemon =
            test_daemon_start(is_sparse ? "sparse" : "full",
                              TEST_WORDS(test_text("-Daeron.term.buffer.sparse.file=%d", is_sparse),
                                         "-Daeron.counters.buffer.length=2m"));
        test_publish(test_connect(daemon->directory), "aeron:ipc?term-length=2m");
        assert_int_equal(is_allocated(daemon, "cnc.dat"), !is_sparse);
        assert_int_equal(is_allocated(daemon, "publications/*"), !is_sparse);
    }
}

static void pooled_logs_are_listed_replaced_and_never_reused(void **state)
{
    (void)state;
    struct test_daemon *daemon =
        test_daemon_start("a", TEST_WORDS("-Dramjet.log.pool=64k:2", "-Daeron.timer.interval=10ms",
                                          "-Daeron.publication.linger.timeout=10ms"));
    assert_int_equal(test_driver_counter(daemon, RJ_DRIVER_LOGS_POOLED), 2);
    struct rj_client *client = test_connect(daemon->directory);
    struct rj_publication *publication = test_publish(client, "aeron:ipc");
    const char *link =
        inside(daemon, test_text("publications/%lld.logbuffer",
                                 (long long)rj_publication_registration_id(publication)));
    WAIT_UNTIL(test_exists(link) && test_driver_counter(daemon, RJ_DRIVER_LOGS_POOLED) == 2);
    assert_int_equal(test_count_matches(inside(daemon, "pool/*")), 3);
    assert_int_equal(test_driver_counter(daemon, RJ_DRIVER_LOG_POOL_MISSES), 0);

    assert_true(rj_publication_close(publication, TEST_PATIENCE_NS, NULL));
    WAIT_UNTIL(!test_exists(link) && !test_exists(inside(daemon, "pool/0.logbuffer")));
    test_check_channel(client, client, "aeron:ipc", 100);
    test_publish(client, "aeron:ipc?term-length=128k");
    assert_int_equal(test_driver_counter(daemon, RJ_DRIVER_LOG_POOL_MISSES), 1);
    assert_int_equal(test_daemon_stop(daemon), 0);
    assert_int_equal(test_count_matches(inside(daemon, "*/*")), 0);
}

#define TEST(name) cmocka_unit_test_teardown(name, test_streams_tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_live_driver_keeps_its_directory),
        TEST(a_successor_starts_at_once_after_a_kill),
        TEST(a_driver_without_a_lock_is_judged_by_its_heartbeat),
        TEST(files_are_closed_to_others_unless_a_group_is_named),
        TEST(it_deletes_only_its_own_files),
        TEST(links_in_the_directory_are_not_followed),
        TEST(what_another_user_prepared_is_refused),
        TEST(ordinary_files_are_sparse_unless_told_otherwise),
        TEST(pooled_logs_are_listed_replaced_and_never_reused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
