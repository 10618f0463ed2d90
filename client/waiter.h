/* Waiting for messages without spinning.
 *
 * Whoever writes a log makes no system call, be it a polling lcore or a stock publisher. So a
 * waiter sleeps, and looks at its subscriptions between sleeps. They start short after a message,
 * and double up to its interval. */
#pragma once

#include "client/client.h"

/* Closes those that the application has left open. It takes the lock itself. */
void rj_waiters_free(struct rj_client *client);
