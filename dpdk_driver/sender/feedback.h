/* What receivers send back: status messages, NAKs, round-trip probes, errors and response set-ups.
 */
#pragma once

#include "dpdk_driver/sender/state.h"

void rj_tx_feedback(struct rj_sender *sender, const struct rj_datagram *datagram);

/* A destination is new: publications that nobody receives yet announce themselves to it. */
void rj_tx_greet_destination(struct rj_sender *sender, struct rj_tx_endpoint *endpoint);
