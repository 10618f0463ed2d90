/* Reads measures.dat into a snapshot: "legs", "destinations", "unmeasured", "repair_time", and each
 * agent's "cycle_time". */
#pragma once

#include "tools/cli/view/source.h"

/* The snapshot has its agents and streams. Nothing is added for a driver that has no such file.
 * Legs and destinations are listed with the worst first. */
void rj_measures_add(json_t *snapshot, const struct rj_source *source);

/* Makes each leg's "first_share" that of the data since `earlier`, where there has been any. */
void rj_measures_add_rates(json_t *snapshot, const json_t *earlier);
