#include "dpdk_driver/sender/timers.h"

#define EXPIRY_INTERVAL_NS (20 * RJ_MILLISECOND)
#define HEARTBEAT_SLOWING 3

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
        rj_tx_publication_send(context, publication, NULL, start, &batch);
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
    struct rj_publication_link *link = publication->plan.link;
    if ((heartbeat.flags & RJ_HEARTBEAT_FLAG_END) && rj_load_relaxed(&link->end_shown_ns) == 0) {
        rj_store_relaxed(&link->end_shown_ns, context->now.ns);
    }
    rj_tx_count(context, RJ_SYSTEM_HEARTBEATS_SENT, 1);
    publication->has_repeated_padding = false;
    publication->heartbeat_delay_ns = next_heartbeat_delay(context, publication);
    publication->heartbeat_ns = context->now.ns + publication->heartbeat_delay_ns;
    if (context->now.ns < publication->end_ns) {
        publication->heartbeat_ns = rj_min(publication->heartbeat_ns, publication->end_ns);
    }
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

void rj_tx_timers_announce(struct rj_tx_context *context, struct rj_tx_publication *publication)
{
    /* A receiver that has seen the end would take a late SETUP for a new stream. */
    if (publication->has_had_receiver && publication->position >= publication->end_position) {
        publication->setup_ns = RJ_NEVER;
    }
    if (context->now.ns >= publication->setup_ns && !rj_tx_publication_is_busy(publication)) {
        send_setup(context, publication);
    }
}

void rj_tx_timers_run(struct rj_tx_context *context, struct rj_tx_publication *publication)
{
    int64_t now_ns = context->now.ns;
    if (now_ns >= publication->expiry_ns) {
        publication->expiry_ns = now_ns + EXPIRY_INTERVAL_NS;
        rj_repairs_expire(&publication->repairs, now_ns);
        rj_flow_control_expire(&publication->flow, now_ns);
        show_pacemaker(publication);
        rj_tx_publication_show_flow(publication);
    }
    rj_tx_timers_announce(context, publication);
    if (now_ns >= publication->heartbeat_ns && !rj_tx_publication_is_busy(publication)) {
        repeat_far_padding(context, publication);
        if (!rj_tx_publication_is_busy(publication)) {
            send_heartbeat(context, publication);
        }
    }
    publication->timer_ns =
        rj_min(publication->expiry_ns, rj_min(publication->setup_ns, publication->heartbeat_ns));
}
