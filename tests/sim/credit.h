/* Flow control as the wire shows it: how far the status messages of each stream let it go. */
#pragma once

#include "tests/sim/packet.h"
#include "tests/sim/world.h"

#define SIM_MAX_EXCUSED 64

struct sim_credits {
    struct rj_list list;
    int32_t excused[SIM_MAX_EXCUSED];
    int excused_count;
};

/* Fails the run if a driver's datagram goes past every window that its stream has been given. */
void sim_credits_observe(struct sim_world *world, struct sim_credits *credits,
                         const struct sim_datagram *datagram, bool is_hand_made);

void sim_credits_excuse(struct sim_world *world, struct sim_credits *credits, int32_t stream_id);
