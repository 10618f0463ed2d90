#include "dpdk_driver/conductor/conductor.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/conductor/accounts.h"
#include "dpdk_driver/conductor/arrivals.h"
#include "dpdk_driver/conductor/local_stream.h"
#include "dpdk_driver/conductor/lookups.h"
#include "dpdk_driver/conductor/rejection.h"
#include "dpdk_driver/conductor/remote_stream.h"
#include "dpdk_driver/conductor/responses.h"

#define ROUNDS_INTERVAL_NS INT64_C(2048)
#define CHORES_INTERVAL_NS RJ_MILLISECOND
/* Messages are left in their queues once this many events are waiting for clients. */
#define MOST_WAITING_EVENTS 1024

/* Each stream and each registration may have a topic to itself. */
static int32_t index_capacity(const struct rj_limits *limits)
{
    int64_t with_topics = (int64_t)limits->registrations + limits->publications + limits->images;
    return (int32_t)rj_min(
        2 * (with_topics + limits->clients + limits->sockets) + limits->destinations, INT32_MAX);
}

struct rj_conductor *rj_conductor_create(const struct rj_conductor_parts *parts, struct rj_now now)
{

    struct rj_conductor *conductor = rj_allocate_lines(sizeof(*conductor));
    conductor->now = now;
    conductor->index = rj_table_create(index_capacity(&parts->limits), 0);
    conductor->config = parts->config;
    conductor->limits = parts->limits;
    conductor->system_buffers = parts->system_buffers;
    conductor->cnc = parts->cnc;
    conductor->counters = parts->counters;
    conductor->statistics = parts->statistics;
    conductor->loss_report = parts->loss_report;
    conductor->journal = parts->journal;
    conductor->errors.log = parts->cnc.errors;
    conductor->errands.host = parts->host;
    conductor->random.state = parts->seed;
    conductor->next_serial = 1;
    conductor->next_session_id = (int32_t)rj_random_next(&conductor->random);
    /* Above 0, which is a wildcard in round-trip probes, and far from overflow. */
    conductor->next_receiver_id = (int64_t)(rj_random_next(&conductor->random) >> 2) + 1;
    conductor->cnc.client_table->held_command_limit = parts->limits.held_commands;
    rj_counter_set(&conductor->statistics.driver[RJ_DRIVER_TRACE], parts->config.traces);

    rj_poll_set_init(&conductor->streams);
    rj_list_init(&conductor->accounts);
    rj_list_init(&conductor->closing_accounts);
    rj_list_init(&conductor->endpoints);
    rj_list_init(&conductor->nothing);
    rj_list_init(&conductor->errands.backlog);
    rj_waiting_init(&conductor->waiting);
    rj_ring_watch_init(&conductor->ring, &parts->cnc.commands);
    rj_outbox_init(&conductor->outbox, &parts->cnc, &parts->statistics, parts->config.event_pace,
                   parts->config.event_lag_ns);
    rj_post_init(conductor, parts->agent_queues);
    return conductor;
}

static void remove_streams(struct rj_conductor *conductor, struct rj_list *entries)
{
    RJ_LIST_EACH (stream, entries, struct rj_stream, poll_set.link) {
        if (stream->kind == RJ_STREAM_RECEIVED) {
            rj_remote_stream_remove(conductor, rj_as_remote(stream));
        } else {
            rj_local_stream_remove(conductor, rj_as_local(stream));
        }
    }
}

void rj_conductor_destroy(struct rj_conductor *conductor)
{
    if (conductor == NULL) {
        return;
    }
    /* Clients learn of the end from the heartbeat, not from a farewell for each thing they hold. */
    conductor->outbox.is_closed = true;
    while (conductor->errands.unfinished > 0) {
        rj_errands_work(conductor);
    }
    rj_waiting_destroy(conductor);
    rj_accounts_destroy(conductor);
    remove_streams(conductor, &conductor->streams.hot);
    remove_streams(conductor, &conductor->streams.cold);
    rj_post_destroy(conductor);
    rj_outbox_destroy(&conductor->outbox);
    rj_ring_watch_destroy(&conductor->ring);
    rj_table_destroy(conductor->index);
    free(conductor);
}

static int take_message(struct rj_conductor *conductor, const struct rj_pipeline_queues *queues)
{
    struct rj_conductor_message message;
    if (rj_post_is_behind(&conductor->post) ||
        conductor->outbox.posted - conductor->outbox.written > MOST_WAITING_EVENTS ||
        !rj_queue_pop(queues->to_conductor, &message)) {
        return 0;
    }
    switch (message.kind) {
    case RJ_CONDUCTOR_NEW_SESSION:
        rj_arrival_begin(conductor, &message);
        break;
    case RJ_CONDUCTOR_RECEIVER_ERROR:
        rj_rejection_on_message(conductor, &message);
        break;
    case RJ_CONDUCTOR_RESPONSE_SETUP:
        rj_response_on_invitation(conductor, message.id, message.response_session_id);
        break;
    case RJ_CONDUCTOR_SILENT_PEER:
        rj_look_up_again(conductor, &message);
        break;
    }
    return 1;
}

static int visit(void *context, struct rj_poll_set_entry *entry)
{
    struct rj_stream *stream = RJ_CONTAINER(entry, struct rj_stream, poll_set);
    return stream->kind == RJ_STREAM_RECEIVED
               ? rj_remote_stream_visit(context, rj_as_remote(stream))
               : rj_local_stream_visit(context, rj_as_local(stream));
}

static void do_chores(struct rj_conductor *conductor)
{
    conductor->chores_ns = conductor->now.ns + CHORES_INTERVAL_NS;
    rj_store_release(&conductor->cnc.commands.trailer->heartbeat_epoch_ms,
                     rj_epoch_ms(conductor->now));
    rj_ring_chores(conductor);
    rj_accounts_chores(conductor);
}

/* Moves on whatever is waiting inside the conductor. Each test is cheap, and nearly always false.
 */
static int catch_up(struct rj_conductor *conductor)
{
    int work = 0;
    if (rj_outbox_is_behind(&conductor->outbox)) {
        work += rj_outbox_flush(&conductor->outbox, conductor->now.ns);
    }
    if (conductor->post.retired_count > 0 || rj_post_is_behind(&conductor->post)) {
        work += rj_post_work(conductor);
    }
    if (conductor->errands.unfinished > 0 && rj_errands_work(conductor) > 0) {
        conductor->waiting.retry_ns = 0;
        work++;
    }
    if (conductor->now.ns >= conductor->waiting.retry_ns &&
        !rj_outbox_is_behind(&conductor->outbox) && !rj_post_is_behind(&conductor->post)) {
        work += rj_tasks_retry(conductor);
    }
    if (!rj_list_is_empty(&conductor->closing_accounts)) {
        work += rj_accounts_wind_up(conductor);
    }
    return work;
}

/* Everything that no command or message waits for. */
static __attribute__((noinline)) int make_rounds(struct rj_conductor *conductor)
{
    const struct rj_poll_set_pace pace = {.pass_ns = ROUNDS_INTERVAL_NS, .cold_visit_ns = 1024};
    conductor->rounds_ns = conductor->now.ns;
    int work = rj_poll_set_pass(&conductor->streams, pace, conductor->now.ns, visit, conductor);
    int messages = take_message(conductor, conductor->post.receiver.queues) +
                   take_message(conductor, conductor->post.sender.queues);
    if (messages > 0) {
        rj_poll_set_hasten(&conductor->streams);
    }
    if (conductor->now.ns >= conductor->chores_ns) {
        do_chores(conductor);
    }
    return work + messages;
}

void rj_conductor_use_lull(struct rj_conductor *conductor, int64_t now_ns)
{
    if (now_ns - conductor->rounds_ns >= ROUNDS_INTERVAL_NS / 2) {
        rj_poll_set_hasten(&conductor->streams);
    }
}

int rj_conductor_work(struct rj_conductor *conductor, struct rj_now now)
{
    conductor->now = now;
    int work = rj_poll_set_is_due(&conductor->streams, now.ns) ? make_rounds(conductor) : 0;
    work += catch_up(conductor);
    if (rj_command_reader_has_work(&conductor->ring.reader)) {
        work += rj_ring_take_commands(conductor);
    }

    return work;
}

bool rj_conductor_is_terminating(const struct rj_conductor *conductor)
{
    return rj_load_acquire(&conductor->is_terminating);
}

int32_t rj_conductor_holdings(const struct rj_conductor *conductor)
{
    return rj_table_count(conductor->index) + conductor->census.accounts +
           conductor->post.retired_count + conductor->errands.unfinished +
           !rj_list_is_empty(&conductor->waiting.own_tasks);
}
