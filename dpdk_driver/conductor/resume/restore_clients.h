/* The steps that restore clients, what they have registered, and their commands and events. */
#pragma once

#include "dpdk_driver/conductor/resume/restorer.h"

rj_restore_step rj_restore_client;
rj_restore_step rj_restore_counter;
rj_restore_step rj_restore_static_counter;
rj_restore_step rj_restore_subscription;
rj_restore_step rj_restore_publisher;
rj_restore_step rj_restore_blocked_session;
rj_restore_step rj_restore_event_buffer;
rj_restore_step rj_restore_event;
rj_restore_step rj_restore_command;

/* Once every registration is restored: each id means its open client again, if it has one. */
void rj_restore_client_ids(struct rj_clients *clients);
