#include "dpdk_driver/runtime/housekeeper.h"

#include <sys/prctl.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/directory/client_watch.h"
#include "dpdk_driver/port/thread.h"

#define CHORES_AT_ONCE 256
#define DEVICE_INTERVAL_NS (10 * RJ_MILLISECOND)
/* One chore tends to follow another: a name, then a socket, then a log. */
#define SHORTEST_SLEEP_NS (20 * RJ_MICROSECOND)
#define LONGEST_SLEEP_NS RJ_MILLISECOND
#define TIMER_SLACK_NS 10000

struct rj_housekeeper {
    struct rj_housekeeper_parts parts;
    struct rj_client_watch client_watch;
    struct rj_chore chore;
    bool holds_chore; /* the log thread had no room for it */
    int64_t next_devices_ns;
    int64_t journal_drops_seen;
    int64_t last_round_ns;
    struct rj_thread thread;
    bool is_stopping;
};

struct rj_housekeeper *rj_housekeeper_create(const struct rj_housekeeper_parts *parts)
{
    struct rj_housekeeper *housekeeper = rj_allocate_lines(sizeof(*housekeeper));
    housekeeper->parts = *parts;
    housekeeper->client_watch.cnc = &parts->files->cnc;
    housekeeper->client_watch.presence = parts->presence;
    housekeeper->last_round_ns = rj_clock_read(parts->clock).ns;
    return housekeeper;
}

/* False if it has to wait. */
static bool run_chore(struct rj_housekeeper *housekeeper, const struct rj_chore *chore)
{
    const struct rj_housekeeper_parts *parts = &housekeeper->parts;
    if (chore->kind == RJ_CHORE_JOIN) {
        rj_device_join(parts->paths->devices[chore->filter.path], chore->filter.group);
    } else if (chore->kind == RJ_CHORE_LEAVE) {
        rj_device_leave(parts->paths->devices[chore->filter.path], chore->filter.group);
    } else if (chore->kind == RJ_CHORE_LIST_LOG || chore->job->kind == RJ_JOB_MAKE_LOG ||
               chore->job->kind == RJ_JOB_EXTEND_LOG || chore->job->kind == RJ_JOB_FREE_LOG) {
        return rj_log_store_submit(parts->logs, chore);
    } else {
        rj_network_jobs_start(parts->network, chore->job, rj_clock_read(parts->clock).ns);
    }
    return true;
}

int rj_housekeeper_run_chores(struct rj_housekeeper *housekeeper)
{
    struct rj_queue *waiting = housekeeper->parts.chores->waiting;
    int count = 0;
    while (count < CHORES_AT_ONCE &&
           (housekeeper->holds_chore || rj_queue_pop(waiting, &housekeeper->chore))) {
        housekeeper->holds_chore = !run_chore(housekeeper, &housekeeper->chore);
        if (housekeeper->holds_chore) {
            break;
        }
        count++;
    }
    return count;
}

static void tend_devices(struct rj_housekeeper *housekeeper, int64_t now_ns)
{
    const struct rj_housekeeper_parts *parts = &housekeeper->parts;
    for (int32_t path = 0; path < RJ_MAX_PORTS; path++) {
        if (parts->paths->devices[path] != NULL) {
            rj_device_tend(parts->paths->devices[path], now_ns, parts->counters->paths[path]);
        }
    }
}

static int print_journals(struct rj_housekeeper *housekeeper)
{
    const struct rj_housekeeper_parts *parts = &housekeeper->parts;
    int count = rj_logger_drain(parts->logger, parts->paths->eal_journal);
    count += rj_logger_drain(parts->logger, parts->paths->device_journal);
    for (int index = 0; index < RJ_AGENT_JOURNALS; index++) {
        count += rj_logger_drain(parts->logger, parts->journals[index]);
    }
    int64_t drops = rj_counter_get(&parts->paths->journal_drops);
    if (drops != housekeeper->journal_drops_seen) {
        rj_counter_add_shared(&parts->counters->statistics.driver[RJ_DRIVER_JOURNAL_DROPS],
                              drops - housekeeper->journal_drops_seen);
        housekeeper->journal_drops_seen = drops;
    }
    return count;
}

int rj_housekeeper_work(struct rj_housekeeper *housekeeper)
{
    const struct rj_housekeeper_parts *parts = &housekeeper->parts;
    int work = rj_housekeeper_run_chores(housekeeper);
    rj_clock_follow_wall(parts->clock);
    struct rj_now now = rj_clock_read(parts->clock);
    rj_store_relaxed(&housekeeper->last_round_ns, now.ns);
    work += rj_network_jobs_work(parts->network, now);
    work += rj_client_watch_work(&housekeeper->client_watch, now.ns);
    rj_control_files_tend(parts->files);
    if (now.ns >= housekeeper->next_devices_ns) {
        housekeeper->next_devices_ns = now.ns + DEVICE_INTERVAL_NS;
        tend_devices(housekeeper, now.ns);
        rj_capture_tend(parts->capture);
    }
    return work + print_journals(housekeeper);
}

static void *run(void *argument)
{
    struct rj_housekeeper *housekeeper = argument;
    prctl(PR_SET_TIMERSLACK, TIMER_SLACK_NS);
    int64_t sleep_ns = SHORTEST_SLEEP_NS;
    while (!rj_load_acquire(&housekeeper->is_stopping)) {
        if (rj_housekeeper_work(housekeeper) > 0) {
            sleep_ns = SHORTEST_SLEEP_NS;
        } else {
            rj_sleep(sleep_ns);
            sleep_ns = rj_min(sleep_ns + sleep_ns / 2, LONGEST_SLEEP_NS);
        }
    }
    return NULL;
}

bool rj_housekeeper_start(struct rj_housekeeper *housekeeper, const cpu_set_t *cpus,
                          struct rj_fault *fault)
{
    return rj_log_store_start(housekeeper->parts.logs, cpus, fault) &&
           rj_thread_start(&housekeeper->thread, "rj-housekeeper", cpus, run, housekeeper, fault);
}

void rj_housekeeper_stop(struct rj_housekeeper *housekeeper)
{
    rj_store_release(&housekeeper->is_stopping, true);
    rj_thread_join(&housekeeper->thread);
    rj_log_store_stop(housekeeper->parts.logs);
    rj_network_jobs_stop(housekeeper->parts.network);
}

int64_t rj_housekeeper_last_round_ns(const struct rj_housekeeper *housekeeper)
{
    return rj_load_relaxed(&housekeeper->last_round_ns);
}
