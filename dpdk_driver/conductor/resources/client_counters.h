/* The owner of the counters that clients define. A static one belongs to nobody, is found again by
 * its type and id, and is never freed. */
#pragma once

#include "dpdk_driver/conductor/resources/clients.h"

/* Each carries out the task's command, and answers it. */
enum rj_step rj_client_counters_add(struct rj_clients *clients, struct rj_task *task);
enum rj_step rj_client_counters_add_static(struct rj_clients *clients, struct rj_task *task);

/* Tells every client that it is gone. */
void rj_client_counters_remove(struct rj_clients *clients, struct rj_registration *registration);
