#include "dpdk_driver/receiver/insert.h"

#include "dpdk_driver/protocol/batch.h"
#include "dpdk_driver/protocol/intake.h"

/* What an unreliable image lacks becomes padding, which subscribers step over. */
static void pad_gap(struct rj_rx_context *context, const struct rj_log *log, int64_t start,
                    int64_t end)
{
    while (start < end) {
        int32_t length = (int32_t)rj_min(end - start, rj_log_term_remainder(log, start));
        rj_log_write_padding(log, start, length);
        start += length;
    }
    rj_rx_count(context, RJ_SYSTEM_GAP_FILLS, 1);
}

/* Everything from the high-water mark up to `end` has been sent, and has not come. */
static void open_gap(struct rj_rx_context *context, struct rj_rx_image *image, int64_t end)
{
    struct rj_image_link *link = image->plan.link;
    rj_store_relaxed(&link->lost_bytes,
                     rj_load_relaxed(&link->lost_bytes) + (end - image->high_water));
    rj_store_release(&link->gap_count, rj_load_relaxed(&link->gap_count) + 1);
    if (image->plan.is_reliable) {
        int64_t nak_ns =
            rj_after(context->now.ns, rj_nak_delay(&image->nak_timing, 0, &context->random));
        rj_gaps_add(&image->gaps, image->high_water, end, context->now.ns, nak_ns);
        image->timer_ns = rj_min(image->timer_ns, nak_ns);
    } else {
        pad_gap(context, &image->plan.log, image->high_water, end);
    }
    rj_congestion_on_loss(&image->congestion, context->now.ns);
}

/* Returns how many of the bytes were missing. */
static int64_t fill_gaps(struct rj_rx_context *context, struct rj_rx_image *image, int64_t start,
                         int64_t end)
{
    int64_t quiet_until_ns =
        rj_after(context->now.ns, rj_nak_delay(&image->nak_timing, 1, &context->random));
    struct rj_gap_filling filling = rj_gaps_fill(&image->gaps, start, end, quiet_until_ns);
    if (filling.opened_ns != RJ_NEVER) {
        rj_time_histogram_add(&context->measures->repairs, context->now.ns - filling.opened_ns);
    }
    image->timer_ns = image->end_position >= 0 ? 0 : rj_min(image->timer_ns, quiet_until_ns);
    return filling.bytes;
}

static void show_progress(struct rj_rx_images *images, struct rj_rx_image *image, int64_t reached)
{
    struct rj_rx_context *context = images->context;
    image->high_water = rj_max(image->high_water, reached);
    image->complete = image->gaps.count > 0 ? image->gaps.gaps[0].start : image->high_water;
    rj_counter_set(image->plan.counters.high_water, image->high_water);
    rj_counter_set(image->plan.counters.position, image->complete);
    rj_poll_set_heat(&images->poll_set, &image->poll_set, context->now.ns);
}

/* A sender that is idle at the edge of a recent window may have missed the status message that
 * would let it go on. */
static bool is_at_an_edge(const struct rj_rx_image *image, int64_t position)
{
    /* Padding at the end of a term can take it past the edge. */
    bool ends_term = rj_log_term_offset(&image->plan.log, position) == 0;
    for (size_t index = 0; index < RJ_RECENT_EDGES; index++) {
        int64_t edge = image->edges[index];
        if (edge > 0 && position + image->plan.log.mtu > edge && (position <= edge || ends_term)) {
            return true;
        }
    }
    return false;
}

static void on_heartbeat(struct rj_rx_images *images, struct rj_rx_image *image,
                         struct rj_rx_connection *connection, int64_t position, uint8_t flags)
{
    struct rj_rx_context *context = images->context;
    rj_rx_count(context, RJ_SYSTEM_HEARTBEATS_RECEIVED, 1);
    /* A sender that is further on may no longer have what is missing, so that is no sign of life.
     * Nor is one that has gone back, unless it may be a path of a merge that is catching up. */
    if (position <= rj_max(rj_rx_image_reach(image), image->complete) &&
        (position >= image->complete || image->endpoint->plan.is_multi_destination)) {
        image->heard_ns = context->now.ns;
    }
    if (position > image->high_water) {
        open_gap(context, image, position);
        show_progress(images, image, position);
    }
    if ((flags & RJ_HEARTBEAT_FLAG_END) != 0 && connection != NULL) {
        connection->has_ended = true;
        image->end_position = rj_max(image->end_position, position);
        image->is_revoked |= (flags & RJ_HEARTBEAT_FLAG_REVOKED) != 0;
        image->timer_ns = 0;
    }
    image->wants_status |= is_at_an_edge(image, position);
}

/* Returns how many bytes of gaps it filled. */
static int64_t store(struct rj_rx_images *images, struct rj_rx_image *image,
                     const struct rj_datagram *datagram, int64_t position, int64_t end)
{
    struct rj_rx_context *context = images->context;
    const struct rj_rx_endpoint *endpoint = image->endpoint;
    int64_t filled = 0;
    struct rj_stamps stamps;
    if (rj_unlikely(endpoint->stamps)) {
        stamps = (struct rj_stamps){
            .offsets = {endpoint->plan.receive_timestamp_offset,
                        endpoint->plan.media_timestamp_offset},
            .epoch_ns = {context->now.epoch_ns,
                         datagram->epoch_ns != 0 ? datagram->epoch_ns : context->now.epoch_ns},
        };
    }
    /* First, so that a successor knows how far a datagram may be half written. */
    if (rj_unlikely(position > image->high_water)) {
        rj_counter_set(image->plan.counters.high_water, position);
    }
    rj_batch_insert(&image->plan.log, position, datagram->payload, datagram->length,
                    image->complete, endpoint->stamps ? &stamps : NULL);
    if (rj_unlikely(position > image->high_water)) {
        open_gap(context, image, position);
    } else if (rj_unlikely(position < image->high_water)) {
        filled = fill_gaps(context, image, position, end);
    }
    rj_log_fetch_following(&image->plan.log, end,
                           (int32_t)rj_max(datagram->length, 2 * RJ_CACHE_LINE));
    show_progress(images, image, end);
    return filled;
}

/* A sparse log is given pages as it fills. What comes too soon is dropped, and asked for later. */
static bool find_room(struct rj_rx_image *image, int64_t end)
{
    struct rj_image_link *link = image->plan.link;
    image->room = rj_load_acquire(&link->room);
    if (end > image->room) {
        rj_store_relaxed(&link->wanted, end);
    }
    return end <= image->room;
}

void rj_rx_insert(struct rj_rx_images *images, struct rj_rx_image *image,
                  struct rj_rx_transport *transport, const struct rj_datagram *datagram,
                  const struct rj_frame *frame)
{
    struct rj_rx_context *context = images->context;
    RJ_ASSERT_DATA_PATH(!image->is_deaf && image->complete <= image->high_water);
    const struct rj_log *log = &image->plan.log;
    bool is_heartbeat =
        frame->length == 0 && frame->type == RJ_FRAME_DATA && datagram->length == RJ_FRAME_HEADER;
    struct rj_batch batch = {0};
    if (rj_unlikely(!rj_term_offset_is_valid(frame->term_offset, log->term_length) ||
                    (!is_heartbeat && !rj_batch_check(&batch, log, frame->term_offset,
                                                      datagram->payload, datagram->length)))) {
        rj_count_invalid_packet(&context->statistics);
        return;
    }
    /* A heartbeat may lie past padding that starts within reach, and may be all that tells of it.
     */
    int64_t position = rj_log_position(log, frame->term_id, frame->term_offset);
    int64_t reach = rj_align(rj_rx_image_reach(image), is_heartbeat ? log->term_length : 1);
    int64_t end = position + batch.span;
    if (rj_unlikely(position + batch.length > reach ||
                    (end > image->room && !find_room(image, end)))) {
        rj_rx_count(context, RJ_SYSTEM_OVER_RUNS, 1);
        return;
    }
    if (rj_unlikely(position < rj_max(0, image->status_position - log->term_length))) {
        rj_rx_count(context, RJ_SYSTEM_UNDER_RUNS, 1);
        return;
    }
    struct rj_rx_connection *connection =
        rj_rx_image_hear(images, image, transport, &datagram->source);
    int64_t high_water = image->high_water;
    int64_t filled = 0;
    if (rj_unlikely(is_heartbeat)) {
        on_heartbeat(images, image, connection, position, frame->flags);
    } else if (rj_likely(end > image->complete)) {
        image->heard_ns = context->now.ns;
        filled = store(images, image, datagram, position, end);
    } else if (position < image->status_position) {
        rj_rx_count(context, RJ_SYSTEM_UNDER_RUNS, 1);
    }
    /* Last, when subscribers can already read the data. A sender that has ended feeds nothing. */
    if (rj_unlikely(connection != NULL && connection->leg != NULL) &&
        !(is_heartbeat && (frame->flags & RJ_HEARTBEAT_FLAG_END) != 0)) {
        int64_t fresh = filled + rj_max(end - rj_max(position, high_water), 0);
        struct rj_rx_arrival arrival = {position, end, batch.length, rj_min(fresh, batch.length),
                                        .leads = !is_heartbeat && end > high_water};
        rj_rx_leg_note(&image->connections.legs, connection->leg, &arrival, context->now);
    }
}

void rj_rx_insert_resume(struct rj_rx_images *images, struct rj_rx_image *image)
{
    const struct rj_image_plan *plan = &image->plan;
    image->has_ended = image->is_deaf = rj_load_relaxed(&plan->link->ending) != RJ_IMAGE_FLOWING;
    image->high_water = plan->complete;
    if (plan->high_water > plan->complete && !image->has_ended) {
        open_gap(images->context, image, plan->high_water);
    }
    show_progress(images, image, image->has_ended ? plan->complete : plan->high_water);
    rj_rx_connections_resume(&image->connections, image->endpoint);
}
