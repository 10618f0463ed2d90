#include "dpdk_driver/conductor/commands/handlers.h"

#include <inttypes.h>

#include "dpdk_driver/conductor/commands/destination_commands.h"
#include "dpdk_driver/conductor/commands/publication_commands.h"
#include "dpdk_driver/conductor/commands/rejection.h"
#include "dpdk_driver/conductor/commands/subscription_commands.h"
#include "dpdk_driver/conductor/resources/client_counters.h"
#include "dpdk_driver/conductor/services/needs.h"

static enum rj_step add_counter(struct rj_resources *resources, struct rj_task *task)
{
    return rj_client_counters_add(&resources->clients, task);
}

static enum rj_step add_static_counter(struct rj_resources *resources, struct rj_task *task)
{
    return rj_client_counters_add_static(&resources->clients, task);
}

static enum rj_step remove_counter(struct rj_resources *resources, struct rj_task *task)
{
    const struct rj_command *command = &task->command;
    struct rj_registration *counter =
        rj_clients_registration(&resources->clients, command->target_id, RJ_REGISTRATION_COUNTER);
    if (counter == NULL || counter->client_id != command->client_id) {
        return rj_refuse(task, RJ_FAULT_UNKNOWN_COUNTER,
                         "this client has no counter with registration id %" PRId64,
                         command->target_id);
    }
    rj_succeed(task);
    rj_client_counters_remove(&resources->clients, counter);
    return RJ_STEP_DONE;
}

static enum rj_step keep_alive(struct rj_resources *resources, struct rj_task *task)
{
    const struct rj_driver_client *client =
        rj_clients_find(&resources->clients, task->command.client_id);
    if (client != NULL) {
        rj_counter_set(client->heartbeat, rj_epoch_ms(task->services->now));
    }
    return RJ_STEP_DONE;
}

static enum rj_step close_client(struct rj_resources *resources, struct rj_task *task)
{
    struct rj_driver_client *client = rj_clients_find(&resources->clients, task->command.client_id);
    if (client != NULL) {
        rj_clients_close(&resources->clients, client);
    }
    return RJ_STEP_DONE;
}

static enum rj_step terminate(struct rj_resources *resources, struct rj_task *task)
{
    (void)resources;
    if (task->services->config.allows_termination) {
        rj_store_release(&task->services->is_terminating, true);
    } else {
        rj_journal_write(task->services->journal, RJ_SEVERITY_WARNING,
                         "a client asked the driver to end; set "
                         "aeron.driver.termination.validator=allow to let it");
    }
    return RJ_STEP_DONE;
}

static rj_task_step *const steps[RJ_COMMAND_LAST + 1] = {
    [RJ_COMMAND_ADD_PUBLICATION] = rj_add_publication,
    [RJ_COMMAND_ADD_EXCLUSIVE_PUBLICATION] = rj_add_publication,
    [RJ_COMMAND_REMOVE_PUBLICATION] = rj_remove_publication,
    [RJ_COMMAND_NEXT_SESSION_ID] = rj_give_next_session_id,
    [RJ_COMMAND_ADD_SUBSCRIPTION] = rj_add_subscription,
    [RJ_COMMAND_REMOVE_SUBSCRIPTION] = rj_remove_subscription,
    [RJ_COMMAND_ADD_RECEIVE_DESTINATION] = rj_add_receive_destination,
    [RJ_COMMAND_REMOVE_RECEIVE_DESTINATION] = rj_remove_receive_destination,
    [RJ_COMMAND_ADD_SEND_DESTINATION] = rj_add_send_destination,
    [RJ_COMMAND_REMOVE_SEND_DESTINATION] = rj_remove_send_destination,
    [RJ_COMMAND_REMOVE_SEND_DESTINATION_BY_ID] = rj_remove_send_destination_by_id,
    [RJ_COMMAND_REJECT_IMAGE] = rj_reject_image,
    [RJ_COMMAND_ADD_COUNTER] = add_counter,
    [RJ_COMMAND_ADD_STATIC_COUNTER] = add_static_counter,
    [RJ_COMMAND_REMOVE_COUNTER] = remove_counter,
    [RJ_COMMAND_KEEPALIVE] = keep_alive,
    [RJ_COMMAND_CLOSE_CLIENT] = close_client,
    [RJ_COMMAND_TERMINATE_DRIVER] = terminate,
};

/* An add's correlation id becomes a key, which must mean one thing. */
static enum rj_step prepare_add(const struct rj_resources *resources, struct rj_task *task)
{
    int64_t id = task->command.correlation_id;
    if (id < 0 || rj_resources_have_id(resources, id)) {
        return rj_refuse(task, RJ_FAULT_MALFORMED_COMMAND,
                         "its correlation id %" PRId64
                         " is negative or in use; draw a new one for each command",
                         id);
    }
    return rj_need_memory(task);
}

/* Its time is from the duty cycle that took it out of the ring to the one that answered it. */
static void count_done(struct rj_services *services, int64_t taken_ns)
{
    struct rj_counter *statistics = services->statistics.driver;
    int bucket = RJ_DRIVER_COMMANDS_WITHIN_10US;
    for (int64_t bound_ns = 10 * RJ_MICROSECOND;
         taken_ns > bound_ns && bucket < RJ_DRIVER_COMMANDS_SLOWER; bound_ns *= 10) {
        bucket++;
    }
    rj_counter_add(&statistics[bucket], 1);
    rj_counter_add(&statistics[RJ_DRIVER_COMMAND_WAIT_NS], taken_ns);
    rj_counter_add(&statistics[RJ_DRIVER_COMMANDS], 1);
}

enum rj_step rj_carry_out(struct rj_resources *resources, struct rj_task *task)
{
    const struct rj_command *command = &task->command;
    enum rj_step outcome =
        rj_command_is_add(command->type) ? prepare_add(resources, task) : RJ_STEP_DONE;
    if (outcome == RJ_STEP_DONE) {
        outcome = steps[command->type](resources, task);
    }
    if (outcome == RJ_STEP_FAILED) {
        rj_refuse_command(task->services, command, task->fault);
    }
    if (outcome != RJ_STEP_WAIT) {
        const struct rj_driver_client *client =
            rj_clients_find(&resources->clients, command->client_id);
        count_done(task->services, task->services->now.ns - task->taken_ns);
        if (client != NULL) {
            rj_counter_add(client->commands, 1);
        }
    }
    return outcome;
}

enum rj_step rj_refuse_malformed(struct rj_resources *resources, struct rj_task *task)
{
    (void)resources;
    const struct rj_command *command = &task->command;
    if (rj_command_name(command->type) == NULL) {
        rj_fault_set(task->fault, RJ_FAULT_UNKNOWN_COMMAND, 0,
                     "type %d is not a command of Aeron " RJ_AERON_VERSION_TEXT
                     "; the client is newer, or is writing junk",
                     command->type);
    } else {
        rj_fault_set(task->fault, RJ_FAULT_MALFORMED_COMMAND, 0,
                     "%" PRId64 " bytes are too few for its fields", command->argument);
    }
    rj_refuse_command(task->services, command, task->fault);
    return RJ_STEP_FAILED;
}

void rj_refuse_command(struct rj_services *services, const struct rj_command *command,
                       const struct rj_fault *fault)
{
    const char *name = rj_command_name(command->type);
    struct rj_error_text text;
    rj_errors_describe(&text, fault, name != NULL ? name : "reading a command", command->text);
    if (fault->code != RJ_FAULT_TRY_AGAIN || fault->os_error != 0) {
        rj_errors_record(&services->errors, &text);
    }
    struct rj_event event = {
        .type = RJ_EVENT_ERROR,
        .id = command->correlation_id,
        .code = (int32_t)fault->code,
        .text = rj_text_of(text.text),
    };
    rj_emit(services, command->client_id, &event);
}
