/* A subscriber's rejection of an image, and its way back to the publisher's application. */
#pragma once

#include "dpdk_driver/conductor/tasks.h"

rj_task_step rj_reject_stream;

/* A remote receiver has rejected a local stream. */
void rj_rejection_on_message(struct rj_conductor *conductor,
                             const struct rj_conductor_message *message);
