#include "dpdk_driver/sender/poll.h"

#include "dpdk_driver/sender/timers.h"

/* After so many packets, of repairs or of data, a publication lets the rest of the duty cycle have
 * a turn. */
#define PACKETS_PER_VISIT 32
/* Under max-rate, a sender that comes late makes up for this much, and a datagram holds no more
 * than its share of a second unless one frame does. Together they are 2.5% of 100 ms. */
#define CATCH_UP_NS (2 * RJ_MILLISECOND)
#define PACED_DATAGRAMS_PER_SECOND 2000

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
        sent += (int)rj_max(
            rj_tx_publication_send(context, publication, NULL, publication->position, &batch), 1);
        if (rj_unlikely(batch.span > batch.length)) {
            publication->padding_position = publication->position + batch.length - RJ_FRAME_HEADER;
            publication->padding_end = publication->position + batch.span;
        }
        publication->position += batch.span;
        publication->is_held_back = false;
        if (rj_tx_publication_is_busy(publication)) {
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
    while (sent < PACKETS_PER_VISIT && !rj_tx_publication_is_busy(publication) &&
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
        sent += (int)rj_max(
            rj_tx_publication_send(context, publication, only, repair->next, &batch), 1);
        rj_tx_count(context, RJ_SYSTEM_RETRANSMITS_SENT, repair->next == repair->start);
        rj_tx_count(context, RJ_SYSTEM_RETRANSMITTED_BYTES, batch.span);
        rj_fetch_add(&publication->plan.counters.naks->retransmitted_bytes, batch.span);
        repair->next += batch.span;
    }
    return sent;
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
    if (!rj_tx_publication_is_busy(publication)) {
        if (rj_counter_get(publication->plan.counters.position) != publication->position) {
            show_position(context, publication);
        }
        /* Before more data, or a stream that always fills its port would never be joined. */
        rj_tx_timers_announce(context, publication);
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
    int work = rj_tx_publication_is_busy(publication) ? resume(publications, publication) : 0;
    if (rj_unlikely(publication->repairs.unsent_count > 0)) {
        work += send_repairs(publications, publication, is_paced);
    }
    const struct rj_frame *next = rj_log_frame(&publication->plan.log, publication->position);
    if (rj_load_relaxed(&next->length) > 0 && !rj_tx_publication_is_busy(publication)) {
        work += send_data(publications->context, publication, is_paced);
        if (rj_unlikely(publication->flow.live_count == 0) &&
            !rj_tx_publication_is_busy(publication)) {
            work += follow_spies(publication);
        }
    }
    /* Timers are not work: they must not keep an idle stream hot. */
    if (rj_unlikely(publications->context->now.ns >= publication->timer_ns)) {
        rj_tx_timers_run(publications->context, publication);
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
    if (rj_tx_publication_is_busy(publication)) {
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

int rj_tx_poll_classed(struct rj_tx_publications *publications,
                       struct rj_tx_publication *publication)
{
    bool is_paced = publication->traffic.values[RJ_TRAFFIC_MAX_RATE] > 0;
    int64_t position = publication->position;
    int work = take_turn(publications, publication, is_paced);
    if (is_paced) {
        keep_pace(publications, publication, publication->position > position);
    }
    if (rj_tx_publication_is_busy(publication)) {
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

int rj_tx_poll_quiet(struct rj_tx_publications *publications, bool is_idle)
{
    return rj_tx_quiet_scan(&publications->quiet, publications->context->now.ns, is_idle,
                            wake_quiet, publications);
}

int rj_tx_poll_plain(struct rj_tx_publications *publications)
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
