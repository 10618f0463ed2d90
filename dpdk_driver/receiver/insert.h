/* Data and heartbeats into an image. */
#pragma once

#include "dpdk_driver/receiver/state.h"

/* `frame` is the first header of `datagram`. */
void rj_rx_insert(struct rj_receiver *receiver, struct rj_rx_image *image,
                  struct rj_rx_transport *transport, const struct rj_datagram *datagram,
                  const struct rj_frame *frame);
