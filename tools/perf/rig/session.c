#include "tools/perf/rig/session.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tools/perf/driver_view.h"
#include "tools/perf/output/text.h"
#include "tools/perf/rig/signals.h"
#include "tools/perf/rig/wire.h"

#define PROGRESS_INTERVAL_NS RJ_SECOND
#define NAP_NS (60 * RJ_SECOND)
#define DAEMON_PATIENCE_NS (30 * RJ_SECOND)

static const char *const wire_hosts[PERF_SIDES] = {PERF_NEAR_HOST, PERF_FAR_HOST};

static void name_device(struct perf_site *site, const struct perf_session *session)
{
    const struct perf_options *options = session->options;
    const char *interface = PERF_WIRE_INTERFACE(site->side);
    char *device = site->device;
    /* In one process, two devices need two names, and memif two spellings of their socket. */
    int is_second = options->is_crossed && site->side == PERF_NEAR;
    if (options->link == PERF_MEMIF) {
        snprintf(device, sizeof(site->device),
                 "net_memif%d,role=%s,socket=%s/%smemif,socket-abstract=no,rsize=%d", is_second,
                 site->side == PERF_FAR || options->task == PERF_TASK_BURSTS ? "server" : "client",
                 session->workspace.path, is_second ? "./" : "",
                 __builtin_ctzll((uint64_t)options->ring));
    } else if (options->link == PERF_AF_XDP) {
        snprintf(device, sizeof(site->device), "net_af_xdp%d,iface=%s,busy_budget=0", is_second,
                 interface);
    } else if (options->link == PERF_AF_PACKET) {
        snprintf(device, sizeof(site->device), "net_af_packet%d,iface=%s,framecnt=%" PRId64 "%s",
                 is_second, interface, options->ring,
                 options->bottleneck > 0 ? ",qdisc_bypass=0" : "");
    } else if (options->device != NULL) {
        snprintf(device, sizeof(site->device), "%s",
                 site->side == PERF_FAR && options->far_device != NULL ? options->far_device
                                                                       : options->device);
    }
}

static void name_addresses(struct perf_site *site, const struct perf_options *options)
{
    bool is_given = options->link == PERF_EXTERNAL;
    const char *prefix = is_given ? strchr(options->address, '/') : NULL;
    enum perf_side own = options->task == PERF_TASK_ECHO ? PERF_FAR : PERF_NEAR;
    for (enum perf_side side = 0; side < PERF_SIDES; side++) {
        const char *host = !is_given     ? wire_hosts[side]
                           : side == own ? options->address
                                         : options->peer;
        int length = (int)strcspn(host, "/");
        snprintf(site->hosts[side], sizeof(site->hosts[side]), "%.*s", length, host);
        if (side == site->side) {
            snprintf(site->address, sizeof(site->address), "%.*s%s", length, host,
                     prefix != NULL ? prefix : "/24");
        }
    }
}

static void plan_site(struct perf_session *session, enum perf_side side)
{
    const struct perf_options *options = session->options;
    const struct perf_workspace *workspace = &session->workspace;
    struct perf_site *site = &session->sites[side];
    site->side = side;
    snprintf(site->huge_directory, sizeof(site->huge_directory), "%s", workspace->huge_path);
    /* The stock driver can have huge pages only by having its whole directory on them. */
    bool is_on_huge_pages = options->driver == PERF_STOCK && workspace->huge_path[0] != '\0';
    snprintf(site->directory, sizeof(site->directory), "%s/%s",
             is_on_huge_pages ? workspace->huge_path : workspace->path,
             PERF_WIRE_INTERFACE(options->link == PERF_IPC ? PERF_NEAR : side));
    if (options->attach[side] != NULL) {
        snprintf(site->directory, sizeof(site->directory), "%s", options->attach[side]);
    }
    name_device(site, session);
    name_addresses(site, options);
    perf_site_configure(site, options);
}

bool perf_session_check(struct perf_session *session, struct rj_fault *fault)
{
    return perf_interruption() == 0 ? perf_check_children(&session->children, fault)
                                    : perf_fail(fault, "interrupted");
}

bool perf_session_await(struct perf_session *session, const bool *flag, bool value,
                        struct rj_fault *fault)
{
    while (rj_load_acquire(flag) != value) {
        if (!perf_session_check(session, fault)) {
            return false;
        }
        perf_signals_wait(-1, NAP_NS);
    }
    return true;
}

static bool await_daemon(struct perf_session *session, enum perf_side side, struct rj_fault *fault)
{
    int64_t deadline = perf_monotonic_ns() + DAEMON_PATIENCE_NS;
    struct perf_driver_view view;
    struct rj_fault reason;
    while (!perf_driver_view_open(&view, session->sites[side].directory, &reason)) {
        perf_signals_wait(-1, 10 * RJ_MILLISECOND);
        if (!perf_session_check(session, fault)) {
            return false;
        }
        if (perf_monotonic_ns() > deadline) {
            return perf_fail(fault, "the deployed driver did not start: %s", reason.text);
        }
    }
    rj_mapping_close(&view.mapping);
    return true;
}

static bool start_side(struct perf_session *session, enum perf_side side, struct rj_fault *fault)
{
    const struct perf_options *options = session->options;
    if (!perf_runs_side(options, side)) {
        return true;
    }
    if (perf_is_occupied(options, PERF_SIDES + (int)side) &&
        !(perf_start_daemon(&session->children, side, fault) &&
          await_daemon(session, side, fault))) {
        return false;
    }
    return perf_start_end(&session->children, side, fault) &&
           perf_session_await(session, &session->board->ends[side].is_started, true, fault);
}

static bool start_crossed(struct perf_session *session, struct rj_fault *fault)
{
    return perf_start_crossed_drivers(&session->children, fault) &&
           await_daemon(session, PERF_FAR, fault) && await_daemon(session, PERF_NEAR, fault) &&
           perf_start_end(&session->children, PERF_NEAR, fault);
}

bool perf_session_connect(struct perf_session *session, struct rj_fault *fault)
{
    const struct perf_options *options = session->options;
    if (!perf_workspace_create(&session->workspace, options, fault)) {
        return false;
    }
    plan_site(session, PERF_NEAR);
    plan_site(session, PERF_FAR);
    if (options->task == PERF_TASK_BURSTS) { /* which starts its own clients */
        return perf_start_daemon(&session->children, PERF_NEAR, fault) &&
               await_daemon(session, PERF_NEAR, fault);
    }
    bool has_wire = options->link == PERF_AF_XDP || options->link == PERF_AF_PACKET ||
                    options->link == PERF_KERNEL;
    if (options->link == PERF_AF_XDP && geteuid() != 0) {
        return perf_fail(fault,
                         "af_xdp needs root, to load its BPF program; memif and af_packet do not");
    }
    /* The memif server must listen before its client starts, and IPC has one driver, the near one.
     */
    enum perf_side first = options->link == PERF_IPC ? PERF_NEAR : PERF_FAR;
    enum perf_side last = options->task == PERF_TASK_ECHO ? PERF_FAR : PERF_NEAR;
    return (!has_wire || perf_wire_create(session->sites, options->bottleneck, fault)) &&
           (options->is_crossed
                ? start_crossed(session, fault)
                : start_side(session, first, fault) &&
                      start_side(session, first == PERF_FAR ? PERF_NEAR : PERF_FAR, fault)) &&
           perf_session_await(session, &session->board->ends[last].is_connected, true, fault);
}

struct perf_session *perf_session_create(const struct perf_options *options,
                                         const struct perf_clock *clock, struct rj_fault *fault)
{
    struct perf_session *session = calloc(1, sizeof(*session));
    void *board = mmap(NULL, sizeof(struct perf_board), PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (session == NULL || board == MAP_FAILED) {
        (void)perf_fail(fault, "out of memory");
        free(session);
        return NULL;
    }
    session->options = options;
    session->board = board;
    session->board->clock = *clock;
    session->children =
        (struct perf_children){options, board, session->sites, session->workspace.path};
    session->sites[PERF_NEAR].network = -1;
    session->sites[PERF_FAR].network = -1;
    return session;
}

struct perf_session *perf_session_open(const struct perf_options *options,
                                       const struct perf_clock *clock, struct rj_fault *fault)
{
    struct perf_session *session = perf_session_create(options, clock, fault);
    if (session != NULL && !perf_session_connect(session, fault)) {
        perf_session_close(session);
        return NULL;
    }
    return session;
}

void perf_session_close(struct perf_session *session)
{
    perf_stop_children(&session->children);
    for (int side = 0; side < PERF_SIDES; side++) {
        if (session->sites[side].network >= 0) {
            close(session->sites[side].network);
        }
    }
    perf_workspace_remove(&session->workspace);
    munmap(session->board, sizeof(*session->board));
    free(session);
}

void perf_session_start(struct perf_session *session, const struct perf_order *order)
{
    session->board->order = *order;
    rj_store_relaxed(&session->board->ends_run, false);
    rj_store_release(&session->board->has_order, true);
}

bool perf_session_run(struct perf_session *session, const struct perf_order *order,
                      struct rj_fault *fault)
{
    struct perf_board *board = session->board;
    perf_session_start(session, order);
    if (!isatty(STDERR_FILENO)) {
        return perf_session_await(session, &board->has_order, false, fault);
    }
    bool is_alive = true;
    while (is_alive && rj_load_acquire(&board->has_order)) {
        perf_signals_wait(-1, PROGRESS_INTERVAL_NS);
        perf_print_progress(stderr, &board->outcome);
        fputs("\033[K\r", stderr);
        is_alive = perf_session_check(session, fault);
    }
    fputs("\033[K", stderr);
    return is_alive;
}
