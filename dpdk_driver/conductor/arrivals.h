/* From a sender's SETUP to a remote stream. */
#pragma once

#include "dpdk_driver/conductor/tasks.h"

/* Answers the receiver's notice, now or when the log is ready, with an image or a refusal. */
void rj_arrival_begin(struct rj_conductor *conductor, const struct rj_notice *notice);
