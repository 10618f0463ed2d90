#include "dpdk_driver/conductor/resources/backing.h"

#include "dpdk_driver/conductor/services/needs.h"

/* The lead over the writers grows with what they have written, so that a quiet stream stays small
 * and a fast one is not held up. */
#define LEAST_LEAD (INT64_C(128) << 10)
#define MOST_LEAD (INT64_C(64) << 20)
/* Aeron's clients can also append a block of frames, which its Archive does by the megabyte. */
#define LEAST_OVERSHOOT (INT64_C(1) << 20)
#define CHECK_INTERVAL_NS (200 * RJ_MICROSECOND)
#define RETRY_INTERVAL_NS (100 * RJ_MILLISECOND)

int64_t rj_backing_overshoot(int32_t term_length, int32_t mtu)
{
    int64_t frames = rj_max_message_length(term_length) / (mtu - RJ_FRAME_HEADER) + 1;
    return rj_max(frames * mtu, LEAST_OVERSHOOT);
}

/* Subscribers look at the header after the last frame. */
int64_t rj_backing_first_length(int64_t overshoot)
{
    return LEAST_LEAD + overshoot + RJ_FRAME_HEADER;
}

/* The shortest extension that moves the limit on by the least lead. */
static int64_t least_step(const struct rj_backing *backing)
{
    return backing->limit + rj_backing_first_length(backing->overshoot) - backing->end;
}

static void grow(struct rj_backing *backing, int64_t length)
{
    const struct rj_job *file = &backing->file->job;
    backing->end += length;
    backing->limit = rj_max(backing->start, backing->end - backing->overshoot - RJ_FRAME_HEADER);
    if (!file->log.file.has_holes ||
        backing->end - backing->start >= RJ_LOG_PARTITIONS * (int64_t)file->log.term_length) {
        backing->limit = INT64_MAX;
        backing->due_ns = RJ_NEVER;
    }
}

void rj_backing_open(struct rj_backing *backing, struct rj_tracked_job *file, int64_t overshoot)
{
    int64_t position = file->job.log.position;
    *backing = (struct rj_backing){
        .start = position, .end = position, .overshoot = overshoot, .file = file};
    grow(backing, file->job.log.length);
}

static void extend(struct rj_backing *backing, struct rj_services *services, int64_t length)
{
    backing->extension = rj_job_create(RJ_JOB_EXTEND_LOG);
    if (backing->extension != NULL) {
        struct rj_job *job = &backing->extension->job;
        job->log = backing->file->job.log;
        job->log.position = backing->end;
        job->log.length = length;
        rj_jobs_start(&services->jobs, backing->extension);
    }
}

/* Only the failure of a least step is a shortage: a longer one is tried again as a least one. */
static bool take_extension(struct rj_backing *backing, struct rj_services *services,
                           const char *channel)
{
    const struct rj_job *job = &backing->extension->job;
    backing->is_short = job->has_failed;
    if (!job->has_failed) {
        backing->is_reported = false;
        grow(backing, job->log.length);
    } else if (job->log.length <= least_step(backing)) {
        backing->due_ns = services->now.ns + RETRY_INTERVAL_NS;
        if (!backing->is_reported) {
            backing->is_reported = true;
            rj_errors_report(&services->errors, &job->fault, "extending a log", channel);
        }
    }
    rj_job_drop(backing->extension);
    backing->extension = NULL;
    return !backing->is_short;
}

bool rj_backing_work(struct rj_backing *backing, struct rj_services *services, int64_t front,
                     const char *channel)
{
    backing->due_ns = services->now.ns + CHECK_INTERVAL_NS;
    if (backing->extension != NULL) {
        return backing->extension->is_finished && take_extension(backing, services, channel);
    }
    int64_t written = rj_min(rj_max(front, backing->start), backing->limit) - backing->start;
    int64_t least = least_step(backing);
    int64_t lead = rj_min(rj_max(4 * written, LEAST_LEAD), MOST_LEAD);
    if (front >= 0 && front > backing->limit - lead + LEAST_LEAD / 4) {
        extend(backing, services, backing->is_short ? least : rj_max(lead / 2, least));
    }
    return false;
}

void rj_backing_close(struct rj_backing *backing, struct rj_services *services)
{
    rj_job_drop(backing->extension);
    rj_give_back_log(services, backing->file);
}
