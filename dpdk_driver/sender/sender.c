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
    sender->lane = parts->lane;
    sender->mailbox = parts->mailbox;
    sender->statistics = parts->statistics;
    sender->loss = rj_loss_filter_create(&parts->loss);
    sender->learnt_limit = limits->destinations;
    rj_rota_init(&sender->rota);
    rj_list_init(&sender->endpoints);
    rj_pool_init(&sender->endpoint_pool, sizeof(struct rj_tx_endpoint), limits->sockets);
    rj_pool_init(&sender->destination_pool, sizeof(struct rj_tx_destination),
                 2 * limits->destinations);
    rj_pool_init(&sender->publication_pool, sizeof(struct rj_tx_publication), limits->publications);
    rj_pool_init(&sender->receiver_pool, sizeof(struct rj_flow_receiver), limits->receivers);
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
                                                const struct rj_sender_order *order)
{
    return rj_table_get(
        sender->publications_by_stream,
        rj_stream_key(order->endpoint_id, order->stream.session_id, order->stream.stream_id));
}

static void obey(struct rj_sender *sender, const struct rj_sender_order *order)
{
    struct rj_tx_endpoint *endpoint =
        rj_table_get(sender->endpoints_by_id, rj_id_key(order->endpoint_id));
    switch (order->kind) {
    case RJ_SEND_ADD_ENDPOINT:
        rj_tx_endpoint_add(sender, order);
        break;
    case RJ_SEND_ADD_SOCKET:
        endpoint->sockets[order->socket.path] = order->socket;
        break;
    case RJ_SEND_REMOVE_ENDPOINT:
        rj_tx_endpoint_remove(sender, endpoint);
        break;
    case RJ_SEND_SET_DESTINATION:
        rj_tx_destination_set(sender, endpoint, order);
        rj_tx_greet_destination(sender, endpoint);
        break;
    case RJ_SEND_REMOVE_DESTINATION:
        rj_tx_destination_remove(sender, endpoint, order->destination.id);
        break;
    case RJ_SEND_ADD_PUBLICATION:
        rj_tx_publication_add(sender, endpoint, &order->publication);
        break;
    case RJ_SEND_END_PUBLICATION:
        rj_tx_publication_end(sender, publication_of(sender, order), order->stream.end_position,
                              order->stream.is_revoked);
        break;
    case RJ_SEND_REMOVE_PUBLICATION:
        rj_tx_publication_remove(sender, publication_of(sender, order));
        break;
    }
}

static __attribute__((noinline)) int take_orders(struct rj_sender *sender)
{
    int work = 0;
    struct rj_sender_order order;
    for (; work < RJ_ORDERS_PER_CYCLE && rj_mailbox_take(sender->mailbox, &order); work++) {
        obey(sender, &order);
        rj_mailbox_done(sender->mailbox);
    }
    return work;
}

int rj_sender_work(struct rj_sender *sender, struct rj_now now)
{
    sender->now = now;
    int work = rj_mailbox_has_orders(sender->mailbox) ? take_orders(sender) : 0;

    const struct rj_datagram *datagrams;
    int count = rj_lane_receive(sender->lane, now, &datagrams);
    for (int index = 0; index < count; index++) {
        rj_tx_feedback(sender, &datagrams[index]);
    }
    work += count + rj_tx_publications_work(sender);
    work += rj_lane_flush(sender->lane, now);
    rj_tx_endpoints_sweep(sender);
    return work;
}
