/* Receive endpoints and their sockets, and the requests for a SETUP that go out through them. */
#pragma once

#include "dpdk_driver/receiver/state.h"

void rj_rx_endpoint_add(struct rj_receiver *receiver, const struct rj_receiver_message *message);
void rj_rx_endpoint_remove(struct rj_receiver *receiver, struct rj_rx_endpoint *endpoint);

void rj_rx_transport_add(struct rj_receiver *receiver, struct rj_rx_endpoint *endpoint,
                         const struct rj_receiver_message *message);
void rj_rx_transport_move_control(struct rj_receiver *receiver, struct rj_rx_transport *transport,
                                  const struct rj_address *control);
void rj_rx_transport_remove(struct rj_receiver *receiver, struct rj_rx_transport *transport);

/* Asks the sender of one stream for a SETUP: at the transport's control address, else at `source`.
 */
void rj_rx_transport_ask(struct rj_receiver *receiver, const struct rj_rx_transport *transport,
                         const struct rj_address *source, int32_t session_id, int32_t stream_id);

/* The same, of each publisher that the endpoint registers with. */
void rj_rx_endpoint_ask(struct rj_receiver *receiver, const struct rj_rx_endpoint *endpoint,
                        int32_t session_id, int32_t stream_id);

/* Renews one registration with a dynamic MDC publisher, if one is due. */
void rj_rx_transports_register(struct rj_receiver *receiver);
