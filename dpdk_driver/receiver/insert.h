/* Data and heartbeats into an image. */
#pragma once

#include "dpdk_driver/receiver/image.h"

/* `frame` is the first header of `datagram`. The image is not deaf. What cannot be taken is
 * counted. */
void rj_rx_insert(struct rj_rx_images *images, struct rj_rx_image *image,
                  struct rj_rx_transport *transport, const struct rj_datagram *datagram,
                  const struct rj_frame *frame);

/* For an image that has just been added, and that a predecessor had filled as its plan says. */
void rj_rx_insert_resume(struct rj_rx_images *images, struct rj_rx_image *image);
