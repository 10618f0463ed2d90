/* Send endpoints: the sockets and destinations that the publications of one channel share. */
#pragma once

#include "dpdk_driver/sender/state.h"

void rj_tx_endpoint_add(struct rj_sender *sender, const struct rj_sender_message *message);
void rj_tx_endpoint_remove(struct rj_sender *sender, struct rj_tx_endpoint *endpoint);

void rj_tx_destination_set(struct rj_sender *sender, struct rj_tx_endpoint *endpoint,
                           const struct rj_sender_message *message);
void rj_tx_destination_remove(struct rj_sender *sender, struct rj_tx_endpoint *endpoint,
                              int64_t id);

/* The destination that a receiver at `source` stands for, or NULL. */
struct rj_tx_destination *rj_tx_destination_of(const struct rj_tx_endpoint *endpoint,
                                               const struct rj_address *source,
                                               int64_t receiver_id);

/* A status message came on `path`: its destination is alive or, under dynamic MDC, new. Returns
 * whether it is new. */
bool rj_tx_endpoint_hear(struct rj_sender *sender, struct rj_tx_endpoint *endpoint, int32_t path,
                         const struct rj_address *source, int64_t receiver_id);

/* Drops or reports the silent destinations of one endpoint, if one is due. */
void rj_tx_endpoints_sweep(struct rj_sender *sender);
