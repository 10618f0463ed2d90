#include "dpdk_driver/conductor/resources/client_counters.h"

#include <inttypes.h>
#include <stdlib.h>

#include "dpdk_driver/conductor/services/needs.h"

/* The counter itself, and those of a new client. */
#define COUNTERS_NEEDED 4

static enum rj_step check(struct rj_clients *clients, struct rj_task *task)
{
    if (task->command.key.length > RJ_COUNTER_KEY_SIZE ||
        task->command.text.length > RJ_COUNTER_LABEL_SIZE) {
        return rj_refuse(task, RJ_FAULT_GENERIC,
                         "a counter's key may have %d bytes and its label %d; shorten them",
                         RJ_COUNTER_KEY_SIZE, RJ_COUNTER_LABEL_SIZE);
    }
    RJ_REQUIRE(rj_clients_need_room(clients, task));
    return rj_need_counters(task, COUNTERS_NEEDED);
}

static struct rj_counter *allocate(const struct rj_task *task, int64_t registration_id,
                                   int64_t owner_id)
{
    struct rj_counter_description description = {
        .type = task->command.counter_type,
        .key = task->command.key.bytes,
        .key_length = task->command.key.length,
        .label = task->command.text,
        .registration_id = registration_id,
        .owner_id = owner_id,
    };
    return rj_counter_store_allocate(task->services->counters, &description);
}

struct rj_client_counter *rj_client_counters_enter(struct rj_clients *clients,
                                                   struct rj_command_header command)
{
    struct rj_client_counter *own = rj_reserve_allocate(&clients->services->reserve, sizeof(*own));
    rj_clients_register(clients, &own->registration, RJ_REGISTRATION_COUNTER, command);
    return own;
}

void rj_client_counters_enter_static(struct rj_clients *clients, struct rj_counter *counter)
{
    struct rj_client_counter *own = rj_reserve_allocate(&clients->services->reserve, sizeof(*own));
    own->counter = counter;
    rj_list_append(&clients->static_counters, &own->registration.link);
    rj_state_enter(&clients->services->state, &own->registration.saved, RJ_SAVED_STATIC_COUNTER);
}

void rj_client_counters_destroy(struct rj_clients *clients)
{
    RJ_LIST_EACH (own, &clients->static_counters, struct rj_client_counter, registration.link) {
        rj_state_forget(&clients->services->state, &own->registration.saved);
        free(own);
    }
}

enum rj_step rj_client_counters_add(struct rj_clients *clients, struct rj_task *task)
{
    const struct rj_command *command = &task->command;
    RJ_REQUIRE(check(clients, task));
    struct rj_client_counter *own = rj_client_counters_enter(clients, rj_header_of(command));
    own->counter = allocate(task, command->correlation_id, command->client_id);
    rj_answer(task,
              (struct rj_event){.type = RJ_EVENT_COUNTER_READY,
                                .counter_id = rj_id_of_counter(task->services, own->counter)});
    return RJ_STEP_DONE;
}

enum rj_step rj_client_counters_add_static(struct rj_clients *clients, struct rj_task *task)
{
    const struct rj_command *command = &task->command;
    const struct rj_counters *counters = &task->services->counters->counters;
    RJ_REQUIRE(check(clients, task));
    int32_t id = rj_counters_find(counters, command->counter_type, command->target_id);
    if (id != RJ_NO_COUNTER &&
        rj_load_relaxed(&counters->values[id].owner_id) != RJ_COUNTER_NO_OWNER) {
        return rj_refuse(task, RJ_FAULT_GENERIC,
                         "counterId=%d has typeId=%d and registrationId=%" PRId64
                         " already, and is not static; choose another registration id",
                         id, command->counter_type, command->target_id);
    }
    rj_clients_open(clients, command->client_id);
    if (id == RJ_NO_COUNTER) {
        struct rj_counter *counter = allocate(task, command->target_id, RJ_COUNTER_NO_OWNER);
        rj_client_counters_enter_static(clients, counter);
        id = rj_id_of_counter(task->services, counter);
    }
    rj_answer(task, (struct rj_event){.type = RJ_EVENT_STATIC_COUNTER, .counter_id = id});
    return RJ_STEP_DONE;
}

void rj_client_counters_remove(struct rj_clients *clients, struct rj_registration *registration)
{
    struct rj_services *services = clients->services;
    struct rj_client_counter *own =
        RJ_CONTAINER(registration, struct rj_client_counter, registration);
    rj_emit(services, RJ_EVERY_CLIENT,
            &(struct rj_event){.type = RJ_EVENT_UNAVAILABLE_COUNTER,
                               .id = registration->id,
                               .counter_id = rj_id_of_counter(services, own->counter)});
    rj_retire_counter(services, own->counter);
    rj_clients_unregister(clients, registration);
    free(own);
}
