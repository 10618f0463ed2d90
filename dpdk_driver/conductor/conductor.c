#include "dpdk_driver/conductor/conductor.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/conductor/commands/liveness.h"
#include "dpdk_driver/conductor/commands/re_resolution.h"
#include "dpdk_driver/conductor/commands/rejection.h"
#include "dpdk_driver/conductor/commands/setup.h"
#include "dpdk_driver/conductor/resources/classes.h"
#include "dpdk_driver/conductor/resources/responses.h"
#include "dpdk_driver/conductor/resume/restore.h"
#include "dpdk_driver/conductor/resume/save.h"
#include "dpdk_driver/conductor/stop.h"

#define PASS_INTERVAL_NS INT64_C(2048)
#define UPKEEP_INTERVAL_NS RJ_MILLISECOND
/* The pipelines' messages are left in their queues once this many events are waiting for clients.
 */
#define MOST_WAITING_EVENTS 1024

struct rj_conductor {
    int64_t pass_ns; /* when the streams were last visited */
    int64_t upkeep_ns;
    int64_t tick_ns;
    int64_t wind_up_events; /* closing clients wait until the broadcast buffer has this many */
    int64_t stop_ns;        /* when it began to stop, or 0 */
    bool must_stop;         /* other threads set it, and read the next */
    bool has_stopped;
    struct rj_services services;
    struct rj_resources resources;
    struct rj_scheduler scheduler;
    struct rj_client_table *slots;
    struct rj_journal *net_warnings[RJ_NET_AGENT_COUNT];
    struct rj_intake intake;
};

struct rj_conductor *rj_conductor_create(const struct rj_conductor_parts *parts, struct rj_now now)
{
    struct rj_conductor *conductor = rj_allocate_lines(sizeof(*conductor));
    if (conductor == NULL) {
        return NULL;
    }
    bool is_whole = rj_services_init(&conductor->services, parts, now);
    is_whole &= rj_resources_init(&conductor->resources, &conductor->services, parts);
    is_whole &=
        rj_scheduler_init(&conductor->scheduler, &conductor->services, &conductor->resources);
    if (!is_whole) {
        rj_conductor_destroy(conductor);
        return NULL;
    }
    rj_intake_init(&conductor->intake, &conductor->scheduler, &parts->cnc);
    conductor->slots = parts->cnc.client_table;
    conductor->slots->held_command_limit = parts->limits.held_commands;
    memcpy(conductor->net_warnings, parts->net_warnings, sizeof(conductor->net_warnings));
    return conductor;
}

void rj_conductor_destroy(struct rj_conductor *conductor)
{
    if (conductor != NULL) {
        rj_services_close(&conductor->services);
        rj_scheduler_destroy(&conductor->scheduler);
        rj_resources_destroy(&conductor->resources);
        rj_services_destroy(&conductor->services);
        free(conductor);
    }
}

static int take_message(struct rj_conductor *conductor, const struct rj_proxy *pipeline)
{
    struct rj_services *services = &conductor->services;
    struct rj_conductor_message message;
    if (rj_pipelines_are_behind(services) ||
        rj_events_waiting(&services->events) > MOST_WAITING_EVENTS ||
        !rj_queue_pop(pipeline->queues->to_conductor, &message)) {
        return 0;
    }
    switch (message.kind) {
    case RJ_CONDUCTOR_NEW_SESSION:
        if (!rj_scheduler_add_message(&conductor->scheduler, &message, rj_on_setup)) {
            rj_refuse_setup(services, message.endpoint_id, &message.setup);
        }
        break;
    case RJ_CONDUCTOR_RECEIVER_ERROR:
        rj_on_receiver_error(&conductor->resources, &message);
        break;
    case RJ_CONDUCTOR_RESPONSE_SETUP:
        rj_responses_on_invitation(&conductor->resources, message.id, message.response_session_id);
        break;
    case RJ_CONDUCTOR_SILENT_PEER:
        rj_scheduler_add_message(&conductor->scheduler, &message,
                                 pipeline == &services->sender ? rj_re_resolve_endpoint
                                                               : rj_re_resolve_control);
        break;
    }
    return 1;
}

static int visit(void *context, struct rj_poll_set_entry *entry)
{
    struct rj_conductor *conductor = context;
    struct rj_resources *resources = &conductor->resources;
    struct rj_stream *stream = RJ_CONTAINER(entry, struct rj_stream, entry);
    if (stream->is_image) {
        return rj_images_visit(&resources->images, rj_as_image(stream));
    }
    struct rj_driver_publication *publication = rj_as_publication(stream);
    if (rj_unlikely(publication->awaits_requester) &&
        rj_load_acquire(&publication->link.has_receivers)) {
        rj_responses_stop_inviting(resources, publication);
    }
    int work = rj_publication_visit(&conductor->services, publication, &resources->subscriptions);
    if (work == RJ_POLL_SET_REMOVED) {
        rj_responses_end(resources, publication);
        rj_publications_remove(&resources->publications, publication);
    }
    return work;
}

static void record_net_warnings(struct rj_conductor *conductor)
{
    struct rj_journal_line line;
    for (int agent = 0; agent < RJ_NET_AGENT_COUNT; agent++) {
        while (conductor->net_warnings[agent] != NULL &&
               rj_journal_read(conductor->net_warnings[agent], &line)) {
            rj_errors_warn(&conductor->services.errors, "%s", line.text);
        }
    }
}

static void keep_up(struct rj_conductor *conductor)
{
    struct rj_now now = conductor->services.now;
    conductor->upkeep_ns = now.ns + UPKEEP_INTERVAL_NS;
    rj_store_release(&conductor->intake.reader.ring.trailer->heartbeat_epoch_ms, rj_epoch_ms(now));
    rj_intake_tend(&conductor->intake);
    rj_close_departed_clients(&conductor->intake, conductor->slots);
    record_net_warnings(conductor);
    rj_classes_catch_up(&conductor->resources.streams);
    if (rj_load_relaxed(&conductor->must_stop) && !rj_pipelines_are_behind(&conductor->services)) {
        conductor->stop_ns = conductor->stop_ns != 0 ? conductor->stop_ns : now.ns;
        rj_store_relaxed(&conductor->has_stopped,
                         rj_stop_publications(&conductor->resources, now.ns - conductor->stop_ns));
    }
    if (now.ns >= conductor->tick_ns) {
        conductor->tick_ns = rj_after(now.ns, conductor->services.config.tick_ns);
        rj_close_silent_clients(&conductor->scheduler);
    }
}

/* Everything that no command or message waits for. */
static __attribute__((noinline)) int make_pass(struct rj_conductor *conductor, int64_t now_ns)
{
    const struct rj_poll_set_pace pace = {.pass_ns = PASS_INTERVAL_NS, .cold_visit_ns = 1024};
    struct rj_poll_set *streams = &conductor->resources.streams.poll_set;
    conductor->pass_ns = now_ns;
    int work = rj_poll_set_pass(streams, pace, now_ns, visit, conductor);
    int messages = take_message(conductor, &conductor->services.receiver) +
                   take_message(conductor, &conductor->services.sender);
    if (messages > 0) {
        rj_poll_set_hasten(streams);
    }
    if (now_ns >= conductor->upkeep_ns) {
        keep_up(conductor);
    }
    return work + messages;
}

/* Moves on whatever is waiting inside the conductor. Each test is cheap, and nearly always false.
 */
static int catch_up(struct rj_conductor *conductor)
{
    struct rj_services *services = &conductor->services;
    int work = rj_services_work(services);
    if (work > 0) {
        rj_scheduler_wake(&conductor->scheduler);
    }
    const struct rj_backlog *events = &services->events.shared.backlog;
    if (rj_clients_are_closing(&conductor->resources.clients) &&
        !rj_pipelines_are_behind(services) && events->passed >= conductor->wind_up_events) {
        work += rj_resources_wind_up(&conductor->resources);
        conductor->wind_up_events = events->given;
    }
    return work;
}

void rj_conductor_use_lull(struct rj_conductor *conductor, int64_t now_ns)
{
    if (now_ns - conductor->pass_ns >= PASS_INTERVAL_NS / 2) {
        rj_poll_set_hasten(&conductor->resources.streams.poll_set);
    }
}

static __attribute__((noinline)) void commit(struct rj_conductor *conductor)
{
    struct rj_services *services = &conductor->services;
    struct rj_command_reader *reader = &conductor->intake.reader;
    bool was_complete = !services->state.commit.is_incomplete;
    if (!rj_state_commit(&services->state, reader->head, rj_save, services) && was_complete) {
        rj_errors_warn(&services->errors,
                       RJ_STATE_FILE " is full, so for now no driver could carry on from this one; "
                                     "raise ramjet.resume.length");
    }
    rj_services_publish(services);
    if (reader->kept > 0) {
        rj_command_reader_advance(reader, reader->head);
    }
}

int rj_conductor_work(struct rj_conductor *conductor, struct rj_now now)
{
    conductor->services.now = now;
    int work = rj_poll_set_is_due(&conductor->resources.streams.poll_set, now.ns)
                   ? make_pass(conductor, now.ns)
                   : 0;
    work += catch_up(conductor);
    if (rj_intake_has_work(&conductor->intake, now.ns) && conductor->stop_ns == 0) {
        work += rj_intake_work(&conductor->intake);
    }
    if (rj_unlikely(conductor->services.state.has_changed)) {
        commit(conductor);
    }
    return work;
}

void rj_conductor_set_traffic(struct rj_conductor *conductor, const struct rj_traffic_rules *rules,
                              const struct rj_lines_config *lines)
{
    rj_classes_configure(&conductor->resources.streams, rules, lines);
}

/* The error log and the loss report go on from their ends, and the ring from the last commit. */
static void find_places(struct rj_conductor *conductor, int64_t command_head)
{
    struct rj_error_writer *errors = &conductor->services.errors.writer;
    struct rj_error_entry error;
    struct rj_loss_entry loss;
    while (rj_error_log_next(&errors->log, &errors->used, &error)) {
        rj_counter_add(conductor->services.errors.count, error.count);
    }
    while (rj_loss_report_next(&conductor->resources.images.loss_report, &loss)) {
    }
    struct rj_command_reader *reader = &conductor->intake.reader;
    int64_t shown = rj_load_acquire(&reader->ring.trailer->head);
    reader->head = command_head;
    reader->kept = shown <= command_head && shown >= command_head - reader->ring.capacity &&
                           shown >= 0 && shown % RJ_RECORD_ALIGNMENT == 0
                       ? command_head - shown
                       : 0;
}

bool rj_conductor_resume(struct rj_conductor *conductor, const struct rj_state_records *records,
                         struct rj_pipeline_runner pipelines, struct rj_now now,
                         struct rj_fault *fault)
{
    int64_t head = records->commit.command_head;
    conductor->services.now = now;
    if (head < 0 || head > INT64_MAX / 4 || head % RJ_RECORD_ALIGNMENT != 0) {
        return rj_fail_damaged(fault, "its place in the command ring is impossible");
    }
    find_places(conductor, head);
    if (!rj_restore(&conductor->scheduler, records, pipelines, fault)) {
        return false;
    }
    commit(conductor);
    conductor->slots->held_command_limit = conductor->services.limits.held_commands;
    rj_store_release(&conductor->slots->resumptions,
                     (int32_t)((uint32_t)conductor->slots->resumptions + 1));
    return true;
}

void rj_conductor_leave(struct rj_conductor *conductor)
{
    if (conductor != NULL) {
        conductor->services.is_leaving = true;
    }
}

bool rj_conductor_stop(struct rj_conductor *conductor)
{
    rj_store_relaxed(&conductor->must_stop, true);
    return rj_load_relaxed(&conductor->has_stopped);
}

void rj_conductor_set_trace(struct rj_conductor *conductor, bool traces)
{
    conductor->services.config.traces = traces;
    rj_counter_set(&conductor->services.statistics.driver[RJ_DRIVER_TRACE], traces);
}

bool rj_conductor_is_terminating(const struct rj_conductor *conductor)
{
    return rj_load_acquire(&conductor->services.is_terminating);
}

int32_t rj_conductor_resource_count(const struct rj_conductor *conductor)
{
    return rj_resources_count(&conductor->resources) + conductor->scheduler.queue_count +
           !rj_list_is_empty(&conductor->scheduler.own_tasks) +
           (int32_t)rj_backlog_length(&conductor->services.retired) +
           conductor->services.jobs.unfinished;
}
