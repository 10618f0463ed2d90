/* Looks over a conductor's shoulder, to see that each command is answered exactly once, and
 * that the news of images comes in order. */
#pragma once

#include "shm/cnc.h"
#include "shm/events.h"
#include "tests/sim/world.h"

struct sim_audit {
    struct sim_world *world;
    const char *name;
    const struct rj_cnc *cnc;
    bool is_off;   /* the ids in the ring mean nothing, so only the events' form is checked */
    bool is_blind; /* nor is that */
    int64_t command_cursor;
    int64_t event_cursor;
    int64_t ring_cursors[RJ_MOST_EVENT_RINGS];
    struct sim_audit_entry *entries; /* by correlation id or client id */
    int64_t entry_count;
};

/* Before each duty cycle, and after it. */
void sim_audit_commands(struct sim_audit *audit);
void sim_audit_events(struct sim_audit *audit);

/* The id of a command that has no answer though its client was never given up, or -1. */
int64_t sim_audit_unanswered(const struct sim_audit *audit);

/* The driver owes nothing more to a client that has died. */
void sim_audit_forget_client(struct sim_audit *audit, int64_t client_id);

void sim_audit_end(struct sim_audit *audit);

/* Whether an event is the answer to the command with its id. A client's heartbeat counter is
 * announced in the same way, under the client's id. */
bool sim_event_is_answer(const struct rj_event *event);
