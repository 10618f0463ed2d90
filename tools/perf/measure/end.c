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

static bool pin(struct perf_end *end)
{
    int64_t cpu = end->options->cpus.values[end->site->side];
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET((size_t)cpu, &cpus);
    return sched_setaffinity(0, sizeof(cpus), &cpus) == 0 ||
           rj_fail_os(end->fault, errno, "cannot run on CPU %" PRId64 "; choose others with --cpus",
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

int perf_end_main(const struct perf_options *options, const struct perf_site *site,
                  struct perf_board *board)
{
    static const struct perf_backend *const backends[] = {&perf_ramjet_backend, &perf_stock_backend,
                                                          &perf_floor_backend};
    static struct perf_end end; /* a process is one end */
    end.backend = backends[options->driver];
    end.clock = board->clock;
    end.yields = perf_shares_cpu(options, (int)site->side);
    end.turns_to_upkeep = 1;
    end.mtu = PERF_MTU;
    end.options = options;
    end.site = site;
    end.board = board;
    end.fault = &board->ends[site->side].fault;
    perf_pattern_fill(&end.pattern);
    /* Pinned only afterwards, or the driver's helper threads would share the polling CPU. */
    end.host = end.backend->open(options, site, perf_embeds_driver(options, site->side), end.fault);
    if (end.host == NULL) {
        return EXIT_FAILURE;
    }
    perf_inspect_port(&end);
    if (pin(&end)) {
        prctl(PR_SET_NAME, site->side == PERF_NEAR ? "perf-near" : "perf-far");
        snprintf(board->ends[site->side].version, sizeof(board->ends[0].version), "%s",
                 end.backend->version());
        perf_announce(&board->ends[site->side].is_started, true);
        (site->side == PERF_NEAR ? perf_run_near : perf_run_far)(&end);
    }
    perf_inspect_port(&end);
    stop_together(&end);
    end.backend->close(end.host);
    free(end.idle_streams);
    return end.fault->code == RJ_FAULT_NONE ? EXIT_SUCCESS : EXIT_FAILURE;
}
