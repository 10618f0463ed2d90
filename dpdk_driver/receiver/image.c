#include "dpdk_driver/receiver/image.h"

#include "dpdk_driver/receiver/connection.h"

#define STATUS_MESSAGES_PER_WINDOW 4
/* Nothing acknowledges a farewell, and without one the sender waits out a timeout. */
#define FAREWELLS 2
/* A stock unicast sender holds one request at a time, and any other restarts its retransmit delay.
 * So a first gap that has been asked for this often is the only one that is asked for again. */
#define NAKS_BEFORE_INSISTING 8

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

void rj_rx_image_add(struct rj_receiver *receiver, struct rj_rx_endpoint *endpoint,
                     struct rj_rx_session *session, const struct rj_image_plan *plan)
{
    struct rj_rx_image *image = rj_pool_take(&receiver->image_pool);
    image->plan = *plan;
    image->endpoint = endpoint;
    image->high_water = plan->position;
    image->complete = plan->position;
    image->status_position = plan->position;
    image->end_position = -1;
    image->heard_ns = receiver->now.ns;
    image->nak_timing = nak_timing_of(&receiver->config, plan);
    rj_congestion_init(&image->congestion, plan->congestion, &receiver->config.cubic, plan->window,
                       plan->log.mtu, receiver->now.ns);
    rj_list_init(&image->connections);
    rj_poll_set_add(&receiver->poll_set, &image->poll_set, receiver->now.ns);
    session->image = image;

    struct rj_rx_transport *transport =
        rj_table_get(receiver->transports_by_id, rj_id_key(plan->transport_id));
    if (transport != NULL) {
        rj_rx_connection_hear(receiver, image, transport, &plan->source);
    }
}

static void send_rejection(struct rj_receiver *receiver, struct rj_rx_image *image)
{
    const struct rj_rx_endpoint *endpoint = image->endpoint;
    struct {
        struct rj_error_frame frame;
        char text[RJ_ERROR_TEXT_MAX];
    } error;
    size_t text_length = strnlen(image->rejection, RJ_ERROR_TEXT_MAX);
    error.frame = (struct rj_error_frame){
        .header =
            RJ_WIRE_HEADER(RJ_FRAME_ERROR, endpoint->has_group_tag ? RJ_ERROR_FLAG_GROUP_TAG : 0,
                           sizeof(error.frame) + text_length),
        .session_id = image->plan.log.session_id,
        .stream_id = image->plan.log.stream_id,
        .receiver_id = endpoint->receiver_id,
        .group_tag = endpoint->group_tag,
        .code = RJ_FAULT_IMAGE_REJECTED,
        .text_length = (int32_t)text_length,
    };
    memcpy(error.text, image->rejection, text_length);
    rj_receiver_count(receiver, RJ_SYSTEM_ERROR_FRAMES_SENT,
                      rj_rx_connections_send(receiver, image, &error, error.frame.header.length));
}

static void send_response_setup(struct rj_receiver *receiver, struct rj_rx_image *image)
{
    struct rj_response_setup_frame setup = {
        .header = RJ_WIRE_HEADER(RJ_FRAME_RESPONSE_SETUP, 0, sizeof(setup)),
        .session_id = image->plan.log.session_id,
        .stream_id = image->plan.log.stream_id,
        .response_session_id = image->response_session_id,
    };
    rj_rx_connections_send(receiver, image, &setup, sizeof(setup));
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

static void send_status(struct rj_receiver *receiver, struct rj_rx_image *image)
{
    const struct rj_log *log = &image->plan.log;
    adopt_window(image);
    image->wants_status = false;
    if (image->rejection != NULL) {
        send_rejection(receiver, image);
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
    rj_receiver_count(receiver, RJ_SYSTEM_STATUS_MESSAGES_SENT,
                      rj_rx_connections_send(receiver, image, &status, status.header.length));
}

/* A NAK names part of one term, and nothing that would be turned away. */
static void send_naks(struct rj_receiver *receiver, struct rj_rx_image *image,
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
        int sent = rj_rx_connections_send(receiver, image, &nak, sizeof(nak));
        rj_receiver_count(receiver, RJ_SYSTEM_NAKS_SENT, sent);
        rj_counter_add(image->plan.counters.naks, sent);
    }
}

/* Returns when the next NAK is due. */
static int64_t ask_for_gaps(struct rj_receiver *receiver, struct rj_rx_image *image)
{
    int64_t next_ns = RJ_NEVER;
    for (int32_t index = 0; index < image->gaps.count; index++) {
        struct rj_gap *gap = &image->gaps.gaps[index];
        if (index > 0 && gap->naks > 0 && image->gaps.gaps[0].naks >= NAKS_BEFORE_INSISTING) {
            continue;
        }
        if (receiver->now.ns >= gap->nak_ns) {
            send_naks(receiver, image, gap);
            gap->naks += gap->naks < INT32_MAX;
            gap->nak_ns = rj_after(receiver->now.ns,
                                   rj_nak_delay(&image->nak_timing, gap->naks, &receiver->random));
        }
        next_ns = rj_min(next_ns, gap->nak_ns);
    }
    return next_ns;
}

/* Clients are shown the end as soon as it is known, while repairs may still be on their way. */
static enum rj_image_ending find_ending(struct rj_receiver *receiver, struct rj_rx_image *image)
{
    struct rj_log_metadata *metadata = image->plan.log.metadata;
    /* Data past the furthest end came from a sender that then fell silent: that is no clean end. */
    if (image->end_position >= image->high_water && rj_rx_connections_have_ended(receiver, image)) {
        rj_store_relaxed(&metadata->is_revoked, image->is_revoked);
        rj_store_release(&metadata->end_position, image->end_position);
        if (image->is_revoked) {
            rj_receiver_count(receiver, RJ_SYSTEM_IMAGES_REVOKED, 1);
            return RJ_IMAGE_REVOKED;
        }
        if (image->complete >= image->high_water) {
            return RJ_IMAGE_COMPLETE;
        }
    }
    bool is_silent = receiver->now.ns - image->heard_ns > receiver->config.image_liveness_ns;
    return is_silent ? RJ_IMAGE_TIMED_OUT : RJ_IMAGE_FLOWING;
}

static void run_timers(struct rj_receiver *receiver, struct rj_rx_image *image)
{
    int64_t now_ns = receiver->now.ns;
    enum rj_image_ending ending =
        image->has_ended ? RJ_IMAGE_FLOWING : find_ending(receiver, image);
    if (ending != RJ_IMAGE_FLOWING) {
        image->has_ended = true;
        image->is_deaf = true;
        image->wants_status = true;
        rj_store_release(&image->plan.link->ending, (int32_t)ending);
    }
    if (now_ns >= image->status_ns) {
        image->status_ns = rj_after(now_ns, receiver->config.status_interval_ns);
        image->wants_status = true;
        rj_rx_connections_show(receiver, image);
        if (image->wants_response && !image->is_deaf) {
            send_response_setup(receiver, image);
        }
    }
    image->timer_ns =
        image->is_deaf ? image->status_ns : rj_min(image->status_ns, ask_for_gaps(receiver, image));
}

static void run_congestion_control(struct rj_receiver *receiver, struct rj_rx_image *image)
{
    rj_congestion_update(&image->congestion, receiver->now.ns);
    image->wants_status |= image->congestion.window != image->status_window;
    if (rj_congestion_take_probe(&image->congestion, receiver->now.ns)) {
        struct rj_rtt_frame probe = {
            .header = RJ_WIRE_HEADER(RJ_FRAME_RTT, RJ_RTT_FLAG_REPLY, sizeof(probe)),
            .session_id = image->plan.log.session_id,
            .stream_id = image->plan.log.stream_id,
            .echo_ns = receiver->now.ns,
            .receiver_id = image->endpoint->receiver_id,
        };
        rj_rx_connections_send(receiver, image, &probe, sizeof(probe));
    }
}

static int visit(void *context, struct rj_poll_set_entry *entry)
{
    struct rj_receiver *receiver = context;
    struct rj_rx_image *image = RJ_CONTAINER(entry, struct rj_rx_image, poll_set);
    if (rj_unlikely(receiver->now.ns >= image->timer_ns)) {
        run_timers(receiver, image);
    }
    if (rj_unlikely(image->plan.congestion == RJ_CONGESTION_CUBIC && !image->is_deaf)) {
        run_congestion_control(receiver, image);
    }
    int64_t progress = rj_load_relaxed(&image->plan.link->consumed) - image->status_position;
    bool has_moved_on = progress > image->status_window / STATUS_MESSAGES_PER_WINDOW;
    if (has_moved_on || image->wants_status) {
        send_status(receiver, image);
    }
    return has_moved_on;
}

int rj_rx_images_work(struct rj_receiver *receiver)
{
    const struct rj_poll_set_pace pace = {.pass_ns = 1024, .cold_visit_ns = 2048};
    return rj_poll_set_pass(&receiver->poll_set, pace, receiver->now.ns, visit, receiver);
}

void rj_rx_image_reject(struct rj_receiver *receiver, struct rj_rx_image *image, const char *reason)
{
    /* A sender only listens to a receiver that it knows, so it must have had a status message. */
    if (image->wants_status) {
        send_status(receiver, image);
    }
    image->rejection = reason;
    image->is_deaf = true;
    send_status(receiver, image);
}

void rj_rx_image_set_response(struct rj_receiver *receiver, struct rj_rx_image *image,
                              bool is_wanted, int32_t session_id)
{
    if (is_wanted) {
        image->wants_response = true;
        image->response_session_id = session_id;
        send_response_setup(receiver, image);
    } else if (session_id == image->response_session_id) {
        /* Otherwise a later response stream has taken this one's place. */
        image->wants_response = false;
    }
}

void rj_rx_image_on_rtt(struct rj_receiver *receiver, struct rj_rx_image *image,
                        struct rj_rtt_frame probe)
{
    int64_t receiver_id = image->endpoint->receiver_id;
    int64_t now_ns = receiver->now.ns;
    if (probe.receiver_id != 0 && probe.receiver_id != receiver_id) {
        return;
    }
    if ((probe.header.flags & RJ_RTT_FLAG_REPLY) != 0) {
        probe.header = (struct rj_wire_header)RJ_WIRE_HEADER(RJ_FRAME_RTT, 0, sizeof(probe));
        probe.reception_delta_ns = 0;
        probe.receiver_id = receiver_id;
        rj_rx_connections_send(receiver, image, &probe, sizeof(probe));
    } else if (probe.echo_ns > 0 && probe.echo_ns <= now_ns && probe.reception_delta_ns >= 0) {
        rj_congestion_on_rtt(&image->congestion, now_ns - probe.echo_ns - probe.reception_delta_ns,
                             now_ns);
    }
}

void rj_rx_image_remove(struct rj_receiver *receiver, struct rj_rx_session *session)
{
    struct rj_rx_image *image = session->image;
    if (!image->has_ended) {
        image->has_ended = true;
        for (int count = 0; count < FAREWELLS; count++) {
            send_status(receiver, image);
        }
    }
    RJ_LIST_EACH (connection, &image->connections, struct rj_rx_connection, link) {
        rj_rx_connection_remove(receiver, image, connection);
    }
    rj_poll_set_remove(&receiver->poll_set, &image->poll_set);
    rj_pool_give(&receiver->image_pool, image);
    session->image = NULL;
}
