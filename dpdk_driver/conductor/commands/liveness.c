#include "dpdk_driver/conductor/commands/liveness.h"

#include <inttypes.h>

void rj_close_silent_clients(struct rj_scheduler *scheduler)
{
    struct rj_services *services = scheduler->services;
    struct rj_clients *clients = &scheduler->resources->clients;
    RJ_LIST_EACH (client, &clients->open, struct rj_driver_client, link) {
        int64_t id = client->facts.id;
        if (rj_clients_has_fallen_silent(clients, client) && !rj_scheduler_abandon(scheduler, id)) {
            rj_count(services, RJ_SYSTEM_CLIENT_TIMEOUTS);
            rj_journal_write(
                services->journal, RJ_SEVERITY_WARNING,
                "client %" PRId64
                " sent no heartbeat within aeron.client.liveness.timeout, and is dropped",
                id);
            rj_emit(services, id, &(struct rj_event){.type = RJ_EVENT_CLIENT_TIMEOUT, .id = id});
            rj_clients_close(clients, client);
        }
    }
}

/* Its slot is cleared only when all that it wrote has been read, as the slot shows its last claim;
 * and when that and its end are committed, as the slot tells a successor that it has died. */
static void clear_slot(struct rj_intake *intake, struct rj_client_slot *slot, int32_t index,
                       int64_t id)
{
    struct rj_clients *clients = &intake->scheduler->resources->clients;
    if (intake->reader.head <
            rj_min(rj_load_acquire(&slot->claim_end), rj_command_reader_tail(&intake->reader)) ||
        rj_scheduler_abandon(intake->scheduler, id)) {
        return;
    }
    struct rj_driver_client *client = rj_clients_find(clients, id);
    if (client != NULL) {
        rj_counter_add(&intake->services->statistics.driver[RJ_DRIVER_CLIENTS_DEPARTED], 1);
        rj_journal_write(intake->services->journal, RJ_SEVERITY_WARNING,
                         "client %" PRId64 " (pid %" PRId64 ") ended without closing", id,
                         rj_load_relaxed(&slot->pid));
        rj_clients_close(clients, client);
    }
    rj_events_forget_slot(&intake->services->events, index);
    if (!intake->services->state.has_changed) {
        rj_store_release(&slot->client_id, 0);
    }
}

void rj_close_departed_clients(struct rj_intake *intake, struct rj_client_table *slots)
{
    int32_t extent = rj_client_table_extent(slots);
    for (int32_t index = 0; index < extent; index++) {
        int64_t id = rj_client_slot_departed(&slots->slots[index]);
        if (id != 0) {
            clear_slot(intake, &slots->slots[index], index, id);
        }
    }
}
