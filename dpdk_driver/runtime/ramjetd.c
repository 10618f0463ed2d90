/* ramjetd: the driver as a process of its own. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include "dpdk_driver/ethdev/arguments.h"
#include "dpdk_driver/port/thread.h"
#include "dpdk_driver/runtime/driver.h"
#include "dpdk_driver/runtime/hand_over.h"
#include "dpdk_driver/runtime/options.h"
#include "dpdk_driver/runtime/reload_verb.h"
#include "dpdk_driver/runtime/service.h"

#define CYCLES_BETWEEN_CHECKS 16
#define FEEDS_PER_WATCHDOG_PERIOD 4
#define EXIT_USAGE 2

static volatile sig_atomic_t stop_signal;
static struct rj_wakeup stopping;
static struct rj_reload_verb reload;
static struct rj_hand_over hand_over = {.connection = -1, .asked = &stopping};
static struct rj_driver *volatile serving;
static const int fatal_signals[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV};
static struct sigaction fatal_actions[NSIG]; /* as they were */

static void print_help(void)
{
    puts(
        "Usage: ramjetd [EAL arguments --] [-Dname=value]... [FILE.properties]...\n"
        "\n"
        "Runs Ramjet, a kernel-bypass media driver for Aeron, until it gets SIGINT or SIGTERM.\n"
        "Settings come from the environment (a.b is A_B), then -D, then the files; the last wins.\n"
        "\n"
        "  -h, --help      print this, with every setting\n"
        "  -v, --version   print the version\n"
        "      --check     print the settings that would be used, or what is wrong with them\n"
        "      --reload    have the directory's live driver read its own settings again\n"
        "      --take-over\n"
        "                  replace the directory's live driver, and keep its streams\n"
        "      --stop-for-good\n"
        "                  end the directory's streams and free their memory, then exit\n"
        "\n"
        "Examples:\n"
        "  ramjetd\n"
        "      IPC and kernel UDP in /dev/shm/aeron-$USER, with no privileges\n"
        "  ramjetd -Dramjet.port.0.device=0000:3b:00.0 -Dramjet.port.0.address=10.0.0.1/24\n"
        "      on a NIC that is bound to vfio-pci\n"
        "  ramjetd -Daeron.threading.mode=SHARED -Daeron.conductor.cpu.affinity=3 a.properties\n"
        "      one thread that spins on core 3\n"
        "  ramjetd --log-level=pmd:debug -- a.properties\n"
        "      with an argument for DPDK's EAL\n"
        "\n"
        "Exit status: 0 after a clean stop, 1 if it could not start, 2 for a bad setting or\n"
        "argument. The log goes to stdout; only the reason for not starting goes to stderr.\n");
    rj_settings_print_help(stdout);
}

static int refuse(int status, const char *text)
{
    char line[4 * RJ_FAULT_TEXT_SIZE];
    rj_escape(line, sizeof(line), text);
    fprintf(stderr, "ramjetd: %s\n", line);
    return status;
}

static int finish_output(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout)) {
        return EXIT_SUCCESS;
    }
    fprintf(stderr, "ramjetd: cannot write the output: %s\n", strerror(errno));
    return EXIT_FAILURE;
}

/* Takes `option` out of the arguments, and says whether it was there. */
static bool take_option(int *count, char **arguments, const char *option)
{
    int kept = 0;
    for (int index = 0; index < *count; index++) {
        if (strcmp(arguments[index], option) != 0) {
            arguments[kept++] = arguments[index];
        }
    }
    bool is_there = kept < *count;
    *count = kept;
    return is_there;
}

/* As comments, so that the output can still be read as settings. */
static void print_nics(const struct rj_settings *settings)
{
    static struct rj_eal_devices devices;
    for (int32_t path = 0; path < RJ_MAX_PORTS; path++) {
        if (settings->network.ports[path].is_used) {
            rj_device_declare(&settings->network.ports[path].device, &devices);
        }
    }
    for (const struct rj_eal_nic *nic = devices.nics; nic < devices.nics + devices.nic_count;
         nic++) {
        char arguments[4 * sizeof(nic->arguments)];
        rj_escape(arguments, sizeof(arguments), nic->arguments);
        printf("# port %d: DPDK is given %s with %s\n", nic->port, nic->name,
               arguments[0] != '\0' ? arguments : "no arguments");
    }
}

static int check_settings(struct rj_settings_reader *reader)
{
    static struct rj_settings settings;
    struct rj_fault fault;
    if (!rj_settings_resolve(reader, &settings, &fault)) {
        return refuse(EXIT_USAGE, fault.text);
    }
    rj_settings_print(reader, stdout);
    print_nics(&settings);
    return finish_output();
}

static int ask_for_reload(struct rj_settings_reader *reader)
{
    static struct rj_settings settings;
    struct rj_fault fault;
    return rj_settings_resolve(reader, &settings, &fault) ? rj_reload_ask(&settings)
                                                          : refuse(EXIT_USAGE, fault.text);
}

static void on_signal(int number)
{
    stop_signal = number;
    rj_wakeup_signal(&stopping);
}

/* A fault comes again on return, and a signal that was sent is raised again. */
static void on_fatal_signal(int number, siginfo_t *details, void *context)
{
    (void)context;
    if (serving != NULL) {
        rj_driver_note_crash(serving);
    }
    sigaction(number, &fatal_actions[number], NULL);
    if (details->si_code <= 0) {
        raise(number);
    }
}

static void catch_signals(void)
{
    struct sigaction fatal = {.sa_sigaction = on_fatal_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t index = 0; index < RJ_COUNT_OF(fatal_signals); index++) {
        sigaction(fatal_signals[index], &fatal, &fatal_actions[fatal_signals[index]]);
    }
    struct sigaction stop = {.sa_handler = on_signal};
    struct sigaction ignore = {.sa_handler = SIG_IGN};
    struct sigaction hang_up;
    sigaction(SIGINT, &stop, NULL);
    sigaction(SIGTERM, &stop, NULL);
    sigaction(SIGPIPE, &ignore, NULL);
    /* nohup has asked for it to be ignored, if it is. */
    if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN) {
        sigaction(SIGHUP, &stop, NULL);
    }
}

static void pass_time(struct rj_driver *driver, int64_t most_ns)
{
    if (!rj_driver_needs_invoking(driver)) {
        rj_wakeup_wait(&stopping, most_ns);
        return;
    }
    for (int cycle = 0; cycle < CYCLES_BETWEEN_CHECKS; cycle++) {
        rj_driver_idle(driver, rj_driver_work(driver));
    }
}

static void serve(struct rj_driver *driver)
{
    int64_t feed_interval_ns = rj_service_watchdog_ns() / FEEDS_PER_WATCHDOG_PERIOD;
    int64_t next_feed_ns = 0;
    sched_setaffinity(0, sizeof(cpu_set_t),
                      rj_driver_needs_invoking(driver) ? &driver->placement.spare_cpus
                                                       : &driver->placement.helper_cpus);
    reload.driver = driver;
    const struct rj_control_verb verbs[] = {
        {RJ_VERB_RELOAD, rj_reload_serve, &reload},
        {RJ_VERB_STOP_FOR_GOOD, rj_hand_over_on_stop_for_good, &hand_over},
        /* A driver that keeps no state has no more. */
        {driver->settings.directory.resumes ? RJ_VERB_TAKE_OVER : NULL, rj_hand_over_on_take_over,
         &hand_over},
        {RJ_VERB_TAKE_DEVICES, rj_hand_over_on_take_devices, &hand_over},
        {0},
    };
    struct rj_control control;
    struct rj_fault fault;
    serving = driver;
    if (!rj_control_start(&control, driver->directory.path, verbs, &driver->placement.helper_cpus,
                          &fault)) {
        rj_logger_write(&driver->logger, RJ_SEVERITY_WARNING, "%s", fault.text);
    }
    rj_service_notify("READY=1");
    while (stop_signal == 0 && !rj_driver_is_terminating(driver) &&
           rj_load_acquire(&hand_over.request) == RJ_NOT_ASKED) {
        pass_time(driver, feed_interval_ns > 0 ? feed_interval_ns : RJ_NEVER);
        int64_t now_ns = feed_interval_ns > 0 ? rj_system_ns(CLOCK_MONOTONIC) : -1;
        if (now_ns >= next_feed_ns && rj_driver_stalled_ns(driver) < feed_interval_ns) {
            next_feed_ns = now_ns + feed_interval_ns;
            rj_service_notify("WATCHDOG=1");
        }
    }
    serving = NULL;
    rj_control_stop(&control);
    /* It goes on if its successor fails. */
    if (hand_over.request == RJ_NOT_ASKED || hand_over.request == RJ_ASKED_TO_STOP_FOR_GOOD) {
        rj_service_notify("STOPPING=1");
    }
    rj_logger_write(&driver->logger, RJ_SEVERITY_INFO, "stopping: %s",
                    stop_signal != 0                    ? strsignal(stop_signal)
                    : hand_over.request != RJ_NOT_ASKED ? "another ramjetd asked for it"
                                                        : "a client asked for it");
}

static int stop_for_good(struct rj_settings_reader *reader)
{
    static struct rj_settings settings;
    struct rj_fault fault;
    if (!rj_settings_resolve(reader, &settings, &fault)) {
        return refuse(EXIT_USAGE, fault.text);
    }
    return rj_stop_for_good(&settings, &fault) ? EXIT_SUCCESS : refuse(EXIT_FAILURE, fault.text);
}

/* One that took the streams only to stop at once would leave them with no driver. */
static bool ask_unless_stopping(void *context, const char *directory, bool with_devices,
                                struct rj_fault *fault)
{
    bool has_let_go = stop_signal == 0 && rj_hand_over_ask(context, directory, with_devices, fault);
    return stop_signal == 0 ? has_let_go
                            : rj_fail(fault, RJ_FAULT_GENERIC, "this one got a signal to stop");
}

static int start_and_serve(struct rj_driver_options *options)
{
    struct rj_driver *driver;
    cpu_set_t own_cpus;
    sched_getaffinity(0, sizeof(own_cpus), &own_cpus);
    rj_wakeup_init(&stopping);
    options->terminating = &stopping;
    catch_signals();
    do {
        struct rj_driver_error error;
        sched_setaffinity(0, sizeof(own_cpus), &own_cpus);
        if ((driver = rj_driver_start(options, &error)) == NULL) {
            return refuse(error.code == RJ_DRIVER_ERROR_SETTING ? EXIT_USAGE : EXIT_FAILURE,
                          error.message);
        }
        options->predecessor.ask_to_let_go = NULL;
        rj_hand_over_conclude(&hand_over);
        serve(driver);
    } while (!rj_hand_over_close(&hand_over, driver));
    return EXIT_SUCCESS;
}

static int run(struct rj_driver_options *options, int count, char **arguments)
{
    for (int index = 0; index < count; index++) {
        if (strcmp(arguments[index], "--") == 0) {
            rj_driver_options_set_eal_arguments(options, index, (const char *const *)arguments);
            arguments += index + 1;
            count -= index + 1;
            break;
        }
    }
    if (take_option(&count, arguments, "--help") || take_option(&count, arguments, "-h")) {
        print_help();
        return finish_output();
    }
    if (take_option(&count, arguments, "--version") || take_option(&count, arguments, "-v")) {
        printf("ramjetd %s (for Aeron %s)\n", rj_driver_version(), RJ_AERON_VERSION_TEXT);
        return finish_output();
    }
    bool only_checks = take_option(&count, arguments, "--check");
    bool only_reloads = take_option(&count, arguments, "--reload");
    bool only_stops = take_option(&count, arguments, "--stop-for-good");
    if (take_option(&count, arguments, "--take-over")) {
        options->predecessor = (struct rj_predecessor_call){ask_unless_stopping, &hand_over};
    }
    struct rj_driver_error error;
    struct rj_fault fault;
    if (!rj_driver_options_load_environment(options, &error)) {
        return refuse(EXIT_USAGE, error.message);
    }
    if (!rj_settings_read_arguments(options->reader, count, arguments, &fault)) {
        return refuse(EXIT_USAGE, fault.text);
    }
    if (only_checks) {
        return check_settings(options->reader);
    }
    if (only_reloads) {
        return ask_for_reload(options->reader);
    }
    reload = (struct rj_reload_verb){NULL, &options->reader, count, arguments};
    return only_stops ? stop_for_good(options->reader) : start_and_serve(options);
}

int main(int count, char **arguments)
{
    struct rj_driver_options *options = rj_driver_options_create();
    int status = options != NULL ? run(options, count - 1, arguments + 1)
                                 : refuse(EXIT_FAILURE, strerror(ENOMEM));
    rj_driver_options_destroy(options);
    return status;
}
