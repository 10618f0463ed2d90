/* The controller of `qualify`: it takes the checks in turn, and opens a session whenever one needs
 * another set-up or the last one failed.
 *
 * A far end on another host follows. The near end's farewell names the next set-up, and when
 * anything goes wrong the far end returns to the default one, where the near end looks for it. */
#include <errno.h>
#include <inttypes.h>

#include "tools/perf/backend/backend.h"
#include "tools/perf/output/result.h"
#include "tools/perf/output/text.h"
#include "tools/perf/qualify/checks.h"
#include "tools/perf/rig/signals.h"
#include "tools/perf/tasks.h"

#define SETTING(text) "ramjet.port.0." text
#define VLAN_SHIFT 8           /* in a farewell, above the set-up */
#define CHECKSUMMED_LENGTH 512 /* it fits the least MTU */
#define LOST PERF_SETUP_COUNT  /* as the far end's set-up */

enum verdict {
    PASS,
    FAIL,
    NOT_APPLICABLE,
    NOT_RUN
};

struct qualifier {
    struct perf_job *job;
    struct perf_options options; /* the session's */
    char vlan_setting[32];
    struct perf_session *session; /* or NULL */
    enum perf_setup setup;
    enum perf_setup far_setup;
    struct perf_port_facts port; /* in the first session */
    enum verdict verdicts[PERF_CHECK_COUNT];
    bool is_blocked; /* a failure has left the other checks no way to run */
    bool saw_bad_checksums;
};

static bool create_session(struct qualifier *qualifier, enum perf_setup setup, int64_t vlan,
                           struct rj_fault *fault)
{
    const char *settings[PERF_SETUP_COUNT] = {
        [PERF_SETUP_NO_OFFLOAD] = SETTING("checksum.offload=off"),
        [PERF_SETUP_VLAN] = qualifier->vlan_setting,
        [PERF_SETUP_TIMESTAMPS] = SETTING("timestamps=true"),
        [PERF_SETUP_NO_LATENCY_ARGUMENTS] = SETTING("latency.arguments=off"),
    };
    snprintf(qualifier->vlan_setting, sizeof(qualifier->vlan_setting), SETTING("vlan=%" PRId64),
             vlan);
    qualifier->options = *qualifier->job->options;
    qualifier->options.driver = setup == PERF_SETUP_FLOOR ? PERF_FLOOR : PERF_RAMJET;
    if (settings[setup] != NULL &&
        !perf_options_set(&qualifier->options, "setting", settings[setup], fault)) {
        return false;
    }
    qualifier->setup = setup;
    qualifier->session = perf_session_create(&qualifier->options, &qualifier->job->clock, fault);
    return qualifier->session != NULL;
}

static void close_session(struct qualifier *qualifier, enum perf_setup next)
{
    if (qualifier->session != NULL) {
        qualifier->session->board->farewell =
            next == LOST ? 0 : next | qualifier->options.vlan << VLAN_SHIFT;
        perf_session_close(qualifier->session);
        qualifier->session = NULL;
        qualifier->far_setup = next;
    }
}

/* It may take the far end its patience to give up its own session, and as long to start again. */
static bool steer_far_end(struct qualifier *qualifier, enum perf_setup setup,
                          struct rj_fault *fault)
{
    if (perf_runs_side(qualifier->job->options, PERF_FAR) || qualifier->far_setup == setup) {
        return true;
    }
    if (!create_session(qualifier, PERF_SETUP_DEFAULT, 0, fault)) {
        return false;
    }
    qualifier->options.patience_ns *= 3;
    if (!perf_session_connect(qualifier->session, fault)) {
        return false;
    }
    close_session(qualifier, setup);
    return true;
}

/* After a failure the session may be there still, to be examined. */
static bool use_setup(struct qualifier *qualifier, enum perf_setup setup, struct rj_fault *fault)
{
    if (qualifier->session != NULL && qualifier->setup == setup) {
        return true;
    }
    close_session(qualifier, setup);
    if (!steer_far_end(qualifier, setup, fault)) {
        qualifier->is_blocked = true;
        return false;
    }
    return create_session(qualifier, setup, qualifier->job->options->vlan, fault) &&
           perf_session_connect(qualifier->session, fault);
}

/* Prints a verdict, and returns its entry in the report. Only the first line of `detail` is shown.
 */
static json_t *record(struct qualifier *qualifier, enum perf_check_id id, enum verdict verdict,
                      const char *detail)
{
    static const char *const names[] = {"pass", "fail", "not applicable", "not run"};
    static const char *const marks[] = {"pass", "FAIL", "n/a", "-"};
    const struct perf_port_check *check = &perf_checks[id];
    struct perf_job *job = qualifier->job;
    detail = detail != NULL ? detail : check->claim;
    qualifier->verdicts[id] = verdict;
    job->has_failed_run |= verdict == FAIL;
    json_t *entry = json_pack("{ssso}", "result", names[verdict], "detail", perf_json_text(detail));
    json_object_set_new(json_object_get(job->document, "checks"), check->name, entry);
    if (verdict == FAIL) {
        perf_set_text(entry, "cure", check->cure);
    }
    if (!job->options->prints_json) {
        printf("  %-4s  %-20s  %.*s\n", marks[verdict], check->name, (int)strcspn(detail, "\n"),
               detail);
        if (verdict == FAIL) {
            printf("        Cure: %s\n", check->cure);
        }
        fflush(stdout);
    }
    return entry;
}

/* What each end that ran here counted and logged. The ends must have stopped. */
static void add_evidence(json_t *entry, const struct perf_session *session)
{
#define LABEL(name, label) label,
    static const char *const labels[] = {RJ_PORT_COUNTERS(LABEL)};
    for (enum perf_side side = 0; side < PERF_SIDES && perf_runs_side(session->options, side);
         side++) {
        json_t *counters = json_object();
        for (int index = 0; index < RJ_PORT_COUNTER_COUNT; index++) {
            if (session->board->ends[side].port.counters[index] != 0) {
                perf_set_integer(counters, labels[index],
                                 session->board->ends[side].port.counters[index]);
            }
        }
        char log[8192];
        perf_read_output(&session->children, side, log, sizeof(log));
        json_object_set_new(entry, side == PERF_NEAR ? "near" : "far",
                            json_pack("{soso}", "counters", counters, "log", perf_json_text(log)));
    }
}

static void record_failure(struct qualifier *qualifier, enum perf_check_id id, const char *detail)
{
    json_t *entry = record(qualifier, id, FAIL, detail);
    if (qualifier->session != NULL) {
        perf_stop_children(&qualifier->session->children);
        add_evidence(entry, qualifier->session);
    }
    close_session(qualifier, LOST);
}

static void describe_port(struct qualifier *qualifier)
{
    const struct perf_port_facts *port = &qualifier->port;
    json_t *document = qualifier->job->document;
    const char *medium = perf_describe_medium(&qualifier->options);
    perf_set_text(document, "medium", medium);
    if (port->pmd[0] == '\0') {
        return;
    }
    perf_set_text(document, "pmd", port->pmd);
    perf_set_text(document, "firmware", port->firmware);
    perf_set_text(document, "arguments", port->arguments);
    perf_set_integer(document, "mtu", port->mtu);
    perf_set_integer(document, "link_mbps", port->counters[RJ_PORT_LINK_SPEED]);
    if (!qualifier->options.prints_json) {
        printf("%s: %s, firmware %s, MTU %u, %s, Linux %s\n\n", medium, port->pmd,
               port->firmware[0] != '\0' ? port->firmware : "unknown", port->mtu,
               perf_get_text(document, "dpdk"),
               perf_get_text(json_object_get(document, "host"), "kernel"));
    }
}

/* If the first session does not connect, what the port saw tells how far it came. */
static void check_connection(struct qualifier *qualifier)
{
    struct rj_fault fault = {0};
    bool is_connected = use_setup(qualifier, PERF_SETUP_DEFAULT, &fault);
    const struct perf_port_facts *port = &qualifier->port;
    if (qualifier->session != NULL) {
        const struct perf_board *board = qualifier->session->board;
        if (!is_connected) {
            perf_stop_children(&qualifier->session->children);
        }
        qualifier->port = board->ends[PERF_NEAR].port;
        qualifier->saw_bad_checksums =
            port->counters[RJ_PORT_BAD_CHECKSUMS] > 0 ||
            board->ends[PERF_FAR].port.counters[RJ_PORT_BAD_CHECKSUMS] > 0;
    }
    describe_port(qualifier);
    const bool holds[] = {port->pmd[0] != '\0', port->counters[RJ_PORT_LINK_UP] != 0,
                          port->next_hop >= RJ_NEIGHBOUR_SILENT, false};
    const char *failures[] = {fault.text, "the link is down", "the next hop does not answer ARP",
                              fault.text};
    for (enum perf_check_id id = 0; id <= PERF_CHECK_UDP && perf_interruption() == 0; id++) {
        if (qualifier->is_blocked) {
            record(qualifier, id, NOT_RUN, "an earlier failure is in the way");
        } else if (id == PERF_CHECK_ARP && port->next_hop == RJ_NEIGHBOUR_STATIC) {
            record(qualifier, id, NOT_APPLICABLE, "the port has static neighbours");
        } else if (is_connected || holds[id]) {
            record(qualifier, id, PASS, NULL);
        } else {
            record_failure(qualifier, id, failures[id]);
            qualifier->is_blocked = true;
        }
    }
}

/* Why a check has nothing to try here, or NULL. */
static const char *find_exemption(const struct qualifier *qualifier, enum perf_check_id id)
{
    const struct perf_options *options = qualifier->job->options;
    if (qualifier->verdicts[PERF_CHECK_START] != PASS) {
        return NULL;
    }
    if (id == PERF_CHECK_OFFLOAD && !qualifier->port.offloads_checksums) {
        return "the device works out no checksums, or that is turned off";
    }
    if (id == PERF_CHECK_VLAN && options->vlan == 0 && !perf_is_always_tagged(options)) {
        return "name a VLAN that reaches the far end with --vlan";
    }
    if (id == PERF_CHECK_NO_LATENCY_ARGUMENTS && !qualifier->port.has_latency_arguments) {
        return "Ramjet has no arguments for latency for this PMD";
    }
    return NULL;
}

/* A tag makes the longest frame longer still, so the VLAN gets those if untagged ones passed. */
static struct perf_order order_of(const struct qualifier *qualifier, enum perf_check_id id)
{
    const struct perf_options *options = qualifier->job->options;
    enum perf_probe probe = perf_checks[id].probe;
    bool is_long = id == PERF_CHECK_MTU ||
                   (id == PERF_CHECK_VLAN && qualifier->verdicts[PERF_CHECK_MTU] == PASS);
    return (struct perf_order){
        .task = PERF_TASK_LATENCY,
        .length = is_long                         ? qualifier->port.longest_message
                  : probe == PERF_PROBE_CHECKSUMS ? CHECKSUMMED_LENGTH
                                                  : PERF_MIN_LENGTH,
        .duration_ns = options->duration_ns,
        .warm_up_ns = id >= PERF_CHECK_ROUND_TRIP ? options->warm_up_ns : 0,
        .probe = probe,
    };
}

static void record_success(struct qualifier *qualifier, enum perf_check_id id)
{
    const struct perf_board *board = qualifier->session->board;
    if (id == PERF_CHECK_TIMESTAMPS && !board->ends[PERF_NEAR].port.has_clock) {
        record(qualifier, id, NOT_APPLICABLE,
               "the device has no clock; the driver's own stamps are right");
        return;
    }
    json_t *entry = record(qualifier, id, PASS, NULL);
    if (id == PERF_CHECK_RESET) {
        perf_set_integer(entry, "outage_ns", (int64_t)board->outcome.figures[0].value);
    } else if (id >= PERF_CHECK_ROUND_TRIP) {
        json_t *result = perf_collect(qualifier->session);
        perf_set_text(result, "label", perf_checks[id].name);
        json_array_append_new(json_object_get(qualifier->job->document, "runs"), result);
    }
}

static void run_check(struct qualifier *qualifier, enum perf_check_id id)
{
    bool keeps_vlan = id == PERF_CHECK_VLAN && qualifier->job->options->vlan == 0;
    enum perf_setup setup = keeps_vlan ? PERF_SETUP_QUIET : perf_checks[id].setup;
    struct perf_order order = order_of(qualifier, id);
    struct rj_fault fault = {0};
    bool has_run =
        use_setup(qualifier, setup, &fault) && perf_session_run(qualifier->session, &order, &fault);
    const char *failure = has_run ? qualifier->session->board->outcome.failure : fault.text;
    if (perf_interruption() != 0) {
        return;
    }
    if (has_run && failure[0] == '\0') {
        record_success(qualifier, id);
    } else if (id == PERF_CHECK_FLOOR) { /* Ramjet does not need it */
        char detail[RJ_FAULT_TEXT_SIZE + 64];
        snprintf(detail, sizeof(detail), "it needs one NIC and an untagged link with no router: %s",
                 failure);
        record(qualifier, id, NOT_APPLICABLE, detail);
    } else {
        record_failure(qualifier, id, failure);
    }
}

static void run_checks(struct qualifier *qualifier)
{
    check_connection(qualifier);
    for (enum perf_check_id id = PERF_CHECK_UDP + 1;
         id < PERF_CHECK_COUNT && perf_interruption() == 0; id++) {
        const char *exemption = find_exemption(qualifier, id);
        if (exemption != NULL) {
            record(qualifier, id, NOT_APPLICABLE, exemption);
        } else if (!qualifier->is_blocked) {
            run_check(qualifier, id);
        } else if (qualifier->saw_bad_checksums &&
                   id == (qualifier->port.offloads_checksums ? PERF_CHECK_OFFLOAD
                                                             : PERF_CHECK_CHECKSUMS)) {
            record(qualifier, id, FAIL, "packets arrive with bad checksums");
        } else {
            record(qualifier, id, NOT_RUN, "an earlier failure is in the way");
        }
    }
    close_session(qualifier, PERF_SETUP_DEFAULT);
}

static void print_summary(const struct perf_job *job, const char *report)
{
    json_t *table = perf_percentile_table(json_object_get(job->document, "runs"));
    fputs(json_array_size(table) > 1 ? "\n" : "", stdout);
    perf_print_table(stdout, table);
    json_decref(table);
    printf("\n%s. The report is in %s.\n", job->has_failed_run ? "FAILED" : "Passed", report);
}

bool perf_qualify(struct perf_job *job)
{
    const struct perf_options *options = job->options;
    const char *path =
        options->report != NULL || options->prints_json ? options->report : PERF_QUALIFY_REPORT;
    FILE *report =
        path != NULL ? fopen(path, "we") : NULL; /* first, so that a bad name costs no run */
    if (path != NULL && report == NULL) {
        return rj_fail_os(&job->fault, errno, "cannot write %s", path);
    }
    json_t *settings = json_array();
    for (int index = 0; index < options->settings[PERF_RAMJET].count; index++) {
        json_array_append_new(settings,
                              perf_json_text(options->settings[PERF_RAMJET].values[index]));
    }
    json_object_update_new(job->document, json_pack("{ss ss so s{} s[]}", "task", "qualify", "dpdk",
                                                    perf_floor_backend.version(), "settings",
                                                    settings, "checks", "runs"));
    run_checks(&(struct qualifier){.job = job});
    bool is_complete = perf_interruption() == 0 || perf_fail(&job->fault, "interrupted");
    json_object_set_new(job->document, "passed", json_boolean(is_complete && !job->has_failed_run));
    if (report != NULL) {
        bool is_written =
            json_dumpf(job->document, report, JSON_INDENT(1) | JSON_REAL_PRECISION(12)) == 0 &&
            fputc('\n', report) != EOF;
        if (fclose(report) != 0 || !is_written) {
            return rj_fail_os(&job->fault, errno, "cannot write %s", path);
        }
    }
    if (is_complete && !options->prints_json) {
        print_summary(job, path);
    }
    return is_complete;
}

bool perf_qualify_far(struct perf_job *job)
{
    struct qualifier qualifier = {.job = job};
    fprintf(stderr, "Serving %s until interrupted\n", job->options->peer);
    for (int64_t farewell = 0; perf_interruption() == 0;) {
        enum perf_setup setup =
            (enum perf_setup)((farewell & ((1 << VLAN_SHIFT) - 1)) % PERF_SETUP_COUNT);
        if (!create_session(&qualifier, setup, farewell >> VLAN_SHIFT, &job->fault)) {
            return false;
        }
        struct perf_board *board = qualifier.session->board;
        board->near_is_due = setup != PERF_SETUP_DEFAULT;
        if (perf_session_connect(qualifier.session, &job->fault)) {
            perf_session_await(qualifier.session, &board->is_closing, true, &job->fault);
        }
        bool is_usable = board->ends[PERF_FAR].is_started || setup != PERF_SETUP_DEFAULT;
        bool has_failed =
            !board->ends[PERF_FAR].has_stopped || board->ends[PERF_FAR].fault.code != RJ_FAULT_NONE;
        farewell = board->farewell;
        perf_session_close(qualifier.session);
        if (perf_interruption() == 0 && !is_usable) {
            return false;
        }
        if (perf_interruption() == 0 && has_failed) {
            fprintf(stderr, "%s\n", job->fault.text);
        }
    }
    return true;
}
