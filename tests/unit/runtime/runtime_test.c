/* The pieces of the runtime that can be tried without a driver. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "dpdk_driver/core/socket_jobs.h"
#include "dpdk_driver/directory/client_watch.h"
#include "dpdk_driver/port/thread.h"
#include "dpdk_driver/settings/reader.h"
#include "dpdk_driver/threads/idle.h"
#include "dpdk_driver/threads/logger.h"
#include "dpdk_driver/threads/placement.h"
#include "tests/support/scratch.h"
#include "tests/support/wait.h"

static struct rj_settings settings;
static struct rj_fault fault;

static void read_settings(const char *text)
{
    struct rj_settings_reader *reader = rj_settings_reader_create();
    assert_true(rj_settings_read_text(reader, "test", rj_text_of(text), &fault));
    assert_true(rj_settings_resolve(reader, &settings, &fault));
    rj_settings_reader_destroy(reader);
}

static void keep_line(void *context, enum rj_driver_log_level level, const char *line)
{
    *(const char **)context = test_text("%d %s", level, line);
}

static void an_event_is_one_line_without_control_characters(void **state)
{
    (void)state;
    const char *line = NULL;
    struct rj_logger logger;
    assert_true(rj_logger_init(&logger, keep_line, (void *)&line));
    logger.level = RJ_SEVERITY_WARNING;
    rj_logger_write(&logger, RJ_SEVERITY_INFO, "quiet");
    assert_null(line);
    rj_logger_write(&logger, RJ_SEVERITY_WARNING, "%s", "a\nb\033[2J\x7f \xc2\x9b caf\xc3\xa9 %n");
    assert_string_equal(line, "1 a\\x0ab\\x1b[2J\\x7f \\xc2\\x9b caf\xc3\xa9 %n");
    rj_logger_destroy(&logger);

    char cut[10];
    rj_escape(cut, sizeof(cut), "\n\n\n\n");
    assert_string_equal(cut, "\\x0a\\x0a");
}

struct slow_reader {
    pthread_mutex_t is_busy;
    int lines;
    long lost;
};

static void read_slowly(void *context, enum rj_driver_log_level level, const char *line)
{
    struct slow_reader *reader = context;
    pthread_mutex_lock(&reader->is_busy);
    reader->lines += level == RJ_DRIVER_LOG_INFO;
    reader->lost += strstr(line, "lines were lost") != NULL ? strtol(line, NULL, 10) : 0;
    pthread_mutex_unlock(&reader->is_busy);
}

static void a_blocked_log_function_holds_up_no_writer_and_each_loss_is_told(void **state)
{
    (void)state;
    enum {
        LINES = 1000
    };
    struct slow_reader reader = {PTHREAD_MUTEX_INITIALIZER};
    struct rj_logger logger;
    assert_true(rj_logger_init(&logger, read_slowly, &reader));
    assert_true(rj_logger_start(&logger, NULL, &fault));
    pthread_mutex_lock(&reader.is_busy);
    for (int index = 0; index < LINES; index++) {
        rj_logger_write(&logger, RJ_SEVERITY_INFO, "from a helper");
        rj_journal_write(logger.conductor, RJ_SEVERITY_INFO, "from the conductor");
    }
    int64_t lost = rj_counter_get(&logger.lost);
    pthread_mutex_unlock(&reader.is_busy);
    rj_logger_destroy(&logger);
    assert_true(lost > 0);
    assert_int_equal(reader.lost, lost);
    assert_int_equal(reader.lines + lost, 2 * LINES);
}

static bool agrees_with_the_system(const struct rj_clock *clock)
{
    const int64_t slack_ns = 100 * RJ_MICROSECOND;
    int64_t before_ns = rj_system_ns(CLOCK_REALTIME);
    int64_t epoch_ns = rj_clock_read(clock).epoch_ns;
    return epoch_ns > before_ns - slack_ns && epoch_ns < rj_system_ns(CLOCK_REALTIME) + slack_ns;
}

static void the_clock_keeps_time_and_follows_a_step(void **state)
{
    (void)state;
    struct rj_clock clock;
    rj_clock_init(&clock);
    rj_clock_calibrate(&clock);
    rj_sleep(20 * RJ_MILLISECOND);
    assert_true(agrees_with_the_system(&clock));

    int64_t before_ns = rj_clock_read(&clock).ns;
    clock.epoch_offset_ns += 3600 * RJ_SECOND;
    assert_false(agrees_with_the_system(&clock));
    rj_clock_follow_wall(&clock);
    assert_true(agrees_with_the_system(&clock));
    assert_in_range(rj_clock_read(&clock).ns - before_ns, 0, TEST_PATIENCE_NS);
}

static void backing_off_doubles_to_a_bound_and_starts_again_after_work(void **state)
{
    (void)state;
    struct rj_idle idle = {RJ_IDLE_BACK_OFF, {2, 1, 1000, 5000}, .descriptor = -1};
    const int64_t sleeps_ns[] = {0, 0, 0, 1000, 2000, 4000, 5000, 5000};
    for (size_t index = 0; index < RJ_COUNT_OF(sleeps_ns); index++) {
        rj_idle_after(&idle, 0);
        assert_int_equal(idle.sleep_ns, sleeps_ns[index]);
    }
    rj_idle_after(&idle, 1);
    for (int cycle = 0; cycle < 4; cycle++) {
        rj_idle_after(&idle, 0);
    }
    assert_int_equal(idle.sleep_ns, 1000);
}

/* On a host of four cores. */
static struct rj_placement place(const char *text)
{
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
    for (size_t cpu = 0; cpu < 4; cpu++) {
        CPU_SET(cpu, &allowed);
    }
    struct rj_placement placement;
    read_settings(text);
    rj_placement_plan(&placement, &settings.threads, &allowed);
    return placement;
}

static void agents_spin_on_their_own_core_and_yield_on_a_shared_one(void **state)
{
    (void)state;
    struct rj_placement placement = place("");
    assert_int_equal(placement.threads[0].idle.kind, RJ_IDLE_BACK_OFF);
    assert_int_equal(CPU_COUNT(&placement.helper_cpus), 4);

    placement = place("aeron.receiver.cpu.affinity=1\naeron.sender.cpu.affinity=2\n"
                      "aeron.conductor.cpu.affinity=2");
    assert_int_equal(placement.threads[0].idle.kind, RJ_IDLE_NOTHING);
    assert_int_equal(placement.threads[1].idle.kind, RJ_IDLE_YIELD);
    assert_int_equal(placement.threads[2].idle.kind, RJ_IDLE_YIELD);
    assert_int_equal(CPU_COUNT(&placement.helper_cpus), 2);
    assert_true(CPU_ISSET(0, &placement.helper_cpus) && CPU_ISSET(3, &placement.helper_cpus));

    placement = place("aeron.threading.mode=SHARED\naeron.conductor.cpu.affinity=3\n"
                      "aeron.shared.idle.strategy=backoff\nramjet.housekeeping.cpus=1");
    assert_int_equal(placement.thread_count, 1);
    assert_int_equal(placement.threads[0].cpu, 3);
    assert_int_equal(placement.threads[0].idle.kind, RJ_IDLE_BACK_OFF);
    assert_int_equal(CPU_COUNT(&placement.helper_cpus), 1);
}

static void cycles_are_counted_against_each_agents_threshold(void **state)
{
    (void)state;
    static struct rj_counter system[RJ_SYSTEM_COUNTER_COUNT];
    static struct rj_counter driver[RJ_DRIVER_COUNTER_COUNT];
    static struct rj_measures measures;
    read_settings("aeron.driver.sender.cycle.threshold=1ms\n"
                  "aeron.driver.receiver.cycle.threshold=3600s");
    struct rj_clock clock;
    rj_clock_init(&clock);
    struct rj_duty duty;
    unsigned agents = RJ_AGENT_BIT(RJ_AGENT_RECEIVER) | RJ_AGENT_BIT(RJ_AGENT_SENDER);
    rj_duty_init(&duty, agents, &(struct rj_core){.measures = &measures}, &clock, &settings.threads,
                 (struct rj_statistics){system, driver});
    const unsigned workers[] = {agents, RJ_AGENT_BIT(RJ_AGENT_SENDER), 0};
    for (size_t index = 0; index < RJ_COUNT_OF(workers); index++) {
        duty.last_ns -= (int64_t)(3 - index) * 100 * RJ_SECOND;
        duty.workers = workers[index];
        assert_int_equal(rj_duty_cycle(&duty), 0);
    }
    assert_int_equal(system[RJ_SYSTEM_SENDER_SLOW_CYCLES].value, 3);
    assert_int_equal(system[RJ_SYSTEM_RECEIVER_SLOW_CYCLES].value, 0);
    assert_int_equal(system[RJ_SYSTEM_CONDUCTOR_MAX_CYCLE].value, 0);
    assert_in_range(system[RJ_SYSTEM_RECEIVER_MAX_CYCLE].value / RJ_SECOND, 300, 330);
    assert_in_range(driver[RJ_DRIVER_RECEIVER_BUSY_NS].value / RJ_SECOND, 150, 180);
    assert_in_range(driver[RJ_DRIVER_SENDER_BUSY_NS].value / RJ_SECOND, 350, 380);
    /* Cycles of 300, 200 and 100 s lie above 2^38, 2^37 and 2^36 ns. */
    const struct rj_time_histogram *cycles = &measures.cycles[RJ_AGENT_RECEIVER];
    assert_int_equal(cycles->agents, agents);
    assert_true(cycles->counts[38] == 1 && cycles->counts[37] == 1 && cycles->counts[36] == 1);
    assert_in_range(cycles->sum_ns / RJ_SECOND, 600, 660);
}

/* Plays a kernel in which only `free_port` can be bound. Returns the number of tries. */
static int open_in_range(struct rj_socket_jobs *jobs, struct rj_job *job, uint16_t free_port)
{
    *job = (struct rj_job){
        .kind = RJ_JOB_OPEN_SOCKET,
        .socket.request = {.agent = RJ_NET_RECEIVER,
                           .path = RJ_PATH_KERNEL,
                           .uses_port_range = true},
    };
    rj_address_parse_host(&job->socket.request.local, "127.0.0.1", 0);
    int tries = 0;
    for (enum rj_socket_step step = rj_socket_jobs_start(jobs, job); step == RJ_SOCKET_KERNEL_OPEN;
         step = rj_socket_jobs_resume(jobs, job)) {
        tries++;
        job->has_failed = job->socket.socket.local.port != free_port &&
                          !rj_fail_os(&job->fault, EADDRINUSE, "cannot bind");
    }
    return tries;
}

static void a_port_range_is_searched_past_ports_that_others_hold(void **state)
{
    (void)state;
    read_settings("aeron.receiver.wildcard.port.range=20700 20703");
    struct rj_port *ports[RJ_PATH_COUNT] = {0};
    struct rj_socket_jobs jobs;
    struct rj_job job;
    rj_socket_jobs_init(&jobs, &settings, ports, 1);
    assert_int_equal(open_in_range(&jobs, &job, 0), 4);
    assert_true(job.has_failed);
    assert_contains(job.fault.text, "no available ports in range 20700 20703");

    assert_int_equal(open_in_range(&jobs, &job, 20703), 4);
    assert_false(job.has_failed);
    assert_int_equal(job.fault.code, RJ_FAULT_NONE);
    job.kind = RJ_JOB_CLOSE_SOCKET;
    assert_int_equal(rj_socket_jobs_start(&jobs, &job), RJ_SOCKET_KERNEL_CLOSE);
    rj_socket_jobs_destroy(&jobs);
}

static void a_departure_is_seen_in_time_or_at_once_if_the_ring_is_stuck(void **state)
{
    (void)state;
    static struct rj_client_table client_table;
    static struct rj_command_trailer trailer;
    struct rj_cnc cnc = {.commands.trailer = &trailer, .client_table = &client_table};
    struct rj_presence driver;
    struct rj_presence client;
    assert_true(rj_presence_open(&driver, test_scratch(), O_RDWR | O_CREAT, 0600, &fault));
    assert_true(rj_presence_open(&client, test_scratch(), O_RDWR, 0, &fault));
    for (int32_t slot = 0; slot < 2; slot++) {
        assert_true(rj_presence_lock(&client, RJ_PRESENCE_SLOT(slot)));
        assert_true(rj_client_table_take_slot(&client_table, slot, 10 + slot, 1, 0, false));
    }
    struct rj_client_watch watch = {&cnc, &driver};
    assert_true(rj_client_watch_scan(&watch, 1) < RJ_SECOND);
    assert_false(rj_client_watch_poll(&watch));

    rj_presence_unlock(&client, RJ_PRESENCE_SLOT(0));
    rj_client_watch_scan(&watch, 2);
    assert_int_equal(rj_client_slot_departed(&client_table.slots[0]), 0);
    rj_client_watch_scan(&watch, RJ_SECOND);
    assert_int_equal(rj_client_slot_departed(&client_table.slots[0]), 10);
    assert_int_equal(rj_client_slot_departed(&client_table.slots[1]), 0);

    rj_presence_close(&client);
    trailer.tail = 64;
    assert_true(rj_client_watch_poll(&watch));
    rj_client_watch_scan(&watch, RJ_SECOND + 1);
    assert_int_equal(rj_client_slot_departed(&client_table.slots[1]), 11);
    rj_presence_close(&driver);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_event_is_one_line_without_control_characters),
        cmocka_unit_test(a_blocked_log_function_holds_up_no_writer_and_each_loss_is_told),
        cmocka_unit_test(the_clock_keeps_time_and_follows_a_step),
        cmocka_unit_test(backing_off_doubles_to_a_bound_and_starts_again_after_work),
        cmocka_unit_test(agents_spin_on_their_own_core_and_yield_on_a_shared_one),
        cmocka_unit_test(cycles_are_counted_against_each_agents_threshold),
        cmocka_unit_test(a_port_range_is_searched_past_ports_that_others_hold),
        cmocka_unit_test(a_departure_is_seen_in_time_or_at_once_if_the_ring_is_stuck),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    test_scratch_remove();
    return failures;
}
