#include "tools/perf/rig/children.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/perf/measure/end.h"
#include "tools/perf/rig/crossed.h"
#include "tools/perf/rig/signals.h"

#define STOP_PATIENCE_NS (5 * RJ_SECOND)
#define QUOTED_OUTPUT 600

static const char *const side_names[PERF_SIDES] = {"near", "far"};

static bool *closing_flag; /* in an end */

static void on_termination(int number)
{
    (void)number;
    rj_store_release(closing_flag, true);
}

static void log_path(const struct perf_children *children, enum perf_side side,
                     char path[PERF_PATH_SIZE])
{
    snprintf(path, PERF_PATH_SIZE, "%s/%s.log", children->log_folder, side_names[side]);
}

pid_t perf_fork(const struct perf_children *children, enum perf_side side, struct rj_fault *fault)
{
    pid_t controller = getpid();
    fflush(NULL);
    pid_t child = fork();
    if (child < 0) {
        (void)rj_fail_os(fault, errno, "cannot start a process");
    }
    if (child != 0) {
        return child;
    }
    setsid();
    perf_signals_release();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    char path[PERF_PATH_SIZE];
    log_path(children, side, path);
    int log = children->options->is_verbose
                  ? STDERR_FILENO
                  : open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    int network = children->sites[side].network;
    if (getppid() != controller || (network >= 0 && setns(network, CLONE_NEWNET) != 0)) {
        perror("cannot enter the network namespace");
        _exit(EXIT_FAILURE);
    }
    return 0;
}

bool perf_start_end(struct perf_children *children, enum perf_side side, struct rj_fault *fault)
{
    pid_t child = perf_fork(children, side, fault);
    if (child == 0) {
        closing_flag = &children->board->is_closing;
        signal(SIGTERM, on_termination);
        int status = perf_end_main(children->options, children->sites, side, children->board);
        fflush(NULL);
        _exit(status);
    }
    children->ends[side] = child > 0 ? child : 0;
    return child > 0;
}

bool perf_start_crossed_drivers(struct perf_children *children, struct rj_fault *fault)
{
    pid_t child = perf_fork(children, PERF_NEAR, fault);
    if (child == 0) {
        static bool must_stop;
        closing_flag = &must_stop;
        signal(SIGTERM, on_termination);
        bool has_run = perf_run_crossed_drivers(children->options, children->sites, children->board,
                                                &must_stop, fault);
        if (!has_run) {
            fprintf(stderr, "%s\n", fault->text);
        }
        fflush(NULL);
        _exit(has_run ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    children->daemons[PERF_NEAR] = child > 0 ? child : 0;
    return child > 0;
}

bool perf_find_beside(const char *const *places, int mode, char path[PERF_PATH_SIZE])
{
    char own[PERF_PATH_SIZE] = "";
    const char *slash =
        readlink("/proc/self/exe", own, sizeof(own) - 1) > 0 ? strrchr(own, '/') : NULL;
    for (; slash != NULL && *places != NULL; places++) {
        snprintf(path, PERF_PATH_SIZE, "%.*s/%s", (int)(slash - own), own, *places);
        if (access(path, mode) == 0) {
            return true;
        }
    }
    return false;
}

/* Whether installed or in the build folder. */
static bool find_ramjetd(const struct perf_options *options, char path[PERF_PATH_SIZE],
                         struct rj_fault *fault)
{
    static const char *const places[] = {"ramjetd", "../sbin/ramjetd",
                                         "../../dpdk_driver/runtime/ramjetd", NULL};
    if (options->ramjetd != NULL) {
        snprintf(path, PERF_PATH_SIZE, "%s", options->ramjetd);
        return access(path, X_OK) == 0 || rj_fail_os(fault, errno, "cannot run --ramjetd %s", path);
    }
    return perf_find_beside(places, X_OK, path) ||
           perf_fail(fault, "there is no ramjetd beside this program: name one with --ramjetd");
}

bool perf_start_daemon(struct perf_children *children, enum perf_side side, struct rj_fault *fault)
{
    const struct perf_options *options = children->options;
    char program[PERF_PATH_SIZE];
    if (options->driver == PERF_STOCK ? !perf_stock_find(options->stock, "aeronmd", program, fault)
                                      : !find_ramjetd(options, program, fault)) {
        return false;
    }
    pid_t child = perf_fork(children, side, fault);
    if (child == 0) {
        perf_settings_export(&children->sites[side].settings);
        execl(program, program, children->predecessors[side] != 0 ? "--take-over" : NULL, NULL);
        perror(program);
        _exit(EXIT_FAILURE);
    }
    children->daemons[side] = child > 0 ? child : 0;
    return child > 0;
}

bool perf_start_successor(struct perf_children *children, enum perf_side side,
                          struct rj_fault *fault)
{
    children->predecessors[side] = children->daemons[side];
    children->daemons[side] = 0;
    return perf_start_daemon(children, side, fault);
}

void perf_kill_daemon(struct perf_children *children, enum perf_side side)
{
    kill(children->daemons[side], SIGKILL);
    waitpid(children->daemons[side], NULL, 0);
    children->daemons[side] = 0;
}

size_t perf_read_output(const struct perf_children *children, enum perf_side side, char *text,
                        size_t size)
{
    char path[PERF_PATH_SIZE];
    log_path(children, side, path);
    int log = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = 0;
    if (log >= 0) {
        off_t start = rj_max(lseek(log, 0, SEEK_END) - (off_t)(size - 1), 0);
        length = pread(log, text, size - 1, start);
        close(log);
    }
    length = rj_max(length - (length > 0 && text[length - 1] == '\n'), 0);
    text[length] = '\0';
    return (size_t)length;
}

static bool has_exited(pid_t *child, int *status)
{
    if (*child == 0 || waitpid(*child, status, WNOHANG) != *child) {
        return false;
    }
    *child = 0;
    return true;
}

static bool explain_exit(const struct perf_children *children, enum perf_side side,
                         const char *role, int status, const char *reason, struct rj_fault *fault)
{
    (void)perf_fail(fault, "the %s %s stopped: %s", side_names[side], role,
                    reason[0] != '\0'     ? reason
                    : WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
                                          : "it exited");
    char output[QUOTED_OUTPUT];
    if (perf_read_output(children, side, output, sizeof(output)) > 0) {
        rj_fault_append(fault, "\nIts last output (--verbose shows all):\n%s", output);
    }
    return false;
}

bool perf_check_children(struct perf_children *children, struct rj_fault *fault)
{
    int status;
    for (enum perf_side side = 0; side < PERF_SIDES; side++) {
        if (has_exited(&children->daemons[side], &status)) {
            return explain_exit(children, side, "driver", status, "", fault);
        }
        if (has_exited(&children->predecessors[side], &status) && status != 0) {
            return explain_exit(children, side, "driver's predecessor", status, "", fault);
        }
        if (has_exited(&children->ends[side], &status)) {
            return explain_exit(children, side, "end", status,
                                children->board->ends[side].fault.text, fault);
        }
    }
    return true;
}

static void reap(pid_t processes[PERF_SIDES])
{
    int64_t deadline = perf_monotonic_ns() + STOP_PATIENCE_NS;
    int status;
    for (pid_t *child = processes; child < processes + PERF_SIDES; child++) {
        while (*child != 0 && !has_exited(child, &status)) {
            if (perf_monotonic_ns() > deadline) {
                kill(*child, SIGKILL);
            }
            perf_signals_wait(-1, 100 * RJ_MILLISECOND);
        }
    }
}

static void terminate(pid_t processes[PERF_SIDES])
{
    for (int side = 0; side < PERF_SIDES; side++) {
        if (processes[side] != 0) {
            kill(processes[side], SIGTERM);
        }
    }
    reap(processes);
}

void perf_stop_children(struct perf_children *children)
{
    rj_store_release(&children->board->is_closing, true);
    reap(children->ends);
    terminate(children->daemons);
    terminate(children->predecessors);
}
