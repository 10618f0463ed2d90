/* What a publication does by the clock: heartbeats, SETUP, and the expiry of receivers and repairs.
 * While its cast is busy nothing is sent, and what was due stays due. */
#pragma once

#include "dpdk_driver/sender/publication.h"

/* For one whose `timer_ns` has come. Does all that is due, and sets `timer_ns` anew. */
void rj_tx_timers_run(struct rj_tx_context *context, struct rj_tx_publication *publication);

/* Sends only the SETUP, if one is due. */
void rj_tx_timers_announce(struct rj_tx_context *context, struct rj_tx_publication *publication);
