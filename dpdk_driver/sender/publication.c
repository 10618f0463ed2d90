#include "dpdk_driver/sender/publication.h"

#include "dpdk_driver/protocol/batch.h"

/* A busy publication then lets the others, and the rest of the duty cycle, have a turn. */
#define DATAGRAMS_PER_VISIT 32
#define SETUP_SPACING_NS (10 * RJ_MILLISECOND)
#define EXPIRY_INTERVAL_NS (20 * RJ_MILLISECOND)
#define HEARTBEAT_SLOWING 3

void rj_tx_publication_add(struct rj_sender *sender, struct rj_tx_endpoint *endpoint,
                           const struct rj_publication_plan *plan)
{
    struct rj_tx_publication *publication = rj_pool_take(&sender->publication_pool);
    publication->plan = *plan;
    publication->endpoint = endpoint;
    publication->position = plan->position;
    publication->end_position = INT64_MAX;
    publication->padding_end = -1;
    publication->heartbeat_ns = RJ_NEVER;
    publication->last_setup_ns = -SETUP_SPACING_NS;
    rj_list_init(&publication->response_destinations);
    bool is_response = endpoint->cast == RJ_CAST_RESPONSE;
    publication->destinations =
        is_response ? &publication->response_destinations : &endpoint->destinations;

    rj_flow_control_init(&publication->flow, &plan->flow, sender->config.connection_timeout_ns,
                         plan->position, &sender->receiver_pool);
    struct rj_repair_policy policy = {
        .delay_ns = sender->config.retransmit_delay_ns,
        .linger_ns = sender->config.retransmit_linger_ns,
        .slots = plan->max_resend,
        .is_group = plan->is_group,
    };
    rj_repairs_init(&publication->repairs, &policy, &sender->repair_pool);

    rj_list_append(&endpoint->publications, &publication->link);
    rj_poll_set_add(&sender->poll_set, &publication->poll_set, sender->now.ns);
    rj_table_put(sender->publications_by_stream,
                 rj_stream_key(endpoint->id, plan->log.session_id, plan->log.stream_id),
                 publication);
}

void rj_tx_publication_end(struct rj_sender *sender, struct rj_tx_publication *publication,
                           int64_t end_position, bool is_revoked)
{
    publication->end_position = is_revoked ? publication->position : end_position;
    publication->is_revoked = is_revoked;
    /* Not at once. Aeron's Archive loses track of a replay that ends before it has seen it begin,
     * as stock drivers take about this long. */
    publication->end_ns = sender->now.ns + RJ_HEARTBEAT_INTERVAL_NS;
    rj_tx_publication_hasten_heartbeat(sender, publication);
}

void rj_tx_publication_remove(struct rj_sender *sender, struct rj_tx_publication *publication)
{
    const struct rj_log *log = &publication->plan.log;
    rj_table_remove(sender->publications_by_stream,
                    rj_stream_key(publication->endpoint->id, log->session_id, log->stream_id));
    rj_poll_set_remove(&sender->poll_set, &publication->poll_set);
    rj_list_remove(&publication->link);
    rj_flow_control_clear(&publication->flow);
    rj_repairs_clear(&publication->repairs);
    rj_pool_give(&sender->publication_pool, publication);
}

/* The way of a batch is one function once compiled. */
RJ_INLINE bool cast(struct rj_sender *sender, struct rj_tx_publication *publication,
                    const void *payload, int32_t length)
{
    int32_t sent = 0;
    int32_t refused = 0;
    RJ_LIST_EACH (destination, publication->destinations, struct rj_tx_destination, link) {
        if (rj_likely(destination->has_address)) {
            bool is_taken = rj_net_send(sender->agent, &destination->route, payload, length);
            sent += is_taken;
            refused += !is_taken;
        }
    }
    rj_sender_count(sender, RJ_SYSTEM_BYTES_SENT, (int64_t)sent * length);
    if (rj_unlikely(refused > 0)) {
        rj_counter_add_shared(&sender->statistics.system[RJ_SYSTEM_SHORT_SENDS], refused);
        /* Those who missed it will ask again. Rotate, so that it is not always the same ones. */
        rj_list_move_to_end(publication->destinations, publication->destinations->next);
    }
    return sent > 0 || refused == 0;
}

bool rj_tx_publication_cast(struct rj_sender *sender, struct rj_tx_publication *publication,
                            const void *payload, int32_t length)
{
    return cast(sender, publication, payload, length);
}

/* One port that is behind, or down, does not hold up the destinations on another. */
RJ_INLINE bool has_room(const struct rj_sender *sender, const struct rj_tx_publication *publication)
{
    bool has_address = false;
    RJ_LIST_EACH (destination, publication->destinations, struct rj_tx_destination, link) {
        if (destination->has_address && rj_net_is_ready(sender->agent, &destination->route)) {
            return true;
        }
        has_address |= destination->has_address;
    }
    return !has_address;
}

RJ_INLINE bool send_batch(struct rj_sender *sender, struct rj_tx_publication *publication,
                          int64_t position, const struct rj_batch *batch)
{
    if (!has_room(sender, publication)) {
        return false;
    }
    struct rj_frame *first = rj_log_frame(&publication->plan.log, position);
    int32_t timestamp_offset = publication->endpoint->timestamp_offset;
    if (rj_unlikely(timestamp_offset != RJ_TIMESTAMP_OFF)) {
        rj_frame_stamp(first, (int32_t)rj_min(rj_load_relaxed(&first->length), batch->length),
                       timestamp_offset, sender->now.epoch_ns);
    }
    return cast(sender, publication, first, batch->length);
}

static void note_stop(struct rj_sender *sender, struct rj_tx_publication *publication,
                      enum rj_batch_stop stop)
{
    if (stop == RJ_BATCH_DAMAGED) {
        rj_store_release(&publication->plan.link->is_damaged, true);
    } else if (stop == RJ_BATCH_FULL && !publication->is_held_back) {
        publication->is_held_back = true;
        rj_counter_add(publication->plan.counters.back_pressure, 1);
        rj_sender_count(sender, RJ_SYSTEM_SENDER_BACK_PRESSURE, 1);
    }
}

static int send_data(struct rj_sender *sender, struct rj_tx_publication *publication)
{
    int64_t limit = publication->is_revoked ? publication->position : publication->flow.limit;
    int sent = 0;
    while (sent < DATAGRAMS_PER_VISIT) {
        struct rj_batch batch;
        enum rj_batch_stop stop = rj_batch_cut(
            &batch, &publication->plan.log, publication->position, limit - publication->position);
        if (batch.length == 0) {
            note_stop(sender, publication, stop);
            break;
        }
        if (!send_batch(sender, publication, publication->position, &batch)) {
            break;
        }
        if (rj_unlikely(batch.span > batch.length)) {
            publication->padding_position = publication->position + batch.length - RJ_FRAME_HEADER;
            publication->padding_end = publication->position + batch.span;
        }
        publication->position += batch.span;
        publication->is_held_back = false;
        sent++;
        if (stop == RJ_BATCH_NO_MORE) {
            break;
        }
    }
    if (sent > 0) {
        rj_counter_set(publication->plan.counters.position, publication->position);
        rj_tx_publication_hasten_heartbeat(sender, publication);
    }
    return sent;
}

/* A NAK may name any offset, and what lies there is only a frame if it says so itself. */
static bool is_repairable(const struct rj_tx_publication *publication, int64_t position)
{
    const struct rj_log *log = &publication->plan.log;
    const struct rj_frame *frame = rj_log_frame(log, position);
    return position >= rj_tx_publication_history(publication) &&
           frame->term_offset == rj_log_term_offset(log, position) &&
           frame->term_id == rj_log_term_id(log, position);
}

static int send_repairs(struct rj_sender *sender, struct rj_tx_publication *publication)
{
    int sent = 0;
    struct rj_repair *repair;
    while (sent < DATAGRAMS_PER_VISIT &&
           (repair = rj_repairs_due(&publication->repairs, sender->now.ns)) != NULL) {
        struct rj_batch batch = {0};
        if (repair->next < repair->end && is_repairable(publication, repair->next)) {
            rj_batch_cut(&batch, &publication->plan.log, repair->next, repair->end - repair->next);
        }
        if (batch.length == 0) {
            rj_repairs_finish(&publication->repairs, repair, sender->now.ns);
            continue;
        }
        if (!send_batch(sender, publication, repair->next, &batch)) {
            break;
        }
        rj_sender_count(sender, RJ_SYSTEM_RETRANSMITS_SENT, repair->next == repair->start);
        rj_sender_count(sender, RJ_SYSTEM_RETRANSMITTED_BYTES, batch.span);
        rj_fetch_add(&publication->plan.counters.naks->retransmitted_bytes, batch.span);
        repair->next += batch.span;
        sent++;
    }
    return sent;
}

void rj_tx_publication_hasten_heartbeat(struct rj_sender *sender,
                                        struct rj_tx_publication *publication)
{
    if (publication->has_had_receiver) {
        publication->heartbeat_delay_ns =
            rj_min(sender->config.first_heartbeat_ns, RJ_HEARTBEAT_INTERVAL_NS);
        publication->heartbeat_ns = sender->now.ns + publication->heartbeat_delay_ns;
        publication->timer_ns = rj_min(publication->timer_ns, publication->heartbeat_ns);
    }
}

/* Padding can take the position past the receivers' window, where stock receivers ignore a
 * heartbeat. If all before it was lost, only the padding's own header can tell them. */
static void repeat_far_padding(struct rj_sender *sender, struct rj_tx_publication *publication)
{
    int64_t start = publication->padding_position;
    if (publication->position <= publication->flow.limit ||
        publication->position != publication->padding_end) {
        return;
    }
    struct rj_batch batch;
    rj_batch_cut(&batch, &publication->plan.log, start, RJ_FRAME_HEADER);
    if (batch.span > batch.length) {
        send_batch(sender, publication, start, &batch);
    }
}

/* The first heartbeats after data come quickly, since only they can show the loss of a last packet.
 */
static void send_heartbeat(struct rj_sender *sender, struct rj_tx_publication *publication)
{
    const struct rj_log *log = &publication->plan.log;
    struct rj_frame heartbeat = {
        .flags = RJ_FRAME_FLAGS_WHOLE,
        .type = RJ_FRAME_DATA,
        .term_offset = rj_log_term_offset(log, publication->position),
        .session_id = log->session_id,
        .stream_id = log->stream_id,
        .term_id = rj_log_term_id(log, publication->position),
    };
    bool is_end_due = sender->now.ns >= publication->end_ns;
    /* A stream with eos=false is one path of a merge, such as Cluster's catch-up. It is revoked
     * while its subscriber is still adding the next path. */
    if (publication->is_revoked && (publication->plan.signals_end || is_end_due)) {
        heartbeat.flags |= RJ_HEARTBEAT_FLAG_END | RJ_HEARTBEAT_FLAG_REVOKED;
    } else if (publication->position >= publication->end_position &&
               publication->plan.signals_end && is_end_due) {
        heartbeat.flags |= RJ_HEARTBEAT_FLAG_END;
    }
    if (rj_tx_publication_cast(sender, publication, &heartbeat, sizeof(heartbeat))) {
        rj_sender_count(sender, RJ_SYSTEM_HEARTBEATS_SENT, 1);
    }
    int64_t slower = rj_max(publication->heartbeat_delay_ns, RJ_MICROSECOND) * HEARTBEAT_SLOWING;
    publication->heartbeat_delay_ns = rj_min(slower, RJ_HEARTBEAT_INTERVAL_NS);
    publication->heartbeat_ns = sender->now.ns + publication->heartbeat_delay_ns;
    if (sender->now.ns < publication->end_ns) {
        publication->heartbeat_ns = rj_min(publication->heartbeat_ns, publication->end_ns);
    }
}

void rj_tx_publication_hasten_setup(struct rj_sender *sender, struct rj_tx_publication *publication)
{
    publication->setup_ns =
        rj_min(publication->setup_ns, publication->last_setup_ns + SETUP_SPACING_NS);
    publication->timer_ns = rj_min(publication->timer_ns, publication->setup_ns);
    rj_poll_set_heat(&sender->poll_set, &publication->poll_set, sender->now.ns);
}

static void send_setup(struct rj_sender *sender, struct rj_tx_publication *publication)
{
    const struct rj_publication_plan *plan = &publication->plan;
    int flags = (plan->is_group ? RJ_SETUP_FLAG_GROUP : 0) |
                (plan->wants_response ? RJ_SETUP_FLAG_SEND_RESPONSE : 0);
    struct rj_setup_frame setup = {
        .header = RJ_WIRE_HEADER(RJ_FRAME_SETUP, flags, sizeof(setup)),
        .term_offset = rj_log_term_offset(&plan->log, publication->position),
        .session_id = plan->log.session_id,
        .stream_id = plan->log.stream_id,
        .initial_term_id = plan->log.initial_term_id,
        .term_id = rj_log_term_id(&plan->log, publication->position),
        .term_length = plan->log.term_length,
        .mtu = plan->log.mtu,
        .ttl = publication->endpoint->ttl,
    };
    rj_tx_publication_cast(sender, publication, &setup, sizeof(setup));
    publication->last_setup_ns = sender->now.ns;
    /* After the first receiver, heartbeats go out for good, and whoever missed this asks again. */
    publication->setup_ns =
        publication->has_had_receiver ? RJ_NEVER : sender->now.ns + RJ_SETUP_INTERVAL_NS;
}

void rj_tx_publication_show_flow(struct rj_tx_publication *publication)
{
    const struct rj_flow_control *flow = &publication->flow;
    struct rj_publication_link *link = publication->plan.link;
    bool has_receivers = flow->live_count > 0;
    bool is_connected = rj_flow_control_is_connected(flow);
    rj_counter_set(publication->plan.counters.limit, flow->limit);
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

/* For `ramjet stat`. The conductor reads this cache line, so it is only written when it changes. */
static void show_pacemaker(const struct rj_tx_publication *publication)
{
    const struct rj_flow_control_receiver *receiver = rj_flow_control_pacemaker(&publication->flow);
    struct rj_shared_address address =
        rj_address_share(receiver != NULL ? receiver->address : (struct rj_address){0});
    struct rj_shared_address *shown = &publication->plan.counters.limit->receiver;
    if (memcmp(shown, &address, sizeof(address)) != 0) {
        *shown = address;
    }
}

static void run_timers(struct rj_sender *sender, struct rj_tx_publication *publication)
{
    int64_t now_ns = sender->now.ns;
    if (now_ns >= publication->expiry_ns) {
        publication->expiry_ns = now_ns + EXPIRY_INTERVAL_NS;
        rj_repairs_expire(&publication->repairs, now_ns);
        rj_flow_control_expire(&publication->flow, now_ns);
        show_pacemaker(publication);
        rj_tx_publication_show_flow(publication);
    }
    /* A receiver that has seen the end would take a late SETUP for a new stream. */
    if (publication->has_had_receiver && publication->position >= publication->end_position) {
        publication->setup_ns = RJ_NEVER;
    }
    if (now_ns >= publication->setup_ns) {
        send_setup(sender, publication);
    }
    if (now_ns >= publication->heartbeat_ns) {
        repeat_far_padding(sender, publication);
        send_heartbeat(sender, publication);
    }
    publication->timer_ns =
        rj_min(publication->expiry_ns, rj_min(publication->setup_ns, publication->heartbeat_ns));
}

/* With no receiver, spies may stand in: the sender keeps up with them and sends nothing. */
static bool follow_spies(struct rj_tx_publication *publication)
{
    int64_t spy_position = rj_load_acquire(&publication->plan.link->spy_position);
    if (spy_position <= publication->position) {
        return false;
    }
    publication->position = spy_position;
    publication->flow.limit = rj_max(publication->flow.limit, spy_position);
    rj_counter_set(publication->plan.counters.position, spy_position);
    rj_counter_set(publication->plan.counters.limit, publication->flow.limit);
    return true;
}

static int visit(void *context, struct rj_poll_set_entry *entry)
{
    struct rj_sender *sender = context;
    struct rj_tx_publication *publication = RJ_CONTAINER(entry, struct rj_tx_publication, poll_set);
    int work = 0;
    if (rj_unlikely(publication->repairs.unsent_count > 0)) {
        work += send_repairs(sender, publication);
    }
    const struct rj_frame *next = rj_log_frame(&publication->plan.log, publication->position);
    entry->watched = next;
    if (rj_load_relaxed(&next->length) > 0) {
        work += send_data(sender, publication);
        if (rj_unlikely(publication->flow.live_count == 0)) {
            work += follow_spies(publication);
        }
    }
    /* Timers are not work: they must not keep an idle stream hot. */
    if (rj_unlikely(sender->now.ns >= publication->timer_ns)) {
        run_timers(sender, publication);
    }
    return work;
}

int rj_tx_publications_work(struct rj_sender *sender)
{
    const struct rj_poll_set_pace pace = {.pass_ns = 0, .cold_visit_ns = 256};
    return rj_poll_set_pass(&sender->poll_set, pace, sender->now.ns, visit, sender);
}
