/* The end of a driver that no other will carry on from: what was accepted is sent first. */
#pragma once

#include "dpdk_driver/conductor/resources/resources.h"

/* Ends every publication where it is. Returns whether each has been sent, and seen to end by its
 * receivers; and, for the first moments, read by its local subscribers. */
bool rj_stop_publications(struct rj_resources *resources, int64_t elapsed_ns);
