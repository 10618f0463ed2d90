/* What receivers send back: status messages, NAKs, round-trip probes, errors and response set-ups.
 */
#pragma once

#include "dpdk_driver/sender/publication.h"

/* Takes any datagram that came to a send endpoint's socket. What is not valid is counted. */
void rj_tx_feedback(const struct rj_tx_endpoints *endpoints,
                    struct rj_tx_publications *publications, const struct rj_datagram *datagram);
