/* The steps that carry out commands (see services/task.h), and the table that leads to them.
 *
 * To add one of Aeron's commands, give it:
 *
 *   1. Aeron's type in shm/commands.h, which moves RJ_COMMAND_LAST;
 *   2. a layout and a name in shm/commands.c, and a case of rj_command_is_add() if it makes
 *      anything;
 *   3. a step in the file of its resource here, and a row in handlers.c;
 *   4. a place for any new field in rj_command_record (resume/records.h), or a successor loses it;
 *   5. for libramjet, a call in client/commands.c, and its first Aeron release in
 *      client/link/connection.c. A new reply goes in shm/events.h and client/requests/outcome.c. */
#pragma once

#include "dpdk_driver/conductor/resources/resources.h"

/* Runs the step of the task's command, whose type is known. Answers a failure, and counts it done.
 */
rj_task_step rj_carry_out;

/* For a record of unknown type, or too short for its type. Its length is in the command's
 * `argument`. */
rj_task_step rj_refuse_malformed;

/* Records the fault, and sends it as the command's answer. */
void rj_refuse_command(struct rj_services *services, const struct rj_command *command,
                       const struct rj_fault *fault);
