#include "dpdk_driver/protocol/loss_filter.h"

#include "dpdk_driver/base/allocate.h"
#include "shm/log.h"

/* Streams beyond this many lose nothing to the fixed ranges, so that none loses a range for ever.
 */
#define MOST_STREAMS 1024
#define COMMON_HEADER 8

/* How far each kind has got in one stream's chosen term. */
struct stream_marks {
    int32_t session_id;
    int32_t stream_id;
    int64_t fixed; /* -1 until the term is first seen */
    int64_t gaps;
};

struct rj_loss_filter {
    struct rj_loss_config config;
    struct rj_random random;
    int64_t gap_spacing;
    int32_t stream_count;
    struct stream_marks streams[MOST_STREAMS];
};

struct rj_loss_filter *rj_loss_filter_create(const struct rj_loss_config *config)
{
    struct rj_loss_filter *filter = rj_loss_is_on(config) ? RJ_NEW(struct rj_loss_filter) : NULL;
    if (filter == NULL) {
        return NULL;
    }
    filter->config = *config;
    filter->random.state = config->random.seed;
    filter->gap_spacing = 1;
    while (filter->gap_spacing < config->gaps.radix) {
        filter->gap_spacing *= 2;
    }
    return filter;
}

static struct stream_marks *find_marks(struct rj_loss_filter *filter, const struct rj_frame *frame)
{
    for (int32_t i = 0; i < filter->stream_count; i++) {
        struct stream_marks *marks = &filter->streams[i];
        if (marks->session_id == frame->session_id && marks->stream_id == frame->stream_id) {
            return marks;
        }
    }
    if (filter->stream_count == MOST_STREAMS) {
        return NULL;
    }
    struct stream_marks *marks = &filter->streams[filter->stream_count++];
    *marks = (struct stream_marks){frame->session_id, frame->stream_id, .fixed = -1};
    return marks;
}

/* Aeron's tests count on the loss starting with the first datagram of the term that is seen. The
 * mark moves past each one that is dropped, so a retransmission gets through. */
static bool drops_fixed(const struct rj_loss_filter *filter, int64_t *mark, int64_t start,
                        int64_t end)
{
    int64_t limit = (int64_t)filter->config.fixed.term_offset + filter->config.fixed.length;
    if (*mark < 0) {
        *mark = start;
    }
    if (*mark >= limit || *mark < start || *mark >= end) {
        return false;
    }
    *mark = end;
    return true;
}

static bool drops_gap(const struct rj_loss_filter *filter, int64_t *mark, int64_t start,
                      int64_t end)
{
    int64_t length = filter->config.gaps.length;
    int64_t last_start = (int64_t)filter->config.gaps.count * filter->config.gaps.radix + length;
    /* The last gap that begins before the datagram ends. There is none at offset 0. */
    int64_t gap = (end - 1) / filter->gap_spacing * filter->gap_spacing;
    if (start < *mark || start > last_start || gap == 0 || start >= gap + length) {
        return false;
    }
    *mark = end;
    return true;
}

static bool drops_range(struct rj_loss_filter *filter, const struct rj_frame *frame, int32_t length)
{
    const struct rj_loss_config *config = &filter->config;
    bool is_fixed = config->fixed.length > 0 && frame->term_id == config->fixed.term_id;
    bool is_gaps = config->gaps.count > 0 && frame->term_id == config->gaps.term_id;
    struct stream_marks *marks = is_fixed || is_gaps ? find_marks(filter, frame) : NULL;
    int64_t start = frame->term_offset;
    return marks != NULL &&
           ((is_fixed && drops_fixed(filter, &marks->fixed, start, start + length)) ||
            (is_gaps && drops_gap(filter, &marks->gaps, start, start + length)));
}

bool rj_loss_filter_drops(struct rj_loss_filter *filter, const struct rj_datagram *datagram)
{
    struct rj_frame frame = {0};
    if (datagram->length < COMMON_HEADER) {
        return false;
    }
    memcpy(&frame, datagram->payload, (size_t)rj_min(datagram->length, sizeof(frame)));
    if (frame.type < 32 && (filter->config.random.type_mask >> frame.type & 1) != 0 &&
        rj_random_fraction(&filter->random) < filter->config.random.rate) {
        return true;
    }
    /* A heartbeat, whose length is 0, holds none of the range. */
    return frame.type == RJ_FRAME_DATA && frame.length > 0 && datagram->length >= RJ_FRAME_HEADER &&
           drops_range(filter, &frame, datagram->length);
}
