#include "dpdk_driver/conductor/accounts.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/conductor/interests.h"
#include "dpdk_driver/conductor/labels.h"
#include "dpdk_driver/conductor/local_stream.h"
#include "dpdk_driver/conductor/report.h"

#define REGISTRATIONS_PER_CYCLE 8
/* Twice the stock keepalive interval. */
#define LEAST_SILENCE_NS RJ_SECOND

enum rj_step rj_account_check_room(struct rj_conductor *conductor, const struct rj_command *command)
{
    const struct rj_census *census = &conductor->census;
    bool is_known = rj_index_get(conductor, RJ_INDEX_ACCOUNT, command->client_id) != NULL;
    return rj_step_of(
        (is_known || rj_check_limit(conductor, census->accounts, conductor->limits.clients,
                                    "clients", "ramjet.limit.clients")) &&
        rj_check_limit(conductor, census->registrations, conductor->limits.registrations,
                       "publications, subscriptions and counters", "ramjet.limit.registrations"));
}

static struct rj_counter *client_counter(struct rj_conductor *conductor, int64_t client_id,
                                         int32_t type, const char *name, int64_t value)
{
    char label[64];
    snprintf(label, sizeof(label), "%s: id=%" PRId64, name, client_id);
    return rj_counter_store_allocate(conductor->counters, &(struct rj_counter_description){
                                                              .type = type,
                                                              .key = &client_id,
                                                              .key_length = sizeof(client_id),
                                                              .label = rj_text_of(label),
                                                              .registration_id = client_id,
                                                              .owner_id = client_id,
                                                              .value = value,
                                                          });
}

struct rj_account *rj_account_open(struct rj_conductor *conductor, int64_t client_id)
{
    struct rj_account *account = rj_index_get(conductor, RJ_INDEX_ACCOUNT, client_id);
    if (account != NULL) {
        return account;
    }
    account = RJ_NEW(struct rj_account);
    account->id = client_id;
    account->is_stock = rj_client_table_find(conductor->cnc.client_table, client_id) < 0;
    account->last_heartbeat = rj_epoch_ms(conductor->now);
    account->heartbeat_changed_ns = conductor->now.ns;
    account->heartbeat = client_counter(conductor, client_id, RJ_COUNTER_TYPE_CLIENT_HEARTBEAT,
                                        "client-heartbeat", account->last_heartbeat);
    account->commands =
        client_counter(conductor, client_id, RJ_COUNTER_TYPE_CLIENT_COMMANDS, "client-commands", 0);
    rj_list_init(&account->registrations);
    rj_list_append(&conductor->accounts, &account->link);
    rj_index_put(conductor, RJ_INDEX_ACCOUNT, client_id, account);
    conductor->census.accounts++;
    conductor->outbox.stock_clients += account->is_stock;
    rj_emit(conductor, &(struct rj_event){
                           .type = RJ_EVENT_COUNTER_READY,
                           .id = client_id,
                           .counter_id = rj_id_of_counter(conductor, account->heartbeat),
                       });
    return account;
}

struct rj_registration *rj_register(struct rj_conductor *conductor,
                                    const struct rj_command *command,
                                    enum rj_registration_kind kind)
{
    struct rj_registration *registration = RJ_NEW(struct rj_registration);
    registration->kind = kind;
    registration->id = command->correlation_id;
    registration->client_id = command->client_id;
    rj_list_init(&registration->interests);
    rj_list_append(&rj_account_open(conductor, command->client_id)->registrations,
                   &registration->link);
    rj_index_put(conductor, RJ_INDEX_REGISTRATION, registration->id, registration);
    conductor->census.registrations++;
    return registration;
}

struct rj_registration *rj_registration_find(const struct rj_conductor *conductor, int64_t id,
                                             enum rj_registration_kind kind)
{
    struct rj_registration *registration = rj_index_get(conductor, RJ_INDEX_REGISTRATION, id);
    return registration != NULL && registration->kind == kind ? registration : NULL;
}

static void announce_counter_gone(struct rj_conductor *conductor, int64_t id,
                                  const struct rj_counter *counter)
{
    rj_emit(conductor, &(struct rj_event){.type = RJ_EVENT_UNAVAILABLE_COUNTER,
                                          .id = id,
                                          .counter_id = rj_id_of_counter(conductor, counter)});
}

void rj_unregister(struct rj_conductor *conductor, struct rj_registration *registration)
{
    if (registration->kind == RJ_REGISTRATION_PUBLISHER) {
        rj_local_stream_leave(conductor, registration->stream);
    } else if (registration->kind == RJ_REGISTRATION_COUNTER) {
        announce_counter_gone(conductor, registration->id, registration->counter);
        rj_retire_counter(conductor, registration->counter);
    } else {
        rj_interests_remove_all(conductor, registration);
    }
    conductor->census.registrations--;
    rj_index_remove(conductor, RJ_INDEX_REGISTRATION, registration->id);
    rj_list_remove(&registration->link);
    free(registration);
}

void rj_account_count_command(struct rj_conductor *conductor, int64_t client_id)
{
    struct rj_account *account = rj_index_get(conductor, RJ_INDEX_ACCOUNT, client_id);
    if (account != NULL) {
        rj_counter_add(account->commands, 1);
    }
}

/* What it holds is freed a little at a time, by rj_accounts_wind_up(). */
static void begin_closing(struct rj_conductor *conductor, struct rj_account *account)
{
    announce_counter_gone(conductor, account->id, account->heartbeat);
    rj_index_remove(conductor, RJ_INDEX_ACCOUNT, account->id);
    rj_list_move_to_end(&conductor->closing_accounts, &account->link);
}

int rj_accounts_wind_up(struct rj_conductor *conductor)
{
    struct rj_account *account =
        RJ_CONTAINER(conductor->closing_accounts.next, struct rj_account, link);
    int count = 0;
    RJ_LIST_EACH (registration, &account->registrations, struct rj_registration, link) {
        if (count == REGISTRATIONS_PER_CYCLE) {
            return count;
        }
        rj_unregister(conductor, registration);
        count++;
    }
    rj_retire_counter(conductor, account->heartbeat);
    rj_free_counter(conductor, account->commands);
    conductor->outbox.stock_clients -= account->is_stock;
    conductor->census.accounts--;
    rj_list_remove(&account->link);
    free(account);
    return count + 1;
}

enum rj_step rj_account_keep_alive(struct rj_conductor *conductor, struct rj_task *task)
{
    struct rj_account *account = rj_index_get(conductor, RJ_INDEX_ACCOUNT, task->command.client_id);
    if (account != NULL) {
        rj_counter_set(account->heartbeat, rj_epoch_ms(conductor->now));
    }
    return RJ_STEP_DONE;
}

enum rj_step rj_account_close(struct rj_conductor *conductor, struct rj_task *task)
{
    struct rj_account *account = rj_index_get(conductor, RJ_INDEX_ACCOUNT, task->command.client_id);
    if (account != NULL) {
        begin_closing(conductor, account);
    }
    return RJ_STEP_DONE;
}

/* A heartbeat is a wall-clock time. It must also have stood still on our own clock, so that a step
 * of the wall clock, either way, neither drops a live client nor keeps a dead one. */
static bool has_fallen_silent(const struct rj_conductor *conductor, struct rj_account *account)
{
    int64_t liveness_ns = conductor->config.client_liveness_ns;
    int64_t heartbeat = rj_counter_get(account->heartbeat);
    if (heartbeat != account->last_heartbeat) {
        account->last_heartbeat = heartbeat;
        account->heartbeat_changed_ns = conductor->now.ns;
    }
    int64_t still_ns = conductor->now.ns - account->heartbeat_changed_ns;
    bool is_stale = heartbeat < rj_epoch_ms(conductor->now) - liveness_ns / RJ_MILLISECOND;
    return still_ns > liveness_ns || (is_stale && still_ns > LEAST_SILENCE_NS);
}

static void time_out_silent_clients(struct rj_conductor *conductor)
{
    RJ_LIST_EACH (account, &conductor->accounts, struct rj_account, link) {
        if (has_fallen_silent(conductor, account) && !rj_tasks_abandon(conductor, account->id)) {
            rj_conductor_count(conductor, RJ_SYSTEM_CLIENT_TIMEOUTS);
            rj_journal_write(
                conductor->journal, RJ_SEVERITY_WARNING,
                "client %" PRId64
                " sent no heartbeat within aeron.client.liveness.timeout, and is dropped",
                account->id);
            rj_emit(conductor,
                    &(struct rj_event){.type = RJ_EVENT_CLIENT_TIMEOUT, .id = account->id});
            begin_closing(conductor, account);
        }
    }
}

/* Its slot is cleared only when all that it wrote has been read, as the slot shows its last claim.
 */
static void clear_slot(struct rj_conductor *conductor, struct rj_client_slot *slot,
                       int64_t client_id)
{
    if (conductor->ring.reader.head < rj_min(rj_load_acquire(&slot->claim_end),
                                             rj_command_reader_tail(&conductor->ring.reader)) ||
        rj_tasks_abandon(conductor, client_id)) {
        return;
    }
    struct rj_account *account = rj_index_get(conductor, RJ_INDEX_ACCOUNT, client_id);
    if (account != NULL) {
        rj_counter_add(&conductor->statistics.driver[RJ_DRIVER_CLIENTS_DEPARTED], 1);
        rj_journal_write(conductor->journal, RJ_SEVERITY_WARNING,
                         "client %" PRId64 " (pid %" PRId64 ") ended without closing", client_id,
                         rj_load_relaxed(&slot->pid));
        begin_closing(conductor, account);
    }
    rj_store_release(&slot->client_id, 0);
}

void rj_accounts_chores(struct rj_conductor *conductor)
{
    struct rj_client_table *client_table = conductor->cnc.client_table;
    int32_t extent = rj_client_table_extent(client_table);
    for (int32_t index = 0; index < extent; index++) {
        int64_t client_id = rj_client_slot_departed(&client_table->slots[index]);
        if (client_id != 0) {
            clear_slot(conductor, &client_table->slots[index], client_id);
        }
    }
    if (conductor->now.ns >= conductor->accounts_ns) {
        conductor->accounts_ns = rj_after(conductor->now.ns, conductor->config.tick_ns);
        time_out_silent_clients(conductor);
    }
}

void rj_accounts_destroy(struct rj_conductor *conductor)
{
    RJ_LIST_EACH (account, &conductor->accounts, struct rj_account, link) {
        begin_closing(conductor, account);
    }
    while (!rj_list_is_empty(&conductor->closing_accounts)) {
        rj_accounts_wind_up(conductor);
    }
}
