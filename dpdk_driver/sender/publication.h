/* One publication's outgoing frames: data, repairs, heartbeats and SETUP. */
#pragma once

#include "dpdk_driver/sender/state.h"

void rj_tx_publication_add(struct rj_sender *sender, struct rj_tx_endpoint *endpoint,
                           const struct rj_publication_plan *plan);
void rj_tx_publication_end(struct rj_sender *sender, struct rj_tx_publication *publication,
                           int64_t end_position, bool is_revoked);
void rj_tx_publication_remove(struct rj_sender *sender, struct rj_tx_publication *publication);

/* Gives every publication that is due its turn. Returns the number of datagrams sent. */
int rj_tx_publications_work(struct rj_sender *sender);

/* Sends one datagram to each destination. False if it should be tried again, none having room. */
bool rj_tx_publication_cast(struct rj_sender *sender, struct rj_tx_publication *publication,
                            const void *payload, int32_t length);

/* Has a SETUP sent as soon as the last one is a little behind. */
void rj_tx_publication_hasten_setup(struct rj_sender *sender,
                                    struct rj_tx_publication *publication);

/* Starts the quick heartbeats that follow any change. */
void rj_tx_publication_hasten_heartbeat(struct rj_sender *sender,
                                        struct rj_tx_publication *publication);

/* Shows the conductor and the counters what flow control now says. */
void rj_tx_publication_show_flow(struct rj_tx_publication *publication);

/* The oldest position that can still be sent again. */
static inline int64_t rj_tx_publication_history(const struct rj_tx_publication *publication)
{
    /* The conductor cleans up to a term behind the sender. */
    return rj_max(publication->plan.position,
                  publication->position - publication->plan.log.term_length);
}

/* Where the last datagram of data ended. Padding is sent as its header alone. */
static inline int64_t rj_tx_publication_bytes_end(const struct rj_tx_publication *publication)
{
    return publication->position == publication->padding_end
               ? publication->padding_position + RJ_FRAME_HEADER
               : publication->position;
}
