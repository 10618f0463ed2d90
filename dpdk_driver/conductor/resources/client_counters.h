/* The owner of the counters that clients define. A static one belongs to nobody, is found again by
 * its type and id, and is never freed. */
#pragma once

#include "dpdk_driver/conductor/resources/clients.h"

struct rj_client_counter {
    struct rj_registration registration; /* a static one has only its link and its record here */
    struct rj_counter *counter;
};

/* Each enters one with no event. The caller gives the first its counter. */
struct rj_client_counter *rj_client_counters_enter(struct rj_clients *clients,
                                                   struct rj_command_header command);
void rj_client_counters_enter_static(struct rj_clients *clients, struct rj_counter *counter);

/* Forgets the static ones, and leaves them in cnc.dat. */
void rj_client_counters_destroy(struct rj_clients *clients);

/* Each carries out the task's command, and answers it. */
enum rj_step rj_client_counters_add(struct rj_clients *clients, struct rj_task *task);
enum rj_step rj_client_counters_add_static(struct rj_clients *clients, struct rj_task *task);

/* Tells every client that it is gone. */
void rj_client_counters_remove(struct rj_clients *clients, struct rj_registration *registration);
