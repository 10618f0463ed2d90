/* A subscriber's rejection of an image, and its way back to the publisher's application. */
#pragma once

#include "dpdk_driver/conductor/resources/resources.h"
#include "dpdk_driver/messages/conductor_message.h"

rj_task_step rj_reject_image;

/* A remote receiver has rejected a publication. */
void rj_on_receiver_error(const struct rj_resources *resources,
                          const struct rj_conductor_message *message);
