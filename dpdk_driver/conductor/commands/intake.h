/* The conductor's end of the command ring: taking commands, measuring the ring, and getting past
 * whatever a dead or faulty client has left in it. */
#pragma once

#include "dpdk_driver/conductor/commands/scheduler.h"
#include "shm/command_reader.h"

#define RJ_RING_SAMPLES 1024

struct rj_intake {
    struct rj_command_reader reader;
    struct rj_services *services;
    struct rj_scheduler *scheduler;
    const struct rj_client_table *slots;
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
    } samples[RJ_RING_SAMPLES];
};

/* `intake` is zeroed. */
void rj_intake_init(struct rj_intake *intake, struct rj_scheduler *scheduler,
                    const struct rj_cnc *cnc);

static inline bool rj_intake_has_work(const struct rj_intake *intake, int64_t now_ns)
{
    return rj_command_reader_has_work(&intake->reader) ||
           rj_scheduler_has_work(intake->scheduler, now_ns);
}

/* Runs a few of the queued commands, and takes more from the ring. Returns how many of both. */
int rj_intake_work(struct rj_intake *intake);

/* About once a millisecond: the ring's counters, and its repair. */
void rj_intake_tend(struct rj_intake *intake);
