/* The commands for subscriptions, and for the destinations of MDS. */
#pragma once

#include "dpdk_driver/conductor/tasks.h"

rj_task_step rj_add_subscriber;
rj_task_step rj_remove_subscriber;
rj_task_step rj_add_receive_destination;
rj_task_step rj_remove_receive_destination;
