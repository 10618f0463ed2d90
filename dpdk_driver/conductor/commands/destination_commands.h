/* The commands of manual MDC. */
#pragma once

#include "dpdk_driver/conductor/resources/resources.h"

rj_task_step rj_add_send_destination;

/* Removing one that is not there succeeds: the driver then holds what the client wants. */
rj_task_step rj_remove_send_destination;
rj_task_step rj_remove_send_destination_by_id;
