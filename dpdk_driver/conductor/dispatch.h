/* From a record in the ring to the code that carries it out. */
#pragma once

#include "dpdk_driver/conductor/tasks.h"

/* `message` may change while it is read, and is not used after the return. */
void rj_dispatch(struct rj_conductor *conductor, int32_t type, const void *message, int32_t length);
