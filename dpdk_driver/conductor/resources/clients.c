#include "dpdk_driver/conductor/resources/clients.h"

#include <stdlib.h>

#include "dpdk_driver/conductor/services/labels.h"
#include "dpdk_driver/conductor/services/needs.h"
#include "shm/invariant.h"

/* Twice the stock keepalive interval. */
#define LEAST_SILENCE_NS RJ_SECOND

static struct rj_key registration_key(int64_t id)
{
    return (struct rj_key){id, 1};
}

bool rj_clients_init(struct rj_clients *clients, struct rj_services *services,
                     const struct rj_client_table *slots)
{
    *clients = (struct rj_clients){.services = services, .slots = slots};
    rj_list_init(&clients->open);
    rj_list_init(&clients->closing);
    rj_list_init(&clients->static_counters);
    clients->index = rj_table_create(services->limits.clients + services->limits.registrations, 0);
    return clients->index != NULL;
}

void rj_clients_destroy(struct rj_clients *clients)
{
    RJ_ASSERT(clients->count == 0 && clients->registration_count == 0);
    rj_table_destroy(clients->index);
}

enum rj_step rj_clients_need_room(struct rj_clients *clients, struct rj_task *task)
{
    const struct rj_limits *limits = &clients->services->limits;
    if (rj_clients_find(clients, task->command.client_id) == NULL) {
        RJ_REQUIRE(
            rj_need_room(task, clients->count, limits->clients, "clients", "ramjet.limit.clients"));
    }
    return rj_need_room(task, clients->registration_count, limits->registrations,
                        "publications, subscriptions and counters", "ramjet.limit.registrations");
}

struct rj_driver_client *rj_clients_find(const struct rj_clients *clients, int64_t id)
{
    return rj_table_get(clients->index, rj_id_key(id));
}

static void announce_heartbeat(struct rj_services *services, const struct rj_driver_client *client,
                               int32_t type)
{
    rj_emit(services, RJ_EVERY_CLIENT,
            &(struct rj_event){.type = type,
                               .id = client->facts.id,
                               .counter_id = rj_id_of_counter(services, client->heartbeat)});
}

struct rj_driver_client *rj_clients_restore(struct rj_clients *clients,
                                            struct rj_client_facts facts)
{
    struct rj_services *services = clients->services;
    struct rj_driver_client *client = rj_reserve_allocate(&services->reserve, sizeof(*client));
    int64_t id = facts.id;
    client->facts = facts;
    client->last_heartbeat = rj_epoch_ms(services->now);
    client->heartbeat_changed_ns = services->now.ns;
    client->heartbeat =
        rj_client_counter_create(services->counters, id, RJ_COUNTER_TYPE_CLIENT_HEARTBEAT,
                                 "client-heartbeat", client->last_heartbeat);
    client->commands = rj_client_counter_create(
        services->counters, id, RJ_COUNTER_TYPE_CLIENT_COMMANDS, "client-commands", 0);
    client->queue_length = rj_client_counter_create(
        services->counters, id, RJ_COUNTER_TYPE_CLIENT_QUEUE, "client-queue", 0);
    rj_list_init(&client->registrations);
    rj_list_append(facts.is_closing ? &clients->closing : &clients->open, &client->link);
    rj_state_enter(&services->state, &client->saved, RJ_SAVED_CLIENT);
    clients->count++;
    services->events.stock_clients += facts.is_stock;
    return client;
}

void rj_clients_name(struct rj_clients *clients, int64_t id, struct rj_driver_client *client)
{
    if (client != NULL) {
        RJ_ASSERT(rj_table_put(clients->index, rj_id_key(id), client));
    } else {
        rj_table_remove(clients->index, rj_id_key(id));
    }
}

struct rj_driver_client *rj_clients_open(struct rj_clients *clients, int64_t id)
{
    struct rj_driver_client *client = rj_clients_find(clients, id);
    if (client == NULL) {
        client = rj_clients_restore(
            clients, (struct rj_client_facts){id, rj_client_table_find(clients->slots, id) < 0});
        rj_clients_name(clients, id, client);
        announce_heartbeat(clients->services, client, RJ_EVENT_COUNTER_READY);
    }
    return client;
}

void rj_clients_register(struct rj_clients *clients, struct rj_registration *registration,
                         enum rj_registration_kind kind, struct rj_command_header command)
{
    static const enum rj_saved_kind saved_kinds[] = {
        [RJ_REGISTRATION_PUBLISHER] = RJ_SAVED_PUBLISHER,
        [RJ_REGISTRATION_SUBSCRIPTION] = RJ_SAVED_SUBSCRIPTION,
        [RJ_REGISTRATION_COUNTER] = RJ_SAVED_COUNTER,
    };
    struct rj_driver_client *client = rj_clients_open(clients, command.client_id);
    *registration = (struct rj_registration){.kind = kind,
                                             .id = command.correlation_id,
                                             .client_id = command.client_id,
                                             .client = client};
    rj_list_append(&client->registrations, &registration->link);
    rj_state_enter(&clients->services->state, &registration->saved, (int32_t)saved_kinds[kind]);
    RJ_ASSERT(rj_table_put(clients->index, registration_key(registration->id), registration));
    clients->registration_count++;
}

void rj_clients_unregister(struct rj_clients *clients, struct rj_registration *registration)
{
    clients->registration_count--;
    rj_state_forget(&clients->services->state, &registration->saved);
    rj_table_remove(clients->index, registration_key(registration->id));
    rj_list_remove(&registration->link);
}

struct rj_registration *rj_clients_any_registration(const struct rj_clients *clients, int64_t id)
{
    return rj_table_get(clients->index, registration_key(id));
}

struct rj_registration *rj_clients_registration(const struct rj_clients *clients, int64_t id,
                                                enum rj_registration_kind kind)
{
    struct rj_registration *registration = rj_clients_any_registration(clients, id);
    return registration != NULL && registration->kind == kind ? registration : NULL;
}

/* A heartbeat is a wall-clock time. It must also have stood still on our own clock, so that a step
 * of the wall clock, either way, neither drops a live client nor keeps a dead one. */
bool rj_clients_has_fallen_silent(const struct rj_clients *clients, struct rj_driver_client *client)
{
    struct rj_now now = clients->services->now;
    int64_t liveness_ns = clients->services->config.client_liveness_ns;
    int64_t heartbeat = rj_counter_get(client->heartbeat);
    if (heartbeat != client->last_heartbeat) {
        client->last_heartbeat = heartbeat;
        client->heartbeat_changed_ns = now.ns;
    }
    int64_t still_ns = now.ns - client->heartbeat_changed_ns;
    bool is_stale = heartbeat < rj_epoch_ms(now) - liveness_ns / RJ_MILLISECOND;
    return still_ns > liveness_ns || (is_stale && still_ns > LEAST_SILENCE_NS);
}

void rj_clients_close(struct rj_clients *clients, struct rj_driver_client *client)
{
    announce_heartbeat(clients->services, client, RJ_EVENT_UNAVAILABLE_COUNTER);
    rj_clients_name(clients, client->facts.id, NULL);
    client->facts.is_closing = true;
    rj_state_touch(&clients->services->state, &client->saved);
    rj_list_move_to_end(&clients->closing, &client->link);
}

struct rj_registration *rj_clients_wind_up(struct rj_clients *clients)
{
    struct rj_driver_client *client =
        RJ_LIST_FIRST(&clients->closing, struct rj_driver_client, link);
    RJ_ASSERT(client != NULL);
    if (!rj_list_is_empty(&client->registrations)) {
        return RJ_CONTAINER(client->registrations.next, struct rj_registration, link);
    }
    rj_retire_counter(clients->services, client->heartbeat);
    rj_free_counter(clients->services, client->commands);
    rj_free_counter(clients->services, client->queue_length);
    clients->services->events.stock_clients -= client->facts.is_stock;
    clients->count--;
    rj_state_forget(&clients->services->state, &client->saved);
    rj_list_remove(&client->link);
    free(client);
    return NULL;
}
