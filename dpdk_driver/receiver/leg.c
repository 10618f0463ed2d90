#include "dpdk_driver/receiver/leg.h"

/* A quiet sender's heartbeats are as far apart as the reviews, so a sound leg misses one at most.
 */
#define MISSED_REVIEWS 4
#define NO_PROBE INT64_MAX

bool rj_rx_leg_store_init(struct rj_rx_leg_store *store, const struct rj_rx_context *context)
{
    store->context = context;
    store->writer = rj_measure_writer_of(context->measures, &context->measures->legs);
    return rj_pool_init(&store->pool, sizeof(struct rj_rx_leg), store->writer.capacity);
}

void rj_rx_leg_store_destroy(struct rj_rx_leg_store *store)
{
    rj_pool_destroy(&store->pool);
}

struct rj_rx_leg *rj_rx_leg_add(struct rj_rx_leg_store *store, struct rj_rx_legs *legs,
                                struct rj_rx_leg_name name)
{
    const struct rj_socket *socket = name.socket;
    struct rj_rx_leg *leg = rj_pool_take(&store->pool);
    if (leg == NULL) {
        rj_measure_refuse(&store->writer);
        return NULL;
    }
    leg->position = -1;
    leg->reviewed_position = -1;
    leg->probe_position = NO_PROBE;
    leg->measure = (struct rj_measure){
        .channel_id = name.endpoint_id,
        .stream = name.image_id,
        .port = rj_measured_port(socket->path),
        .vlan = socket->vlan,
        .address =
            rj_address_share(rj_address_is_set(&socket->group) ? socket->group : socket->local),
        .leg = {.lag_ns = -1, .id = (uint32_t)name.transport_id},
    };
    rj_list_init(&leg->link);
    if (legs != NULL) {
        rj_list_append(&legs->list, &leg->link);
    }
    return leg;
}

void rj_rx_leg_remove(struct rj_rx_leg_store *store, struct rj_rx_leg *leg)
{
    if (leg != NULL) {
        rj_measure_write(&store->writer, rj_pool_index(&store->pool, leg), &(struct rj_measure){0});
        rj_list_remove(&leg->link);
        rj_pool_give(&store->pool, leg);
    }
}

/* A leg that has yet to reach an earlier probe keeps that one. */
static void set_probes(struct rj_rx_legs *legs, int64_t position, int64_t now_ns)
{
    legs->wants_probe = false;
    RJ_LIST_EACH (leg, &legs->list, struct rj_rx_leg, link) {
        if (leg->probe_position == NO_PROBE) {
            leg->probe_position = position;
            leg->probe_ns = now_ns;
        }
    }
}

void rj_rx_leg_note(struct rj_rx_legs *legs, struct rj_rx_leg *leg,
                    const struct rj_rx_arrival *arrival, struct rj_now now)
{
    struct rj_leg_figures *figures = &leg->measure.leg;
    leg->was_heard = true;
    leg->heard_epoch_ns = now.epoch_ns;
    figures->bytes += arrival->bytes;
    figures->first_bytes += arrival->first_bytes;
    if (rj_unlikely(arrival->position > leg->position && leg->position >= 0)) {
        figures->gaps++;
        figures->gap_bytes += arrival->position - leg->position;
    }
    leg->position = rj_max(leg->position, arrival->end);
    if (rj_unlikely(legs->wants_probe && arrival->leads)) {
        set_probes(legs, arrival->end, now.ns);
    }
    if (rj_unlikely(arrival->end >= leg->probe_position)) {
        /* Otherwise this leg lost that packet, and the time says nothing of its lag. */
        if (arrival->position < leg->probe_position) {
            figures->lag_ns = now.ns - leg->probe_ns;
        }
        leg->probe_position = NO_PROBE;
    }
}

static int32_t tally(int32_t missed, bool is_cleared, bool has_missed)
{
    return is_cleared ? 0 : (int32_t)rj_min(missed + has_missed, MISSED_REVIEWS);
}

static void show(struct rj_rx_leg_store *store, struct rj_rx_leg *leg)
{
    struct rj_measure measure = leg->measure;
    measure.heard_epoch_ms = leg->heard_epoch_ns / RJ_MILLISECOND;
    if (leg->silent_reviews == MISSED_REVIEWS) {
        measure.leg_state = RJ_LEG_SILENT;
    } else if (leg->stalled_reviews == MISSED_REVIEWS) {
        measure.leg_state = RJ_LEG_STALLED;
    }
    if (leg->probe_position != NO_PROBE) {
        measure.leg.lag_ns = rj_max(measure.leg.lag_ns, store->context->now.ns - leg->probe_ns);
    }
    rj_measure_write(&store->writer, rj_pool_index(&store->pool, leg), &measure);
}

bool rj_rx_legs_review(struct rj_rx_leg_store *store, struct rj_rx_legs *legs)
{
    bool was_any_heard = false;
    int64_t lead = -1;
    RJ_LIST_EACH (leg, &legs->list, struct rj_rx_leg, link) {
        was_any_heard |= leg->was_heard;
        lead = rj_max(lead, leg->position);
    }
    RJ_LIST_EACH (leg, &legs->list, struct rj_rx_leg, link) {
        bool keeps_up = leg->position > leg->reviewed_position || leg->position == lead;
        leg->silent_reviews = tally(leg->silent_reviews, leg->was_heard, was_any_heard);
        leg->stalled_reviews =
            tally(leg->stalled_reviews, keeps_up, lead > legs->reviewed_position);
        leg->was_heard = false;
        leg->reviewed_position = leg->position;
        leg->measure.leg.lag_bytes = leg->position >= 0 ? lead - leg->position : 0;
        show(store, leg);
    }
    legs->reviewed_position = lead;
    legs->wants_probe = true;
    return was_any_heard;
}

void rj_rx_leg_review_idle(struct rj_rx_leg_store *store, struct rj_rx_leg *leg,
                           bool do_others_flow)
{
    leg->silent_reviews = tally(leg->silent_reviews, false, do_others_flow);
    show(store, leg);
}
