#include "dpdk_driver/runtime/housekeeper.h"

#include "dpdk_driver/threads/clock.h"

static void take(void *context, const struct rj_helper_message *message)
{
    struct rj_housekeeper *housekeeper = context;
    struct rj_job *job = message->job;
    if (job->kind == RJ_JOB_EXTEND_LOG) {
        job->has_failed = !rj_log_store_extend(housekeeper->logs, job);
    }
    rj_helper_finish(housekeeper->helper, job);
}

static int64_t tend(void *context)
{
    struct rj_housekeeper *housekeeper = context;
    rj_control_files_tend(housekeeper->files);
    return rj_client_watch_scan(&housekeeper->clients, rj_system_ns(CLOCK_MONOTONIC));
}

bool rj_housekeeper_init(struct rj_housekeeper *housekeeper)
{
    return rj_helper_init(housekeeper->helper,
                          (struct rj_helper_role){"rj-housekeeper", housekeeper, take, tend});
}

void rj_housekeeper_poll(struct rj_housekeeper *housekeeper)
{
    if (rj_client_watch_poll(&housekeeper->clients) ||
        rj_control_files_need_pages(housekeeper->files)) {
        rj_wakeup_signal(&housekeeper->helper->wakeup);
    }
}
