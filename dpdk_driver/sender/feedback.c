#include "dpdk_driver/sender/feedback.h"

#include "dpdk_driver/messages/queues.h"
#include "dpdk_driver/protocol/intake.h"

/* One NAK draws at most so many of these, or of half terms if they are smaller. */
#define REPAIR_WINDOW (128 * 1024)

/* One control frame, who sent it, and what it is addressed to. */
struct feedback {
    union rj_wire_frame frame;
    const struct rj_datagram *datagram;
    struct rj_tx_context *context;
    struct rj_tx_destinations *destinations;
    struct rj_tx_publications *publications;
    struct rj_tx_endpoint *endpoint;
    const struct rj_socket *socket;
    struct rj_tx_publication *publication; /* NULL only for a status message */
    struct rj_tx_destination *destination; /* or NULL */
};

static struct rj_flow_control_report report_of(const struct rj_tx_publication *publication,
                                               const struct rj_status_frame *status)
{
    const struct rj_log *log = &publication->plan.log;
    int64_t position = rj_log_position(log, status->term_id, status->term_offset);
    return (struct rj_flow_control_report){
        .receiver_id = status->receiver_id,
        .position = position,
        .is_in_reach = publication->position - position <= log->term_length / 2,
        .window = status->window,
        .is_leaving = (status->header.flags & RJ_STATUS_FLAG_END) != 0,
        .has_group_tag = rj_status_has_group_tag(status),
        .group_tag = status->group_tag,
    };
}

/* The meter of the receiver that sent the frame, or NULL if it is not measured. */
static struct rj_tx_meter *meter_of(const struct feedback *feedback)
{
    struct rj_tx_publication *publication = feedback->publication;
    struct rj_tx_destination *destination = feedback->destination;
    if (!publication->plan.is_group) {
        return NULL;
    }
    const struct rj_address *address =
        destination != NULL ? &destination->route.remote : &feedback->datagram->source;
    struct rj_tx_speaker speaker = {
        .publication_id = publication->plan.id,
        .publication_meters = &publication->meters,
        .destination = destination != NULL ? &destination->meters : NULL,
        .address = address,
        .address_hash = rj_tx_address_hash(feedback->destinations, address),
        .path = destination != NULL ? destination->route.path : feedback->socket->path,
    };
    return rj_tx_meter_hear(&feedback->destinations->meters, &speaker);
}

static void measure_progress(const struct feedback *feedback, int64_t position)
{
    struct rj_tx_meter *meter = meter_of(feedback);
    if (meter != NULL) {
        meter->measure.destination.position = position;
        meter->measure.destination.lag_bytes =
            rj_max(feedback->publication->position - position, 0);
        rj_tx_meter_show(&feedback->destinations->meters, meter);
    }
}

static void measure_nak(const struct feedback *feedback, int64_t repair_bytes)
{
    struct rj_tx_meter *meter = meter_of(feedback);
    if (meter != NULL) {
        meter->measure.destination.naks++;
        meter->measure.destination.repairs += repair_bytes > 0;
        meter->measure.destination.repair_bytes += repair_bytes;
        rj_tx_meter_show(&feedback->destinations->meters, meter);
    }
}

static void on_setup_request(const struct feedback *feedback,
                             const struct rj_flow_control_report *report)
{
    struct rj_tx_publication *publication = feedback->publication;
    if (publication->position >= publication->end_position) {
        return;
    }
    if (feedback->endpoint->cast == RJ_CAST_RESPONSE) {
        rj_tx_group_point_at(feedback->context, &publication->response_group,
                             &publication->response, feedback->socket, &feedback->datagram->source);
    }
    rj_flow_control_on_join(&publication->flow, report, feedback->context->now.ns);
    /* Every receiver answers a SETUP, so telling all of each one that joins would be quadratic. */
    if (feedback->destination != NULL && feedback->endpoint->group.count > RJ_TX_FEW_DESTINATIONS) {
        struct rj_setup_frame setup = rj_tx_publication_setup(publication);
        rj_tx_destination_send(feedback->context, feedback->destination, &setup, sizeof(setup));
    } else {
        rj_tx_publication_hasten_setup(feedback->publications, publication);
    }
}

/* Has what was sent from `start` sent again, within its term and the bound on one request.
 * Returns the length of the repair that this starts, or 0. */
static int64_t request_repair(const struct feedback *feedback, int64_t start, int64_t length)
{
    struct rj_tx_publication *publication = feedback->publication;
    const struct rj_log *log = &publication->plan.log;
    if (start < rj_tx_publication_history(publication)) {
        return 0;
    }
    int64_t most =
        publication->plan.flow.retransmit_windows * rj_min(REPAIR_WINDOW, log->term_length / 2);
    length = rj_min(length, rj_min(rj_max(most, log->mtu), rj_log_term_remainder(log, start)));
    int64_t end = rj_min(start + length, publication->position);
    if (start >= end) {
        return 0;
    }
    int32_t count = feedback->endpoint->group.count;
    struct rj_repair_request request = {start, end, RJ_REPAIR_TO_ALL, count,
                                        publication->is_held_back};
    if (count > 1 && feedback->destination != NULL) {
        request.destination_id = feedback->destination->id;
    }
    enum rj_repair_outcome outcome =
        rj_repairs_request(&publication->repairs, request, feedback->context->now.ns);
    if (outcome == RJ_REPAIR_NO_SLOT) {
        rj_tx_count(feedback->context, RJ_SYSTEM_RETRANSMIT_OVERFLOWS, 1);
    }
    rj_tx_publication_wake(feedback->publications, publication);
    return outcome == RJ_REPAIR_TAKEN ? end - start : 0;
}

/* A stock receiver ignores all that is over half a term ahead of it, so it never learns what it
 * lacks. If the stream is waiting for one that far behind, it is repaired unasked. */
static void help_straggler(const struct feedback *feedback,
                           const struct rj_flow_control_report *report)
{
    struct rj_tx_publication *publication = feedback->publication;
    int64_t half_term = publication->plan.log.term_length / 2;
    bool is_waiting = publication->position >= publication->flow.limit;
    if (is_waiting && rj_tx_publication_bytes_end(publication) > report->position + half_term) {
        request_repair(feedback, report->position, half_term);
    }
}

static void on_progress(const struct feedback *feedback,
                        const struct rj_flow_control_report *report)
{
    struct rj_tx_publication *publication = feedback->publication;
    int64_t old_limit = publication->flow.limit;
    if (!rj_flow_control_on_status(&publication->flow, report, feedback->context->now.ns)) {
        rj_tx_count_refusal(feedback->context, "receivers", "ramjet.limit.receivers");
        return;
    }
    if (report->is_leaving) {
        rj_store_release(&publication->plan.link->has_receiver_ended, true);
    } else if (!publication->has_had_receiver) {
        publication->has_had_receiver = true;
        rj_tx_publication_hasten_heartbeat(feedback->context, publication);
    }
    if (rj_unlikely(!report->is_in_reach && !report->is_leaving)) {
        help_straggler(feedback, report);
    }
    rj_tx_publication_show_flow(publication);
    if (publication->flow.limit > old_limit) {
        rj_tx_publication_wake(feedback->publications, publication);
    }
}

/* A subscriber that merges streams can be ahead of this sender, but not by a whole term. */
static bool is_plausible(const struct rj_tx_publication *publication,
                         const struct rj_flow_control_report *report)
{
    int64_t term_length = publication->plan.log.term_length;
    return report->position >= publication->position - term_length &&
           report->position <= publication->position + term_length;
}

/* Under dynamic MDC any status message registers, even for a stream that is not here. */
static void register_receiver(struct feedback *feedback)
{
    if (feedback->destination == NULL && feedback->endpoint->cast == RJ_CAST_DYNAMIC) {
        feedback->destination =
            rj_tx_destination_learn(feedback->destinations, &feedback->endpoint->group,
                                    feedback->socket, &feedback->datagram->source);
        if (feedback->destination != NULL) {
            rj_tx_publications_greet(feedback->publications, feedback->endpoint);
        }
    }
}

/* A resumed response has no destination unless it had a live receiver. */
static void find_requester_again(const struct feedback *feedback)
{
    struct rj_tx_publication *publication = feedback->publication;
    if (feedback->endpoint->cast == RJ_CAST_RESPONSE && publication->response_group.count == 0 &&
        publication->plan.is_resumed) {
        rj_tx_group_point_at(feedback->context, &publication->response_group,
                             &publication->response, feedback->socket, &feedback->datagram->source);
    }
}

static void on_status(struct feedback *feedback)
{
    const struct rj_status_frame *status = &feedback->frame.status;
    struct rj_tx_publication *publication = feedback->publication;
    bool is_progress =
        publication != NULL && (status->header.flags & RJ_STATUS_FLAG_SEND_SETUP) == 0;
    struct rj_flow_control_report report = {0};
    rj_tx_count(feedback->context, RJ_SYSTEM_STATUS_MESSAGES_RECEIVED, 1);
    if (publication != NULL) {
        report = report_of(publication, status);
        report.source = &feedback->datagram->source;
    }
    if (is_progress && !is_plausible(publication, &report)) {
        rj_tx_count(feedback->context, RJ_SYSTEM_STATUS_MESSAGES_REJECTED, 1);
        return;
    }
    register_receiver(feedback);
    if (feedback->destination != NULL) {
        rj_tx_destination_hear(feedback->destinations, feedback->destination, status->receiver_id,
                               is_progress && !report.is_leaving);
    }
    if (is_progress) {
        find_requester_again(feedback);
        on_progress(feedback, &report);
        measure_progress(feedback, report.position);
    } else if (publication != NULL) {
        on_setup_request(feedback, &report);
    }
}

static void on_nak(const struct feedback *feedback, const struct rj_nak_frame *nak)
{
    struct rj_tx_publication *publication = feedback->publication;
    const struct rj_log *log = &publication->plan.log;
    if (!rj_term_offset_is_valid(nak->term_offset, log->term_length) || nak->length < 0) {
        rj_count_invalid_packet(&feedback->context->statistics);
        return;
    }
    rj_tx_count(feedback->context, RJ_SYSTEM_NAKS_RECEIVED, 1);
    rj_counter_add(publication->plan.counters.naks, 1);
    rj_tx_publication_be_wary(feedback->context, publication);
    int64_t start = rj_log_position(log, nak->term_id, nak->term_offset);
    measure_nak(feedback, request_repair(feedback, start, nak->length));
}

/* A probe that cannot be answered now is dropped: a late answer would mislead. */
static void on_rtt(const struct feedback *feedback, struct rj_rtt_frame probe)
{
    if ((probe.header.flags & RJ_RTT_FLAG_REPLY) == 0) {
        return;
    }
    probe.header = (struct rj_wire_header)RJ_WIRE_HEADER(RJ_FRAME_RTT, 0, sizeof(probe));
    probe.reception_delta_ns = 0;
    if (feedback->destination != NULL) {
        rj_tx_destination_send(feedback->context, feedback->destination, &probe, sizeof(probe));
    } else if (!rj_tx_cast_is_busy(&feedback->publication->cast)) {
        rj_tx_cast_control(feedback->context, &feedback->publication->cast, &probe, sizeof(probe));
    }
}

static void on_error(const struct feedback *feedback)
{
    const struct rj_error_frame *error = &feedback->frame.error;
    struct rj_tx_publication *publication = feedback->publication;
    rj_tx_count(feedback->context, RJ_SYSTEM_ERROR_FRAMES_RECEIVED, 1);
    if (!rj_flow_control_is_live(&publication->flow, error->receiver_id)) {
        return;
    }
    const struct rj_tx_destination *destination = feedback->destination;
    struct rj_conductor_message message = {
        .kind = RJ_CONDUCTOR_RECEIVER_ERROR,
        .id = publication->plan.id,
        .source = feedback->datagram->source,
        .error = {.frame = *error,
                  .destination_id = destination != NULL ? destination->reported_id : RJ_NO_TAG},
    };
    memcpy(message.error.text, feedback->datagram->payload + sizeof(*error),
           (size_t)error->text_length);
    /* The receiver stays live until the publishers can be told, so a repeat of the frame will do
     * it. */
    if (rj_tell_conductor(feedback->context->queues, &feedback->context->statistics, &message)) {
        rj_flow_control_drop(&publication->flow, error->receiver_id);
        rj_tx_publication_show_flow(publication);
    }
}

static void on_response_setup(const struct feedback *feedback)
{
    struct rj_conductor_message message = {
        .kind = RJ_CONDUCTOR_RESPONSE_SETUP,
        .id = feedback->publication->plan.id,
        .response_session_id = feedback->frame.response_setup.response_session_id,
    };
    rj_tell_conductor(feedback->context->queues, &feedback->context->statistics, &message);
}

/* The receiver's id, from the frames that have one. */
static const int64_t *receiver_id_of(const union rj_wire_frame *frame, int64_t *id)
{
    if (frame->header.type != RJ_FRAME_STATUS && frame->header.type != RJ_FRAME_ERROR) {
        return NULL;
    }
    *id = frame->header.type == RJ_FRAME_STATUS ? frame->status.receiver_id
                                                : frame->error.receiver_id;
    return id;
}

void rj_tx_feedback(const struct rj_tx_endpoints *endpoints,
                    struct rj_tx_publications *publications, const struct rj_datagram *datagram)
{
    struct rj_tx_context *context = publications->context;
    struct rj_tx_endpoint *endpoint =
        rj_tx_endpoint_find(endpoints, (int64_t)(datagram->tag / RJ_PATH_COUNT));
    if (endpoint == NULL) {
        return;
    }
    struct feedback feedback = {
        .datagram = datagram,
        .context = context,
        .destinations = endpoints->destinations,
        .publications = publications,
        .endpoint = endpoint,
        .socket = &endpoint->sockets[datagram->tag % RJ_PATH_COUNT],
    };
    const union rj_wire_frame *frame = &feedback.frame;
    /* The receiver may have attached a socket whose message has not reached the sender yet. */
    if (feedback.socket->local.port == 0 ||
        !rj_intake(&feedback.frame, datagram, context->loss, &context->statistics)) {
        return;
    }
    int64_t receiver_id;
    feedback.destination =
        rj_tx_destination_of(feedback.destinations, &endpoint->group, &datagram->source,
                             receiver_id_of(frame, &receiver_id));
    feedback.publication = rj_tx_publication_find(
        publications, endpoint->id, frame->feedback.session_id, frame->feedback.stream_id);
    if (frame->header.type == RJ_FRAME_STATUS) {
        on_status(&feedback);
    } else if (feedback.publication == NULL) {
        return;
    } else if (frame->header.type == RJ_FRAME_NAK) {
        on_nak(&feedback, &frame->nak);
    } else if (frame->header.type == RJ_FRAME_RTT) {
        on_rtt(&feedback, frame->rtt);
    } else if (frame->header.type == RJ_FRAME_ERROR) {
        on_error(&feedback);
    } else if (frame->header.type == RJ_FRAME_RESPONSE_SETUP) {
        on_response_setup(&feedback);
    }
}
