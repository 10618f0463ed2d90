#include "dpdk_driver/receiver/image.h"

#define STATUS_MESSAGES_PER_WINDOW 4
/* Nothing acknowledges a farewell, and without one the sender waits out a timeout. */
#define FAREWELLS 2
/* A stock unicast sender holds one request at a time, and any other restarts its retransmit delay.
 * So a first gap that has been asked for this often is the only one that is asked for again. */
#define NAKS_BEFORE_INSISTING 8

bool rj_rx_images_init(struct rj_rx_images *images, struct rj_rx_context *context,
                       struct rj_rx_transports *transports, const struct rj_limits *limits)
{
    images->context = context;
    rj_poll_set_init(&images->poll_set);
    return rj_pool_init(&images->pool, sizeof(struct rj_rx_image), limits->images) &&
           rj_rx_connection_store_init(&images->connections, transports, limits);
}

void rj_rx_images_destroy(struct rj_rx_images *images)
{
    rj_rx_connection_store_destroy(&images->connections);
    rj_pool_destroy(&images->pool);
}

static struct rj_nak_timing nak_timing_of(const struct rj_receiver_config *config,
                                          const struct rj_image_plan *plan)
{
    struct rj_nak_timing timing = {
        .is_group = plan->is_group,
        .delay_ns = plan->is_group ? config->nak_group_backoff_ns : plan->nak_delay_ns,
        .group_size = config->nak_group_size,
    };
    if (__builtin_mul_overflow(rj_max(timing.delay_ns, RJ_MICROSECOND), config->nak_retry_ratio,
                               &timing.retry_ns)) {
        timing.retry_ns = INT64_MAX;
    }
    return timing;
}

struct rj_rx_image *rj_rx_image_add(struct rj_rx_images *images, struct rj_rx_endpoint *endpoint,
                                    struct rj_rx_transport *transport,
                                    const struct rj_image_plan *plan)
{
    struct rj_rx_context *context = images->context;
    struct rj_rx_image *image = rj_pool_take(&images->pool);
    RJ_ASSERT(image != NULL);
    image->plan = *plan;
    image->endpoint = endpoint;
    image->high_water = plan->position;
    image->complete = plan->position;
    image->status_position = plan->position;
    image->end_position = -1;
    image->review_ns = endpoint->plan.is_multi_destination ? 0 : RJ_NEVER;
    image->heard_ns = context->now.ns;
    image->nak_timing = nak_timing_of(&context->config, plan);
    rj_congestion_init(&image->congestion, plan->congestion, &context->config.cubic, plan->window,
                       plan->log.mtu, context->now.ns);
    rj_rx_connections_init(&image->connections, &images->connections, &plan->log,
                           plan->counters.position->registration_id);
    rj_list_append(&endpoint->images, &image->link);
    rj_poll_set_add(&images->poll_set, &image->poll_set, context->now.ns);
    if (transport != NULL) {
        rj_rx_image_hear(images, image, transport, &plan->source);
    }
    return image;
}

struct rj_rx_connection *rj_rx_image_connect(struct rj_rx_images *images, struct rj_rx_image *image,
                                             struct rj_rx_transport *transport,
                                             const struct rj_address *source)
{
    bool is_new;
    struct rj_rx_connection *connection =
        rj_rx_connection_wake(&image->connections, transport, source, &is_new);
    /* Its sender may be waiting to hear of a receiver. */
    if (is_new) {
        image->wants_status = true;
        rj_poll_set_heat(&images->poll_set, &image->poll_set, images->context->now.ns);
    }
    return connection;
}

void rj_rx_image_on_setup(struct rj_rx_images *images, struct rj_rx_image *image,
                          struct rj_rx_transport *transport, const struct rj_address *source,
                          const struct rj_setup_frame *setup)
{
    /* A sender that counts its terms differently has another stream under the same ids. It must not
     * be answered, or it would send; it gets its own image when this one has ended. */
    if (!image->is_deaf && setup->initial_term_id == image->plan.log.initial_term_id &&
        setup->term_length == image->plan.log.term_length) {
        rj_rx_image_hear(images, image, transport, source);
        image->wants_status = true;
    }
}

void rj_rx_images_expect(struct rj_rx_transport *transport)
{
    RJ_LIST_EACH (image, &transport->endpoint->images, struct rj_rx_image, link) {
        rj_rx_connections_expect(&image->connections, transport);
    }
}

void rj_rx_images_follow(const struct rj_rx_transport *transport)
{
    RJ_LIST_EACH (image, &transport->endpoint->images, struct rj_rx_image, link) {
        rj_rx_connections_follow(&image->connections, transport);
    }
}

void rj_rx_images_drop(const struct rj_rx_transport *transport)
{
    RJ_LIST_EACH (image, &transport->endpoint->images, struct rj_rx_image, link) {
        rj_rx_connections_drop(&image->connections, transport);
        /* It may have been all that the end of the stream was waiting for. */
        image->timer_ns = 0;
    }
}

/* Returns how many went. */
static int tell_senders(struct rj_rx_image *image, const void *frame, int32_t length)
{
    /* A lone sender is never given up on while the image lives, nor is one that must hear of a
     * rejection. */
    bool is_to_all = !image->endpoint->plan.is_multi_destination || image->is_deaf;
    return rj_rx_connections_send(&image->connections, is_to_all, frame, length);
}

static void send_rejection(struct rj_rx_context *context, struct rj_rx_image *image)
{
    const struct rj_rx_endpoint *endpoint = image->endpoint;
    struct {
        struct rj_error_frame frame;
        char text[RJ_ERROR_TEXT_MAX];
    } error;
    size_t text_length = strnlen(image->rejection, RJ_ERROR_TEXT_MAX);
    error.frame = (struct rj_error_frame){
        .header = RJ_WIRE_HEADER(RJ_FRAME_ERROR,
                                 endpoint->plan.has_group_tag ? RJ_ERROR_FLAG_GROUP_TAG : 0,
                                 sizeof(error.frame) + text_length),
        .session_id = image->plan.log.session_id,
        .stream_id = image->plan.log.stream_id,
        .receiver_id = endpoint->plan.receiver_id,
        .group_tag = endpoint->plan.group_tag,
        .code = RJ_FAULT_IMAGE_REJECTED,
        .text_length = (int32_t)text_length,
    };
    memcpy(error.text, image->rejection, text_length);
    rj_rx_count(context, RJ_SYSTEM_ERROR_FRAMES_SENT,
                tell_senders(image, &error, error.frame.header.length));
}

static void send_response_setup(struct rj_rx_image *image)
{
    struct rj_response_setup_frame setup = {
        .header = RJ_WIRE_HEADER(RJ_FRAME_RESPONSE_SETUP, 0, sizeof(setup)),
        .session_id = image->plan.log.session_id,
        .stream_id = image->plan.log.stream_id,
        .response_session_id = image->response_session_id,
    };
    tell_senders(image, &setup, sizeof(setup));
}

static void adopt_window(struct rj_rx_image *image)
{
    /* Pairs with the conductor's release, which follows its cleaning of the log. */
    image->status_position =
        rj_max(image->status_position, rj_load_acquire(&image->plan.link->consumed));
    image->status_window = image->congestion.window;
    int64_t edge = image->status_position + image->status_window;
    if (edge != image->edges[0]) {
        memmove(&image->edges[1], &image->edges[0], sizeof(image->edges) - sizeof(image->edges[0]));
        image->edges[0] = edge;
    }
    if (image->plan.counters.window != NULL) {
        rj_counter_set(image->plan.counters.window, image->status_window);
        rj_counter_set(image->plan.counters.rtt, image->congestion.rtt_ns);
    }
}

static void send_status(struct rj_rx_context *context, struct rj_rx_image *image)
{
    const struct rj_log *log = &image->plan.log;
    adopt_window(image);
    image->wants_status = false;
    if (image->rejection != NULL) {
        send_rejection(context, image);
        return;
    }
    struct rj_status_frame status =
        rj_rx_status_frame(image->endpoint, log->session_id, log->stream_id,
                           image->has_ended ? RJ_STATUS_FLAG_END : 0);
    /* A stock sender discards a position over half a term behind its own, and padding can take it
     * that far. The edge of the window stays where it is. */
    int64_t lead =
        rj_min(rj_max(image->complete - rj_rx_image_reach(image), 0), image->status_window);
    status.term_id = rj_log_term_id(log, image->status_position + lead);
    status.term_offset = rj_log_term_offset(log, image->status_position + lead);
    status.window = image->status_window - (int32_t)lead;
    rj_rx_count(context, RJ_SYSTEM_STATUS_MESSAGES_SENT,
                tell_senders(image, &status, status.header.length));
}

/* A NAK names part of one term, and nothing that would be turned away. */
static void send_naks(struct rj_rx_context *context, struct rj_rx_image *image,
                      const struct rj_gap *gap)
{
    const struct rj_log *log = &image->plan.log;
    int64_t end = rj_min(gap->end, rj_rx_image_reach(image));
    if (gap->naks >= NAKS_BEFORE_INSISTING) {
        end = rj_min(end, gap->start + rj_log_term_remainder(log, gap->start));
    }
    for (int64_t start = gap->start; start < end; start += rj_log_term_remainder(log, start)) {
        struct rj_nak_frame nak = {
            .header = RJ_WIRE_HEADER(RJ_FRAME_NAK, 0, sizeof(nak)),
            .session_id = log->session_id,
            .stream_id = log->stream_id,
            .term_id = rj_log_term_id(log, start),
            .term_offset = rj_log_term_offset(log, start),
            .length = (int32_t)rj_min(end - start, rj_log_term_remainder(log, start)),
        };
        int sent = tell_senders(image, &nak, sizeof(nak));
        rj_rx_count(context, RJ_SYSTEM_NAKS_SENT, sent);
        rj_counter_add(image->plan.counters.naks, sent);
    }
}

/* Returns when the next NAK is due. */
static int64_t ask_for_gaps(struct rj_rx_context *context, struct rj_rx_image *image)
{
    int64_t next_ns = RJ_NEVER;
    for (int32_t index = 0; index < image->gaps.count; index++) {
        struct rj_gap *gap = &image->gaps.gaps[index];
        if (index > 0 && gap->naks > 0 && image->gaps.gaps[0].naks >= NAKS_BEFORE_INSISTING) {
            continue;
        }
        if (context->now.ns >= gap->nak_ns) {
            send_naks(context, image, gap);
            gap->naks += gap->naks < INT32_MAX;
            gap->nak_ns = rj_after(context->now.ns,
                                   rj_nak_delay(&image->nak_timing, gap->naks, &context->random));
        }
        next_ns = rj_min(next_ns, gap->nak_ns);
    }
    return next_ns;
}

/* Clients are shown the end as soon as it is known, while repairs may still be on their way. */
static enum rj_image_ending find_ending(struct rj_rx_context *context, struct rj_rx_image *image)
{
    struct rj_log_metadata *metadata = image->plan.log.metadata;
    /* Data past the furthest end came from a sender that then fell silent: that is no clean end. */
    if (image->end_position >= image->high_water &&
        rj_rx_connections_have_ended(&image->connections)) {
        rj_store_relaxed(&metadata->is_revoked, image->is_revoked);
        rj_store_release(&metadata->end_position, image->end_position);
        if (image->is_revoked) {
            rj_rx_count(context, RJ_SYSTEM_IMAGES_REVOKED, 1);
            return RJ_IMAGE_REVOKED;
        }
        if (image->complete >= image->high_water) {
            return RJ_IMAGE_COMPLETE;
        }
    }
    bool is_silent = context->now.ns - image->heard_ns > context->config.image_liveness_ns;
    return is_silent ? RJ_IMAGE_TIMED_OUT : RJ_IMAGE_FLOWING;
}

static void review_legs(const struct rj_rx_context *context, struct rj_rx_image *image)
{
    struct rj_rx_connections *connections = &image->connections;
    image->review_ns = context->now.ns + RJ_LEG_REVIEW_INTERVAL_NS;
    image->endpoint->flowing_reviews +=
        rj_rx_legs_review(&connections->store->transports->legs, &connections->legs);
}

static void run_timers(struct rj_rx_context *context, struct rj_rx_image *image)
{
    int64_t now_ns = context->now.ns;
    enum rj_image_ending ending = image->has_ended ? RJ_IMAGE_FLOWING : find_ending(context, image);
    if (ending != RJ_IMAGE_FLOWING) {
        image->has_ended = true;
        image->is_deaf = true;
        image->wants_status = true;
        rj_store_release(&image->plan.link->ending, (int32_t)ending);
    }
    if (now_ns >= image->status_ns) {
        image->status_ns = rj_after(now_ns, context->config.status_interval_ns);
        image->wants_status = true;
        rj_rx_connections_review(&image->connections);
        if (image->wants_response && !image->is_deaf) {
            send_response_setup(image);
        }
    }
    if (now_ns >= image->review_ns) {
        review_legs(context, image);
    }
    image->timer_ns = rj_min(rj_min(image->status_ns, image->review_ns),
                             image->is_deaf ? RJ_NEVER : ask_for_gaps(context, image));
}

static void run_congestion_control(struct rj_rx_context *context, struct rj_rx_image *image)
{
    rj_congestion_update(&image->congestion, context->now.ns);
    image->wants_status |= image->congestion.window != image->status_window;
    if (rj_congestion_take_probe(&image->congestion, context->now.ns)) {
        struct rj_rtt_frame probe = {
            .header = RJ_WIRE_HEADER(RJ_FRAME_RTT, RJ_RTT_FLAG_REPLY, sizeof(probe)),
            .session_id = image->plan.log.session_id,
            .stream_id = image->plan.log.stream_id,
            .echo_ns = context->now.ns,
            .receiver_id = image->endpoint->plan.receiver_id,
        };
        tell_senders(image, &probe, sizeof(probe));
    }
}

static int visit(void *owner, struct rj_poll_set_entry *entry)
{
    struct rj_rx_context *context = owner;
    struct rj_rx_image *image = RJ_CONTAINER(entry, struct rj_rx_image, poll_set);
    if (rj_unlikely(context->now.ns >= image->timer_ns)) {
        run_timers(context, image);
    }
    if (rj_unlikely(image->plan.congestion == RJ_CONGESTION_CUBIC && !image->is_deaf)) {
        run_congestion_control(context, image);
    }
    int64_t progress = rj_load_relaxed(&image->plan.link->consumed) - image->status_position;
    bool has_moved_on = progress > image->status_window / STATUS_MESSAGES_PER_WINDOW;
    if (has_moved_on || image->wants_status) {
        send_status(context, image);
    }
    return has_moved_on;
}

int rj_rx_images_work(struct rj_rx_images *images)
{
    struct rj_rx_context *context = images->context;
    const struct rj_poll_set_pace pace = {.pass_ns = 1024, .cold_visit_ns = 8192};
    return rj_poll_set_pass(&images->poll_set, pace, context->now.ns, visit, context);
}

void rj_rx_image_reject(struct rj_rx_context *context, struct rj_rx_image *image,
                        const char *reason)
{
    /* A sender only listens to a receiver that it knows, so it must have had a status message. */
    if (image->wants_status) {
        send_status(context, image);
    }
    image->rejection = reason;
    image->is_deaf = true;
    send_status(context, image);
}

void rj_rx_image_set_response(struct rj_rx_image *image, bool is_wanted, int32_t session_id)
{
    if (is_wanted) {
        image->wants_response = true;
        image->response_session_id = session_id;
        send_response_setup(image);
    } else if (session_id == image->response_session_id) {
        /* Otherwise a later response stream has taken this one's place. */
        image->wants_response = false;
    }
}

void rj_rx_image_on_rtt(struct rj_rx_context *context, struct rj_rx_image *image,
                        struct rj_rtt_frame probe)
{
    int64_t receiver_id = image->endpoint->plan.receiver_id;
    int64_t now_ns = context->now.ns;
    if (probe.receiver_id != 0 && probe.receiver_id != receiver_id) {
        return;
    }
    if ((probe.header.flags & RJ_RTT_FLAG_REPLY) != 0) {
        probe.header = (struct rj_wire_header)RJ_WIRE_HEADER(RJ_FRAME_RTT, 0, sizeof(probe));
        probe.reception_delta_ns = 0;
        probe.receiver_id = receiver_id;
        tell_senders(image, &probe, sizeof(probe));
    } else if (probe.echo_ns > 0 && probe.echo_ns <= now_ns && probe.reception_delta_ns >= 0) {
        rj_congestion_on_rtt(&image->congestion, now_ns - probe.echo_ns - probe.reception_delta_ns,
                             now_ns);
    }
}

void rj_rx_image_remove(struct rj_rx_images *images, struct rj_rx_image *image)
{
    struct rj_rx_context *context = images->context;
    if (!image->has_ended) {
        image->has_ended = true;
        for (int count = 0; count < FAREWELLS; count++) {
            send_status(context, image);
        }
    }
    rj_rx_connections_clear(&image->connections);
    rj_list_remove(&image->link);
    rj_poll_set_remove(&images->poll_set, &image->poll_set);
    rj_pool_give(&images->pool, image);
}
