/* Losing a driver, and coming back to one. */
#pragma once

#include "client/client.h"

/* The timed duties that concern the driver: signs of life, reconnecting and restoring. */
void rj_client_tend_link(struct rj_client *client, int64_t now_ns);

/* Leaves the driver for the cause that rj_link_give_up() was given. */
void rj_client_detach(struct rj_client *client);

/* Ends the connection, every request and the use of every resource. Those that the driver had
 * confirmed are kept for the next one if `may_return`. */
void rj_client_leave(struct rj_client *client, const struct rj_error *cause, bool may_return);
