#include "dpdk_driver/sender/endpoint.h"

#define SWEEP_INTERVAL_NS (100 * RJ_MILLISECOND)

void rj_tx_endpoint_add(struct rj_sender *sender, const struct rj_sender_message *message)
{
    struct rj_tx_endpoint *endpoint = rj_pool_take(&sender->endpoint_pool);
    endpoint->id = message->endpoint_id;
    endpoint->cast = message->endpoint.cast;
    endpoint->timestamp_offset = message->endpoint.timestamp_offset;
    endpoint->ttl = message->endpoint.ttl;
    endpoint->destination_counter = message->endpoint.destination_count;
    endpoint->sweep_ns = sender->now.ns + SWEEP_INTERVAL_NS;
    rj_list_init(&endpoint->destinations);
    rj_list_init(&endpoint->publications);
    rj_list_append(&sender->endpoints, &endpoint->link);
    rj_table_put(sender->endpoints_by_id, rj_id_key(endpoint->id), endpoint);
}

static void count_destinations(struct rj_tx_endpoint *endpoint, int32_t change)
{
    endpoint->destination_count += change;
    if (endpoint->destination_counter != NULL) {
        rj_counter_set(endpoint->destination_counter, endpoint->destination_count);
    }
}

static struct rj_tx_destination *add_destination(struct rj_sender *sender,
                                                 struct rj_tx_endpoint *endpoint, int64_t id)
{
    struct rj_tx_destination *destination = rj_pool_take(&sender->destination_pool);
    destination->id = id;
    destination->reported_id = RJ_NO_TAG;
    destination->heard_ns = sender->now.ns;
    rj_list_append(&endpoint->destinations, &destination->link);
    count_destinations(endpoint, 1);
    if (id == RJ_LEARNT_DESTINATION) {
        sender->learnt_count++;
    } else {
        rj_table_put(sender->destinations_by_id, rj_id_key(id), destination);
    }
    return destination;
}

static void drop_destination(struct rj_sender *sender, struct rj_tx_endpoint *endpoint,
                             struct rj_tx_destination *destination)
{
    if (destination->id == RJ_LEARNT_DESTINATION) {
        sender->learnt_count--;
    } else {
        rj_table_remove(sender->destinations_by_id, rj_id_key(destination->id));
    }
    count_destinations(endpoint, -1);
    rj_list_remove(&destination->link);
    rj_pool_give(&sender->destination_pool, destination);
}

void rj_tx_endpoint_remove(struct rj_sender *sender, struct rj_tx_endpoint *endpoint)
{
    RJ_LIST_EACH (destination, &endpoint->destinations, struct rj_tx_destination, link) {
        drop_destination(sender, endpoint, destination);
    }
    rj_table_remove(sender->endpoints_by_id, rj_id_key(endpoint->id));
    rj_list_remove(&endpoint->link);
    rj_pool_give(&sender->endpoint_pool, endpoint);
}

void rj_tx_destination_set(struct rj_sender *sender, struct rj_tx_endpoint *endpoint,
                           const struct rj_sender_message *message)
{
    struct rj_tx_destination *destination =
        rj_table_get(sender->destinations_by_id, rj_id_key(message->destination.id));
    if (destination == NULL) {
        destination = add_destination(sender, endpoint, message->destination.id);
    }
    destination->reported_id = message->destination.reported_id;
    destination->is_named = message->destination.is_named;
    destination->has_address = rj_address_is_set(&message->destination.address);
    destination->has_receiver_id = false;
    if (destination->has_address) {
        rj_udp_route_init(sender->agent, &destination->route,
                          &endpoint->sockets[message->destination.path],
                          &message->destination.address);
    }
}

void rj_tx_destination_remove(struct rj_sender *sender, struct rj_tx_endpoint *endpoint, int64_t id)
{
    drop_destination(sender, endpoint, rj_table_get(sender->destinations_by_id, rj_id_key(id)));
}

struct rj_tx_destination *rj_tx_destination_of(const struct rj_tx_endpoint *endpoint,
                                               const struct rj_address *source, int64_t receiver_id)
{
    struct rj_tx_destination *by_receiver = NULL;
    RJ_LIST_EACH (destination, &endpoint->destinations, struct rj_tx_destination, link) {
        if (!destination->has_address || destination->route.remote.port != source->port) {
            continue;
        }
        if (rj_address_same_host(&destination->route.remote, source)) {
            return destination;
        }
        /* A host with several addresses may answer from another. A learnt one is where it speaks
         * from. */
        if (destination->id != RJ_LEARNT_DESTINATION && destination->has_receiver_id &&
            destination->receiver_id == receiver_id) {
            by_receiver = destination;
        }
    }
    return by_receiver;
}

bool rj_tx_endpoint_hear(struct rj_sender *sender, struct rj_tx_endpoint *endpoint, int32_t path,
                         const struct rj_address *source, int64_t receiver_id)
{
    struct rj_tx_destination *destination = rj_tx_destination_of(endpoint, source, receiver_id);
    bool is_new = destination == NULL && endpoint->cast == RJ_CAST_DYNAMIC;
    if (is_new && sender->learnt_count >= sender->learnt_limit) {
        rj_counter_add_shared(&sender->statistics.driver[RJ_DRIVER_LIMIT_REFUSALS], 1);
        rj_net_warn_of_limit(sender->agent, "destinations", "ramjet.limit.destinations");
        return false;
    }
    if (is_new) {
        destination = add_destination(sender, endpoint, RJ_LEARNT_DESTINATION);
        destination->has_address = true;
        rj_udp_route_init(sender->agent, &destination->route, &endpoint->sockets[path], source);
    }
    if (destination != NULL) {
        destination->heard_ns = sender->now.ns;
        destination->has_receiver_id = true;
        destination->receiver_id = receiver_id;
    }
    return is_new;
}

static void report_silence(struct rj_sender *sender, struct rj_tx_endpoint *endpoint,
                           struct rj_tx_destination *destination)
{
    int64_t interval = sender->config.reresolution_interval_ns;
    if (interval == 0 || sender->now.ns < destination->look_up_ns) {
        return;
    }
    struct rj_conductor_message message = {
        .kind = RJ_CONDUCTOR_SILENT_PEER, .endpoint_id = endpoint->id, .id = destination->id};
    if (rj_tell_conductor(sender->queues, &sender->statistics, &message)) {
        destination->look_up_ns = rj_after(sender->now.ns, interval);
    }
}

void rj_tx_endpoints_sweep(struct rj_sender *sender)
{
    struct rj_tx_endpoint *endpoint =
        RJ_LIST_FIRST(&sender->endpoints, struct rj_tx_endpoint, link);
    if (endpoint == NULL || sender->now.ns < endpoint->sweep_ns) {
        return;
    }
    endpoint->sweep_ns = sender->now.ns + SWEEP_INTERVAL_NS;
    rj_list_move_to_end(&sender->endpoints, &endpoint->link);
    RJ_LIST_EACH (destination, &endpoint->destinations, struct rj_tx_destination, link) {
        if (sender->now.ns - destination->heard_ns <= RJ_PEER_TIMEOUT_NS) {
            continue;
        }
        if (destination->id == RJ_LEARNT_DESTINATION) {
            drop_destination(sender, endpoint, destination);
        } else if (destination->is_named) {
            report_silence(sender, endpoint, destination);
        }
    }
}
