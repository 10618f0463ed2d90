#include "dpdk_driver/conductor/services/services.h"

#include <inttypes.h>
#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"

bool rj_services_init(struct rj_services *services, const struct rj_conductor_parts *parts,
                      struct rj_now now)
{
    struct rj_counter *system = parts->statistics.system;
    *services = (struct rj_services){
        .now = now,
        .jobs = {.host = parts->host,
                 .errors = &services->errors,
                 .counters = parts->counters,
                 .statistics = parts->statistics},
        .config = parts->config,
        .limits = parts->limits,
        .system_buffers = parts->system_buffers,
        .statistics = parts->statistics,
        .counters = parts->counters,
        .journal = parts->journal,
        .random = {parts->seed},
        .errors = {.now = &services->now,
                   .journal = parts->journal,
                   .count = &system[RJ_SYSTEM_ERRORS],
                   .writer.log = parts->cnc.errors},
    };
    rj_backlog_init(&services->jobs.backlog);
    rj_backlog_init(&services->retired);
    rj_events_init(&services->events, &services->now, &services->config, &parts->cnc,
                   &parts->statistics, &services->state);
    rj_counter_set(&parts->statistics.driver[RJ_DRIVER_TRACE], parts->config.traces);
    if (!rj_state_init(&services->state, &parts->state)) {
        return false;
    }
    if (rj_state_is_kept(&services->state) &&
        (services->freed_counters = rj_allocate((size_t)parts->cnc.counters.capacity *
                                                sizeof(struct rj_counter *))) == NULL) {
        return false;
    }
    bool is_whole = rj_proxy_init(&services->sender, &parts->agent_queues->sender,
                                  sizeof(struct rj_sender_message), &parts->limits,
                                  &system[RJ_SYSTEM_SENDER_QUEUE_FULL]) &&
                    rj_proxy_init(&services->receiver, &parts->agent_queues->receiver,
                                  sizeof(struct rj_receiver_message), &parts->limits,
                                  &system[RJ_SYSTEM_RECEIVER_QUEUE_FULL]) &&
                    rj_reserve_fill(&services->reserve);
    services->sender.holds_back = services->receiver.holds_back =
        rj_state_is_kept(&services->state);
    return is_whole;
}

void rj_services_close(struct rj_services *services)
{
    services->events.is_closed = true;
    services->sender.queues = NULL;
    services->receiver.queues = NULL;
    while (services->jobs.unfinished > 0) {
        rj_jobs_work(&services->jobs);
    }
}

static bool release_if_forgotten(void *context, struct rj_list *item)
{
    struct rj_services *services = context;
    struct rj_retiree *retiree = RJ_CONTAINER(item, struct rj_retiree, link);
    bool is_forgotten = services->events.is_closed ||
                        (services->state.commit.transaction >= retiree->transaction &&
                         rj_proxy_has_done(&services->sender, retiree->sender_messages) &&
                         rj_proxy_has_done(&services->receiver, retiree->receiver_messages) &&
                         services->events.shared.backlog.passed >= retiree->events);
    if (is_forgotten) {
        retiree->release(services, retiree);
    }
    return is_forgotten;
}

void rj_services_destroy(struct rj_services *services)
{
    while (rj_backlog_work(&services->retired, release_if_forgotten, services) > 0) {
    }
    rj_proxy_destroy(&services->sender);
    rj_proxy_destroy(&services->receiver);
    rj_events_destroy(&services->events);
    rj_reserve_destroy(&services->reserve);
    free(services->freed_counters);
    rj_state_destroy(&services->state);
}

static void free_counters(struct rj_services *services)
{
    for (int32_t index = 0; index < services->freed_count; index++) {
        rj_state_file_order(&services->state.file);
        rj_counter_store_free(services->counters, services->freed_counters[index], services->now.ns,
                              rj_epoch_ms(services->now));
    }
    services->freed_count = 0;
}

void rj_services_publish(struct rj_services *services)
{
    free_counters(services);
    rj_state_file_order(&services->state.file);
    rj_events_publish(&services->events);
    rj_proxy_publish(&services->sender);
    rj_proxy_publish(&services->receiver);
    rj_state_file_order(&services->state.file);
}

int rj_services_catch_up(struct rj_services *services)
{
    int work = rj_events_work(&services->events);
    work += rj_backlog_work(&services->retired, release_if_forgotten, services);
    work += rj_proxy_work(&services->sender) + rj_proxy_work(&services->receiver);
    /* So that messages which had waited are published. */
    services->state.has_changed |= work > 0 && rj_state_is_kept(&services->state);
    return work + (services->jobs.unfinished > 0 ? rj_jobs_work(&services->jobs) : 0);
}

void rj_emit(struct rj_services *services, int64_t client_id, const struct rj_event *event)
{
    rj_trace(services, "event: %s id=%" PRId64 " %.*s", rj_event_name(event->type), event->id,
             (int)event->text.length, event->text.length > 0 ? event->text.bytes : "");
    rj_events_send(&services->events, client_id, event);
}

void rj_retire(struct rj_services *services, struct rj_retiree *retiree,
               void (*release)(struct rj_services *services, struct rj_retiree *retiree))
{
    *retiree = (struct rj_retiree){
        .sender_messages = services->sender.backlog.given,
        .receiver_messages = services->receiver.backlog.given,
        .events = services->events.shared.backlog.given,
        .transaction = services->state.commit.transaction + rj_state_is_kept(&services->state),
        .release = release,
    };
    services->state.has_changed |= rj_state_is_kept(&services->state);
    rj_backlog_add(&services->retired, &retiree->link);
}

void rj_free_counter(struct rj_services *services, struct rj_counter *counter)
{
    if (counter == NULL || services->is_leaving) {
        return;
    }
    if (rj_state_is_kept(&services->state) && !services->events.is_closed) {
        services->freed_counters[services->freed_count++] = counter;
        services->state.has_changed = true;
    } else {
        rj_counter_store_free(services->counters, counter, services->now.ns,
                              rj_epoch_ms(services->now));
    }
}

struct retired_counter {
    struct rj_retiree retiree;
    struct rj_counter *counter;
};

static void release_counter(struct rj_services *services, struct rj_retiree *retiree)
{
    struct retired_counter *retired = RJ_CONTAINER(retiree, struct retired_counter, retiree);
    rj_free_counter(services, retired->counter);
    free(retired);
}

void rj_retire_counter(struct rj_services *services, struct rj_counter *counter)
{
    /* Without memory it is left to its rest, and the events are hurried for the same reason. */
    struct retired_counter *retired =
        rj_events_waiting(&services->events) > 0 ? RJ_NEW(struct retired_counter) : NULL;
    if (retired != NULL) {
        retired->counter = counter;
        rj_retire(services, &retired->retiree, release_counter);
    } else {
        rj_free_counter(services, counter);
    }
}
