/* kill -9 and SIGSTOP of publishers, subscribers and drivers, at random moments under load. */
#include <signal.h>

#include "tests/support/huge_pages.h"
#include "tests/system/crowd.h"

#define CLIENT_ROUNDS 40
#define DRIVER_ROUNDS 4
#define CNC_PAGES 19 /* with the crowd's settings */
/* A dead driver's cnc.dat keeps its pages until its last client lets go, so each may have two. */
#define PAGES (4 * CNC_PAGES + 76)
#define BUSY_PAUSE_NS (50 * RJ_MICROSECOND)

static void wait_a_random_moment(void)
{
    test_sleep((int64_t)crowd_random(10 * RJ_MILLISECOND));
}

static void check_sound(const struct member *subscriber)
{
    member_await(subscriber, CROWD_LAP);
    assert_int_equal(rj_load_relaxed(&subscriber->wrong), 0);
}

static int count_logs(int driver)
{
    return test_count_matches(test_text("%s/*/*.logbuffer", crowd.drivers[driver]->directory));
}

static void clients_are_killed_and_stopped(void **state)
{
    (void)state;
    /* A death in the middle of a message holds up a shared log for this long. */
    crowd_gather(
        TEST_WORDS("-Daeron.client.liveness.timeout=5s", "-Daeron.publication.unblock.timeout=6s"));
    int counters[] = {count_counters(crowd.drivers[0], -1), count_counters(crowd.drivers[1], -1)};
    struct member shared = {.channel = "aeron:ipc", .stream_id = 10};
    struct member sent = {
        .channel = CROWD_TO_B, .stream_id = 11, .is_exclusive = true, .pause_ns = BUSY_PAUSE_NS};
    struct member *victims[] = {
        crowd_add_subscriber(0, shared.channel, shared.stream_id),
        crowd_add_subscriber(0, shared.channel, shared.stream_id),
        crowd_add_subscriber(0, "aeron-spy:" CROWD_TO_B, sent.stream_id),
        crowd_add_subscriber(1, sent.channel, sent.stream_id),
        crowd_add(0, shared),
        crowd_add(0, shared),
        crowd_add(0, sent),
    };
    for (int round = 0; round < CLIENT_ROUNDS; round++) {
        struct member *victim = victims[crowd_random(RJ_COUNT_OF(victims))];
        wait_a_random_moment();
        if (crowd_random(3) == 0) {
            assert_int_equal(kill(victim->pid, SIGSTOP), 0);
            crowd_check_bystanders();
            assert_int_equal(kill(victim->pid, SIGCONT), 0);
        } else {
            member_kill(victim);
            crowd_check_bystanders();
            member_start(victim);
        }
        /* Now and then the next blow falls while the last victim is still attaching. */
        for (size_t index = 0; round % 4 != 0 && index < RJ_COUNT_OF(victims); index++) {
            check_sound(victims[index]);
        }
    }
    for (size_t index = 0; index < RJ_COUNT_OF(victims); index++) {
        member_kill(victims[index]);
    }
    for (int driver = 0; driver < 2; driver++) {
        WAIT_UNTIL(count_counters(crowd.drivers[driver], -1) == counters[driver]);
        WAIT_UNTIL(count_logs(driver) == 3);
        assert_int_equal(test_system_counter(crowd.drivers[driver], RJ_SYSTEM_ERRORS), 0);
    }
}

static void a_stopped_driver_loses_nothing(void **state)
{
    (void)state;
    crowd_gather(NULL);
    for (int round = 0; round < 2 * DRIVER_ROUNDS; round++) {
        int driver = round % 2;
        wait_a_random_moment();
        stop_driver(crowd.drivers[driver]);
        crowd_check_bystander(driver == 0 ? IPC_ON_B : IPC_ON_A);
        test_sleep((int64_t)crowd_random(300 * RJ_MILLISECOND));
        continue_driver(crowd.drivers[driver]);
        crowd_check_bystanders();
    }
}

/* Waits for a new image, since the old one may still have had something in it. */
static void check_begins_again(struct member *subscriber)
{
    WAIT_UNTIL(rj_load_relaxed(&subscriber->sources) == 2);
    check_sound(subscriber);
    rj_store_relaxed(&subscriber->sources, 1);
}

static void killed_drivers_are_replaced_and_their_huge_pages_reclaimed(void **state)
{
    (void)state;
    const char *mount = test_huge_pages_mount("huge", PAGES);
    crowd_gather(TEST_WORDS("-Dramjet.hugepages=require", "-Dramjet.log.pool=none"));
    int pages_without_logs = test_huge_pages_used(mount) - count_logs(0) - count_logs(1);
    for (int round = 0; round < DRIVER_ROUNDS; round++) {
        int driver = round % 2;
        enum bystander far = driver == 0 ? IPC_ON_B : IPC_ON_A;
        wait_a_random_moment();
        test_daemon_kill(crowd.drivers[driver]);
        crowd_check_bystander(far);
        test_daemon_restart(crowd.drivers, driver, crowd.settings);
        for (enum bystander which = 0; which < BYSTANDER_COUNT; which++) {
            if (which != far) {
                check_begins_again(crowd.bystanders[which].subscriber);
            }
        }
        crowd_check_bystanders();
    }
    test_daemon_kill(crowd.drivers[0]);
    test_daemon_kill(crowd.drivers[1]);
    crowd_kill_all();
    assert_true(count_logs(0) >= 3 && count_logs(1) >= 3);
    test_daemon_restart(crowd.drivers, 0, crowd.settings);
    test_daemon_restart(crowd.drivers, 1, crowd.settings);
    assert_int_equal(test_huge_pages_used(mount), pages_without_logs);
}

static int tear_down(void **state)
{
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
        TEST(clients_are_killed_and_stopped),
        TEST(a_stopped_driver_loses_nothing),
        TEST(killed_drivers_are_replaced_and_their_huge_pages_reclaimed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
