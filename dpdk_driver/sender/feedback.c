#include "dpdk_driver/sender/feedback.h"

#include "dpdk_driver/protocol/intake.h"
#include "dpdk_driver/sender/endpoint.h"
#include "dpdk_driver/sender/publication.h"

/* One NAK draws at most so many of these, or of half terms if they are smaller. */
#define REPAIR_WINDOW (128 * 1024)

/* One control frame, and what it is addressed to. */
struct feedback {
    union rj_wire_frame frame;
    const struct rj_datagram *datagram;
    int32_t path;
    struct rj_tx_endpoint *endpoint;
    struct rj_tx_publication *publication; /* or NULL */
};

void rj_tx_greet_destination(struct rj_sender *sender, struct rj_tx_endpoint *endpoint)
{
    RJ_LIST_EACH (publication, &endpoint->publications, struct rj_tx_publication, link) {
        if (!publication->has_had_receiver) {
            rj_tx_publication_hasten_setup(sender, publication);
        }
    }
}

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

static void on_setup_request(struct rj_sender *sender, const struct feedback *feedback,
                             const struct rj_flow_control_report *report)
{
    struct rj_tx_publication *publication = feedback->publication;
    if (publication->position >= publication->end_position) {
        return;
    }
    if (feedback->endpoint->cast == RJ_CAST_RESPONSE) {
        struct rj_tx_destination *response = &publication->response;
        rj_udp_route_init(sender->agent, &response->route,
                          &feedback->endpoint->sockets[feedback->path],
                          &feedback->datagram->source);
        if (!response->has_address) {
            response->has_address = true;
            rj_list_append(&publication->response_destinations, &response->link);
        }
    }
    rj_flow_control_on_join(&publication->flow, report, sender->now.ns);
    rj_tx_publication_hasten_setup(sender, publication);
}

/* Has what was sent from `start` sent again, within its term and the bound on one request. */
static void request_repair(struct rj_sender *sender, struct rj_tx_publication *publication,
                           int64_t start, int64_t length)
{
    const struct rj_log *log = &publication->plan.log;
    if (start < rj_tx_publication_history(publication)) {
        return;
    }
    int64_t most =
        publication->plan.flow.retransmit_windows * rj_min(REPAIR_WINDOW, log->term_length / 2);
    length = rj_min(length, rj_min(rj_max(most, log->mtu), rj_log_term_remainder(log, start)));
    int64_t end = rj_min(start + length, publication->position);
    if (start >= end) {
        return;
    }
    if (rj_repairs_request(&publication->repairs, start, end, sender->now.ns) ==
        RJ_REPAIR_NO_SLOT) {
        rj_sender_count(sender, RJ_SYSTEM_RETRANSMIT_OVERFLOWS, 1);
    }
    rj_poll_set_heat(&sender->poll_set, &publication->poll_set, sender->now.ns);
}

/* A stock receiver ignores all that is over half a term ahead of it, so it never learns what it
 * lacks. If the stream is waiting for one that far behind, it is repaired unasked. */
static void help_straggler(struct rj_sender *sender, struct rj_tx_publication *publication,
                           const struct rj_flow_control_report *report)
{
    int64_t half_term = publication->plan.log.term_length / 2;
    bool is_waiting = publication->position >= publication->flow.limit;
    if (is_waiting && rj_tx_publication_bytes_end(publication) > report->position + half_term) {
        request_repair(sender, publication, report->position, half_term);
    }
}

static void on_progress(struct rj_sender *sender, struct rj_tx_publication *publication,
                        const struct rj_flow_control_report *report)
{
    int64_t old_limit = publication->flow.limit;
    if (!rj_flow_control_on_status(&publication->flow, report, sender->now.ns)) {
        rj_counter_add_shared(&sender->statistics.driver[RJ_DRIVER_LIMIT_REFUSALS], 1);
        rj_net_warn_of_limit(sender->agent, "receivers", "ramjet.limit.receivers");
        return;
    }
    if (report->is_leaving) {
        rj_store_release(&publication->plan.link->has_receiver_ended, true);
    } else if (!publication->has_had_receiver) {
        publication->has_had_receiver = true;
        rj_tx_publication_hasten_heartbeat(sender, publication);
    }
    if (rj_unlikely(!report->is_in_reach && !report->is_leaving)) {
        help_straggler(sender, publication, report);
    }
    rj_tx_publication_show_flow(publication);
    if (publication->flow.limit > old_limit) {
        rj_poll_set_heat(&sender->poll_set, &publication->poll_set, sender->now.ns);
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

static void on_status(struct rj_sender *sender, const struct feedback *feedback)
{
    const struct rj_status_frame *status = &feedback->frame.status;
    struct rj_tx_publication *publication = feedback->publication;
    bool asks_for_setup = (status->header.flags & RJ_STATUS_FLAG_SEND_SETUP) != 0;
    rj_sender_count(sender, RJ_SYSTEM_STATUS_MESSAGES_RECEIVED, 1);
    if (publication != NULL) {
        struct rj_flow_control_report report = report_of(publication, status);
        report.source = &feedback->datagram->source;
        if (asks_for_setup) {
            on_setup_request(sender, feedback, &report);
        } else if (is_plausible(publication, &report)) {
            on_progress(sender, publication, &report);
        } else {
            rj_sender_count(sender, RJ_SYSTEM_STATUS_MESSAGES_REJECTED, 1);
            return;
        }
    }
    /* Under dynamic MDC any status message registers, even for a stream that is not here. */
    if (rj_tx_endpoint_hear(sender, feedback->endpoint, feedback->path, &feedback->datagram->source,
                            status->receiver_id)) {
        rj_tx_greet_destination(sender, feedback->endpoint);
    }
}

static void on_nak(struct rj_sender *sender, struct rj_tx_publication *publication,
                   const struct rj_nak_frame *nak)
{
    const struct rj_log *log = &publication->plan.log;
    if (!rj_term_offset_is_valid(nak->term_offset, log->term_length) || nak->length < 0) {
        rj_count_invalid_packet(&sender->statistics);
        return;
    }
    rj_sender_count(sender, RJ_SYSTEM_NAKS_RECEIVED, 1);
    rj_counter_add(publication->plan.counters.naks, 1);
    request_repair(sender, publication, rj_log_position(log, nak->term_id, nak->term_offset),
                   nak->length);
}

static void on_rtt(struct rj_sender *sender, struct rj_tx_publication *publication,
                   struct rj_rtt_frame probe)
{
    if ((probe.header.flags & RJ_RTT_FLAG_REPLY) != 0) {
        probe.header = (struct rj_wire_header)RJ_WIRE_HEADER(RJ_FRAME_RTT, 0, sizeof(probe));
        probe.reception_delta_ns = 0;
        rj_tx_publication_cast(sender, publication, &probe, sizeof(probe));
    }
}

static void on_error(struct rj_sender *sender, const struct feedback *feedback)
{
    const struct rj_error_frame *error = &feedback->frame.error;
    struct rj_tx_publication *publication = feedback->publication;
    rj_sender_count(sender, RJ_SYSTEM_ERROR_FRAMES_RECEIVED, 1);
    if (!rj_flow_control_is_live(&publication->flow, error->receiver_id)) {
        return;
    }
    const struct rj_address *source = &feedback->datagram->source;
    const struct rj_tx_destination *destination =
        rj_tx_destination_of(feedback->endpoint, source, error->receiver_id);
    struct rj_conductor_message message = {
        .kind = RJ_CONDUCTOR_RECEIVER_ERROR,
        .id = publication->plan.id,
        .source = *source,
        .error = {.frame = *error,
                  .destination_id = destination != NULL ? destination->reported_id : RJ_NO_TAG},
    };
    memcpy(message.error.text, feedback->datagram->payload + sizeof(*error),
           (size_t)error->text_length);
    /* The receiver stays live until the publishers can be told, so a repeat of the frame will do
     * it. */
    if (rj_tell_conductor(sender->queues, &sender->statistics, &message)) {
        rj_flow_control_drop(&publication->flow, error->receiver_id);
        rj_tx_publication_show_flow(publication);
    }
}

static void on_response_setup(struct rj_sender *sender, const struct feedback *feedback)
{
    struct rj_conductor_message message = {
        .kind = RJ_CONDUCTOR_RESPONSE_SETUP,
        .id = feedback->publication->plan.id,
        .response_session_id = feedback->frame.response_setup.response_session_id,
    };
    rj_tell_conductor(sender->queues, &sender->statistics, &message);
}

void rj_tx_feedback(struct rj_sender *sender, const struct rj_datagram *datagram)
{
    struct feedback feedback = {.datagram = datagram,
                                .path = (int32_t)(datagram->tag % RJ_PATH_COUNT)};
    const union rj_wire_frame *frame = &feedback.frame;
    int64_t endpoint_id = (int64_t)(datagram->tag / RJ_PATH_COUNT);
    feedback.endpoint = rj_table_get(sender->endpoints_by_id, rj_id_key(endpoint_id));
    /* The receiver may have attached a socket whose order has not reached the sender yet. */
    if (feedback.endpoint == NULL || feedback.endpoint->sockets[feedback.path].local.port == 0 ||
        !rj_intake(&feedback.frame, datagram, sender->loss, &sender->statistics)) {
        return;
    }
    feedback.publication = rj_table_get(
        sender->publications_by_stream,
        rj_stream_key(endpoint_id, frame->feedback.session_id, frame->feedback.stream_id));
    if (frame->header.type == RJ_FRAME_STATUS) {
        on_status(sender, &feedback);
    } else if (feedback.publication == NULL) {
        return;
    } else if (frame->header.type == RJ_FRAME_NAK) {
        on_nak(sender, feedback.publication, &frame->nak);
    } else if (frame->header.type == RJ_FRAME_RTT) {
        on_rtt(sender, feedback.publication, frame->rtt);
    } else if (frame->header.type == RJ_FRAME_ERROR) {
        on_error(sender, &feedback);
    } else if (frame->header.type == RJ_FRAME_RESPONSE_SETUP) {
        on_response_setup(sender, &feedback);
    }
}
