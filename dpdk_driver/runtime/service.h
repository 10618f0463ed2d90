/* Tells systemd, or any manager that speaks its notification protocol, how the daemon is doing.
 * Without NOTIFY_SOCKET in the environment, all of this does nothing. */
#pragma once

#include "shm/atomic.h"

/* Such as "READY=1". It never waits. */
void rj_service_notify(const char *state);

/* The time within which the manager expects each "WATCHDOG=1", or 0 if it expects none. */
int64_t rj_service_watchdog_ns(void);
