/* Clients: how they come to be known, what they hold, and how they end. */
#pragma once

#include "dpdk_driver/conductor/tasks.h"

/* Checks that the command's client, and one more registration, fit in the limits. */
enum rj_step rj_account_check_room(struct rj_conductor *conductor,
                                   const struct rj_command *command);

/* Finds the client's account, or opens one and announces its heartbeat counter. */
struct rj_account *rj_account_open(struct rj_conductor *conductor, int64_t client_id);

/* Records what an add command has made, under its correlation id. */
struct rj_registration *rj_register(struct rj_conductor *conductor,
                                    const struct rj_command *command,
                                    enum rj_registration_kind kind);

/* NULL if there is none of that kind. */
struct rj_registration *rj_registration_find(const struct rj_conductor *conductor, int64_t id,
                                             enum rj_registration_kind kind);

/* Lets go of what it holds, and frees it. */
void rj_unregister(struct rj_conductor *conductor, struct rj_registration *registration);

void rj_account_count_command(struct rj_conductor *conductor, int64_t client_id);

rj_task_step rj_account_keep_alive;
rj_task_step rj_account_close;

/* Finds the clients that have died or fallen silent. */
void rj_accounts_chores(struct rj_conductor *conductor);

/* Frees a little of what closed clients held, and returns how much. */
int rj_accounts_wind_up(struct rj_conductor *conductor);

/* Closes every account, and frees all that they held. */
void rj_accounts_destroy(struct rj_conductor *conductor);
