/* The client's duty cycle, which any thread may take a turn at. */
#pragma once

#include "client/attachment.h"

/* Reads events, writes queued commands and does the timed duties. Returns how much it did. */
int rj_client_take_turn(struct rj_client *client);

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
bool rj_client_keep_waiting(struct rj_client *client, struct rj_client_wait *wait, int work_done);

/* ---- connection.c ---- */

void rj_client_begin(struct rj_client *client, struct rj_attachment *attachment);

/* Has the current or next turn leave the driver. The first cause stands. */
void rj_client_give_up(struct rj_client *client, const struct rj_error *cause);

/* Leaves the driver for the cause that was given. */
void rj_client_detach(struct rj_client *client);

/* The timed duties that concern the driver: signs of life, reconnecting and restoring. */
void rj_client_tend_connection(struct rj_client *client, int64_t now_ns);

/* ---- events.c ---- */

/* Returns how many events it read, at most RJ_CLIENT_EVENT_BATCH. */
#define RJ_CLIENT_EVENT_BATCH 256
int rj_client_read_events(struct rj_client *client);
