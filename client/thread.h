/* The library's own threads. */
#pragma once

#include "client/link/link.h"

/* It needs no lock. The thread takes no signal: those are for the application's threads. */
bool rj_client_start_thread(pthread_t *thread, void *(*run)(void *), void *argument,
                            const char *name, struct rj_error *error);

/* Lets go of the lock until `alarm` is signalled, or for the duration. */
void rj_client_rest(struct rj_link *link, pthread_cond_t *alarm, int64_t duration_ns);
