/* Looking a peer's name up again when it has fallen silent, in case it has moved. */
#pragma once

#include "dpdk_driver/conductor/tasks.h"

void rj_look_up_again(struct rj_conductor *conductor, const struct rj_conductor_message *message);
