#include "dpdk_driver/conductor/client_counters.h"

#include <inttypes.h>

#include "dpdk_driver/conductor/accounts.h"
#include "dpdk_driver/conductor/labels.h"
#include "dpdk_driver/conductor/needs.h"
#include "dpdk_driver/conductor/report.h"

/* The counter itself, and the two of a new client. */
#define COUNTERS_NEEDED 3

static enum rj_step check(struct rj_conductor *conductor, const struct rj_command *command)
{
    if (command->key.length > RJ_COUNTER_KEY_SIZE || command->text.length > RJ_COUNTER_LABEL_SIZE) {
        return rj_refuse(conductor, RJ_FAULT_GENERIC,
                         "a counter's key may have %d bytes and its label %d; shorten them",
                         RJ_COUNTER_KEY_SIZE, RJ_COUNTER_LABEL_SIZE);
    }
    RJ_REQUIRE(rj_account_check_room(conductor, command));
    return rj_need_counters(conductor, COUNTERS_NEEDED);
}

static struct rj_counter *allocate(struct rj_conductor *conductor, const struct rj_command *command,
                                   int64_t registration_id, int64_t owner_id)
{
    return rj_counter_store_allocate(conductor->counters, &(struct rj_counter_description){
                                                              .type = command->counter_type,
                                                              .key = command->key.bytes,
                                                              .key_length = command->key.length,
                                                              .label = command->text,
                                                              .registration_id = registration_id,
                                                              .owner_id = owner_id,
                                                          });
}

enum rj_step rj_add_client_counter(struct rj_conductor *conductor, struct rj_task *task)
{
    const struct rj_command *command = &task->command;
    RJ_REQUIRE(check(conductor, command));
    struct rj_registration *registration = rj_register(conductor, command, RJ_REGISTRATION_COUNTER);
    registration->counter =
        allocate(conductor, command, command->correlation_id, command->client_id);
    rj_emit(conductor, &(struct rj_event){
                           .type = RJ_EVENT_COUNTER_READY,
                           .id = command->correlation_id,
                           .counter_id = rj_id_of_counter(conductor, registration->counter),
                       });
    return RJ_STEP_DONE;
}

enum rj_step rj_remove_client_counter(struct rj_conductor *conductor, struct rj_task *task)
{
    const struct rj_command *command = &task->command;
    struct rj_registration *registration =
        rj_registration_find(conductor, command->target_id, RJ_REGISTRATION_COUNTER);
    if (registration == NULL || registration->client_id != command->client_id) {
        return rj_refuse(conductor, RJ_FAULT_UNKNOWN_COUNTER,
                         "this client has no counter with registration id %" PRId64,
                         command->target_id);
    }
    rj_emit_success(conductor, command->correlation_id);
    rj_unregister(conductor, registration);
    return RJ_STEP_DONE;
}

enum rj_step rj_add_static_counter(struct rj_conductor *conductor, struct rj_task *task)
{
    const struct rj_command *command = &task->command;
    const struct rj_counters *counters = &conductor->cnc.counters;
    RJ_REQUIRE(check(conductor, command));
    int32_t id = rj_counters_find(counters, command->counter_type, command->target_id);
    if (id != RJ_NO_COUNTER &&
        rj_load_relaxed(&counters->values[id].owner_id) != RJ_COUNTER_NO_OWNER) {
        return rj_refuse(conductor, RJ_FAULT_GENERIC,
                         "counterId=%d has typeId=%d and registrationId=%" PRId64
                         " already, and is not static; choose "
                         "another registration id",
                         id, command->counter_type, command->target_id);
    }
    rj_account_open(conductor, command->client_id);
    if (id == RJ_NO_COUNTER) {
        id = rj_id_of_counter(
            conductor, allocate(conductor, command, command->target_id, RJ_COUNTER_NO_OWNER));
    }
    rj_emit(conductor, &(struct rj_event){.type = RJ_EVENT_STATIC_COUNTER,
                                          .id = command->correlation_id,
                                          .counter_id = id});
    return RJ_STEP_DONE;
}
