/* A publication's turn in the duty cycle: the rest of a cast, then repairs, data and timers. */
#pragma once

#include "dpdk_driver/sender/publication.h"

/* Cold ones are visited for their timers. Their data is found through quiet.h. */
#define RJ_TX_POLL_PACE ((struct rj_poll_set_pace){.pass_ns = 0, .cold_visit_ns = 8192})

/* Gives every plain publication that is due its turn. Returns 0 if none had data or a repair to
 * send. */
int rj_tx_poll_plain(struct rj_tx_publications *publications);

/* Looks for data on quiet publications, of any class. Returns how many it woke. */
int rj_tx_poll_quiet(struct rj_tx_publications *publications, bool is_idle);

/* The turn of one that is in the schedule, within its max-rate. */
int rj_tx_poll_classed(struct rj_tx_publications *publications,
                       struct rj_tx_publication *publication);
