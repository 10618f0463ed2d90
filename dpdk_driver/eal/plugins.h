/* EAL loads every driver that is installed, and all the libraries that those need: some 50 MiB,
 * of which a port runs one or two. This tells the rest apart, so that it is not locked in memory.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct rj_plugins;

/* Call it once the ports are open. Release the result with free(). NULL if memory is short. */
struct rj_plugins *rj_plugins_survey(void);

/* Whether an address is in a library that only drivers without a port have a use for. */
bool rj_plugins_is_idle(const struct rj_plugins *plugins, uintptr_t address);

/* Unmaps the pages of such libraries' code and constants. Any that is used again comes back. */
void rj_plugins_shed_idle(const struct rj_plugins *plugins);
