/* From a sender's SETUP to an image. */
#pragma once

#include "dpdk_driver/conductor/resources/resources.h"

/* Answers RJ_CONDUCTOR_NEW_SESSION, now or when the log is ready, with an image or a refusal. */
rj_task_step rj_on_setup;

/* The receiver forgets the session, and so asks again at its next SETUP. */
void rj_refuse_setup(struct rj_services *services, int64_t endpoint_id,
                     const struct rj_setup_frame *setup);
