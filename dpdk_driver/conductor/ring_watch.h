/* The conductor's end of the command ring: taking commands, measuring the ring, and getting past
 * whatever a dead or faulty client has left in it. */
#pragma once

#include "shm/command_reader.h"

#define RJ_RING_SAMPLES 1024

struct rj_conductor;

struct rj_ring_watch {
    struct rj_command_reader reader;
    /* While the oldest record cannot be read: since when, and what had been claimed by then. */
    int64_t stuck_head;
    int64_t stuck_tail;
    int64_t stuck_ns;
    /* The tail at past moments, oldest first, to tell how long the command at the head has waited.
     */
    uint32_t first_sample;
    uint32_t sample_count;
    struct rj_ring_sample {
        int64_t tail;
        int64_t ns;
    } * samples;
};

void rj_ring_watch_init(struct rj_ring_watch *watch, const struct rj_command_ring *ring);
void rj_ring_watch_destroy(struct rj_ring_watch *watch);

/* Carries out a few commands, and returns how many. */
int rj_ring_take_commands(struct rj_conductor *conductor);

/* About once a millisecond: the ring's counters, and its repair. */
void rj_ring_chores(struct rj_conductor *conductor);
