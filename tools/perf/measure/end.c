/* The life of an end, and its waits. */
#include "tools/perf/measure/end.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

/* A turn that yields can last as long as another thread's time slice. */
#define TURNS_BETWEEN_UPKEEPS 1024
#define YIELDING_TURNS_BETWEEN_UPKEEPS 128

void perf_announce(bool *flag, bool value)
{
    rj_store_release(flag, value);
    kill(getppid(), SIGUSR1);
}

int64_t perf_page_faults(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt + usage.ru_majflt;
}

void perf_upkeep(struct perf_end *end)
{
    end->turns_to_upkeep = end->yields ? YIELDING_TURNS_BETWEEN_UPKEEPS : TURNS_BETWEEN_UPKEEPS;
    if (end->is_halted || rj_load_acquire(&end->board->is_closing) ||
        (end->partner != NULL && !end->backend->attend(end->partner->host, end->fault)) ||
        !end->backend->attend(end->host, end->fault)) {
        end->is_halted = true;
    } else if (end->awaited != NULL && perf_now(end) > end->deadline) {
        end->is_halted = !perf_fail(end->fault, "waited %g s in vain for %s",
                                    (double)end->options->patience_ns / RJ_SECOND, end->awaited);
    } else if (end->on_upkeep != NULL) {
        end->on_upkeep(end);
    }
}

bool perf_await_reply(struct perf_end *end, struct perf_command *command, struct rj_fault *fault)
{
    for (;;) {
        int work = perf_drive(end);
        enum perf_reply reply = end->backend->reply(end->host, command, fault);
        if (reply != PERF_PENDING || !perf_pause(end, work)) {
            return reply == PERF_DONE;
        }
    }
}

void *perf_execute(struct perf_end *end, struct perf_command command)
{
    perf_expect(end, perf_now(end), "the driver to answer a command");
    if (end->is_halted || !end->backend->request(end->host, &command, end->fault) ||
        !perf_await_reply(end, &command, end->fault)) {
        end->is_halted = true;
        return NULL;
    }
    return command.handle;
}

bool perf_pin(int64_t cpu, const char *name, struct rj_fault *fault)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET((size_t)cpu, &cpus);
    prctl(PR_SET_NAME, name);
    return sched_setaffinity(0, sizeof(cpus), &cpus) == 0 ||
           rj_fail_os(fault, errno, "cannot run on CPU %" PRId64 "; choose others with --cpus",
                      cpu);
}

/* Closing a memif unmaps its rings under a peer that still polls them. */
static void stop_together(const struct perf_end *end)
{
    struct perf_board *board = end->board;
    enum perf_side other = end->site->side == PERF_NEAR ? PERF_FAR : PERF_NEAR;
    int64_t deadline = perf_monotonic_ns() + RJ_SECOND;
    rj_store_release(&board->ends[end->site->side].has_stopped, true);
    while (rj_load_acquire(&board->is_closing) && rj_load_acquire(&board->ends[other].is_started) &&
           !rj_load_acquire(&board->ends[other].has_stopped) && perf_monotonic_ns() < deadline) {
        perf_sleep(RJ_MILLISECOND);
    }
}

const struct perf_backend *perf_backend_of(enum perf_driver driver)
{
    static const struct perf_backend *const backends[] = {&perf_ramjet_backend, &perf_stock_backend,
                                                          &perf_floor_backend};
    return backends[driver];
}

static struct perf_end *open_end(const struct perf_options *options, const struct perf_site *site,
                                 struct perf_board *board, struct rj_fault *fault)
{
    static struct perf_end ends[PERF_SIDES];
    struct perf_end *end = &ends[site->side];
    end->backend = perf_backend_of(options->client == PERF_CLIENT_C ? PERF_STOCK : options->driver);
    end->clock = board->clock;
    end->yields = perf_shares_cpu(options, (int)site->side);
    end->turns_to_upkeep = 1;
    end->mtu = PERF_MTU;
    end->options = options;
    end->site = site;
    end->board = board;
    end->fault = fault;
    perf_pattern_fill(&end->pattern);
    end->host = end->backend->open(options, site, perf_embeds_driver(options, site->side), fault);
    return end->host != NULL ? end : NULL;
}

static void close_end(struct perf_end *end)
{
    end->backend->close(end->host);
    free(end->idle_streams);
}

int perf_end_main(const struct perf_options *options, const struct perf_site *sites,
                  enum perf_side side, struct perf_board *board)
{
    struct rj_fault *fault = &board->ends[side].fault;
    /* Pinned only afterwards, or the driver's helper threads would share the polling CPU. */
    struct perf_end *end = open_end(options, &sites[side], board, fault);
    if (end == NULL) {
        return EXIT_FAILURE;
    }
    if (options->is_crossed &&
        (end->partner = open_end(options, &sites[PERF_FAR], board, fault)) != NULL) {
        end->partner->partner = end;
    }
    perf_inspect_port(end);
    if (options->is_crossed == (end->partner != NULL) &&
        perf_pin(options->cpus.values[side], side == PERF_NEAR ? "perf-near" : "perf-far", fault)) {
        snprintf(board->ends[side].version, sizeof(board->ends[0].version), "%s",
                 perf_backend_of(options->driver)->version());
        perf_announce(&board->ends[side].is_started, true);
        (side == PERF_NEAR ? perf_run_near : perf_run_far)(end);
    }
    perf_inspect_port(end);
    stop_together(end);
    if (end->partner != NULL) {
        close_end(end->partner);
    }
    close_end(end);
    return fault->code == RJ_FAULT_NONE ? EXIT_SUCCESS : EXIT_FAILURE;
}
