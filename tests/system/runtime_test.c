/* ramjetd as a process: its command line, threads, paths, name look-ups and service manager. */
#include <netinet/in.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "dpdk_driver/base/socket.h"
#include "shm/sanitizer.h"
#include "tests/support/stream.h"
#include "version.h"

#define MESSAGES 1000 /* some twenty terms */
#define LOOPBACK "aeron:udp?endpoint=127.0.0.1:0"

/* It must end with `status`, a last line on stderr that says why, and no directory. */
static const char *refusal(int status, const char *const *arguments)
{
    struct test_daemon *daemon = test_daemon_spawn("deep/down/a", arguments, NULL);
    assert_int_equal(test_daemon_wait(daemon), status);
    assert_false(test_exists(test_text("%s/deep", test_scratch())));
    const char *errors = strstr(test_text("\n%s", test_daemon_errors(daemon)), "\nramjetd: ");
    assert_non_null(errors);
    assert_ptr_equal(strchr(errors + 1, '\n'), errors + strlen(errors) - 1);
    return errors;
}

static const char *printed(const char *const *arguments)
{
    struct test_daemon *daemon = test_daemon_spawn("a", arguments, NULL);
    assert_int_equal(test_daemon_wait(daemon), 0);
    assert_false(test_exists(daemon->directory));
    return test_daemon_output(daemon);
}

static void help_version_and_check_start_nothing(void **state)
{
    (void)state;
    assert_contains(printed(TEST_WORDS("--help")), "ramjet.port.N.device");
    assert_contains(printed(TEST_WORDS("--version")), "ramjetd " RJ_RELEASE);
    assert_contains(printed(TEST_WORDS("--check", "-Daeron.mtu.length=1024")), "1024");
}

static void a_bad_start_names_its_cause_and_leaves_nothing(void **state)
{
    (void)state;
    assert_contains(refusal(2, TEST_WORDS("--bogus")), "--bogus");
    assert_contains(refusal(2, TEST_WORDS("-Dramjet.hugepage=off")), "ramjet.hugepages");
    assert_contains(refusal(2, TEST_WORDS("-Dramjet.hugepages=a\nb\033")), "ramjet.hugepages");
    assert_contains(refusal(2, TEST_WORDS("-Daeron.sender.cpu.affinity=1023")), "core 1023");
    assert_contains(refusal(1, TEST_WORDS("-Dramjet.client.group=no-such-group")), "groupadd");
    assert_contains(refusal(1, TEST_WORDS("--no-such-eal-option", "--")), "no-such-eal-option");
    assert_contains(refusal(1, TEST_WORDS("-Dramjet.port.0.device=net_af_packet0,iface=missing0",
                                          "-Dramjet.port.0.address=10.99.0.1/24")),
                    "missing0");
    assert_contains(refusal(1, TEST_WORDS("-Dramjet.port.0.device=ffff:ff:1f.7",
                                          "-Dramjet.port.0.address=10.99.0.1/24")),
                    "ffff:ff:1f.7");
}

static void ipc_and_loopback_flow_and_a_stop_is_clean(void **state)
{
    (void)state;
    struct test_daemon *daemon = test_daemon_start("a", NULL);
    struct rj_client *client = test_connect(daemon->directory);
    int64_t mapped = test_system_counter(daemon, RJ_SYSTEM_BYTES_MAPPED);
    test_check_channel(client, client, "aeron:ipc", MESSAGES);
    test_check_channel(client, client, "aeron:udp?endpoint=localhost:0", MESSAGES);
    assert_int_equal(test_count_matches(test_text("%s/*/*.logbuffer", daemon->directory)), 3);
    assert_int_equal(test_system_counter(daemon, RJ_SYSTEM_BYTES_MAPPED) - mapped,
                     3 * (3 * 65536 + 4096));
    WAIT_UNTIL(test_driver_counter(daemon, RJ_DRIVER_SENDER_BUSY_NS) > 0 &&
               test_system_counter(daemon, RJ_SYSTEM_RECEIVER_MAX_CYCLE) > 0);

    assert_int_equal(test_daemon_stop(daemon), 0);
    assert_string_equal(test_daemon_errors(daemon), "");
    assert_int_equal(daemon->cnc.commands.trailer->heartbeat_epoch_ms, RJ_HEARTBEAT_SHUT_DOWN);
    assert_int_equal(test_count_matches(test_text("%s/*/*", daemon->directory)), 0);
    assert_true(test_exists(test_text("%s/cnc.dat", daemon->directory)));
}

static void a_client_can_end_it_if_that_is_allowed(void **state)
{
    (void)state;
    struct test_daemon *daemon =
        test_daemon_start("a", TEST_WORDS("-Daeron.driver.termination.validator=allow",
                                          "-Daeron.dir.delete.on.shutdown=true"));
    rj_client_terminate_driver(test_connect(daemon->directory), "", 0, TEST_PATIENCE_NS, NULL);
    assert_int_equal(test_daemon_wait(daemon), 0);
    assert_false(test_exists(daemon->directory));
}

static const char *refused_subscription(struct rj_client *client, const char *channel, int code)
{
    struct rj_error error;
    assert_null(rj_client_add_subscription(client, channel, 1, TEST_PATIENCE_NS, &error));
    assert_int_equal(error.code, RJ_ERROR_REFUSED);
    assert_int_equal(error.driver_code, code);
    return test_text("%s", error.message);
}

static void bad_channels_are_refused_and_it_goes_on(void **state)
{
    (void)state;
    struct rj_client *first = test_connect(test_daemon_start("a", NULL)->directory);
    struct rj_client *second = test_connect(test_daemon_start("b", NULL)->directory);
    const char *taken = test_channel_to(test_subscribe(second, LOOPBACK));
    assert_contains(refused_subscription(first, "aeron:ipcx", RJ_FAULT_INVALID_CHANNEL), "ipcx");
    assert_contains(
        refused_subscription(first, "aeron:udp?endpoint=198.51.100.7:9", RJ_FAULT_GENERIC),
        "198.51.100.7");
    assert_contains(refused_subscription(first, taken, RJ_FAULT_GENERIC), "Address already in use");
    test_check_channel(first, second, LOOPBACK, 10);
}

static void a_dead_client_is_noticed_before_its_timeout(void **state)
{
    (void)state;
    struct test_daemon *daemon =
        test_daemon_start("a", TEST_WORDS("-Daeron.client.liveness.timeout=600s",
                                          "-Daeron.publication.unblock.timeout=700s"));
    pid_t child = fork();
    if (child == 0) {
        struct rj_client *client = rj_client_connect(
            &RJ_CLIENT_OPTIONS(.directory = daemon->directory), TEST_PATIENCE_NS, NULL);
        _exit(client == NULL ||
              rj_client_add_subscription(client, "aeron:ipc", 1, TEST_PATIENCE_NS, NULL) == NULL);
    }
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    WAIT_UNTIL(test_driver_counter(daemon, RJ_DRIVER_CLIENTS_DEPARTED) == 1);
}

static int last_allowed_cpu(void)
{
    cpu_set_t cpus;
    int last = 0;
    sched_getaffinity(0, sizeof(cpus), &cpus);
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        last = CPU_ISSET(cpu, &cpus) ? (int)cpu : last;
    }
    return last;
}

static void assert_pinned(const struct test_daemon *daemon, const char *name, int cpu)
{
    const char *thread = test_daemon_thread(daemon, name);
    assert_non_null(thread);
    assert_contains(test_read_file(test_text("%s/status", thread)),
                    test_text("Cpus_allowed_list:\t%d\n", cpu));
}

static void assert_label_ends(const struct test_daemon *daemon, int32_t id, const char *ending)
{
    char label[RJ_COUNTER_LABEL_SIZE + 1];
    rj_counters_label(&daemon->cnc.counters, id, label);
    assert_string_equal(strrchr(label, ':'), ending);
}

/* `threads` are the agents' threads that the mode has. */
static void check_mode(const char *mode, const char *const *threads)
{
    struct test_daemon *pair[2];
    test_daemon_start_pair(pair, TEST_WORDS(test_text("-Daeron.threading.mode=%s", mode),
                                            "-Daeron.driver.sender.cycle.threshold=2500us"));
    struct rj_client *a = test_connect(pair[0]->directory);
    struct rj_client *b = test_connect(pair[1]->directory);
    test_check_channel(a, b, "aeron:udp?endpoint=" TEST_ADDRESS_B ":0", MESSAGES);
    assert_true(test_port_counter(pair[1], 0, RJ_PORT_RECEIVED_DATAGRAMS) >= MESSAGES / 2);
    assert_int_equal(test_port_counter(pair[1], RJ_PATH_KERNEL, RJ_PORT_RECEIVED_DATAGRAMS), 0);
    for (; *threads != NULL; threads++) {
        assert_non_null(test_daemon_thread(pair[0], *threads));
    }
    assert_label_ends(pair[0], RJ_SYSTEM_SENDER_MAX_CYCLE, test_text(": %s", mode));
    assert_label_ends(pair[0], RJ_SYSTEM_SENDER_SLOW_CYCLES,
                      test_text(": threshold=2500us %s", mode));
    for (int end = 0; end < 2; end++) {
        assert_int_equal(test_system_counter(pair[end], RJ_SYSTEM_ERRORS), 0);
        assert_int_equal(test_daemon_stop(pair[end]), 0);
        assert_string_equal(test_daemon_errors(pair[end]), "");
    }
    test_streams_tear_down(NULL);
}

static void memif_streams_flow_in_every_threading_mode(void **state)
{
    (void)state;
    check_mode("DEDICATED", TEST_WORDS("rj-conductor", "rj-sender", "rj-receiver"));
    check_mode("SHARED_NETWORK", TEST_WORDS("rj-conductor", "rj-network"));
    check_mode("SHARED", TEST_WORDS("rj-shared"));
    check_mode("INVOKER", TEST_WORDS("rj-housekeeper"));
}

static void dedicated_agents_are_pinned_and_can_share_a_core(void **state)
{
    (void)state;
    int cpu = last_allowed_cpu();
    int helper_cpu = sched_getcpu();
    struct test_daemon *pair[2];
    test_daemon_start_pair(pair,
                           TEST_WORDS(test_text("-Daeron.conductor.cpu.affinity=%d", cpu),
                                      test_text("-Daeron.sender.cpu.affinity=%d", cpu),
                                      test_text("-Daeron.receiver.cpu.affinity=%d", cpu),
                                      test_text("-Dramjet.housekeeping.cpus=%d", helper_cpu)));
    assert_pinned(pair[0], "rj-conductor", cpu);
    assert_pinned(pair[0], "rj-sender", cpu);
    assert_pinned(pair[0], "rj-receiver", cpu);
    assert_pinned(pair[0], "rj-housekeeper", helper_cpu);
    assert_pinned(pair[0], "rj-logs", helper_cpu);
    assert_pinned(pair[0], "rj-memif", helper_cpu);
    struct rj_client *a = test_connect(pair[0]->directory);
    struct rj_client *b = test_connect(pair[1]->directory);
    test_check_channel(a, b, "aeron:udp?endpoint=" TEST_ADDRESS_B ":0", MESSAGES / 5);
    test_check_channel(a, b, LOOPBACK, MESSAGES / 5);
}

static struct test_daemon *start_with_mock_resolver(const char *name, const char *const *arguments)
{
    struct test_daemon *daemon = test_daemon_spawn(
        name, arguments,
        TEST_WORDS("LD_PRELOAD=" TEST_MOCK_RESOLVER,
                   test_text("MOCK_RESOLVER_RELEASE=%s/release", test_scratch())));
    test_daemon_await_ready(daemon);
    return daemon;
}

static void a_hung_name_holds_up_only_its_own_clients(void **state)
{
    (void)state;
    enum {
        WAITERS = 20 /* more than there are resolver threads */
    };
    struct test_daemon *daemon =
        start_with_mock_resolver("a", TEST_WORDS("-Dramjet.resolver.timeout=60s"));
    struct rj_request *requests[WAITERS];
    for (int index = 0; index < WAITERS; index++) {
        requests[index] = rj_client_add_subscription_async(
            test_connect(daemon->directory), "aeron:udp?endpoint=hang.test:0", index + 1, NULL);
        assert_non_null(requests[index]);
    }
    WAIT_UNTIL(test_daemon_thread(daemon, "rj-resolver") != NULL);
    struct rj_client *other = test_connect(daemon->directory);
    test_check_channel(other, other, "aeron:udp?endpoint=quick.test:0", 10);
    for (int index = 0; index < WAITERS; index++) {
        assert_int_equal(rj_request_poll(requests[index], NULL), RJ_REQUEST_PENDING);
    }
    test_write_file(test_text("%s/release", test_scratch()), "");
    for (int index = 0; index < WAITERS; index++) {
        assert_int_equal(rj_request_wait(requests[index], TEST_PATIENCE_NS, NULL), RJ_REQUEST_DONE);
        rj_request_release(requests[index]);
    }
    assert_true(test_system_counter(daemon, RJ_SYSTEM_RESOLVER_MAX_TIME) > 0);
}

static void names_that_keep_hanging_leave_threads_for_others(void **state)
{
    (void)state;
    enum {
        DESTINATIONS = 16 /* as many as there are resolver threads */
    };
    const char *release = test_text("%s/release", test_scratch());
    test_write_file(release, "");
    struct test_daemon *daemon =
        start_with_mock_resolver("a", TEST_WORDS("-Dramjet.resolver.timeout=4s"));
    struct rj_client *client = test_connect(daemon->directory);
    struct rj_publication *publication = test_publish(client, "aeron:udp?control-mode=manual");
    for (int index = 0; index < DESTINATIONS; index++) {
        assert_true(rj_publication_add_destination(
            publication, test_text("aeron:udp?endpoint=hang%d.test:9", index), TEST_PATIENCE_NS,
            NULL));
    }
    assert_int_equal(unlink(release), 0);
    WAIT_UNTIL(test_system_counter(daemon, RJ_SYSTEM_ERRORS) >= DESTINATIONS);
    test_subscribe(client, "aeron:udp?endpoint=quick.test:0");
}

static void a_hung_name_times_out_and_does_not_hold_up_a_stop(void **state)
{
    (void)state;
    struct test_daemon *daemon =
        start_with_mock_resolver("a", TEST_WORDS("-Dramjet.resolver.timeout=200ms",
                                                 "-Daeron.driver.name.resolver.threshold=10ms",
                                                 "-Dramjet.names=hang-not.test=127.0.0.1"));
    struct rj_client *client = test_connect(daemon->directory);
    assert_contains(
        refused_subscription(client, "aeron:udp?endpoint=hang.test:0", RJ_FAULT_UNKNOWN_HOST),
        "endpoint=hang.test");
    assert_int_equal(test_system_counter(daemon, RJ_SYSTEM_RESOLVER_SLOW_LOOKUPS), 1);
    refused_subscription(client, "aeron:udp?endpoint=unknown.invalid:0", RJ_FAULT_UNKNOWN_HOST);
    test_subscribe(client, "aeron:udp?endpoint=hang-not.test:0");
    assert_int_equal(test_daemon_stop(daemon), 0);
}

static const char *resolver_address(const struct test_daemon *daemon)
{
    const struct rj_counters *counters = &daemon->cnc.counters;
    char label[RJ_COUNTER_LABEL_SIZE + 1] = "";
    for (int32_t id = RJ_NO_COUNTER; (id = rj_counters_next(counters, id)) != RJ_NO_COUNTER;) {
        if (counters->metadata[id].type == RJ_COUNTER_TYPE_RESOLVER_NEIGHBOURS) {
            rj_counters_label(counters, id, label);
        }
    }
    assert_contains(label, "bound 127.0.0.1:");
    return test_text("%s", strrchr(label, ' ') + 1);
}

static void drivers_learn_each_others_names(void **state)
{
    (void)state;
    const char *supplier = "-Daeron.name.resolver.supplier=driver";
    const char *interface = "-Daeron.driver.resolver.interface=localhost:0";
    struct test_daemon *a = start_with_mock_resolver(
        "a", TEST_WORDS(supplier, interface, "-Daeron.driver.resolver.name=first"));
    /* An address that can be bound, though no interface lists it. */
    interface = "-Daeron.driver.resolver.interface=127.0.0.2:0";
    start_with_mock_resolver(
        "b", TEST_WORDS(supplier, interface, "-Daeron.driver.resolver.name=second",
                        test_text("-Daeron.driver.resolver.bootstrap.neighbor=first.test%s",
                                  strchr(resolver_address(a), ':'))));
    struct rj_client *client = test_connect(a->directory);
    WAIT_UNTIL(rj_client_add_subscription(client, "aeron:udp?endpoint=second:0", 1,
                                          TEST_PATIENCE_NS, NULL) != NULL);
}

static void multicast_finds_the_dpdk_port(void **state)
{
    (void)state;
    const char *channel = "aeron:udp?endpoint=239.99.0.1:4000|interface=10.99.0.0/24";
    struct test_daemon *pair[2];
    test_daemon_start_pair(pair, TEST_WORDS("-Dramjet.kernel.path=off"));
    struct rj_subscription *subscription =
        test_subscribe(test_connect(pair[1]->directory), channel);
    test_check_stream(test_publish(test_connect(pair[0]->directory), channel), subscription, 100);
    assert_true(rj_subscription_close(subscription, TEST_PATIENCE_NS, NULL));
    WAIT_UNTIL(test_port_counter(pair[1], 0, RJ_PORT_GROUPS) == 0);
    assert_int_equal(test_daemon_stop(pair[0]), 0);
}

static void assert_sends_from(const struct test_daemon *daemon, const char *channel,
                              const char *host)
{
    struct rj_client_address address;
    assert_int_equal(rj_publication_local_addresses(
                         test_publish(test_connect(daemon->directory), channel), &address, 1),
                     1);
    assert_contains(address.text, host);
}

static void a_unicast_publication_shows_the_address_that_its_peer_sees(void **state)
{
    (void)state;
    struct test_daemon *pair[2];
    test_daemon_start_pair(pair, NULL);
    assert_sends_from(pair[0], "aeron:udp?endpoint=127.0.0.1:9", "127.0.0.1:");
    assert_sends_from(pair[0], "aeron:udp?endpoint=10.99.0.2:9", "10.99.0.1:");
}

static bool has_channel_status(const struct test_daemon *daemon)
{
    const struct rj_counters *counters = &daemon->cnc.counters;
    for (int32_t id = RJ_NO_COUNTER; (id = rj_counters_next(counters, id)) != RJ_NO_COUNTER;) {
        if (counters->metadata[id].type == RJ_COUNTER_TYPE_RECEIVE_CHANNEL) {
            return true;
        }
    }
    return false;
}

static void a_port_is_free_once_its_status_counter_has_gone(void **state)
{
    (void)state;
    struct test_daemon *daemon = test_daemon_start("a", NULL);
    struct rj_client *client = test_connect(daemon->directory);
    for (int round = 0; round < 20; round++) {
        struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
        int before = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
        assert_int_equal(bind(before, (struct sockaddr *)&address, sizeof(address)), 0);
        getsockname(before, (struct sockaddr *)&address, &(socklen_t){sizeof(address)});
        close(before);
        struct rj_subscription *subscription = test_subscribe(
            client, test_text("aeron:udp?endpoint=127.0.0.1:%d", ntohs(address.sin_port)));
        int after = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
        assert_true(has_channel_status(daemon) &&
                    rj_subscription_close(subscription, TEST_PATIENCE_NS, NULL));
        WAIT_UNTIL(!has_channel_status(daemon));
        assert_int_equal(bind(after, (struct sockaddr *)&address, sizeof(address)), 0);
        close(after);
    }
}

static int64_t kib_after(const char *text, const char *field)
{
    return strtol(strstr(text, field) + strlen(field), NULL, 10);
}

static int64_t kib_in_status(const struct test_daemon *daemon, const char *field)
{
    return kib_after(test_read_file(test_text("/proc/%d/status", daemon->pid)), field);
}

static bool has_all_of_libc_in_memory(const struct test_daemon *daemon)
{
    const char *rest = test_read_file(test_text("/proc/%d/smaps", daemon->pid));
    int mappings = 0;
    for (; (rest = strstr(rest + 1, "/libc.so")) != NULL; mappings++) {
        if (kib_after(rest, "\nRss:") != kib_after(rest, "\nSize:")) {
            return false;
        }
    }
    return mappings > 0;
}

static void locking_faults_in_all_but_the_side_paths_buffers(void **state)
{
    (void)state;
    if (geteuid() != 0 || RJ_IS_SANITIZED) { /* a sanitizer makes mlockall() do nothing */
        skip();
    }
    const int64_t side_path_kib = 128 * 1024;
    struct test_daemon *plain = test_daemon_start("a", TEST_WORDS("-Dramjet.hugepages=off"));
    struct test_daemon *locked =
        test_daemon_start("b", TEST_WORDS("-Dramjet.hugepages=off", "-Dramjet.memory.lock=on"));
    assert_int_equal(kib_in_status(plain, "VmLck:"), 0);
    assert_true(kib_in_status(locked, "VmLck:") > side_path_kib);
    assert_true(has_all_of_libc_in_memory(locked));
    assert_in_range(kib_in_status(locked, "RssAnon:") - kib_in_status(plain, "RssAnon:"), 1024,
                    side_path_kib - 1);
}

static void a_name_from_a_table_is_timed_too(void **state)
{
    (void)state;
    struct test_daemon *daemon =
        start_with_mock_resolver("a", TEST_WORDS("-Daeron.driver.name.resolver.threshold=1ns",
                                                 "-Dramjet.names=near.test=127.0.0.1"));
    test_subscribe(test_connect(daemon->directory), "aeron:udp?endpoint=near.test:0");
    assert_true(test_system_counter(daemon, RJ_SYSTEM_RESOLVER_MAX_TIME) > 0);
    assert_int_equal(test_system_counter(daemon, RJ_SYSTEM_RESOLVER_SLOW_LOOKUPS), 1);
}

static bool is_notified(int listener, const char *expected)
{
    char text[64] = "";
    return recv(listener, text, sizeof(text) - 1, MSG_DONTWAIT) > 0 && strcmp(text, expected) == 0;
}

static void the_service_manager_hears_of_readiness_and_progress(void **state)
{
    (void)state;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof(address.sun_path), "%s/notify", test_scratch());
    int listener = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    assert_int_equal(bind(listener, (struct sockaddr *)&address, sizeof(address)), 0);
    struct test_daemon *daemon = test_daemon_spawn(
        "a", NULL,
        TEST_WORDS(test_text("NOTIFY_SOCKET=%s", address.sun_path), "WATCHDOG_USEC=400000"));
    WAIT_UNTIL(is_notified(listener, "READY=1"));
    assert_true(test_exists(test_text("%s/cnc.dat", daemon->directory)));
    WAIT_UNTIL(is_notified(listener, "WATCHDOG=1"));
    WAIT_UNTIL(is_notified(listener, "WATCHDOG=1"));
    kill(daemon->pid, SIGINT);
    WAIT_UNTIL(is_notified(listener, "STOPPING=1"));
    assert_int_equal(test_daemon_wait(daemon), 0);
    close(listener);
}

#define TEST(name) cmocka_unit_test_teardown(name, test_streams_tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(help_version_and_check_start_nothing),
        TEST(a_bad_start_names_its_cause_and_leaves_nothing),
        TEST(ipc_and_loopback_flow_and_a_stop_is_clean),
        TEST(a_client_can_end_it_if_that_is_allowed),
        TEST(bad_channels_are_refused_and_it_goes_on),
        TEST(a_dead_client_is_noticed_before_its_timeout),
        TEST(memif_streams_flow_in_every_threading_mode),
        TEST(dedicated_agents_are_pinned_and_can_share_a_core),
        TEST(a_hung_name_holds_up_only_its_own_clients),
        TEST(names_that_keep_hanging_leave_threads_for_others),
        TEST(a_hung_name_times_out_and_does_not_hold_up_a_stop),
        TEST(drivers_learn_each_others_names),
        TEST(multicast_finds_the_dpdk_port),
        TEST(locking_faults_in_all_but_the_side_paths_buffers),
        TEST(a_port_is_free_once_its_status_counter_has_gone),
        TEST(a_unicast_publication_shows_the_address_that_its_peer_sees),
        TEST(a_name_from_a_table_is_timed_too),
        TEST(the_service_manager_hears_of_readiness_and_progress),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
