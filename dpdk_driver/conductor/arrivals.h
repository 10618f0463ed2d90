/* From a sender's SETUP to a remote stream. */
#pragma once

#include "dpdk_driver/conductor/tasks.h"

/* Answers the receiver's message, now or when the log is ready, with an image or a refusal. */
void rj_arrival_begin(struct rj_conductor *conductor, const struct rj_conductor_message *message);
