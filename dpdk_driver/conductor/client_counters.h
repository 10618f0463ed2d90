/* The commands for counters that clients define. */
#pragma once

#include "dpdk_driver/conductor/tasks.h"

rj_task_step rj_add_client_counter;
rj_task_step rj_remove_client_counter;

/* A static counter belongs to nobody, is found again by type and id, and is never freed. */
rj_task_step rj_add_static_counter;
