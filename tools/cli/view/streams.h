/* Puts a driver's counters together into its streams: one for each publication's log, and one for
 * each image that it receives. */
#pragma once

#include "tools/cli/view/source.h"

/* The "streams" of a snapshot, given its "clients". */
json_t *rj_streams_read(const struct rj_source *source, const json_t *clients);

/* The channel of an endpoint's counter: its status, or its number of destinations. */
json_t *rj_streams_endpoint_channel(const struct rj_reading *reading);
