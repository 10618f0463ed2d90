/* Streams that outlive real ramjetd processes: kills, restarts, take-overs, and their refusal. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "dpdk_driver/state/state_file.h"
#include "tests/support/huge_pages.h"
#include "tests/system/crowd.h"

#define RESUME "-Dramjet.resume=on", "-Dramjet.resume.length=1m"
#define TO_ITSELF "aeron:udp?endpoint=127.0.0.1:0"
#define ROUNDS 4
#define PAGES 80

/* A lone driver on the kernel path, with a stream to itself. */
static struct {
    struct test_daemon *daemon;
    struct rj_client *client;
    struct rj_publication *publication;
    struct rj_subscription *subscription;
    int resumed;
    int disconnected;
} lone;

static void on_notice(void *context, const struct rj_client_notice *notice)
{
    (void)context;
    rj_fetch_add(&lone.resumed, notice->kind == RJ_NOTICE_RESUMED);
    rj_fetch_add(&lone.disconnected, notice->kind == RJ_NOTICE_DISCONNECTED);
}

static void start_lone(const char *const *arguments)
{
    lone.daemon = test_daemon_start("a", arguments);
    struct rj_client_options options =
        RJ_CLIENT_OPTIONS(.directory = lone.daemon->directory, .on_notice = on_notice);
    lone.client = rj_client_connect(&options, 60 * RJ_SECOND, NULL);
    assert_non_null(lone.client);
    lone.subscription = test_subscribe(lone.client, TO_ITSELF);
    lone.publication = test_publish(lone.client, test_channel_to(lone.subscription));
    test_check_stream(lone.publication, lone.subscription, 200);
}

static int times_said(const struct test_daemon *daemon, const char *text)
{
    int count = 0;
    for (const char *at = test_daemon_output(daemon); (at = strstr(at, text)) != NULL; at++) {
        count++;
    }
    return count;
}

static bool has_said(const struct test_daemon *daemon, const char *text)
{
    return times_said(daemon, text) > 0;
}

static bool has_ended(const struct test_daemon *daemon)
{
    return strstr(test_read_file(test_text("/proc/%d/status", daemon->pid)), "zombie") != NULL;
}

static struct rj_state_header *map_state(const struct test_daemon *daemon)
{
    static struct rj_mapping mapping;
    struct rj_fault fault;
    rj_mapping_close(&mapping);
    assert_true(rj_mapping_open(&mapping, test_text("%s/" RJ_STATE_FILE, daemon->directory),
                                RJ_MAP_READ_WRITE, &fault));
    return mapping.memory;
}

static void await_going(const struct test_daemon *daemon)
{
    WAIT_UNTIL(has_said(daemon, "is ready"));
    const struct rj_state_header *header = map_state(daemon);
    WAIT_UNTIL(rj_load_relaxed(&header->trials) == 0);
}

static void check_lone_goes_on(int resumptions)
{
    WAIT_UNTIL(rj_load_relaxed(&lone.resumed) == resumptions);
    test_check_stream(lone.publication, lone.subscription, 400);
    assert_int_equal(rj_load_relaxed(&lone.disconnected), 0);
    test_check_channel(lone.client, lone.client, TO_ITSELF, 10);
}

static void check_starts_afresh(const char *const *arguments, const char *reason)
{
    lone.daemon = test_daemon_start("a", arguments);
    assert_true(has_said(lone.daemon, "starting afresh"));
    assert_true(has_said(lone.daemon, reason));
    WAIT_UNTIL(rj_load_relaxed(&lone.disconnected) == 1);
    struct rj_client *client = test_connect(lone.daemon->directory);
    test_check_channel(client, client, TO_ITSELF, 10);
}

static void streams_over_memif_and_on_huge_pages_outlive_every_kind_of_end(void **state)
{
    (void)state;
    const char *mount = test_huge_pages_mount("huge", PAGES);
    crowd_gather(TEST_WORDS(RESUME, "-Dramjet.hugepages=require", "-Dramjet.log.pool=64k:1",
                            "-Dramjet.command.ring.size=64k", "-Dramjet.event.buffer.size=1m",
                            "-Daeron.counters.buffer.length=1m"));
    const char *logs = test_text("%s/*/*/*.logbuffer", mount);
    WAIT_UNTIL(test_count_matches(logs) == 8);
    for (int round = 0; round < 3 * 2; round++) {
        int index = round % 2;
        struct test_daemon *old = crowd.drivers[index];
        if (round / 2 == 0) {
            test_daemon_kill(old);
        } else if (round / 2 == 1) {
            assert_int_equal(test_daemon_stop(old), 0);
        }
        const char *arguments[32] = {"--take-over"};
        for (int word = 0; crowd.settings[word] != NULL; word++) {
            arguments[1 + word] = crowd.settings[word];
        }
        test_daemon_restart(crowd.drivers, index, arguments + (round / 2 != 2));
        if (round / 2 == 2) {
            assert_int_equal(test_daemon_wait(old), 0);
        }
        await_going(crowd.drivers[index]);
        crowd_check_bystanders();
        WAIT_UNTIL(test_count_matches(logs) == 8);
    }
    crowd_kill_all();
    assert_int_equal(test_daemon_stop(crowd.drivers[0]), 0);
    assert_int_equal(test_count_matches(test_text("%s/*", mount)), 2);
    for (int index = 0; index < 2; index++) {
        assert_int_equal(test_daemon_wait(test_daemon_spawn(crowd.drivers[index]->directory,
                                                            TEST_WORDS("--stop-for-good"), NULL)),
                         0);
    }
    assert_int_equal(test_daemon_wait(crowd.drivers[1]), 0);
    assert_int_equal(test_count_matches(test_text("%s/*", mount)), 0);
}

static void a_wildcard_port_in_the_kernel_keeps_its_number(void **state)
{
    (void)state;
    start_lone(TEST_WORDS(RESUME));
    const char *channel = test_channel_to(lone.subscription);
    for (int round = 1; round <= ROUNDS; round++) {
        struct test_daemon *old = lone.daemon;
        if (round % 2 == 0) {
            test_daemon_kill(old);
        }
        /* New defaults leave the old logs as they are. */
        lone.daemon =
            test_daemon_start("a", TEST_WORDS(RESUME, "--take-over", "-Daeron.mtu.length=512",
                                              "-Daeron.term.buffer.length=128k"));
        await_going(lone.daemon);
        check_lone_goes_on(round);
        assert_string_equal(test_channel_to(lone.subscription), channel);
        if (round % 2 == 1) {
            assert_int_equal(test_daemon_wait(old), 0);
        }
    }
}

static void answer(void *context, const struct rj_fragment *request)
{
    (void)context;
    WAIT_UNTIL(rj_image_respond(request->image, request->data, request->length) > 0);
}

static void count_message(void *context, const struct rj_fragment *message)
{
    (void)message;
    ++*(int *)context;
}

static void flushes_waiters_and_responders_carry_on(void **state)
{
    (void)state;
    start_lone(TEST_WORDS(RESUME));
    const struct rj_service services[] = {{NULL, NULL, 11, 12},
                                          {"127.0.0.1:24170", "127.0.0.1:24171", 11, 12}};
    struct rj_subscription *responders[2];
    struct rj_requester requesters[2];
    struct rj_waiter *waiter = rj_client_add_waiter(lone.client, 0, NULL);
    for (int at = 0; at < 2; at++) {
        responders[at] =
            rj_client_add_responder(lone.client, &services[at], NULL, NULL, TEST_PATIENCE_NS, NULL);
        assert_true(rj_waiter_add(waiter, responders[at], NULL));
        assert_true(rj_client_add_requester(lone.client, &services[at], &requesters[at],
                                            TEST_PATIENCE_NS, NULL));
    }
    /* The first kill comes while the responses are being set up. */
    for (int round = 1; round <= 2; round++) {
        test_daemon_kill(lone.daemon);
        bool is_offered[2];
        for (int at = 0; at < 2; at++) {
            is_offered[at] = rj_publication_offer(requesters[at].requests, "ask", 3) > 0;
            assert_true(is_offered[at] || round == 1);
            assert_false(is_offered[at] &&
                         rj_publication_flush(requesters[at].requests, RJ_FLUSH_RECEIVED, 0, NULL));
        }
        lone.daemon = test_daemon_start("a", TEST_WORDS(RESUME));
        await_going(lone.daemon);
        for (int at = 0; at < 2; at++) {
            int answers = 0;
            WAIT_UNTIL(is_offered[at] ||
                       rj_publication_offer(requesters[at].requests, "ask", 3) > 0);
            assert_int_equal(rj_waiter_wait(waiter, NULL, 0, TEST_PATIENCE_NS, NULL), 1);
            WAIT_UNTIL(rj_subscription_poll(responders[at], answer, NULL, 9) >= 0 &&
                       rj_publication_flush(requesters[at].requests, RJ_FLUSH_RECEIVED, 0, NULL));
            WAIT_UNTIL(rj_subscription_poll(requesters[at].responses, count_message, &answers, 9) >
                       0);
            assert_int_equal(answers, 1);
        }
    }
    check_lone_goes_on(2);
}

static void freeze(const struct test_daemon *daemon)
{
    const char *status = test_text("/proc/%d/status", daemon->pid);
    kill(daemon->pid, SIGSTOP);
    WAIT_UNTIL(strstr(test_read_file(status), "stopped") != NULL);
}

/* Returns a successor that has asked the lone driver to let go, which is frozen and has not heard.
 */
static struct test_daemon *ask_a_stopped_driver(void)
{
    WAIT_UNTIL(test_exists(test_text("%s/control.sock", lone.daemon->directory)));
    freeze(lone.daemon);
    struct test_daemon *next = test_daemon_spawn("a", TEST_WORDS(RESUME, "--take-over"), NULL);
    /* A connection of SOCK_SEQPACKET that is not yet accepted. */
    WAIT_UNTIL(strstr(test_read_file("/proc/net/unix"), " 0005 02     0 /proc/self/fd/") != NULL);
    return next;
}

static void a_driver_that_is_also_told_to_terminate_leaves_its_successors_files(void **state)
{
    (void)state;
    start_lone(TEST_WORDS(RESUME, "-Daeron.driver.termination.validator=allow",
                          "-Daeron.threading.mode=INVOKER"));
    struct test_daemon *next = ask_a_stopped_driver();
    rj_request_detach(rj_client_terminate_driver_async(lone.client, "", 0, NULL));
    kill(lone.daemon->pid, SIGCONT);
    assert_int_equal(test_daemon_wait(lone.daemon), 0);
    WAIT_UNTIL(has_said(next, "is ready"));
    assert_true(test_exists(test_text("%s/" RJ_STATE_FILE, next->directory)));
}

static void streams_that_end_for_good_during_a_take_over_are_not_resumed(void **state)
{
    (void)state;
    start_lone(TEST_WORDS(RESUME));
    struct test_daemon *next = ask_a_stopped_driver();
    lone.daemon->cnc.commands.trailer->heartbeat_epoch_ms = RJ_HEARTBEAT_SHUT_DOWN;
    test_daemon_kill(lone.daemon);
    WAIT_UNTIL(has_said(next, "is ready"));
    assert_true(has_said(next, "starting afresh"));
}

static void a_successor_waits_for_a_driver_that_does_not_listen_yet(void **state)
{
    (void)state;
    start_lone(TEST_WORDS(RESUME));
    struct test_daemon *old = lone.daemon;
    const char *socket = test_text("%s/control.sock", old->directory);
    const char *aside = test_text("%s/aside.sock", old->directory);
    WAIT_UNTIL(test_daemon_thread(old, "rj-control") != NULL);
    assert_int_equal(rename(socket, aside), 0);
    lone.daemon = test_daemon_spawn("a", TEST_WORDS(RESUME, "--take-over"), NULL);
    WAIT_UNTIL(has_said(lone.daemon, "asking again") || has_ended(lone.daemon));
    assert_int_equal(rename(aside, socket), 0);
    assert_false(has_ended(lone.daemon));
    assert_int_equal(test_daemon_wait(old), 0);
    check_lone_goes_on(1);
}

static bool catches_sigterm(const struct test_daemon *daemon)
{
    const char *line = strstr(test_read_file(test_text("/proc/%d/status", daemon->pid)), "SigCgt:");
    return (strtoull(line + strlen("SigCgt:"), NULL, 16) >> (SIGTERM - 1) & 1) != 0;
}

/* The live one is frozen only so that the signal cannot come too late. */
static void a_successor_that_is_told_to_stop_leaves_the_streams_to_the_live_one(void **state)
{
    (void)state;
    start_lone(TEST_WORDS(RESUME));
    WAIT_UNTIL(test_exists(test_text("%s/control.sock", lone.daemon->directory)));
    freeze(lone.daemon);
    struct test_daemon *next = test_daemon_spawn("a", TEST_WORDS(RESUME, "--take-over"), NULL);
    WAIT_UNTIL(catches_sigterm(next));
    freeze(next);
    kill(next->pid, SIGTERM);
    kill(next->pid, SIGCONT);
    kill(lone.daemon->pid, SIGCONT);
    assert_int_equal(test_daemon_wait(next), 1);
    assert_non_null(strstr(test_daemon_errors(next), "the live driver goes on"));
    test_check_stream(lone.publication, lone.subscription, 200);
}

static void check_refused(const char *setting, const char *reason)
{
    struct test_daemon *next =
        test_daemon_spawn("a", TEST_WORDS(RESUME, "--take-over", setting), NULL);
    assert_int_equal(test_daemon_wait(next), 1);
    assert_non_null(strstr(test_daemon_errors(next), reason));
}

static void a_driver_that_cannot_serve_the_streams_leaves_them_to_the_live_one(void **state)
{
    (void)state;
    start_lone(TEST_WORDS(RESUME));
    test_publish(lone.client, "aeron:ipc");
    check_refused("-Dramjet.limit.publications=1", "ramjet.limit.publications is 1");
    check_refused("-Dramjet.resume=off", "needs ramjet.resume=on");
    struct test_daemon *next = test_daemon_spawn(
        "a",
        TEST_WORDS(RESUME, "--take-over", "-Dramjet.kernel.path=off",
                   "-Dramjet.port.0.device=net_null0", "-Dramjet.port.0.address=10.0.0.1/24"),
        NULL);
    assert_int_equal(test_daemon_wait(next), 1);
    assert_non_null(strstr(test_daemon_errors(next), "ramjet.kernel.path"));
    assert_false(has_said(lone.daemon, "stopping"));
    check_lone_goes_on(0);
    /* These two show only after the live one has let go. */
    check_refused("-Dramjet.limit.log.memory=1k", "ramjet.limit.log.memory");
    check_lone_goes_on(1);
    next =
        test_daemon_spawn("a",
                          TEST_WORDS(RESUME, "--take-over", "-Dramjet.port.0.address=10.0.0.1/24",
                                     "-Dramjet.port.0.device=net_nonesuch0"),
                          NULL);
    assert_int_equal(test_daemon_wait(next), 1);
    check_lone_goes_on(2);
    assert_int_equal(lone.daemon->cnc.header->pid, lone.daemon->pid);
}

static void a_successor_that_dies_in_the_hand_over_leaves_the_old_one_going(void **state)
{
    (void)state;
    start_lone(TEST_WORDS(RESUME));
    for (int round = 0; round < ROUNDS; round++) {
        struct test_daemon *old = lone.daemon;
        struct test_daemon *next = test_daemon_spawn("a", TEST_WORDS(RESUME, "--take-over"), NULL);
        WAIT_UNTIL(has_said(old, "another ramjetd asked"));
        test_daemon_kill(next);
        /* Or it had finished, and the next start carries on. */
        WAIT_UNTIL(has_ended(old) || times_said(old, "is ready") == 2);
        lone.daemon = test_daemon_start("a", TEST_WORDS(RESUME, "--take-over"));
        assert_int_equal(test_daemon_wait(old), 0);
        await_going(lone.daemon);
        test_check_stream(lone.publication, lone.subscription, 200);
    }
    assert_int_equal(rj_load_relaxed(&lone.disconnected), 0);
}

static void a_driver_without_resume_is_not_taken_over(void **state)
{
    (void)state;
    start_lone(NULL);
    check_refused("-Daeron.print.configuration=false", "was not started with ramjet.resume=on");
    check_lone_goes_on(0);
}

static void damaged_state_is_not_resumed(void **state)
{
    (void)state;
    start_lone(TEST_WORDS(RESUME));
    test_daemon_kill(lone.daemon);
    map_state(lone.daemon)->identity.cell_count--;
    check_starts_afresh(TEST_WORDS(RESUME), "resume.dat is damaged");
}

static void a_missing_log_is_not_resumed(void **state)
{
    (void)state;
    start_lone(TEST_WORDS(RESUME));
    test_daemon_kill(lone.daemon);
    unlink(test_first_match(test_text("%s/images/*", lone.daemon->directory)));
    check_starts_afresh(TEST_WORDS(RESUME), ".logbuffer");
}

static void state_that_clients_have_given_up_on_is_not_resumed(void **state)
{
    (void)state;
    start_lone(TEST_WORDS(RESUME));
    test_daemon_kill(lone.daemon);
    lone.daemon->cnc.commands.trailer->heartbeat_epoch_ms -= 11000;
    check_starts_afresh(TEST_WORDS(RESUME), "aeron.driver.timeout");
}

static void state_that_has_crashed_a_successor_is_not_resumed(void **state)
{
    (void)state;
    start_lone(TEST_WORDS(RESUME));
    test_daemon_kill(lone.daemon);
    unlink(test_text("%s/control.sock", lone.daemon->directory));
    lone.daemon = test_daemon_start("a", TEST_WORDS(RESUME));
    await_going(lone.daemon);
    WAIT_UNTIL(test_exists(test_text("%s/control.sock", lone.daemon->directory)));
    kill(lone.daemon->pid, SIGILL); /* ASan would report an abort */
    assert_int_equal(test_daemon_wait(lone.daemon), -SIGILL);
    check_starts_afresh(TEST_WORDS(RESUME), "has crashed");
}

static void state_that_successors_die_in_is_not_resumed(void **state)
{
    (void)state;
    start_lone(TEST_WORDS(RESUME));
    test_daemon_kill(lone.daemon);
    map_state(lone.daemon)->trials = 3;
    check_starts_afresh(TEST_WORDS(RESUME), "3 drivers in a row");
}

static void a_client_gives_up_when_no_successor_comes(void **state)
{
    (void)state;
    start_lone(TEST_WORDS(RESUME, "-Daeron.driver.timeout=300"));
    test_daemon_kill(lone.daemon);
    WAIT_UNTIL(rj_load_relaxed(&lone.disconnected) == 1);
    assert_int_equal(rj_load_relaxed(&lone.resumed), 0);
}

/* The receiver's window is small, so most of what was accepted is unsent when the signal comes. */
static void without_resume_a_clean_stop_first_sends_what_was_accepted(void **state)
{
    (void)state;
    struct test_daemon *from = test_daemon_start("a", TEST_WORDS("-Dramjet.stop.timeout=60s"));
    struct test_daemon *to = test_daemon_start("b", NULL);
    struct rj_subscription *subscription =
        test_subscribe(test_connect(to->directory), TO_ITSELF "|rcv-wnd=4k");
    struct rj_publication *publication =
        test_publish(test_connect(from->directory), test_channel_to(subscription));
    static const char message[1000];
    int accepted = 0;
    int received = 0;
    for (; accepted < 24; accepted++) {
        WAIT_UNTIL(rj_publication_offer(publication, message, sizeof(message)) > 0);
    }
    kill(from->pid, SIGTERM);
    WAIT_UNTIL(has_said(from, "stopping"));
    WAIT_UNTIL(rj_subscription_poll(subscription, count_message, &received, 1) >= 0 &&
               received == accepted);
    assert_int_equal(test_daemon_wait(from), 0);
    assert_false(has_said(from, "ramjet.stop.timeout"));
}

static int tear_down(void **state)
{
    rj_client_destroy(lone.client);
    memset(&lone, 0, sizeof(lone));
    test_huge_pages_unmount();
    return crowd_tear_down(state);
}

#define TEST(name) cmocka_unit_test_teardown(name, tear_down)

int main(int count, char **arguments)
{
    cmocka_set_test_filter(count > 1 ? arguments[1] : NULL);
    if (!test_huge_pages_reserve(PAGES + 2 * CROWD_PORT_PAGES) || !test_private_mounts()) {
        return TEST_SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        TEST(streams_over_memif_and_on_huge_pages_outlive_every_kind_of_end),
        TEST(a_wildcard_port_in_the_kernel_keeps_its_number),
        TEST(flushes_waiters_and_responders_carry_on),
        TEST(a_driver_that_is_also_told_to_terminate_leaves_its_successors_files),
        TEST(streams_that_end_for_good_during_a_take_over_are_not_resumed),
        TEST(a_successor_waits_for_a_driver_that_does_not_listen_yet),
        TEST(a_successor_that_is_told_to_stop_leaves_the_streams_to_the_live_one),
        TEST(a_driver_that_cannot_serve_the_streams_leaves_them_to_the_live_one),
        TEST(a_successor_that_dies_in_the_hand_over_leaves_the_old_one_going),
        TEST(a_driver_without_resume_is_not_taken_over),
        TEST(damaged_state_is_not_resumed),
        TEST(a_missing_log_is_not_resumed),
        TEST(state_that_clients_have_given_up_on_is_not_resumed),
        TEST(state_that_has_crashed_a_successor_is_not_resumed),
        TEST(state_that_successors_die_in_is_not_resumed),
        TEST(a_client_gives_up_when_no_successor_comes),
        TEST(without_resume_a_clean_stop_first_sends_what_was_accepted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
