#include "dpdk_driver/sender/sender.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/sender/endpoint.h"
#include "dpdk_driver/sender/feedback.h"
#include "dpdk_driver/sender/publication.h"

#define REPAIRS_IN_ALL 8192

struct rj_sender *rj_sender_create(const struct rj_sender_parts *parts)
{
    const struct rj_limits *limits = &parts->limits;
    struct rj_sender *sender = rj_allocate_lines(sizeof(*sender));
    sender->config = parts->config;
    sender->agent = parts->agent;
    sender->queues = parts->queues;
    sender->statistics = parts->statistics;
    sender->loss = rj_loss_filter_create(&parts->loss);
    sender->learnt_limit = limits->destinations;
    rj_poll_set_init(&sender->poll_set);
    rj_list_init(&sender->endpoints);
    rj_pool_init(&sender->endpoint_pool, sizeof(struct rj_tx_endpoint), limits->sockets);
    rj_pool_init(&sender->destination_pool, sizeof(struct rj_tx_destination),
                 2 * limits->destinations);
    rj_pool_init(&sender->publication_pool, sizeof(struct rj_tx_publication), limits->publications);
    rj_pool_init(&sender->receiver_pool, sizeof(struct rj_flow_control_receiver),
                 limits->receivers);
    rj_pool_init(&sender->repair_pool, sizeof(struct rj_repair), REPAIRS_IN_ALL);
    sender->endpoints_by_id = rj_table_create(limits->sockets, 0);
    sender->destinations_by_id = rj_table_create(limits->destinations, 0);
    sender->publications_by_stream = rj_table_create(limits->publications, 0);
    return sender;
}

void rj_sender_destroy(struct rj_sender *sender)
{
    if (sender == NULL) {
        return;
    }
    rj_table_destroy(sender->endpoints_by_id);
    rj_table_destroy(sender->destinations_by_id);
    rj_table_destroy(sender->publications_by_stream);
    rj_pool_destroy(&sender->endpoint_pool);
    rj_pool_destroy(&sender->destination_pool);
    rj_pool_destroy(&sender->publication_pool);
    rj_pool_destroy(&sender->receiver_pool);
    rj_pool_destroy(&sender->repair_pool);
    free(sender->loss);
    free(sender);
}

int32_t rj_sender_holdings(const struct rj_sender *sender)
{
    return sender->endpoint_pool.in_use + sender->destination_pool.in_use +
           sender->publication_pool.in_use + sender->receiver_pool.in_use +
           sender->repair_pool.in_use;
}

static struct rj_tx_publication *publication_of(const struct rj_sender *sender,
                                                const struct rj_sender_message *message)
{
    return rj_table_get(
        sender->publications_by_stream,
        rj_stream_key(message->endpoint_id, message->stream.session_id, message->stream.stream_id));
}

static void obey(struct rj_sender *sender, const struct rj_sender_message *message)
{
    struct rj_tx_endpoint *endpoint =
        rj_table_get(sender->endpoints_by_id, rj_id_key(message->endpoint_id));
    switch (message->kind) {
    case RJ_SEND_ADD_ENDPOINT:
        rj_tx_endpoint_add(sender, message);
        break;
    case RJ_SEND_ADD_SOCKET:
        endpoint->sockets[message->socket.path] = message->socket;
        break;
    case RJ_SEND_REMOVE_ENDPOINT:
        rj_tx_endpoint_remove(sender, endpoint);
        break;
    case RJ_SEND_SET_DESTINATION:
        rj_tx_destination_set(sender, endpoint, message);
        rj_tx_greet_destination(sender, endpoint);
        break;
    case RJ_SEND_REMOVE_DESTINATION:
        rj_tx_destination_remove(sender, endpoint, message->destination.id);
        break;
    case RJ_SEND_ADD_PUBLICATION:
        rj_tx_publication_add(sender, endpoint, &message->publication);
        break;
    case RJ_SEND_END_PUBLICATION:
        rj_tx_publication_end(sender, publication_of(sender, message), message->stream.end_position,
                              message->stream.is_revoked);
        break;
    case RJ_SEND_REMOVE_PUBLICATION:
        rj_tx_publication_remove(sender, publication_of(sender, message));
        break;
    }
}

static __attribute__((noinline)) int take_messages(struct rj_sender *sender)
{
    int work = 0;
    struct rj_sender_message message;
    for (; work < RJ_MESSAGES_PER_CYCLE && rj_pipeline_take_message(sender->queues, &message);
         work++) {
        obey(sender, &message);
        rj_pipeline_message_done(sender->queues);
    }
    return work;
}

int rj_sender_work(struct rj_sender *sender, struct rj_now now)
{
    sender->now = now;
    int work = rj_pipeline_has_messages(sender->queues) ? take_messages(sender) : 0;

    const struct rj_datagram *datagrams;
    int count = rj_net_receive(sender->agent, now, &datagrams);
    for (int index = 0; index < count; index++) {
        rj_tx_feedback(sender, &datagrams[index]);
    }
    work += count + rj_tx_publications_work(sender);
    work += rj_net_flush(sender->agent, now);
    rj_tx_endpoints_sweep(sender);
    return work;
}
