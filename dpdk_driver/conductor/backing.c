#include "dpdk_driver/conductor/backing.h"

#include <stdlib.h>

#include "dpdk_driver/conductor/report.h"

/* The lead over the writers grows with what they have written, so that a quiet stream stays small
 * and a fast one is not held up. */
#define LEAST_PUBLICATION_LEAD (INT64_C(2) << 20)
#define LEAST_IMAGE_LEAD (INT64_C(128) << 10) /* any host can ask for images */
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

static int64_t least_lead(bool is_image)
{
    return is_image ? LEAST_IMAGE_LEAD : LEAST_PUBLICATION_LEAD;
}

/* Readers look at the header after the last frame. */
int64_t rj_backing_first_length(bool is_image, int64_t overshoot)
{
    return least_lead(is_image) + overshoot + RJ_FRAME_HEADER;
}

static int64_t ring_length(const struct rj_stream *stream)
{
    return RJ_LOG_PARTITIONS * (int64_t)stream->log.term_length;
}

static int64_t allocated_end(const struct rj_backing *backing)
{
    return rj_backing_room(backing) + RJ_FRAME_HEADER;
}

static void finish_if_whole(struct rj_stream *stream)
{
    struct rj_backing *backing = &stream->backing;
    if (!stream->file->job.log.file.has_holes ||
        allocated_end(backing) - backing->start >= ring_length(stream)) {
        backing->limit = INT64_MAX;
        backing->due_ns = RJ_NEVER;
    }
}

void rj_backing_open(struct rj_stream *stream, int64_t position)
{
    const struct rj_job *job = &stream->file->job;
    int64_t overshoot = job->log.length - rj_backing_first_length(job->log.is_image, 0);
    stream->backing = (struct rj_backing){.limit = position + least_lead(job->log.is_image),
                                          .start = position,
                                          .overshoot = overshoot};
    finish_if_whole(stream);
}

static void extend(struct rj_conductor *conductor, struct rj_stream *stream, int64_t length)
{
    struct rj_errand *errand = rj_errand_create(RJ_JOB_EXTEND_LOG);
    errand->job.log = stream->file->job.log;
    errand->job.log.position = allocated_end(&stream->backing);
    errand->job.log.length = length;
    stream->backing.extension = errand;
    rj_errand_start(conductor, errand);
}

/* Only the failure of a least step is a shortage: a longer one is tried again as a least one. */
static bool take_extension(struct rj_conductor *conductor, struct rj_stream *stream)
{
    struct rj_backing *backing = &stream->backing;
    const struct rj_job *job = &backing->extension->job;
    backing->is_short = job->has_failed;
    if (!job->has_failed) {
        backing->is_reported = false;
        backing->limit += job->log.length;
        finish_if_whole(stream);
    } else if (job->log.length <= least_lead(job->log.is_image)) {
        backing->due_ns = conductor->now.ns + RETRY_INTERVAL_NS;
        if (!backing->is_reported) {
            backing->is_reported = true;
            rj_report_fault(conductor, &job->fault, "extending a log", rj_text_of(stream->channel));
        }
    }
    rj_backing_close(backing);
    return !backing->is_short;
}

bool rj_backing_work(struct rj_conductor *conductor, struct rj_stream *stream, int64_t front)
{
    struct rj_backing *backing = &stream->backing;
    backing->due_ns = conductor->now.ns + CHECK_INTERVAL_NS;
    if (backing->extension != NULL) {
        return backing->extension->is_finished && take_extension(conductor, stream);
    }
    int64_t written = rj_min(rj_max(front, backing->start), backing->limit) - backing->start;
    int64_t least = least_lead(stream->kind == RJ_STREAM_RECEIVED);
    int64_t lead = rj_min(rj_max(4 * written, least), MOST_LEAD);
    if (stream->state == RJ_STREAM_ACTIVE && front > backing->limit - lead + least / 4) {
        extend(conductor, stream, backing->is_short ? least : rj_max(lead / 2, least));
    }
    return false;
}

void rj_backing_close(struct rj_backing *backing)
{
    if (backing->extension != NULL && !backing->extension->is_finished) {
        backing->extension->is_disposable = true;
    } else {
        free(backing->extension);
    }
    backing->extension = NULL;
}
