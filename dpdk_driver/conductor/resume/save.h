/* From each kind of thing that the conductor has, to its record. */
#pragma once

#include "dpdk_driver/conductor/services/saved.h"

/* The context is the services. */
rj_state_encoder rj_save;
