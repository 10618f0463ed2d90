/* The operating system that libramjet sees in a world. */
#pragma once

#include "client/link/platform.h"
#include "tests/sim/world.h"

struct sim_process {
    struct sim_world *world;
    struct sim_actor actor; /* held still while the process is in a blocking call */
    bool is_dying;          /* its pauses take no time in the world */
    bool cannot_map;
    int64_t lost_ns;
};

struct rj_client_platform sim_platform(struct sim_process *process);
