#include "dpdk_driver/sender/meter.h"

#include "dpdk_driver/protocol/wire.h"

#define MOST_EXPIRIES_AT_ONCE 32

bool rj_tx_meters_init(struct rj_tx_meters *meters, const struct rj_tx_context *context,
                       uint64_t seed)
{
    meters->context = context;
    meters->writer = rj_measure_writer_of(context->measures, &context->measures->destinations);
    rj_list_init(&meters->unowned);
    meters->by_key = rj_table_create(meters->writer.capacity, seed);
    return meters->by_key != NULL &&
           rj_pool_init(&meters->pool, sizeof(struct rj_tx_meter), meters->writer.capacity);
}

void rj_tx_meters_destroy(struct rj_tx_meters *meters)
{
    rj_table_destroy(meters->by_key);
    rj_pool_destroy(&meters->pool);
}

void rj_tx_meter_show(struct rj_tx_meters *meters, const struct rj_tx_meter *meter)
{
    rj_measure_write(&meters->writer, rj_pool_index(&meters->pool, meter), &meter->measure);
}

static struct rj_tx_meter *take(struct rj_tx_meters *meters, int64_t channel_id,
                                const struct rj_address *address, int32_t path)
{
    struct rj_tx_meter *meter = rj_pool_take(&meters->pool);
    if (meter == NULL) {
        rj_measure_refuse(&meters->writer);
        return NULL;
    }
    meter->measure.channel_id = channel_id;
    meter->measure.port = rj_measured_port(path);
    meter->measure.address = rj_address_share(*address);
    meter->measure.destination.position = -1;
    return meter;
}

static void give(struct rj_tx_meters *meters, struct rj_tx_meter *meter)
{
    meter->measure = (struct rj_measure){0};
    rj_tx_meter_show(meters, meter);
    rj_pool_give(&meters->pool, meter);
}

static void begin_idling(struct rj_tx_meters *meters, struct rj_tx_destination_meters *destination)
{
    if (destination->channel_id == 0 || !rj_list_is_empty(&destination->list)) {
        return;
    }
    const struct rj_udp_route *route = destination->route;
    destination->idle = take(meters, destination->channel_id, &route->remote, route->path);
    if (destination->idle != NULL) {
        rj_tx_meter_show(meters, destination->idle);
    }
}

static void end_idling(struct rj_tx_meters *meters, struct rj_tx_destination_meters *destination)
{
    if (destination->idle != NULL) {
        give(meters, destination->idle);
        destination->idle = NULL;
    }
}

static struct rj_tx_meter *add(struct rj_tx_meters *meters, const struct rj_tx_speaker *speaker,
                               struct rj_key key)
{
    struct rj_tx_meter *meter =
        take(meters, speaker->publication_id, speaker->address, speaker->path);
    if (meter != NULL) {
        meter->key = key;
        meter->measure.stream = speaker->publication_id;
        rj_list_init(&meter->link);
        rj_list_append(speaker->publication_meters, &meter->publication_link);
        rj_table_put(meters->by_key, key, meter);
    }
    return meter;
}

static void remove_meter(struct rj_tx_meters *meters, struct rj_tx_meter *meter)
{
    struct rj_tx_destination_meters *destination = meter->destination;
    rj_table_remove(meters->by_key, meter->key);
    rj_list_remove(&meter->publication_link);
    rj_list_remove(&meter->link);
    give(meters, meter);
    if (destination != NULL) {
        begin_idling(meters, destination);
    }
}

struct rj_tx_meter *rj_tx_meter_hear(struct rj_tx_meters *meters,
                                     const struct rj_tx_speaker *speaker)
{
    struct rj_tx_destination_meters *destination = speaker->destination;
    if (destination != NULL) {
        end_idling(meters, destination);
    }
    struct rj_key key = {speaker->publication_id, speaker->address_hash};
    struct rj_tx_meter *meter = rj_table_get(meters->by_key, key);
    if (meter == NULL && (meter = add(meters, speaker, key)) == NULL) {
        return NULL;
    }
    meter->heard_ns = meters->context->now.ns;
    meter->measure.heard_epoch_ms = rj_epoch_ms(meters->context->now);
    if (meter->destination == NULL) {
        meter->destination = destination;
        rj_list_move_to_end(destination != NULL ? &destination->list : &meters->unowned,
                            &meter->link);
    }
    return meter;
}

void rj_tx_meters_open_destination(struct rj_tx_meters *meters,
                                   struct rj_tx_destination_meters *destination,
                                   const struct rj_udp_route *route, int64_t channel_id)
{
    *destination = (struct rj_tx_destination_meters){.channel_id = channel_id, .route = route};
    rj_list_init(&destination->list);
    begin_idling(meters, destination);
}

void rj_tx_meters_close_destination(struct rj_tx_meters *meters,
                                    struct rj_tx_destination_meters *destination)
{
    destination->channel_id = 0;
    end_idling(meters, destination);
    RJ_LIST_EACH (meter, &destination->list, struct rj_tx_meter, link) {
        remove_meter(meters, meter);
    }
}

void rj_tx_meters_close_publication(struct rj_tx_meters *meters, struct rj_list *list)
{
    RJ_LIST_EACH (meter, list, struct rj_tx_meter, publication_link) {
        remove_meter(meters, meter);
    }
}

void rj_tx_meters_expire(struct rj_tx_meters *meters)
{
    for (int done = 0; done < MOST_EXPIRIES_AT_ONCE; done++) {
        struct rj_tx_meter *meter = RJ_LIST_FIRST(&meters->unowned, struct rj_tx_meter, link);
        if (meter == NULL || meters->context->now.ns - meter->heard_ns <= RJ_PEER_TIMEOUT_NS) {
            return;
        }
        remove_meter(meters, meter);
    }
}
