/* The steps that restore publications, images and their subscribers.
 *
 * A stream is first made again in its old log, with its old counters. Once all that use it are
 * there, it is started: its positions are read from the log and the counters, which the
 * predecessor's pipelines and the clients went on moving, and a pipeline is given it. */
#pragma once

#include "dpdk_driver/conductor/resume/restorer.h"

rj_restore_step rj_restore_publication;
rj_restore_step rj_restore_image;
rj_restore_step rj_restore_subscriber;

rj_restore_step rj_start_publication;
rj_restore_step rj_start_image;

/* After the images have started: responses invite their requesters. */
rj_restore_step rj_restore_invitation;
