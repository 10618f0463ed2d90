/* The commands for subscriptions, and for the destinations of MDS. */
#pragma once

#include "dpdk_driver/conductor/resources/resources.h"

rj_task_step rj_add_subscription;
rj_task_step rj_remove_subscription;
rj_task_step rj_add_receive_destination;
rj_task_step rj_remove_receive_destination;
