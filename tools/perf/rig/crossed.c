#include "tools/perf/rig/crossed.h"

#include "tools/perf/measure/end.h"

#define CYCLES_BETWEEN_CHECKS 4096

static void enter(const struct perf_site *site)
{
    if (site->network >= 0) {
        setns(site->network, CLONE_NEWNET);
    }
}

bool perf_run_crossed_drivers(const struct perf_options *options, const struct perf_site *sites,
                              struct perf_board *board, const bool *must_stop,
                              struct rj_fault *fault)
{
    const struct perf_backend *backend = perf_backend_of(options->driver);
    void *hosts[PERF_SIDES] = {0};
    bool is_well = true;
    for (int side = PERF_FAR; is_well && side >= PERF_NEAR; side--) { /* memif's server first */
        enter(&sites[side]);
        is_well = (hosts[side] = backend->open(options, &sites[side], true, fault)) != NULL;
    }
    is_well = is_well && perf_pin(options->cpus.values[PERF_SIDES], "perf-drivers", fault);
    bool yields = perf_shares_cpu(options, PERF_SIDES);
    while (is_well && !rj_load_relaxed(must_stop)) {
        /* A driver opens its sockets in the thread's namespace, so each has its own until then. */
        bool is_connected = rj_load_acquire(&board->ends[PERF_NEAR].is_connected);
        for (int cycle = 0; is_connected && cycle < CYCLES_BETWEEN_CHECKS; cycle++) {
            if (backend->drive(hosts[PERF_NEAR]) + backend->drive(hosts[PERF_FAR]) == 0 && yields) {
                sched_yield();
            }
        }
        perf_return_cache_trips(board);
        for (int side = 0; side < PERF_SIDES; side++) {
            if (!is_connected) {
                enter(&sites[side]);
                backend->drive(hosts[side]);
            }
            is_well = is_well && backend->attend(hosts[side], fault);
        }
    }
    for (int side = 0; side < PERF_SIDES; side++) {
        if (hosts[side] != NULL) {
            backend->close(hosts[side]);
        }
    }
    return is_well;
}
