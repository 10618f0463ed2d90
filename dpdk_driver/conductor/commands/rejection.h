/* A subscriber's rejection of an image, and its way back to the publisher's application. */
#pragma once

#include "dpdk_driver/conductor/resources/resources.h"
#include "dpdk_driver/messages/conductor_message.h"

rj_task_step rj_reject_image;

/* Aeron's C client does not say who rejects. This gives the one stock client that subscribes to the
 * image, so that the rejection keeps its place among that client's commands; or 0 if there is none.
 */
int64_t rj_rejecting_client(const struct rj_resources *resources, int64_t image_id);

/* A remote receiver has rejected a publication. */
void rj_on_receiver_error(const struct rj_resources *resources,
                          const struct rj_conductor_message *message);
