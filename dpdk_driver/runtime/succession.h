/* The steps of a start that concern a predecessor and a successor; start.c has their order.
 *
 * A successor builds everything on a private stand-in for cnc.dat, so that a live predecessor is
 * not disturbed. Only rj_succession_resume() writes to the shared files. */
#pragma once

#include "dpdk_driver/runtime/driver.h"

/* Takes the sizes of the files that it has inherited in place of its settings', and checks as far
 * as it can that it could serve what is in them. */
bool rj_succession_check(struct rj_driver *driver, struct rj_fault *fault);

/* Has a live predecessor let go: here if it holds devices that this driver needs, and otherwise at
 * the last moment. */
bool rj_succession_take_devices(struct rj_driver *driver, struct rj_fault *fault);

/* Makes resume.dat, or sees that the counters so far fit below the inherited ones. */
bool rj_succession_keep_state(struct rj_driver *driver, struct rj_fault *fault);

bool rj_succession_resume(struct rj_driver *driver, struct rj_fault *fault);

/* Once the agents run. */
void rj_succession_finish(struct rj_driver *driver);
