#include "dpdk_driver/sender/sender.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/messages/queues.h"
#include "dpdk_driver/sender/feedback.h"
#include "dpdk_driver/sender/poll.h"
#include "dpdk_driver/sender/schedule.h"

struct rj_sender {
    struct rj_tx_context context;
    struct rj_tx_publications publications;
    struct rj_tx_destinations destinations;
    struct rj_tx_endpoints endpoints;
    int64_t extras_ns; /* when do_extras() is due */
    struct rj_tx_schedule schedule;
};

struct rj_sender *rj_sender_create(const struct rj_sender_parts *parts)
{
    struct rj_sender *sender = rj_allocate_lines(sizeof(*sender));
    if (sender == NULL) {
        return NULL;
    }
    sender->context = (struct rj_tx_context){
        .agent = parts->agent,
        .queues = parts->queues,
        .statistics = parts->statistics,
        .measures = parts->measures,
        .loss = rj_loss_filter_create(&parts->loss),
        .config = parts->config,
    };
    if ((sender->context.loss == NULL && rj_loss_is_on(&parts->loss)) ||
        !rj_tx_destinations_init(&sender->destinations, &sender->context, &parts->limits,
                                 parts->seed) ||
        !rj_tx_endpoints_init(&sender->endpoints, &sender->destinations, &parts->limits) ||
        !rj_tx_publications_init(&sender->publications, &sender->context, &sender->destinations,
                                 &parts->limits, parts->seed) ||
        !rj_tx_quiet_init(&sender->publications.quiet, parts->doorbell,
                          parts->limits.publications) ||
        !rj_receiver_rows_init(&sender->publications.receivers.rows, &parts->state)) {
        rj_sender_destroy(sender);
        return NULL;
    }
    rj_tx_schedule_init(&sender->schedule, &sender->publications);
    return sender;
}

void rj_sender_destroy(struct rj_sender *sender)
{
    if (sender != NULL) {
        rj_tx_publications_destroy(&sender->publications);
        rj_tx_endpoints_destroy(&sender->endpoints);
        rj_tx_destinations_destroy(&sender->destinations);
        free(sender->context.loss);
        free(sender);
    }
}

int32_t rj_sender_resource_count(const struct rj_sender *sender)
{
    const struct rj_tx_destinations *destinations = &sender->destinations;
    return sender->endpoints.pool.in_use + destinations->pool.in_use +
           destinations->meters.pool.in_use + rj_table_count(destinations->by_address) +
           rj_table_count(destinations->by_receiver) + sender->publications.pool.in_use +
           sender->publications.receivers.pool.in_use + sender->publications.repairs.in_use;
}

static struct rj_tx_publication *publication_of(const struct rj_sender *sender,
                                                const struct rj_sender_message *message)
{
    struct rj_tx_publication *publication =
        rj_tx_publication_find(&sender->publications, message->endpoint_id,
                               message->stream.session_id, message->stream.stream_id);
    RJ_ASSERT(publication != NULL);
    return publication;
}

static void carry_out(struct rj_sender *sender, const struct rj_sender_message *message)
{
    struct rj_tx_endpoint *endpoint = rj_tx_endpoint_find(&sender->endpoints, message->endpoint_id);
    RJ_ASSERT((endpoint == NULL) ==
              (message->kind == RJ_SEND_ADD_ENDPOINT || message->kind == RJ_SEND_SET_LINES));
    switch (message->kind) {
    case RJ_SEND_ADD_ENDPOINT:
        rj_tx_endpoint_add(&sender->endpoints, message);
        break;
    case RJ_SEND_ADD_SOCKET:
        endpoint->sockets[message->socket.path] = message->socket;
        break;
    case RJ_SEND_REMOVE_ENDPOINT:
        rj_tx_endpoint_remove(&sender->endpoints, endpoint);
        break;
    case RJ_SEND_SET_DESTINATION:
        rj_tx_destination_set(&sender->destinations, &endpoint->group,
                              &endpoint->sockets[message->destination.path], message);
        rj_tx_publications_greet(&sender->publications, endpoint);
        break;
    case RJ_SEND_REMOVE_DESTINATION:
        rj_tx_destination_remove(
            &sender->destinations,
            rj_tx_destination_find(&sender->destinations, message->destination.id));
        break;
    case RJ_SEND_ADD_PUBLICATION:
        rj_tx_schedule_set_class(
            &sender->schedule,
            rj_tx_publication_add(&sender->publications, endpoint, &message->publication),
            &message->publication.traffic);
        break;
    case RJ_SEND_END_PUBLICATION:
        rj_tx_publication_end(&sender->context, publication_of(sender, message),
                              message->stream.end_position, message->stream.is_revoked);
        break;
    case RJ_SEND_REMOVE_PUBLICATION:
        rj_tx_schedule_forget(&sender->schedule, publication_of(sender, message));
        rj_tx_meters_close_publication(&sender->destinations.meters,
                                       &publication_of(sender, message)->meters);
        rj_tx_publication_remove(&sender->publications, publication_of(sender, message));
        break;
    case RJ_SEND_SET_CLASS:
        rj_tx_schedule_set_class(&sender->schedule, publication_of(sender, message),
                                 &message->stream.traffic);
        break;
    case RJ_SEND_SET_LINES:
        rj_tx_schedule_set_lines(&sender->schedule, &message->lines);
        break;
    }
}

static __attribute__((noinline)) int take_messages(struct rj_sender *sender)
{
    int work = 0;
    struct rj_sender_message message;
    for (;
         work < RJ_MESSAGES_PER_CYCLE && rj_pipeline_take_message(sender->context.queues, &message);
         work++) {
        carry_out(sender, &message);
        rj_pipeline_message_done(sender->context.queues);
    }
    sender->extras_ns = 0;
    return work;
}

/* The schedule and the timers share one test, so a sender with no class makes none for it. */
static __attribute__((noinline)) int do_extras(struct rj_sender *sender)
{
    bool has_schedule = !rj_tx_schedule_is_empty(&sender->schedule);
    int work = has_schedule ? rj_tx_schedule_work(&sender->schedule) : 0;
    if (sender->context.now.ns >= sender->destinations.timer_ns) {
        rj_tx_destinations_run_timers(&sender->destinations);
    }
    sender->extras_ns = has_schedule ? 0 : sender->destinations.timer_ns;
    return work;
}

int rj_sender_work(struct rj_sender *sender, struct rj_now now)
{
    struct rj_tx_context *context = &sender->context;
    context->now = now;
    int work = rj_pipeline_has_messages(context->queues) ? take_messages(sender) : 0;

    const struct rj_datagram *datagrams;
    int count = rj_net_receive(context->agent, now, &datagrams);
    for (int index = 0; index < count; index++) {
        rj_tx_feedback(&sender->endpoints, &sender->publications, &datagrams[index]);
    }
    work += count + rj_tx_poll_plain(&sender->publications);
    work += rj_net_flush(context->agent, now);
    if (rj_unlikely(now.ns >= sender->extras_ns)) {
        work += do_extras(sender);
    }
    if (sender->publications.quiet.count > 0) {
        work += rj_tx_poll_quiet(&sender->publications, work == 0);
    }
    if (context->bytes_sent > 0) {
        rj_tx_count(context, RJ_SYSTEM_BYTES_SENT, context->bytes_sent);
        context->bytes_sent = 0;
    }
    return work;
}

void rj_sender_catch_up(struct rj_sender *sender, struct rj_now now)
{
    sender->context.now = now;
    while (take_messages(sender) > 0) {
    }
}

/* Where the conductor adds no destination, a receiver is also where frames go. */
static bool restore_receiver(void *context, struct rj_saved_receiver *row,
                             const struct rj_saved_receiver *copy)
{
    struct rj_sender *sender = context;
    struct rj_tx_publication *publication = rj_tx_publication_find(
        &sender->publications, copy->endpoint_id, copy->session_id, copy->stream_id);
    if (publication == NULL || publication->plan.id != copy->publication_id ||
        !rj_flow_control_restore(&publication->flow, row, copy, sender->context.now.ns)) {
        return false;
    }
    struct rj_tx_endpoint *endpoint = publication->endpoint;
    const struct rj_socket *socket = endpoint->sockets;
    while (socket->local.port == 0 && socket < &endpoint->sockets[RJ_PATH_KERNEL]) {
        socket++;
    }
    if (endpoint->cast == RJ_CAST_RESPONSE) {
        rj_tx_group_point_at(&sender->context, &publication->response_group, &publication->response,
                             socket, &copy->address);
    } else if (endpoint->cast == RJ_CAST_DYNAMIC &&
               rj_tx_destination_of(&sender->destinations, &endpoint->group, &copy->address,
                                    NULL) == NULL) {
        rj_tx_destination_learn(&sender->destinations, &endpoint->group, socket, &copy->address);
    }
    rj_tx_publication_carry_on(&sender->context, publication);
    rj_tx_publication_show_flow(publication);
    return true;
}

void rj_sender_resume(struct rj_sender *sender)
{
    rj_receiver_rows_restore(&sender->publications.receivers.rows, restore_receiver, sender);
}
