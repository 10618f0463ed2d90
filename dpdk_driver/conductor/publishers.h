/* The commands for publications, shared and exclusive. */
#pragma once

#include "dpdk_driver/conductor/tasks.h"

rj_task_step rj_add_publisher;
rj_task_step rj_remove_publisher;
