/* The steps that restore endpoints, with the UDP ports that they had, and send destinations. No
 * name is looked up.
 *
 * An endpoint is given one user, so that it lasts until its real ones are restored. */
#pragma once

#include "dpdk_driver/conductor/resume/restorer.h"

rj_restore_step rj_restore_send_endpoint;
rj_restore_step rj_restore_send_socket;
rj_restore_step rj_restore_destination;
rj_restore_step rj_restore_receive_endpoint;
rj_restore_step rj_restore_transport;

/* Takes that user away again, from an endpoint of either kind that was restored. */
rj_restore_step rj_release_endpoint;
