#include "dpdk_driver/conductor/resume/restore.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/conductor/resume/restore_clients.h"
#include "dpdk_driver/conductor/resume/restore_endpoints.h"
#include "dpdk_driver/conductor/resume/restore_streams.h"
#include "dpdk_driver/conductor/services/needs.h"

enum pass {
    MAKE,
    START,
    CONNECT,
    RELEASE, /* also after a failure */
    PASS_COUNT,
};

static const struct kind {
    enum rj_saved_kind kind;
    rj_restore_step *steps[PASS_COUNT];
} kinds[] = {
    {RJ_SAVED_CLIENT, {rj_restore_client}},
    {RJ_SAVED_COUNTER, {rj_restore_counter}},
    {RJ_SAVED_STATIC_COUNTER, {rj_restore_static_counter}},
    {RJ_SAVED_SEND_ENDPOINT, {rj_restore_send_endpoint, [RELEASE] = rj_release_endpoint}},
    {RJ_SAVED_SEND_SOCKET, {rj_restore_send_socket}},
    {RJ_SAVED_DESTINATION, {rj_restore_destination}},
    {RJ_SAVED_RECEIVE_ENDPOINT, {rj_restore_receive_endpoint, [RELEASE] = rj_release_endpoint}},
    {RJ_SAVED_TRANSPORT, {rj_restore_transport}},
    {RJ_SAVED_SUBSCRIPTION, {rj_restore_subscription}},
    {RJ_SAVED_PUBLICATION, {rj_restore_publication, rj_start_publication, rj_restore_invitation}},
    {RJ_SAVED_PUBLISHER, {rj_restore_publisher}},
    {RJ_SAVED_IMAGE, {rj_restore_image, rj_start_image}},
    {RJ_SAVED_SUBSCRIBER, {rj_restore_subscriber}},
    {RJ_SAVED_BLOCKED_SESSION, {[CONNECT] = rj_restore_blocked_session}},
    {RJ_SAVED_EVENT_BUFFER, {rj_restore_event_buffer}},
    {RJ_SAVED_EVENT, {rj_restore_event}},
    {RJ_SAVED_COMMAND, {rj_restore_command}},
};

struct run {
    struct rj_restorer restorer;
    const struct rj_state_records *records;
    struct rj_pipeline_runner pipelines;
    int32_t counters_end; /* the predecessor's lie before this */
    bool *is_claimed;     /* by counter id */
};

static const struct kind *find_kind(int32_t number)
{
    for (size_t index = 0; index < RJ_COUNT_OF(kinds); index++) {
        if ((int32_t)kinds[index].kind == number) {
            return &kinds[index];
        }
    }
    return NULL;
}

static bool claim_counters(struct run *run, struct rj_fault *fault)
{
    const struct rj_services *services = run->restorer.services;
    const struct rj_kept_counters *kept = &run->restorer.record.counters;
    for (int32_t index = 0; index < kept->count; index++) {
        int32_t id = kept->ids[index];
        if (id < services->state.file.identity.first_counter || id >= run->counters_end ||
            run->is_claimed[id] || services->counters->rests[id].until_ns != 0) {
            return rj_fail_damaged(fault, "it names a counter that " RJ_CNC_FILE " does not have");
        }
        run->is_claimed[id] = true;
    }
    return true;
}

static void catch_up(const struct run *run)
{
    struct rj_services *services = run->restorer.services;
    do {
        rj_proxy_publish(&services->sender);
        rj_proxy_publish(&services->receiver);
        run->pipelines.catch_up(run->pipelines.context);
    } while (rj_proxy_work(&services->sender) + rj_proxy_work(&services->receiver) > 0);
}

static bool take_step(struct run *run, rj_restore_step *step, struct rj_fault *fault)
{
    struct rj_restorer *restorer = &run->restorer;
    struct rj_services *services = restorer->services;
    struct rj_task *task = &restorer->task;
    *task = (struct rj_task){
        .services = services, .fault = fault, .restoration = &restorer->restoration};
    enum rj_step outcome;
    do {
        while (services->jobs.unfinished > 0) {
            rj_jobs_work(&services->jobs);
        }
        task->command = (struct rj_command){.text = restorer->record.texts[0]};
    } while ((outcome = step(restorer)) == RJ_STEP_WAIT);
    rj_needs_release(task);
    catch_up(run);
    return outcome == RJ_STEP_DONE;
}

static bool has_sound_texts(const struct rj_saved_record *record)
{
    for (size_t index = 0; record->kind < RJ_SAVED_EVENT && index < RJ_COUNT_OF(record->texts);
         index++) {
        if (record->texts[index].length > RJ_CHANNEL_MAX) {
            return false;
        }
    }
    return true;
}

static bool make(struct run *run, rj_restore_step *step, struct rj_fault *fault)
{
    struct rj_services *services = run->restorer.services;
    struct rj_kept_counters *kept = &run->restorer.record.counters;
    if (!claim_counters(run, fault) ||
        !(rj_reserve_fill(&services->reserve) || rj_fail_memory(fault))) {
        return false;
    }
    services->counters->kept = kept;
    bool is_made = take_step(run, step, fault);
    services->counters->kept = NULL;
    for (int32_t index = 0; index < kept->count; index++) {
        if (kept->ids[index] != RJ_NO_COUNTER) {
            run->is_claimed[kept->ids[index]] = false;
        }
    }
    return is_made && (!services->counters->is_short ||
                       rj_fail(fault, RJ_FAULT_GENERIC, "all counters are in use; close some"));
}

static bool make_pass(struct run *run, enum pass pass, struct rj_fault *fault)
{
    struct rj_restorer *restorer = &run->restorer;
    for (int32_t index = 0; index < run->records->count; index++) {
        const struct rj_state_record *stored = &run->records->rows[index];
        const struct kind *kind = find_kind(stored->kind);
        if (pass != MAKE && (kind == NULL || kind->steps[pass] == NULL)) {
            continue;
        }
        bool is_twin =
            index > 0 && stored[-1].kind == stored->kind && stored[-1].order == stored->order;
        if (kind == NULL || is_twin || !rj_record_decode(&restorer->record, stored) ||
            !has_sound_texts(&restorer->record)) {
            if (pass == RELEASE) {
                continue;
            }
            return rj_fail_damaged(fault, "a record cannot be read");
        }
        restorer->order = stored->order;
        rj_restore_step *step = kind->steps[pass];
        if (step != NULL &&
            !(pass == MAKE ? make(run, step, fault) : take_step(run, step, fault))) {
            if (restorer->record.texts[0].length > 0 && kind->kind < RJ_SAVED_EVENT) {
                rj_fault_append(fault, " (for %.*s)", RJ_TEXT_ARGUMENTS(restorer->record.texts[0]));
            }
            return false;
        }
    }
    return true;
}

/* Those that the predecessor had made and not committed, or had not yet freed. */
static void free_unclaimed(const struct run *run)
{
    struct rj_services *services = run->restorer.services;
    const struct rj_counter_store *store = services->counters;
    for (int32_t id = services->state.file.identity.first_counter; id < run->counters_end; id++) {
        if (!run->is_claimed[id] && store->rests[id].until_ns == 0) {
            rj_free_counter(services, &store->counters.values[id]);
        }
    }
}

bool rj_restore(struct rj_scheduler *scheduler, const struct rj_state_records *records,
                struct rj_pipeline_runner pipelines, struct rj_fault *fault)
{
    struct rj_services *services = scheduler->services;
    rj_counter_store_resume(services->counters, services->now.ns);
    struct run run = {
        .restorer = {services, scheduler->resources, scheduler,
                     rj_table_create(records->count + 1, rj_random_next(&services->random))},
        .records = records,
        .pipelines = pipelines,
        .counters_end = services->counters->never_used,
        .is_claimed = rj_allocate((size_t)services->counters->counters.capacity),
    };
    bool has_memory =
        (run.restorer.by_order != NULL && run.is_claimed != NULL) || rj_fail_memory(fault);
    services->events.is_closed = true;
    bool is_whole = has_memory && make_pass(&run, MAKE, fault);
    services->events.is_closed = false;
    rj_restore_client_ids(&scheduler->resources->clients);
    is_whole = is_whole && make_pass(&run, START, fault) && make_pass(&run, CONNECT, fault);
    services->is_leaving = !is_whole;
    if (has_memory) {
        make_pass(&run, RELEASE, &(struct rj_fault){0});
    }
    if (is_whole) {
        free_unclaimed(&run);
        rj_state_supersede(&services->state, records);
    }
    rj_table_destroy(run.restorer.by_order);
    free(run.is_claimed);
    return is_whole;
}
