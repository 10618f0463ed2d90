#include "dpdk_driver/conductor/dispatch.h"

#include <inttypes.h>

#include "dpdk_driver/conductor/accounts.h"
#include "dpdk_driver/conductor/client_counters.h"
#include "dpdk_driver/conductor/publishers.h"
#include "dpdk_driver/conductor/rejection.h"
#include "dpdk_driver/conductor/report.h"
#include "dpdk_driver/conductor/send_destinations.h"
#include "dpdk_driver/conductor/sessions.h"
#include "dpdk_driver/conductor/subscribers.h"

static enum rj_step terminate(struct rj_conductor *conductor, struct rj_task *task)
{
    (void)task;
    if (conductor->config.allows_termination) {
        rj_store_release(&conductor->is_terminating, true);
    } else {
        rj_journal_write(conductor->journal, RJ_SEVERITY_WARNING,
                         "a client asked the driver to end; set "
                         "aeron.driver.termination.validator=allow to let it");
    }
    return RJ_STEP_DONE;
}

static rj_task_step *const handlers[RJ_COMMAND_LAST + 1] = {
    [RJ_COMMAND_ADD_PUBLICATION] = rj_add_publisher,
    [RJ_COMMAND_ADD_EXCLUSIVE_PUBLICATION] = rj_add_publisher,
    [RJ_COMMAND_REMOVE_PUBLICATION] = rj_remove_publisher,
    [RJ_COMMAND_ADD_SUBSCRIPTION] = rj_add_subscriber,
    [RJ_COMMAND_REMOVE_SUBSCRIPTION] = rj_remove_subscriber,
    [RJ_COMMAND_ADD_SEND_DESTINATION] = rj_add_send_destination,
    [RJ_COMMAND_REMOVE_SEND_DESTINATION] = rj_remove_send_destination,
    [RJ_COMMAND_REMOVE_SEND_DESTINATION_BY_ID] = rj_remove_send_destination_by_id,
    [RJ_COMMAND_ADD_RECEIVE_DESTINATION] = rj_add_receive_destination,
    [RJ_COMMAND_REMOVE_RECEIVE_DESTINATION] = rj_remove_receive_destination,
    [RJ_COMMAND_ADD_COUNTER] = rj_add_client_counter,
    [RJ_COMMAND_ADD_STATIC_COUNTER] = rj_add_static_counter,
    [RJ_COMMAND_REMOVE_COUNTER] = rj_remove_client_counter,
    [RJ_COMMAND_REJECT_IMAGE] = rj_reject_stream,
    [RJ_COMMAND_NEXT_SESSION_ID] = rj_give_next_session_id,
    [RJ_COMMAND_KEEPALIVE] = rj_account_keep_alive,
    [RJ_COMMAND_CLOSE_CLIENT] = rj_account_close,
    [RJ_COMMAND_TERMINATE_DRIVER] = terminate,
};

/* An add's correlation id becomes a key, which must mean one thing. */
static enum rj_step check_id_is_new(struct rj_conductor *conductor,
                                    const struct rj_command *command)
{
    int64_t id = command->correlation_id;
    if (rj_command_is_add(command->type) &&
        (id < 0 || rj_index_get(conductor, RJ_INDEX_REGISTRATION, id) != NULL ||
         rj_index_get(conductor, RJ_INDEX_STREAM, id) != NULL ||
         rj_index_get(conductor, RJ_INDEX_TARGET, id) != NULL)) {
        return rj_refuse(conductor, RJ_FAULT_MALFORMED_COMMAND,
                         "its correlation id %" PRId64
                         " is negative or in use; draw a new one for each command",
                         id);
    }
    return RJ_STEP_DONE;
}

static enum rj_step carry_out(struct rj_conductor *conductor, struct rj_task *task)
{
    const struct rj_command *command = &task->command;
    enum rj_step outcome = check_id_is_new(conductor, command);
    if (outcome == RJ_STEP_DONE) {
        outcome = handlers[command->type](conductor, task);
    }
    if (outcome == RJ_STEP_FAILED) {
        rj_report_refusal(conductor, command);
    }
    if (outcome != RJ_STEP_WAIT) {
        rj_counter_add(&conductor->statistics.driver[RJ_DRIVER_COMMANDS], 1);
        rj_account_count_command(conductor, command->client_id);
    }
    return outcome;
}

void rj_dispatch(struct rj_conductor *conductor, int32_t type, const void *message, int32_t length)
{
    struct rj_command command;
    bool is_whole = rj_command_decode(&command, type, message, length);
    const char *name = rj_command_name(type);
    if (name == NULL) {
        rj_fault_set(&conductor->fault, RJ_FAULT_UNKNOWN_COMMAND, 0,
                     "type %d is not a command of Aeron " RJ_AERON_VERSION_TEXT
                     "; the client is newer, or is writing junk",
                     type);
        rj_report_refusal(conductor, &command);
    } else if (!is_whole) {
        rj_fault_set(&conductor->fault, RJ_FAULT_MALFORMED_COMMAND, 0,
                     "%d bytes are too few for its fields", length);
        rj_report_refusal(conductor, &command);
    } else {
        rj_trace(
            conductor,
            "command: %s client=%" PRId64 " id=%" PRId64 " target=%" PRId64 " stream=%d %.*s", name,
            command.client_id, command.correlation_id, command.target_id, command.stream_id,
            type == RJ_COMMAND_TERMINATE_DRIVER ? 0 : (int)command.text.length, command.text.bytes);
        rj_task_for_command(conductor, &command, carry_out);
    }
}
