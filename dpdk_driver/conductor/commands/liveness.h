/* Finds the clients that have died or fallen silent, and closes each after its last command. */
#pragma once

#include "dpdk_driver/conductor/commands/intake.h"

/* About once a millisecond: libramjet clients whose lock the kernel has dropped. */
void rj_close_departed_clients(struct rj_intake *intake, struct rj_client_table *slots);

/* Once in each tick: clients of any kind whose heartbeat has stopped. */
void rj_close_silent_clients(struct rj_scheduler *scheduler);
