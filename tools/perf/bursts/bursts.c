/* The controller of `bursts`: one deployed driver, the clients that load it, and bystanders. */
#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/perf/bursts/client.h"
#include "tools/perf/driver_view.h"
#include "tools/perf/output/text.h"
#include "tools/perf/rig/signals.h"
#include "tools/perf/tasks.h"
#include "version.h"

#define MAX_PROCESSES 10
#define LINE_PATIENCE_NS                                                     \
    (60 * RJ_SECOND) /* beyond --patience, for a JVM to start on a busy host \
                      */

static const struct load {
    enum perf_role role;
    int clients;
    int count; /* 0 for a steady load */
} loads[] = {
    [PERF_LOAD_SUSTAINED] = {PERF_ROLE_SUSTAINED, 1},
    [PERF_LOAD_REJECTIONS] = {PERF_ROLE_REJECTIONS, 1, 30000},
    [PERF_LOAD_DESTINATIONS] = {PERF_ROLE_DESTINATIONS, 8, 5000},
    [PERF_LOAD_PUBLICATIONS] = {PERF_ROLE_PUBLICATIONS, 6, 3000},
    [PERF_LOAD_STOPPED] = {PERF_ROLE_SUSTAINED, 1},
};

struct process {
    pid_t id;
    int socket; /* its standard input and output */
};

struct crowd {
    struct perf_session *session;
    struct rj_fault *fault;
    int clients; /* so far; each has its own ports */
    int count;
    struct process processes[MAX_PROCESSES];
};

struct report {
    int64_t figures[PERF_BURST_FIGURES];
    char failure[RJ_FAULT_TEXT_SIZE];
};

static void become_java(const struct perf_session *session, const struct perf_burst_plan *plan,
                        int clients, struct rj_fault *fault)
{
    static const char *const roles[] = {"sustained", "bystander", "rejections", "destinations",
                                        "publications"};
    static const char *const places[] = {"Bursts.java", "../share/ramjet/Bursts.java", NULL};
    char source[PERF_PATH_SIZE];
    if (!perf_find_beside(places, R_OK, source)) {
        (void)perf_fail(fault, "Bursts.java is not installed in share/ramjet");
        return;
    }
    if (access(session->options->jar, R_OK) != 0) {
        (void)rj_fail_os(fault, errno, "cannot read --jar %s", session->options->jar);
        return;
    }
    int64_t values[] = {clients, plan->count, plan->port, plan->patience_ns / RJ_MILLISECOND};
    char numbers[RJ_COUNT_OF(values)][24];
    for (size_t index = 0; index < RJ_COUNT_OF(values); index++) {
        snprintf(numbers[index], sizeof(numbers[index]), "%" PRId64, values[index]);
    }
    execlp("java", "java", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-XX:TieredStopAtLevel=1",
           "--add-opens=java.base/jdk.internal.misc=ALL-UNNAMED", "-cp", session->options->jar,
           source, session->sites[PERF_NEAR].directory, roles[plan->role], plan->host, numbers[0],
           numbers[1], numbers[2], numbers[3], NULL);
    (void)rj_fail_os(fault, errno, "cannot run `java`, which comes with a JDK");
}

/* On every CPU but the driver's, if there is another. It prints why it failed in place of "ready".
 */
static void become_client(const struct perf_session *session, enum perf_client kind,
                          const struct perf_burst_plan *plan, int clients)
{
    static struct perf_settings settings = {1, {{"aeron.driver.timeout", "3600000"}}};
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof(cpus), &cpus);
    CPU_CLR((size_t)session->options->cpus.values[PERF_SIDES + PERF_NEAR], &cpus);
    sched_setaffinity(0, sizeof(cpus), &cpus);
    perf_settings_export(&settings); /* the plan's patience ends a wait, and not the C client's */
    struct rj_fault fault;
    if (kind == PERF_CLIENT_JAVA) {
        become_java(session, plan, clients, &fault);
    } else {
        perf_run_burst_client(kind == PERF_CLIENT_C ? &perf_stock_backend : &perf_ramjet_backend,
                              session->options, &session->sites[PERF_NEAR], plan, &fault);
    }
    dprintf(STDOUT_FILENO, "%s\n", fault.text);
    _exit(EXIT_FAILURE);
}

/* A process for each client, but one JVM for all. */
static bool start(struct crowd *crowd, enum perf_client kind, struct load load)
{
    const struct perf_session *session = crowd->session;
    const struct perf_site *site = &session->sites[PERF_NEAR];
    int together = kind == PERF_CLIENT_JAVA ? load.clients : 1;
    for (int started = 0; started < load.clients; started += together) {
        struct perf_burst_plan plan = {
            load.role, load.count, site->device[0] != '\0' ? site->hosts[PERF_NEAR] : "127.0.0.1",
            (int)session->options->udp_port + crowd->clients * PERF_BURST_PORTS,
            session->options->patience_ns};
        int sockets[2];
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0) {
            return rj_fail_os(crowd->fault, errno, "cannot make a socket for a client");
        }
        pid_t child = perf_fork(&session->children, PERF_NEAR, crowd->fault);
        if (child == 0) {
            dup2(sockets[1], STDIN_FILENO);
            dup2(sockets[1], STDOUT_FILENO);
            become_client(session, kind, &plan, together);
        }
        close(sockets[1]);
        if (child < 0) {
            close(sockets[0]);
            return false;
        }
        crowd->processes[crowd->count++] = (struct process){child, sockets[0]};
        crowd->clients += together;
    }
    return true;
}

static bool read_line(struct crowd *crowd, int index, char line[RJ_FAULT_TEXT_SIZE])
{
    int socket = crowd->processes[index].socket;
    int64_t deadline =
        perf_monotonic_ns() + crowd->session->options->patience_ns + LINE_PATIENCE_NS;
    size_t length = 0;
    for (char letter = 0; letter != '\n';) {
        bool is_readable = perf_signals_wait(socket, RJ_SECOND);
        if (!perf_session_check(crowd->session, crowd->fault)) {
            return false;
        }
        if (is_readable ? read(socket, &letter, 1) != 1 : perf_monotonic_ns() > deadline) {
            char output[RJ_FAULT_TEXT_SIZE / 2] = "";
            perf_read_output(&crowd->session->children, PERF_NEAR, output, sizeof(output));
            return perf_fail(crowd->fault,
                             "a client %s. The last output (--verbose shows all):\n%s",
                             is_readable ? "exited" : "hangs", output);
        }
        if (is_readable && letter != '\n' && length + 1 < RJ_FAULT_TEXT_SIZE) {
            line[length++] = letter;
        }
    }
    line[length] = '\0';
    return true;
}

static bool await_all(struct crowd *crowd, int first, int end, const char *word)
{
    char line[RJ_FAULT_TEXT_SIZE];
    for (int index = first; index < end; index++) {
        if (!read_line(crowd, index, line)) {
            return false;
        }
        if (strcmp(line, word) != 0) {
            return perf_fail(crowd->fault, "a client failed: %s", line);
        }
    }
    return true;
}

static void prompt(const struct crowd *crowd, int first, int end)
{
    for (int index = first; index < end; index++) {
        send(crowd->processes[index].socket, "\n", 1, MSG_NOSIGNAL);
    }
}

/* Counts are added up. Of times, the longest stands. */
static bool gather(struct crowd *crowd, int first, int end, struct report *report)
{
    char line[RJ_FAULT_TEXT_SIZE];
    for (int index = first; index < end; index++) {
        if (!read_line(crowd, index, line)) {
            return false;
        }
        char *rest = line;
        for (int figure = 0; figure < PERF_BURST_FIGURES; figure++) {
            int64_t value = strtoll(rest, &rest, 10);
            int64_t *sum = &report->figures[figure];
            *sum = figure < PERF_BURST_TOTAL_NS ? *sum + value : rj_max(*sum, value);
        }
        if (report->failure[0] == '\0') {
            snprintf(report->failure, sizeof(report->failure), "%s", rest + strspn(rest, " "));
        }
    }
    return true;
}

static bool pass_time(struct crowd *crowd, int64_t ns)
{
    int64_t finish = perf_monotonic_ns() + ns;
    while (ns > 0 && perf_interruption() == 0) {
        perf_signals_wait(-1, ns);
        ns = finish - perf_monotonic_ns();
    }
    return perf_session_check(crowd->session, crowd->fault);
}

static void describe(json_t *object, const struct report *report, bool is_steady)
{
    static const char *const names[] = {"done", "unwritten", "refused", "unanswered"};
    int64_t commands = 0;
    for (size_t figure = 0; figure < RJ_COUNT_OF(names); figure++) {
        perf_set_integer(object, names[figure], report->figures[figure]);
        commands += report->figures[figure];
    }
    perf_set_integer(object, "commands", commands);
    perf_set_integer(object, "elapsed_ns", report->figures[PERF_BURST_TOTAL_NS]);
    if (is_steady) {
        perf_set_integer(object, "command_mean_ns",
                         report->figures[PERF_BURST_TOTAL_NS] / rj_max(commands, 1));
        perf_set_integer(object, "command_max_ns", report->figures[PERF_BURST_LONGEST_NS]);
    }
    if (report->failure[0] != '\0') {
        perf_set_text(object, "first_error", report->failure);
    }
}

/* The first process is the load. For `stopped`, the second is the client that is stopped. */
static bool measure_steady(struct crowd *crowd, json_t *figures)
{
    const struct perf_options *options = crowd->session->options;
    bool stops = options->load == PERF_LOAD_STOPPED;
    struct report report = {0};
    if (!start(crowd, options->client, loads[options->load]) ||
        (stops && !start(crowd, PERF_CLIENT_RAMJET, (struct load){PERF_ROLE_DESTINATIONS, 1})) ||
        !await_all(crowd, 0, crowd->count, "ready") || !pass_time(crowd, options->warm_up_ns)) {
        return false;
    }
    if (stops) {
        kill(crowd->processes[1].id, SIGSTOP);
    }
    prompt(crowd, 0, 1);
    if (!pass_time(crowd, options->duration_ns)) {
        return false;
    }
    prompt(crowd, 0, 1);
    bool is_gathered = gather(crowd, 0, 1, &report);
    describe(figures, &report, true);
    return is_gathered;
}

/* The first processes are the bystanders: one on the load's client, and one on libramjet. */
static bool measure_burst(struct crowd *crowd, json_t *figures)
{
    static const char *const names[] = {"bystander", "libramjet_bystander"};
    static const struct load bystander = {PERF_ROLE_BYSTANDER, 1};
    const int bystanders = RJ_COUNT_OF(names);
    const struct perf_options *options = crowd->session->options;
    struct report report = {0};
    if (!start(crowd, options->client, bystander) || !start(crowd, PERF_CLIENT_RAMJET, bystander) ||
        !start(crowd, options->client, loads[options->load]) ||
        !await_all(crowd, 0, crowd->count, "ready") || !pass_time(crowd, options->warm_up_ns)) {
        return false;
    }
    /* A bystander sees its prompt only between two commands. */
    prompt(crowd, 0, bystanders);
    if (!pass_time(crowd, 100 * RJ_MILLISECOND)) {
        return false;
    }
    prompt(crowd, bystanders, crowd->count);
    if (!await_all(crowd, bystanders, crowd->count, "written") ||
        !gather(crowd, bystanders, crowd->count, &report)) {
        return false;
    }
    describe(figures, &report, false);
    prompt(crowd, 0, bystanders);
    for (int index = 0; index < bystanders; index++) {
        report = (struct report){0};
        if (!gather(crowd, index, index + 1, &report)) {
            return false;
        }
        json_object_set_new(figures, names[index], json_object());
        describe(json_object_get(figures, names[index]), &report, true);
    }
    return true;
}

static void describe_version(json_t *result, const struct perf_session *session)
{
    struct perf_driver_view view;
    struct rj_fault ignored;
    char text[32] = RJ_RELEASE;
    if (session->options->driver == PERF_STOCK &&
        perf_driver_view_open(&view, session->sites[PERF_NEAR].directory, &ignored)) {
        uint32_t version = (uint32_t)perf_system_counter(&view, RJ_SYSTEM_AERON_VERSION);
        snprintf(text, sizeof(text), "%u.%u.%u", version >> 16, version >> 8 & 0xff,
                 version & 0xff);
        rj_mapping_close(&view.mapping);
    }
    perf_set_text(result, "driver_version", text);
}

static json_t *collect(const struct perf_session *session, json_t *figures)
{
    static const char *const of_messages[] = {"messages", "lost",        "disordered", "damaged",
                                              "length",   "page_faults", "retransmits"};
    const struct perf_options *options = session->options;
    session->board->order =
        (struct perf_order){PERF_TASK_BURSTS, .warm_up_ns = options->warm_up_ns};
    json_t *result = perf_collect(session);
    for (size_t index = 0; index < RJ_COUNT_OF(of_messages); index++) {
        json_object_del(result, of_messages[index]);
    }
    describe_version(result, session);
    char text[128];
    snprintf(text, sizeof(text), "driver on CPU %" PRId64 ", %s clients on the others",
             options->cpus.values[PERF_SIDES + PERF_NEAR], perf_client_names[options->client]);
    perf_set_text(result, "threads", text);
    if (options->link == PERF_KERNEL) {
        perf_set_text(result, "medium", "kernel UDP on loopback");
    }
    perf_set_text(result, "label", perf_load_names[options->load]);
    perf_set_text(result, "load", perf_load_names[options->load]);
    perf_set_text(result, "client", perf_client_names[options->client]);
    json_object_update(result, figures);
    return result;
}

bool perf_bursts(struct perf_session *session, json_t *results, struct rj_fault *fault)
{
    struct crowd crowd = {session, fault};
    json_t *figures = json_object();
    bool is_measured = loads[session->options->load].count == 0 ? measure_steady(&crowd, figures)
                                                                : measure_burst(&crowd, figures);
    if (is_measured) {
        json_array_append_new(results, collect(session, figures));
    }
    json_decref(figures);
    for (int index = 0; index < crowd.count; index++) {
        kill(crowd.processes[index].id, SIGKILL);
        waitpid(crowd.processes[index].id, NULL, 0);
        close(crowd.processes[index].socket);
    }
    return is_measured;
}
