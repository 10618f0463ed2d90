#include "dpdk_driver/sender/publication.h"

#include "dpdk_driver/protocol/batch.h"

/* After so many packets, of repairs or of data, a publication lets the rest of the duty cycle have
 * a turn. */
#define PACKETS_PER_VISIT 32
#define SETUP_SPACING_NS (10 * RJ_MILLISECOND)
#define EXPIRY_INTERVAL_NS (20 * RJ_MILLISECOND)
#define HEARTBEAT_SLOWING 3
#define REPAIRS_IN_ALL 8192
/* Under max-rate, a sender that comes late makes up for this much, and a datagram holds no more
 * than its share of a second unless one frame does. Together they are 2.5% of 100 ms. */
#define CATCH_UP_NS (2 * RJ_MILLISECOND)
#define PACED_DATAGRAMS_PER_SECOND 2000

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

static bool is_busy(const struct rj_tx_publication *publication)
{
    return rj_unlikely(rj_tx_cast_is_busy(&publication->cast));
}

/* Here and below, `is_paced` is a constant for plain streams, so they run none of this. */
RJ_INLINE bool is_early(const struct rj_tx_context *context,
                        const struct rj_tx_publication *publication, bool is_paced)
{
    return is_paced && context->now.ns < publication->pacer.due_ns;
}

/* Cuts a batch that will be sent, and counts it towards the rate. */
RJ_INLINE enum rj_batch_stop cut(const struct rj_tx_context *context,
                                 struct rj_tx_publication *publication, struct rj_batch *batch,
                                 int64_t position, int64_t most, bool is_paced)
{
    const struct rj_log *log = &publication->plan.log;
    if (!is_paced) {
        return rj_batch_cut(batch, log, position, most);
    }
    int32_t first = rj_load_relaxed(&rj_log_frame(log, position)->length);
    if (first <= 0) {
        *batch = (struct rj_batch){0};
        return RJ_BATCH_NO_MORE;
    }
    int64_t share = publication->traffic.values[RJ_TRAFFIC_MAX_RATE] / PACED_DATAGRAMS_PER_SECOND;
    most = rj_min(most, rj_max(share, rj_align(first, RJ_FRAME_ALIGNMENT)));
    enum rj_batch_stop stop = rj_batch_cut(batch, log, position, most);
    rj_pacer_add(&publication->pacer, context->now.ns - CATCH_UP_NS, batch->length);
    return stop;
}

/* `only` is NULL for every destination. Returns the packets sent so far. */
RJ_INLINE int send_batch(struct rj_tx_context *context, struct rj_tx_publication *publication,
                         struct rj_tx_destination *only, int64_t position,
                         const struct rj_batch *batch)
{
    struct rj_frame *first = rj_log_frame(&publication->plan.log, position);
    int32_t timestamp_offset = publication->endpoint->timestamp_offset;
    if (rj_unlikely(timestamp_offset != RJ_TIMESTAMP_OFF)) {
        rj_frame_stamp(first, (int32_t)rj_min(rj_load_relaxed(&first->length), batch->length),
                       timestamp_offset, context->now.epoch_ns);
    }
    return rj_tx_cast_begin(context, &publication->cast, only, first, batch->length);
}

/* The conductor cleans the log by this counter, so it waits until no cast is reading there. */
static void show_position(const struct rj_tx_context *context,
                          struct rj_tx_publication *publication)
{
    rj_counter_set(publication->plan.counters.position, publication->position);
    rj_tx_publication_hasten_heartbeat(context, publication);
}

RJ_INLINE void note_stop(struct rj_tx_context *context, struct rj_tx_publication *publication,
                         enum rj_batch_stop stop)
{
    if (stop == RJ_BATCH_DAMAGED) {
        rj_store_release(&publication->plan.link->is_damaged, true);
    } else if (stop == RJ_BATCH_FULL && !publication->is_held_back) {
        publication->is_held_back = true;
        rj_counter_add(publication->plan.counters.back_pressure, 1);
        rj_tx_count(context, RJ_SYSTEM_SENDER_BACK_PRESSURE, 1);
    }
}

RJ_INLINE int send_data(struct rj_tx_context *context, struct rj_tx_publication *publication,
                        bool is_paced)
{
    int64_t limit = publication->is_revoked ? publication->position : publication->flow.limit;
    int sent = 0;
    while (sent < PACKETS_PER_VISIT && !is_early(context, publication, is_paced)) {
        struct rj_batch batch;
        enum rj_batch_stop stop = cut(context, publication, &batch, publication->position,
                                      limit - publication->position, is_paced);
        if (batch.length == 0) {
            note_stop(context, publication, stop);
            break;
        }
        sent +=
            (int)rj_max(send_batch(context, publication, NULL, publication->position, &batch), 1);
        if (rj_unlikely(batch.span > batch.length)) {
            publication->padding_position = publication->position + batch.length - RJ_FRAME_HEADER;
            publication->padding_end = publication->position + batch.span;
        }
        publication->position += batch.span;
        publication->is_held_back = false;
        if (is_busy(publication)) {
            return sent;
        }
        if (stop == RJ_BATCH_NO_MORE) {
            break;
        }
    }
    if (sent > 0) {
        rj_log_fetch_following(&publication->plan.log, publication->position, 2 * RJ_CACHE_LINE);
        show_position(context, publication);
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

RJ_INLINE int send_repairs(struct rj_tx_publications *publications,
                           struct rj_tx_publication *publication, bool is_paced)
{
    struct rj_tx_context *context = publications->context;
    int sent = 0;
    struct rj_repair *repair;
    while (sent < PACKETS_PER_VISIT && !is_busy(publication) &&
           !is_early(context, publication, is_paced) &&
           (repair = rj_repairs_due(&publication->repairs, context->now.ns)) != NULL) {
        struct rj_batch batch = {0};
        struct rj_tx_destination *only =
            rj_tx_destination_find(publications->destinations, repair->destination_id);
        bool is_wanted = only != NULL || repair->destination_id == RJ_REPAIR_TO_ALL;
        if (is_wanted && repair->next < repair->end && is_repairable(publication, repair->next)) {
            cut(context, publication, &batch, repair->next, repair->end - repair->next, is_paced);
        }
        if (batch.length == 0) {
            rj_repairs_finish(&publication->repairs, repair, context->now.ns);
            continue;
        }
        sent += (int)rj_max(send_batch(context, publication, only, repair->next, &batch), 1);
        rj_tx_count(context, RJ_SYSTEM_RETRANSMITS_SENT, repair->next == repair->start);
        rj_tx_count(context, RJ_SYSTEM_RETRANSMITTED_BYTES, batch.span);
        rj_fetch_add(&publication->plan.counters.naks->retransmitted_bytes, batch.span);
        repair->next += batch.span;
    }
    return sent;
}

void rj_tx_publication_hasten_heartbeat(const struct rj_tx_context *context,
                                        struct rj_tx_publication *publication)
{
    if (publication->has_had_receiver) {
        publication->heartbeat_delay_ns =
            rj_min(context->config.first_heartbeat_ns, RJ_HEARTBEAT_INTERVAL_NS);
        publication->heartbeat_ns = context->now.ns + publication->heartbeat_delay_ns;
        publication->timer_ns = rj_min(publication->timer_ns, publication->heartbeat_ns);
    }
}

/* Padding can take the position past the receivers' window, where stock receivers ignore a
 * heartbeat. If all before it was lost, only the padding's own header can tell them. */
static void repeat_far_padding(struct rj_tx_context *context, struct rj_tx_publication *publication)
{
    int64_t start = publication->padding_position;
    if (publication->position <= publication->flow.limit ||
        publication->position != publication->padding_end || publication->has_repeated_padding) {
        return;
    }
    publication->has_repeated_padding = true;
    struct rj_batch batch;
    rj_batch_cut(&batch, &publication->plan.log, start, RJ_FRAME_HEADER);
    if (batch.span > batch.length) {
        send_batch(context, publication, NULL, start, &batch);
    }
}

/* The first heartbeats after data come quickly, since only they can show the loss of a last packet.
 * Two will do, unless the link has lost packets lately or more data is waiting for the receivers.
 */
static int64_t next_heartbeat_delay(const struct rj_tx_context *context,
                                    const struct rj_tx_publication *publication)
{
    bool has_had_two = publication->heartbeat_delay_ns > context->config.first_heartbeat_ns;
    if (has_had_two && context->now.ns >= publication->wary_until_ns &&
        !publication->is_held_back) {
        return RJ_HEARTBEAT_INTERVAL_NS;
    }
    int64_t slower = rj_max(publication->heartbeat_delay_ns, RJ_MICROSECOND) * HEARTBEAT_SLOWING;
    return rj_min(slower, RJ_HEARTBEAT_INTERVAL_NS);
}

static void send_heartbeat(struct rj_tx_context *context, struct rj_tx_publication *publication)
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
    bool is_end_due = context->now.ns >= publication->end_ns;
    /* A stream with eos=false is one path of a merge, such as Cluster's catch-up. It is revoked
     * while its subscriber is still adding the next path. */
    if (publication->is_revoked && (publication->plan.signals_end || is_end_due)) {
        heartbeat.flags |= RJ_HEARTBEAT_FLAG_END | RJ_HEARTBEAT_FLAG_REVOKED;
    } else if (publication->position >= publication->end_position &&
               publication->plan.signals_end && is_end_due) {
        heartbeat.flags |= RJ_HEARTBEAT_FLAG_END;
    }
    rj_tx_cast_control(context, &publication->cast, &heartbeat, sizeof(heartbeat));
    rj_tx_count(context, RJ_SYSTEM_HEARTBEATS_SENT, 1);
    publication->has_repeated_padding = false;
    publication->heartbeat_delay_ns = next_heartbeat_delay(context, publication);
    publication->heartbeat_ns = context->now.ns + publication->heartbeat_delay_ns;
    if (context->now.ns < publication->end_ns) {
        publication->heartbeat_ns = rj_min(publication->heartbeat_ns, publication->end_ns);
    }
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

static void send_setup(struct rj_tx_context *context, struct rj_tx_publication *publication)
{
    struct rj_setup_frame setup = rj_tx_publication_setup(publication);
    rj_tx_cast_control(context, &publication->cast, &setup, sizeof(setup));
    publication->last_setup_ns = context->now.ns;
    /* After the first receiver, heartbeats go out for good, and whoever missed this asks again. */
    publication->setup_ns =
        publication->has_had_receiver ? RJ_NEVER : context->now.ns + RJ_SETUP_INTERVAL_NS;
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

static void announce(struct rj_tx_context *context, struct rj_tx_publication *publication)
{
    /* A receiver that has seen the end would take a late SETUP for a new stream. */
    if (publication->has_had_receiver && publication->position >= publication->end_position) {
        publication->setup_ns = RJ_NEVER;
    }
    if (context->now.ns >= publication->setup_ns && !is_busy(publication)) {
        send_setup(context, publication);
    }
}

static void run_timers(struct rj_tx_context *context, struct rj_tx_publication *publication)
{
    int64_t now_ns = context->now.ns;
    if (now_ns >= publication->expiry_ns) {
        publication->expiry_ns = now_ns + EXPIRY_INTERVAL_NS;
        rj_repairs_expire(&publication->repairs, now_ns);
        rj_flow_control_expire(&publication->flow, now_ns);
        show_pacemaker(publication);
        rj_tx_publication_show_flow(publication);
    }
    announce(context, publication);
    if (now_ns >= publication->heartbeat_ns && !is_busy(publication)) {
        repeat_far_padding(context, publication);
        if (!is_busy(publication)) {
            send_heartbeat(context, publication);
        }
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

/* Goes on with a datagram that some destinations have not had yet. */
static int resume(struct rj_tx_publications *publications, struct rj_tx_publication *publication)
{
    struct rj_tx_context *context = publications->context;
    int sent = rj_tx_cast_resume(context, &publication->cast);
    if (!is_busy(publication)) {
        if (rj_counter_get(publication->plan.counters.position) != publication->position) {
            show_position(context, publication);
        }
        /* Before more data, or a stream that always fills its port would never be joined. */
        announce(context, publication);
    }
    return sent;
}

/* A publication that could send nothing, after others could, is first in the next pass. */
static void wait_for_room(struct rj_tx_publications *publications,
                          struct rj_tx_publication *publication, bool is_starved)
{
    rj_tx_publication_wake(publications, publication);
    publications->waited_ns = publications->context->now.ns;
    if (is_starved && publications->first_starved == NULL &&
        publications->context->bytes_sent > 0) {
        publications->first_starved = publication;
    }
}

/* One whose data is held back is woken by the status message that lets it go on. */
static __attribute__((noinline)) void fall_quiet(struct rj_tx_publications *publications,
                                                 struct rj_tx_publication *publication,
                                                 const struct rj_frame *next)
{
    if (rj_load_relaxed(&next->length) == 0) {
        rj_tx_quiet_watch(&publications->quiet, rj_pool_index(&publications->pool, publication),
                          next, publication->plan.publisher_limit);
    }
}

RJ_INLINE int take_turn(struct rj_tx_publications *publications,
                        struct rj_tx_publication *publication, bool is_paced)
{
    int work = is_busy(publication) ? resume(publications, publication) : 0;
    if (rj_unlikely(publication->repairs.unsent_count > 0)) {
        work += send_repairs(publications, publication, is_paced);
    }
    const struct rj_frame *next = rj_log_frame(&publication->plan.log, publication->position);
    if (rj_load_relaxed(&next->length) > 0 && !is_busy(publication)) {
        work += send_data(publications->context, publication, is_paced);
        if (rj_unlikely(publication->flow.live_count == 0) && !is_busy(publication)) {
            work += follow_spies(publication);
        }
    }
    /* Timers are not work: they must not keep an idle stream hot. */
    if (rj_unlikely(publications->context->now.ns >= publication->timer_ns)) {
        run_timers(publications->context, publication);
    }
    if (rj_unlikely(work == 0 && rj_poll_set_is_cooling(&publication->poll_set,
                                                        publications->context->now.ns))) {
        fall_quiet(publications, publication, next);
    }
    return work;
}

static int visit(void *owner, struct rj_poll_set_entry *entry)
{
    struct rj_tx_publications *publications = owner;
    struct rj_tx_publication *publication = RJ_CONTAINER(entry, struct rj_tx_publication, poll_set);
    int work = take_turn(publications, publication, false);
    if (is_busy(publication)) {
        wait_for_room(publications, publication, work == 0);
    }
    return work;
}

/* After a turn under max-rate. */
static void keep_pace(struct rj_tx_publications *publications,
                      struct rj_tx_publication *publication, bool has_sent)
{
    const struct rj_tx_context *context = publications->context;
    const struct rj_log *log = &publication->plan.log;
    struct rj_pacer *pacer = &publication->pacer;
    bool has_data = rj_load_relaxed(&rj_log_frame(log, publication->position)->length) > 0;
    if (!has_data && publication->repairs.unsent_count == 0) {
        pacer->due_ns = rj_max(pacer->due_ns, context->now.ns); /* a silence saves nothing up */
    } else if (context->now.ns < pacer->due_ns) {
        rj_tx_publication_wake(publications, publication);
    }
    /* The next datagram will show a loss, so no quick heartbeat need come between the two. */
    if (has_sent && has_data && publication->position + log->mtu <= publication->flow.limit) {
        int64_t next_ns = rj_min(rj_after(pacer->due_ns, context->config.first_heartbeat_ns),
                                 context->now.ns + RJ_HEARTBEAT_INTERVAL_NS);
        publication->heartbeat_ns = rj_max(publication->heartbeat_ns, next_ns);
    }
}

int rj_tx_publication_visit_classed(struct rj_tx_publications *publications,
                                    struct rj_tx_publication *publication)
{
    bool is_paced = publication->traffic.values[RJ_TRAFFIC_MAX_RATE] > 0;
    int64_t position = publication->position;
    int work = take_turn(publications, publication, is_paced);
    if (is_paced) {
        keep_pace(publications, publication, publication->position > position);
    }
    if (is_busy(publication)) {
        wait_for_room(publications, publication, false);
    }
    return work;
}

static void wake_quiet(void *owner, int32_t index)
{
    struct rj_tx_publications *publications = owner;
    struct rj_tx_publication *publication = rj_pool_object(&publications->pool, index);
    rj_prefetch_lines(publication, offsetof(struct rj_tx_publication, link));
    rj_tx_publication_wake(publications, publication);
}

int rj_tx_publications_scan(struct rj_tx_publications *publications, bool is_idle)
{
    return rj_tx_quiet_scan(&publications->quiet, publications->context->now.ns, is_idle,
                            wake_quiet, publications);
}

int rj_tx_publications_work(struct rj_tx_publications *publications)
{
    struct rj_poll_set *poll_set = &publications->poll_set;
    if (publications->quiet.count > 0) {
        rj_tx_quiet_listen(&publications->quiet, wake_quiet, publications);
    }
    int work = rj_poll_set_pass(poll_set, RJ_TX_POLL_PACE, publications->context->now.ns, visit,
                                publications);
    if (rj_unlikely(publications->first_starved != NULL)) {
        /* Moving the head of a circular list turns it, so each takes its turn at the front. */
        rj_list_move_to_end(&publications->first_starved->poll_set.link, &poll_set->hot);
        publications->first_starved = NULL;
    }
    return work;
}
