#include "dpdk_driver/sender/publication.h"

#define SETUP_SPACING_NS (10 * RJ_MILLISECOND)
#define REPAIRS_IN_ALL 8192

bool rj_tx_publications_init(struct rj_tx_publications *publications, struct rj_tx_context *context,
                             const struct rj_tx_destinations *destinations,
                             const struct rj_limits *limits, uint64_t seed)
{
    publications->context = context;
    publications->destinations = destinations;
    rj_poll_set_init(&publications->poll_set);
    publications->by_stream = rj_table_create(limits->publications, 0);
    return publications->by_stream != NULL &&
           rj_pool_init(&publications->pool, sizeof(struct rj_tx_publication),
                        limits->publications) &&
           rj_pool_init(&publications->repairs, sizeof(struct rj_repair),
                        REPAIRS_IN_ALL + limits->publications) &&
           rj_flow_control_store_init(&publications->receivers, limits->receivers, seed);
}

void rj_tx_publications_destroy(struct rj_tx_publications *publications)
{
    rj_table_destroy(publications->by_stream);
    rj_tx_quiet_destroy(&publications->quiet);
    rj_flow_control_store_destroy(&publications->receivers);
    rj_pool_destroy(&publications->repairs);
    rj_pool_destroy(&publications->pool);
}

struct rj_tx_publication *rj_tx_publication_add(struct rj_tx_publications *publications,
                                                struct rj_tx_endpoint *endpoint,
                                                const struct rj_publication_plan *plan)
{
    const struct rj_tx_context *context = publications->context;
    struct rj_tx_publication *publication = rj_pool_take(&publications->pool);
    RJ_ASSERT(publication != NULL);
    publication->plan = *plan;
    publication->endpoint = endpoint;
    publication->position = plan->sent;
    publication->end_position = INT64_MAX;
    publication->padding_end = -1;
    publication->heartbeat_ns = RJ_NEVER;
    publication->last_setup_ns = -SETUP_SPACING_NS;
    rj_list_init(&publication->meters);
    rj_tx_group_init(&publication->response_group, endpoint->id, NULL);
    rj_tx_cast_init(&publication->cast, endpoint->cast == RJ_CAST_RESPONSE
                                            ? &publication->response_group
                                            : &endpoint->group);

    rj_flow_control_init(&publication->flow, &plan->flow, context->config.connection_timeout_ns,
                         plan->limit, &publications->receivers);
    publication->flow.row = (struct rj_saved_receiver){plan->id, endpoint->id, plan->log.session_id,
                                                       plan->log.stream_id};
    /* A predecessor has left these in the counter. In a new one they are 0. */
    const struct rj_counter *limit = plan->counters.limit;
    publication->flow.received =
        rj_max(plan->position, rj_min(rj_load_relaxed(&limit->received_position), plan->sent));
    publication->flow.missed = rj_min(rj_load_relaxed(&limit->missed_position), plan->sent);
    if (plan->limit > plan->position) {
        rj_tx_publication_carry_on(context, publication);
    }
    struct rj_repair_policy policy = {
        .delay_ns = context->config.retransmit_delay_ns,
        .linger_ns = context->config.retransmit_linger_ns,
        .slots = plan->max_resend,
        .is_group = plan->is_group,
    };
    rj_repairs_init(&publication->repairs, &policy, &publications->repairs);

    rj_list_append(&endpoint->publications, &publication->link);
    publication->polled_in = &publications->poll_set;
    rj_poll_set_add(publication->polled_in, &publication->poll_set, context->now.ns);
    rj_table_put(publications->by_stream,
                 rj_stream_key(endpoint->id, plan->log.session_id, plan->log.stream_id),
                 publication);
    return publication;
}

void rj_tx_publication_carry_on(const struct rj_tx_context *context,
                                struct rj_tx_publication *publication)
{
    publication->has_had_receiver = true;
    publication->setup_ns = RJ_NEVER;
    rj_tx_publication_be_wary(context, publication);
    rj_tx_publication_hasten_heartbeat(context, publication);
}

void rj_tx_publication_end(const struct rj_tx_context *context,
                           struct rj_tx_publication *publication, int64_t end_position,
                           bool is_revoked)
{
    publication->end_position = is_revoked ? publication->position : end_position;
    publication->is_revoked = is_revoked;
    /* Not at once. Aeron's Archive loses track of a replay that ends before it has seen it begin,
     * as stock drivers take about this long. */
    publication->end_ns = context->now.ns + RJ_HEARTBEAT_INTERVAL_NS;
    rj_tx_publication_be_wary(context, publication);
    rj_tx_publication_hasten_heartbeat(context, publication);
}

void rj_tx_publication_remove(struct rj_tx_publications *publications,
                              struct rj_tx_publication *publication)
{
    const struct rj_log *log = &publication->plan.log;
    rj_table_remove(publications->by_stream,
                    rj_stream_key(publication->endpoint->id, log->session_id, log->stream_id));
    rj_poll_set_remove(publication->polled_in, &publication->poll_set);
    rj_tx_quiet_forget(&publications->quiet, rj_pool_index(&publications->pool, publication));
    rj_list_remove(&publication->link);
    rj_tx_cast_stop(&publication->cast);
    rj_flow_control_clear(&publication->flow);
    rj_repairs_clear(&publication->repairs);
    rj_pool_give(&publications->pool, publication);
}

void rj_tx_publication_hasten_setup(struct rj_tx_publications *publications,
                                    struct rj_tx_publication *publication)
{
    publication->setup_ns =
        rj_min(publication->setup_ns, publication->last_setup_ns + SETUP_SPACING_NS);
    publication->timer_ns = rj_min(publication->timer_ns, publication->setup_ns);
    rj_tx_publication_wake(publications, publication);
}

void rj_tx_publications_greet(struct rj_tx_publications *publications,
                              struct rj_tx_endpoint *endpoint)
{
    RJ_LIST_EACH (publication, &endpoint->publications, struct rj_tx_publication, link) {
        if (!publication->has_had_receiver) {
            rj_tx_publication_hasten_setup(publications, publication);
        }
    }
}

struct rj_setup_frame rj_tx_publication_setup(const struct rj_tx_publication *publication)
{
    const struct rj_publication_plan *plan = &publication->plan;
    int flags = (plan->is_group ? RJ_SETUP_FLAG_GROUP : 0) |
                (plan->wants_response ? RJ_SETUP_FLAG_SEND_RESPONSE : 0);
    return (struct rj_setup_frame){
        .header = RJ_WIRE_HEADER(RJ_FRAME_SETUP, flags, sizeof(struct rj_setup_frame)),
        .term_offset = rj_log_term_offset(&plan->log, publication->position),
        .session_id = plan->log.session_id,
        .stream_id = plan->log.stream_id,
        .initial_term_id = plan->log.initial_term_id,
        .term_id = rj_log_term_id(&plan->log, publication->position),
        .term_length = plan->log.term_length,
        .mtu = plan->log.mtu,
        .ttl = publication->endpoint->ttl,
    };
}

void rj_tx_publication_show_flow(struct rj_tx_publication *publication)
{
    const struct rj_flow_control *flow = &publication->flow;
    struct rj_publication_link *link = publication->plan.link;
    bool has_receivers = flow->live_count > 0;
    bool is_connected = rj_flow_control_is_connected(flow);
    rj_counter_set(publication->plan.counters.limit, flow->limit);
    rj_store_relaxed(&publication->plan.counters.limit->missed_position, flow->missed);
    rj_store_release(&publication->plan.counters.limit->received_position, flow->received);
    rj_store_relaxed(&publication->plan.counters.limit->widest_window, flow->widest_window);
    if (publication->plan.counters.receivers != NULL) {
        rj_counter_set(publication->plan.counters.receivers, flow->tracked_count);
    }
    /* The conductor reads this line in every cycle, so it is only written when it changes. */
    if (rj_load_relaxed(&link->has_receivers) != has_receivers ||
        rj_load_relaxed(&link->is_connected) != is_connected) {
        rj_store_release(&link->has_receivers, has_receivers);
        rj_store_release(&link->is_connected, is_connected);
    }
}
