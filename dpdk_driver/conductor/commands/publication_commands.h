/* The commands for publications, concurrent and exclusive. */
#pragma once

#include "dpdk_driver/conductor/resources/resources.h"

rj_task_step rj_add_publication;
rj_task_step rj_remove_publication;
rj_task_step rj_give_next_session_id;
