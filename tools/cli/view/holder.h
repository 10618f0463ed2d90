/* Who holds a stream back. */
#pragma once

#include "tools/cli/view/source.h"

/* Completes a stream that has its counters and subscribers: reads its log's metadata, and sets
 * "position", "lag_bytes" (each subscriber's too), "connected" and "held_back_by". */
void rj_holder_find(const struct rj_source *source, json_t *stream);
