/* Looking a peer's name up again when it has fallen silent, in case it has moved. Each answers
 * RJ_CONDUCTOR_SILENT_PEER: the first from the sender, the second from the receiver. */
#pragma once

#include "dpdk_driver/conductor/resources/resources.h"

rj_task_step rj_re_resolve_endpoint;
rj_task_step rj_re_resolve_control;
