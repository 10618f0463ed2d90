/* The client's duty cycle, which any thread may take a turn at. */
#pragma once

#include "client/client.h"

#define RJ_CLIENT_EVENT_BATCH 256

/* Reads a batch of events, does the timed duties if they are due or `is_thorough`, and writes
 * queued commands. Returns how much it did. It lets go of the lock while it maps a log. */
int rj_client_take_turn(struct rj_client *client, bool is_thorough);

/* Called with no lock: takes a turn if there is any work. */
int rj_client_work(struct rj_client *client);

/* The state of one blocking call. Set the timeout, and zero the rest. */
struct rj_client_wait {
    int64_t timeout_ns;
    int64_t deadline_ns;
    int64_t rounds;
    int64_t idle_rounds;
};

/* Called with no lock: runs the idle hook or backs off. False once the time is up. */
bool rj_client_keep_waiting(struct rj_link *link, struct rj_client_wait *wait, int work_done);
